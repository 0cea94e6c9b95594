#pragma once

// The interface of a loss. Each loss is one small type in its own file in this directory.

#include <concepts>

#include "regress/kernels/platform.hpp"

namespace regress::detail {

/// A convex function ℓ of the residual r = y - prediction, in the units of y, with ℓ(0) = 0.
///
///   compute_value(r)        ℓ(r).
///   compute_gradient(r)     ℓ′(r), or any subgradient at a kink.
///   compute_curvature(r)    ℓ′(r) / r for r ≠ 0: the curvature of the quadratic that is centered
///                           on 0 and tangent to ℓ at r, which is the weight of a row in IRLS.
///   find_optimal_constant(residuals, weights, bound)
///                           The c that minimizes Σ w ℓ(r - c). The caller guarantees |c| ≤ bound,
///                           which may be infinite. An implementation may ignore it.
template <class LossFunction>
concept ResidualLoss =
    std::copyable<LossFunction> &&
    requires(const LossFunction& loss, double number, const Vector<double>& vector) {
      { loss.compute_value(number) } -> std::same_as<double>;
      { loss.compute_gradient(number) } -> std::same_as<double>;
      { loss.compute_curvature(number) } -> std::same_as<double>;
      { loss.find_optimal_constant(vector, vector, number) } -> std::same_as<double>;
    };

/// Σ w ℓ(r - constant).
template <ResidualLoss LossFunction>
double compute_total_loss(const LossFunction& loss, const Vector<double>& residuals,
                          const Vector<double>& weights, double constant = 0) {
  return weights.dot(residuals.unaryExpr(
      [&](double residual) { return loss.compute_value(residual - constant); }));
}

}  // namespace regress::detail
