#pragma once

#include <utility>
#include <vector>

#include "regress/core/linear_estimator.hpp"
#include "regress/data/input_traits.hpp"
#include "regress/solvers/quantile/solve.hpp"

namespace regress {

struct QuantileOptions {
  double quantile = 0.5;  ///< τ, above 0 and below 1.
  bool fit_intercept = true;
};

/// Quantile regression: the exact minimizer of Σ w ℓ(y - intercept - x·β), where the pinball loss
/// ℓ(r) is τ r for r > 0 and (τ - 1) r otherwise.
///
/// The fit passes through one row for each term. Columns are aliased as in `Ols`.
template <FloatOrDouble Scalar = double>
class Quantile
    : public detail::LinearEstimator<Scalar, QuantileOptions, detail::QuantileFit<Scalar>> {
  using Fit = detail::QuantileFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, QuantileOptions, Fit>;

 public:
  Quantile() = default;
  explicit Quantile(QuantileOptions options) : Base(options) {
    detail::require_quantile("quantile", options.quantile);
  }

 private:
  friend typename Base::Estimator;

  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    const QuantileOptions& options = this->get_options();
    return std::move(
        detail::solve_quantiles(rows, {&options.quantile, 1}, options.fit_intercept).front());
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(Quantile);

namespace detail {

template <FloatOrDouble Scalar, Strided Quantiles>
std::vector<Quantile<Scalar>> fit_quantile_models(QuantileOptions options,
                                                  const Observations<Scalar>& rows,
                                                  const Quantiles& quantiles) {
  if (quantiles.size() == 0) throw_error("quantiles is empty: it needs at least one value");
  const auto column = require_vector("quantiles", make_view(quantiles), quantiles.size());
  std::vector<double> values;
  for (Index k = 0; k < column.rows; ++k) {
    require_quantile(format_message("quantiles(", k, ")"), values.emplace_back(column(k)));
  }
  require_observations(rows);
  std::vector<Quantile<Scalar>> models;
  for (auto& fit : solve_quantiles(rows, values, options.fit_intercept)) {
    options.quantile = values[models.size()];
    EstimatorAccess::set_fit(models.emplace_back(options), std::move(fit));
  }
  return models;
}

}  // namespace detail

/// A copy of `model` fitted at each of `quantiles`, in order, with optional row `weights`. Each
/// equals a separate fit, and the work that does not depend on the quantile is done once.
template <FloatOrDouble Scalar, ArrayArgument Features, ArrayArgument Target,
          ArrayArgument Quantiles = std::vector<double>, ArrayArgument... Weights>
  requires(sizeof...(Weights) <= 1)
[[nodiscard]] std::vector<Quantile<Scalar>> fit_quantiles(const Quantile<Scalar>& model,
                                                          const Features& X, const Target& y,
                                                          const Quantiles& quantiles,
                                                          const Weights&... weights) {
  using detail::evaluate_if_needed;
  return detail::fit_quantile_models(
      model.options(),
      detail::make_observations<Scalar>(evaluate_if_needed(X), evaluate_if_needed(y),
                                        evaluate_if_needed(weights)...),
      evaluate_if_needed(quantiles));
}

/// The same with the default options, and the scalar type of the data.
template <ArrayArgument Features, ArrayArgument Target,
          ArrayArgument Quantiles = std::vector<double>, ArrayArgument... Weights>
  requires(sizeof...(Weights) <= 1 && !Regressor<Features>)
[[nodiscard]] auto fit_quantiles(const Features& X, const Target& y, const Quantiles& quantiles,
                                 const Weights&... weights) {
  return fit_quantiles(Quantile<detail::ScalarTypeOf<Target>>(), X, y, quantiles, weights...);
}

}  // namespace regress
