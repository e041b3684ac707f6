// Vector exp, log and log1p. The tests hold each to its stated error under every instruction set.
#pragma once

#include "kernels/simd.hpp"

namespace bayesrule::internal {
namespace {

// log 2 in two parts. The first ends in enough zeros for its product with an exponent to be exact.
constexpr double kLog2High = 0x1.62e42feep-1, kLog2Low = 0x1.a39ef35793c76p-33;

// Adding this rounds a small double to an integer, and leaves that integer in the low bits.
constexpr double kRounder = 0x1.8p52;

constexpr double inverse_factorial(int n) { return n < 2 ? 1 : inverse_factorial(n - 1) / n; }

// 1/kFirst! + r/(kFirst + 1)! + ... + r^(kLast - kFirst)/kLast!
template <int kFirst, int kLast>
BAYESRULE_INLINE Vec exp_series(Vec r) {
  constexpr double kCoefficient = inverse_factorial(kFirst);
  if constexpr (kFirst == kLast)
    return splat(kCoefficient);
  else
    return fma(exp_series<kFirst + 1, kLast>(r), r, splat(kCoefficient));
}

// Within 2 ulp on [-708, 709]; 0 below, so no result is subnormal; infinity from 710; NaN for NaN.
BAYESRULE_INLINE Vec exp(Vec x) {
  // exp x = 2^n exp r. With a table in two registers n is a multiple of 1/16, and r is that small.
  constexpr double kStep = kLanes == 8 ? 1.0 / 16 : 1;
  const Vec bounded = max(splat(-708), min(splat(710), x));
  const Vec shifted = fma(bounded, splat(0x1.71547652b82fep0), splat(kRounder * kStep));
  const Vec n = shifted - kRounder * kStep;
  const Vec r = fma(n, splat(-kLog2Low), fma(n, splat(-kLog2High), bounded));
#if defined(__AVX512F__)
  static constexpr double kRootsOfTwo[] = {0x1.0p+0,
                                           0x1.0b5586cf9890fp+0,
                                           0x1.172b83c7d517bp+0,
                                           0x1.2387a6e756238p+0,
                                           0x1.306fe0a31b715p+0,
                                           0x1.3dea64c123422p+0,
                                           0x1.4bfdad5362a27p+0,
                                           0x1.5ab07dd485429p+0,
                                           0x1.6a09e667f3bcdp+0,
                                           0x1.7a11473eb0187p+0,
                                           0x1.8ace5422aa0dbp+0,
                                           0x1.9c49182a3f090p+0,
                                           0x1.ae89f995ad3adp+0,
                                           0x1.c199bdd85529cp+0,
                                           0x1.d5818dcfba487p+0,
                                           0x1.ea4afa2a490dap+0};
  const Vec root =
      _mm512_permutex2var_pd(load(kRootsOfTwo), (__m512i)shifted, load(kRootsOfTwo + 8));
  const __mmask8 above = _mm512_cmp_pd_mask(x, splat(-708), _CMP_NLT_UQ);
  return _mm512_maskz_scalef_pd(above, fma(root * r, exp_series<1, 7>(r), root), n);
#else
  const Vec result = exp_series<0, 13>(r) * (Vec)(((Bits)shifted + 1023) << 52);
  return x < -708 ? Vec{} : result;
#endif
}

// Within 2 ulp for every positive double; minus infinity at 0; NaN below 0 and for NaN.
BAYESRULE_INLINE Vec log(Vec x) {
  // x = 2^e m, with m in [1 / sqrt 2, sqrt 2).
  constexpr std::uint64_t kOne = 0x3ff0000000000000, kHalfRoot2 = 0x3fe6a09e667f3bcd;
  const auto subnormal = x < 0x1p-1022;
  const Bits bits = (Bits)(subnormal ? x * 0x1p54 : x) + (kOne - kHalfRoot2);
  const Vec biased = (Vec)((bits >> 52) | (Bits)splat(kRounder)) - kRounder;
  const Vec e = biased - (subnormal ? splat(1023 + 54) : splat(1023));
  const Vec f = (Vec)((bits << 12 >> 12) + kHalfRoot2) - 1;
  // log m = 2 atanh s = f - s (f - 2 s^2/3 - 2 s^4/5 - ...), with f = m - 1 and s = f / (f + 2).
  const Vec s = f / (f + 2), square = s * s;
  Vec series = splat(2.0 / 21);
  BAYESRULE_UNROLL
  for (int odd = 19; odd >= 3; odd -= 2) series = fma(series, square, splat(2.0 / odd));
  const Vec small = fma(s, fma(series, square, -f), e * kLog2Low);
  const Vec result = fma(e, splat(kLog2High), f + small);
  const Vec special = x == 0 ? splat(-kInfinity) : splat(__builtin_nan(""));
  return x > 0 ? (x < kInfinity ? result : x) : special;
}

// Within 3 ulp for x >= 0.
BAYESRULE_INLINE Vec log1p(Vec x) {
  const Vec rounded = x + 1;
  return x == kInfinity ? x : log(rounded) + (x - (rounded - 1)) / rounded;
}

}  // namespace
}  // namespace bayesrule::internal
