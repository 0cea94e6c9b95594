#pragma once

// All thread creation. Without OpenMP, everything here runs on the calling thread.

#include <algorithm>
#include <atomic>
#include <exception>

#if defined(_OPENMP)
#include <omp.h>
#endif

#include "regress/kernels/platform.hpp"

namespace regress::detail {

/// The number of partitions for work of about `operations` multiply-adds. It does not depend on the
/// load of the machine, so results are reproducible.
inline Index choose_partition_count([[maybe_unused]] double operations) {
#if defined(_OPENMP)
  constexpr double min_operations_per_partition =
      5e5;  // About ten times the cost of waking a thread.
  if (operations < 2 * min_operations_per_partition) return 1;
  return static_cast<Index>(
      std::min<double>(omp_get_max_threads(), operations / min_operations_per_partition));
#else
  return 1;
#endif
}

/// The half-open range [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }
};

/// Partition number `partition` of [0, count), with boundaries at multiples of `alignment`.
inline Range get_partition(Index count, Index partition, Index partition_count,
                           Index alignment = 1) {
  if (partition_count == 1) return {0, count};
  const Index block_count = (count + alignment - 1) / alignment;
  return {std::min(count, block_count * partition / partition_count * alignment),
          std::min(count, block_count * (partition + 1) / partition_count * alignment)};
}

#if defined(_OPENMP)
/// Counts concurrent parallel calls. Only a sole caller gets a thread team, so that fits made from
/// a program's own threads do not oversubscribe the machine.
class ThreadTeamGuard {
 public:
  ThreadTeamGuard()
      : is_only_caller_(active_call_count_.fetch_add(1) == 0 && omp_in_parallel() == 0) {}
  ThreadTeamGuard(const ThreadTeamGuard&) = delete;
  ThreadTeamGuard& operator=(const ThreadTeamGuard&) = delete;
  ~ThreadTeamGuard() { active_call_count_.fetch_sub(1); }

  [[nodiscard]] int thread_count() const { return is_only_caller_ ? omp_get_max_threads() : 1; }

 private:
  static inline std::atomic<int> active_call_count_{0};
  bool is_only_caller_;
};
#endif

/// Calls `body(task)` for each task in [0, task_count). If tasks throw, the exception of the lowest
/// task is rethrown, as in a serial loop.
template <std::invocable<Index> Body>
void parallel_for(Index task_count, const Body& body) {
#if defined(_OPENMP)
  if (task_count > 1) {
    const ThreadTeamGuard team;
    std::exception_ptr first_exception;
    std::atomic<Index> first_failed_task{task_count};
#pragma omp parallel for schedule(dynamic) num_threads(team.thread_count())
    for (Index task = 0; task < task_count; ++task) {
      if (task > first_failed_task) continue;
      try {
        body(task);
      } catch (...) {
#pragma omp critical(regress_failure)
        if (task < first_failed_task) {
          first_failed_task = task;
          first_exception = std::current_exception();
        }
      }
    }
    if (first_exception) std::rethrow_exception(first_exception);
    return;
  }
#endif
  for (Index task = 0; task < task_count; ++task) body(task);
}

/// Calls `body(range)` on `choose_partition_count(operations)` partitions of [0, count).
template <std::invocable<Range> Body>
void parallel_for_ranges(Index count, double operations, Index alignment, const Body& body) {
  const Index partition_count = choose_partition_count(operations);
  parallel_for(partition_count, [&](Index partition) {
    body(get_partition(count, partition, partition_count, alignment));
  });
}

}  // namespace regress::detail
