// A float32 scan of all of a tree's points that leaves a few candidates, the nearest among them.
#pragma once

#include <optional>

#include "nearest_set.hpp"
#include "point_tree.hpp"

namespace bayesrule::internal {

class ScanFilter {
 public:
  static constexpr std::size_t kMostColumns = 1 << 16;  // The error bound needs d << 2^24.
  using Slots = std::vector<std::uint32_t>;

  // The tree has points, and no gaps. `magnitudes` selects Norm::magnitudes over Norm::squares.
  ScanFilter(const PointTree& tree, bool magnitudes, const Execution& execution);

  // For each of up to 2^16 queries in a C-order matrix, slots that include all that fill the quota
  // or tie. Nothing for a query that has a gap, or whose neighbours float32 cannot tell apart.
  std::vector<std::optional<Slots>> candidates(const double* queries, std::size_t n_queries,
                                               Quota quota, const Execution& execution) const;

  double work_per_query() const;

 private:
  struct Batch;
  void choose_frame(const PointTree& tree);
  void fill_chunk(const PointTree& tree, std::size_t chunk);
  Batch narrow(const double* queries, std::size_t n_queries) const;
  std::vector<NearestSet> scan(const Batch& batch, Quota quota, std::size_t begin,
                               std::size_t end) const;

  std::size_t d_, n_chunks_;
  bool magnitudes_;
  std::vector<double> centre_;
  double scale_ = 1;
  std::vector<std::uint32_t> blocks_;  // The tree's blocks, in the order of the scan.
  LargeArray<float> chunks_;
};

}  // namespace bayesrule::internal
