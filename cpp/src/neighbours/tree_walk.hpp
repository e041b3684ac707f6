// One query's way through a tree, nearest box first.
#pragma once

#include "kernels/distances.hpp"
#include "neighbours/point_tree.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {

// Calls read(leaf) for each leaf whose box is no farther than bound() at the time. A negative
// bound ends the walk.
template <class Bound, class Read>
void walk(const PointTree& tree, Norm norm, const double* query, Bound bound, Read read) {
  const auto open_boxes = kernels<DistanceKernels>().open_boxes;
  const auto visit = [&](const auto& self, std::size_t index) -> void {
    const PointTree::Node& node = tree.node(index);
    Neighbour open[kBlockPoints];
    std::size_t count =
        open_boxes(norm, tree.boxes(index), node.n_children, tree.d(), query, bound(), open);
    while (count-- > 0 && open[count].distance <= bound()) {
      const PointTree::Child child = node.children[open[count].slot];
      child.n_blocks ? read(child) : self(self, child.first);
    }
  };
  visit(visit, 0);
}

}  // namespace bayesrule::internal
