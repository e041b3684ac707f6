// How a call runs: its threads, its instruction set and its cancellation.
#pragma once

#include <functional>
#include <string_view>

namespace bayesrule {

struct Execution {
  // At most this many threads; 0 means available_threads(). It changes no bit of a result.
  int threads = 0;
  // Polled often, on the calling thread only. Returning true makes the call throw Cancelled.
  std::function<bool()> cancelled = nullptr;
};

// The cores that this process may use now: the least of its affinity, its cgroup quota and the
// OpenMP limit. It is 1 without OpenMP and in a forked child.
int available_threads();

// "baseline", "avx2" or "avx512": the best that the CPU has, unless BAYESRULE_ISA names another.
std::string_view instruction_set();

// Switches every later call to the named set. Throws Error if the CPU lacks it.
void use_instruction_set(std::string_view name);

}  // namespace bayesrule
