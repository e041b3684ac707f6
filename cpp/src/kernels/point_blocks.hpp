// The layout of training points: transposed so that SIMD lanes are points.
#pragma once

#include <cstddef>

namespace bayesrule::internal {

constexpr std::size_t kBlockPoints = 8;
constexpr std::size_t kMostLeafPoints = 512;

// `count` blocks, each of d lines of kBlockPoints doubles. A slot is a point's position among
// them, and the cells of an unused slot are infinite.
struct PointBlocks {
  const double* data;
  std::size_t count;
  std::size_t d;

  // The first cell of a slot. Its later ones are kBlockPoints apart.
  [[gnu::always_inline]] const double* at(std::size_t slot) const {
    return data + slot / kBlockPoints * kBlockPoints * d + slot % kBlockPoints;
  }
};

}  // namespace bayesrule::internal
