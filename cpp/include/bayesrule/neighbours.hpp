// Exact nearest neighbours, and the leave-one-out kernel sums behind the choice of a bandwidth.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "bayesrule/arrays.hpp"
#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule {

namespace internal {
class NeighbourSearch;
}

enum class Metric { euclidean, cosine, manhattan };
enum class Window { gaussian, epanechnikov, box };

// Both throw Error for any other name than an enumerator's.
Metric metric_named(std::string_view name);
Window window_named(std::string_view name);

// A search over fixed points. It is immutable, and may be shared between threads.
class NeighbourIndex {
 public:
  // `points` is a matrix of float64 or float32, with NaN for gaps, and is copied. Distances are
  // between (x - centre) * scales, or between the rows themselves where both are empty.
  NeighbourIndex(const Array& points, Metric metric, std::span<const double> centre = {},
                 std::span<const double> scales = {}, const Execution& = {});
  explicit NeighbourIndex(std::shared_ptr<const internal::NeighbourSearch> search);

  // Rows by k: the nearest points in order of distance, then of index. Where fewer than k share a
  // cell with a row at a finite distance, the rest are infinity and -1.
  void nearest(const Rows& rows, std::size_t k, std::span<double> distances,
               std::span<std::int64_t> indices, const Execution& = {}) const;

 private:
  std::shared_ptr<const internal::NeighbourSearch> search_;
};

// Widths by queries by groups: the log of the sum of weight * window(|query - point| / width) over
// a group's points, to a relative error of `rtol`, leaving out the points equal to the query.
// Windows peak at 1. `points` and `queries` are complete C-order matrices with d columns.
std::vector<double> leave_one_out(std::span<const double> points, std::size_t d,
                                  std::span<const std::int32_t> groups, std::size_t n_groups,
                                  std::span<const double> weights, Window window, double rtol,
                                  std::span<const double> queries, std::span<const double> widths,
                                  const Execution& = {});

}  // namespace bayesrule
