// Scalar formulas that several families need.
#pragma once

#include <cstddef>

namespace bayesrule::internal {

// log Gamma(x) - ((x - 1/2) log x - x + log(2 pi) / 2): Stirling's remainder, for x > 0.
double stirling_remainder(double x);

// For x > 0. std::lgamma writes to a global, so threads may not share it.
double log_gamma(double x);

// Replaces the lower triangle of a d by d matrix in C order by its Cholesky factor. Returns
// whether the matrix is positive definite.
bool cholesky(double* matrix, std::size_t d);

}  // namespace bayesrule::internal
