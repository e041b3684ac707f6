#include "runtime/formulas.hpp"

#include <cmath>
#include <numeric>

namespace bayesrule::internal {
namespace {

constexpr double kLeastAsymptotic = 16;

double stirling_series(double x) {
  const double s = 1 / (x * x);
  return (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * (1. / 1680 - s / 1188)))) / x;
}

}  // namespace

double stirling_remainder(double x) {
  double steps = 0;
  for (; x < kLeastAsymptotic; ++x) steps += (x + 0.5) * std::log1p(1 / x) - 1;
  return steps + stirling_series(x);
}

double log_gamma(double x) {
  constexpr double kHalfLogTwoPi = 0.91893853320467274178;
  double product = 1;
  for (; x < kLeastAsymptotic; ++x) product *= x;
  return (x - 0.5) * std::log(x) - x + kHalfLogTwoPi + stirling_series(x) - std::log(product);
}

bool cholesky(double* matrix, std::size_t d) {
  bool is_definite = true;
  for (std::size_t i = 0; i < d; ++i) {
    double* row = matrix + i * d;
    for (std::size_t j = 0; j <= i; ++j) {
      const double* above = matrix + j * d;
      const double rest = row[j] - std::inner_product(row, row + j, above, 0.0);
      row[j] = j < i ? rest / above[j] : std::sqrt(rest);
    }
    is_definite &= row[i] > 0;
  }
  return is_definite;
}

}  // namespace bayesrule::internal
