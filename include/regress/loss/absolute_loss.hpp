#pragma once

#include <cmath>

#include "regress/kernels/weighted_median.hpp"
#include "regress/loss/residual_loss.hpp"

namespace regress::detail {

/// ℓ(r) = |r|, a `ResidualLoss`.
struct AbsoluteLoss {
  static double compute_value(double residual) { return std::abs(residual); }
  static double compute_gradient(double residual) { return std::copysign(1.0, residual); }
  static double compute_curvature(double residual) { return 1 / std::abs(residual); }

  /// The weighted median.
  static double find_optimal_constant(const Vector<double>& residuals,
                                      const Vector<double>& weights, double bound) {
    return compute_weighted_median(residuals, weights, bound);
  }
};

}  // namespace regress::detail
