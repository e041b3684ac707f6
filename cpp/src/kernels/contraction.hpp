// The steps of variable elimination, with rows in the lanes and a line for each cell of a factor.
#pragma once

#include "kernels/panel.hpp"

namespace bayesrule::internal {

enum class Semiring {
  sum,      // Sums of products.
  log_sum,  // The same on logs: slower, but it cannot underflow.
  log_max,  // Maxima of sums of logs.
};

// A cell in each of the two factors.
struct CellPair {
  std::int32_t left, right;
};

// out[o] = sum over i of left[outer[o].left + inner[i].left] * right[likewise]. Lines are `width`
// doubles long and as far apart.
struct Contraction {
  const CellPair* outer;
  std::size_t n_outer;
  std::size_t period;  // It divides n_outer, and cells this far apart have the same left cells.
  const CellPair* inner;
  std::size_t n_inner;
  const double* left;
  const double* right;
  bool right_is_shared;  // It has one value for each cell, in place of a line.
  std::size_t width;     // a multiple of kPadding
};

struct ContractionKernels {
  // The lines of a variable's states: the semiring's one where a row allows the state, else zero.
  void (*indicate)(const std::int32_t* codes, Semiring, Panel out);

  void (*contract)(const Contraction&, Semiring, double* out);

  // Splits the mass on each cell of a contraction's result among its summands, by their shares or
  // all to the first maximum, and adds it to the two cells of each. `right` must not be shared.
  void (*distribute)(const Contraction&, Semiring, const double* mass, double* to_left,
                     double* to_right);

  // Scales each row by a power of two that brings its largest cell into [1, 2), adds that power to
  // `exponents`, and lowers `least` to its smallest cell that is not zero.
  void (*rescale)(Panel factor, double* exponents, double* least);

  // x = log(x * 2^exponent).
  void (*take_logs)(Panel factor, const double* exponents);

  static const ContractionKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
