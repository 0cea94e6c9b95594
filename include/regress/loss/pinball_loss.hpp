#pragma once

#include <cmath>
#include <string_view>

#include "regress/data/errors.hpp"
#include "regress/kernels/weighted_median.hpp"
#include "regress/loss/residual_loss.hpp"

namespace regress::detail {

/// ℓ(r) = τ r for r > 0, and (τ - 1) r otherwise, where τ is `quantile`. A `ResidualLoss`.
struct PinballLoss {
  double quantile = 0.5;

  [[nodiscard]] double compute_value(double residual) const {
    return residual * compute_gradient(residual);
  }
  [[nodiscard]] double compute_gradient(double residual) const {
    return quantile - static_cast<double>(residual < 0);
  }
  [[nodiscard]] double compute_curvature(double residual) const {
    return compute_gradient(residual) / residual;
  }

  /// The weighted quantile. It is the median once |2τ - 1| Σ w is added at the extreme value.
  [[nodiscard]] double find_optimal_constant(const Vector<double>& residuals,
                                             const Vector<double>& weights,
                                             double /*bound*/) const {
    UninitializedVector<WeightedValue> items(residuals.size() + 1);
    for (Index i = 0; i < residuals.size(); ++i) items[i] = {residuals(i), weights(i)};
    items.back() = {quantile > 0.5 ? residuals.maxCoeff() : residuals.minCoeff(),
                    std::abs(2 * quantile - 1) * weights.sum()};
    return select_weighted_median(items);
  }
};

inline void require_quantile(std::string_view name, double quantile) {
  if (quantile > 0 && quantile < 1) return;
  throw_error(name, " is ", quantile, ": it must be above 0 and below 1");
}

}  // namespace regress::detail
