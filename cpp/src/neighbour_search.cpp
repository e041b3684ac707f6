#include "neighbour_search.hpp"

#include <cmath>

#include "dispatch.hpp"
#include "require.hpp"

namespace bayesrule::internal {
namespace {

// Boxes prune less as columns are added, so larger leaves pay.
std::size_t leaf_points_for(std::size_t d) {
  if (getenv("LEAF")) return atoi(getenv("LEAF"));
  return d <= 4 ? 32 : d <= 12 ? 64 : d <= 32 ? 128 : 256;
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

}  // namespace

// One query's way through a tree, nearest box first.
struct NeighbourSearch::Walk {
  void visit(std::size_t index) {
    const PointTree::Node& node = tree.node(index);
    Neighbour open[kBlockPoints];
    std::size_t count = distances.open_boxes(norm, tree.boxes(index), node.n_children, tree.d(),
                                             query, nearest.bound(), open);
    blocks_read += 2;
    while (count-- > 0 && open[count].distance <= nearest.bound() && blocks_read < most_blocks) {
      const PointTree::Child child = node.children[open[count].slot];
      child.n_blocks ? read(child) : visit(child.first);
    }
  }

  void read(PointTree::Child leaf) {
    Neighbour found[kMostLeafPoints];
    const auto first = static_cast<std::uint32_t>(first_slot + leaf.first * kBlockPoints);
    const std::size_t count =
        distances.within(norm, tree.blocks(leaf), query, nearest.bound(), first, found);
    for (const Neighbour point : std::span(found, count)) nearest.offer(point);
    blocks_read += leaf.n_blocks;
  }

  // Offers one point, whose distance is finite.
  void measure(std::uint32_t slot) {
    Neighbour found[kBlockPoints];
    const std::uint32_t block = slot / kBlockPoints, first = block * kBlockPoints;
    const std::size_t count =
        distances.within(norm, tree.blocks({block, 1}), query, nearest.bound(), first, found);
    for (const Neighbour point : std::span(found, count)) {
      if (point.slot == slot) nearest.offer(point);
    }
  }

  const PointTree& tree;
  Norm norm;
  const double* query;
  NearestSet& nearest;
  std::size_t first_slot = 0;
  std::size_t most_blocks = SIZE_MAX, blocks_read = 0;
  const DistanceKernels& distances = kernels<DistanceKernels>();
};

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

// Searches the tree for a few of its own points, and adds the filter if that read too much of it.
void NeighbourSearch::choose_method(const Execution& execution) {
  constexpr std::size_t kProbes = 16, kNeighbours = 10;
  constexpr std::size_t kScanSpeedup = 12;     // for each point, over the tree
  constexpr std::size_t kScanOverhead = 2000;  // in lines of a block
  const std::size_t n_blocks = plain_->n_blocks();
  const std::size_t budget = kProbes * (n_blocks / kScanSpeedup + kScanOverhead / d_);
  std::vector<double> query(d_);
  NearestSet nearest;
  Walk walk = {*plain_, norm_, query.data(), nearest, 0, budget};
  for (std::size_t probe = 0; probe < kProbes && n_blocks > 0; ++probe) {
    plain_->copy_point((2 * probe + 1) * n_blocks / (2 * kProbes) * kBlockPoints, query.data());
    nearest.reset({kNeighbours});
    walk.visit(0);
  }
  const std::size_t blocks = walk.blocks_read / kProbes + (rest_ ? rest_->n_blocks() : 0);
  work_per_row_ = 5000 + static_cast<double>(kScanSpeedup * blocks * kBlockPoints * d_);
  if (n_blocks > 0 && walk.blocks_read >= budget && d_ <= ScanFilter::kMostColumns) {
    filter_.emplace(*plain_, metric == Metric::manhattan, execution);
  }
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
    NearestSet nearest;
    for (std::size_t row = begin; row < end; ++row) {
      const double* query = queries + row * d_;
      const bool plain = is_plain(query);
      nearest.reset(quota);
      Walk walk = {*plain_, plain ? norm_ : shared_norm_, query, nearest};
      if (filter_ && plain && candidates[row]) {
        for (const std::uint32_t slot : *candidates[row]) walk.measure(slot);
      } else {
        walk.visit(0);
      }
      if (rest_) Walk{*rest_, shared_norm_, query, nearest, plain_->n_slots()}.visit(0);
      visit(row, nearest.sorted());
      if (rest_ || walk.blocks_read > 1000) check_cancelled();
    }
  });
}

double NeighbourSearch::true_distance(double distance) const {
  if (metric == Metric::euclidean) return std::sqrt(distance);
  return metric == Metric::cosine ? distance / 2 : distance;
}

}  // namespace bayesrule::internal
