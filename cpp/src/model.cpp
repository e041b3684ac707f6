#include "bayesrule/model.hpp"

#include "scorer.hpp"

namespace bayesrule {

using internal::Output;

Model::Model(const Arrays& arrays)
    : scorer_(std::make_shared<internal::Scorer>(internal::Fields(arrays))) {}

std::size_t Model::n_features() const { return scorer_->schema.codings.size(); }
std::size_t Model::n_classes() const { return scorer_->classes.size(); }
std::size_t Model::n_priced_actions() const { return scorer_->width(Output::risk); }

void Model::log_likelihood(const Rows& rows, std::span<double> out, const Execution& how) const {
  scorer_->run(rows, Output::log_likelihood, out, {}, how);
}

void Model::predict_joint_log_proba(const Rows& rows, std::span<double> out,
                                    const Execution& how) const {
  scorer_->run(rows, Output::joint, out, {}, how);
}

void Model::predict_log_proba(const Rows& rows, std::span<double> out, const Execution& how) const {
  scorer_->run(rows, Output::log_proba, out, {}, how);
}

void Model::predict_proba(const Rows& rows, std::span<double> out, const Execution& how) const {
  scorer_->run(rows, Output::proba, out, {}, how);
}

void Model::score_samples(const Rows& rows, std::span<double> out, const Execution& how) const {
  scorer_->run(rows, Output::evidence, out, {}, how);
}

void Model::conditional_risk(const Rows& rows, std::span<double> out, const Execution& how) const {
  scorer_->run(rows, Output::risk, out, {}, how);
}

void Model::predict(const Rows& rows, std::span<std::int64_t> classes, const Execution& how) const {
  scorer_->run(rows, Output::predict, {}, classes, how);
}

void Model::decide(const Rows& rows, std::span<std::int64_t> actions, std::span<double> risks,
                   const Execution& how) const {
  scorer_->run(rows, Output::decide, risks, actions, how);
}

}  // namespace bayesrule
