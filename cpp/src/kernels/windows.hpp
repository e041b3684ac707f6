// Sums of Parzen windows over blocks of points. Every logarithm here is to base 2.
#pragma once

#include <cstdint>

#include "bayesrule/neighbours.hpp"
#include "kernels/point_blocks.hpp"

namespace bayesrule::internal {

// The relative error of a Gaussian window where `precise` is off.
constexpr double kQuickError = 1e-12;

// One query's sum so far: total * 2^shift. Windows up to 2^cutoff no longer matter.
struct PartialSum {
  double shift = -__builtin_inf();
  double total = 0;
  double cutoff = -__builtin_inf();
};

// With r the squared distance over the query's known cells, or for a box their largest difference:
// gaussian 2^(-sharpness r), epanechnikov (1 - sharpness r)^(1 + gaps / 2), box 1 up to
// sharpness r = 1.
struct WindowShape {
  Window window;
  double sharpness;
  double log_tolerance;  // The share of the sum below which one window may be dropped.
  bool precise;
  bool leave_out_copies;
  std::size_t absent;  // Gaps beyond those in the query.
};

// Gaussian windows on a line, gathered into cells one standard deviation wide. A cell's sum at t
// from its centre is exp(-t^2 / 2) times a polynomial in t.
constexpr std::size_t kSeriesTerms = 24, kSeriesCells = 24;

struct WindowKernels {
  // Adds a leaf's windows to sums[q] for each q in `chosen`, whose rows of the C-order matrix
  // `queries` either all have gaps or have none. `weights` is by slot, 0 where unused, and holds
  // their logarithms for the Gaussian.
  void (*add_leaf)(const WindowShape& shape, PointBlocks leaf, const double* weights,
                   const double* queries, const std::uint32_t* chosen, std::size_t n_chosen,
                   bool gaps, PartialSum* sums);

  // The sum over kSeriesCells cells. Coefficients of rising powers are in lines `pitch` apart.
  double (*series)(const double* centres, const double* coefficients, std::size_t pitch, double x);

  static const WindowKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
