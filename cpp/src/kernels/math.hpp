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

// Within 2 ulp on [-708, 709]; 0 below, so no result is subnormal; infinity above; NaN for NaN.
BAYESRULE_INLINE Vec exp(Vec x) {
  static constexpr double kTaylor[] = {
      inverse_factorial(12), inverse_factorial(11), inverse_factorial(10), inverse_factorial(9),
      inverse_factorial(8),  inverse_factorial(7),  inverse_factorial(6),  inverse_factorial(5),
      inverse_factorial(4),  inverse_factorial(3),  inverse_factorial(2),  inverse_factorial(1),
      inverse_factorial(0)};
  // exp x = 2^n exp r, with |r| <= (log 2) / 2.
  const Vec bounded = max(splat(-708), x);
  const Vec shifted = fma(bounded, splat(0x1.71547652b82fep0), splat(kRounder));
  const Vec n = shifted - kRounder;
  const Vec r = fma(n, splat(-kLog2Low), fma(n, splat(-kLog2High), bounded));
  Vec series = splat(inverse_factorial(13));
  BAYESRULE_UNROLL
  for (const double coefficient : kTaylor) series = fma(series, r, splat(coefficient));
  const Vec result = series * (Vec)(((Bits)shifted + 1023) << 52);
  return x < -708 ? Vec{} : x > 709 ? splat(kInfinity) : result;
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
