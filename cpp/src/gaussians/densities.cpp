#include "gaussians/densities.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/elementwise.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/formulas.hpp"

namespace bayesrule::internal {
namespace {

const double kLogTwoPi = std::log(2 * std::numbers::pi);

}  // namespace

// A difference of lgamma values would lose digits as dof grows.
double student_constant(double dof, std::size_t n) {
  const double a = dof / 2, h = static_cast<double>(n) / 2;
  return (a + h - 0.5) * std::log1p(h / a) - h - h * kLogTwoPi +
         (stirling_remainder(a + h) - stirling_remainder(a));
}

Densities::Densities(const Components& components, std::span<const double> dof,
                     std::span<const double> spreads)
    : components_(components), d_(components.columns().size()), dof_(dof), spreads_(spreads) {
  for (std::size_t c = 0; c < dof.size(); ++c) {
    for (std::size_t n = 0; n <= d_; ++n) {
      const double log_spread = static_cast<double>(n) / 2 * std::log(spreads[c]);
      student_constants_.push_back(student_constant(dof[c], n) - log_spread);
    }
  }
}

double Densities::constant(std::size_t c, std::size_t n_known) const {
  if (dof_.empty()) return -static_cast<double>(n_known) / 2 * kLogTwoPi;
  return student_constants_[c * (d_ + 1) + n_known];
}

double Densities::power(std::size_t c, std::size_t n_known) const {
  return dof_.empty() ? 1 : dof_[c] + static_cast<double>(n_known);
}

void Densities::apply_tails(std::size_t c, double* q, std::size_t width) const {
  if (dof_.empty()) return;
  const double scale = 1 / (dof_[c] * spreads_[c]);
  for (std::size_t row = 0; row < width; ++row) q[row] *= scale;
  kernels<ElementwiseKernels>().log1p(q, width);
}

void Densities::score(const Tile& tile, Panel out) const {
  const auto columns = components_.columns();
  if (tile.irregular().size() < tile.n_rows()) {
    components_.distances({tile.cells(), columns.data(), d_}, out);
    for (std::size_t c = 0; c < out.count; ++c) {
      apply_tails(c, out[c], out.width);
      kernels<ElementwiseKernels>().rescale(out[c], out.width, -power(c, d_) / 2,
                                            constant(c, d_) + components_.log_det_whitener(c));
    }
  } else {
    std::fill_n(out.data, out.count * out.pitch, 0);
  }
  if (tile.irregular().empty()) return;
  Scratch scratch;
  score(IrregularRows(tile, columns, scratch), out);
}

void Densities::score(const IrregularRows& rows, Panel out) const {
  Scratch scratch;
  const Panel lines = new_panel(scratch, 2, rows.rows.size());
  double *q = lines[0], *lost = lines[1];
  for (std::size_t c = 0; c < out.count; ++c) {
    components_.marginal_distances(rows, c, q, lost);
    apply_tails(c, q, lines.width);
    for (std::size_t i = 0; i < rows.rows.size(); ++i) {
      const std::size_t n = d_ - rows.gaps.counts[i];
      const double log_det = components_.log_det_whitener(c) - lost[i];
      out[c][rows.rows[i]] = n == 0 ? 0 : constant(c, n) + log_det - power(c, n) / 2 * q[i];
    }
  }
}

}  // namespace bayesrule::internal
