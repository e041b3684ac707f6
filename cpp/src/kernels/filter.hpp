// Scores of a few points against many queries, on cells rounded to 16-bit integers.
#pragma once

#include <cstdint>

#include "kernels/point_blocks.hpp"

namespace bayesrule::internal {

// A chunk is lines of this many 32-bit words: the points' starting scores, then a line for each
// pair of columns, the first of which is in the low half.
constexpr std::size_t kChunkPoints = 64;

// The longest vector, before rounding, for which no score overflows.
constexpr double kGridRadius = 32000;

struct Hit {
  std::int32_t score;
  std::uint16_t query;
  std::uint16_t point;
};

// What rounding made of a block's points.
struct Rounded {
  double lengths[kBlockPoints];  // squared, before any shortening; infinite for an unused slot
  double sizes[kBlockPoints];    // the sum of the rounded cells' squares or, for magnitudes, cells
  double residuals[kBlockPoints];  // the sum of the squares or magnitudes of what was rounded away
};

struct FilterKernels {
  // Lists the pairs whose score is at most the query's limit. Each column adds query * cell to the
  // score, or with `magnitudes` the greater of the two. `queries` is a C-order matrix of pairs.
  // Meanwhile the chunk `next` is fetched into the cache.
  std::size_t (*scan)(bool magnitudes, const std::int32_t* chunk, const std::int32_t* next,
                      std::size_t n_pairs, const std::int32_t* queries, const std::int32_t* limits,
                      std::size_t n_queries, Hit* out);

  // Writes (cell - centre) * scale of one block, rounded, to lines kChunkPoints apart. A point
  // beyond kGridRadius moves to the nearest place within it, or for `magnitudes` within the cube.
  void (*round)(bool magnitudes, PointBlocks block, const double* centre, double scale,
                std::int32_t* lines, Rounded& out);

  static const FilterKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
