// Kernels for Gaussian models: moments, distances and the E-step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule {

// A view of Gaussians over some columns. A whitener is the inverse of the covariance's lower
// Cholesky factor, so that |whitener (x - mean)|^2 is the squared Mahalanobis distance.
struct Gaussians {
  std::span<const std::int32_t> columns;  // d
  std::span<const double> means;          // components x d
  std::span<const double> whiteners;      // (components or 1) x d x d, or (components or 1) x d
  bool diagonal;                          // Which of those two.
};

enum class Scatter {
  full,      // A matrix for each group.
  pooled,    // One matrix: the sum of the groups' own.
  diagonal,  // Each column on its own, over the rows in which it is known.
};

// Weighted, centred moments of groups of rows.
struct Moments {
  std::vector<double> weights;  // groups; groups x d for Scatter::diagonal
  std::vector<double> means;    // groups x d
  std::vector<double> scatter;  // groups x d x d, 1 x d x d or groups x d
};

// Moments by label. Rows with a negative label or no weight are skipped, and empty `weights` are
// all 1. A gap in a full or pooled scatter takes its expectation under the component of `fill`
// that has the row's label. A gap that `fill` does not cover, like an infinity, gives NaN.
Moments moments(const Rows& rows, std::span<const std::int32_t> labels, std::size_t n_labels,
                std::span<const double> weights, Scatter scatter, const Gaussians* fill = nullptr,
                const Execution& = {});

// Rows by components: squared Mahalanobis distances over each row's known cells.
void mahalanobis(const Rows& rows, const Gaussians& gaussians, std::size_t n_components,
                 std::span<double> out, const Execution& = {});

}  // namespace bayesrule
