#include "neighbours/point_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/distances.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Ends = std::array<std::uint32_t, kBlockPoints>;

// An integer in the order of the cell, but for its last bit. Gaps come at one end or the other.
std::int64_t ordinal(double cell) {
  const auto bits = std::bit_cast<std::int64_t>(cell);
  return (bits ^ (bits >> 63 & INT64_MAX)) >> 1;
}

// Equal cells are ordered by their place among the rows, so that duplicates split evenly too.
struct Key {
  bool operator<(const Key& other) const { return value < other.value + (place < other.place); }

  std::int64_t value = INT64_MAX - 1;
  std::uint32_t place = 0;
  std::uint32_t sample = 0;
};

// Three levels of binary cuts, chosen on a sample so that one pass over the rows applies them all.
class Cuts {
 public:
  Cuts(const Points& points, std::span<const std::uint32_t> rows, std::size_t n_parts,
       std::size_t samples_per_part)
      : d_(points.d) {
    const std::size_t n = rows.size(), count = std::min(n, n_parts * samples_per_part);
    cells_ = scratch_.take<double>(count * d_);
    moments_ = scratch_.take<double>(2 * d_);
    const std::span keys(scratch_.take<Key>(count), count);
    for (std::uint32_t s = 0; s < count; ++s) {
      // One row from each stratum, at a scrambled offset in case the data is periodic.
      const std::size_t offset = std::uint64_t{(s + 1) * 2654435761u} * (n / count) >> 32;
      keys[s] = {0, static_cast<std::uint32_t>(s * n / count + offset), s};
      points.copy_row(rows[keys[s].place], cells_ + s * d_);
    }
    choose(1, keys, n_parts);
  }

  // A level at a time over a few rows, so that their cache misses overlap.
  template <class Cell>
  void assign(Cell cell, const std::uint32_t* rows, std::uint32_t begin, std::uint32_t end,
              std::uint8_t* parts) const {
    constexpr std::uint32_t kBatch = 128;
    for (; begin < end; begin += kBatch) {
      const std::uint32_t count = std::min(kBatch, end - begin);
      std::uint32_t at[kBatch];
      std::fill_n(at, count, 1);
      for (int level = 0; level < 3; ++level) {
        for (std::uint32_t i = 0; i < count; ++i) {
          const Key key = {ordinal(cell(rows[begin + i], columns_[at[i]])), begin + i};
          at[i] = 2 * at[i] + !(key < pivots_[at[i]]);
        }
      }
      for (std::uint32_t i = 0; i < count; ++i) parts[begin + i] = at[i] % kBlockPoints;
    }
  }

 private:
  void choose(std::size_t at, std::span<Key> keys, std::size_t n_parts) {
    if (n_parts < 2 || at >= kBlockPoints) return;
    const std::size_t column = columns_[at] = widest_column(keys);
    for (Key& key : keys) key.value = ordinal(cells_[key.sample * d_ + column]);
    const std::size_t left_parts = n_parts / 2, left = keys.size() * left_parts / n_parts;
    std::nth_element(keys.begin(), keys.begin() + left, keys.end());
    pivots_[at] = keys[left];
    choose(2 * at, keys.first(left), left_parts);
    choose(2 * at + 1, keys.subspan(left), n_parts - left_parts);
  }

  std::size_t widest_column(std::span<const Key> keys) const {
    double *sums = moments_, *squares = moments_ + d_;
    std::fill_n(moments_, 2 * d_, 0);
    const double* origin = cells_ + keys[0].sample * d_;
    for (const Key& key : keys) {
      for (std::size_t j = 0; j < d_; ++j) {
        const double step = cells_[key.sample * d_ + j] - origin[j];
        const double known = step == step ? step : 0;
        sums[j] += known;
        squares[j] += known * known;
      }
    }
    const double share = 1 / static_cast<double>(keys.size());
    for (std::size_t j = 0; j < d_; ++j) squares[j] -= sums[j] * share * sums[j];
    return static_cast<std::size_t>(std::max_element(squares, squares + d_) - squares);
  }

  Scratch scratch_;
  std::size_t d_;
  double *cells_, *moments_;
  std::size_t columns_[kBlockPoints] = {};  // A heap from index 1, like pivots_.
  Key pivots_[kBlockPoints];                // An unused cut sends every row left.
};

// Reorders the rows into up to eight parts, and returns where each ends.
Ends split(const Points& points, std::span<std::uint32_t> rows, std::size_t leaf_points,
           const Execution& execution) {
  // The lowest nodes are the most numerous, so they get all their children; the next take the
  // slack.
  constexpr double kFull = kBlockPoints;
  const double leaves = static_cast<double>(rows.size()) / static_cast<double>(leaf_points);
  const bool lowest = leaves < 1.4 * kFull;
  const double n_parts = std::clamp(std::round(lowest ? leaves : leaves / kFull), 2.0, kFull);
  const Cuts cuts(points, rows, static_cast<std::size_t>(n_parts), lowest ? 8 : 32);

  Scratch scratch;
  auto* parts = scratch.take<std::uint8_t>(rows.size());
  auto* before = scratch.take<std::uint32_t>(rows.size());
  for_each_run(rows.size(), 50, execution, [&](std::size_t begin, std::size_t end) {
    points.read([&](auto cell) {
      cuts.assign(cell, rows.data(), static_cast<std::uint32_t>(begin),
                  static_cast<std::uint32_t>(end), parts);
    });
  });
  std::ranges::copy(rows, before);
  Ends next = {};
  for (std::size_t i = 0; i < rows.size(); ++i) ++next[parts[i]];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0u);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[next[parts[i]]++] = before[i];
  return next;
}

}  // namespace

// Some of the reordered rows, and the child of a node that they become.
struct PointTree::Range {
  std::uint32_t begin, end, node, child;
};

PointTree::PointTree(const Points& points, std::vector<std::uint32_t> rows, std::size_t leaf_points,
                     const Execution& execution)
    : d_(points.d), nodes_(1) {
  std::vector<Range> leaves = grow(points, rows, leaf_points, execution);
  std::ranges::sort(leaves, {}, &Range::begin);
  std::uint32_t n_blocks = 0;
  for (const Range& leaf : leaves) {
    const auto own = static_cast<std::uint32_t>((leaf.end - leaf.begin - 1) / kBlockPoints + 1);
    nodes_[leaf.node].children[leaf.child] = {n_blocks, own};
    n_blocks += own;
  }
  rows_.assign(n_blocks * kBlockPoints, kUnused);
  cells_ = LargeArray<double>(rows_.size() * d_);
  const std::size_t box_cells = nodes_.size() * 2 * d_ * kBlockPoints;
  boxes_ = LargeArray<double>(box_cells);
  std::fill_n(boxes_.data(), box_cells, kInfinity);
  for_each_run(leaves.size(), static_cast<double>(20 * leaf_points * d_), execution,
               [&](std::size_t begin, std::size_t end) {
                 for (std::size_t i = begin; i < end; ++i)
                   fill_leaf(points, rows.data(), leaves[i]);
               });
  enclose_nodes();
}

// Makes the nodes, a level at a time, and returns the leaves.
std::vector<PointTree::Range> PointTree::grow(const Points& points,
                                              std::vector<std::uint32_t>& rows,
                                              std::size_t leaf_points, const Execution& execution) {
  const auto is_leaf = [&](std::size_t count) { return count < 2 * leaf_points; };
  std::vector<Range> leaves, level = {{0, static_cast<std::uint32_t>(rows.size()), 0, 0}};
  while (!level.empty()) {
    std::vector<Ends> ends(level.size());
    const double work = 80.0 * (level[0].end - level[0].begin);
    for_each_run(level.size(), work + 1, execution, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        const auto own = std::span(rows).subspan(level[i].begin, level[i].end - level[i].begin);
        ends[i].fill(static_cast<std::uint32_t>(own.size()));
        if (!is_leaf(own.size())) ends[i] = split(points, own, leaf_points, execution);
      }
    });
    std::vector<Range> next;
    for (std::size_t i = 0; i < level.size(); ++i) {
      const std::uint32_t node = level[i].node;
      std::uint32_t begin = level[i].begin;
      for (const std::uint32_t offset : ends[i]) {
        const std::uint32_t end = level[i].begin + offset;
        if (end == begin) continue;
        const std::uint32_t child = nodes_[node].n_children++;
        if (is_leaf(end - begin)) {
          leaves.push_back({begin, end, node, child});
        } else {
          next.push_back({begin, end, static_cast<std::uint32_t>(nodes_.size()), 0});
          nodes_[node].children[child] = {next.back().node, 0};
          nodes_.emplace_back();
        }
        begin = end;
      }
    }
    level = std::move(next);
  }
  return leaves;
}

void PointTree::fill_leaf(const Points& points, const std::uint32_t* rows, const Range& leaf) {
  const Child child = nodes_[leaf.node].children[leaf.child];
  const std::size_t count = leaf.end - leaf.begin, d = d_;
  rows += leaf.begin;
  std::copy_n(rows, count, &rows_[child.first * kBlockPoints]);
  double* out = &cells_[child.first * d * kBlockPoints];
  points.read([&](auto cell) {
    for (std::size_t first = 0; first < count; first += kBlockPoints) {
      std::size_t own[kBlockPoints];
      for (std::size_t i = 0; i < kBlockPoints; ++i) own[i] = rows[std::min(first + i, count - 1)];
      for (std::size_t j = 0; j < d; ++j) {
        for (const std::size_t row : own) *out++ = cell(row, j);
      }
    }
  });
  const std::size_t unused = child.n_blocks * kBlockPoints - count;
  for (std::size_t j = 0; j < d; ++j)
    std::fill_n(out - j * kBlockPoints - unused, unused, kInfinity);
  double* low = &boxes_[leaf.node * 2 * d * kBlockPoints + leaf.child];
  kernels<DistanceKernels>().enclose(blocks(child), low, low + kBlockPoints);
}

// Children come after their parents, so a backward pass finds their boxes done.
void PointTree::enclose_nodes() {
  for (std::size_t parent = nodes_.size(); parent-- > 0;) {
    for (std::size_t c = 0; c < nodes_[parent].n_children; ++c) {
      const Child child = nodes_[parent].children[c];
      if (child.n_blocks) continue;
      const std::size_t count = nodes_[child.first].n_children;
      for (std::size_t line = 0; line < 2 * d_; ++line) {
        const std::span inner(boxes(child.first) + line * kBlockPoints, count);
        boxes_[(parent * 2 * d_ + line) * kBlockPoints + c] =
            line % 2 ? std::ranges::max(inner) : std::ranges::min(inner);
      }
    }
  }
}

void PointTree::copy_point(std::size_t slot, double* out) const {
  const double* first = blocks({0, 0}).at(slot);
  for (std::size_t j = 0; j < d_; ++j) out[j] = first[j * kBlockPoints];
}

}  // namespace bayesrule::internal
