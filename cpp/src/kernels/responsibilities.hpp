// From the components' log densities to each one's share of a row's weight.
#pragma once

#include "kernels/panel.hpp"

namespace bayesrule::internal {

struct Tally {
  double sum;
  std::size_t n_positive;
};

struct ResponsibilityKernels {
  // Both take the scores and top that PosteriorKernels::weigh left, replace each score by its
  // component's share of the row's weight, and return the weighted log-likelihood.
  double (*soft)(Panel scores, const double* top, const double* weights);
  double (*hard)(Panel scores, const double* top, const double* weights);

  Tally (*tally)(const double* line, std::size_t width);

  // Lists the places of the positive cells, and counts them. `places` has room for `width`.
  std::size_t (*find_positive)(const double* line, std::size_t width, std::uint32_t* places);

  static const ResponsibilityKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
