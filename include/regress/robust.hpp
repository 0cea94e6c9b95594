#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "regress/core/linear_estimator.hpp"
#include "regress/solvers/robust/fit.hpp"

namespace regress {

enum class RobustMethod : std::uint8_t {
  mm,     ///< Resists outliers in X and y, in up to half the rows.
  huber,  ///< Resists outliers in y only. It is faster, and draws no random subsets.
};

struct RobustOptions {
  RobustMethod method = RobustMethod::mm;
  /// The threshold of ρ, in units of the scale. Unset, it is 4.685061 for `mm` and 1.345 for
  /// `huber`, which give 95% of the efficiency of least squares under normal errors.
  std::optional<double> tuning_constant = {};
  std::uint64_t seed = 0;  ///< Of the random subsets of `mm`.
  bool fit_intercept = true;
};

/// Regression that resists outliers: minimizes Σ ρ(√w (y - intercept - x·β) / s).
///
/// For `mm`, ρ is Tukey's bisquare, and s and the starting point are those of an S-estimate, as in
/// R's `robustbase::lmrob`. For `huber`, ρ is Huber's and s is the median absolute residual over
/// 0.6745, as in `MASS::rlm`. Columns are aliased as in `Ols`.
template <FloatOrDouble Scalar = double>
class Robust : public detail::LinearEstimator<Scalar, RobustOptions, detail::RobustFit<Scalar>> {
  using Fit = detail::RobustFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, RobustOptions, Fit>;

 public:
  Robust() = default;
  explicit Robust(RobustOptions options) : Base(options) {
    if (options.method != RobustMethod::mm && options.method != RobustMethod::huber) {
      detail::throw_error("method is ", static_cast<int>(options.method),
                          ": it must be RobustMethod::mm or RobustMethod::huber");
    }
    if (!options.tuning_constant) return;
    // Below the constant of the S-estimate, the M-step would lose its breakdown point.
    const double min_constant =
        options.method == RobustMethod::mm ? detail::robust::s_tuning_constant : 0.01;
    detail::require_between("tuning_constant", *options.tuning_constant, min_constant, 1e10);
  }

  /// s, which estimates the standard deviation of the errors at weight 1. It is 0 if the fit passes
  /// through most rows.
  [[nodiscard]] double get_scale() const { return this->get_fit().scale; }

  /// The tuning constant that was used.
  [[nodiscard]] double get_tuning_constant() const { return this->get_fit().tuning_constant; }

 private:
  friend typename Base::Estimator;

  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    const RobustOptions& options = this->get_options();
    const bool is_mm = options.method == RobustMethod::mm;
    return detail::solve_robust(
        rows,
        {is_mm,
         options.tuning_constant.value_or(is_mm ? detail::robust::bisquare_tuning_constant : 1.345),
         options.seed, options.fit_intercept});
  }
};

namespace detail {

template <FloatOrDouble Scalar>
Vector<Scalar> compute_row_robustness(const Robust<Scalar>& model,
                                      const Observations<Scalar>& rows) {
  const RobustFit<Scalar>& fit = EstimatorAccess::get_fit(model);
  if (rows.feature_count() != fit.features()) {
    throw_width_mismatch("X", rows.feature_count(), " columns", fit.features());
  }
  check_weights(rows);
  const bool is_mm = model.options().method == RobustMethod::mm;
  // An exact fit rejects the rows beyond the threshold of its last bisquare step.
  const double exact_threshold =
      (is_mm ? fit.tuning_constant : robust::bisquare_tuning_constant) * fit.residual_rounding;
  const auto compute_weight = [&](Index row, double sqrt_weight, double magnitude) -> double {
    if (fit.scale == 0) {
      if (magnitude <= exact_threshold) return 1;
      // The rounding error of a row far from the center exceeds that of a typical row.
      constexpr double relative_rounding = 2 * epsilon<Scalar>;
      double rounding = relative_rounding * std::abs(rows.y(row));
      for (Index j = 0; j < fit.features(); ++j) {
        rounding += std::abs(relative_rounding * rows.X(row, j) * fit.function.slopes(j));
      }
      return magnitude <= sqrt_weight * rounding;
    }
    const double threshold = fit.tuning_constant * fit.scale;
    const auto ratio = Pack<2>::broadcast(magnitude / threshold);
    return (is_mm ? BisquareLoss{1}.evaluate(ratio) : HuberLoss{1}.evaluate(ratio)).weight[0];
  };
  Vector<Scalar> weights = Vector<Scalar>::Zero(rows.row_count());
  bool is_finite = true;
  for_each_affine_value(
      fit.function, rows.X, {0, rows.row_count()}, [&](Index i, double high, double low) {
        const double sqrt_weight = std::sqrt(rows.get_weight(i));
        if (sqrt_weight == 0) return;
        const double magnitude = std::abs(compute_residual(rows.y(i), high, low));
        if (!std::isfinite(magnitude)) {
          is_finite = false;
          return;
        }
        weights(i) = static_cast<Scalar>(compute_weight(i, sqrt_weight, sqrt_weight * magnitude));
      });
  if (!is_finite) require_finite(rows);
  return weights;
}

}  // namespace detail

/// The weight ρ′(u) / u that the model gives to each row, at u = √w r / s: 1 for a row on the fit,
/// and 0 for one that is rejected or has weight zero. The rows need not be those of the fit.
template <FloatOrDouble Scalar, ArrayArgument Features, ArrayArgument Target,
          ArrayArgument... Weights>
  requires(sizeof...(Weights) <= 1)
[[nodiscard]] Vector<Scalar> compute_robustness_weights(const Robust<Scalar>& model,
                                                        const Features& X, const Target& y,
                                                        const Weights&... weights) {
  using detail::evaluate_if_needed;
  return detail::compute_row_robustness(
      model, detail::make_observations<Scalar>(evaluate_if_needed(X), evaluate_if_needed(y),
                                               evaluate_if_needed(weights)...));
}

REGRESS_PRECOMPILE_ESTIMATOR(Robust);

}  // namespace regress
