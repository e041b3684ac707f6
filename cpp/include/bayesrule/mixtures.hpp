// The E-step of a Gaussian mixture, fused with the accumulation that the M-step needs.
#pragma once

#include "bayesrule/gaussians.hpp"

namespace bayesrule {

enum class Assignment {
  soft,  // A row is shared by its posterior: a step of EM.
  hard,  // A row goes to its first most probable component: with one sphere, a step of Lloyd's.
};

struct Expectation {
  std::vector<double> masses;  // The weight of rows that each component took.
  Moments moments;             // One group for each component.
  double log_likelihood;       // Weighted sum over rows of log p(x), or of log p(x, its component).
};

// One pass over the rows listed, ascending, in `subset`; over all rows if that is empty.
// The mixture has a component for each of `log_weights`, over every column of `rows`. `weights`
// is empty or has an entry for every row of `rows`. Gaps are marginalised out of the likelihood,
// and count in the moments as in moments(). Responsibilities below 1e-20 count as 0. A row of
// positive weight that no component can score makes the log-likelihood minus infinity.
// Diagonal whiteners go with Scatter::diagonal, and full ones with the other forms.
Expectation expect(const Rows& rows, std::span<const std::size_t> subset,
                   std::span<const double> weights, const Gaussians& gaussians,
                   std::span<const double> log_weights, Scatter scatter,
                   Assignment assignment = Assignment::soft, const Execution& = {});

}  // namespace bayesrule
