// A k-d tree with up to eight children to a node, so that one vector holds all their boxes.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "bayesrule/arrays.hpp"
#include "kernels/panel.hpp"
#include "kernels/point_blocks.hpp"
#include "runtime/large_array.hpp"
#include "runtime/parallel.hpp"

namespace bayesrule::internal {

inline bool is_too_large(double cell) { return cell >= 1e150 || cell <= -1e150; }

// Writes the first n_rows of a tile's cells as a C-order matrix.
void copy_rows(Selection cells, std::size_t n_rows, double* out);

// A view of a C-order matrix of float64 or float32, which need not be aligned.
struct Points {
  Points(const double* data, std::size_t n, std::size_t d) : data(data), n(n), d(d) {}

  // Throws Error unless the array is such a matrix.
  explicit Points(const Array& array);

  // Returns body(cell), where cell(row, column) reads a double.
  template <class Body>
  auto read(Body body) const {
    return single ? body(Reader<float>{data, d}) : body(Reader<double>{data, d});
  }

  void copy_row(std::size_t row, double* out) const {
    read([&](auto cell) {
      for (std::size_t j = 0; j < d; ++j) out[j] = cell(row, j);
    });
  }

  // Whether these rows have no gap, and no cell for which is_too_large holds.
  bool are_squarable(std::size_t begin, std::size_t end) const;

  const void* data;
  std::size_t n, d;
  bool single = false;

 private:
  template <class T>
  struct Reader {
    double operator()(std::size_t row, std::size_t column) const {
      T value;
      std::memcpy(&value, static_cast<const char*>(data) + (row * d + column) * sizeof(T),
                  sizeof(T));
      return value;
    }
    const void* data;
    std::size_t d;
  };
};

// Calls body(begin, end) on runs of n items, on several threads.
template <class Body>
void for_each_run(std::size_t n, double work_per_item, const Execution& execution, Body body) {
  const std::size_t step = items_per_task(n, work_per_item, execution);
  parallel_for((n + step - 1) / step, work_per_item * static_cast<double>(n), execution,
               [&](std::size_t task) {
                 body(task * step, task * step + step < n ? task * step + step : n);
               });
}

class PointTree {
 public:
  static constexpr std::uint32_t kUnused = UINT32_MAX;

  // A leaf of n_blocks from block `first` on or, where n_blocks is 0, the node `first`.
  struct Child {
    std::uint32_t first, n_blocks;
  };
  struct Node {
    Child children[kBlockPoints];
    std::uint32_t n_children;
  };

  // Copies the given rows, whose cells are finite or NaN. Leaves get about leaf_points, and fewer
  // than twice that. The tree does not depend on the threads.
  PointTree(const Points& points, std::vector<std::uint32_t> rows, std::size_t leaf_points,
            const Execution& execution);

  std::size_t d() const { return d_; }
  std::size_t n_slots() const { return rows_.size(); }
  std::size_t n_blocks() const { return n_slots() / kBlockPoints; }

  // The root is node 0. It has no children in an empty tree.
  const Node& node(std::size_t index) const { return nodes_[index]; }
  const double* boxes(std::size_t node) const { return &boxes_[node * 2 * d_ * kBlockPoints]; }

  PointBlocks blocks(Child leaf) const {
    return {&cells_[leaf.first * d_ * kBlockPoints], leaf.n_blocks, d_};
  }

  // The row in each slot, or kUnused.
  std::span<const std::uint32_t> rows() const { return rows_; }

  // Copies the cells of a slot.
  void copy_point(std::size_t slot, double* out) const;

 private:
  struct Range;
  std::vector<Range> grow(const Points& points, std::vector<std::uint32_t>& rows,
                          std::size_t leaf_points, const Execution& execution);
  void fill_leaf(const Points& points, const std::uint32_t* rows, const Range& leaf);
  void enclose_nodes();

  std::size_t d_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> rows_;
  LargeArray<double> cells_, boxes_;
};

}  // namespace bayesrule::internal
