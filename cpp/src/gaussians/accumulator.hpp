// Running moments of several groups of rows: what one shard of a fit or an E-step builds.
#pragma once

#include <vector>

#include "bayesrule/gaussians.hpp"
#include "kernels/panel.hpp"

namespace bayesrule::internal {

// Different groups may be added to from different threads, unless the scatter is pooled.
class Accumulator {
 public:
  Accumulator(std::size_t n_groups, std::size_t d, Scatter form);

  static std::size_t bytes(std::size_t n_groups, std::size_t d, Scatter form);

  // Adds the rows of `x`. Padding rows must have weight 0.
  void add(std::size_t group, Panel x, const double* weights);

  // The group's scatter. Only the lower triangle of a matrix is kept up.
  double* scatter(std::size_t group);

  // Merges the shards in order, and completes the triangles.
  static Moments total(std::vector<Accumulator> shards);

 private:
  void merge(const Accumulator& other);

  std::size_t n_groups_, d_;
  Scatter form_;
  Moments moments_;
};

}  // namespace bayesrule::internal
