// Finds the categories of integer-valued columns in one pass.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule {

// For each column, its sorted distinct values in rows of positive weight (empty `weights` are all
// 1), NaN aside. A column has no answer unless all of these are integers in [-128, 65536).
std::vector<std::optional<std::vector<std::int64_t>>> distinct_integers(
    const Rows& rows, std::span<const double> weights, const Execution& = {});

}  // namespace bayesrule
