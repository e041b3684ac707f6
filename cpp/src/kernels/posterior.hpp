// From per-class scores to posteriors and choices. A NaN score counts as minus infinity.
#pragma once

#include "kernels/panel.hpp"

namespace bayesrule::internal {

struct PosteriorKernels {
  // scores[k] = scale scores[k] + offsets[k]; top = their maximum.
  void (*weigh)(Panel scores, double scale, const double* offsets, double* top);

  // Each takes the scores and top that `weigh` left. Scores within rounding of the top are tied
  // with it, so that equal posteriors come out equal and go to the earlier class.
  void (*softmax)(Panel scores, const double* top);
  void (*log_softmax)(Panel scores, const double* top);
  void (*first_top)(Panel scores, const double* top, double* index);

  // out = log of the sum of exp(scores[k] + offsets[k]).
  void (*log_sum_exp)(Panel scores, const double* offsets, double* out);

  // The least of each row's risks, and its index. Risks equal but for rounding go to the earlier.
  void (*least)(Panel risks, double* index, double* risk);

  static const PosteriorKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
