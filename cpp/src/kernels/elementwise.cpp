#include "kernels/elementwise.hpp"

#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

template <Vec (*function)(Vec)>
void apply(double* line, std::size_t width) {
  for (std::size_t row = 0; row < width; row += kLanes) {
    store(line + row, function(load(line + row)));
  }
}

void rescale(double* line, std::size_t width, double scale, double offset) {
  for (std::size_t row = 0; row < width; row += kLanes) {
    store(line + row, fma(load(line + row), splat(scale), splat(offset)));
  }
}

constexpr ElementwiseKernels kTable = {apply<exp>, apply<log>, apply<log1p>, rescale};

}  // namespace

const ElementwiseKernels ElementwiseKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
