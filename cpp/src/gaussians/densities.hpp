// The log densities of Gaussian or Student-t components, with gaps marginalised out.
#pragma once

#include <span>
#include <vector>

#include "gaussians/components.hpp"

namespace bayesrule::internal {

class Densities {
 public:
  // `dof` is empty for Gaussians. With one for each component they are multivariate t's, whose
  // scale matrix is the covariance times the component's entry of `spreads`.
  Densities(const Components& components, std::span<const double> dof,
            std::span<const double> spreads);

  // A line for each component.
  void score(const Tile& tile, Panel out) const;

  // The same for the irregular rows alone, written to their places in the tile's `out`.
  void score(const IrregularRows& rows, Panel out) const;

 private:
  // The log of the normalising constant over this many known columns, without the determinant.
  double constant(std::size_t c, std::size_t n_known) const;
  // Turns squared distances q into t, where the log density is a constant - power t / 2.
  void apply_tails(std::size_t c, double* q, std::size_t width) const;
  double power(std::size_t c, std::size_t n_known) const;

  const Components& components_;
  std::size_t d_;
  std::span<const double> dof_, spreads_;
  std::vector<double> student_constants_;  // components x (d + 1)
};

// log Gamma((dof + n) / 2) - log Gamma(dof / 2) - (n / 2) log(dof pi).
double student_constant(double dof, std::size_t n);

}  // namespace bayesrule::internal
