// A model built in the host, from parameters or from the public kernels.
#include <cmath>
#include <numbers>
#include <vector>

#include "bayesrule/bayesrule.hpp"
#include "bayesrule/kernels.hpp"
#include "harness.hpp"

namespace {

using namespace bayesrule;
using harness::agree;
using harness::refuses;
using Reals = std::vector<double>;

TEST(the_density_is_the_textbook_one) {
  // The inverse is {3, 2, 1; 2, 4, 2; 1, 2, 3} / 4, and the determinant is 4.
  const Reals covariance = {2, -1, 0, -1, 2, -1, 0, -1, 2};
  const Model model = Model::gaussian(3, Reals{1, 1, 1}, covariance);
  const Reals x = {2, 3, 0, 2, NAN, NAN};
  Reals out(2);
  model.log_likelihood(Rows(x.data(), 2, 3), out);
  const double log_tau = std::log(2 * std::numbers::pi);
  CHECK(agree(out, Reals{-(5 + std::log(4) + 3 * log_tau) / 2, -(0.5 + std::log(2) + log_tau) / 2},
              1e-14));
}

TEST(priors_shift_the_posterior) {
  const Model model = Model::gaussian(1, Reals{-1, 1}, Reals{1, 1}, Reals{3, 1});
  const double x = 0;
  Reals out(2);
  model.predict_proba(Rows(&x, 1, 1), out);
  CHECK(agree(out, Reals{0.75, 0.25}, 1e-15));
}

TEST(floats_and_strides_give_the_same_bits) {
  const Model model = Model::gaussian(2, Reals{0, 0, 1, 2}, Reals{1, 0.5, 0.5, 2});
  const Reals by_row = {1, 2, 3, 4, -5, 0.5};
  const std::vector<float> by_column = {1, 3, -5, 2, 4, 0.5}, reversed = {-5, 0.5, 3, 4, 1, 2};
  Reals expected(6), out(6);
  model.predict_proba(Rows(by_row.data(), 3, 2), expected);
  model.predict_proba(Rows(by_column.data(), 3, 2, 1, 3), out);
  CHECK(out == expected);
  model.predict_proba(Rows(&reversed[4], 3, 2, -2, 1), out);
  CHECK(out == expected);
}

TEST(moments_are_weighted_and_centred) {
  const Reals x = {1e9, 1e9 + 3, 7, 9}, weights = {2, 1, 1, 1};
  const std::vector<std::int32_t> labels = {0, 0, 1, 1};
  const Moments found = moments(Rows(x.data(), 4, 1), labels, 2, weights, Scatter::full);
  CHECK(agree(found.weights, Reals{3, 2}, 0));
  CHECK(agree(found.means, Reals{1e9 + 1, 8}, 1e-15));
  CHECK(agree(found.scatter, Reals{6, 2}, 1e-12));
}

TEST(bad_parameters_are_refused) {
  const Reals means = {0, 0}, identity = {1, 0, 0, 1};
  CHECK(refuses("means", [&] { Model::gaussian(0, means, identity); }));
  CHECK(refuses("means", [&] { Model::gaussian(2, Reals{0, NAN}, identity); }));
  CHECK(refuses("square", [&] { Model::gaussian(2, means, means); }));
  CHECK(refuses("covariance 0", [&] { Model::gaussian(2, means, Reals{1, 2, 2, 1}); }));
  CHECK(refuses("symmetric", [&] { Model::gaussian(2, means, Reals{1, 0.5, 0, 1}); }));
  CHECK(refuses("priors", [&] { Model::gaussian(1, means, Reals{1}, Reals{-1, 2}); }));
}

TEST(bad_rows_and_buffers_are_refused) {
  const Model model = Model::gaussian(1, Reals{0, 1}, Reals{1});
  const Reals x = {0, INFINITY};
  Reals out(4), risks(2);
  CHECK(refuses("columns", [&] { model.predict_proba(Rows(x.data(), 1, 2), risks); }));
  CHECK(refuses("size of the output", [&] { model.predict_proba(Rows(x.data(), 1, 1), out); }));
  CHECK(refuses("row 1", [&] { model.predict_proba(Rows(x.data(), 2, 1), out); }));
  std::vector<std::int64_t> actions(2);
  model.decide(Rows(x.data(), 2, 1), actions, risks);
  CHECK(model.actions()[actions[0]] == "0" && model.actions()[actions[1]] == "unknown");
}

}  // namespace
