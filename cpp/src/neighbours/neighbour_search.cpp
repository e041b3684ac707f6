#include "neighbours/neighbour_search.hpp"

#include <cmath>

#include "neighbours/tree_walk.hpp"
#include "runtime/require.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kBlocksBetweenChecks = 1000;

// Boxes prune less as columns are added, so larger leaves pay.
std::size_t leaf_points_for(std::size_t d) {
  return d <= 4 ? 40 : d <= 10 ? 64 : d <= 32 ? 128 : 256;
}

// Dividing by the largest cell first gives exact multiples of a vector the same bits.
void normalise(std::span<double> row) {
  double largest = 0, squares = 0;
  for (const double x : row) largest = std::abs(x) > largest ? std::abs(x) : largest;
  if (largest == 0) return;
  for (double& x : row) x /= largest;
  for (const double x : row) squares += x == x ? x * x : 0;
  const double factor = 1 / std::sqrt(squares);
  for (double& x : row) x *= factor;
}

// One query's exact distances to the points of one tree.
struct Measurer {
  // Gives up after reading most_blocks, and returns the number read.
  std::size_t walk_tree(std::size_t most_blocks = SIZE_MAX) const {
    std::size_t n_blocks = 0;
    const auto bound = [&] { return n_blocks < most_blocks ? nearest.bound() : -1; };
    walk(tree, norm, query, bound, [&](PointTree::Child leaf) {
      n_blocks += leaf.n_blocks;
      // The start of a large first leaf gives a bound for the rest of it.
      constexpr std::uint32_t kStart = 4;
      if (nearest.size() == 0 && leaf.n_blocks > 2 * kStart) {
        read({leaf.first, kStart});
        leaf = {leaf.first + kStart, leaf.n_blocks - kStart};
      }
      read(leaf);
    });
    return n_blocks;
  }

  void read(PointTree::Child leaf) const {
    Neighbour found[kMostLeafPoints];
    for (const Neighbour point : within(leaf, found)) nearest.offer(point);
  }

  void measure(std::span<const std::uint32_t> slots) const {
    for (const std::uint32_t slot : slots) {
      const double* cells = tree.blocks({0, 0}).at(slot);
      for (std::size_t j = 0; j < tree.d() && j < 16; ++j)
        __builtin_prefetch(cells + j * kBlockPoints);
    }
    for (const std::uint32_t slot : slots) {
      Neighbour found[kBlockPoints];
      const auto block = static_cast<std::uint32_t>(slot / kBlockPoints);
      for (const Neighbour point : within({block, 1}, found)) {
        if (point.slot == slot) nearest.offer(point);
      }
    }
  }

  std::span<Neighbour> within(PointTree::Child leaf, Neighbour* out) const {
    const auto first = static_cast<std::uint32_t>(first_slot + leaf.first * kBlockPoints);
    return {out, distances.within(norm, tree.blocks(leaf), query, nearest.bound(), first, out)};
  }

  const PointTree& tree;
  Norm norm;
  const double* query;
  NearestSet& nearest;
  std::size_t first_slot = 0;
  const DistanceKernels& distances = kernels<DistanceKernels>();
};

}  // namespace

NeighbourSearch::NeighbourSearch(const Points& points, Metric metric,
                                 std::span<const double> centre, std::span<const double> scales,
                                 const Execution& execution)
    : metric(metric),
      n_points_(points.n),
      d_(points.d),
      centre_(centre.begin(), centre.end()),
      scales_(scales.begin(), scales.end()),
      norm_(metric == Metric::manhattan ? Norm::magnitudes : Norm::squares),
      shared_norm_(metric == Metric::manhattan ? Norm::shared_magnitudes
                   : metric == Metric::cosine  ? Norm::shared_angle
                                               : Norm::shared_squares) {
  require_size("size of the centre", centre.size(), scales.size());
  if (!scales.empty()) require_size("number of scales", scales.size(), d_);
  if (scales.empty() && metric != Metric::cosine) {
    plant(points, execution);
  } else {
    const LargeArray<double> moved(n_points_ * d_);
    for_each_run(n_points_, 30.0 * static_cast<double>(d_), execution,
                 [&](std::size_t begin, std::size_t end) {
                   for (std::size_t row = begin; row < end; ++row) {
                     points.copy_row(row, &moved[row * d_]);
                     transform(&moved[row * d_]);
                   }
                 });
    plant({moved.data(), n_points_, d_}, execution);
  }
  choose_method(execution);
}

void NeighbourSearch::transform(double* row) const {
  for (std::size_t j = 0; j < scales_.size(); ++j) row[j] = (row[j] - centre_[j]) * scales_[j];
  if (metric == Metric::cosine) normalise({row, d_});
}

bool NeighbourSearch::is_plain(const double* row) const {
  const std::span cells(row, d_);
  if (metric == Metric::cosine && std::ranges::all_of(cells, [](double x) { return x == 0; })) {
    return false;
  }
  return std::ranges::none_of(cells, [](double x) { return std::isnan(x); });
}

void NeighbourSearch::plant(const Points& points, const Execution& execution) {
  std::vector<std::uint8_t> is_ordinary(n_points_);
  for_each_run(n_points_, 10.0 * static_cast<double>(d_), execution,
               [&](std::size_t begin, std::size_t end) {
                 const bool all = metric != Metric::cosine && points.are_squarable(begin, end);
                 std::vector<double> cells(d_);
                 for (std::size_t row = begin; row < end; ++row) {
                   if (!all) points.copy_row(row, cells.data());
                   is_ordinary[row] = all || is_plain(cells.data());
                   require(all || std::ranges::none_of(cells, is_too_large),
                           "a point has a cell that is infinite or too large to square");
                 }
               });
  std::vector<std::uint32_t> plain, rest;
  plain.reserve(n_points_);
  for (std::uint32_t row = 0; row < n_points_; ++row)
    (is_ordinary[row] ? plain : rest).push_back(row);
  plain_.emplace(points, std::move(plain), leaf_points_for(d_), execution);
  rows_.assign(plain_->rows().begin(), plain_->rows().end());
  if (rest.empty()) return;
  rest_.emplace(points, std::move(rest), leaf_points_for(d_), execution);
  rows_.insert(rows_.end(), rest_->rows().begin(), rest_->rows().end());
}

// Walks the tree for a few of its own points, to see how much of it a query reads.
void NeighbourSearch::choose_method(const Execution& execution) {
  constexpr std::size_t kProbes = 16, kNeighbours = 10;
  constexpr std::size_t kScanSpeedup = 10;        // for each point, over the filter's walk
  constexpr std::size_t kLeastFiltered = 16'000;  // cells read by a query
  constexpr std::size_t kMostWalkedColumns = 48;
  const std::size_t n_blocks = plain_->n_blocks(), enough = n_blocks / kScanSpeedup + 1;
  const std::size_t least = kLeastFiltered / (kBlockPoints * d_) + 1;
  const std::size_t budget =
      kProbes * std::max(least, d_ > kMostWalkedColumns ? enough / 2 : enough);
  std::vector<double> query(d_);
  NearestSet nearest;
  std::size_t read = 0;
  for (std::size_t probe = 0; probe < kProbes && n_blocks > 0 && read < budget; ++probe) {
    plain_->copy_point((2 * probe + 1) * n_blocks / (2 * kProbes) * kBlockPoints, query.data());
    const Measurer measurer = {*plain_, norm_, query.data(), nearest};
    nearest.reset({kNeighbours});
    read += measurer.walk_tree(budget - read);
    if (nearest.bound() > 0 || read >= budget) continue;
    // The point found only its own copies, which says nothing of a new query.
    nearest.reset({static_cast<double>(nearest.size() + kNeighbours)});
    read += measurer.walk_tree(budget - read);
  }
  const std::size_t blocks = read / kProbes + (rest_ ? rest_->n_blocks() : 0);
  work_per_row_ = 5000 + static_cast<double>(12 * blocks * kBlockPoints * d_);
  // The filter's walk gains less than its scan, so it needs a longer search to pay.
  if (read < std::min(budget, 2 * kProbes * least) || d_ > ScanFilter::kMostColumns) return;
  // Before a scan, one leaf gives a bound that spares most of the early hits.
  const std::size_t before_scan = d_ <= kMostWalkedColumns;
  filter_.emplace(*plain_, norm_, read < budget ? 2 * enough * kBlockPoints : before_scan,
                  execution);
}

void NeighbourSearch::search(Selection cells, std::size_t n_rows, Quota quota,
                             const Execution& execution, const Visit& visit) const {
  Scratch scratch;
  double* queries = scratch.take<double>(n_rows * d_);
  copy_rows(cells, n_rows, queries);
  for (std::size_t row = 0; row < n_rows; ++row) transform(queries + row * d_);
  std::vector<std::optional<ScanFilter::Slots>> candidates;
  if (filter_) candidates = filter_->candidates(queries, n_rows, quota, execution);

  for_each_run(n_rows, work_per_row_, execution, [&](std::size_t begin, std::size_t end) {
    thread_local NearestSet nearest;  // Reused, so that a one-row call allocates nothing.
    for (std::size_t row = begin; row < end; ++row) {
      const double* query = queries + row * d_;
      const bool plain = is_plain(query);
      nearest.reset(quota);
      const Measurer measurer = {*plain_, plain ? norm_ : shared_norm_, query, nearest};
      std::size_t read = 0;
      if (filter_ && plain && candidates[row]) {
        measurer.measure(*candidates[row]);
      } else {
        read += measurer.walk_tree();
      }
      if (rest_)
        read += Measurer{*rest_, shared_norm_, query, nearest, plain_->n_slots()}.walk_tree();
      visit(row, nearest.sorted());
      if (read > kBlocksBetweenChecks) check_cancelled();
    }
    nearest.release_if_large();
  });
}

double NeighbourSearch::true_distance(double distance) const {
  if (metric == Metric::euclidean) return std::sqrt(distance);
  return metric == Metric::cosine ? distance / 2 : distance;
}

}  // namespace bayesrule::internal
