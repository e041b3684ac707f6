// Model::gaussian: the arrays of a model, straight from means and covariances.
#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>

#include "bayesrule/model.hpp"
#include "runtime/formulas.hpp"
#include "runtime/require.hpp"

namespace bayesrule {
namespace {

using internal::require;

// Arrays that own their data.
class ArrayStore {
 public:
  template <class T>
  void add(const std::string& name, const std::vector<T>& values, std::vector<std::size_t> shape) {
    const auto bytes = std::as_bytes(std::span(values));
    const void* data = buffers_.emplace_back(bytes.begin(), bytes.end()).data();
    arrays[name] = {data, type_of<T>(), std::move(shape)};
  }

  template <class T>
  void add(const std::string& name, const std::vector<T>& values) {
    add(name, values, {values.size()});
  }

  void add_texts(const std::string& name, const std::vector<std::string>& texts) {
    std::vector<std::uint8_t> joined;
    std::vector<std::int64_t> ends;
    for (const std::string& text : texts) {
      joined.insert(joined.end(), text.begin(), text.end());
      ends.push_back(std::ssize(joined));
    }
    add(name, joined);
    add(name + "_ends", ends);
  }

  Arrays arrays;

 private:
  std::list<std::vector<std::byte>> buffers_;
};

std::vector<std::int64_t> count_to(std::size_t n) {
  std::vector<std::int64_t> values(n);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// Writes the inverse of the lower Cholesky factor into zeros. False if there is no such factor.
bool whiten(const double* covariance, std::size_t d, double* whitener) {
  std::vector<double> factor(covariance, covariance + d * d);
  if (!internal::cholesky(factor.data(), d)) return false;
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double scale = std::sqrt(covariance[i * d + i]) * std::sqrt(covariance[j * d + j]);
      if (!(std::abs(covariance[i * d + j] - covariance[j * d + i]) <= 1e-8 * scale)) return false;
    }
    double *row = &factor[i * d], *inverse = whitener + i * d;
    inverse[i] = 1 / row[i];
    for (std::size_t k = 0; k < i; ++k) {
      for (std::size_t j = 0; j <= k; ++j) inverse[j] -= row[k] * inverse[i] * whitener[k * d + j];
    }
  }
  return true;
}

std::vector<double> whiteners_of(std::span<const double> covariances, std::size_t d) {
  std::vector<double> whiteners(covariances.size());
  for (std::size_t first = 0; first < covariances.size(); first += d * d) {
    if (whiten(&covariances[first], d, &whiteners[first])) continue;
    throw Error("covariance " + std::to_string(first / (d * d)) +
                " is not symmetric and positive definite");
  }
  return whiteners;
}

std::vector<double> log_priors_of(std::span<const double> priors, std::size_t n_classes) {
  std::vector<double> values(priors.begin(), priors.end());
  if (priors.empty()) values.assign(n_classes, 1);
  internal::require_size("number of priors", values.size(), n_classes);
  const double total = std::reduce(values.begin(), values.end());
  require(std::isfinite(total) && total > 0 && std::ranges::min(values) >= 0,
          "the priors must be finite, not negative and not all zero");
  for (double& value : values) value = std::log(value / total);
  return values;
}

}  // namespace

Model Model::gaussian(std::size_t d, std::span<const double> means,
                      std::span<const double> covariances, std::span<const double> priors) {
  require(d > 0 && !means.empty() && means.size() % d == 0,
          "the means must be a matrix of classes by features");
  const std::size_t k = means.size() / d, n_matrices = covariances.size() / d / d;
  require(n_matrices * d * d == covariances.size() && (n_matrices == 1 || n_matrices == k),
          "the covariances must be one square matrix for each class, or one for all");
  std::vector<std::string> labels;
  for (std::size_t c = 0; c < k; ++c) labels.push_back(std::to_string(c));

  ArrayStore store;
  store.add("schema/kinds", std::vector<std::int64_t>(d, Coding::number));
  store.add("schema/levels", std::vector<std::int64_t>(d));
  store.add("schema/cuts", std::vector<double>());
  store.add_texts("schema/names", {});
  store.add_texts("schema/categories", {});
  store.add_texts("classes", labels);
  labels.push_back("unknown");
  store.add_texts("policy/actions", labels);
  store.add("log_priors", log_priors_of(priors, k));
  store.add("temperature", std::vector{1.0}, {});
  store.add("n_terms", std::vector<std::int64_t>{1}, {});
  const std::string_view kind = "quadratic";
  store.add("terms/0/kind", std::vector<std::uint8_t>(kind.begin(), kind.end()));
  store.add("terms/0/columns", count_to(d));
  store.add("terms/0/classes", count_to(k));
  store.add("terms/0/owners", count_to(k));
  store.add("terms/0/log_weights", std::vector<double>(k));
  store.add("terms/0/means", std::vector(means.begin(), means.end()), {k, d});
  store.add("terms/0/whiteners", whiteners_of(covariances, d), {n_matrices, d, d});
  return Model(store.arrays);
}

}  // namespace bayesrule
