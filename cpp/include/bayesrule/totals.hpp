// The kernel for word-count models: column totals by label, from dense or sparse rows.
#pragma once

#include <optional>
#include <span>

#include "bayesrule/counts.hpp"

namespace bayesrule {

// Adds to `totals` the weighted sums of the cells, or of whether they exceed the threshold if there
// is one, and to `gaps` the weights of the cells that are NaN. Both are labels by columns.
// Returns false if a row of positive weight holds an infinity, or adds a negative number.
bool add_totals(const Rows& rows, Labels labels, std::span<const double> weights,
                std::optional<double> threshold, std::span<double> totals, std::span<double> gaps,
                const Execution& = {});

}  // namespace bayesrule
