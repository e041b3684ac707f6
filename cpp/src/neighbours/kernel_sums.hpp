// Weighted sums of Parzen windows over groups of points, true to a relative error everywhere.
#pragma once

#include "bayesrule/neighbours.hpp"
#include "kernels/windows.hpp"
#include "neighbours/gauss_series.hpp"
#include "neighbours/point_tree.hpp"

namespace bayesrule::internal {

class KernelSums {
 public:
  // Enough queries to reuse each leaf well.
  static constexpr std::size_t kTileRows = 96;

  // A C-order matrix. NaN is a gap, which is integrated out but for a constant factor.
  struct Queries {
    const double* cells;
    std::size_t count;
    double width = 1;  // The Gaussian's standard deviation, Epanechnikov's radius, the box's side.
    bool leave_out_copies = false;
    std::size_t absent = 0;  // Further columns, which neither points nor queries hold, as gaps.
  };

  struct Results {
    double* data;
    std::size_t query_stride, group_stride;
  };

  // Empty `weights` are all 1. Throws Error for a gap, or any other argument out of range.
  KernelSums(const Points& points, std::span<const std::int32_t> groups, std::size_t n_groups,
             std::span<const double> weights, Window window, double rtol,
             const Execution& execution);

  // The natural log of each group's sum of weight * window, for windows that peak at 1. The bits
  // depend on neither the other queries nor the threads.
  void log_sums(const Queries& queries, const Execution& execution, Results out) const;

  double work_per_query() const { return work_per_query_; }

 private:
  struct Group {
    std::optional<PointTree> tree;
    std::vector<double> weights;  // by slot, over the largest; for the Gaussian their log2
    std::vector<double> lengths;  // by slot, squared
    double log_largest = 0, longest = 0;
    std::optional<GaussSeries> series;
  };
  class Pass;

  Measure measure_for(const Group& group, const Queries& queries, double length) const;

  Group make_group(const Points& points, std::vector<std::uint32_t> rows,
                   std::span<const double> weights, const Execution& execution) const;

  std::size_t d_;
  Window window_;
  double rtol_, work_per_query_ = 0;
  std::vector<Group> groups_;
};

}  // namespace bayesrule::internal
