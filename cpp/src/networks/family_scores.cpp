#include <algorithm>
#include <array>
#include <cmath>

#include "bayesrule/networks.hpp"
#include "runtime/formulas.hpp"
#include "runtime/parallel.hpp"
#include "runtime/require.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule {
namespace {

using namespace internal;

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
  const double work = 4.0 * rows.n_rows() + 200.0 * n_cells / n;
  for_each_run(n, work, execution, [&](std::size_t begin, std::size_t end) {
    for (std::size_t f = begin; f < end; ++f) {
      score_family(rows, families[f], pseudo_counts[f], &out[2 * f]);
    }
  });
}

}  // namespace bayesrule
