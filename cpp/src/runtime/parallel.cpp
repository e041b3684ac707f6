#include "runtime/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <exception>
#include <utility>

#include "bayesrule/error.hpp"
#include "runtime/cores.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace bayesrule::internal {
namespace {

// Waking a thread costs about as much as this many operations.
constexpr double kWorkPerThread = 3e5;

// What the current thread's loop watches in order to stop.
struct Watch {
  const Execution* execution = nullptr;  // Set on the calling thread only.
  const std::atomic<bool>* failed = nullptr;
};
thread_local Watch watch;

class WatchScope {
 public:
  explicit WatchScope(Watch next) : previous_(std::exchange(watch, next)) {}
  ~WatchScope() { watch = previous_; }

 private:
  Watch previous_;
};

#ifdef _OPENMP
void run_on_threads(std::size_t n_tasks, int threads, const Execution& execution, TaskRef body) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  {
    const WatchScope scope({omp_get_thread_num() == 0 ? &execution : nullptr, &failed});
    try {
      for (std::size_t task = next++; task < n_tasks; task = next++) {
        check_cancelled();
        body(task);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}
#endif

}  // namespace

int threads_for(double work, const Execution& execution) {
  if (work < 2 * kWorkPerThread || watch.failed) return 1;
  return static_cast<int>(std::min<double>(thread_limit(execution), work / kWorkPerThread));
}

void parallel_for(std::size_t n_tasks, [[maybe_unused]] double work, const Execution& execution,
                  TaskRef body) {
#ifdef _OPENMP
  const auto threads = std::min<std::size_t>(n_tasks, threads_for(work, execution));
  if (threads > 1) return run_on_threads(n_tasks, static_cast<int>(threads), execution, body);
#endif
  const WatchScope scope(watch.failed ? watch : Watch{&execution, nullptr});
  for (std::size_t task = 0; task < n_tasks; ++task) {
    check_cancelled();
    body(task);
  }
}

void check_cancelled() {
  const Watch now = watch;
  if (now.failed && now.failed->load(std::memory_order_relaxed)) throw Cancelled();
  if (now.execution && now.execution->cancelled && now.execution->cancelled()) throw Cancelled();
}

std::size_t items_per_task(std::size_t n_items, double work_per_item, const Execution& execution) {
  // Long tasks keep threads off each other's fresh pages; the cap keeps cancellation prompt.
  constexpr double kTasksPerThread = 8, kMostWork = 5e8;
  const double n = static_cast<double>(n_items);
  const int threads = threads_for(n * work_per_item, execution);
  const double even = threads == 1 ? n : std::ceil(n / (kTasksPerThread * threads));
  return static_cast<std::size_t>(std::max(1.0, std::min(even, kMostWork / work_per_item)));
}

Shards::Shards(std::size_t n_rows, std::size_t least_rows, std::size_t bytes_per_shard)
    : n_rows(n_rows) {
  constexpr std::size_t kMostShards = 64, kMostBytes = std::size_t{16} << 20;
  const std::size_t affordable = kMostBytes / std::max<std::size_t>(bytes_per_shard, 1);
  const std::size_t wanted = std::min(n_rows / least_rows, affordable);
  count = std::bit_floor(std::clamp<std::size_t>(wanted, 1, kMostShards));
}

}  // namespace bayesrule::internal
