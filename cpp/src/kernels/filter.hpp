// Float32 scores of a few points against many queries, from which far pairs can be ruled out.
#pragma once

#include <cstdint>

#include "kernels/point_blocks.hpp"

namespace bayesrule::internal {

// A chunk is d + 1 lines of this many floats: the points' starting scores, then their cells.
constexpr std::size_t kChunkPoints = 64;

struct Hit {
  float score;
  std::uint16_t query;
  std::uint16_t point;
};

struct FilterKernels {
  // Lists the pairs whose score is at most the query's limit. Each column adds query * cell to the
  // score, or |query - cell| with `magnitudes`. `queries` is a C-order matrix. There must be
  // room for another chunk after this one.
  std::size_t (*scan)(bool magnitudes, const float* chunk, std::size_t d, const float* queries,
                      const float* limits, std::size_t n_queries, Hit* out);

  // Writes (cell - centre) * scale of one block to lines kChunkPoints apart, and each point's sum
  // of their squares or magnitudes to `sizes`. An unused slot gets zeros and an infinite size.
  void (*narrow)(bool magnitudes, PointBlocks block, const double* centre, double scale,
                 float* lines, double* sizes);

  static const FilterKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
