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

// Puts a short list in nearly ascending order of key_of(item), an int32, by counting the keys below
// each without a branch. A sorted list is far cheaper to merge into the nearest so far.
template <class Item, class KeyOf>
void presort(Item* list, std::size_t count, KeyOf key_of) {
  constexpr std::int32_t kLeast = 6, kMost = 128;
  if (count < kLeast || count > kMost || key_of(list[0]) == key_of(list[count - 1])) return;
  Item copy[kMost];
  std::int32_t key[kMost], rank[kMost];
  const std::size_t n_vectors = (count + kWordLanes - 1) / kWordLanes;
  __builtin_memset(key + (n_vectors - 1) * kWordLanes, 0, sizeof(Words));
  for (std::size_t i = 0; i < count; ++i) {
    copy[i] = list[i];
    // The position in the low bits makes the keys distinct.
    key[i] = (key_of(list[i]) & -kMost) + static_cast<std::int32_t>(i);
  }
  for (std::size_t v = 0; v < n_vectors; ++v) {
    Words own, below = {};
    __builtin_memcpy(&own, key + v * kWordLanes, sizeof own);
    for (std::size_t i = 0; i < count; ++i) below = own > key[i] ? below + 1 : below;
    __builtin_memcpy(rank + v * kWordLanes, &below, sizeof below);
  }
  for (std::size_t i = 0; i < count; ++i) list[rank[i]] = copy[i];
}

// Calls body(lane) for each set bit, lowest first.
template <class Body>
BAYESRULE_INLINE void for_each_bit(std::uint64_t bits, Body body) {
  for (; bits; bits &= bits - 1) body(static_cast<std::size_t>(__builtin_ctzll(bits)));
}

}  // namespace
}  // namespace bayesrule::internal
