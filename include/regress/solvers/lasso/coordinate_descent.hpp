#pragma once

// Warm-started coordinate descent for the elastic net, with Newton steps on the support.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "regress/solvers/lasso/support_newton.hpp"

namespace regress::detail {

template <CoordinateColumns Columns>
class CoordinateDescent {
 public:
  CoordinateDescent(Columns columns, const ElasticNetPenalty& penalty,
                    const DualityGapCriterion& criterion)
      : state_{std::move(columns), &penalty}, criterion_(criterion) {}

  [[nodiscard]] Columns& get_columns() { return state_.columns; }
  [[nodiscard]] double estimate_rounding() const { return state_.estimate_rounding(); }

  /// Whether double was insufficient for the last solution. Either the support is so
  /// ill-conditioned that under nine digits remain, or the penalty of a zero coefficient is near
  /// the rounding error of its gradient, so that a nearly dependent column may be wrongly excluded.
  [[nodiscard]] bool needs_extended_precision() const {
    const double min_penalty = 1e3 * estimate_rounding();
    return newton_.find_min_pivot() < min_lasso_pivot_in_double ||
           std::ranges::any_of(
               state_.slots,
               [&](Index j) {
                 return !state_.is_in_support(j) &&
                        std::max(state_.l1[j], state_.l2[j]) < min_penalty;
               });
  }

  /// Whether the column in `slot` must not be evicted.
  [[nodiscard]] bool is_in_use(Index slot) const {
    return slot < std::ssize(state_.beta) &&
           (state_.is_in_support(slot) || newton_.is_factored(slot));
  }

  /// Replaces β = 0 by a known solution, whose support must be among the columns.
  void set_solution(const LassoSolution& solution) {
    if (solution.support.empty()) return;
    state_.set_lambda(solution.lambda);
    for (std::size_t k = 0; k < solution.support.size(); ++k) {
      state_.beta[state_.columns.get_slot(solution.support[k])] =
          static_cast<typename Columns::Real>(solution.values[k]);
    }
    state_.recompute_residuals();
    newton_.take_step(state_);
  }

  /// Starts from the last solution. Empty if it does not converge, or if the support still exceeds
  /// `max_support_size` after the first few sweeps.
  [[nodiscard]] std::optional<LassoSolution> solve(
      double lambda, Index max_support_size = std::numeric_limits<Index>::max()) {
    state_.set_lambda(lambda);
    if (state_.penalty->has_l2()) newton_.invalidate_factor();
    Index newton_count = 0;
    for (Index sweep = 0; sweep <= criterion_.max_iterations; ++sweep) {
      if (newton_count == max_newton_count) break;
      if (sweep >= 4 && state_.count_support() > max_support_size) break;
      // One update of the factor costs about a quarter of a sweep, so a Newton step is deferred
      // until the sweeps have cost as much.
      const bool takes_newton_step = newton_.count_pending_updates(state_) <= 64 + 4 * sweep;
      if (takes_newton_step) {
        newton_.take_step(state_);
        ++newton_count;
      } else if (sweep % 8 == 7) {
        state_.recompute_residuals();
      }
      const DualityGapCheck check = state_.check_duality_gap(criterion_);
      if (check.is_converged) return state_.make_solution(lambda, check.gap, sweep + 1);
      for (Index j = 0; j < state_.columns.size() && !takes_newton_step; ++j) {
        if (state_.is_in_support(j)) state_.update_coordinate(j);
      }
      for (const Index j : check.entering) state_.update_coordinate(j);
    }
    return {};
  }

 private:
  /// A lambda needs a few Newton steps. This many mean that rounding error prevents convergence.
  static constexpr Index max_newton_count = 200;

  CoordinateState<Columns> state_;
  SupportNewton<Columns> newton_;
  DualityGapCriterion criterion_;
};

}  // namespace regress::detail
