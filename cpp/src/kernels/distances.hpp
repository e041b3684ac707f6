// Float64 distances from one query to blocks of points, and to the boxes around them.
#pragma once

#include <cstdint>

#include "kernels/point_blocks.hpp"

namespace bayesrule::internal {

// How the differences in each column combine. Sums run in column order and never fuse, so every
// instruction set gives the same bits.
enum class Norm {
  squares,
  magnitudes,
  largest,  // For boxes only.
  // Over the cells known on both sides, times d over their number. NaN where there is none.
  shared_squares,
  shared_magnitudes,
  // 2 - 2 cos over those cells, the cosine of a zero vector being 0. Boxes do not bound it.
  shared_angle,
};

struct Neighbour {
  double distance;  // under a Norm
  std::uint32_t slot;
};

struct DistanceKernels {
  // Lists the points no farther than a finite bound, mostly nearest first, counting slots from
  // first_slot.
  std::size_t (*within)(Norm norm, PointBlocks points, const double* query, double bound,
                        std::uint32_t first_slot, Neighbour* out);

  // Lower bounds on the distances to kBlockPoints boxes, given as a line of lows and a line of
  // highs for each column. The query's gaps add nothing.
  void (*to_boxes)(Norm norm, const double* boxes, std::size_t d, const double* query, double* out);

  // Those of the first n_boxes that are no farther than the bound, farthest first, with the box as
  // the slot. `out` has room for kBlockPoints.
  std::size_t (*open_boxes)(Norm norm, const double* boxes, std::size_t n_boxes, std::size_t d,
                            const double* query, double bound, Neighbour* out);

  // The least and greatest cell of each column, unused slots aside, 2 kBlockPoints apart in `low`
  // and `high`. A column with a gap is unbounded.
  void (*enclose)(PointBlocks points, double* low, double* high);

  static const DistanceKernels baseline, avx2, avx512;
};

}  // namespace bayesrule::internal
