// A matrix times the rows of a panel.
#pragma once

#include "kernels/panel.hpp"

namespace bayesrule::internal {

struct LinearKernels {
  // out[k] = offsets[k] + sum over j of weights[k][j] (x[j] - centre[j]).
  // `weights` is out.count by x.count in C order. `offsets` and `centre` may be null, for zeros.
  void (*affine)(Selection x, const double* centre, const double* weights, const double* offsets,
                 Panel out);

  static const LinearKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
