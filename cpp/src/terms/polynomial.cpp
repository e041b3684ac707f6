// A maximum-entropy density: the exponential of a polynomial, on a box or a finite set of values.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/elementwise.hpp"
#include "model/term.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kMostAxes = 3, kMostPower = 16, kMostMonomials = 256;
constexpr std::size_t kMostGridPoints = std::size_t{1} << 22;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// A quadrature rule along one axis: standardised nodes, and weights in the column's own units.
struct Rule {
  std::vector<double> nodes, weights;
};

class PolynomialTerm final : public Term {
 public:
  explicit PolynomialTerm(const TermSource& source)
      : Term(source, Reads::numbers),
        d_(columns.size()),
        centre_(source.fields.reals("centre", {d_})),
        scale_(source.fields.reals("scale", {d_}, Range::positive)),
        lower_(source.fields.reals("lower", {d_}, Range::extended)),
        upper_(source.fields.reals("upper", {d_}, Range::extended)),
        multipliers_(source.fields.reals("multipliers", {Fields::kAny})),
        powers_(source.fields.indices("powers", {multipliers_.size(), d_}, kMostPower + 1)),
        log_partition_(source.fields.real("log_partition")) {
    const Fields& fields = source.fields;
    fields.require(d_ >= 1 && d_ <= kMostAxes, "columns", "must list one to three columns");
    fields.require(classes.size() == 1, "classes", "must list one class");
    fields.require(multipliers_.size() <= kMostMonomials, "multipliers", "is too long");
    if (fields.has("values")) {
      values_ = fields.reals("values", {Fields::kAny});
      fields.require(d_ == 1 && !values_.empty() && std::ranges::is_sorted(values_), "values",
                     "must ascend, for one column");
    }
    if (d_ > 1) read_rules(fields);
  }

  void score(const Tile& tile, const Request&, Panel out) const override {
    Scratch scratch;
    const Selection x = select(tile.cells());
    const Panel u = new_panel(scratch, d_, tile.n_rows());
    for (std::size_t j = 0; j < d_; ++j) {
      for (std::size_t row = 0; row < u.width; ++row) {
        u[j][row] = (x[j][row] - centre_[j]) / scale_[j];
      }
    }
    log_density(u, out[0]);
    for (std::size_t row = 0; row < tile.n_rows(); ++row) {
      std::size_t n_gaps = 0;
      bool inside = true;
      for (std::size_t j = 0; j < d_; ++j) {
        const bool gap = std::isnan(x[j][row]);
        n_gaps += gap;
        inside &= gap || supports(j, x[j][row]);
      }
      if (!inside) {
        out[0][row] = kImpossible;
      } else if (n_gaps > 0) {
        out[0][row] = n_gaps == d_ ? 0 : log_marginal(u, row);
      }
    }
  }

  double work_per_row() const override { return 20 + 4 * static_cast<double>(powers_.size()); }

 private:
  void read_rules(const Fields& fields) {
    const auto counts = fields.indices("node_counts", {d_}, kMostGridPoints);
    std::size_t total = 0, points = 1;
    for (const std::size_t count : counts) {
      total += count;
      points *= count;
      fields.require(points >= 1 && points <= kMostGridPoints, "node_counts", "is out of range");
    }
    const auto nodes = fields.reals("nodes", {total});
    const auto weights = fields.reals("node_weights", {total}, Range::positive);
    std::ptrdiff_t at = 0;
    for (const std::int32_t count : counts) {
      rules_.push_back({{nodes.begin() + at, nodes.begin() + at + count},
                        {weights.begin() + at, weights.begin() + at + count}});
      at += count;
    }
  }

  bool supports(std::size_t j, double cell) const {
    if (values_.empty()) return lower_[j] <= cell && cell <= upper_[j];
    return std::ranges::binary_search(values_, cell);
  }

  void log_density(Panel u, double* out) const {
    Scratch scratch;
    double* monomial = scratch.take<double>(u.width);
    std::fill_n(out, u.width, -log_partition_);
    for (std::size_t m = 0; m < multipliers_.size(); ++m) {
      if (multipliers_[m] == 0) continue;
      std::fill_n(monomial, u.width, multipliers_[m]);
      for (std::size_t j = 0; j < d_; ++j) {
        for (std::int32_t power = powers_[m * d_ + j]; power > 0; --power) {
          for (std::size_t row = 0; row < u.width; ++row) monomial[row] *= u[j][row];
        }
      }
      for (std::size_t row = 0; row < u.width; ++row) out[row] += monomial[row];
    }
  }

  // Integrates the density over the axes on which the row has a gap.
  double log_marginal(Panel u, std::size_t row) const {
    check_cancelled();
    std::array<std::size_t, kMostAxes> counts = {};
    std::size_t n = 1;
    for (std::size_t j = 0; j < d_; ++j) {
      n *= counts[j] = std::isnan(u[j][row]) ? rules_[j].nodes.size() : 1;
    }
    Scratch scratch;
    const Panel points = new_panel(scratch, d_, n), lines = new_panel(scratch, 2, n);
    double *weights = lines[0], *density = lines[1];
    std::fill_n(weights, lines.width, 1);
    for (std::size_t j = 0, stride = 1; j < d_; stride *= counts[j++]) {
      std::fill_n(points[j], points.width, u[j][row]);
      for (std::size_t i = 0; i < points.width && std::isnan(u[j][row]); ++i) {
        const std::size_t node = i / stride % counts[j];
        points[j][i] = rules_[j].nodes[node];
        weights[i] *= rules_[j].weights[node];
      }
    }
    log_density(points, density);
    const double top = *std::max_element(density, density + n);
    const auto& kernel = kernels<ElementwiseKernels>();
    kernel.rescale(density, lines.width, 1, -top);
    kernel.exp(density, lines.width);
    double total = 0;
    for (std::size_t i = 0; i < n; ++i) total += weights[i] * density[i];
    return top + std::log(total);
  }

  std::size_t d_;
  std::vector<double> centre_, scale_, lower_, upper_, multipliers_;
  std::vector<std::int32_t> powers_;
  double log_partition_;
  std::vector<double> values_;
  std::vector<Rule> rules_;
};

}  // namespace

std::unique_ptr<Term> read_polynomial_term(const TermSource& source) {
  return std::make_unique<PolynomialTerm>(source);
}

}  // namespace bayesrule::internal
