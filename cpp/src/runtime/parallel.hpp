// The library's one parallel loop.
#pragma once

#include <cstddef>

#include "bayesrule/execution.hpp"

namespace bayesrule::internal {

// A borrowed callable. Unlike std::function it never allocates.
class TaskRef {
 public:
  template <class Body>
  TaskRef(const Body& body)
      : body_(&body),
        call_([](const void* b, std::size_t task) { (*static_cast<const Body*>(b))(task); }) {}

  void operator()(std::size_t task) const { call_(body_, task); }

 private:
  const void* body_;
  void (*call_)(const void*, std::size_t);
};

// Runs body(0) to body(n_tasks - 1) in any order, and rethrows the first exception.
// `work` is a rough count of the arithmetic operations in all tasks. The loop is serial when that
// is small, inside another parallel loop, without OpenMP and in a forked child.
void parallel_for(std::size_t n_tasks, double work, const Execution& execution, TaskRef body);

// How many threads parallel_for would use here for this much work.
int threads_for(double work, const Execution& execution);

// Throws Cancelled if the enclosing parallel_for should stop. Long tasks call it now and then.
void check_cancelled();

// How many items to give each task, for work whose result does not depend on the split.
std::size_t items_per_task(std::size_t n_items, double work_per_item, const Execution& execution);

// Calls body(begin, end) on runs of n items, on several threads.
template <class Body>
void for_each_run(std::size_t n, double work_per_item, const Execution& execution, Body body) {
  const std::size_t step = items_per_task(n, work_per_item, execution);
  parallel_for((n + step - 1) / step, work_per_item * static_cast<double>(n), execution,
               [&](std::size_t task) {
                 body(task * step, task * step + step < n ? task * step + step : n);
               });
}

// A fixed split of rows for a reduction. It does not depend on the threads, so partial results
// that merge in shard order always give the same bits.
struct Shards {
  // Each shard gets at least `least_rows`, and their partial results stay within a few megabytes.
  Shards(std::size_t n_rows, std::size_t least_rows, std::size_t bytes_per_shard);

  std::size_t begin(std::size_t shard) const { return n_rows * shard / count; }
  std::size_t end(std::size_t shard) const { return begin(shard + 1); }

  std::size_t n_rows;
  std::size_t count;
};

}  // namespace bayesrule::internal
