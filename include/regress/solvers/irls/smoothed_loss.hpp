#pragma once

// Minimizes a `ResidualLoss`, which may have a kink at zero, by IRLS.

#include <algorithm>
#include <cmath>

#include "regress/kernels/weighted_median.hpp"
#include "regress/loss/residual_loss.hpp"
#include "regress/solvers/irls.hpp"

namespace regress::detail {

/// Σ w ℓ(target - η) as a `RowLoss`, with ℓ replaced by its tangent quadratic where |r| is below
/// `min_magnitude`, and divided by the curvature there. It records the residuals.
template <ResidualLoss LossFunction>
struct SmoothedLoss {
  LossFunction loss;
  double min_magnitude;
  const double* target;
  const double* weights;
  double* residuals;

  double evaluate_rows(Range rows, const double* predictors, double* gradients,
                       double* curvatures) const {
    const double unit = 1 / loss.compute_curvature(min_magnitude);
    double total = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      const Index row = rows.begin + i;
      const double r = residuals[row] = target[row] - predictors[i];
      const double tangent_point = std::copysign(std::max(std::abs(r), min_magnitude), r);
      const double weight = weights[row] * unit;
      curvatures[i] = weight * loss.compute_curvature(tangent_point);
      gradients[i] = -curvatures[i] * r;
      total += weight * loss.compute_value(tangent_point) +
               curvatures[i] * (r - tangent_point) * (r / 2 + tangent_point / 2);
    }
    return total;
  }
};

/// The β that approximately minimizes Σ w ℓ(target - Zβ), for weights that sum to 1.
///
/// The smoothed interval shrinks in stages. Its width and the stopping test are relative to the
/// median absolute residual, so outliers affect neither.
template <ResidualLoss LossFunction>
Vector<double> minimize_residual_loss(const RowBlocks& matrix, const Vector<double>& target,
                                      const Vector<double>& weights, const LossFunction& loss) {
  // The last width and the tolerance are far below the statistical error of the fit.
  constexpr double min_smoothing = 1e-3;
  constexpr double tolerance = 1e-3;
  constexpr int max_stage_count = 30;

  const auto compute_scale = [&](const Vector<double>& values) {
    const double median = compute_weighted_median(values.cwiseAbs(), weights);
    return median > 0 ? median : weights.dot(values.cwiseAbs());
  };
  // The target is scaled by a power of two, so that squares of typical residuals stay in range.
  const double unit = compute_unit_scale(compute_scale(target));
  const Vector<double> scaled_target = target * unit;
  Vector<double> residuals = scaled_target;
  IrlsSolver solver(Vector<double>::Zero(matrix.column_count));
  double smoothing = 1;
  double previous_scale = HUGE_VAL;
  for (int stage = 0; stage < max_stage_count; ++stage) {
    const double scale = compute_scale(residuals);
    const bool is_last = smoothing == min_smoothing;
    if (!std::isnormal(smoothing * scale * scale)) break;
    const SmoothedLoss<LossFunction> smoothed{loss, smoothing * scale, scaled_target.data(),
                                              weights.data(), residuals.data()};
    solver.minimize(make_irls_pass(matrix, smoothed),
                    {.tolerance = tolerance * std::sqrt(smoothing) * scale,
                     .max_iteration_count = is_last ? 30 : 5,
                     .secant_count = 6});
    if (is_last && scale > previous_scale / 2) break;
    previous_scale = scale;
    smoothing = std::max(min_smoothing, smoothing / 6);
  }
  return solver.get_coefficients() / unit;
}

}  // namespace regress::detail
