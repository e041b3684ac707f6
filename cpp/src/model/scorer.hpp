// The fused pass: columns -> log-likelihoods -> posterior -> conditional risk -> action.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/schema.hpp"
#include "model/term.hpp"

namespace bayesrule::internal {

// In the order in which the pass reaches them.
enum class Output { log_likelihood, evidence, joint, log_proba, proba, risk, predict, decide };

// How actions are priced and chosen.
struct Policy {
  Policy(const Fields& fields, std::size_t n_classes);

  std::vector<std::string> actions;  // Ends with the label for unknown rows.
  std::vector<double> costs;         // actions x classes, without rejection; empty for 0-1 loss
  std::optional<double> reject_cost;
  std::optional<double> min_log_density;
  std::optional<double> ratio_threshold;  // Choose class 1 above this log-likelihood ratio.
};

struct Scorer {
  explicit Scorer(const Fields& fields, const Execution& execution = {});

  // Writes rows x width(output) to `values`, and for predict and decide a choice per row.
  void run(const Rows& rows, Output output, std::span<double> values,
           std::span<std::int64_t> choices, const Execution& execution) const;
  std::size_t width(Output output) const;

  Schema schema;
  std::vector<std::string> classes;
  std::vector<double> log_priors;
  double temperature;
  Policy policy;
  std::vector<std::unique_ptr<Term>> terms;

 private:
  class Pass;

  std::vector<std::int32_t> each_class_;    // 0, 1, ...
  std::vector<std::int32_t> used_columns_;  // by any term
  bool any_coded_;
  std::size_t tile_rows_;
  double work_per_row_;
};

}  // namespace bayesrule::internal
