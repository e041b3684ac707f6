// Adds a panel of weighted rows to running centred moments. Padding rows must have weight 0.
#pragma once

#include "kernels/panel.hpp"

namespace bayesrule::internal {

struct MomentKernels {
  // One weight, d means and the lower triangle of a d by d scatter matrix.
  void (*add_joint)(Panel x, const double* weights, double* weight, double* mean, double* scatter);

  // d weights, d means and d sums of squares, each over the rows in which its column is known.
  void (*add_by_column)(Panel x, const double* weights, double* weight, double* mean,
                        double* scatter);

  static const MomentKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
