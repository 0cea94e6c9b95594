#pragma once

// What the elastic net solvers share: the stopping criterion, the solution, and the position along
// a sequence of lambdas. Each solver advances a cursor as far as it can, and another may resume.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "regress/core/progress_range.hpp"
#include "regress/kernels/double_double.hpp"
#include "regress/kernels/matrix_view.hpp"

namespace regress::detail {

struct DualityGapCriterion {
  double tolerance = 0;      ///< On the gap, relative to the objective.
  Index max_iterations = 0;  ///< At each lambda.

  /// A gap that relies on the ℓ₂ term is quadratic in the error of the coefficients, so it gets a
  /// tighter tolerance.
  [[nodiscard]] double get_l2_tolerance() const {
    return tolerance * std::sqrt(std::min(tolerance, 1.0));
  }

  [[noreturn]] void throw_not_converged(double lambda) const {
    throw_error<NotConverged>("the duality gap at lambda ", lambda, " did not reach tolerance ",
                              tolerance, " within max_iterations ", max_iterations,
                              ": increase lambda, tolerance or max_iterations");
  }
};

/// The minimizer at one lambda, in standardized units.
struct LassoSolution {
  double lambda = std::numeric_limits<double>::max();
  std::vector<Index> support = {};  ///< The columns whose coefficient is not zero.
  std::vector<DoubleDouble> values = {};
  double duality_gap = 0;
  Index iteration_count = 0;  ///< Along the path up to this lambda.
};

/// Receives the solution at each requested lambda, and Zᵀr for its residuals r.
using LassoCallback = std::function<void(const LassoSolution&, MatrixView<double>)>;

class LassoPathCursor {
 public:
  /// Visits the descending `lambdas`, warm-started from `start`. Intermediate lambdas are inserted
  /// so that each is at least `min_ratio` times the previous one, down to 1e-8 of `max_lambda`.
  LassoPathCursor(const std::vector<double>& lambdas, LassoSolution start, double max_lambda,
                  double min_ratio, const ProgressRange& progress)
      : solution_(std::move(start)), progress_(progress) {
    double previous = std::min(solution_.lambda, max_lambda);
    for (const double lambda : lambdas) {
      while (previous * min_ratio > std::max(lambda, 1e-8 * max_lambda)) {
        points_.push_back({previous *= min_ratio, false});
      }
      points_.push_back({lambda, true});
      previous = std::min(previous, lambda);
    }
  }

  [[nodiscard]] Index get_solved_count() const { return index_; }
  [[nodiscard]] Index get_remaining_count() const { return std::ssize(points_) - index_; }
  [[nodiscard]] bool is_done() const { return get_remaining_count() == 0; }
  [[nodiscard]] double get_next_lambda(Index offset = 0) const {
    return points_[index_ + offset].lambda;
  }
  [[nodiscard]] const LassoSolution& get_solution() const { return solution_; }

  /// Accepts the solution at the next lambda, whose `iteration_count` is that of this lambda alone.
  void advance(LassoSolution solution, MatrixView<double> correlations,
               const LassoCallback& on_solution) {
    solution.iteration_count += solution_.iteration_count;
    solution_ = std::move(solution);
    if (points_[index_++].is_requested) on_solution(solution_, correlations);
    progress_.report(index_, std::ssize(points_));
  }

 private:
  struct PathPoint {
    double lambda = 0;
    bool is_requested = true;
  };

  std::vector<PathPoint> points_;
  Index index_ = 0;
  LassoSolution solution_;
  ProgressRange progress_;
};

}  // namespace regress::detail
