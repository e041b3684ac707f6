#include "kernels/posterior.hpp"

#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

constexpr double kScoreTie = 2e-14;  // absolute, on the log scale
constexpr double kRiskTie = 1e-13;   // relative

BAYESRULE_INLINE Vec below_top(const double* score, Vec top) {
  const Vec gap = load(score) - top;
  return gap > -kScoreTie ? Vec{} : gap;
}

void weigh(Panel scores, double scale, const double* offsets, double* top) {
  const Vec impossible = splat(-kInfinity);
  for (std::size_t row = 0; row < scores.width; row += kLanes) {
    Vec best = impossible;
    for (std::size_t k = 0; k < scores.count; ++k) {
      const Vec score = max(load(scores[k] + row) * scale + offsets[k], impossible);
      store(scores[k] + row, score);
      best = max(score, best);
    }
    store(top + row, best);
  }
}

void softmax(Panel scores, const double* top) {
  for_each_block(scores.width, [&](auto vectors, std::size_t row) {
    constexpr std::size_t V = vectors.value;
    Vec total[V] = {};
    for (std::size_t k = 0; k < scores.count; ++k) {
      unrolled<V>([&](std::size_t v) {
        const std::size_t at = row + v * kLanes;
        const Vec odds = exp(below_top(scores[k] + at, load(top + at)));
        store(scores[k] + at, odds);
        total[v] += odds;
      });
    }
    unrolled<V>([&](std::size_t v) { total[v] = 1 / total[v]; });
    for (std::size_t k = 0; k < scores.count; ++k) {
      unrolled<V>([&](std::size_t v) {
        double* cell = scores[k] + row + v * kLanes;
        store(cell, load(cell) * total[v]);
      });
    }
  });
}

// The top's own 1 stays out of the sum, so that a posterior near 1 keeps its tiny logarithm.
void log_softmax(Panel scores, const double* top) {
  for (std::size_t row = 0; row < scores.width; row += kLanes) {
    const Vec best = load(top + row);
    Vec others = {}, ties = splat(-1);
    for (std::size_t k = 0; k < scores.count; ++k) {
      const Vec gap = below_top(scores[k] + row, best);
      others += gap == 0 ? Vec{} : exp(gap);
      ties += gap == 0 ? splat(1) : Vec{};
    }
    const Vec log_total = log1p(others + ties);
    for (std::size_t k = 0; k < scores.count; ++k) {
      store(scores[k] + row, below_top(scores[k] + row, best) - log_total);
    }
  }
}

void first_top(Panel scores, const double* top, double* index) {
  for (std::size_t row = 0; row < scores.width; row += kLanes) {
    const Vec best = load(top + row);
    Vec first = {};
    for (std::size_t k = scores.count; k-- > 0;) {
      first = load(scores[k] + row) - best > -kScoreTie ? splat(static_cast<double>(k)) : first;
    }
    store(index + row, first);
  }
}

void log_sum_exp(Panel scores, const double* offsets, double* out) {
  const Vec impossible = splat(-kInfinity);
  for (std::size_t row = 0; row < scores.width; row += kLanes) {
    const auto score = [&](std::size_t k) {
      return max(load(scores[k] + row) + offsets[k], impossible);
    };
    Vec best = impossible, total = {};
    for (std::size_t k = 0; k < scores.count; ++k) best = max(score(k), best);
    if (scores.count > 1) {
      for (std::size_t k = 0; k < scores.count; ++k) total += exp(score(k) - best);
      best = abs(best) < kInfinity ? best + log(total) : best;
    }
    store(out + row, best);
  }
}

void least(Panel risks, double* index, double* risk) {
  for (std::size_t row = 0; row < risks.width; row += kLanes) {
    Vec lowest = load(risks[0] + row), chosen = {};
    for (std::size_t a = 1; a < risks.count; ++a) {
      const Vec candidate = load(risks[a] + row);
      const auto better = candidate < lowest - abs(lowest) * kRiskTie;
      lowest = better ? candidate : lowest;
      chosen = better ? splat(static_cast<double>(a)) : chosen;
    }
    store(index + row, chosen);
    store(risk + row, lowest);
  }
}

constexpr PosteriorKernels kTable = {weigh, softmax, log_softmax, first_top, log_sum_exp, least};

}  // namespace

const PosteriorKernels PosteriorKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
