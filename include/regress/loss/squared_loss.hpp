#pragma once

#include "regress/loss/residual_loss.hpp"

namespace regress::detail {

/// ℓ(r) = r², a `ResidualLoss`.
struct SquaredLoss {
  static double compute_value(double residual) { return residual * residual; }
  static double compute_gradient(double residual) { return 2 * residual; }
  static double compute_curvature(double /*residual*/) { return 2; }

  /// The weighted mean.
  static double find_optimal_constant(const Vector<double>& residuals,
                                      const Vector<double>& weights, double /*bound*/) {
    return weights.dot(residuals) / weights.sum();
  }
};

}  // namespace regress::detail
