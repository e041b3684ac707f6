// The check that every kernel on labelled rows starts with.
#pragma once

#include <algorithm>

#include "bayesrule/counts.hpp"
#include "runtime/require.hpp"

namespace bayesrule::internal {

inline void require_labelled(const Rows& rows, Labels labels, std::span<const double> weights) {
  require_size("labels", labels.of_rows.size(), rows.n_rows);
  if (!weights.empty()) require_size("weights", weights.size(), rows.n_rows);
  std::int32_t highest = -1;
  for (const std::int32_t label : labels.of_rows) highest = std::max(highest, label);
  require(labels.count < INT32_MAX && highest < static_cast<std::int32_t>(labels.count),
          "a label is out of range");
}

}  // namespace bayesrule::internal
