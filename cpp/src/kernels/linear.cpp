#include "kernels/linear.hpp"

#include "kernels/simd.hpp"

namespace bayesrule::internal {
namespace {

template <bool kCentred>
void affine_as(Selection x, const double* centre, const double* weights, const double* offsets,
               Panel out) {
  for_each_block(out.width, [&](auto vectors, std::size_t row) {
    for_each_four(out.count, [&](auto outputs, std::size_t k) {
      constexpr std::size_t V = decltype(vectors)::value, N = outputs.value;
      Vec total[N][V];
      unrolled<N>([&](std::size_t n) {
        unrolled<V>([&](std::size_t v) { total[n][v] = splat(offsets ? offsets[k + n] : 0); });
      });
      for (std::size_t j = 0; j < x.count; ++j) {
        Vec cell[V];
        unrolled<V>([&](std::size_t v) {
          cell[v] = load(x[j] + row + v * kLanes);
          if constexpr (kCentred) cell[v] -= centre[j];
        });
        unrolled<N>([&](std::size_t n) {
          const Vec weight = splat(weights[(k + n) * x.count + j]);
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
            Panel out) {
  (centre ? affine_as<true> : affine_as<false>)(x, centre, weights, offsets, out);
}

constexpr LinearKernels kTable = {affine};

}  // namespace

const LinearKernels LinearKernels::BAYESRULE_ISA = kTable;

}  // namespace bayesrule::internal
