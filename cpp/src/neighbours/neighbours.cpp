#include "bayesrule/neighbours.hpp"

#include <cmath>
#include <numeric>

#include "neighbours/kernel_sums.hpp"
#include "neighbours/neighbour_search.hpp"
#include "runtime/require.hpp"

namespace bayesrule {

using namespace internal;

Metric metric_named(std::string_view name) {
  if (name == "euclidean") return Metric::euclidean;
  if (name == "cosine") return Metric::cosine;
  require(name == "manhattan", "the metric must be euclidean, cosine or manhattan");
  return Metric::manhattan;
}

Window window_named(std::string_view name) {
  if (name == "gaussian") return Window::gaussian;
  if (name == "epanechnikov") return Window::epanechnikov;
  require(name == "box", "the window must be gaussian, epanechnikov or box");
  return Window::box;
}

NeighbourIndex::NeighbourIndex(const Array& points, Metric metric, std::span<const double> centre,
                               std::span<const double> scales, const Execution& execution)
    : search_(
          std::make_shared<NeighbourSearch>(Points(points), metric, centre, scales, execution)) {}

NeighbourIndex::NeighbourIndex(std::shared_ptr<const NeighbourSearch> search)
    : search_(std::move(search)) {}

void NeighbourIndex::nearest(const Rows& rows, std::size_t k, std::span<double> distances,
                             std::span<std::int64_t> indices, const Execution& execution) const {
  const NeighbourSearch& search = *search_;
  require(k > 0 && k <= search.n_points(), "k must be from 1 to the number of points");
  require_size("columns", rows.n_columns, search.d());
  require_size("size of the distances", distances.size(), rows.n_rows * k);
  require_size("size of the indices", indices.size(), rows.n_rows * k);
  std::vector<std::int32_t> columns(search.d());
  std::iota(columns.begin(), columns.end(), 0);

  const auto write = [&](std::size_t row, std::span<Neighbour> found) {
    for (Neighbour& point : found) point.slot = search.rows()[point.slot];
    const std::size_t count = std::min(k, found.size());
    if (!std::ranges::is_sorted(found, precedes)) {
      std::ranges::partial_sort(found, found.begin() + count, precedes);
    }
    for (std::size_t i = 0; i < k; ++i) {
      distances[row * k + i] = i < count ? search.true_distance(found[i].distance) : INFINITY;
      indices[row * k + i] = i < count ? std::int64_t{found[i].slot} : -1;
    }
  };
  for_each_tile(
      rows, {}, search.kTileRows, search.work_per_row(), execution, [&](const Tile& tile) {
        const auto write_row = [&](std::size_t row, std::span<Neighbour> found) {
          write(tile.first_row() + row, tile.first_beyond(row, INFINITY) ? found.first(0) : found);
        };
        search.search({tile.cells(), columns.data(), columns.size()}, tile.n_rows(),
                      {static_cast<double>(k)}, execution, write_row);
      });
}

std::vector<double> leave_one_out(std::span<const double> points, std::size_t d,
                                  std::span<const std::int32_t> groups, std::size_t n_groups,
                                  std::span<const double> weights, Window window, double rtol,
                                  std::span<const double> queries, std::span<const double> widths,
                                  const Execution& execution) {
  require(d > 0 && queries.size() % d == 0, "the queries must be a matrix with d columns");
  require_size("size of the points", points.size(), groups.size() * d);
  const KernelSums sums({points.data(), groups.size(), d}, groups, n_groups, weights, window, rtol,
                        execution);
  const std::size_t n = queries.size() / d;
  std::vector<double> result(widths.size() * n * n_groups);
  for (std::size_t w = 0; w < widths.size(); ++w) {
    require(widths[w] > 0, "every width must be positive");
    sums.log_sums({queries.data(), n, widths[w], true}, execution,
                  {result.data() + w * n * n_groups, n_groups, 1});
  }
  return result;
}

}  // namespace bayesrule
