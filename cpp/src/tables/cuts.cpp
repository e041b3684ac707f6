#include "bayesrule/cuts.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "rows/labels.hpp"
#include "rows/tile.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule {
namespace {

using namespace internal;

struct Cell {
  std::uint64_t key;  // In the order of the values.
  std::int32_t label;
  std::uint32_t row;
};

std::uint64_t key_of(double x) {
  const auto bits = std::bit_cast<std::uint64_t>(x + 0.0);  // The sum turns -0 into 0.
  return bits ^ (-(bits >> 63) | std::uint64_t{1} << 63);
}

double value_of(std::uint64_t key) {
  return std::bit_cast<double>(key ^ (((key >> 63) - 1) | std::uint64_t{1} << 63));
}

// A stable radix sort from the highest bits that differ. The result is in `cells`, or in `spare`
// if `moved`.
void sort_cells(Cell* cells, Cell* spare, std::size_t n, bool moved) {
  std::uint64_t low = UINT64_MAX, high = 0;
  for (std::size_t i = 0; n > 24 && i < n; ++i) {
    low = std::min(low, cells[i].key);
    high = std::max(high, cells[i].key);
  }
  if (low >= high) {
    Cell* out = moved ? spare : cells;
    for (std::size_t i = 0; i < n; ++i) {
      const Cell cell = cells[i];
      std::size_t at = i;
      for (; at > 0 && out[at - 1].key > cell.key; --at) out[at] = out[at - 1];
      out[at] = cell;
    }
    return;
  }
  const int bits = std::min<int>(std::bit_width(n), 12);
  const int shift = std::max<int>(std::bit_width(high - low), bits) - bits;
  Scratch scratch;
  const std::size_t n_buckets = ((high - low) >> shift) + 1;
  auto* next = scratch.take<std::uint32_t>(n_buckets);
  std::fill_n(next, n_buckets, 0);
  for (std::size_t i = 0; i < n; ++i) ++next[(cells[i].key - low) >> shift];
  std::exclusive_scan(next, next + n_buckets, next, 0u);
  for (std::size_t i = 0; i < n; ++i) spare[next[(cells[i].key - low) >> shift]++] = cells[i];
  // Each call sorts one large bucket, or a few small ones that are in order among themselves.
  for (std::size_t b = 0, begin = 0; b < n_buckets; ++b) {
    if (b + 1 < n_buckets && next[b + 1] - begin <= 24) continue;
    sort_cells(spare + begin, cells + begin, next[b] - begin, !moved);
    begin = next[b];
  }
}

// The weight of one label in a run of cells that no best cut can split.
struct Share {
  double weight;
  std::int32_t label;
  std::uint32_t end;  // Where the run ends among the cells, in its last share; otherwise 0.
};

// A best cut never lies between two values whose rows all have one label, so those are merged.
void find_shares(std::span<const Cell> cells, std::span<const double> weights, std::size_t n_labels,
                 std::vector<Share>& shares) {
  std::vector<std::size_t> latest(n_labels);  // One past each label's latest share.
  bool was_pure = false;
  for (std::size_t i = 0; i < cells.size();) {
    const std::size_t first = shares.size();
    for (const std::uint64_t key = cells[i].key; i < cells.size() && cells[i].key == key; ++i) {
      std::size_t& own = latest[cells[i].label];
      if (own <= first) {
        shares.push_back({0, cells[i].label, 0});
        own = shares.size();
      }
      shares[own - 1].weight += weights.empty() ? 1 : weights[cells[i].row];
    }
    const bool is_pure = shares.size() == first + 1;
    if (is_pure && was_pure && shares[first - 1].label == shares[first].label) {
      shares[first - 1].weight += shares[first].weight;
      latest[shares[first].label] = first;
      shares.pop_back();
    }
    shares.back().end = static_cast<std::uint32_t>(i);
    was_pure = is_pure;
  }
}

// n log n, from a table where the counts are whole.
class CountLog {
 public:
  explicit CountLog(std::size_t n_whole) : table_(n_whole) {
    for (std::size_t n = 1; n < n_whole; ++n) table_[n] = compute(static_cast<double>(n));
  }
  double operator()(double n) const {
    return table_.empty() ? compute(n) : table_[static_cast<std::int64_t>(n)];
  }

 private:
  static double compute(double n) { return n > 0 ? n * std::log(n) : 0; }
  std::vector<double> table_;
};

struct Interval {
  Interval(std::span<const Share> shares, std::size_t n_labels, const CountLog& n_log_n)
      : shares(shares), counts(n_labels) {
    for (const Share& share : shares) counts[share.label] += share.weight;
    for (const double count : counts) {
      weight += count;
      n_classes += count > 0;
      cost -= n_log_n(count);
    }
    cost += n_log_n(weight);
  }

  std::span<const Share> shares;
  std::vector<double> counts;
  double weight = 0, n_classes = 0;
  double cost = 0;  // The weight times the entropy of the labels.
};

// The two sides of the best cut, or nothing if it does not shorten the description.
std::vector<Interval> split(const Interval& all, const CountLog& n_log_n, double* costs) {
  const auto shares = all.shares;
  const std::size_t n_labels = all.counts.size();
  if (all.n_classes < 2) return {};
  std::vector<double> left(n_labels), terms(n_labels);
  std::ranges::transform(all.counts, terms.begin(), std::cref(n_log_n));
  double below = 0, sum = std::reduce(terms.begin(), terms.end()), least = INFINITY;
  for (std::size_t i = 0; i + 1 < shares.size(); ++i) {
    const auto [weight, k, end] = shares[i];
    below += weight;
    left[k] += weight;
    const double term = n_log_n(left[k]) + n_log_n(all.counts[k] - left[k]);
    sum += term - terms[k];
    terms[k] = term;
    costs[i] = end ? n_log_n(below) + n_log_n(all.weight - below) - sum : INFINITY;
    least = std::min(least, costs[i]);
  }
  if (!(least < INFINITY)) return {};
  constexpr double kTie = 1e-11;  // Within this for each row, the first cut wins.
  const auto is_best = [&](double cost) { return cost <= least + kTie * all.weight; };
  const std::size_t count = std::find_if(costs, costs + shares.size(), is_best) - costs + 1;

  const Interval low(shares.first(count), n_labels, n_log_n);
  const Interval high(shares.subspan(count), n_labels, n_log_n);
  const auto naming = [](const Interval& part) { return part.n_classes * part.cost / part.weight; };
  const double k = all.n_classes, gain = all.cost - low.cost - high.cost;
  const double price = std::log(std::max(all.weight - 1, 1.0)) + k * std::log(3.0) +
                       std::log1p(-2 * std::pow(3.0, -k)) -
                       (naming(all) - naming(low) - naming(high));
  if (gain > std::max(price, kTie * all.weight)) return {low, high};
  return {};
}

std::vector<double> column_cuts(const Rows& rows, std::size_t column, Labels labels,
                                std::span<const double> weights, const CountLog& n_log_n) {
  Scratch scratch;
  Cell* cells = scratch.take<Cell>(rows.n_rows);
  std::size_t n = 0;
  const Rows alone(rows.column(column), 0, rows.n_rows, 1);
  for_each_tile(alone, {}, 0, rows.n_rows, 4096, [&](const Tile& tile) {
    const double* x = tile.cells()[0];
    for (std::size_t i = 0, row = tile.first_row(); i < tile.n_rows(); ++i, ++row) {
      cells[n] = {key_of(x[i]), labels.of_rows[row], static_cast<std::uint32_t>(row)};
      n += std::isfinite(x[i]) && labels.of_rows[row] >= 0 && (weights.empty() || weights[row] > 0);
    }
  });
  {
    Scratch sorting;
    sort_cells(cells, sorting.take<Cell>(n), n, false);
  }
  std::vector<Share> shares;
  shares.reserve(n);
  find_shares({cells, n}, weights, labels.count, shares);

  double* costs = scratch.take<double>(shares.size());
  std::vector<double> cuts;
  for (std::vector open = {Interval(shares, labels.count, n_log_n)}; !open.empty();) {
    check_cancelled();
    const auto sides = split(open.back(), n_log_n, costs);
    open.pop_back();
    if (sides.empty()) continue;
    const std::size_t end = sides[0].shares.back().end;
    const double low = value_of(cells[end - 1].key), high = value_of(cells[end].key);
    cuts.push_back(low / 2 + high / 2 < high ? low / 2 + high / 2 : low);
    open.insert(open.end(), sides.begin(), sides.end());
  }
  std::ranges::sort(cuts);
  return cuts;
}

}  // namespace

std::vector<std::vector<double>> mdl_cuts(const Rows& rows, Labels labels,
                                          std::span<const double> weights,
                                          const Execution& execution) {
  require_labelled(rows, labels, weights);
  require(!rows.sparse && rows.n_rows < UINT32_MAX, "cuts need dense rows, fewer than 2^32");
  const CountLog n_log_n(weights.empty() ? rows.n_rows + 1 : 0);
  std::vector<std::vector<double>> cuts(rows.n_columns);
  parallel_for(rows.n_columns, 200.0 * rows.n_rows * rows.n_columns, execution,
               [&](std::size_t j) { cuts[j] = column_cuts(rows, j, labels, weights, n_log_n); });
  return cuts;
}

}  // namespace bayesrule
