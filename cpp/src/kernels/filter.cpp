#include "kernels/filter.hpp"

#include "kernels/masks.hpp"

namespace bayesrule::internal {
namespace {

// With kBlock vectors of points each, this many queries fill three quarters of the registers.
constexpr std::size_t kQueries = 6;

BAYESRULE_INLINE Floats load_floats(const float* from) {
  Floats v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <bool kMagnitudes>
BAYESRULE_INLINE Floats add_column(Floats score, Floats query, Floats cell) {
  if (kMagnitudes) return score + (Floats)((FloatBits)(query - cell) & 0x7fffffff);
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(query, cell, score);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(query, cell, score);
#elif defined(__aarch64__)
  return vfmaq_f32(score, query, cell);
#else
  return score + query * cell;
#endif
}

template <bool kMagnitudes, std::size_t Q>
BAYESRULE_INLINE Hit* scan_queries(const float* chunk, std::size_t d, const float* queries,
                                   const float* limits, std::size_t first, Hit* out) {
  // Each of the first few groups of queries fetches a part of the next chunk, a cache line a step.
  constexpr std::size_t kLineFloats = 16, kParts = kChunkPoints / kLineFloats;
  const float* ahead = chunk + (d + 1) * (kChunkPoints + first / Q % kParts * kLineFloats);
  for (std::size_t point = 0; point < kChunkPoints; point += kBlock * kFloatLanes) {
    const float* line = chunk + point;
    Floats score[Q][kBlock];
    unrolled<Q>([&](std::size_t q) {
      unrolled<kBlock>([&](std::size_t v) { score[q][v] = load_floats(line + v * kFloatLanes); });
    });
    for (std::size_t j = 0; j < d; ++j) {
      line += kChunkPoints;
      __builtin_prefetch(ahead + j * kLineFloats, 0, 2);
      Floats cell[kBlock];
      unrolled<kBlock>([&](std::size_t v) { cell[v] = load_floats(line + v * kFloatLanes); });
      unrolled<Q>([&](std::size_t q) {
        const Floats query = queries[(first + q) * d + j] - Floats{};
        unrolled<kBlock>([&](std::size_t v) {
          score[q][v] = add_column<kMagnitudes>(score[q][v], query, cell[v]);
        });
      });
    }
    unrolled<Q>([&](std::size_t q) __attribute__((always_inline)) {
      const Floats limit = limits[first + q] - Floats{};
      Floats least = score[q][0];
      unrolled<kBlock>([&](std::size_t v) { least = score[q][v] < least ? score[q][v] : least; });
      if (__builtin_expect(!lanes_at_most(least, limit), 1)) return;
      float scores[kBlock * kFloatLanes];
      std::uint64_t near = 0;
      unrolled<kBlock>([&](std::size_t v) {
        const Floats own = score[q][v];
        __builtin_memcpy(scores + v * kFloatLanes, &own, sizeof own);
        near |= std::uint64_t{lanes_at_most(own, limit)} << v * kFloatLanes;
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
std::size_t scan_as(const float* chunk, std::size_t d, const float* queries, const float* limits,
                    std::size_t n_queries, Hit* out) {
  Hit* end = out;
  std::size_t q = 0;
  for (; q + kQueries <= n_queries; q += kQueries) {
    end = scan_queries<kMagnitudes, kQueries>(chunk, d, queries, limits, q, end);
  }
  for (; q < n_queries; ++q) end = scan_queries<kMagnitudes, 1>(chunk, d, queries, limits, q, end);
  return static_cast<std::size_t>(end - out);
}

std::size_t scan(bool magnitudes, const float* chunk, std::size_t d, const float* queries,
                 const float* limits, std::size_t n_queries, Hit* out) {
  return (magnitudes ? scan_as<true> : scan_as<false>)(chunk, d, queries, limits, n_queries, out);
}

void narrow(bool magnitudes, PointBlocks block, const double* centre, double scale, float* lines,
            double* sizes) {
  for (std::size_t slot = 0; slot < kBlockPoints; slot += kLanes) {
    Vec size = {};
    for (std::size_t j = 0; j < block.d; ++j) {
      const Vec y = (load(block.at(slot) + j * kBlockPoints) - centre[j]) * scale;
      size += magnitudes ? abs(y) : y * y;
      const Vec used = y < kInfinity ? y : Vec{};
      store(lines + j * kChunkPoints + slot, __builtin_convertvector(used, Lanes<float>));
    }
    store(sizes + slot, size);
  }
}

constexpr FilterKernels kTable = {scan, narrow};

}  // namespace

const FilterKernels FilterKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
