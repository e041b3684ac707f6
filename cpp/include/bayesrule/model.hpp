// A fitted model: from rows to likelihoods, posteriors, risks and actions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "bayesrule/arrays.hpp"
#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule {

namespace internal {
struct Scorer;
}

// Immutable, cheap to copy and safe to share between threads.
//
// Results go to the caller's buffers in C order; a buffer of the wrong size throws Error. A row
// that holds an infinity throws RowError, and so does one that no class can explain where a
// posterior is needed. `decide` answers the last action, "unknown", for such a row instead.
class Model {
 public:
  // Checks the arrays and copies what it needs of them.
  explicit Model(const Arrays& arrays);

  std::size_t n_features() const;
  std::size_t n_classes() const;
  // The classes, the extra actions and "reject" if it has a cost. "unknown" comes after these.
  std::size_t n_priced_actions() const;

  // Rows by classes: log p(x | class), log p(x, class), log P(class | x) and P(class | x).
  void log_likelihood(const Rows& rows, std::span<double> out, const Execution& = {}) const;
  void predict_joint_log_proba(const Rows& rows, std::span<double> out,
                               const Execution& = {}) const;
  void predict_log_proba(const Rows& rows, std::span<double> out, const Execution& = {}) const;
  void predict_proba(const Rows& rows, std::span<double> out, const Execution& = {}) const;

  // log p(x) of each row.
  void score_samples(const Rows& rows, std::span<double> out, const Execution& = {}) const;

  // Rows by priced actions.
  void conditional_risk(const Rows& rows, std::span<double> out, const Execution& = {}) const;

  // The class of least risk for each row.
  void predict(const Rows& rows, std::span<std::int64_t> classes, const Execution& = {}) const;

  // The action of least risk for each row, and that risk (NaN where the action is "unknown").
  void decide(const Rows& rows, std::span<std::int64_t> actions, std::span<double> risks,
              const Execution& = {}) const;

 private:
  std::shared_ptr<const internal::Scorer> scorer_;
};

}  // namespace bayesrule
