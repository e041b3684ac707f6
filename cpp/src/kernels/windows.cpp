#include "kernels/windows.hpp"

#include "kernels/masks.hpp"
#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

constexpr double kLog2 = kLog2High + kLog2Low;

// 2^x for x up to 1000, within kQuickError. Below -1000, and for NaN, it gives 2^-1000.
BAYESRULE_INLINE Vec quick_exp2(Vec x) {
  // The Chebyshev interpolant on [-1/2, 1/2], highest power first.
  static constexpr double kCoefficients[] = {
      1.5310079402249296e-05, 1.5403455852453838e-04, 1.3333450568000645e-03, 9.618129159402558e-03,
      5.550410941205933e-02,  0.2402265069581299,     0.6931471805459335,     1.0};
  const Vec bounded = max(x, splat(-1000));
  const Vec shifted = bounded + kRounder;
  const Vec r = bounded - (shifted - kRounder);
  Vec series = splat(1.3255224878668817e-06);
  BAYESRULE_UNROLL
  for (const double coefficient : kCoefficients) series = fma(series, r, splat(coefficient));
  return (Vec)((Bits)series + ((Bits)shifted << 52));
}

enum class Measure { squares, known_squares, largest };

// The distances from Q queries to a leaf, in lines kMostLeafPoints apart.
template <Measure kMeasure, std::size_t Q>
void measure(PointBlocks leaf, const double* const* queries, double* out) {
  for_each_block(leaf.count * kBlockPoints, [&](auto vectors, std::size_t slot) {
    constexpr std::size_t V = vectors.value;
    Vec total[Q][V];
    const double* cells[V];
    unrolled<V>([&](std::size_t v) {
      cells[v] = leaf.at(slot + v * kLanes);
      unrolled<Q>([&](std::size_t q) { total[q][v] = Vec{}; });
    });
    for (std::size_t j = 0; j < leaf.d; ++j) {
      Vec cell[V];
      unrolled<V>([&](std::size_t v) { cell[v] = load(cells[v] + j * kBlockPoints); });
      unrolled<Q>([&](std::size_t q) {
        if (kMeasure == Measure::known_squares && queries[q][j] != queries[q][j]) return;
        const Vec query = splat(queries[q][j]);
        unrolled<V>([&](std::size_t v) {
          const Vec step = cell[v] - query;
          total[q][v] = kMeasure == Measure::largest ? max(abs(step), total[q][v])
                                                     : fma(step, step, total[q][v]);
        });
      });
    }
    unrolled<Q>([&](std::size_t q) {
      unrolled<V>([&](std::size_t v) {
        store(out + q * kMostLeafPoints + slot + v * kLanes, total[q][v]);
      });
    });
  });
}

// Combines value(slot) over a line, in independent chains that hide the latency.
template <class Value, class Combine>
BAYESRULE_INLINE Vec reduce(std::size_t width, Vec start, Value value, Combine combine) {
  Vec chains[kBlock];
  unrolled<kBlock>([&](std::size_t v) { chains[v] = start; });
  for_each_block(width, [&](auto vectors, std::size_t slot) {
    unrolled<vectors.value>(
        [&](std::size_t v) { chains[v] = combine(value(slot + v * kLanes), chains[v]); });
  });
  unrolled<kBlock - 1>([&](std::size_t v) { chains[0] = combine(chains[v + 1], chains[0]); });
  return chains[0];
}

template <class Value>
BAYESRULE_INLINE double sum_over(std::size_t width, Value value) {
  return sum(reduce(width, Vec{}, value, [](Vec a, Vec b) { return a + b; }));
}

// Adds 2^exponent(slot) for each slot. `line` is room for the exponents.
template <class Exponent>
BAYESRULE_INLINE void add_powers(const WindowShape& shape, std::size_t width, double* line,
                                 PartialSum& partial, Exponent exponent) {
  const auto keep = [&](std::size_t slot) {
    const Vec own = exponent(slot);
    store(line + slot, own);
    return own;
  };
  const Vec tops = reduce(width, splat(-kInfinity), keep, [](Vec a, Vec b) { return max(a, b); });
  constexpr unsigned kAll = (1u << kLanes) - 1;
  if (lanes_at_most(tops, splat(partial.cutoff)) == kAll) return;
  constexpr double kHeadroom = 256;
  if (lanes_at_most(tops, splat(partial.shift + kHeadroom)) != kAll) {
    const double top = largest(tops);
    if (partial.total > 0) partial.total *= exp(splat((partial.shift - top) * kLog2))[0];
    partial.shift = top;
  }
  const Vec shift = splat(partial.shift);
  partial.total +=
      shape.precise
          ? sum_over(width,
                     [&](std::size_t slot) { return exp((load(line + slot) - shift) * kLog2); })
          : sum_over(width,
                     [&](std::size_t slot) { return quick_exp2(load(line + slot) - shift); });
  const auto floor_log = (__builtin_bit_cast(std::int64_t, partial.total) >> 52) - 1023;
  const double cutoff = partial.shift + (static_cast<double>(floor_log) + shape.log_tolerance);
  // Far enough out, rounding would lift the cutoff to the shift itself.
  if (cutoff > partial.cutoff && cutoff != partial.shift) partial.cutoff = cutoff;
}

// Turns a line of distances into windows, and adds them up.
void add_line(const WindowShape& shape, double* line, std::size_t width, const double* weights,
              std::size_t n_gaps, PartialSum& partial) {
  for (std::size_t slot = 0; shape.leave_out_copies && slot < width; slot += kLanes) {
    store(line + slot, load(line + slot) == 0 ? splat(kInfinity) : load(line + slot));
  }
  const Vec slope = splat(-shape.sharpness);
  const auto height = [&](std::size_t slot) { return fma(load(line + slot), slope, splat(1)); };
  if (shape.window == Window::gaussian) {
    add_powers(shape, width, line, partial, [&](std::size_t slot) {
      return fma(load(line + slot), slope, load(weights + slot));
    });
  } else if (shape.window == Window::box) {
    partial.shift = 0;
    partial.total += sum_over(
        width, [&](std::size_t slot) { return height(slot) >= 0 ? load(weights + slot) : Vec{}; });
  } else if (n_gaps == 0) {
    partial.shift = 0;
    partial.total += sum_over(
        width, [&](std::size_t slot) { return max(height(slot), Vec{}) * load(weights + slot); });
  } else {
    const double power = 1 + static_cast<double>(n_gaps) / 2;
    add_powers(shape, width, line, partial, [&](std::size_t slot) {
      return (log(max(height(slot), Vec{})) * power + log(load(weights + slot))) / kLog2;
    });
  }
}

void add_leaf(const WindowShape& shape, PointBlocks leaf, const double* weights,
              const double* queries, const std::uint32_t* chosen, std::size_t n_chosen, bool gaps,
              PartialSum* sums) {
  constexpr std::size_t kQueries = 4;
  alignas(64) double lines[kQueries * kMostLeafPoints];
  const auto add = [&](auto count, std::size_t first) {
    constexpr std::size_t Q = count.value;
    const double* rows[Q];
    unrolled<Q>([&](std::size_t q) { rows[q] = queries + chosen[first + q] * leaf.d; });
    const auto as = shape.window == Window::box ? measure<Measure::largest, Q>
                    : gaps                      ? measure<Measure::known_squares, Q>
                                                : measure<Measure::squares, Q>;
    as(leaf, rows, lines);
    for (std::size_t q = 0; q < Q; ++q) {
      std::size_t n_gaps = shape.absent;
      for (std::size_t j = 0; gaps && j < leaf.d; ++j) n_gaps += rows[q][j] != rows[q][j];
      add_line(shape, lines + q * kMostLeafPoints, leaf.count * kBlockPoints, weights, n_gaps,
               sums[chosen[first + q]]);
    }
  };
  std::size_t first = 0;
  for (; first + kQueries <= n_chosen; first += kQueries) add(Count<kQueries>{}, first);
  for (; first < n_chosen; ++first) add(Count<1>{}, first);
}

double series(const double* centres, const double* coefficients, std::size_t pitch, double x) {
  constexpr double kFarthest = 30;  // Beyond it a cell adds nothing, and the powers stay finite.
  Vec total = {};
  for (std::size_t cell = 0; cell < kSeriesCells; cell += kLanes) {
    const Vec t = min(max(x - load(centres + cell), splat(-kFarthest)), splat(kFarthest));
    const Vec square = t * t;
    Vec even = {}, odd = {};
    unrolled<kSeriesTerms / 2>([&](std::size_t step) {
      const double* pair = coefficients + (kSeriesTerms - 2 - 2 * step) * pitch + cell;
      even = fma(even, square, load(pair));
      odd = fma(odd, square, load(pair + pitch));
    });
    total = fma(fma(odd, t, even), quick_exp2(square * (-0.5 / kLog2)), total);
  }
  return sum(total);
}

constexpr WindowKernels kTable = {add_leaf, series};

}  // namespace

const WindowKernels WindowKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
