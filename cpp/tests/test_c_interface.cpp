#include <cmath>
#include <memory>

#include "bayesrule/bayesrule.h"
#include "bayesrule/bayesrule.hpp"
#include "harness.hpp"
#include "model/archive.hpp"

namespace {

using Owner = std::unique_ptr<bayesrule_model, decltype(&bayesrule_free)>;

bool fails(int status, int expected, std::string_view text) {
  return status == expected && std::string_view(bayesrule_last_error()).find(text) != text.npos;
}

TEST(each_function_gives_what_its_method_gives) {
  using bayesrule::Model;
  const double means[] = {0, 2}, variances[] = {1, 3}, priors[] = {0.2, 0.8};
  bayesrule_model* model;
  CHECK(bayesrule_gaussian(2, 1, means, variances, priors, &model) == BAYESRULE_OK);
  const Owner owner(model, bayesrule_free);
  const Model twin = Model::gaussian(1, means, variances, priors);
  const float x[] = {-1, 99, 3};
  const bayesrule_rows rows = {x, BAYESRULE_FLOAT, 2, 1, 2, 1};
  const auto compare = [&](auto function, auto method, std::size_t size) {
    std::vector<double> out(size), expected(size);
    (twin.*method)(bayesrule::Rows(x, 2, 1, 2, 1), expected, {});
    return function(model, &rows, out.data(), size, 0) == BAYESRULE_OK && out == expected;
  };
  CHECK(compare(bayesrule_log_likelihood, &Model::log_likelihood, 4));
  CHECK(compare(bayesrule_predict_joint_log_proba, &Model::predict_joint_log_proba, 4));
  CHECK(compare(bayesrule_predict_log_proba, &Model::predict_log_proba, 4));
  CHECK(compare(bayesrule_predict_proba, &Model::predict_proba, 4));
  CHECK(compare(bayesrule_conditional_risk, &Model::conditional_risk, 4));
  CHECK(compare(bayesrule_score_samples, &Model::score_samples, 2));
  std::int64_t classes[2], actions[2];
  double risks[2];
  CHECK(bayesrule_predict(model, &rows, classes, 2, 1) == BAYESRULE_OK);
  CHECK(bayesrule_decide(model, &rows, actions, risks, 2, 1) == BAYESRULE_OK);
  CHECK(classes[0] == 0 && classes[1] == 1 && actions[0] == 0 && actions[1] == 1 &&
        risks[1] < 0.01);
}

TEST(failures_become_statuses) {
  const double one = 1, x = INFINITY;
  double out;
  bayesrule_model* model;
  CHECK(fails(bayesrule_load("absent.npz", &model), BAYESRULE_BAD_INPUT, "absent.npz") && !model);
  CHECK(fails(bayesrule_load(nullptr, &model), BAYESRULE_BAD_INPUT, "NULL"));
  CHECK(fails(bayesrule_load_memory(nullptr, 0, &model), BAYESRULE_BAD_INPUT, "ZIP"));
  CHECK(bayesrule_n_classes(nullptr) == 0 && !bayesrule_category(nullptr, 0, 0));
  CHECK(bayesrule_gaussian(1, 1, &one, &one, nullptr, &model) == BAYESRULE_OK);
  const Owner owner(model, bayesrule_free);
  bayesrule_rows row = {&x, BAYESRULE_DOUBLE, 1, 1, 1, 1};
  CHECK(fails(bayesrule_predict_proba(model, &row, &out, 1, 0), BAYESRULE_BAD_ROW, "row 0"));
  CHECK(fails(bayesrule_predict_proba(model, &row, &out, 0, 0), BAYESRULE_BAD_INPUT, "size"));
  CHECK(fails(bayesrule_predict_proba(model, &row, nullptr, 1, 0), BAYESRULE_BAD_INPUT, "NULL"));
  CHECK(fails(bayesrule_predict_proba(nullptr, &row, &out, 1, 0), BAYESRULE_BAD_INPUT, "NULL"));
  row.type = 7;
  CHECK(fails(bayesrule_predict_proba(model, &row, &out, 1, 0), BAYESRULE_BAD_INPUT, "type"));
}

TEST(a_model_from_memory_has_its_texts) {
  auto bytes = bayesrule::internal::read_file(BAYESRULE_SAVED "/naive-bayes.npz");
  bayesrule_model* model;
  CHECK(bayesrule_load_memory(bytes.data(), bytes.size(), &model) == BAYESRULE_OK);
  const Owner owner(model, bayesrule_free);
  bytes = decltype(bytes)();
  const std::size_t colour = 3, unknown = bayesrule_n_priced_actions(model);
  CHECK(std::string_view(bayesrule_feature_name(model, colour)) == "colour");
  CHECK(std::string_view(bayesrule_action_label(model, unknown)) == "unknown");
  CHECK(!bayesrule_action_label(model, unknown + 1));
  double code;
  CHECK(bayesrule_code(model, colour, bayesrule_category(model, colour, 1), &code) == BAYESRULE_OK);
  CHECK(code == 1);
}

}  // namespace
