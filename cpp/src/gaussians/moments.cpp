// Moments by label. Rows queue up by label, and each full queue is added as one tile.
#include <algorithm>
#include <optional>
#include <utility>

#include "gaussians/accumulator.hpp"
#include "gaussians/components.hpp"
#include "gaussians/queues.hpp"
#include "rows/labels.hpp"

namespace bayesrule {
namespace {

using namespace internal;

struct Job {
  const Rows& rows;
  std::span<const std::int32_t> labels;
  std::span<const double> weights;
  const Components* fill;
  std::size_t tile_rows;
};

// A queue is read long after its first rows joined it, in an order that the hardware cannot
// predict. Asking for each row as it joins reads the matrix in order instead.
void prefetch(const Rows& rows, std::size_t row) {
  constexpr std::ptrdiff_t kLine = 64, kWidestRow = 4 * kLine;
  const std::ptrdiff_t size = rows.first.stride;
  if (size > kWidestRow) return;
  const char* start =
      static_cast<const char*>(rows.first.data) + static_cast<std::ptrdiff_t>(row) * size;
  for (std::ptrdiff_t at = 0; at < size; at += kLine) __builtin_prefetch(start + at, 0, 2);
}

// Adds the rows from begin to end whose labels are from first_label to first_label + n_own - 1.
void accumulate(const Job& job, std::size_t begin, std::size_t end, std::size_t first_label,
                std::size_t n_own, Accumulator& moments) {
  Scratch scratch;
  const std::size_t capacity = std::min(job.tile_rows, end - begin);
  Queues queues(job.rows, first_label, n_own, capacity, job.fill, moments, scratch);
  for (std::size_t row = begin; row < end; ++row) {
    const auto label = static_cast<std::size_t>(job.labels[row]);
    const double weight = job.weights.empty() ? 1 : job.weights[row];
    if (label - first_label >= n_own || weight == 0) continue;
    prefetch(job.rows, row);
    queues.push(label, row, weight);
  }
  queues.finish();
}

}  // namespace

Moments moments(const Rows& rows, std::span<const std::int32_t> labels, std::size_t n_labels,
                std::span<const double> weights, Scatter scatter, const Gaussians* fill,
                const Execution& execution) {
  const std::size_t d = rows.n_columns;
  require(n_labels > 0, "there must be at least one label");
  require_labelled(rows, {labels, n_labels}, weights);
  std::optional<Components> components;
  if (fill && scatter != Scatter::diagonal) {
    require(!fill->diagonal, "gaps are filled from full whiteners");
    components.emplace(*fill, n_labels, d);
  }

  const bool diagonal = scatter == Scatter::diagonal;
  const Job job = {rows, labels, weights, components ? &*components : nullptr,
                   tile_rows_for(d, diagonal ? 64 : 256)};
  const Shards shards(rows.n_rows, job.tile_rows * (scatter == Scatter::pooled ? 1 : 4) * n_labels,
                      Accumulator::bytes(n_labels, d, scatter));
  // Where the rows give too few shards, the labels of each are split between tasks as well.
  constexpr std::size_t kTasks = 16;
  const std::size_t parts =
      scatter == Scatter::pooled ? 1 : std::clamp<std::size_t>(kTasks / shards.count, 1, n_labels);

  std::vector<Accumulator> partial;
  for (std::size_t shard = 0; shard < shards.count; ++shard)
    partial.emplace_back(n_labels, d, scatter);
  const double work =
      static_cast<double>(rows.n_rows * d) * (16 + (diagonal ? 0 : static_cast<double>(d) / 2));
  parallel_for(shards.count * parts, work, execution, [&](std::size_t task) {
    const std::size_t shard = task / parts, part = task % parts;
    const std::size_t first = n_labels * part / parts, last = n_labels * (part + 1) / parts;
    accumulate(job, shards.begin(shard), shards.end(shard), first, last - first, partial[shard]);
  });
  return Accumulator::total(std::move(partial));
}

}  // namespace bayesrule
