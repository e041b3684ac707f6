#include "bayesrule/model.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "model/archive.hpp"
#include "model/scorer.hpp"
#include "runtime/require.hpp"

namespace bayesrule {

using internal::Output;

struct Model::State : internal::Scorer {
  explicit State(const Arrays& arrays)
      : Scorer(internal::Fields(arrays)), schema(likelihood->schema) {
    for (const auto& categories : schema.categories) {
      auto& own = codes.emplace_back();
      for (std::size_t code = 0; code < categories.size(); ++code) {
        own.emplace(categories[code], code);
      }
    }
  }

  const internal::Schema& schema;
  std::vector<std::unordered_map<std::string_view, std::size_t>> codes;  // For each column.
};

Model::Model(const Arrays& arrays) : state_(std::make_shared<State>(arrays)) {}

Model Model::load(std::span<const std::byte> bytes) {
  const Arrays arrays = internal::read_archive(bytes);
  if (arrays.contains("problem")) {
    throw Error("its batches give no model yet: " + internal::Fields(arrays).text("problem"));
  }
  return Model(arrays);
}

Model Model::load(const std::filesystem::path& path) {
  try {
    return load(internal::read_file(path));
  } catch (const Error& error) {
    const std::u8string name = path.u8string();
    throw Error("cannot load '" + std::string(name.begin(), name.end()) + "': " + error.what());
  }
}

std::size_t Model::n_features() const { return state_->schema.n_columns; }
std::size_t Model::n_classes() const { return classes().size(); }
std::size_t Model::n_priced_actions() const { return state_->width(Output::risk); }

std::span<const std::string> Model::classes() const { return state_->likelihood->classes; }
std::span<const std::string> Model::actions() const { return state_->policy.actions; }
std::span<const std::string> Model::feature_names() const { return state_->schema.names; }

std::size_t Model::column(std::string_view name) const {
  const auto names = feature_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("the model has no column '" + std::string(name) + "'");
  return static_cast<std::size_t>(found - names.begin());
}

bool Model::is_categorical(std::size_t column) const {
  internal::require(column < n_features(), "the column is out of range");
  return state_->schema.kind(column) == Coding::category;
}

std::span<const std::string> Model::categories(std::size_t column) const {
  if (!is_categorical(column)) return {};
  return state_->schema.categories[column];
}

double Model::code(std::size_t column, std::string_view category) const {
  internal::require(is_categorical(column),
                    "the column holds numbers, which go into a row as they are");
  const auto found = state_->codes[column].find(category);
  if (found == state_->codes[column].end()) return std::numeric_limits<double>::quiet_NaN();
  return static_cast<double>(found->second);
}

void Model::log_likelihood(const Rows& rows, std::span<double> out, const Execution& how) const {
  state_->run(rows, Output::log_likelihood, out, {}, how);
}

void Model::predict_joint_log_proba(const Rows& rows, std::span<double> out,
                                    const Execution& how) const {
  state_->run(rows, Output::joint, out, {}, how);
}

void Model::predict_log_proba(const Rows& rows, std::span<double> out, const Execution& how) const {
  state_->run(rows, Output::log_proba, out, {}, how);
}

void Model::predict_proba(const Rows& rows, std::span<double> out, const Execution& how) const {
  state_->run(rows, Output::proba, out, {}, how);
}

void Model::score_samples(const Rows& rows, std::span<double> out, const Execution& how) const {
  state_->run(rows, Output::evidence, out, {}, how);
}

void Model::conditional_risk(const Rows& rows, std::span<double> out, const Execution& how) const {
  state_->run(rows, Output::risk, out, {}, how);
}

void Model::predict(const Rows& rows, std::span<std::int64_t> classes, const Execution& how) const {
  state_->run(rows, Output::predict, {}, classes, how);
}

void Model::decide(const Rows& rows, std::span<std::int64_t> actions, std::span<double> risks,
                   const Execution& how) const {
  state_->run(rows, Output::decide, risks, actions, how);
}

}  // namespace bayesrule
