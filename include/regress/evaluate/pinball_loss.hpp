#pragma once

// The metric that quantile regression minimizes.

#include "regress/evaluate/metrics.hpp"
#include "regress/loss/pinball_loss.hpp"

namespace regress {
namespace detail::formulas {

struct MeanPinballLoss {
  PinballLoss loss;

  template <class Scalar>
  double operator()(const MetricInput<Scalar>& input) const {
    return input.compute_mean(
        [this, errors = input.get_errors()](Index row) { return loss.compute_value(errors(row)); });
  }
};

}  // namespace detail::formulas

/// The metric Σ w ℓ(truth - predicted) / Σ w, where ℓ(e) is τ e for e > 0 and (τ - 1) e otherwise.
///
///   cross_validate(Quantile<>({.quantile = 0.9}), X, y, pinball_loss(0.9));
[[nodiscard]] inline detail::Metric<detail::formulas::MeanPinballLoss> pinball_loss(
    double quantile) {
  detail::require_quantile("quantile", quantile);
  return {{{quantile}}};
}

/// `pinball_loss(quantile)(truth, predicted, weights...)`.
template <ArrayArgument Truth, ArrayArgument Predicted, ArrayArgument... Weights>
  requires(sizeof...(Weights) <= 1)
[[nodiscard]] double pinball_loss(const Truth& truth, const Predicted& predicted, double quantile,
                                  const Weights&... weights) {
  return pinball_loss(quantile)(truth, predicted, weights...);
}

}  // namespace regress
