#include "kernels/counts.hpp"

#include "kernels/simd.hpp"

namespace bayesrule::internal {
namespace {

// A population count of whole lanes is not part of x86-64-v4, so it is looked for at run time.
bool has_lane_popcount() {
#if defined(__AVX512F__)
  return __builtin_cpu_supports("avx512vpopcntdq");
#else
  return false;
#endif
}

template <bool kInHardware>
BAYESRULE_INLINE Bits popcount(Bits x) {
#if defined(__AVX2__)
  constexpr std::uint64_t kNibbles = 0x0f0f0f0f0f0f0f0f;
  constexpr std::uint64_t kLow = 0x0302020102010100, kHigh = 0x0403030203020201;  // by nibble
#endif
#if defined(__AVX512F__)
  if constexpr (kInHardware) {
    asm("vpopcntq %0, %0" : "+v"(x));
    return x;
  }
  const auto table = (__m512i)Bits{kLow, kHigh, kLow, kHigh, kLow, kHigh, kLow, kHigh};
  const Bits bytes = (Bits)_mm512_shuffle_epi8(table, (__m512i)(x & kNibbles)) +
                     (Bits)_mm512_shuffle_epi8(table, (__m512i)(x >> 4 & kNibbles));
  return (Bits)_mm512_sad_epu8((__m512i)bytes, __m512i{});
#elif defined(__AVX2__)
  const auto table = (__m256i)Bits{kLow, kHigh, kLow, kHigh};
  const Bits bytes = (Bits)_mm256_shuffle_epi8(table, (__m256i)(x & kNibbles)) +
                     (Bits)_mm256_shuffle_epi8(table, (__m256i)(x >> 4 & kNibbles));
  return (Bits)_mm256_sad_epu8((__m256i)bytes, __m256i{});
#elif defined(__SSE2__)
  x -= x >> 1 & 0x5555555555555555;
  x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
  return (Bits)_mm_sad_epu8((__m128i)((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f), __m128i{});
#else
  unrolled<kLanes>([&](std::size_t i) { x[i] = __builtin_popcountll(x[i]); });
  return x;
#endif
}

std::size_t most_bit_cells() { return has_lane_popcount() ? 1024 : kLanes == 2 ? 64 : 32 * kLanes; }

BAYESRULE_INLINE std::uint64_t matches(const std::uint8_t* codes, std::size_t value) {
  const auto wanted = static_cast<char>(value);
  std::uint64_t word = 0;
#if defined(__AVX512F__)
  word = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(codes), _mm512_set1_epi8(wanted));
#elif defined(__SSE2__)
  unrolled<4>([&](std::size_t i) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(codes) + i);
    const std::uint64_t equal = _mm_movemask_epi8(_mm_cmpeq_epi8(some, _mm_set1_epi8(wanted)));
    word |= equal << 16 * i;
  });
#else
  // Finds the zero bytes of a word, and a product then gathers their flags in the top byte.
  constexpr std::uint64_t kOnes = 0x0101010101010101, kLow = 0x7f * kOnes;
  unrolled<8>([&](std::size_t i) {
    std::uint64_t x;
    __builtin_memcpy(&x, codes + 8 * i, 8);
    x ^= static_cast<std::uint8_t>(wanted) * kOnes;
    const std::uint64_t zero = ~(((x & kLow) + kLow) | x | kLow);
    word |= ((zero >> 7) * 0x0102040810204080 >> 56) << 8 * i;
  });
#endif
  return word;
}

void mark(const std::uint8_t* codes, std::size_t n_words, std::size_t levels, std::uint64_t* bits,
          std::size_t value_step, std::size_t word_step) {
  for (std::size_t w = 0; w < n_words; ++w) {
    for (std::size_t v = 0; v < levels; ++v) {
      bits[v * value_step + w * word_step] = matches(codes + w * kWordRows, v);
    }
  }
}

BAYESRULE_INLINE std::uint64_t total(Bits lanes) {
  std::uint64_t all = 0;
  unrolled<kLanes>([&](std::size_t i) { all += lanes[i]; });
  return all;
}

bool intersect(const std::uint64_t* a, const std::uint64_t* b, std::size_t n_words,
               std::uint64_t* out) {
  Bits any = {};
  for (std::size_t w = 0; w < n_words; w += kLanes) {
    const Bits both = load(a + w) & load(b + w);
    store(out + w, both);
    any |= both;
  }
  return total((any >> 32) | (any & 0xffffffff)) != 0;
}

template <bool kInHardware>
void count_masked_as(const std::uint64_t* mask, const std::uint64_t* sets, std::size_t n_sets,
                     std::size_t pitch, std::size_t n_words, double* counts) {
  for_each_four(n_sets, [&](auto some, std::size_t s) {
    constexpr std::size_t N = some.value;
    Bits shared[N] = {};
    for (std::size_t w = 0; w < n_words; w += kLanes) {
      const Bits rows = load(mask + w);
      unrolled<N>([&](std::size_t i) {
        shared[i] += popcount<kInHardware>(rows & load(sets + (s + i) * pitch + w));
      });
    }
    unrolled<N>([&](std::size_t i) { counts[s + i] += static_cast<int>(total(shared[i])); });
  });
}

void count_masked(const std::uint64_t* mask, const std::uint64_t* sets, std::size_t n_sets,
                  std::size_t pitch, std::size_t n_words, double* counts) {
  const auto count = has_lane_popcount() ? count_masked_as<kLanes == 8> : count_masked_as<false>;
  count(mask, sets, n_sets, pitch, n_words, counts);
}

// A matrix product in which AND multiplies. Lanes are sets, so no sum crosses them.
template <bool kInHardware>
void count_common_as(const std::uint64_t* bits, std::size_t n_words, std::size_t pitch,
                     std::size_t first, std::int64_t* out) {
  const std::size_t skipped = first / kLanes * kLanes;
  for_each_block(pitch - skipped, [&](auto vectors, std::size_t offset) {
    constexpr std::size_t V = vectors.value;
    const std::size_t b = skipped + offset;
    Bits shared[kPairedSets][V] = {};
    for (const std::uint64_t* word = bits; word < bits + n_words * pitch; word += pitch) {
      Bits others[V];
      unrolled<V>([&](std::size_t v) { others[v] = load(word + b + v * kLanes); });
      unrolled<kPairedSets>([&](std::size_t i) {
        unrolled<V>([&](std::size_t v) {
          shared[i][v] += popcount<kInHardware>(others[v] & word[first + i]);
        });
      });
    }
    unrolled<kPairedSets>([&](std::size_t i) {
      unrolled<V>([&](std::size_t v) {
        store(out + i * pitch + b + v * kLanes, (Lanes<std::int64_t>)shared[i][v]);
      });
    });
  });
}

void count_common(const std::uint64_t* bits, std::size_t n_words, std::size_t pitch,
                  std::size_t first, std::int64_t* out) {
  const auto count = has_lane_popcount() ? count_common_as<kLanes == 8> : count_common_as<false>;
  count(bits, n_words, pitch, first, out);
}

template <class Code>
void extend(const Code* __restrict codes, std::int32_t levels, std::size_t n,
            std::int32_t* __restrict cells, std::int32_t* __restrict known) {
  for (std::size_t row = 0; row < n; ++row) {
    const std::int32_t code = codes[row], is_known = -(code < levels);
    cells[row] = cells[row] * levels + (code & is_known);
    known[row] &= is_known;
  }
}

void scatter(const std::int32_t* cells, const std::int32_t* known, const double* weights,
             std::size_t n, double* table) {
  constexpr std::size_t kRows = 256;
  double gains[kRows];
  for (std::size_t first = 0; first < n; first += kRows) {
    const std::size_t count = n - first < kRows ? n - first : kRows;
    for (std::size_t i = 0; i < count; ++i) gains[i] = known[first + i] & 1;
    for (std::size_t i = 0; weights && i < count; ++i) gains[i] *= weights[first + i];
    BAYESRULE_UNROLL
    for (std::size_t i = 0; i < count; ++i) table[cells[first + i]] += gains[i];
  }
}

bool mark_small(const double* x, std::size_t n, std::uint64_t* seen) {
  constexpr double kShift =
      0x1.8p52 + 1;  // Adding it leaves the nearest integer, plus 1, in the low bits.
  Bits marks = {}, others = {};
  for (std::size_t i = 0; i < n; i += kLanes) {
    const Vec cell = load(x + i), shifted = cell + kShift;
    const Bits place = (Bits)shifted - (Bits)splat(kShift - 1);
    marks |= cell == cell ? (Bits{} + 1) << (place & 63) : Bits{};
    others |= cell == cell ? place >> 6 | (Bits)(shifted - kShift - cell) << 1 : Bits{};
  }
  if (total((others >> 32) | (others & 0xffffffff)) != 0) return false;
  unrolled<kLanes>([&](std::size_t i) { *seen |= marks[i]; });
  return true;
}

void narrow(const std::int32_t* __restrict from, std::size_t n, std::uint8_t* __restrict to) {
  for (std::size_t i = 0; i < n; ++i) to[i] = static_cast<std::uint8_t>(from[i]);
}

constexpr CountKernels kTable = {
    most_bit_cells,       mark,    intersect,  count_masked, count_common, extend<std::uint8_t>,
    extend<std::int32_t>, scatter, mark_small, narrow};

}  // namespace

const CountKernels CountKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
