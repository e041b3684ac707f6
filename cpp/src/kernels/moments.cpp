// Chan, Golub and LeVeque's update adds to the scatter both the panel's own and the term
// delta delta' n_old n_new / n, where delta is the difference of the means. Centring the panel on
// old mean + delta (1 - sqrt(n_old / n)) gives both in one product. All differences are taken from
// the old mean, or at first from a row, so a constant column has exactly no scatter.
#include "kernels/moments.hpp"

#include "kernels/simd.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule::internal {
namespace {

template <class Term>
BAYESRULE_INLINE double sum_of(std::size_t width, Term term) {
  return sum_over(width, [&](Vec total, std::size_t row) { return total + term(row); });
}

double first_known(const double* x, const double* weights, std::size_t width) {
  for (std::size_t row = 0; row < width; ++row) {
    if (weights[row] > 0 && x[row] == x[row]) return x[row];
  }
  return 0;
}

// Adds the dot products of N lines from i on with M lines from j on, below the diagonal.
template <std::size_t N, std::size_t M, bool kOnDiagonal>
BAYESRULE_INLINE void add_dots(Panel c, std::size_t i, std::size_t j, double* scatter) {
  Vec dot[N][M] = {};
  for (std::size_t row = 0; row < c.width; row += kLanes) {
    Vec right[M];
    unrolled<M>([&](std::size_t m) { right[m] = load(c[j + m] + row); });
    unrolled<N>([&](std::size_t n) {
      const Vec left = kOnDiagonal ? right[n % M] : load(c[i + n] + row);
      unrolled<M>([&](std::size_t m) {
        if (!kOnDiagonal || m <= n) dot[n][m] = fma(left, right[m], dot[n][m]);
      });
    });
  }
  unrolled<N>([&](std::size_t n) {
    unrolled<M>([&](std::size_t m) {
      if (!kOnDiagonal || m <= n) scatter[(i + n) * c.count + j + m] += sum(dot[n][m]);
    });
  });
}

void add_products(Panel c, double* scatter) {
  for_each_four(c.count, [&](auto lines, std::size_t i) {
    constexpr std::size_t N = lines.value;
    add_dots<N, N, true>(c, i, i, scatter);
    for_each_four(i, [&](auto others, std::size_t j) {
      constexpr std::size_t M = others.value, kFirst = M < kBlock ? M : kBlock;
      add_dots<N, kFirst, false>(c, i, j, scatter);
      if constexpr (M > kFirst) add_dots<N, M - kFirst, false>(c, i, j + kFirst, scatter);
    });
  });
}

void add_joint(Panel x, const double* weights, double* weight, double* mean, double* scatter) {
  const double added = sum_of(x.width, [&](std::size_t row) { return load(weights + row); });
  if (added == 0) return;
  const double total = *weight + added, pull = 1 - __builtin_sqrt(*weight / total);

  Scratch scratch;
  const Panel centred = {scratch.take<double>(x.count * x.pitch), x.count, x.width, x.pitch};
  double* roots = scratch.take<double>(x.width);
  for (std::size_t row = 0; row < x.width; row += kLanes) {
    store(roots + row, sqrt(load(weights + row)));
  }
  for (std::size_t j = 0; j < x.count; ++j) {
    const double origin = *weight > 0 ? mean[j] : first_known(x[j], weights, x.width);
    const double moment = sum_of(x.width, [&](std::size_t row) {
      return (load(x[j] + row) - origin) * load(weights + row);
    });
    const double shift = moment / added * pull;
    for (std::size_t row = 0; row < x.width; row += kLanes) {
      store(centred[j] + row, (load(x[j] + row) - origin - shift) * load(roots + row));
    }
    mean[j] = origin + moment / total;
  }
  add_products(centred, scatter);
  *weight = total;
}

// One column's update, over the rows in which it is known.
void add_known(const double* x, const double* weights, std::size_t width, double& weight,
               double& mean, double& scatter) {
  const auto known_sum = [&](auto term) {
    return sum_of(width, [&](std::size_t row) {
      const Vec cell = load(x + row);
      return cell == cell ? term(cell, load(weights + row)) : Vec{};
    });
  };
  const double added = known_sum([](Vec, Vec w) { return w; });
  if (added == 0) return;
  const double total = weight + added, origin = weight > 0 ? mean : first_known(x, weights, width);
  const double moment = known_sum([&](Vec cell, Vec w) { return (cell - origin) * w; });
  const double shift = moment / added * (1 - __builtin_sqrt(weight / total));
  scatter += known_sum([&](Vec cell, Vec w) {
    const Vec centred = cell - origin - shift;
    return centred * w * centred;
  });
  mean = origin + moment / total;
  weight = total;
}

// One pass gives the sums about the old mean. Where a gap spoils them, or moving them to the new
// mean would cancel more than a few bits, add_known takes the column instead.
void add_by_column(Panel x, const double* weights, double* weight, double* mean, double* scatter) {
  const double added = sum_of(x.width, [&](std::size_t row) { return load(weights + row); });
  if (added == 0) return;
  for_each_four(x.count, [&](auto lines, std::size_t first) {
    constexpr std::size_t N = lines.value;
    Vec moments[N] = {}, squares[N] = {};
    for (std::size_t row = 0; row < x.width; row += kLanes) {
      unrolled<N>([&](std::size_t n) {
        const Vec step = load(x[first + n] + row) - mean[first + n],
                  weighted = step * load(weights + row);
        moments[n] += weighted;
        squares[n] = fma(weighted, step, squares[n]);
      });
    }
    unrolled<N>([&](std::size_t n) {
      const std::size_t j = first + n;
      const double moment = sum(moments[n]), square = sum(squares[n]);
      const double move = moment / (weight[j] + added), gain = square - moment * move;
      if (weight[j] == 0 || !(gain * 16 >= square && square < kInfinity)) {
        return add_known(x[j], weights, x.width, weight[j], mean[j], scatter[j]);
      }
      weight[j] += added;
      mean[j] += move;
      scatter[j] += gain;
    });
  });
}

constexpr MomentKernels kTable = {add_joint, add_by_column};

}  // namespace

const MomentKernels MomentKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
