// The fused pass: columns -> log-likelihoods -> posterior -> conditional risk -> action.
#pragma once

#include <memory>
#include <vector>

#include "model/likelihood.hpp"
#include "model/policy.hpp"

namespace bayesrule::internal {

// In the order in which the pass reaches them. The last two decide as well, and give each row its
// posteriors or their logs, its risk and its predicted class: NaN where it cannot be scored.
enum class Output {
  log_likelihood,
  evidence,
  joint,
  log_proba,
  proba,
  risk,
  predict,
  decide,
  assess,
  log_assess
};

struct Scorer {
  explicit Scorer(const Fields& fields, const Execution& execution = {});
  // Reads only the priors, the temperature and the policy.
  Scorer(std::shared_ptr<const Likelihood> likelihood, const Fields& fields);

  // Writes rows x width(output) to `values`, and from predict on a choice per row.
  void run(const Rows& rows, Output output, std::span<double> values,
           std::span<std::int64_t> choices, const Execution& execution) const;
  std::size_t width(Output output) const;

  std::shared_ptr<const Likelihood> likelihood;
  std::vector<double> log_priors;
  double temperature;
  Policy policy;

 private:
  class Pass;

  std::vector<std::int32_t> each_class_;  // 0, 1, ...
};

}  // namespace bayesrule::internal
