// A weighted sum of the cells, or of whether they exceed a threshold. A gap adds nothing.
#include "kernels/linear.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "model/term.hpp"
#include "runtime/dispatch.hpp"
#include "tables/class_table.hpp"

namespace bayesrule::internal {
namespace {

class LinearTerm final : public Term {
 public:
  explicit LinearTerm(const TermSource& source)
      : Term(source, Reads::numbers),
        weights_(read_table(source.fields, "weights")),
        offsets_(weights_.pitch()),
        is_whole_(columns.size() == source.schema.n_columns && std::ranges::is_sorted(columns)) {
    const Fields& fields = source.fields;
    if (fields.has("threshold")) threshold_ = fields.real("threshold");
    if (!fields.has("constants")) return;
    constants_ = read_table(fields, "constants");
    for (std::size_t g = 0, width = constants_->width(); g < constants_->n_groups(); ++g) {
      const double* entry = constants_->group(g).data;
      for (std::size_t j = 0; j < columns.size(); ++j, entry += width) {
        for (std::size_t lane = 0; lane < width; ++lane) offsets_[g * width + lane] += entry[lane];
      }
    }
  }

  void score(const Tile& tile, const Request&, Panel out) const override {
    tile.stored() ? score_sparse(tile, *tile.stored(), out) : score_dense(tile, out);
  }

  double work_per_row() const override {
    return 2.0 * static_cast<double>(classes.size() * columns.size());
  }

 private:
  ClassTable read_table(const Fields& fields, std::string_view name) const {
    const Array& values = fields.array(name, Type::f64, {classes.size(), columns.size()});
    ClassTable table(columns.size(), classes.size());
    table.copy(0, columns.size(), values.data, columns.size());
    fields.require(table.is_finite(), name, "holds NaN or a value out of range");
    return table;
  }

  static void multiply(Selection x, const ClassTable& table, const double* offsets, Panel out,
                       const char* upcoming = nullptr) {
    for (std::size_t g = 0, k = 0; k < out.count; ++g, k += table.width()) {
      const Panel own = {out[k], std::min(table.width(), out.count - k), out.width, out.pitch};
      kernels<LinearKernels>().affine_by_column(x, table.group(g).data, table.width(),
                                                offsets ? offsets + k : nullptr, own,
                                                g == 0 ? upcoming : nullptr);
    }
  }

  void score_dense(const Tile& tile, Panel out) const {
    const auto& kernel = kernels<LinearKernels>();
    const Selection x = select(tile.cells());
    if (!threshold_ && tile.irregular().empty()) {
      return multiply(x, weights_, offsets_.data(), out, tile.upcoming());
    }
    Scratch scratch;
    auto* lines = scratch.take<std::int32_t>(x.count);
    std::iota(lines, lines + x.count, 0);
    const Selection mapped = {new_panel(scratch, x.count, tile.n_rows()), lines, x.count};
    kernel.features(x, threshold_ ? &*threshold_ : nullptr, mapped.panel);
    multiply(mapped, weights_, offsets_.data(), out);
    if (!constants_ || tile.irregular().empty()) return;
    const Panel unearned = new_panel(scratch, out.count, tile.n_rows());
    kernel.gaps(x, mapped.panel);
    multiply(mapped, *constants_, nullptr, unearned);
    for (std::size_t k = 0; k < out.count; ++k) {
      for (const std::size_t row : tile.irregular()) out[k][row] -= unearned[k][row];
    }
  }

  void score_sparse(const Tile& tile, const StoredCells& cells, Panel out) const {
    require(is_whole_ && threshold_.value_or(0) >= 0, "this model does not take sparse rows");
    Scratch scratch;
    const double* values = cells.values();
    if (threshold_ || !tile.irregular().empty()) values = cells.features(threshold_, scratch);
    double* sums = scratch.take<double>(weights_.results_size(out.width));
    std::fill(sums + tile.n_rows() * weights_.pitch(), sums + out.width * weights_.pitch(), 0);
    for (std::size_t g = 0; g < weights_.n_groups(); ++g) {
      kernels<LookupKernels>().sparse_sum(weights_.group(g), cells.starts(), cells.columns(),
                                          values, tile.n_rows(), weights_.results(sums, g));
    }
    weights_.write(sums, out);
    for (std::size_t k = 0; k < out.count && constants_; ++k) {
      for (std::size_t row = 0; row < out.width; ++row) out[k][row] += offsets_[k];
      for (const std::size_t row : tile.irregular()) {
        for (std::size_t i = cells.starts()[row]; i < cells.starts()[row + 1]; ++i) {
          if (!std::isnan(cells.values()[i])) continue;
          out[k][row] -= constants_->at(cells.columns()[i], k);
        }
      }
    }
  }

  ClassTable weights_;  // An entry for each column.
  std::optional<ClassTable> constants_;
  std::vector<double> offsets_;  // The sums of the constants.
  bool is_whole_;                // It reads every column, in order.
  std::optional<double> threshold_;
};

}  // namespace

std::unique_ptr<Term> read_linear_term(const TermSource& source) {
  return std::make_unique<LinearTerm>(source);
}

}  // namespace bayesrule::internal
