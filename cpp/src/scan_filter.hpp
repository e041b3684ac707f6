// A 16-bit scan of all of a tree's points that leaves a few candidates, the nearest among them.
#pragma once

#include <optional>

#include "nearest_set.hpp"
#include "point_tree.hpp"

namespace bayesrule::internal {

class ScanFilter {
 public:
  static constexpr std::size_t kMostColumns = 1 << 16;  // Beyond it, scores could overflow.
  using Slots = std::vector<std::uint32_t>;

  // The tree has points, and no gaps. `magnitudes` selects Norm::magnitudes over Norm::squares.
  ScanFilter(const PointTree& tree, bool magnitudes, const Execution& execution);

  // For each of up to 2^16 queries in a C-order matrix, slots that include all that fill the quota
  // or tie. Nothing for a query that has a gap, lies off the grid, or has too many close calls.
  std::vector<std::optional<Slots>> candidates(const double* queries, std::size_t n_queries,
                                               Quota quota, const Execution& execution) const;

  double work_per_query() const;

 private:
  struct Batch;
  struct Shortlist;
  void choose_grid(const PointTree& tree);
  double fill_chunk(const PointTree& tree, std::size_t chunk);
  Batch round_queries(const double* queries, std::size_t n_queries) const;
  std::vector<Shortlist> scan(const Batch& batch, Quota quota, std::size_t begin,
                              std::size_t end) const;
  double length(double size) const;
  std::int32_t* chunk(std::size_t index) const;

  std::size_t d_, n_pairs_, n_chunks_;
  bool magnitudes_;
  std::vector<double> centre_;
  double scale_ = 1;
  double rounding_ = 0;                // The farthest that rounding moved a point.
  std::vector<std::uint32_t> blocks_;  // The tree's blocks, in the order of the scan.
  std::vector<std::uint64_t>
      outside_;  // For each chunk, a bit for each point that is off the grid.
  LargeArray<std::int32_t> chunks_;
};

}  // namespace bayesrule::internal
