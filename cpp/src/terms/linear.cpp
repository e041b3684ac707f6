// A weighted sum of the cells, or of whether they exceed a threshold. A gap adds nothing.
#include "kernels/linear.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "class_table.hpp"
#include "dispatch.hpp"
#include "term.hpp"

namespace bayesrule::internal {
namespace {

class LinearTerm final : public Term {
 public:
  explicit LinearTerm(const TermSource& source)
      : Term(source, Reads::numbers),
        weights_(source.fields.reals("weights", {classes.size(), columns.size()})),
        offsets_(classes.size()),
        lines_(columns.size()),
        is_whole_(columns.size() == source.schema.codings.size() &&
                  std::ranges::is_sorted(columns)) {
    const Fields& fields = source.fields;
    const std::size_t d = columns.size();
    std::iota(lines_.begin(), lines_.end(), 0);
    if (fields.has("threshold")) threshold_ = fields.real("threshold");
    if (fields.has("constants")) constants_ = fields.reals("constants", {classes.size(), d});
    for (std::size_t k = 0; k < classes.size() && !constants_.empty(); ++k) {
      offsets_[k] = std::accumulate(&constants_[k * d], &constants_[k * d] + d, 0.0);
    }
    by_column_ = ClassTable(d, classes.size());
    by_column_.copy(0, d, weights_.data(), d);
  }

  void score(const Tile& tile, const Request&, Panel out) const override {
    tile.stored() ? score_sparse(tile, *tile.stored(), out) : score_dense(tile, out);
  }

  double work_per_row() const override { return 2.0 * static_cast<double>(weights_.size()); }

 private:
  void score_dense(const Tile& tile, Panel out) const {
    const auto& kernel = kernels<LinearKernels>();
    const Selection x = select(tile.cells());
    if (!threshold_ && tile.irregular().empty()) {
      return kernel.affine(x, nullptr, weights_.data(), offsets_.data(), out);
    }
    Scratch scratch;
    const Selection mapped = {new_panel(scratch, x.count, tile.n_rows()), lines_.data(), x.count};
    kernel.features(x, threshold_ ? &*threshold_ : nullptr, mapped.panel);
    kernel.affine(mapped, nullptr, weights_.data(), offsets_.data(), out);
    if (constants_.empty() || tile.irregular().empty()) return;
    const Panel unearned = new_panel(scratch, out.count, tile.n_rows());
    kernel.gaps(x, mapped.panel);
    kernel.affine(mapped, nullptr, constants_.data(), nullptr, unearned);
    for (std::size_t k = 0; k < out.count; ++k) {
      for (const std::size_t row : tile.irregular()) out[k][row] -= unearned[k][row];
    }
  }

  void score_sparse(const Tile& tile, const StoredCells& cells, Panel out) const {
    require(is_whole_ && threshold_.value_or(0) >= 0, "this model does not take sparse rows");
    Scratch scratch;
    const double* values = cells.values();
    if (threshold_ || !tile.irregular().empty()) values = cells.features(threshold_, scratch);
    double* sums = scratch.take<double>(by_column_.results_size(out.width));
    std::fill(sums + tile.n_rows() * by_column_.pitch(), sums + out.width * by_column_.pitch(), 0);
    for (std::size_t g = 0; g < by_column_.n_groups(); ++g) {
      kernels<LookupKernels>().sparse_sum(by_column_.group(g), cells.starts(), cells.columns(),
                                          values, tile.n_rows(), by_column_.results(sums, g));
    }
    by_column_.write(sums, out);
    for (std::size_t k = 0; k < out.count && !constants_.empty(); ++k) {
      for (std::size_t row = 0; row < out.width; ++row) out[k][row] += offsets_[k];
      for (const std::size_t row : tile.irregular()) {
        for (std::size_t i = cells.starts()[row]; i < cells.starts()[row + 1]; ++i) {
          if (!std::isnan(cells.values()[i])) continue;
          out[k][row] -= constants_[k * columns.size() + cells.columns()[i]];
        }
      }
    }
  }

  std::vector<double> weights_, constants_;  // classes by columns
  std::vector<double> offsets_;              // The sums of the constants.
  std::vector<std::int32_t> lines_;          // 0, 1, ...
  bool is_whole_;                            // It reads every column, in order.
  std::optional<double> threshold_;
  ClassTable by_column_;
};

}  // namespace

std::unique_ptr<Term> read_linear_term(const TermSource& source) {
  return std::make_unique<LinearTerm>(source);
}

}  // namespace bayesrule::internal
