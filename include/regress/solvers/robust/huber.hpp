#pragma once

// Huber's M-estimate, with the median absolute residual as its scale.

#include <algorithm>
#include <cmath>
#include <utility>

#include "regress/loss/huber_loss.hpp"
#include "regress/solvers/robust/scale.hpp"

namespace regress::detail::robust {

/// The least-squares fit, and the factor of Σ w z zᵀ.
struct LeastSquaresStart {
  Vector<double> coefficients;
  CurvatureFactor factor;
};

/// The median absolute residual over 0.6745, but at least the minimum scale. It is faster if it is
/// within `relative_width` of `guess`.
inline double compute_median_scale(const Problem& problem, const Vector<double>& coefficients,
                                   const RowValues& residuals, double guess,
                                   double relative_width) {
  const double median = compute_median_magnitude(residuals, problem.row_count(),
                                                 guess * normal_median_magnitude, relative_width);
  return std::max(median / normal_median_magnitude, problem.compute_min_scale(coefficients));
}

/// A few steps of Huber's iteration at each of a decreasing sequence of scales, until the scale
/// settles. Returns the last scale. `tuning_constant` and `tolerance` are in units of the scale.
inline double approach_huber_fit(const Problem& problem, double tuning_constant, double tolerance,
                                 IrlsSolver& solver, RowValues& residuals) {
  constexpr int max_stage_count = 40;
  constexpr int steps_per_stage = 4;
  constexpr double settled_ratio = 0.9;
  constexpr double sampling_width = 0.06;  // Three standard errors of the estimated median.
  double scale = HUGE_VAL;
  for (int stage = 0; stage < max_stage_count; ++stage) {
    const double previous_scale = scale;
    const double guess =
        estimate_median_magnitude(residuals, problem.row_count()) / normal_median_magnitude;
    scale =
        compute_median_scale(problem, solver.get_coefficients(), residuals, guess, sampling_width);
    if (!(scale < settled_ratio * previous_scale)) break;
    solver.minimize(make_pass(problem, HuberLoss{tuning_constant * scale}, residuals),
                    problem.make_settings(scale, tolerance, steps_per_stage));
  }
  return scale;
}

/// An approximation to least absolute deviations, from the constant fit. No outlier in y affects
/// it, however large, but one in X can.
inline Vector<double> approximate_median_fit(const Problem& problem) {
  constexpr double tuning_constant = 0.3;  // One-sided outliers up to 45% leave the scale bounded.
  IrlsSolver solver(Vector<double>::Zero(problem.column_count()));
  RowValues residuals = allocate_row_values(problem.row_count());
  problem.compute_residuals(solver.get_coefficients(), residuals);
  approach_huber_fit(problem, tuning_constant, 1e-2, solver, residuals);
  return solver.get_coefficients();
}

/// Finds the scale s that equals the median absolute residual of the fit at s, over 0.6745. That is
/// a piecewise linear equation in one unknown, which is solved by secants within a bracket.
///
/// The start is `least_squares`, unless outliers in y make it much worse than the constant fit.
/// `residuals` become those of the result.
inline Estimate solve_huber(const Problem& problem, double tuning_constant,
                            const LeastSquaresStart& least_squares, RowValues& residuals) {
  constexpr int max_scale_count = 200;
  constexpr double max_scale_change = 16;      // The fit at one scale is a good start within it.
  constexpr double linear_scale_range = 1e-6;  // Few residuals cross the threshold within it.
  const Index row_count = problem.row_count();
  double constant_median = estimate_median_magnitude(problem.target, row_count);
  if (constant_median == 0) constant_median = 1;  // The typical deviation of the other targets.
  Vector<double> start = least_squares.coefficients;
  problem.compute_residuals(start, residuals);
  if (!(estimate_median_magnitude(residuals, row_count) <= max_scale_change * constant_median)) {
    problem.compute_residuals(start.setZero(), residuals);
  }
  IrlsSolver solver(std::move(start), least_squares.factor);
  // Two more steps then reach the final tolerance, on large data.
  double scale =
      approach_huber_fit(problem, tuning_constant, std::sqrt(robust_tolerance), solver, residuals);

  double low = 0;
  double high = HUGE_VAL;
  double previous_scale = 0;
  double previous_excess = 0;
  for (int scale_count = 0; scale_count < max_scale_count && std::isfinite(scale); ++scale_count) {
    const Vector<double> previous_coefficients = solver.get_coefficients();
    if (!solver.minimize(make_pass(problem, HuberLoss{tuning_constant * scale}, residuals),
                         problem.make_settings(scale, robust_tolerance))) {
      break;
    }
    const double min_scale = problem.compute_min_scale(solver.get_coefficients());
    const double residual_scale =
        compute_median_scale(problem, solver.get_coefficients(), residuals, scale, 0.001);
    const double excess = residual_scale - scale;
    (excess > 0 ? low : high) = scale;
    // The excess decreases through a stable root. Elsewhere, the steps double.
    const double previous_step = std::abs(scale - previous_scale);
    const double slope = (excess - previous_excess) / (scale - previous_scale);
    double step = slope < 0 ? -excess / slope : std::copysign(2 * previous_step, excess);
    if (scale_count == 0) step = excess;

    // The scale needs only the accuracy that determines the coefficients, and the previous step
    // measured their sensitivity to it.
    const Vector<double>& coefficients = solver.get_coefficients();
    const double tolerance =
        robust_tolerance * scale + 2 * epsilon<double> * coefficients.lpNorm<1>();
    const double sensitivity =
        scale_count == 0
            ? 1
            : ((coefficients - previous_coefficients).norm() + tolerance) / previous_step;
    const bool is_negligible_step =
        std::abs(excess) <= linear_scale_range * scale && std::abs(step) * sensitivity <= tolerance;
    if (is_negligible_step || std::min(std::abs(excess), high - low) <= tolerance ||
        problem.is_exact_fit(coefficients, std::max(scale, residual_scale))) {
      return {coefficients, residual_scale, solver.get_iteration_count(), true};
    }
    previous_scale = scale;
    previous_excess = excess;
    scale = std::clamp(scale + step, scale / max_scale_change, scale * max_scale_change);
    if (!(scale > low && scale < high)) scale = (low + high) / 2;
    scale = std::max(scale, min_scale);
  }
  return {solver.get_coefficients(), scale, solver.get_iteration_count(), false};
}

}  // namespace regress::detail::robust
