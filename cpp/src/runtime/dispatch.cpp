#include "runtime/dispatch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <string>

#include "bayesrule/error.hpp"
#include "bayesrule/execution.hpp"

namespace bayesrule {
namespace {

using internal::Isa;

constexpr std::array<std::string_view, 3> kNames = {"baseline", "avx2", "avx512"};

Isa best_isa() {
#ifdef BAYESRULE_HAS_AVX
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  if (avx2) return avx512 ? Isa::avx512 : Isa::avx2;
#endif
  return Isa::baseline;
}

Isa usable_isa(std::string_view name) {
  const auto isa = static_cast<Isa>(std::find(kNames.begin(), kNames.end(), name) - kNames.begin());
  if (isa > best_isa()) {
    throw Error("instruction set '" + std::string(name) +
                "' is not available: BAYESRULE_ISA takes baseline, avx2 or avx512, and this CPU "
                "goes up to " +
                std::string(kNames[static_cast<std::size_t>(best_isa())]));
  }
  return isa;
}

std::atomic<Isa>& chosen_isa() {
  static std::atomic<Isa> isa = [] {
    const char* forced = std::getenv("BAYESRULE_ISA");
    return forced && *forced ? usable_isa(forced) : best_isa();
  }();
  return isa;
}

}  // namespace

Isa internal::active_isa() { return chosen_isa().load(std::memory_order_relaxed); }

std::string_view instruction_set() {
  return kNames[static_cast<std::size_t>(internal::active_isa())];
}

void use_instruction_set(std::string_view name) { chosen_isa() = usable_isa(name); }

}  // namespace bayesrule
