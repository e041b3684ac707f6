#include "kernels/linear.hpp"

#include "kernels/simd.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kGroup = 6;  // So many outputs of a block fill the registers.

// Covers n outputs by calls of body(Count<outputs>, first output), in few and even groups.
template <class Body>
BAYESRULE_INLINE void for_each_group(std::size_t n, Body body) {
  for (std::size_t first = 0, groups = (n + kGroup - 1) / kGroup; groups > 0; --groups) {
    const std::size_t size = (n - first) / groups;
    if (size == 1) body(Count<1>{}, first);
    if (size == 2) body(Count<2>{}, first);
    if (size == 3) body(Count<3>{}, first);
    if (size == 4) body(Count<4>{}, first);
    if (size == 5) body(Count<5>{}, first);
    if (size == 6) body(Count<6>{}, first);
    first += size;
  }
}

// With `width`, the weights of one column lie together.
template <bool kCentred, bool kByColumn = false>
void affine_as(Selection x, const double* centre, const double* weights, const double* offsets,
               Panel out, std::size_t width, const char* upcoming) {
  // A block's groups of outputs share the fetching of as many cells as the block holds.
  const std::size_t n_groups = (out.count + kGroup - 1) / kGroup;
  const std::size_t step = upcoming ? kBlock * sizeof(Vec) / (n_groups + !n_groups) : 0;
  for_each_block(out.width, [&](auto vectors, std::size_t row) {
    for_each_group(out.count, [&](auto outputs, std::size_t k) {
      constexpr std::size_t V = decltype(vectors)::value, N = outputs.value;
      Vec total[N][V];
      unrolled<N>([&](std::size_t n) {
        unrolled<V>([&](std::size_t v) { total[n][v] = splat(offsets ? offsets[k + n] : 0); });
      });
      for (std::size_t j = 0; j < x.count; ++j) {
        for (std::size_t at = 0; at < step; at += 64) __builtin_prefetch(upcoming + at, 0, 2);
        upcoming += step;
        Vec cell[V];
        unrolled<V>([&](std::size_t v) {
          cell[v] = load(x[j] + row + v * kLanes);
          if constexpr (kCentred) cell[v] -= centre[j];
        });
        unrolled<N>([&](std::size_t n) {
          const Vec weight = splat(weights[kByColumn ? j * width + k + n : (k + n) * x.count + j]);
          unrolled<V>([&](std::size_t v) { total[n][v] = fma(weight, cell[v], total[n][v]); });
        });
      }
      unrolled<N>([&](std::size_t n) {
        unrolled<V>([&](std::size_t v) { store(out[k + n] + row + v * kLanes, total[n][v]); });
      });
    });
  });
}

void affine(Selection x, const double* centre, const double* weights, const double* offsets,
            Panel out, const char* upcoming) {
  (centre ? affine_as<true> : affine_as<false>)(x, centre, weights, offsets, out, 0, upcoming);
}

void affine_by_column(Selection x, const double* weights, std::size_t width, const double* offsets,
                      Panel out, const char* upcoming) {
  affine_as<false, true>(x, nullptr, weights, offsets, out, width, upcoming);
}

template <class Map>
BAYESRULE_INLINE void map_cells(Selection x, Panel out, Map map) {
  for (std::size_t j = 0; j < x.count; ++j) {
    const double* from = x[j];
    double* to = out[j];
    for (std::size_t row = 0; row < out.width; row += kLanes) {
      store(to + row, map(load(from + row)));
    }
  }
}

void features(Selection x, const double* threshold, Panel out) {
  if (!threshold) return map_cells(x, out, [](Vec cell) { return cell == cell ? cell : Vec{}; });
  map_cells(x, out, [limit = *threshold](Vec cell) { return cell > limit ? splat(1) : Vec{}; });
}

void gaps(Selection x, Panel out) {
  map_cells(x, out, [](Vec cell) { return cell == cell ? Vec{} : splat(1); });
}

bool add_by_label(Panel x, const std::int32_t* labels, const double* weights, std::size_t n_rows,
                  double* totals) {
  const std::size_t whole = x.count / kLanes * kLanes;
  Vec least = {};
  for (std::size_t first = 0; first < n_rows; first += kLanes) {
    const std::size_t n = n_rows - first < kLanes ? n_rows - first : kLanes;
    const auto counts = [&](std::size_t i) { return i < n && weights[first + i] > 0; };
    for (std::size_t j = 0; j < whole; j += kLanes) {
      Vec block[kLanes];
      unrolled<kLanes>([&](std::size_t i) { block[i] = load(x[j + i] + first); });
      transpose(block);
      unrolled<kLanes>([&](std::size_t i) {
        if (!counts(i)) return;
        double* total = totals + static_cast<std::size_t>(labels[first + i]) * x.count + j;
        store(total, load(total) + block[i] * weights[first + i]);
        least = min(block[i], least);
      });
    }
    for (std::size_t i = 0; i < n; ++i) {
      if (!counts(i)) continue;
      double* total = totals + static_cast<std::size_t>(labels[first + i]) * x.count;
      for (std::size_t j = whole; j < x.count; ++j) {
        total[j] += x[j][first + i] * weights[first + i];
        least = min(splat(x[j][first + i]), least);
      }
    }
  }
  return sum(least) == 0;
}

constexpr LinearKernels kTable = {affine, affine_by_column, features, gaps, add_by_label};

}  // namespace

const LinearKernels LinearKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
