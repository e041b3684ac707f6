// Sums of Parzen windows over blocks of points. Every logarithm here is to base 2.
#pragma once

#include <cstdint>

#include "bayesrule/neighbours.hpp"
#include "kernels/point_blocks.hpp"

namespace bayesrule::internal {

// The relative error of a Gaussian window at a fixed shift, or in a series.
constexpr double kQuickError = 3e-12;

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
  // For the Gaussian: the quick way, in one pass. No window may be far above 2^shift, and a total
  // near 2^-1000 has underflowed. Otherwise the shift follows the windows, at full precision.
  bool fixed_shift;
  bool leave_out_copies;
  std::size_t absent;  // Gaps beyond those in the query.
};

// Gaussian windows on a line, gathered into cells one standard deviation wide. A cell's sum at t
// from its centre is exp(-t^2 / 2) times a polynomial in t.
constexpr std::size_t kSeriesTerms = 24, kSeriesCells = 24;

// How distances are summed. `products` expands the squares, which halves the work and is accurate
// near the origin only; it cannot leave out copies.
enum class Measure { squares, known_squares, products, largest };

// A leaf, with values by slot.
struct WindowLeaf {
  PointBlocks points;
  const double* weights;  // 0 where unused; for the Gaussian, their logarithms
  const double* lengths;  // squared; for Measure::products only
};

struct WindowKernels {
  // Adds a leaf's windows to sums[q] for each row q in `chosen` of the C-order matrix `queries`.
  // Measure::products needs the queries' squared lengths too.
  void (*add_leaf)(const WindowShape& shape, Measure measure, WindowLeaf leaf,
                   const double* queries, const double* lengths, const std::uint32_t* chosen,
                   std::size_t n_chosen, PartialSum* sums);

  // The sum over kSeriesCells cells. Coefficients of rising powers are in lines `pitch` apart.
  double (*series)(const double* centres, const double* coefficients, std::size_t pitch, double x);

  static const WindowKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
