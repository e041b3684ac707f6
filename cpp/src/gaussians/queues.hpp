// Rows wait in a queue for their group, and each full queue joins the group's moments as one tile.
#pragma once

#include "gaussians/accumulator.hpp"
#include "gaussians/components.hpp"

namespace bayesrule::internal {

class Queues {
 public:
  // Serves `n_groups` groups from `first_group` on. `fill` may be null; it has a component for
  // each group of `moments`. All arguments must outlive the queues.
  Queues(const Rows& rows, std::size_t first_group, std::size_t n_groups, std::size_t capacity,
         const Components* fill, Accumulator& moments, Scratch& scratch);

  // Each group's rows must ascend.
  void push(std::size_t group, std::size_t row, double weight) {
    const std::size_t own = group - first_group_;
    rows_[own * weights_.pitch + lengths_[own]] = row;
    weights_[own][lengths_[own]] = weight;
    if (++lengths_[own] == capacity_) flush(own);
  }

  // Adds the rows that still wait.
  void finish();

 private:
  void flush(std::size_t own);

  std::size_t first_group_, capacity_;
  const Components* fill_;
  Accumulator& moments_;
  Tile tile_;
  Panel weights_;
  std::size_t *rows_, *lengths_;
};

}  // namespace bayesrule::internal
