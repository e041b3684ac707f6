// Squared Mahalanobis distances from one Gaussian, and its expectation of missing cells.
// Every kernel subtracts the mean before it multiplies, so an offset costs no accuracy.
#pragma once

#include "kernels/panel.hpp"

namespace bayesrule::internal {

// Which of a selection's d columns each row lacks.
struct Gaps {
  const std::uint32_t* counts;   // by row
  const std::uint32_t* columns;  // rows x d: each row's own, ascending, at its start
};

// What `fill` makes of each row's A[M, M]^-1, the covariance of its gaps. Null parts are skipped.
struct GapSums {
  // Weight times the covariance is added to the lower triangle of `scatter`, whose rows and columns
  // are the lines of x.panel.
  const double* weights = nullptr;
  double* scatter = nullptr;
  // For each of forms.count vectors v of d entries, its line gets v[M]' A[M, M]^-1 v[M].
  const double* vectors = nullptr;
  Panel forms = {};
};

struct QuadraticKernels {
  // out = |whitener (x - mean)|^2, for a lower-triangular whitener in C order.
  void (*triangular)(Selection x, const double* mean, const double* whitener, double* out);

  // out = whitener (x - mean).
  void (*whiten)(Selection x, const double* mean, const double* whitener, Panel out);

  // out = sum of (whitener[j] (x[j] - mean[j]))^2.
  void (*diagonal)(Selection x, const double* mean, const double* whitener, double* out);

  // As `diagonal` over the known cells; lost = the sum of log_whitener over the missing ones.
  void (*diagonal_with_gaps)(Selection x, const double* mean, const double* whitener,
                             const double* log_whitener, double* out, double* lost);

  // out = the sum over known cells of a univariate Student-t's log density, given its constant.
  void (*student_columns)(Selection x, const double* mean, const double* whitener,
                          const double* dof, const double* constants, double* out);

  // Copies x to `filled`, with each gap at its expectation given the row's other cells.
  // With A the precision matrix and M a row's gaps, lost = (log det A[M, M]) / 2.
  void (*fill)(Selection x, Gaps gaps, const double* mean, const double* precision,
               Selection filled, double* lost, const GapSums& sums);

  // precision = whitener' whitener.
  void (*precision)(const double* whitener, std::size_t d, double* precision);

  static const QuadraticKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
