#include "kernels/filter.hpp"

#include "kernels/masks.hpp"
#include "kernels/math.hpp"

namespace bayesrule::internal {
namespace {

// With kBlock vectors of points each, this many queries leave a few registers free.
constexpr std::size_t kQueries = kBlock == 4 ? 6 : 4;

typedef std::int16_t Halves __attribute__((vector_size(sizeof(Words))));

BAYESRULE_INLINE Words load_words(const std::int32_t* from) {
  Words v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

// For each word, the product of the low halves plus that of the high halves.
BAYESRULE_INLINE Words pair_products(Words a, Words b) {
#if defined(__AVX512F__)
  return (Words)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (Words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
  return (Words)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
  const auto x = (int16x8_t)a, y = (int16x8_t)b;
  return (Words)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
  return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

template <bool kMagnitudes>
BAYESRULE_INLINE Words pair_score(Words query, Words cells) {
  if (!kMagnitudes) return pair_products(query, cells);
  const auto a = (Halves)query, b = (Halves)cells;
  return pair_products((Words)(a > b ? a : b), Words{} + 0x10001);
}

template <bool kMagnitudes, std::size_t Q>
BAYESRULE_INLINE Hit* scan_queries(const std::int32_t* chunk, const std::int32_t* next,
                                   std::size_t n_pairs, const std::int32_t* queries,
                                   const std::int32_t* limits, std::size_t first, Hit* out) {
  // Each of the first few groups of queries fetches a part of the next chunk, a cache line a step.
  constexpr std::size_t kLineWords = 16, kParts = kChunkPoints / kLineWords;
  const auto* ahead = next + (n_pairs + 1) * (first / Q % kParts * kLineWords);
  for (std::size_t point = 0; point < kChunkPoints; point += kBlock * kWordLanes) {
    const std::int32_t* line = chunk + point;
    Words score[Q][kBlock];
    unrolled<Q>([&](std::size_t q) {
      unrolled<kBlock>([&](std::size_t v) { score[q][v] = load_words(line + v * kWordLanes); });
    });
    std::size_t j = 0;
    do {
      line += kChunkPoints;
      __builtin_prefetch(ahead + j * kLineWords, 0, 2);
      Words cells[kBlock];
      unrolled<kBlock>([&](std::size_t v) { cells[v] = load_words(line + v * kWordLanes); });
      unrolled<Q>([&](std::size_t q) {
        const Words query = Words{} + queries[(first + q) * n_pairs + j];
        unrolled<kBlock>(
            [&](std::size_t v) { score[q][v] += pair_score<kMagnitudes>(query, cells[v]); });
      });
    } while (++j < n_pairs);
    unrolled<Q>([&](std::size_t q) __attribute__((always_inline)) {
      const Words limit = Words{} + limits[first + q];
      Words least = score[q][0];
      unrolled<kBlock>([&](std::size_t v) { least = score[q][v] < least ? score[q][v] : least; });
      if (__builtin_expect(!lanes_at_most(least, limit), 1)) return;
      std::int32_t scores[kBlock * kWordLanes];
      std::uint64_t near = 0;
      unrolled<kBlock>([&](std::size_t v) {
        const Words own = score[q][v];
        __builtin_memcpy(scores + v * kWordLanes, &own, sizeof own);
        near |= std::uint64_t{lanes_at_most(own, limit)} << v * kWordLanes;
      });
      for_each_bit(near, [&](std::size_t i) {
        *out++ = {scores[i], static_cast<std::uint16_t>(first + q),
                  static_cast<std::uint16_t>(point + i)};
      });
    });
  }
  return out;
}

template <bool kMagnitudes>
std::size_t scan_as(const std::int32_t* chunk, const std::int32_t* next, std::size_t n_pairs,
                    const std::int32_t* queries, const std::int32_t* limits, std::size_t n_queries,
                    Hit* out) {
  Hit* end = out;
  std::size_t q = 0;
  for (; q + kQueries <= n_queries; q += kQueries) {
    end = scan_queries<kMagnitudes, kQueries>(chunk, next, n_pairs, queries, limits, q, end);
  }
  for (; q < n_queries; ++q) {
    end = scan_queries<kMagnitudes, 1>(chunk, next, n_pairs, queries, limits, q, end);
  }
  return static_cast<std::size_t>(end - out);
}

std::size_t scan(bool magnitudes, const std::int32_t* chunk, const std::int32_t* next,
                 std::size_t n_pairs, const std::int32_t* queries, const std::int32_t* limits,
                 std::size_t n_queries, Hit* out) {
  const auto as = magnitudes ? scan_as<true> : scan_as<false>;
  const std::size_t count = as(chunk, next, n_pairs, queries, limits, n_queries, out);
  if (n_queries == 1) presort(out, count, [](Hit hit) { return hit.score; });
  return count;
}

void round(bool magnitudes, PointBlocks block, const double* centre, double scale,
           std::int32_t* lines, Rounded& out) {
  for (std::size_t slot = 0; slot < kBlockPoints; slot += kLanes) {
    const auto step = [&](std::size_t j) {
      return load(block.at(slot) + j * kBlockPoints) - centre[j];
    };
    Vec length = {}, size = {}, residual = {};
    for (std::size_t j = 0; j < block.d; ++j) length = fma(step(j), step(j), length);
    const Vec factor = magnitudes ? splat(scale) : min(kGridRadius / sqrt(length), splat(scale));
    const auto used = step(0) < kInfinity;
    const auto rounded = [&](std::size_t j) {
      if (j == block.d) return Lanes<std::int32_t>{};
      const Vec y =
          used ? min(max(step(j) * factor, splat(-kGridRadius)), splat(kGridRadius)) : Vec{};
      const Vec whole = y + kRounder - kRounder;
      size += magnitudes ? whole : whole * whole;
      residual += magnitudes ? abs(y - whole) : (y - whole) * (y - whole);
      return __builtin_convertvector(whole, Lanes<std::int32_t>);
    };
    for (std::size_t j = 0; j < block.d; j += 2) {
      const auto low = rounded(j) & 0xffff;
      store(lines + j / 2 * kChunkPoints + slot, low + rounded(j + 1) * 0x10000);
    }
    store(out.lengths + slot,
          used ? min(length * scale * scale, splat(0x1p1000)) : splat(kInfinity));
    store(out.sizes + slot, size);
    store(out.residuals + slot, residual);
  }
}

constexpr FilterKernels kTable = {scan, round};

}  // namespace

const FilterKernels FilterKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
