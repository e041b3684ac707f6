// How actions are priced and chosen.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace bayesrule::internal {

struct Policy {
  Policy(const Fields& fields, std::size_t n_classes);

  std::vector<std::string> actions;  // Ends with the label for unknown rows.
  std::vector<double> costs;         // actions x classes, without rejection; empty for 0-1 loss
  std::optional<double> reject_cost;
  std::optional<double> min_log_density;
  std::optional<double> ratio_threshold;  // Choose class 1 above this log-likelihood ratio.
};

}  // namespace bayesrule::internal
