// A matrix times the rows of a panel.
#pragma once

#include "kernels/panel.hpp"

namespace bayesrule::internal {

struct LinearKernels {
  // out[k] = offsets[k] + sum over j of weights[k][j] (x[j] - centre[j]).
  // `weights` is out.count by x.count in C order. `offsets` and `centre` may be null, for zeros.
  // Meanwhile as many doubles as x holds are fetched from `upcoming`, unless that is null.
  void (*affine)(Selection x, const double* centre, const double* weights, const double* offsets,
                 Panel out, const char* upcoming);

  // The same with no centre, where `weights` is x.count by `width` in C order.
  void (*affine_by_column)(Selection x, const double* weights, std::size_t width,
                           const double* offsets, Panel out, const char* upcoming);

  // out[j] = x[j], or whether it exceeds `threshold` if that is not null; 0 where x[j] is NaN.
  void (*features)(Selection x, const double* threshold, Panel out);

  // out[j] = whether x[j] is NaN.
  void (*gaps)(Selection x, Panel out);

  // totals[labels[r]][j] += weights[r] x[j][r] over n_rows. Returns whether no term was negative.
  bool (*add_by_label)(Panel x, const std::int32_t* labels, const double* weights,
                       std::size_t n_rows, double* totals);

  static const LinearKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
