// Finds the categories of columns in one pass.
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

// A column of fixed-size items, such as padded text, large integers or addresses.
struct Items {
  const void* data;
  std::ptrdiff_t stride;  // in bytes
  std::size_t size;       // likewise
};

// Gives items with the same bytes the same code, counting from 0, and returns each code's first
// row.
std::vector<std::int64_t> number_items(const Items& items, std::span<std::int32_t> codes,
                                       const Execution& = {});

}  // namespace bayesrule
