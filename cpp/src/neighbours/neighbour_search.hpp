// The exact search: a walk through a tree, or a shortlist from a filter, measured in float64.
#pragma once

#include <functional>
#include <optional>

#include "bayesrule/neighbours.hpp"
#include "model/term.hpp"
#include "neighbours/scan_filter.hpp"

namespace bayesrule::internal {

class NeighbourSearch {
 public:
  // Enough queries for a scan to reuse each point well.
  static constexpr std::size_t kTileRows = 96;

  // Gets a row of the tile and its neighbours, nearest first, which it may reorder.
  using Visit = std::function<void(std::size_t, std::span<Neighbour>)>;

  // As for NeighbourIndex. Throws Error for a cell that is infinite or too large to square.
  NeighbourSearch(const Points& points, Metric metric, std::span<const double> centre,
                  std::span<const double> scales, const Execution& execution);

  // Finds, for each row, the points that fill the quota and those tied with the last of them.
  void search(Selection cells, std::size_t n_rows, Quota quota, const Execution& execution,
              const Visit& visit) const;

  // The metric's value for a Neighbour's distance.
  double true_distance(double distance) const;

  // The points' rows by slot, with PointTree::kUnused in between.
  std::span<const std::uint32_t> rows() const { return rows_; }

  std::size_t n_points() const { return n_points_; }
  std::size_t d() const { return d_; }
  double work_per_row() const { return work_per_row_; }

  const Metric metric;

 private:
  void transform(double* row) const;
  bool is_plain(const double* row) const;
  void plant(const Points& points, const Execution& execution);
  void choose_method(const Execution& execution);

  std::size_t n_points_, d_;
  std::vector<double> centre_, scales_;
  Norm norm_, shared_norm_;
  // Rows with gaps, and zero vectors under the cosine, have a tree of their own and the last slots.
  std::optional<PointTree> plain_, rest_;
  std::optional<ScanFilter> filter_;  // of plain_
  std::vector<std::uint32_t> rows_;
  double work_per_row_ = 0;
};

// The search inside a term of the kind "neighbours". Throws Error for any other.
std::shared_ptr<const NeighbourSearch> search_of(const Term& term);

}  // namespace bayesrule::internal
