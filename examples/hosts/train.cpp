// Fits a linear discriminant with no Python at all, and prints the posterior of one query.
#include <bayesrule/bayesrule.hpp>
#include <bayesrule/kernels.hpp>

#include <iostream>
#include <vector>

int main() {
  const std::vector<double> x = {0, 2, 4, 6};
  const std::vector<std::int32_t> labels = {0, 0, 1, 1};
  const bayesrule::Rows rows(x.data(), x.size(), 1);

  const auto moments = bayesrule::moments(rows, labels, 2, {}, bayesrule::Scatter::pooled);
  auto covariance = moments.scatter;
  for (double& entry : covariance) entry /= static_cast<double>(rows.n_rows);
  const auto model = bayesrule::Model::gaussian(1, moments.means, covariance, moments.weights);

  const double query = 4;
  std::vector<double> posterior(model.n_classes());
  model.predict_proba(bayesrule::Rows(&query, 1, 1), posterior);
  std::cout << posterior[0] << '\t' << posterior[1] << '\n';
}
