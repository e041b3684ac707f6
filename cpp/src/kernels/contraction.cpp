#include "kernels/contraction.hpp"

#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

void indicate(const std::int32_t* codes, Semiring semiring, Panel out) {
  const bool logs = semiring != Semiring::sum;
  const Vec one = splat(logs ? 0 : 1), zero = splat(logs ? -kInfinity : 0);
  for (std::size_t row = 0; row < out.width; row += kLanes) {
    const Vec code = __builtin_convertvector(load(codes + row), Vec);
    const Vec otherwise = code == static_cast<double>(out.count) ? one : zero;
    Vec state = {};
    for (std::size_t line = 0; line < out.count; ++line, state += 1) {
      store(out[line] + row, code == state ? one : otherwise);
    }
  }
}

// The summands of one cell of the result, from some row on.
template <bool kShared>
struct Summands {
  BAYESRULE_INLINE std::size_t left_at(std::size_t i) const {
    return static_cast<std::size_t>(cell.left + of.inner[i].left) * of.width + row;
  }
  BAYESRULE_INLINE std::size_t right_at(std::size_t i) const {
    const auto index = static_cast<std::size_t>(cell.right + of.inner[i].right);
    return kShared ? index : index * of.width + row;
  }
  BAYESRULE_INLINE Vec left(std::size_t i, std::size_t v = 0) const {
    return load(of.left + left_at(i) + v * kLanes);
  }
  BAYESRULE_INLINE Vec right(std::size_t i, std::size_t v = 0) const {
    return kShared ? splat(of.right[right_at(i)]) : load(of.right + right_at(i) + v * kLanes);
  }

  BAYESRULE_INLINE Vec top() const {
    Vec best = splat(-kInfinity);
    for (std::size_t i = 0; i < of.n_inner; ++i) best = max(left(i) + right(i), best);
    return best;
  }
  BAYESRULE_INLINE Vec log_sum() const {
    if (of.n_inner == 1) return top();
    const Vec shift = max(top(), splat(-1e300));
    Vec total = {};
    for (std::size_t i = 0; i < of.n_inner; ++i) total += exp(left(i) + right(i) - shift);
    return shift + log(total);
  }

  const Contraction& of;
  CellPair cell;
  std::size_t row;
};

// Up to four cells at a time share each load of the left factor.
template <bool kShared>
void sum_products(const Contraction& given, double* result) {
  for_each_block(given.width, [&](auto vectors, std::size_t row) {
    for_each_four(given.n_outer / given.period, [&](auto cells, std::size_t first) {
      const Contraction step = given;  // Copies that no store can alias stay in registers.
      double* const out = result;
      constexpr std::size_t V = decltype(vectors)::value, N = cells.value;
      for (std::size_t o = first * step.period; o < (first + 1) * step.period; ++o) {
        const auto terms = [&](std::size_t n) {
          return Summands<kShared>{step, step.outer[o + n * step.period], row};
        };
        Vec total[N][V];
        unrolled<N>(
            [&](std::size_t n) { unrolled<V>([&](std::size_t v) { total[n][v] = Vec{}; }); });
        for (std::size_t i = 0; i < step.n_inner; ++i) {
          Vec left[V];
          unrolled<V>([&](std::size_t v) { left[v] = terms(0).left(i, v); });
          unrolled<N>([&](std::size_t n) {
            unrolled<V>([&](std::size_t v) {
              total[n][v] = fma(left[v], terms(n).right(i, v), total[n][v]);
            });
          });
        }
        unrolled<N>([&](std::size_t n) {
          double* to = out + (o + n * step.period) * step.width + row;
          unrolled<V>([&](std::size_t v) { store(to + v * kLanes, total[n][v]); });
        });
      }
    });
  });
}

template <bool kShared>
void contract_as(const Contraction& step, Semiring semiring, double* out) {
  if (semiring == Semiring::sum) return sum_products<kShared>(step, out);
  for (std::size_t o = 0; o < step.n_outer; ++o) {
    for (std::size_t row = 0; row < step.width; row += kLanes) {
      const Summands<kShared> terms = {step, step.outer[o], row};
      store(out + o * step.width + row,
            semiring == Semiring::log_max ? terms.top() : terms.log_sum());
    }
  }
}

void contract(const Contraction& step, Semiring semiring, double* out) {
  (step.right_is_shared ? contract_as<true> : contract_as<false>)(step, semiring, out);
}

void distribute(const Contraction& given, Semiring semiring, const double* mass, double* to_left,
                double* to_right) {
  const Contraction step = given;
  for (std::size_t o = 0; o < step.n_outer; ++o) {
    for (std::size_t row = 0; row < step.width; row += kLanes) {
      const Summands<false> terms = {step, step.outer[o], row};
      const auto give = [&](auto share_of) {
        for (std::size_t i = 0; i < step.n_inner; ++i) {
          const Vec share = share_of(terms.left(i), terms.right(i));
          double *left = to_left + terms.left_at(i), *right = to_right + terms.right_at(i);
          store(left, load(left) + share);
          store(right, load(right) + share);
        }
      };
      Vec whole = load(mass + o * step.width + row);
      if (step.n_inner == 1) {
        give([&](Vec, Vec) { return whole; });
      } else if (semiring == Semiring::sum) {
        Vec total = {};
        for (std::size_t i = 0; i < step.n_inner; ++i) {
          total = fma(terms.left(i), terms.right(i), total);
        }
        const Vec ratio = total > 0 ? whole / total : Vec{};
        give([&](Vec left, Vec right) { return left * right * ratio; });
      } else if (semiring == Semiring::log_sum) {
        const Vec total = max(terms.log_sum(), splat(-1e300));
        give([&](Vec left, Vec right) { return whole * exp(left + right - total); });
      } else {
        const Vec top = terms.top();
        give([&](Vec left, Vec right) {
          const Vec share = left + right == top ? whole : Vec{};
          whole -= share;
          return share;
        });
      }
    }
  }
}

void rescale(Panel factor, double* exponents, double* least) {
  for (std::size_t row = 0; row < factor.width; row += kLanes) {
    Vec top = {};
    for (std::size_t line = 0; line < factor.count; ++line) {
      top = max(load(factor[line] + row), top);
    }
    const Bits biased = (Bits)(top > 0 ? top : splat(1)) >> 52;
    const Vec scale = (Vec)((2046 - biased) << 52);
    Vec smallest = load(least + row);
    for (std::size_t line = 0; line < factor.count; ++line) {
      const Vec cell = load(factor[line] + row), scaled = cell * scale;
      store(factor[line] + row, scaled);
      smallest = cell > 0 ? min(scaled, smallest) : smallest;
    }
    store(least + row, smallest);
    const Vec power = (Vec)(biased | (Bits)splat(kRounder)) - (kRounder + 1023);
    store(exponents + row, load(exponents + row) + power);
  }
}

void take_logs(Panel factor, const double* exponents) {
  for (std::size_t line = 0; line < factor.count; ++line) {
    for (std::size_t row = 0; row < factor.width; row += kLanes) {
      double* x = factor[line] + row;
      store(x, fma(load(exponents + row), splat(kLog2High + kLog2Low), log(load(x))));
    }
  }
}

constexpr ContractionKernels kTable = {indicate, contract, distribute, rescale, take_logs};

}  // namespace

const ContractionKernels ContractionKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
