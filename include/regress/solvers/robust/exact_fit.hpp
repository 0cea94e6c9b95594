#pragma once

// The limit of Huber's estimate as its scale goes to 0.

#include <algorithm>
#include <cmath>
#include <optional>

#include "regress/loss/bisquare_loss.hpp"
#include "regress/solvers/robust/huber.hpp"

namespace regress::detail::robust {

/// The problem of fitting the residuals at `coefficients`. Its solution is small, so the rounding
/// error of the predictors does not limit the accuracy of the solver.
inline Problem make_correction_problem(const Problem& problem, const Vector<double>& coefficients) {
  Problem correction{problem.matrix, allocate_row_values(problem.row_count()), problem.sqrt_weights,
                     problem.column_rounding, problem.compute_min_scale(coefficients)};
  compute_predictors(problem.matrix, coefficients, correction.target.data());
  for (Index i = 0; i < problem.row_count(); ++i) {
    correction.target[i] = problem.target[i] - correction.target[i];
  }
  return correction;
}

/// The fit through most rows that Huber's `estimate` approaches, if there is one. Outliers bias
/// that estimate in proportion to its scale, so the bisquare rejects them, at decreasing scales.
inline std::optional<Estimate> find_exact_fit(const Problem& problem, const Estimate& estimate) {
  constexpr int max_stage_count = 40;
  // `solve_huber` resolves a scale to the rounding error of the largest row. This bound covers rows
  // up to about 1e7 times the typical one.
  const double max_unresolved_scale =
      std::sqrt(epsilon<double>) * (1 + estimate.coefficients.lpNorm<1>());
  if (!(estimate.scale <= max_unresolved_scale ||
        problem.is_exact_fit(estimate.coefficients, estimate.scale))) {
    return {};
  }
  const Problem correction = make_correction_problem(problem, estimate.coefficients);
  RowValues residuals = allocate_row_values(problem.row_count());
  IrlsSolver solver(Vector<double>::Zero(problem.column_count()));
  // A row of the limit fit can lie several scales from `estimate`, and must not be rejected.
  constexpr double initial_scale_ratio = 64;
  double scale = initial_scale_ratio * estimate.scale;
  for (int stage = 0; stage < max_stage_count; ++stage) {
    const double threshold = bisquare_tuning_constant * scale;
    const IrlsPass pass = make_pass(correction, BisquareLoss{threshold}, residuals);
    if (!solver.minimize(pass, correction.make_settings(scale, robust_tolerance))) break;
    if (correction.is_exact_fit(solver.get_coefficients(), scale)) {
      // Outliers alone set the units of a y that is otherwise constant. No error that is relative
      // to those units is then negligible.
      bool is_constant = true;
      for (Index i = 0; i < problem.row_count() && is_constant; ++i) {
        is_constant = problem.target[i] == 0 || std::abs(residuals[i]) >= threshold;
      }
      Estimate exact{estimate.coefficients + solver.get_coefficients(), scale,
                     estimate.iteration_count + solver.get_iteration_count(), true};
      if (is_constant && !solver.compute_factor(pass).is_singular) exact.coefficients.setZero();
      return exact;
    }
    const double previous_scale = scale;
    scale = compute_median_scale(correction, solver.get_coefficients(), residuals, 0, 0);
    if (!(scale < 0.9 * previous_scale ||
          correction.is_exact_fit(solver.get_coefficients(), scale)))
      break;
  }
  return {};
}

}  // namespace regress::detail::robust
