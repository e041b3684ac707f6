// Vectors of doubles as wide as the target's registers, on GCC and Clang vector extensions.
//
// For sources in this folder only. They are compiled once per instruction set, so all that they
// define has internal linkage, and they call no inline function of the standard library: the
// linker could hand its AVX copy to baseline code. Contraction is off; only fma() fuses.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "kernels/panel.hpp"

#define BAYESRULE_INLINE [[gnu::always_inline]] inline
#define BAYESRULE_UNROLL _Pragma("GCC unroll 16")

namespace bayesrule::internal {
namespace {

// kBlock is the number of vectors of rows that a kernel keeps in registers against 4 outputs.
#if defined(__AVX512F__)
constexpr std::size_t kLanes = 8, kBlock = 4;
#elif defined(__AVX2__)
constexpr std::size_t kLanes = 4, kBlock = 2;
#elif defined(__aarch64__)
constexpr std::size_t kLanes = 2, kBlock = 4;
#else
constexpr std::size_t kLanes = 2, kBlock = 2;
#endif

template <class T>
struct LanesOf {
  typedef T type __attribute__((vector_size(kLanes * sizeof(T))));
};
template <class T>
using Lanes = typename LanesOf<T>::type;
using Vec = Lanes<double>;
using Bits = Lanes<std::uint64_t>;

constexpr double kInfinity = __builtin_inf();

template <std::size_t N>
struct Count {
  static constexpr std::size_t value = N;
};

BAYESRULE_INLINE Vec splat(double x) { return x - Vec{}; }

template <class T>
BAYESRULE_INLINE Lanes<T> load(const T* from) {
  Lanes<T> v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class T>
BAYESRULE_INLINE void store(T* to, Lanes<T> v) {
  __builtin_memcpy(to, &v, sizeof v);
}

// Stores the first n lanes, for 0 < n < kLanes.
BAYESRULE_INLINE void store_first(double* to, Vec v, [[maybe_unused]] std::size_t n) {
#if defined(__AVX512F__)
  _mm512_mask_storeu_pd(to, static_cast<__mmask8>((1u << n) - 1), v);
#else
  BAYESRULE_UNROLL
  for (std::size_t i = 0; i + 1 < kLanes; ++i) {
    if (i < n) to[i] = v[i];
  }
#endif
}

// a * b + c, rounded once where the target can.
BAYESRULE_INLINE Vec fma(Vec a, Vec b, Vec c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

BAYESRULE_INLINE Vec sqrt(Vec v) {
  BAYESRULE_UNROLL
  for (std::size_t i = 0; i < kLanes; ++i) v[i] = __builtin_sqrt(v[i]);
  return v;
}

// Both return b where a is NaN.
BAYESRULE_INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }
BAYESRULE_INLINE Vec min(Vec a, Vec b) { return a < b ? a : b; }

BAYESRULE_INLINE Vec abs(Vec v) { return (Vec)((Bits)v << 1 >> 1); }

BAYESRULE_INLINE double sum(Vec v) {
#if defined(__AVX512F__)
  const auto four = __builtin_shufflevector(v, v, 0, 1, 2, 3) +  //
                    __builtin_shufflevector(v, v, 4, 5, 6, 7);
#elif defined(__AVX2__)
  const Vec four = v;
#endif
#if defined(__AVX2__)
  const auto two = __builtin_shufflevector(four, four, 0, 1) +  //
                   __builtin_shufflevector(four, four, 2, 3);
#else
  const Vec two = v;
#endif
  return two[0] + two[1];
}

// Splits the lanes of a, then b, into the even and the odd ones.
BAYESRULE_INLINE void deinterleave(Vec a, Vec b, Vec& even, Vec& odd) {
#if defined(__AVX512F__)
  even = __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
  odd = __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
#elif defined(__AVX2__)
  even = __builtin_shufflevector(a, b, 0, 2, 4, 6);
  odd = __builtin_shufflevector(a, b, 1, 3, 5, 7);
#else
  even = __builtin_shufflevector(a, b, 0, 2);
  odd = __builtin_shufflevector(a, b, 1, 3);
#endif
}

BAYESRULE_INLINE void transpose(Vec (&v)[kLanes]) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  // AVX2 has no two-source shuffle across its halves, so deinterleave() would cost double.
  const Vec a = __builtin_shufflevector(v[0], v[1], 0, 4, 2, 6);
  const Vec b = __builtin_shufflevector(v[0], v[1], 1, 5, 3, 7);
  const Vec c = __builtin_shufflevector(v[2], v[3], 0, 4, 2, 6);
  const Vec d = __builtin_shufflevector(v[2], v[3], 1, 5, 3, 7);
  v[0] = __builtin_shufflevector(a, c, 0, 1, 4, 5);
  v[1] = __builtin_shufflevector(b, d, 0, 1, 4, 5);
  v[2] = __builtin_shufflevector(a, c, 2, 3, 6, 7);
  v[3] = __builtin_shufflevector(b, d, 2, 3, 6, 7);
#else
  BAYESRULE_UNROLL
  for (std::size_t round = 1; round < kLanes; round *= 2) {
    Vec next[kLanes];
    BAYESRULE_UNROLL
    for (std::size_t i = 0; i < kLanes / 2; ++i) {
      deinterleave(v[2 * i], v[2 * i + 1], next[i], next[i + kLanes / 2]);
    }
    BAYESRULE_UNROLL
    for (std::size_t i = 0; i < kLanes; ++i) v[i] = next[i];
  }
#endif
}

// Calls body(0), ..., body(N - 1), unrolled so that arrays of vectors stay in registers.
template <std::size_t N, class Body>
BAYESRULE_INLINE void unrolled(Body body) {
  BAYESRULE_UNROLL
  for (std::size_t i = 0; i < N; ++i) body(i);
}

// Covers `width` rows by calls of body(Count<vectors>, first row): whole blocks, then one vector
// at a time.
template <class Body>
BAYESRULE_INLINE void for_each_block(std::size_t width, Body body) {
  std::size_t row = 0;
  for (; row + kBlock * kLanes <= width; row += kBlock * kLanes) body(Count<kBlock>{}, row);
  for (; row < width; row += kLanes) body(Count<1>{}, row);
}

// Folds total = add(total, row) over a line, in independent chains that hide the latency.
template <class Add>
BAYESRULE_INLINE double sum_over(std::size_t width, Add add) {
  Vec chains[kBlock] = {};
  for_each_block(width, [&](auto vectors, std::size_t row) __attribute__((always_inline)) {
    unrolled<vectors.value>([&](std::size_t v) { chains[v] = add(chains[v], row + v * kLanes); });
  });
  unrolled<kBlock - 1>([&](std::size_t v) { chains[0] += chains[v + 1]; });
  return sum(chains[0]);
}

// Covers n outputs by calls of body(Count<outputs>, first output): the remainder, then fours.
template <class Body>
BAYESRULE_INLINE void for_each_four(std::size_t n, Body body) {
  if (n % 4 == 1) body(Count<1>{}, 0);
  if (n % 4 == 2) body(Count<2>{}, 0);
  if (n % 4 == 3) body(Count<3>{}, 0);
  for (std::size_t first = n % 4; first < n; first += 4) body(Count<4>{}, first);
}

}  // namespace
}  // namespace bayesrule::internal
