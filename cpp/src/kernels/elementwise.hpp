// Functions of each cell of a panel's line, in place. math.hpp states their errors.
#pragma once

#include <cstddef>

namespace bayesrule::internal {

struct ElementwiseKernels {
  void (*exp)(double* line, std::size_t width);
  void (*log)(double* line, std::size_t width);
  void (*log1p)(double* line, std::size_t width);
  // line = scale line + offset.
  void (*rescale)(double* line, std::size_t width, double scale, double offset);

  static const ElementwiseKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
