// A sum of unit Gaussian windows on a line, in a time that does not grow with their number.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace bayesrule::internal {

class GaussSeries {
 public:
  // Nothing where the points are too few or too scattered for a series to pay, or it cannot meet
  // rtol. Points with no weight are skipped.
  static std::optional<GaussSeries> of(std::span<const double> points,
                                       std::span<const double> weights, double rtol);

  // The sum of weight * exp(-(x - point)^2 / 2), or nothing where it is too small to meet rtol, or
  // x is NaN.
  std::optional<double> at(double x) const;

 private:
  std::vector<double> centres_;       // ascending, at least kSeriesCells
  std::vector<double> coefficients_;  // kSeriesTerms x cells
  double least_sum_ = 0;
};

}  // namespace bayesrule::internal
