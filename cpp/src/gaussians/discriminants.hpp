// With one covariance the quadratic part is the same for every Gaussian, which leaves
// w'(x - centre) + offset, where w = precision (mean - centre) and the centre is the first mean.
#pragma once

#include <vector>

#include "gaussians/densities.hpp"

namespace bayesrule::internal {

class Discriminants {
 public:
  // Both must outlive it.
  Discriminants(const Components& components, const Densities& densities);

  // They round at 1e-16 of the squared distances between the means, which is too much for classes
  // that are very far apart.
  bool is_accurate() const;

  // A line for each component: its log density, less a constant of the row's own.
  void score(const Tile& tile, Panel out) const;

 private:
  void score_complete(Selection x, Panel out, const char* upcoming) const;
  void score_gaps(const IrregularRows& rows, Panel out) const;

  const Components& components_;
  const Densities& densities_;
  std::vector<double> weights_, offsets_;
};

}  // namespace bayesrule::internal
