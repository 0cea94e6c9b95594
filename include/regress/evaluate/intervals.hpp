#pragma once

// Confidence and prediction intervals for new rows, under the classical assumptions.

#include <cmath>
#include <limits>

#include "regress/data/input_traits.hpp"
#include "regress/evaluate/inference/distributions.hpp"
#include "regress/evaluate/inference/estimability.hpp"
#include "regress/evaluate/inference/row_blocks.hpp"

namespace regress {

struct IntervalOptions {
  double level = 0.95;
  bool known_variance = false;  ///< The weights are 1 / σ², as in `SummaryOptions`.
};

/// One entry for each row. The bounds are NaN at a point that an aliased fit cannot estimate.
template <FloatOrDouble Scalar = double>
struct Interval {
  Vector<Scalar> lower;
  Vector<Scalar> upper;
  Vector<Scalar> fitted;  ///< The model's prediction.
};

namespace detail {

enum class IntervalKind { confidence, prediction };

/// fitted ± t σ √v. For a confidence interval, v is the row's leverage at weight 1. A prediction
/// interval adds 1 / w, where w is the mean training weight if `weights` is empty. With a known
/// variance, σ is 1 and t is a normal quantile.
template <LeastSquares Model, class Scalar>
Interval<Scalar> compute_intervals(const Model& model, const MatrixView<Scalar>& X,
                                   const MatrixView<Scalar>& weights, IntervalKind kind,
                                   const IntervalOptions& options) {
  require_level(options.level);
  const OrthonormalFit<Scalar> fit = make_orthonormal_fit(model);
  if (fit.get_residual_df() == 0) {
    if (!options.known_variance) {
      throw_error("the fit has no residual degrees of freedom, so it has no intervals");
    }
    if (fit.effects.size() < model.coefficients().size()) {
      throw_error(
          "the fit has aliased terms and no residual degrees of freedom, so it has no intervals");
    }
  }
  if (X.rows == 0 && X.cols == 0) return {};  // An empty range has no width.
  if (X.cols != fit.feature_count) throw_width_mismatch("X", X.cols, " columns", fit.feature_count);
  for (Index row = 0; row < weights.rows; ++row) {
    if (weights(row) > 0 && std::isfinite(weights(row))) continue;
    throw_error("weights(", row, ") is ", weights(row), ": it must be positive and finite");
  }

  Interval<Scalar> result{Vector<Scalar>(X.rows), Vector<Scalar>(X.rows), Vector<Scalar>(X.rows)};
  EstimatorAccess::get_fit(model).predict(X, result.fitted.data());
  const auto is_estimable = make_estimability_test(model);
  const double mean_weight =
      fit.total_weight / static_cast<double>(fit.weights.row_count) / fit.weight_scale;
  const TDistribution distribution(options.known_variance
                                       ? std::numeric_limits<double>::infinity()
                                       : static_cast<double>(fit.get_residual_df()));
  const double unit_half_width = distribution.compute_critical_value(options.level) *
                                 (options.known_variance ? 1 : fit.get_residual_sd());
  const auto store_bounds = [&](const OrthonormalBlock& block) {
    for (Index row = block.range.begin; row < block.range.end; ++row) {
      const double leverage = block.leverages[row - block.range.begin];
      double variance = leverage * fit.weight_scale;
      if (kind == IntervalKind::prediction) {
        variance += 1 / (weights.empty() ? mean_weight : weights(row));
      }
      const double half_width = is_estimable(X, row, leverage)
                                    ? unit_half_width * std::sqrt(variance)
                                    : std::numeric_limits<double>::quiet_NaN();
      result.lower(row) = static_cast<Scalar>(result.fitted(row) - half_width);
      result.upper(row) = static_cast<Scalar>(result.fitted(row) + half_width);
    }
  };
  const Observations<Scalar> rows{X, {}, {}};  // Without weights, a row's scaled weight is 1.
  const Index partition_count = choose_block_partition_count(fit, rows);
  parallel_for(partition_count, [&](Index partition) {
    for_each_block(fit, rows, get_partition(X.rows, partition, partition_count), store_bounds);
  });
  return result;
}

}  // namespace detail

/// Bounds on the mean of y at each row of X.
template <LeastSquares Model, ArrayArgument Features, class Scalar = typename Model::Scalar>
[[nodiscard]] Interval<Scalar> confidence_interval(const Model& model, const Features& X,
                                                   const IntervalOptions& options) {
  return detail::compute_intervals(model,
                                   detail::make_typed_view<Scalar>(detail::evaluate_if_needed(X)),
                                   {}, detail::IntervalKind::confidence, options);
}

/// Bounds on a new observation at each row of X, whose weight is the mean training weight.
template <LeastSquares Model, ArrayArgument Features, class Scalar = typename Model::Scalar>
[[nodiscard]] Interval<Scalar> prediction_interval(const Model& model, const Features& X,
                                                   const IntervalOptions& options) {
  return detail::compute_intervals(model,
                                   detail::make_typed_view<Scalar>(detail::evaluate_if_needed(X)),
                                   {}, detail::IntervalKind::prediction, options);
}

/// The same for new observations of these weights.
template <LeastSquares Model, ArrayArgument Features,
          detail::ArrayArgumentOtherThan<IntervalOptions> Weights,
          class Scalar = typename Model::Scalar>
[[nodiscard]] Interval<Scalar> prediction_interval(const Model& model, const Features& X,
                                                   const Weights& weights,
                                                   const IntervalOptions& options) {
  using detail::evaluate_if_needed;
  using detail::make_typed_view;
  const auto& features = evaluate_if_needed(X);
  return detail::compute_intervals(
      model, make_typed_view<Scalar>(features),
      detail::require_vector("weights", make_typed_view<Scalar>(evaluate_if_needed(weights)),
                             features.rows()),
      detail::IntervalKind::prediction, options);
}

// The same three, with `level` as the only option.

template <LeastSquares Model, ArrayArgument Features, class Scalar = typename Model::Scalar>
[[nodiscard]] Interval<Scalar> confidence_interval(const Model& model, const Features& X,
                                                   double level = 0.95) {
  return confidence_interval(model, X, IntervalOptions{.level = level});
}

template <LeastSquares Model, ArrayArgument Features, class Scalar = typename Model::Scalar>
[[nodiscard]] Interval<Scalar> prediction_interval(const Model& model, const Features& X,
                                                   double level = 0.95) {
  return prediction_interval(model, X, IntervalOptions{.level = level});
}

template <LeastSquares Model, ArrayArgument Features,
          detail::ArrayArgumentOtherThan<IntervalOptions> Weights,
          class Scalar = typename Model::Scalar>
[[nodiscard]] Interval<Scalar> prediction_interval(const Model& model, const Features& X,
                                                   const Weights& weights, double level = 0.95) {
  return prediction_interval(model, X, weights, IntervalOptions{.level = level});
}

}  // namespace regress
