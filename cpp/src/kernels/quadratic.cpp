#include "kernels/quadratic.hpp"

#include "kernels/linear.hpp"
#include "kernels/math.hpp"
#include "runtime/scratch.hpp"

namespace bayesrule::internal {
namespace {

// Calls emit(i, v, z) with each coordinate i of whitener (x - mean), for V vectors of rows.
// Four coordinates at a time centre their own columns, and keep them in `centred` for the rest.
template <std::size_t V, class Emit>
BAYESRULE_INLINE void whiten_block(Selection x, std::size_t row, const double* mean,
                                   const double* whitener, Vec* centred, Emit emit) {
  const std::size_t d = x.count;
  for_each_four(d, [&](auto outputs, std::size_t i) __attribute__((always_inline)) {
    constexpr std::size_t N = outputs.value;
    const double* factor = whitener + i * d;
    Vec z[N][V] = {}, cell[V];
    const auto add = [&](std::size_t n, std::size_t j) {
      const Vec weight = splat(factor[n * d + j]);
      unrolled<V>([&](std::size_t v) { z[n][v] = fma(weight, cell[v], z[n][v]); });
    };
    for (std::size_t j = 0; j < i; ++j) {
      unrolled<V>([&](std::size_t v) { cell[v] = centred[j * V + v]; });
      unrolled<N>([&](std::size_t n) { add(n, j); });
    }
    unrolled<N>([&](std::size_t own) __attribute__((always_inline)) {
      const std::size_t j = i + own;
      const double* column = x[j] + row;
      const Vec centre = splat(mean[j]);
      unrolled<V>([&](std::size_t v) {
        centred[j * V + v] = cell[v] = load(column + v * kLanes) - centre;
      });
      unrolled<N>([&](std::size_t n) {
        if (n >= own) add(n, j);
      });
      unrolled<V>([&](std::size_t v) { emit(j, v, z[own][v]); });
    });
  });
}

void triangular(Selection x, const double* mean, const double* whitener, double* out) {
  Scratch scratch;
  Vec* centred = scratch.take<Vec>(x.count * kBlock);
  for_each_block(x.panel.width, [&](auto vectors, std::size_t row) {
    constexpr std::size_t V = vectors.value;
    Vec q[V] = {};
    whiten_block<V>(x, row, mean, whitener, centred,
                    [&](std::size_t, std::size_t v, Vec z) { q[v] = fma(z, z, q[v]); });
    unrolled<V>([&](std::size_t v) { store(out + row + v * kLanes, q[v]); });
  });
}

void whiten(Selection x, const double* mean, const double* whitener, Panel out) {
  Scratch scratch;
  Vec* centred = scratch.take<Vec>(x.count * kBlock);
  for_each_block(x.panel.width, [&](auto vectors, std::size_t row) {
    whiten_block<vectors.value>(
        x, row, mean, whitener, centred,
        [&](std::size_t i, std::size_t v, Vec z) { store(out[i] + row + v * kLanes, z); });
  });
}

template <bool kGaps>
BAYESRULE_INLINE void diagonal_as(Selection x, const double* mean, const double* whitener,
                                  const double* log_whitener, double* out, double* lost) {
  for_each_block(x.panel.width, [&](auto vectors, std::size_t row) {
    constexpr std::size_t V = vectors.value;
    Vec q[V] = {}, logs[V] = {};
    for (std::size_t j = 0; j < x.count; ++j) {
      unrolled<V>([&](std::size_t v) {
        const Vec cell = load(x[j] + row + v * kLanes);
        Vec z = (cell - mean[j]) * whitener[j];
        if constexpr (kGaps) {
          z = cell == cell ? z : Vec{};
          logs[v] = cell == cell ? logs[v] : logs[v] + log_whitener[j];
        }
        q[v] = fma(z, z, q[v]);
      });
    }
    unrolled<V>([&](std::size_t v) {
      store(out + row + v * kLanes, q[v]);
      if constexpr (kGaps) store(lost + row + v * kLanes, logs[v]);
    });
  });
}

void diagonal(Selection x, const double* mean, const double* whitener, double* out) {
  diagonal_as<false>(x, mean, whitener, nullptr, out, nullptr);
}

void student_columns(Selection x, const double* mean, const double* whitener, const double* dof,
                     const double* constants, double* out) {
  for_each_block(x.panel.width, [&](auto vectors, std::size_t row) {
    constexpr std::size_t V = vectors.value;
    Vec total[V] = {};
    for (std::size_t j = 0; j < x.count; ++j) {
      const double inverse_dof = 1 / dof[j], power = -(dof[j] + 1) / 2;
      unrolled<V>([&](std::size_t v) {
        const Vec cell = load(x[j] + row + v * kLanes);
        const Vec z = (cell - mean[j]) * whitener[j];
        const Vec density = fma(log1p(z * z * inverse_dof), splat(power), splat(constants[j]));
        total[v] += cell == cell ? density : Vec{};
      });
    }
    unrolled<V>([&](std::size_t v) { store(out + row + v * kLanes, total[v]); });
  });
}

// A lower triangle of m by m vectors: one small matrix for each lane.
struct Triangle {
  Vec* data;
  std::size_t m;

  Vec* operator[](std::size_t a) const { return data + a * (a + 1) / 2; }
};

// Replaces a matrix by its Cholesky factor, but with reciprocals on the diagonal. Returns the log
// of the factor's determinant.
Vec factorise(Triangle l) {
  Vec log_det = {};
  for (std::size_t a = 0; a < l.m; ++a) {
    for (std::size_t b = a; b < l.m; ++b) {
      Vec rest = l[b][a];
      for (std::size_t c = 0; c < a; ++c) rest = fma(-l[b][c], l[a][c], rest);
      if (b == a) log_det = fma(log(rest), splat(0.5), log_det);
      l[b][a] = b == a ? 1 / sqrt(rest) : rest * l[a][a];
    }
  }
  return log_det;
}

// Solves L y = y in place, for the entries from `first` on; those before it must be zero.
BAYESRULE_INLINE void solve_lower(Triangle l, std::size_t first, Vec* y) {
  for (std::size_t a = first; a < l.m; ++a) {
    for (std::size_t b = first; b < a; ++b) y[a] = fma(-l[a][b], y[b], y[a]);
    y[a] *= l[a][a];
  }
}

// The same for L L' y = y.
void solve(Triangle l, std::size_t first, Vec* y) {
  solve_lower(l, first, y);
  for (std::size_t a = l.m; a-- > first;) {
    y[a] *= l[a][a];
    for (std::size_t b = first; b < a; ++b) y[b] = fma(-l[a][b], y[a], y[b]);
  }
}

// The gaps' expectation is mean[M] - A[M, M]^-1 (A r)[M], where r is x - mean, or 0 in a gap.
// Each lane has its own M; lanes with fewer gaps are padded with the identity.
void fill(Selection x, Gaps gaps, const double* mean, const double* precision, Selection filled,
          double* lost, const GapSums& sums) {
  const std::size_t d = x.count, width = x.panel.width;
  for (std::size_t j = 0; j < d; ++j) {
    for (std::size_t row = 0; row < width; row += kLanes) {
      const Vec cell = load(x[j] + row);
      store(filled[j] + row, cell == cell ? cell : splat(mean[j]));
    }
  }
  Scratch scratch;
  const Panel pull = {scratch.take<double>(d * x.panel.pitch), d, width, x.panel.pitch};
  LinearKernels::BAYESRULE_ISA.affine(filled, mean, precision, nullptr, pull, nullptr);

  for (std::size_t row = 0; row < width; row += kLanes) {
    const std::uint32_t* counts = gaps.counts + row;
    const auto gaps_of = [&](std::size_t lane) { return gaps.columns + (row + lane) * d; };
    std::size_t m = 0;
    unrolled<kLanes>([&](std::size_t lane) { m = counts[lane] > m ? counts[lane] : m; });

    Scratch block_scratch;
    const Triangle block = {block_scratch.take<Vec>(m * (m + 1) / 2), m};
    Vec* y = block_scratch.take<Vec>(m);
    for (std::size_t a = 0; a < m; ++a) {
      for (std::size_t b = 0; b < a; ++b) block[a][b] = Vec{};
      block[a][a] = splat(1);
      y[a] = Vec{};
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const std::uint32_t* gap = gaps_of(lane);
      for (std::size_t a = 0; a < counts[lane]; ++a) {
        for (std::size_t b = 0; b <= a; ++b) block[a][b][lane] = precision[gap[a] * d + gap[b]];
        y[a][lane] = pull[gap[a]][row + lane];
      }
    }
    store(lost + row, factorise(block));
    solve(block, 0, y);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      for (std::size_t a = 0; a < counts[lane]; ++a) {
        filled[gaps_of(lane)[a]][row + lane] -= y[a][lane];
      }
    }

    for (std::size_t k = 0; k < sums.forms.count; ++k) {
      for (std::size_t a = 0; a < m; ++a) {
        Vec entries;
        unrolled<kLanes>([&](std::size_t lane) {
          entries[lane] = sums.vectors[k * d + (a < counts[lane] ? gaps_of(lane)[a] : 0)];
        });
        y[a] =
            __builtin_convertvector((Lanes<std::int32_t>)load(counts), Vec) > static_cast<double>(a)
                ? entries
                : Vec{};
      }
      solve_lower(block, 0, y);
      Vec form = {};
      for (std::size_t a = 0; a < m; ++a) form = fma(y[a], y[a], form);
      store(sums.forms[k] + row, form);
    }

    for (std::size_t b = 0; sums.scatter && b < m; ++b) {
      for (std::size_t a = b; a < m; ++a) y[a] = a == b ? load(sums.weights + row) : Vec{};
      solve(block, b, y);
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const std::uint32_t* gap = gaps_of(lane);
        for (std::size_t a = b; a < counts[lane]; ++a) {
          sums.scatter[x.lines[gap[a]] * x.panel.count + x.lines[gap[b]]] += y[a][lane];
        }
      }
    }
  }
}

void precision(const double* whitener, std::size_t d, double* out) {
  for (std::size_t a = 0; a < d; ++a) {
    double* line = out + a * d;
    for (std::size_t b = 0; b <= a; ++b) line[b] = 0;
    for (std::size_t i = a; i < d; ++i) {
      const double* factor = whitener + i * d;
      const double weight = factor[a];
      for (std::size_t b = 0; b <= a; ++b) line[b] += weight * factor[b];
    }
    for (std::size_t b = 0; b < a; ++b) out[b * d + a] = line[b];
  }
}

constexpr QuadraticKernels kTable = {triangular,      whiten, diagonal, diagonal_as<true>,
                                     student_columns, fill,   precision};

}  // namespace

const QuadraticKernels QuadraticKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
