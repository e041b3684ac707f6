#include <algorithm>
#include <array>
#include <cmath>

#include "bayesrule/networks.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule {
namespace {

using namespace internal;

// Stirling's series from 16 on, and the recurrence below. std::lgamma writes to a global, so
// threads may not share it.
double log_gamma(double x) {
  double product = 1;
  for (; x < 16; x += 1) product *= x;
  const double r = 1 / (x * x), half_log_two_pi = 0.91893853320467274178;
  const double tail = 1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * (1.0 / 1680 - r / 1188)));
  return (x - 0.5) * std::log(x) - x + half_log_two_pi + tail / x - std::log(product);
}

// Sums f(n, a) over counts. Most counts of a large table are small integers, so those are tallied.
class CellSum {
 public:
  explicit CellSum(double a) : a_(a), at_zero_(a > 0 ? log_gamma(a) : 0) {}

  void add(double n) {
    const int whole = n < kTallied ? static_cast<int>(n) : 0;
    if (whole == n) {
      ++tally_[whole];
    } else {
      total_ += f(n);
    }
  }

  double total() const {
    double sum = total_;
    for (int n = 1; n < kTallied; ++n) sum += tally_[n] > 0 ? tally_[n] * f(n) : 0;
    return sum;
  }

 private:
  static constexpr int kTallied = 64;

  double f(double n) const { return a_ > 0 ? log_gamma(n + a_) - at_zero_ : n * std::log(n); }

  double a_, at_zero_, total_ = 0;
  std::array<std::int32_t, kTallied> tally_ = {};
};

void score_family(const CodedRows& rows, std::span<const std::int32_t> family, double pseudo_count,
                  double* out) {
  Scratch scratch;
  const std::size_t n_cells = rows.cells(family), levels = rows.levels()[family.back()];
  double* table = scratch.take<double>(n_cells);
  std::fill_n(table, n_cells, 0);
  rows.add_counts(family, std::span(table, n_cells));
  CellSum cells(pseudo_count), margins(pseudo_count * static_cast<double>(levels));
  for (std::size_t first = 0; first < n_cells; first += levels) {
    double margin = 0;
    for (const double n : std::span(table + first, levels)) margin += n;
    if (margin == 0) continue;
    for (const double n : std::span(table + first, levels)) cells.add(n);
    margins.add(margin);
  }
  out[0] = cells.total();
  out[1] = margins.total();
}

}  // namespace

void score_families(const CodedRows& rows, Families families, std::span<const double> pseudo_counts,
                    std::span<double> out, const Execution& execution) {
  const std::size_t n = families.size(), n_cells = families.starts(rows.levels()).back();
  require_size("pseudo-counts", pseudo_counts.size(), n);
  require_size("size of the output", out.size(), 2 * n);
  if (n == 0) return;
  const double work = 4.0 * n * rows.n_rows() + 200.0 * n_cells;
  const std::size_t step = items_per_task(n, work / static_cast<double>(n), execution);
  parallel_for((n + step - 1) / step, work, execution, [&](std::size_t task) {
    for (std::size_t f = task * step; f < std::min(n, (task + 1) * step); ++f) {
      score_family(rows, families[f], pseudo_counts[f], &out[2 * f]);
    }
  });
}

}  // namespace bayesrule
