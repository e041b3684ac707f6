// For a point at s from its cell's centre, |s| <= 1/2, and a query at t,
//   exp(-(t - s)^2 / 2) = exp(-t^2 / 2) exp(-s^2 / 2) sum over p of (s t)^p / p!.
// Cut after 24 terms, that is off by less than 1e-18 at any t. Cells beyond the nearest 12 on
// either side hold points more than 11 away, which add less still.
#include "neighbours/gauss_series.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "kernels/windows.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {

std::optional<GaussSeries> GaussSeries::of(std::span<const double> points,
                                           std::span<const double> weights, double rtol) {
  constexpr double kTruncation = 1e-18;
  constexpr std::size_t kLeastPoints = 64, kLeastPerCell = 2;
  if (points.size() < kLeastPoints || rtol < 4 * kQuickError) return std::nullopt;

  std::map<double, std::array<double, kSeriesTerms>> cells;
  auto cell = cells.end();
  double total = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (weights[i] == 0) continue;
    const double centre = std::round(points[i]), s = points[i] - centre;
    if (cell == cells.end() || cell->first != centre) cell = cells.try_emplace(centre).first;
    if (cells.size() * kLeastPerCell > points.size()) return std::nullopt;
    double term = weights[i] * std::exp(-s * s / 2);
    for (double& moment : cell->second) moment += term, term *= s;
    total += weights[i];
  }

  GaussSeries series;
  const std::size_t n_cells = std::max(cells.size(), kSeriesCells);
  series.coefficients_.resize(kSeriesTerms * n_cells);
  for (const auto& [centre, moments] : cells) {
    double factorial = 1;
    for (std::size_t p = 0; p < kSeriesTerms; factorial *= static_cast<double>(++p)) {
      series.coefficients_[p * n_cells + series.centres_.size()] = moments[p] / factorial;
    }
    series.centres_.push_back(centre);
  }
  series.centres_.resize(n_cells, INFINITY);
  series.least_sum_ = total * kTruncation / std::min(rtol / 4, 1e-9);
  return series;
}

std::optional<double> GaussSeries::at(double x) const {
  // A search without branches for the run of cells that has x in its middle.
  const double* first = centres_.data();
  for (std::size_t runs = centres_.size() - kSeriesCells + 1; runs > 1; runs -= runs / 2) {
    first += first[runs / 2 + kSeriesCells / 2 - 1] < x ? runs / 2 : 0;
  }
  const double sum = kernels<WindowKernels>().series(
      first, coefficients_.data() + (first - centres_.data()), centres_.size(), x);
  return sum > least_sum_ ? std::optional(sum) : std::nullopt;
}

}  // namespace bayesrule::internal
