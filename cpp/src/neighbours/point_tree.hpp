// A k-d tree with up to eight children to a node, so that one vector holds all their boxes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/point_blocks.hpp"
#include "neighbours/points.hpp"
#include "runtime/large_array.hpp"
#include "runtime/parallel.hpp"

namespace bayesrule::internal {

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
