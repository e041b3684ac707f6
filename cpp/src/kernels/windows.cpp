#include "kernels/windows.hpp"

#include "kernels/masks.hpp"
#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

constexpr double kLog2 = kLog2High + kLog2Low;

// totals += 2^x for x up to 1000, within kQuickError. Below -1000, and for NaN, x counts as -1000.
// The polynomials are Chebyshev interpolants, taken a step at a time to hide their latency.
template <std::size_t N>
BAYESRULE_INLINE void add_exp2(Vec (&totals)[N], const Vec (&x)[N]) {
  Vec r[N], scale[N], series[N];
#if defined(__AVX512F__)
  // 2^x = 2^floor(x) 2^(i / 16) 2^r, with r in [0, 1 / 16).
  constexpr double kSeries[] = {0.009828930860810502, 0.055492537316250035, 0.24022676568057053,
                                0.6931471785371542, 1.0000000000025289};
  unrolled<N>([&](std::size_t i) {
    constexpr Vec kLow = {1.0,
                          1.0442737824274138,
                          1.0905077326652577,
                          1.1387886347566916,
                          1.189207115002721,
                          1.241857812073484,
                          1.2968395546510096,
                          1.3542555469368927};
    constexpr int kDown = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
    constexpr __mmask8 kAll = 0xff;  // GCC 12 warns of the unmasked forms' undefined operand.
    const Vec bounded = _mm512_maskz_max_pd(kAll, x[i], splat(-1000));
    const Vec sixteenths = _mm512_maskz_add_round_pd(kAll, bounded, splat(kRounder / 16), kDown);
    const Vec step = _mm512_permutex2var_pd(kLow, (__m512i)sixteenths, kLow * 1.4142135623730951);
    r[i] = _mm512_maskz_reduce_pd(kAll, bounded, 4 << 4 | kDown);
    scale[i] = _mm512_maskz_scalef_pd(kAll, step, bounded);
  });
#else
  // 2^x = 2^n 2^r, with r in [-1 / 2, 1 / 2].
  constexpr double kSeries[] = {
      1.3255224878668817e-06, 1.5310079402249296e-05, 1.5403455852453838e-04,
      1.3333450568000645e-03, 9.618129159402558e-03,  5.550410941205933e-02,
      0.2402265069581299,     0.6931471805459335,     1.0};
  unrolled<N>([&](std::size_t i) {
    const Vec bounded = max(x[i], splat(-1000)), shifted = bounded + (kRounder + 1023);
    r[i] = bounded - (shifted - (kRounder + 1023));
    scale[i] = (Vec)((Bits)shifted << 52);
  });
#endif
  unrolled<N>([&](std::size_t i) { series[i] = splat(kSeries[0]); });
  unrolled<sizeof kSeries / sizeof(double) - 1>([&](std::size_t p) {
    unrolled<N>([&](std::size_t i) { series[i] = fma(series[i], r[i], splat(kSeries[p + 1])); });
  });
  unrolled<N>([&](std::size_t i) { totals[i] = fma(series[i], scale[i], totals[i]); });
}

// One query's heights over a leaf: the log of a Gaussian window and its weight, or for the others
// 1 - sharpness r.
struct Line {
  Vec top;
  double heights[kMostLeafPoints];
};

// A few queries.
template <std::size_t Q>
struct Group {
  const double* cells[Q];
  double lengths[Q];
  PartialSum* sums[Q];
};

// Calls take(slot, each query's heights) for each vector of the leaf, in order.
template <Measure kMeasure, std::size_t Q, class Take>
BAYESRULE_INLINE void for_each_height(const WindowShape& shape, WindowLeaf leaf,
                                      const Group<Q>& queries, Take take) {
  constexpr bool kProducts = kMeasure == Measure::products;
  const Vec slope = splat(shape.sharpness * (kProducts ? 2 : -1));
  const bool gaussian = shape.window == Window::gaussian, leave_out = shape.leave_out_copies;
  const auto find = [&](auto vectors, std::size_t slot) __attribute__((always_inline)) {
    constexpr std::size_t V = vectors.value;
    Vec total[Q][V];
    const double* cells[V];
    unrolled<V>([&](std::size_t v) {
      cells[v] = leaf.points.at(slot + v * kLanes);
      const Vec half = kProducts ? load(leaf.lengths + slot + v * kLanes) * -0.5 : Vec{};
      unrolled<Q>(
          [&](std::size_t q) { total[q][v] = kProducts ? half - queries.lengths[q] / 2 : half; });
    });
    std::size_t j = 0;
    do {
      Vec cell[V];
      unrolled<V>([&](std::size_t v) { cell[v] = load(cells[v] + j * kBlockPoints); });
      unrolled<Q>([&](std::size_t q) {
        const Vec query = splat(queries.cells[q][j]);
        if (kMeasure == Measure::known_squares && query[0] != query[0]) return;
        unrolled<V>([&](std::size_t v) {
          const Vec step = cell[v] - query;
          total[q][v] = kProducts                      ? fma(query, cell[v], total[q][v])
                        : kMeasure == Measure::largest ? max(abs(step), total[q][v])
                                                       : fma(step, step, total[q][v]);
        });
      });
    } while (++j < leaf.points.d);
    unrolled<V>([&](std::size_t v) __attribute__((always_inline)) {
      const Vec base = kProducts || gaussian ? load(leaf.weights + slot + v * kLanes) : splat(1);
      Vec heights[Q];
      unrolled<Q>([&](std::size_t q) { heights[q] = fma(total[q][v], slope, base); });
      if (!kProducts && leave_out) {
        unrolled<Q>(
            [&](std::size_t q) { heights[q] = total[q][v] == 0 ? splat(-kInfinity) : heights[q]; });
      }
      take(slot + v * kLanes, heights);
    });
  };
  for_each_block(leaf.points.count * kBlockPoints, find);
}

template <Measure kMeasure, std::size_t Q>
void find_lines(const WindowShape& shape, WindowLeaf leaf, const Group<Q>& queries, Line* lines) {
  Vec tops[Q];
  unrolled<Q>([&](std::size_t q) { tops[q] = splat(-kInfinity); });
  for_each_height<kMeasure>(shape, leaf, queries, [&](std::size_t slot, Vec(&heights)[Q]) {
    unrolled<Q>([&](std::size_t q) {
      store(lines[q].heights + slot, heights[q]);
      tops[q] = max(heights[q], tops[q]);
    });
  });
  unrolled<Q>([&](std::size_t q) { lines[q].top = tops[q]; });
}

void add_to(PartialSum& partial, double more, double log_tolerance) {
  partial.total += more;
  const auto floor_log = (__builtin_bit_cast(std::int64_t, partial.total) >> 52) - 1023;
  const double cutoff = partial.shift + (static_cast<double>(floor_log) + log_tolerance);
  // Far enough out, rounding would lift the cutoff to the shift itself.
  if (cutoff > partial.cutoff && cutoff != partial.shift) partial.cutoff = cutoff;
}

template <Measure kMeasure, std::size_t Q>
void add_at_fixed_shifts(const WindowShape& shape, WindowLeaf leaf, const Group<Q>& queries) {
  Vec totals[Q] = {};
  const auto add = [&](std::size_t, Vec(&heights)[Q]) __attribute__((always_inline)) {
    unrolled<Q>([&](std::size_t q) { heights[q] -= queries.sums[q]->shift; });
    add_exp2(totals, heights);
  };
  for_each_height<kMeasure>(shape, leaf, queries, add);
  unrolled<Q>(
      [&](std::size_t q) { add_to(*queries.sums[q], sum(totals[q]), shape.log_tolerance); });
}

// Adds 2^height for each slot. An unused one may be NaN.
void add_powers(const WindowShape& shape, const Line& line, std::size_t width,
                PartialSum& partial) {
  constexpr unsigned kAll = (1u << kLanes) - 1;
  constexpr double kHeadroom = 256;
  if (lanes_at_most(line.top, splat(partial.cutoff)) == kAll) return;
  if (lanes_at_most(line.top, splat(partial.shift + kHeadroom)) != kAll) {
    const double top = largest(line.top);
    if (partial.total > 0) partial.total *= exp(splat((partial.shift - top) * kLog2))[0];
    partial.shift = top;
  }
  const Vec shift = splat(partial.shift);
  const double more = sum_over(width, [&](Vec total, std::size_t slot) {
    return total + exp(max(load(line.heights + slot) - shift, splat(-1000)) * kLog2);
  });
  add_to(partial, more, shape.log_tolerance);
}

void add_compact(const WindowShape& shape, Line& line, std::size_t width, const double* weights,
                 std::size_t n_gaps, PartialSum& partial) {
  if (!lanes_at_most(Vec{}, line.top)) return;
  const bool flat = shape.window == Window::box;
  if (flat || n_gaps == 0) {
    partial.shift = 0;
    partial.total += sum_over(width, [&](Vec total, std::size_t slot) {
      const Vec height = load(line.heights + slot);
      return height >= 0 ? fma(flat ? splat(1) : height, load(weights + slot), total) : total;
    });
    return;
  }
  const double power = 1 + static_cast<double>(n_gaps) / 2;
  line.top = splat(-kInfinity);
  for (std::size_t slot = 0; slot < width; slot += kLanes) {
    const Vec height = max(load(line.heights + slot), Vec{});
    const Vec exponent = (log(height) * power + log(load(weights + slot))) / kLog2;
    store(line.heights + slot, exponent);
    line.top = max(exponent, line.top);
  }
  add_powers(shape, line, width, partial);
}

template <Measure kMeasure, std::size_t Q>
void add_group(const WindowShape& shape, WindowLeaf leaf, const Group<Q>& queries) {
  if constexpr (kMeasure != Measure::largest) {
    if (shape.fixed_shift) return add_at_fixed_shifts<kMeasure>(shape, leaf, queries);
  }
  const std::size_t width = leaf.points.count * kBlockPoints;
  Line lines[Q];
  find_lines<kMeasure>(shape, leaf, queries, lines);
  for (std::size_t q = 0; q < Q; ++q) {
    if (shape.window == Window::gaussian) {
      add_powers(shape, lines[q], width, *queries.sums[q]);
      continue;
    }
    std::size_t n_gaps = shape.absent;
    for (std::size_t j = 0; kMeasure == Measure::known_squares && j < leaf.points.d; ++j) {
      n_gaps += queries.cells[q][j] != queries.cells[q][j];
    }
    add_compact(shape, lines[q], width, leaf.weights, n_gaps, *queries.sums[q]);
  }
}

void add_leaf(const WindowShape& shape, Measure measure, WindowLeaf leaf, const double* queries,
              const double* lengths, const std::uint32_t* chosen, std::size_t n_chosen,
              PartialSum* sums) {
  const auto add = [&](auto count, const std::uint32_t* own) {
    constexpr std::size_t Q = count.value;
    Group<Q> group;
    unrolled<Q>([&](std::size_t q) {
      group.cells[q] = queries + own[q] * leaf.points.d;
      group.lengths[q] = lengths[own[q]];
      group.sums[q] = sums + own[q];
    });
    const auto as = measure == Measure::products  ? add_group<Measure::products, Q>
                    : measure == Measure::squares ? add_group<Measure::squares, Q>
                    : measure == Measure::largest ? add_group<Measure::largest, Q>
                                                  : add_group<Measure::known_squares, Q>;
    as(shape, leaf, group);
  };
  std::size_t first = 0;
  for (; first + 4 <= n_chosen; first += 4) add(Count<4>{}, chosen + first);
  for (; first < n_chosen; ++first) add(Count<1>{}, chosen + first);
}

double series(const double* centres, const double* coefficients, std::size_t pitch, double x) {
  constexpr double kFarthest = 30;  // Beyond it a cell adds nothing, and the powers stay finite.
  Vec total = {};
  for (std::size_t cell = 0; cell < kSeriesCells; cell += kLanes) {
    const Vec t = min(max(x - load(centres + cell), splat(-kFarthest)), splat(kFarthest));
    const Vec square = t * t;
    Vec even = {}, odd = {}, bell[] = {Vec{}};
    unrolled<kSeriesTerms / 2>([&](std::size_t step) {
      const double* pair = coefficients + (kSeriesTerms - 2 - 2 * step) * pitch + cell;
      even = fma(even, square, load(pair));
      odd = fma(odd, square, load(pair + pitch));
    });
    add_exp2(bell, {square * (-0.5 / kLog2)});
    total = fma(fma(odd, t, even), bell[0], total);
  }
  return sum(total);
}

constexpr WindowKernels kTable = {add_leaf, series};

}  // namespace

const WindowKernels WindowKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
