#include "bayesrule/totals.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "kernels/linear.hpp"
#include "rows/labels.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule {
namespace {

using namespace internal;

// Sums for some rows, kept apart so that they can be added in a fixed order.
struct Part {
  void add_to(double* all_totals, double* all_gaps) const {
    for (std::size_t i = 0; i < totals.size(); ++i) all_totals[i] += totals[i];
    for (std::size_t i = 0; i < gaps.size(); ++i) all_gaps[i] += gaps[i];
  }

  std::vector<double> totals, gaps;  // `gaps` is empty until there is one.
};

class Adder {
 public:
  Adder(const Rows& rows, Labels labels, std::span<const double> weights,
        std::optional<double> threshold)
      : rows_(rows), labels_(labels), weights_(weights), threshold_(threshold) {}

  bool is_valid() const { return valid_; }

  void add_dense(std::span<double> totals, std::span<double> gaps, const Execution& execution) {
    const std::size_t d = rows_.n_columns;
    std::vector<std::int32_t> lines(d);
    std::iota(lines.begin(), lines.end(), 0);
    const Shards shards(rows_.n_rows, 256 + 4 * labels_.count, totals.size_bytes());
    std::vector<Part> parts(shards.count);
    parallel_for(shards.count, 16.0 * rows_.n_rows * d, execution, [&](std::size_t shard) {
      parts[shard].totals.resize(totals.size());
      for_each_tile(rows_, {}, shards.begin(shard), shards.end(shard), tile_rows_for(d, 32),
                    [&](const Tile& tile) { add_tile(tile, lines.data(), parts[shard]); });
    });
    for (const Part& part : parts) part.add_to(totals.data(), gaps.data());
  }

  // A task takes rows of one label, so that the totals it scatters into stay in the cache.
  void add_sparse(std::span<double> totals, std::span<double> gaps, const Execution& execution) {
    require(threshold_.value_or(0) >= 0, "sparse rows need a threshold that is not negative");
    std::vector<std::vector<std::size_t>> by_label(labels_.count);
    for (std::size_t row = 0; row < rows_.n_rows; ++row) {
      if (weight(row) > 0) by_label[labels_.of_rows[row]].push_back(row);
    }
    struct Task {
      std::size_t label;
      std::span<const std::size_t> rows;
      Part part;  // Unused by a label's first task, which adds to the result itself.
    };
    const std::size_t d = rows_.n_columns, n_stored = rows_.sparse->n_stored;
    const std::size_t n_splits = std::clamp<std::size_t>(n_stored / (8 * d + 1), 1, 16);
    const std::size_t most_rows = rows_.n_rows / n_splits + 1;
    std::vector<Task> tasks;
    for (std::size_t k = 0; k < labels_.count; ++k) {
      for (std::span rest = by_label[k]; !rest.empty();) {
        tasks.push_back({k, rest.first(std::min(most_rows, rest.size())), {}});
        rest = rest.subspan(tasks.back().rows.size());
      }
    }
    parallel_for(tasks.size(), 16.0 * n_stored, execution, [&](std::size_t t) {
      auto& [label, rows, part] = tasks[t];
      if (t == 0 || tasks[t - 1].label != label) {
        return add_stored(rows, &totals[label * d], &gaps[label * d]);
      }
      part = {std::vector<double>(d), std::vector<double>(d)};
      add_stored(rows, part.totals.data(), part.gaps.data());
    });
    for (const Task& task : tasks) task.part.add_to(&totals[task.label * d], &gaps[task.label * d]);
  }

 private:
  double weight(std::size_t row) const {
    return labels_.of_rows[row] < 0 ? 0 : weights_.empty() ? 1 : weights_[row];
  }

  void add_tile(const Tile& tile, const std::int32_t* lines, Part& part) {
    const auto& kernel = kernels<LinearKernels>();
    const std::size_t n = tile.n_rows();
    const std::int32_t* labels = &labels_.of_rows[tile.first_row()];
    Scratch scratch;
    double* weights = scratch.take<double>(n);
    for (std::size_t i = 0; i < n; ++i) weights[i] = weight(tile.first_row() + i);
    const Selection x = {tile.cells(), lines, rows_.n_columns};
    const bool is_plain = !threshold_ && tile.irregular().empty();
    const Panel mapped = is_plain ? x.panel : new_panel(scratch, x.count, n);
    if (!is_plain) kernel.features(x, threshold_ ? &*threshold_ : nullptr, mapped);
    if (!kernel.add_by_label(mapped, labels, weights, n, part.totals.data())) valid_ = false;
    if (tile.irregular().empty()) return;
    for (const std::size_t row : tile.irregular()) {
      if (weights[row] > 0 && tile.first_beyond(row, INFINITY)) valid_ = false;
    }
    part.gaps.resize(part.totals.size());
    kernel.gaps(x, mapped);
    kernel.add_by_label(mapped, labels, weights, n, part.gaps.data());
  }

  void add_stored(std::span<const std::size_t> rows, double* totals, double* gaps) {
    constexpr std::size_t kRows = 16;
    StoredCells cells(*rows_.sparse, rows_.n_columns);
    for (std::size_t first = 0; first < rows.size(); first += kRows) {
      if (first % (64 * kRows) == 0) check_cancelled();
      const std::size_t n = std::min(kRows, rows.size() - first);
      std::uint32_t irregular[kRows];
      const std::size_t n_irregular = cells.load({0, n, &rows[first]}, irregular);
      Scratch scratch;
      const double* values =
          threshold_ || n_irregular ? cells.features(threshold_, scratch) : cells.values();
      const std::size_t* starts = cells.starts();
      const std::int32_t* columns = cells.columns();
      bool any_negative = false;
      for (std::size_t r = 0; r < n; ++r) {
        const double w = weight(rows[first + r]);
        for (std::size_t i = starts[r]; i < starts[r + 1]; ++i) {
          any_negative |= values[i] < 0;
          totals[columns[i]] += w * values[i];
        }
      }
      if (any_negative) valid_ = false;
      for (const std::size_t r : std::span(irregular, n_irregular)) {
        if (cells.first_beyond(r, INFINITY)) valid_ = false;
        for (std::size_t i = starts[r]; i < starts[r + 1]; ++i) {
          if (std::isnan(cells.values()[i])) gaps[columns[i]] += weight(rows[first + r]);
        }
      }
    }
  }

  const Rows& rows_;
  const Labels labels_;
  const std::span<const double> weights_;
  const std::optional<double> threshold_;
  std::atomic<bool> valid_ = true;
};

}  // namespace

bool add_totals(const Rows& rows, Labels labels, std::span<const double> weights,
                std::optional<double> threshold, std::span<double> totals, std::span<double> gaps,
                const Execution& execution) {
  require_labelled(rows, labels, weights);
  require_size("size of the totals", totals.size(), labels.count * rows.n_columns);
  require_size("size of the gaps", gaps.size(), totals.size());
  if (totals.empty()) return true;
  Adder adder(rows, labels, weights, threshold);
  rows.sparse ? adder.add_sparse(totals, gaps, execution)
              : adder.add_dense(totals, gaps, execution);
  return adder.is_valid();
}

}  // namespace bayesrule
