#include "neighbours/points.hpp"

#include <cmath>
#include <numeric>

#include "runtime/require.hpp"

namespace bayesrule::internal {

Points::Points(const Array& array) : data(array.data), single(array.type == Type::f32) {
  require(array.shape.size() == 2 && array.type <= Type::f32,
          "the points must be a matrix of float64 or float32");
  n = array.shape[0];
  d = array.shape[1];
  require(n > 0 && n <= INT32_MAX / 2 && d > 0, "there must be 1 to 2^30 points, and a column");
}

bool Points::are_squarable(std::size_t begin, std::size_t end) const {
  return read([&](auto cell) {
    // Separate sums let the compiler use vectors, and keep a NaN as a maximum would not.
    constexpr std::size_t kSums = 8;
    double sums[kSums] = {};
    std::size_t i = begin * d;
    for (; i + kSums <= end * d; i += kSums) {
      for (std::size_t s = 0; s < kSums; ++s) sums[s] += std::abs(cell(0, i + s));
    }
    for (; i < end * d; ++i) sums[0] += std::abs(cell(0, i));
    const double total = std::accumulate(sums, sums + kSums, 0.0);
    return !std::isnan(total) && !is_too_large(total);
  });
}

void copy_rows(Selection cells, std::size_t n_rows, double* out) {
  for (std::size_t j = 0; j < cells.count; ++j) {
    for (std::size_t row = 0; row < n_rows; ++row) out[row * cells.count + j] = cells[j][row];
  }
}

}  // namespace bayesrule::internal
