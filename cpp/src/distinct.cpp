#include "bayesrule/distinct.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "dispatch.hpp"
#include "require.hpp"
#include "tile.hpp"

namespace bayesrule {
namespace {

using namespace internal;

constexpr std::int32_t kLowest = -128, kWindow = 65536 - kLowest;

// The values met in one column.
struct Seen {
  void add(const double* x, const std::int32_t* codes, const double* weights, std::size_t n) {
    std::int32_t highest = 0;
    for (std::size_t row = 0; row < n; ++row) highest = std::max(highest, codes[row]);
    if (highest < kWindow && !weights) {
      if (marks.size() <= static_cast<std::size_t>(highest)) marks.resize(highest + 1);
      Mark* const mark = marks.data();
      for (std::size_t row = 0; row < n; ++row) mark[codes[row]] = Mark::seen;
      return;
    }
    for (std::size_t row = 0; row < n; ++row) {
      if (weights && weights[row] == 0) continue;
      if (codes[row] < kWindow)
        mark(codes[row]);
      else
        any_other |= !std::isnan(x[row]);
    }
  }

  void merge(const Seen& other) {
    any_other |= other.any_other;
    for (std::size_t code = 0; code < other.marks.size(); ++code) {
      if (other.marks[code] == Mark::seen) mark(code);
    }
  }

  void mark(std::size_t code) {
    if (marks.size() <= code) marks.resize(code + 1);
    marks[code] = Mark::seen;
  }

  // Not a char, whose stores could alias anything and would force reloads.
  enum class Mark : std::uint8_t { unseen, seen };
  std::vector<Mark> marks;  // by value - kLowest
  bool any_other = false;
};

}  // namespace

std::vector<std::optional<std::vector<std::int64_t>>> distinct_integers(
    const Rows& rows, std::span<const double> weights, const Execution& execution) {
  if (!weights.empty()) require_size("weights", weights.size(), rows.n_rows);
  const std::size_t d = rows.n_columns;
  const Shards shards(rows.n_rows, 4096, 0);
  std::vector<Seen> all(d);
  std::mutex mutex;
  parallel_for(
      shards.count, static_cast<double>(16 * rows.n_rows * d), execution, [&](std::size_t shard) {
        std::vector<Seen> own(d);
        for_each_tile(
            rows, {}, shards.begin(shard), shards.end(shard), tile_rows_for(d, 64),
            [&](const Tile& tile) {
              Scratch scratch;
              const Panel cells = tile.cells();
              auto* codes = scratch.take<std::int32_t>(cells.width);
              for (std::size_t j = 0; j < d; ++j) {
                if (own[j].any_other) continue;
                kernels<TransferKernels>().encode(cells[j], cells.width, kLowest, kWindow, codes);
                own[j].add(cells[j], codes, weights.empty() ? nullptr : &weights[tile.first_row()],
                           tile.n_rows());
              }
            });
        const std::lock_guard lock(mutex);
        for (std::size_t j = 0; j < d; ++j) all[j].merge(own[j]);
      });

  std::vector<std::optional<std::vector<std::int64_t>>> values(d);
  for (std::size_t j = 0; j < d; ++j) {
    if (all[j].any_other) continue;
    values[j].emplace();
    for (std::size_t code = 0; code < all[j].marks.size(); ++code) {
      if (all[j].marks[code] == Seen::Mark::seen)
        values[j]->push_back(static_cast<std::int64_t>(code) + kLowest);
    }
  }
  return values;
}

}  // namespace bayesrule
