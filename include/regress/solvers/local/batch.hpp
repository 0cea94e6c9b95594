#pragma once

// Many queries at once, in parallel.

#include <algorithm>
#include <span>
#include <vector>

#include "regress/kernels/threads.hpp"
#include "regress/solvers/local/univariate/interpolator.hpp"

namespace regress::detail::local {

/// Queries differ in cost, so each thread gets several tasks.
inline Index choose_task_count(const SiteIndex& sites, const Window& window, Index query_count) {
  const Index feature_count = sites.get_tree().get_axis_count();
  const Index per_query =
      5000 + (feature_count == 1 ? 0 : sites.size() * feature_count * feature_count);
  const double operations = static_cast<double>(query_count) * static_cast<double>(per_query);
  // A search runs dozens of batches, and on a loaded machine each barrier can cost a time slice. So
  // a trial uses threads only for work of about that duration.
  const Index thread_count =
      window.is_trial && operations < 5e7 ? 1 : choose_partition_count(operations);
  return thread_count == 1 ? 1 : std::min(query_count, 4 * thread_count);
}

/// Calls `consume(solver, i, estimate)`, from any thread, for each of `count` queries with the
/// features `get_coordinate(i, j)`.
///
/// This chooses the route. A batch on one feature must be sorted, and shares work between its
/// queries unless slopes are requested. Any other query is solved alone, and `solver` holds its
/// fit.
template <std::invocable<Index, Index> GetCoordinate,
          std::invocable<QuerySolver&, Index, Estimate> Consume>
void solve_queries(const SiteIndex& sites, const Window& window, Index count, Output output,
                   const GetCoordinate& get_coordinate, const Consume& consume) {
  const Index feature_count = sites.get_tree().get_axis_count();
  const bool shares_work = feature_count == 1 && output != Output::slopes && count > 1;
  const Index chunk_size = shares_work ? std::min<Index>(count, 8192) : 1;  // It fits in the cache.
  const Index task_count = choose_task_count(sites, window, count);
  parallel_for(task_count, [&](Index task) {
    QuerySolver solver(sites, window);
    std::vector<double> x(chunk_size * feature_count);
    std::vector<Estimate> estimates(chunk_size);
    const Range range = get_partition(count, task, task_count);
    for (Index first = range.begin; first < range.end; first += chunk_size) {
      const Index size = std::min(chunk_size, range.end - first);
      for (Index i = 0; i < size; ++i) {
        for (Index j = 0; j < feature_count; ++j) {
          x[i * feature_count + j] = get_coordinate(first + i, j);
        }
      }
      if (shares_work) {
        CurveInterpolator(sites, window, solver, output)
            .solve(std::span(x).first(size), std::span(estimates).first(size));
      } else {
        estimates[0] = solver.solve(x.data(), output);
      }
      for (Index i = 0; i < size; ++i) consume(solver, first + i, estimates[i]);
    }
  });
}

}  // namespace regress::detail::local
