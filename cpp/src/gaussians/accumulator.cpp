#include "gaussians/accumulator.hpp"

#include "kernels/moments.hpp"
#include "runtime/dispatch.hpp"

namespace bayesrule::internal {
namespace {

std::size_t scatter_size(std::size_t n_groups, std::size_t d, Scatter form) {
  return d * (form == Scatter::diagonal ? n_groups : form == Scatter::pooled ? d : n_groups * d);
}

}  // namespace

Accumulator::Accumulator(std::size_t n_groups, std::size_t d, Scatter form)
    : n_groups_(n_groups),
      d_(d),
      form_(form),
      moments_{std::vector<double>(form == Scatter::diagonal ? n_groups * d : n_groups),
               std::vector<double>(n_groups * d),
               std::vector<double>(scatter_size(n_groups, d, form))} {}

std::size_t Accumulator::bytes(std::size_t n_groups, std::size_t d, Scatter form) {
  return (2 * n_groups * d + scatter_size(n_groups, d, form)) * sizeof(double);
}

double* Accumulator::scatter(std::size_t group) {
  return moments_.scatter.data() + (form_ == Scatter::pooled ? 0 : scatter_size(group, d_, form_));
}

void Accumulator::add(std::size_t group, Panel x, const double* weights) {
  const auto& kernel = kernels<MomentKernels>();
  double* mean = moments_.means.data() + group * d_;
  if (form_ == Scatter::diagonal) {
    kernel.add_by_column(x, weights, moments_.weights.data() + group * d_, mean, scatter(group));
  } else {
    kernel.add_joint(x, weights, &moments_.weights[group], mean, scatter(group));
  }
}

void Accumulator::merge(const Accumulator& other) {
  for (std::size_t i = 0; i < moments_.scatter.size(); ++i) {
    moments_.scatter[i] += other.moments_.scatter[i];
  }
  // Each weight belongs to a group of n columns, whose scatter is n by n.
  const std::size_t n = form_ == Scatter::diagonal ? 1 : d_;
  std::vector<double> delta(n);
  for (std::size_t g = 0; g < moments_.weights.size(); ++g) {
    const double own = moments_.weights[g], added = other.moments_.weights[g];
    if (added == 0) continue;
    const double share = added / (own + added);
    double* mean = moments_.means.data() + g * n;
    double* sums = form_ == Scatter::diagonal ? &moments_.scatter[g] : scatter(g);
    for (std::size_t i = 0; i < n; ++i) {
      delta[i] = other.moments_.means[g * n + i] - mean[i];
      mean[i] += delta[i] * share;
      for (std::size_t j = 0; j <= i; ++j) sums[i * n + j] += own * share * delta[i] * delta[j];
    }
    moments_.weights[g] = own + added;
  }
}

Moments Accumulator::total(std::vector<Accumulator> shards) {
  Accumulator& all = shards.front();
  for (std::size_t shard = 1; shard < shards.size(); ++shard) all.merge(shards[shard]);
  const std::size_t d = all.d_;
  const std::size_t n_matrices =
      all.form_ == Scatter::full ? all.n_groups_ : all.form_ == Scatter::pooled;
  for (std::size_t g = 0; g < n_matrices; ++g) {
    double* sums = all.scatter(g);
    for (std::size_t i = 0; i < d; ++i) {
      for (std::size_t j = 0; j < i; ++j) sums[j * d + i] = sums[i * d + j];
    }
  }
  return std::move(all.moments_);
}

}  // namespace bayesrule::internal
