// A fitted model: from rows to likelihoods, posteriors, risks and actions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "bayesrule/arrays.hpp"
#include "bayesrule/execution.hpp"
#include "bayesrule/rows.hpp"

namespace bayesrule {

// Immutable, cheap to copy and safe to share between threads.
//
// Results go to the caller's buffers in C order; a buffer of the wrong size throws Error. A row
// that holds an infinity throws RowError, and so does one that no class can explain where a
// posterior is needed. `decide` answers the last action, "unknown", for such a row instead.
class Model {
 public:
  // Checks the arrays and copies what it needs of them.
  explicit Model(const Arrays& arrays);

  // Reads a model file, from disk or from memory, and keeps no reference to it. Throws Error if
  // it is unreadable, damaged, inconsistent or of a newer format.
  static Model load(const std::filesystem::path& path);
  static Model load(std::span<const std::byte> bytes);

  // One Gaussian for each class. `means` is classes x n_features; `covariances` is one n_features x
  // n_features matrix for each class, or one for all. Empty `priors` are equal. The labels are "0",
  // "1" and so on, and every error costs 1.
  static Model gaussian(std::size_t n_features, std::span<const double> means,
                        std::span<const double> covariances, std::span<const double> priors = {});

  std::size_t n_features() const;
  std::size_t n_classes() const;
  // The classes, the extra actions and "reject" if it has a cost. "unknown" comes after these.
  std::size_t n_priced_actions() const;

  // Labels and names are UTF-8, and live as long as any copy of the model.
  std::span<const std::string> classes() const;
  std::span<const std::string> actions() const;        // The priced ones, then "unknown".
  std::span<const std::string> feature_names() const;  // Empty if the columns had no names.
  // The position of a named column. Throws Error if there is none.
  std::size_t column(std::string_view name) const;
  // Otherwise a row holds the column's numbers as they are, even if the model bins them.
  bool is_categorical(std::size_t column) const;
  // In the order of their codes.
  std::span<const std::string> categories(std::size_t column) const;
  // What a row holds for a category: its code, or NaN (missing) if training never saw it.
  double code(std::size_t column, std::string_view category) const;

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
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace bayesrule
