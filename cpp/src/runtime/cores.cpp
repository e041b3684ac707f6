#include "runtime/cores.hpp"

#ifdef _OPENMP
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>

#ifndef _WIN32
#include <pthread.h>
#endif
#endif

namespace bayesrule {

#ifdef _OPENMP
namespace {

// libgomp's threads do not survive fork(), and a child that waits for them hangs.
std::atomic<bool> forked = false;
#ifndef _WIN32
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif

// The tightest CPU quota of this process's control group and its ancestors, in cores.
int cgroup_cores() {
  const std::filesystem::path root = "/sys/fs/cgroup";
  double cores = INT_MAX;
  const auto obey = [&](std::istream&& quotas, std::istream&& periods) {
    double quota = 0, period = 0;
    if (quotas >> quota && periods >> period && quota > 0 && period > 0) {
      cores = std::min(cores, std::ceil(quota / period));
    }
  };
  obey(std::ifstream(root / "cpu/cpu.cfs_quota_us"), std::ifstream(root / "cpu/cpu.cfs_period_us"));

  std::filesystem::path group;
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (line.starts_with("0::/")) group = line.substr(4);
  }
  for (;; group = group.parent_path()) {
    std::ifstream limit(root / group / "cpu.max");
    obey(std::move(limit), std::move(limit));
    if (!group.has_relative_path()) return static_cast<int>(cores);
  }
}

int usable_cores() { return forked || omp_in_parallel() ? 1 : omp_get_num_procs(); }

}  // namespace

int available_threads() {
  static const int quota = cgroup_cores();
  return std::min({usable_cores(), quota, omp_get_max_threads()});
}

int internal::thread_limit(const Execution& execution) {
  return execution.threads > 0 ? std::min(execution.threads, usable_cores()) : available_threads();
}
#else
int available_threads() { return 1; }
int internal::thread_limit(const Execution&) { return 1; }
#endif

}  // namespace bayesrule
