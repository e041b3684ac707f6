// With x and q a centred point and query, and |.| their size under the norm, the float32 score A of
// a distance D has |A - D| <= e (|x| + |q|) for e = (2 d + 16) 2^-24. The triangle inequality gives
// |x| <= 2 |q| + 2 D, so |A - D| <= e (3 |q| + 2 D). Hence every point as near as the k-th has a
// score of at most (1 + 6 e) A_k + 7 e |q|, where A_k is the k-th least score.
#include "scan_filter.hpp"

#include <cmath>
#include <numeric>

#include "dispatch.hpp"
#include "kernels/filter.hpp"
#include "scratch.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kChunkBlocks = kChunkPoints / kBlockPoints;
constexpr float kNoLimit = std::numeric_limits<float>::max();

// Cells are scaled to about this size, which leaves their squares the most room either way.
constexpr int kCellExponent = 40;
constexpr double kLargestQuery = 0x1p110;  // Sizes beyond this could overflow a score.
constexpr double kUnderflow = 0x1p-80;     // Covers all that is lost below float32's range.

// Past this many candidates, the tree is quicker.
std::size_t most_candidates(Quota quota) { return 2048 + 4 * static_cast<std::size_t>(quota.k); }

}  // namespace

// The queries that the scan can serve.
struct ScanFilter::Batch {
  std::vector<std::size_t> rows;
  std::vector<float> cells;
  std::vector<double> sizes;
};

ScanFilter::ScanFilter(const PointTree& tree, bool magnitudes, const Execution& execution)
    : d_(tree.d()),
      n_chunks_((tree.n_blocks() + kChunkBlocks - 1) / kChunkBlocks),
      magnitudes_(magnitudes),
      blocks_(tree.n_blocks()),
      chunks_((n_chunks_ + 1) * (d_ + 1) * kChunkPoints) {
  // In the tree's order the scan would close in on a query, and meet ever nearer points. Steps of
  // the golden ratio spread the blocks evenly.
  const std::size_t n = blocks_.size();
  auto step = static_cast<std::size_t>(0.618034 * static_cast<double>(n));
  while (std::gcd(step, n) != 1) ++step;
  for (std::size_t i = 0; i < n; ++i) blocks_[i] = static_cast<std::uint32_t>(i * step % n);
  choose_frame(tree);
  for_each_run(n_chunks_, static_cast<double>(10 * kChunkPoints * d_), execution,
               [&](std::size_t begin, std::size_t end) {
                 for (std::size_t chunk = begin; chunk < end; ++chunk) fill_chunk(tree, chunk);
               });
}

// The error grows with the distance from the centre, so that is a median, which outliers leave be.
void ScanFilter::choose_frame(const PointTree& tree) {
  std::vector<double> sample(std::min<std::size_t>(blocks_.size(), 63));
  const auto middle = sample.begin() + sample.size() / 2;
  double reach = 0;
  for (std::size_t j = 0; j < d_; ++j) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = tree.blocks({blocks_[i], 1}).data[j * kBlockPoints];
    }
    std::ranges::nth_element(sample, middle);
    centre_.push_back(*middle);
    for (std::size_t c = 0; c < tree.node(0).n_children; ++c) {
      const double* low = tree.boxes(0) + 2 * j * kBlockPoints + c;
      reach = std::max({reach, *middle - *low, low[kBlockPoints] - *middle});
    }
  }
  // Smaller cells would have squares that float64 itself rounds away.
  constexpr double kLeastReach = 0x1p-400;
  scale_ = std::ldexp(1.0, kCellExponent - std::ilogb(std::max(reach, kLeastReach)));
}

void ScanFilter::fill_chunk(const PointTree& tree, std::size_t chunk) {
  float* starts = &chunks_[chunk * (d_ + 1) * kChunkPoints];
  double sizes[kChunkPoints];
  std::ranges::fill(sizes, INFINITY);
  if (chunk + 1 == n_chunks_) std::fill_n(starts, (d_ + 1) * kChunkPoints, 0.0f);
  for (std::size_t b = 0; b < kChunkBlocks && chunk * kChunkBlocks + b < blocks_.size(); ++b) {
    kernels<FilterKernels>().narrow(
        magnitudes_, tree.blocks({blocks_[chunk * kChunkBlocks + b], 1}), centre_.data(), scale_,
        starts + kChunkPoints + b * kBlockPoints, sizes + b * kBlockPoints);
  }
  for (std::size_t i = 0; i < kChunkPoints; ++i) {
    starts[i] = magnitudes_ && std::isfinite(sizes[i]) ? 0 : static_cast<float>(sizes[i]);
  }
}

ScanFilter::Batch ScanFilter::narrow(const double* queries, std::size_t n_queries) const {
  Batch batch;
  batch.cells.resize(n_queries * d_);
  for (std::size_t row = 0; row < n_queries; ++row) {
    float* cells = &batch.cells[batch.rows.size() * d_];
    double size = 0;
    for (std::size_t j = 0; j < d_; ++j) {
      const double y = (queries[row * d_ + j] - centre_[j]) * scale_;
      size += magnitudes_ ? std::abs(y) : y * y;
      cells[j] = static_cast<float>(magnitudes_ ? y : -2 * y);
    }
    if (!(size < kLargestQuery)) continue;
    batch.rows.push_back(row);
    batch.sizes.push_back(size);
  }
  return batch;
}

std::vector<NearestSet> ScanFilter::scan(const Batch& batch, Quota quota, std::size_t begin,
                                         std::size_t end) const {
  const std::size_t n = batch.rows.size(), most = most_candidates(quota);
  const double error = static_cast<double>(2 * d_ + 16) * 0x1p-24;
  std::vector<NearestSet> sets(n);
  for (std::size_t q = 0; q < n; ++q) {
    sets[q].reset(quota, 1 + 6 * error, 7 * error * batch.sizes[q] + kUnderflow);
  }
  Scratch scratch;
  Hit* hits = scratch.take<Hit>(n * kChunkPoints);
  float* limits = scratch.take<float>(n);
  std::fill_n(limits, n, kNoLimit);
  const auto& filter = kernels<FilterKernels>();
  for (std::size_t chunk = begin; chunk < end; ++chunk) {
    if (chunk % 256 == 255) check_cancelled();
    const std::size_t n_hits = filter.scan(magnitudes_, &chunks_[chunk * (d_ + 1) * kChunkPoints],
                                           d_, batch.cells.data(), limits, n, hits);
    for (const Hit& hit : std::span(hits, n_hits)) {
      if (hit.score > limits[hit.query]) continue;
      NearestSet& set = sets[hit.query];
      // A score of squares leaves out the query's own size.
      const double left_out = magnitudes_ ? 0 : batch.sizes[hit.query];
      const std::size_t block = blocks_[chunk * kChunkBlocks + hit.point / kBlockPoints];
      set.offer({std::max(hit.score + left_out, 0.0),
                 static_cast<std::uint32_t>(block * kBlockPoints + hit.point % kBlockPoints)});
      // Rounding is monotonic, so a float32 score within the limit is within the rounded limit.
      const auto limit = static_cast<float>(std::min<double>(set.bound() - left_out, kNoLimit));
      limits[hit.query] = set.size() > most ? -INFINITY : limit;
    }
  }
  return sets;
}

std::vector<std::optional<ScanFilter::Slots>> ScanFilter::candidates(
    const double* queries, std::size_t n_queries, Quota quota, const Execution& execution) const {
  const Batch batch = narrow(queries, n_queries);
  std::vector<std::optional<Slots>> result(n_queries);
  if (batch.rows.empty()) return result;

  // Where threads are free, each takes a share of the points.
  const double work = work_per_query() * static_cast<double>(batch.rows.size());
  const std::size_t n_shares = std::min<std::size_t>(threads_for(work, execution), n_chunks_);
  std::vector<std::vector<NearestSet>> shares(n_shares);
  parallel_for(n_shares, work, execution, [&](std::size_t s) {
    shares[s] = scan(batch, quota, n_chunks_ * s / n_shares, n_chunks_ * (s + 1) / n_shares);
  });
  for (std::size_t q = 0; q < batch.rows.size(); ++q) {
    const auto gave_up = [&](const auto& sets) { return sets[q].size() > most_candidates(quota); };
    if (std::ranges::any_of(shares, gave_up)) continue;
    NearestSet& all = shares[0][q];
    for (std::size_t s = 1; s < n_shares; ++s) {
      for (const Neighbour point : shares[s][q].sorted()) all.offer(point);
    }
    Slots& slots = result[batch.rows[q]].emplace(all.sorted().size());
    std::ranges::transform(all.sorted(), slots.begin(), &Neighbour::slot);
  }
  return result;
}

double ScanFilter::work_per_query() const {
  return static_cast<double>(n_chunks_ * kChunkPoints * (d_ + 2));
}

}  // namespace bayesrule::internal
