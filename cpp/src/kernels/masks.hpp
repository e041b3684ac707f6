// Vectors of 32-bit integers, and tests across the lanes of a vector. The rules of simd.hpp apply.
#pragma once

#include "kernels/simd.hpp"

namespace bayesrule::internal {
namespace {

constexpr std::size_t kWordLanes = 2 * kLanes;
typedef std::int32_t Words __attribute__((vector_size(sizeof(Vec))));

// A bit for each lane of a Vec or of Words.
template <class Vector>
BAYESRULE_INLINE unsigned lanes_at_most(Vector a, Vector b) {
  [[maybe_unused]] constexpr bool kWords = sizeof a[0] == sizeof(std::int32_t);
#if defined(__AVX512F__)
  return kWords ? _mm512_cmple_epi32_mask((__m512i)a, (__m512i)b)
                : _mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_LE_OQ);
#elif defined(__AVX2__)
  return kWords ? _mm256_movemask_ps((__m256)(a <= b)) : _mm256_movemask_pd((__m256d)(a <= b));
#elif defined(__SSE2__)
  return kWords ? _mm_movemask_ps((__m128)(a <= b)) : _mm_movemask_pd((__m128d)(a <= b));
#else
  unsigned bits = 0;
  unrolled<sizeof a / sizeof a[0]>([&](std::size_t i) { bits |= unsigned{a[i] <= b[i]} << i; });
  return bits;
#endif
}

// The greatest lane, none being NaN.
BAYESRULE_INLINE double largest(Vec v) {
  BAYESRULE_UNROLL
  for (std::size_t round = 1; round < kLanes; round *= 2) {
    Vec even, odd;
    deinterleave(v, v, even, odd);
    v = max(even, odd);
  }
  return v[0];
}

// Calls body(lane) for each set bit, lowest first.
template <class Body>
BAYESRULE_INLINE void for_each_bit(std::uint64_t bits, Body body) {
  for (; bits; bits &= bits - 1) body(static_cast<std::size_t>(__builtin_ctzll(bits)));
}

}  // namespace
}  // namespace bayesrule::internal
