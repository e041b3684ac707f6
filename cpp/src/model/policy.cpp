#include "model/policy.hpp"

namespace bayesrule::internal {
namespace {

std::optional<double> optional_real(const Fields& fields, std::string_view name, Range range) {
  return fields.has(name) ? std::optional(fields.real(name, range)) : std::nullopt;
}

}  // namespace

Policy::Policy(const Fields& fields, std::size_t n_classes)
    : actions(fields.texts("actions")),
      reject_cost(optional_real(fields, "reject_cost", Range::finite)),
      min_log_density(optional_real(fields, "min_log_density", Range::extended)),
      ratio_threshold(optional_real(fields, "ratio_threshold", Range::finite)) {
  const std::size_t special = reject_cost ? 2 : 1;
  fields.require(actions.size() >= n_classes + special, "actions", "is too short");
  fields.require(!ratio_threshold || n_classes == 2, "ratio_threshold", "needs two classes");
  const std::size_t n_costed = actions.size() - special;
  if (n_costed == n_classes && !fields.has("loss")) return;
  const auto loss = fields.reals("loss", {n_classes, n_costed});
  for (std::size_t a = 0; a < n_costed; ++a) {
    for (std::size_t k = 0; k < n_classes; ++k) costs.push_back(loss[k * n_costed + a]);
  }
}

}  // namespace bayesrule::internal
