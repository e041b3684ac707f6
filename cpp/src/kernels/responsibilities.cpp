#include "kernels/responsibilities.hpp"

#include "kernels/masks.hpp"
#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

// Odds of 1e-20 against the best component are far below the rounding of any moment.
constexpr double kNegligibleLogOdds = -46.0517;
// Rows of a lattice are often as near to one centre as to another; rounding must not decide.
constexpr double kTie = 1e-9;

BAYESRULE_INLINE Vec weighted(Vec log_density, Vec weight) {
  return weight > 0 ? weight * log_density : Vec{};
}

double soft(Panel scores, const double* top, const double* weights) {
  Vec log_likelihood = {};
  for_each_block(scores.width, [&](auto vectors, std::size_t row) {
    constexpr std::size_t V = vectors.value;
    Vec scale[V] = {};
    for (std::size_t c = 0; c < scores.count; ++c) {
      unrolled<V>([&](std::size_t v) {
        const std::size_t at = row + v * kLanes;
        const Vec gap = load(scores[c] + at) - load(top + at);
        const Vec odds = gap > kNegligibleLogOdds ? exp(gap) : Vec{};
        store(scores[c] + at, odds);
        scale[v] += odds;
      });
    }
    unrolled<V>([&](std::size_t v) {
      const Vec weight = load(weights + row + v * kLanes), total = max(scale[v], splat(1));
      log_likelihood += weighted(load(top + row + v * kLanes) + log(total), weight);
      scale[v] = weight / total;
    });
    for (std::size_t c = 0; c < scores.count; ++c) {
      unrolled<V>([&](std::size_t v) {
        double* cell = scores[c] + row + v * kLanes;
        store(cell, load(cell) * scale[v]);
      });
    }
  });
  return sum(log_likelihood);
}

double hard(Panel scores, const double* top, const double* weights) {
  Vec log_likelihood = {};
  for (std::size_t row = 0; row < scores.width; row += kLanes) {
    const Vec best = load(top + row);
    Vec left = load(weights + row);
    log_likelihood += weighted(best, left);
    for (std::size_t c = 0; c < scores.count; ++c) {
      const Vec taken = load(scores[c] + row) - best > -kTie ? left : Vec{};
      store(scores[c] + row, taken);
      left -= taken;
    }
  }
  return sum(log_likelihood);
}

Tally tally(const double* line, std::size_t width) {
  Vec total = {}, count = {};
  for (std::size_t row = 0; row < width; row += kLanes) {
    total += load(line + row);
    count += load(line + row) > 0 ? splat(1) : Vec{};
  }
  return {sum(total), static_cast<std::size_t>(sum(count))};
}

std::size_t find_positive(const double* line, std::size_t width, std::uint32_t* places) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < width; first += 64) {
    std::uint64_t found = 0;
    for (std::size_t at = 0; at < 64 && first + at < width; at += kLanes) {
      const std::uint64_t empty = lanes_at_most(load(line + first + at), Vec{});
      found |= (empty ^ ((1u << kLanes) - 1)) << at;
    }
    for_each_bit(found,
                 [&](std::size_t i) { places[count++] = static_cast<std::uint32_t>(first + i); });
  }
  return count;
}

constexpr ResponsibilityKernels kTable = {soft, hard, tally, find_positive};

}  // namespace

const ResponsibilityKernels ResponsibilityKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
