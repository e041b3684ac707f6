// Points and queries are rounded to a grid, where distances are exact integer arithmetic. If that
// moves a query and any point by r together, the triangle inequality puts each grid distance within
// r of the true one. So every point as near as the k-th is within 2 r of the k-th on the grid.
//
// A score is half of what the point adds to the distance, with the query's own part left out:
//   |q - x|^2 = 2 (|x|^2 / 2 - q.x) + |q|^2        |q - x|_1 = 2 sum(max(q, x) - x / 2) - sum q
#include "neighbours/scan_filter.hpp"

#include <cmath>
#include <numeric>

#include "neighbours/tree_walk.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kChunkBlocks = kChunkPoints / kBlockPoints;

// Above every point's score, and below that of an unused slot.
constexpr std::int32_t kNoLimit = 0x68000000, kUnusedScore = 0x70000000;

}  // namespace

// One query's candidates so far, at their distances on the grid.
struct ScanFilter::Shortlist {
  // Past some number of candidates, the exact walk is quicker.
  bool is_crowded() const { return nearest.size() + outside.size() > most; }

  std::size_t row, most;
  double left_out;  // The query's own part of a distance.
  bool is_settled = false;
  NearestSet nearest = {};
  // Points off the grid were moved onto it. That brought them closer by an unknown amount, so they
  // can be ruled out but cannot fill the quota.
  std::vector<Neighbour> outside = {};
};

// The queries that lie on the grid.
struct ScanFilter::Batch {
  std::vector<Shortlist> lists;
  std::vector<std::int32_t> pairs, limits;
};

ScanFilter::ScanFilter(const PointTree& tree, Norm norm, std::size_t most_walked,
                       const Execution& execution)
    : tree_(tree),
      d_(tree.d()),
      n_pairs_((d_ + 1) / 2),
      n_chunks_((tree.n_blocks() + kChunkBlocks - 1) / kChunkBlocks),
      most_walked_(most_walked),
      magnitudes_(norm == Norm::magnitudes),
      outside_(n_chunks_),
      chunks_(n_chunks_ * (n_pairs_ + 1) * kChunkPoints) {
  // In the tree's order a scan would close in on a query, and meet ever nearer points. Steps of
  // the golden ratio spread the chunks evenly.
  step_ = static_cast<std::size_t>(0.618034 * static_cast<double>(n_chunks_));
  while (std::gcd(step_, n_chunks_) != 1) ++step_;
  choose_grid();
  std::vector<double> residuals(n_chunks_);
  for_each_run(n_chunks_, static_cast<double>(10 * kChunkPoints * d_), execution,
               [&](std::size_t begin, std::size_t end) {
                 for (std::size_t c = begin; c < end; ++c) residuals[c] = fill_chunk(c);
               });
  // The 1 covers the halved starting scores, ties, and float64's own rounding.
  rounding_ = length(std::ranges::max(residuals)) + 1;
}

double ScanFilter::length(double size) const { return magnitudes_ ? size : std::sqrt(size); }

std::int32_t* ScanFilter::chunk(std::size_t index) const {
  return &chunks_[index * (n_pairs_ + 1) * kChunkPoints];
}

// The grid covers a sample of the points with room to spare, unless a few lie very far out.
void ScanFilter::choose_grid() {
  const std::size_t n = std::min<std::size_t>(tree_.n_blocks(), 127);
  std::vector<double> cells(n), lengths(n);
  for (std::size_t j = 0; j < d_; ++j) {
    const auto cell = [&](std::size_t i) {
      return tree_.blocks({0, 0}).at(i * tree_.n_blocks() / n * kBlockPoints)[j * kBlockPoints];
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
double ScanFilter::fill_chunk(std::size_t index) {
  const std::size_t first = index * kChunkBlocks;
  std::int32_t* starts = chunk(index);
  if (index + 1 == n_chunks_) std::fill(starts, chunk(index + 1), 0);
  std::fill_n(starts, kChunkPoints, kUnusedScore);
  double residual = 0;
  for (std::size_t b = 0; b < kChunkBlocks && first + b < tree_.n_blocks(); ++b) {
    Rounded rounded;
    const PointBlocks block = tree_.blocks({static_cast<std::uint32_t>(first + b), 1});
    kernels<FilterKernels>().round(magnitudes_, block, centre_.data(), scale_,
                                   starts + kChunkPoints + b * kBlockPoints, rounded);
    for (std::size_t i = 0; i < kBlockPoints && std::isfinite(rounded.lengths[i]); ++i) {
      const std::size_t point = b * kBlockPoints + i;
      starts[point] = static_cast<std::int32_t>(rounded.sizes[i] / (magnitudes_ ? -2 : 2));
      outside_[index] |= std::uint64_t{rounded.lengths[i] > kGridRadius * kGridRadius} << point;
      residual = std::max(residual, rounded.residuals[i]);
    }
  }
  return residual;
}

ScanFilter::Batch ScanFilter::round_queries(const double* queries, std::size_t n_queries,
                                            Quota quota) const {
  Batch batch;
  batch.lists.reserve(n_queries);
  const std::size_t most = 2048 + 4 * static_cast<std::size_t>(quota.k);
  const std::vector<double> origin(d_);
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
    Rounded rounded;
    kernels<FilterKernels>().round(magnitudes_, {block.data(), 1, d_}, origin.data(), scale_,
                                   lines.data(), rounded);
    for (std::size_t i = 0; i < count; ++i) {
      if (!(rounded.lengths[i] <= kGridRadius * kGridRadius)) continue;
      batch.lists.push_back({first + i, most, magnitudes_ ? -rounded.sizes[i] : rounded.sizes[i]});
      batch.lists.back().nearest.reset(quota, 1, 2 * (rounding_ + length(rounded.residuals[i])));
      batch.limits.push_back(kNoLimit);
      for (std::size_t j = 0; j < n_pairs_; ++j) batch.pairs.push_back(lines[j * kChunkPoints + i]);
    }
  }
  return batch;
}

// Scores one chunk against some queries. `hits` has room for every pair.
void ScanFilter::scan(std::size_t index, std::size_t next, const std::int32_t* pairs,
                      std::int32_t* limits, std::span<Shortlist> lists, Hit* hits) const {
  const std::size_t n_hits = kernels<FilterKernels>().scan(
      magnitudes_, chunk(index), chunk(next), n_pairs_, pairs, limits, lists.size(), hits);
  for (const Hit& hit : std::span(hits, n_hits)) {
    if (hit.score > limits[hit.query]) continue;
    Shortlist& list = lists[hit.query];
    const Neighbour point = {length(std::max(2.0 * hit.score + list.left_out, 0.0)),
                             static_cast<std::uint32_t>(index * kChunkPoints + hit.point)};
    outside_[index] >> hit.point & 1 ? list.outside.push_back(point) : list.nearest.offer(point);
    const double bound = list.nearest.bound(), size = magnitudes_ ? bound : bound * bound;
    const double limit = std::min<double>((size - list.left_out) / 2 + 1, kNoLimit);
    limits[hit.query] = list.is_crowded() ? INT32_MIN : static_cast<std::int32_t>(limit);
  }
}

void ScanFilter::walk_queries(const double* queries, Batch& batch, std::size_t begin,
                              std::size_t end) const {
  std::vector<bool> seen(n_chunks_);
  std::vector<std::size_t> read;
  Hit hits[kChunkPoints];
  for (std::size_t q = begin; q < end; ++q) {
    Shortlist& list = batch.lists[q];
    double reach = list.nearest.bound();
    const auto read_leaf = [&](PointTree::Child leaf) {
      const std::size_t last = (leaf.first + leaf.n_blocks - 1) / kChunkBlocks;
      for (std::size_t index = leaf.first / kChunkBlocks; index <= last; ++index) {
        if (seen[index]) continue;
        seen[read.emplace_back(index)] = true;
        scan(index, std::min(index + 1, last), &batch.pairs[q * n_pairs_], &batch.limits[q],
             {&list, 1}, hits);
      }
      const double distance = list.nearest.bound() / scale_;
      reach = magnitudes_ ? distance : distance * distance;
      if (read.size() * kChunkPoints >= most_walked_ || list.is_crowded()) reach = -1;
    };
    const Norm norm = magnitudes_ ? Norm::magnitudes : Norm::squares;
    walk(tree_, norm, queries + list.row * d_, [&] { return reach; }, read_leaf);
    list.is_settled = reach >= 0 || list.is_crowded();
    for (const std::size_t index : read) seen[index] = false;
    read.clear();
  }
}

// Settles the rest of the queries together. Where threads are free, each takes some of the points.
void ScanFilter::scan_all(Batch& batch, const Execution& execution) const {
  Batch open;
  for (std::size_t q = 0; q < batch.lists.size(); ++q) {
    Shortlist& list = batch.lists[q];
    if (list.is_settled) continue;
    list.nearest.restart();
    list.outside.clear();
    open.lists.push_back(list);
    open.limits.push_back(batch.limits[q]);
    open.pairs.insert(open.pairs.end(), &batch.pairs[q * n_pairs_],
                      &batch.pairs[q * n_pairs_] + n_pairs_);
  }
  if (open.lists.empty()) return;
  const auto work = static_cast<double>(open.pairs.size() * tree_.n_slots());
  std::vector<Batch> shares(std::min<std::size_t>(threads_for(work, execution), n_chunks_) - 1,
                            open);
  shares.push_back(std::move(open));
  parallel_for(shares.size(), work, execution, [&](std::size_t s) {
    Batch& own = shares[s];
    Scratch scratch;
    Hit* hits = scratch.take<Hit>(own.lists.size() * kChunkPoints);
    const std::size_t end = n_chunks_ * (s + 1) / shares.size();
    std::size_t turn = n_chunks_ * s / shares.size();
    for (std::size_t index = turn * step_ % n_chunks_, next; turn < end; ++turn, index = next) {
      if (turn % 256 == 255) check_cancelled();
      next = index + step_ - (index + step_ < n_chunks_ ? 0 : n_chunks_);
      scan(index, next, own.pairs.data(), own.limits.data(), own.lists, hits);
    }
  });
  std::size_t q = 0;
  for (Shortlist& list : batch.lists) {
    if (list.is_settled) continue;
    list = std::move(shares[0].lists[q]);
    for (std::size_t s = 1; s < shares.size() && !list.is_crowded(); ++s) {
      Shortlist& part = shares[s].lists[q];
      if (part.is_crowded()) {
        list = std::move(part);
        break;
      }
      for (const Neighbour point : part.nearest.sorted()) list.nearest.offer(point);
      list.outside.insert(list.outside.end(), part.outside.begin(), part.outside.end());
    }
    ++q;
  }
}

std::vector<std::optional<ScanFilter::Slots>> ScanFilter::candidates(
    const double* queries, std::size_t n_queries, Quota quota, const Execution& execution) const {
  Batch batch = round_queries(queries, n_queries, quota);
  if (most_walked_ > 0) {
    for_each_run(
        batch.lists.size(), static_cast<double>(most_walked_ * d_), execution,
        [&](std::size_t begin, std::size_t end) { walk_queries(queries, batch, begin, end); });
  }
  scan_all(batch, execution);
  std::vector<std::optional<Slots>> result(n_queries);
  for (Shortlist& list : batch.lists) {
    if (list.is_crowded()) continue;
    Slots& slots = result[list.row].emplace(list.nearest.sorted().size());
    std::ranges::transform(list.nearest.sorted(), slots.begin(), &Neighbour::slot);
    for (const Neighbour point : list.outside) {
      if (point.distance <= list.nearest.bound()) slots.push_back(point.slot);
    }
  }
  return result;
}

}  // namespace bayesrule::internal
