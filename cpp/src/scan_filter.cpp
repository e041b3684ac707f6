// Points and queries are rounded to a grid, where distances are exact integer arithmetic. If that
// moves a query and any point by r together, the triangle inequality puts each grid distance within
// r of the true one. So every point as near as the k-th is within 2 r of the k-th on the grid.
//
// A score is half of what the point adds to the distance, with the query's own part left out:
//   |q - x|^2 = 2 (|x|^2 / 2 - q.x) + |q|^2        |q - x|_1 = 2 sum(max(q, x) - x / 2) - sum q
#include "scan_filter.hpp"

#include <cmath>
#include <numeric>

#include "dispatch.hpp"
#include "kernels/filter.hpp"
#include "scratch.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kChunkBlocks = kChunkPoints / kBlockPoints;

// Above every point's score, and below that of an unused slot.
constexpr std::int32_t kNoLimit = 0x68000000, kUnusedScore = 0x70000000;

// Past this many candidates, the tree is quicker.
std::size_t most_candidates(Quota quota) { return 2048 + 4 * static_cast<std::size_t>(quota.k); }

}  // namespace

// The queries that the scan can serve.
struct ScanFilter::Batch {
  std::vector<std::size_t> rows;
  std::vector<std::int32_t> pairs;
  std::vector<double> left_out, rounding;
};

struct ScanFilter::Shortlist {
  std::size_t size() const { return nearest.size() + outside.size(); }

  NearestSet nearest;
  // Points off the grid were moved onto it. That brought them closer by an unknown amount, so they
  // can be ruled out but cannot fill the quota.
  std::vector<Neighbour> outside;
};

ScanFilter::ScanFilter(const PointTree& tree, bool magnitudes, const Execution& execution)
    : d_(tree.d()),
      n_pairs_((d_ + 1) / 2),
      n_chunks_((tree.n_blocks() + kChunkBlocks - 1) / kChunkBlocks),
      magnitudes_(magnitudes),
      blocks_(tree.n_blocks()),
      outside_(n_chunks_),
      chunks_((n_chunks_ + 1) * (n_pairs_ + 1) * kChunkPoints) {
  // In the tree's order the scan would close in on a query, and meet ever nearer points. Steps of
  // the golden ratio spread the blocks evenly.
  const std::size_t n = blocks_.size();
  auto step = static_cast<std::size_t>(0.618034 * static_cast<double>(n));
  while (std::gcd(step, n) != 1) ++step;
  for (std::size_t i = 0; i < n; ++i) blocks_[i] = static_cast<std::uint32_t>(i * step % n);
  choose_grid(tree);
  std::vector<double> residuals(n_chunks_);
  for_each_run(n_chunks_, static_cast<double>(10 * kChunkPoints * d_), execution,
               [&](std::size_t begin, std::size_t end) {
                 for (std::size_t c = begin; c < end; ++c) residuals[c] = fill_chunk(tree, c);
               });
  // The 1 covers the halved starting scores, ties, and float64's own rounding.
  rounding_ = length(std::ranges::max(residuals)) + 1;
}

double ScanFilter::length(double size) const { return magnitudes_ ? size : std::sqrt(size); }

std::int32_t* ScanFilter::chunk(std::size_t index) const {
  return &chunks_[index * (n_pairs_ + 1) * kChunkPoints];
}

// The grid covers a sample of the points with room to spare, unless a few lie very far out.
void ScanFilter::choose_grid(const PointTree& tree) {
  const std::size_t n = std::min<std::size_t>(blocks_.size(), 127);
  std::vector<double> cells(n), lengths(n);
  for (std::size_t j = 0; j < d_; ++j) {
    const auto cell = [&](std::size_t i) {
      return tree.blocks({blocks_[i], 1}).data[j * kBlockPoints];
    };
    for (std::size_t i = 0; i < n; ++i) cells[i] = cell(i);
    std::ranges::nth_element(cells, cells.begin() + n / 2);
    const double centre = centre_.emplace_back(cells[n / 2]);
    for (std::size_t i = 0; i < n; ++i) lengths[i] += (cell(i) - centre) * (cell(i) - centre);
  }
  std::ranges::sort(lengths);
  const double room = 1.5 + 16 / std::sqrt(static_cast<double>(d_));  // Lengths vary less in many.
  const double radius = room * std::sqrt(std::min(lengths.back(), 16 * lengths[n * 9 / 10]));
  scale_ = kGridRadius / std::clamp(radius, 0x1p-400, 0x1p500);
}

// Returns the largest residual.
double ScanFilter::fill_chunk(const PointTree& tree, std::size_t index) {
  std::int32_t* starts = chunk(index);
  if (index + 1 == n_chunks_) std::fill(starts, chunk(index + 1), 0);
  std::fill_n(starts, kChunkPoints, kUnusedScore);
  double residual = 0;
  for (std::size_t b = 0; b < kChunkBlocks && index * kChunkBlocks + b < blocks_.size(); ++b) {
    Rounded rounded;
    kernels<FilterKernels>().round(magnitudes_, tree.blocks({blocks_[index * kChunkBlocks + b], 1}),
                                   centre_.data(), scale_, starts + kChunkPoints + b * kBlockPoints,
                                   rounded);
    for (std::size_t i = 0; i < kBlockPoints && std::isfinite(rounded.lengths[i]); ++i) {
      const std::size_t point = b * kBlockPoints + i;
      starts[point] = static_cast<std::int32_t>(rounded.sizes[i] / (magnitudes_ ? -2 : 2));
      outside_[index] |= std::uint64_t{rounded.lengths[i] > kGridRadius * kGridRadius} << point;
      residual = std::max(residual, rounded.residuals[i]);
    }
  }
  return residual;
}

ScanFilter::Batch ScanFilter::round_queries(const double* queries, std::size_t n_queries) const {
  Batch batch;
  std::vector<double> block(d_ * kBlockPoints);
  std::vector<std::int32_t> lines(n_pairs_ * kChunkPoints);
  for (std::size_t first = 0; first < n_queries; first += kBlockPoints) {
    const std::size_t count = std::min(kBlockPoints, n_queries - first);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = 0; j < d_; ++j) {
        const double cell = queries[(first + i) * d_ + j];
        // Negating the query turns the scan's q.x into -q.x.
        block[j * kBlockPoints + i] = magnitudes_ ? cell - centre_[j] : centre_[j] - cell;
      }
    }
    const std::vector<double> origin(d_);
    Rounded rounded;
    kernels<FilterKernels>().round(magnitudes_, {block.data(), 1, d_}, origin.data(), scale_,
                                   lines.data(), rounded);
    for (std::size_t i = 0; i < count; ++i) {
      if (!(rounded.lengths[i] <= kGridRadius * kGridRadius)) continue;
      batch.rows.push_back(first + i);
      batch.left_out.push_back(magnitudes_ ? -rounded.sizes[i] : rounded.sizes[i]);
      batch.rounding.push_back(length(rounded.residuals[i]));
      for (std::size_t j = 0; j < n_pairs_; ++j) batch.pairs.push_back(lines[j * kChunkPoints + i]);
    }
  }
  return batch;
}

std::vector<ScanFilter::Shortlist> ScanFilter::scan(const Batch& batch, Quota quota,
                                                    std::size_t begin, std::size_t end) const {
  const std::size_t n = batch.rows.size(), most = most_candidates(quota);
  std::vector<Shortlist> lists(n);
  for (std::size_t q = 0; q < n; ++q) {
    lists[q].nearest.reset(quota, 1, 2 * (rounding_ + batch.rounding[q]));
  }
  Scratch scratch;
  Hit* hits = scratch.take<Hit>(n * kChunkPoints);
  std::int32_t* limits = scratch.take<std::int32_t>(n);
  std::fill_n(limits, n, kNoLimit);
  const auto& filter = kernels<FilterKernels>();
  for (std::size_t c = begin; c < end; ++c) {
    if (c % 256 == 255) check_cancelled();
    const std::size_t n_hits =
        filter.scan(magnitudes_, chunk(c), n_pairs_, batch.pairs.data(), limits, n, hits);
    for (const Hit& hit : std::span(hits, n_hits)) {
      if (hit.score > limits[hit.query]) continue;
      Shortlist& list = lists[hit.query];
      const double left_out = batch.left_out[hit.query];
      const std::size_t block = blocks_[c * kChunkBlocks + hit.point / kBlockPoints];
      const Neighbour point = {
          length(std::max(2.0 * hit.score + left_out, 0.0)),
          static_cast<std::uint32_t>(block * kBlockPoints + hit.point % kBlockPoints)};
      outside_[c] >> hit.point & 1 ? list.outside.push_back(point) : list.nearest.offer(point);
      const double bound = list.nearest.bound(), size = magnitudes_ ? bound : bound * bound;
      const double limit = std::min<double>((size - left_out) / 2 + 1, kNoLimit);
      limits[hit.query] = list.size() > most ? INT32_MIN : static_cast<std::int32_t>(limit);
    }
  }
  return lists;
}

std::vector<std::optional<ScanFilter::Slots>> ScanFilter::candidates(
    const double* queries, std::size_t n_queries, Quota quota, const Execution& execution) const {
  const Batch batch = round_queries(queries, n_queries);
  std::vector<std::optional<Slots>> result(n_queries);
  if (batch.rows.empty()) return result;

  // Where threads are free, each takes a share of the points.
  const double work = work_per_query() * static_cast<double>(batch.rows.size());
  const std::size_t n_shares = std::min<std::size_t>(threads_for(work, execution), n_chunks_);
  std::vector<std::vector<Shortlist>> shares(n_shares);
  parallel_for(n_shares, work, execution, [&](std::size_t s) {
    shares[s] = scan(batch, quota, n_chunks_ * s / n_shares, n_chunks_ * (s + 1) / n_shares);
  });
  for (std::size_t q = 0; q < batch.rows.size(); ++q) {
    const auto gave_up = [&](const auto& lists) {
      return lists[q].size() > most_candidates(quota);
    };
    if (std::ranges::any_of(shares, gave_up)) continue;
    NearestSet& all = shares[0][q].nearest;
    for (std::size_t s = 1; s < n_shares; ++s) {
      for (const Neighbour point : shares[s][q].nearest.sorted()) all.offer(point);
    }
    Slots& slots = result[batch.rows[q]].emplace(all.sorted().size());
    std::ranges::transform(all.sorted(), slots.begin(), &Neighbour::slot);
    for (const auto& lists : shares) {
      for (const Neighbour point : lists[q].outside) {
        if (point.distance <= all.bound()) slots.push_back(point.slot);
      }
    }
  }
  return result;
}

double ScanFilter::work_per_query() const {
  return static_cast<double>(n_chunks_ * kChunkPoints * (n_pairs_ + 1));
}

}  // namespace bayesrule::internal
