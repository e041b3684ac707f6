// A 16-bit copy of a tree's points, whose scan leaves a few candidates, the nearest among them.
#pragma once

#include <optional>

#include "kernels/filter.hpp"
#include "neighbours/nearest_set.hpp"
#include "neighbours/point_tree.hpp"

namespace bayesrule::internal {

class ScanFilter {
 public:
  static constexpr std::size_t kMostColumns = 1 << 16;  // Beyond it, scores could overflow.
  using Slots = std::vector<std::uint32_t>;

  // The tree has points and no gaps, and must outlive the filter. The norm is squares or
  // magnitudes. A query walks the tree for about `most_walked` points. If that does not settle it,
  // it joins the others in a scan of all points.
  ScanFilter(const PointTree& tree, Norm norm, std::size_t most_walked, const Execution& execution);

  // For each of up to 2^16 queries in a C-order matrix, slots that include all that fill the quota
  // or tie. Nothing for a query that has a gap, lies off the grid, or has too many close calls.
  std::vector<std::optional<Slots>> candidates(const double* queries, std::size_t n_queries,
                                               Quota quota, const Execution& execution) const;

 private:
  struct Shortlist;
  struct Batch;
  void choose_grid();
  double fill_chunk(std::size_t index);
  Batch round_queries(const double* queries, std::size_t n_queries, Quota quota) const;
  void scan(std::size_t index, std::size_t next, const std::int32_t* pairs, std::int32_t* limits,
            std::span<Shortlist> lists, Hit* hits) const;
  void walk_queries(const double* queries, Batch& batch, std::size_t begin, std::size_t end) const;
  void scan_all(Batch& batch, const Execution& execution) const;
  double length(double size) const;
  std::int32_t* chunk(std::size_t index) const;

  const PointTree& tree_;
  std::size_t d_, n_pairs_, n_chunks_, most_walked_, step_;
  bool magnitudes_;
  std::vector<double> centre_;
  double scale_ = 1;
  double rounding_ = 0;                 // The farthest that rounding moved a point.
  std::vector<std::uint64_t> outside_;  // for each chunk, a bit for each point that is off the grid
  LargeArray<std::int32_t> chunks_;
};

}  // namespace bayesrule::internal
