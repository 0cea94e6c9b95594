#pragma once

// The inference table of a least-squares fit.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "regress/data/input_traits.hpp"
#include "regress/evaluate/inference/clusters.hpp"
#include "regress/evaluate/inference/distributions.hpp"
#include "regress/evaluate/inference/hypothesis.hpp"
#include "regress/evaluate/inference/sandwich.hpp"
#include "regress/evaluate/inference/summary.hpp"
#include "regress/evaluate/inference/term_tests.hpp"

namespace regress {
namespace detail {

inline void check_summary_options(const SummaryOptions& options, bool has_rows,
                                  Index feature_count) {
  require_level(options.level);
  if (options.known_variance && options.covariance != Covariance::classical) {
    throw_error("known_variance is true: it needs covariance = Covariance::classical");
  }
  if (options.covariance != Covariance::classical && !has_rows) {
    throw_error("a robust covariance needs the rows: call summarize(model, X, y, options)");
  }
  if (options.lags && options.covariance != Covariance::newey_west) {
    throw_error("lags is ", *options.lags, ": it needs covariance = Covariance::newey_west");
  }
  if (!options.clusters.empty() && options.covariance != Covariance::cluster) {
    throw_error("clusters is set: it needs covariance = Covariance::cluster");
  }
  if (!options.second_clusters.empty() && options.clusters.empty()) {
    throw_error("second_clusters is set: it needs clusters and covariance = Covariance::cluster");
  }
  if (!options.feature_names.empty() && std::ssize(options.feature_names) != feature_count) {
    throw_width_mismatch("feature_names", std::ssize(options.feature_names), " names",
                         feature_count);
  }
}

/// Sets the names and estimates, and fills the other vectors with NaN.
template <Regressor Model>
void add_terms(Summary& summary, const Model& model,
               const OrthonormalFit<typename Model::Scalar>& fit,
               const std::vector<std::string>& feature_names) {
  const Index first_slope = fit.has_intercept ? 1 : 0;
  const Index slope_count = model.coefficients().size();
  summary.estimates = summary.standard_errors = summary.t_values = summary.p_values =
      summary.lower = summary.upper =
          Vector<double>::Constant(first_slope + slope_count, Summary::undefined);
  summary.estimates.tail(slope_count) = model.coefficients().template cast<double>();
  if (fit.has_intercept) {
    summary.estimates(0) = model.intercept();
    summary.names.emplace_back("(Intercept)");
  }
  std::vector<Index> aliased_terms;
  for (Index j = 0; j < slope_count; ++j) {
    if constexpr (!std::same_as<Model, Polynomial<typename Model::Scalar>>) {
      summary.names.push_back(feature_names.empty() ? format_message("x", j + 1)
                                                    : feature_names[j]);
    } else {
      summary.names.push_back(format_message(feature_names.empty() ? "x" : feature_names[0],
                                             j == 0 ? "" : format_message("^", j + 1)));
    }
    if (!std::ranges::binary_search(fit.term_indices, first_slope + j)) {
      aliased_terms.push_back(first_slope + j);
      summary.aliased.push_back(j);
    }
  }
  add_term_note(summary, "aliased with earlier terms, so set to 0", aliased_terms);
}

/// The covariance of T · effects, where an empty `transform` T is the identity. The small-sample
/// factors are those of the R package sandwich and of Stata.
template <FloatOrDouble Scalar>
Matrix<double> compute_effect_covariance(const OrthonormalFit<Scalar>& fit,
                                         const Observations<Scalar>& rows, const Summary& summary,
                                         const SummaryOptions& options,
                                         const Matrix<double>& transform = {}) {
  const auto n = static_cast<double>(summary.observations);
  const auto residual_df = static_cast<double>(summary.residual_df);
  switch (summary.covariance_type) {
    case Covariance::hc0:
      return compute_heteroscedastic_meat(fit, rows, 0, transform);
    case Covariance::hc1:
      return n / residual_df * compute_heteroscedastic_meat(fit, rows, 0, transform);
    case Covariance::hc2:
      return compute_heteroscedastic_meat(fit, rows, 1, transform);
    case Covariance::hc3:
      return compute_heteroscedastic_meat(fit, rows, 2, transform);
    case Covariance::newey_west:
      return compute_newey_west_meat(fit, rows, summary.lags, transform);
    case Covariance::cluster:
      return (n - 1) / residual_df *
             compute_clustered_meat(fit, rows, options.clusters, options.second_clusters,
                                    transform);
    default:  // Classical. It is a multiple of the identity, so it never needs a `transform`.
      return fit.get_residual_variance() * Matrix<double>::Identity(fit.get_rank(), fit.get_rank());
  }
}

/// Whether a diagonal entry of R⁻¹ M R⁻ᵀ is much smaller than the terms that it sums.
inline bool has_cancellation(const PanelMatrix<double>& covariance, const Matrix<double>& inverse,
                             const Matrix<double>& meat) {
  Vector<double> bounds = Vector<double>::Zero(meat.rows());
  for (Index j = 0; j < bounds.size(); ++j) {
    bounds += inverse.col(j).cwiseAbs() * std::sqrt(std::abs(meat(j, j)));
  }
  for (Index k = 0; k < bounds.size(); ++k) {
    if (std::abs(covariance(k, k)) * max_sandwich_cancellation < bounds(k) * bounds(k)) return true;
  }
  return false;
}

/// The variance of an effect below which it is zero to rounding. It is bounded by a small fraction
/// of σ², so that a nearly exact fit retains its standard errors.
template <FloatOrDouble Scalar>
double compute_variance_floor(const OrthonormalFit<Scalar>& fit) {
  return std::min(residual_rounding * residual_rounding * fit.get_total_squares(),
                  fit.get_residual_variance() / max_sandwich_cancellation);
}

/// Sets σ and the adjusted R². The fit must have residual degrees of freedom.
template <FloatOrDouble Scalar>
void add_goodness_of_fit(Summary& summary, const OrthonormalFit<Scalar>& fit) {
  const double unexplained_fraction = fit.residual_squares / fit.get_total_squares();
  summary.residual_sd = fit.get_residual_sd();
  summary.adjusted_r_squared = 1 - unexplained_fraction *
                                       static_cast<double>(summary.residual_df + summary.model_df) /
                                       static_cast<double>(summary.residual_df);
  if (!summary.known_variance &&
      !(unexplained_fraction > 100 * epsilon<Scalar> * epsilon<Scalar>)) {
    summary.notes.emplace_back(
        "the fit is exact to rounding, so the standard errors measure rounding error");
  }
}

/// Sets the Gaussian log-likelihood, at σ = 1 if the variance is known and otherwise at its
/// maximum, and the information criteria.
template <FloatOrDouble Scalar>
void add_likelihood(Summary& summary, const OrthonormalFit<Scalar>& fit) {
  const auto n = static_cast<double>(summary.observations);
  const double log_squares =
      std::log(fit.residual_squares) - std::log(fit.weight_scale) - 2 * std::log(fit.y_scale);
  const double residual_term =
      summary.known_variance ? summary.chi_squared : n * (1 + log_squares - std::log(n));
  summary.log_likelihood =
      (fit.weights.log_sum - n * std::log(2 * std::numbers::pi) - residual_term) / 2;
  const auto parameter_count =
      static_cast<double>(fit.get_rank() + (summary.known_variance ? 0 : 1));
  summary.aic = 2 * parameter_count - 2 * summary.log_likelihood;
  summary.bic = std::log(n) * parameter_count - 2 * summary.log_likelihood;
}

/// With weights of 1 / σ², an effect has variance `weight_scale` · `y_scale`². That may be out of
/// range, so its even power of two is moved into the units.
template <FloatOrDouble Scalar>
void add_known_variance_tests(Summary& summary, const OrthonormalFit<Scalar>& fit) {
  const int variance_exponent = std::ilogb(fit.weight_scale) + 2 * std::ilogb(fit.y_scale);
  const int shift = variance_exponent / 2;
  CovarianceFactors& factors = summary.factors;
  for (int& exponent : factors.unit_exponents) exponent += shift;
  factors.meat = std::ldexp(1.0, variance_exponent - 2 * shift) *
                 Matrix<double>::Identity(fit.get_rank(), fit.get_rank());
  summary.test_df = 0;
  add_t_tests(summary, compute_congruence(fit.inverse, factors.meat));
  Vector<double> effects = fit.effects;
  for (double& effect : effects) effect = std::ldexp(effect, -shift);
  add_f_test(summary, std::move(effects));
  if (summary.residual_df == 0) {
    summary.chi_squared = 0;
    summary.notes.emplace_back(
        "there are no residual degrees of freedom, so there is no test of fit");
    return;
  }
  summary.chi_squared = std::ldexp(fit.residual_squares, -variance_exponent);
  summary.chi_squared_p_value =
      compute_chi_squared_p_value(summary.chi_squared, static_cast<double>(summary.residual_df));
}

/// The tests for a covariance that is estimated from the residuals.
template <FloatOrDouble Scalar>
void add_estimated_variance_tests(Summary& summary, const OrthonormalFit<Scalar>& fit,
                                  const Observations<Scalar>& rows, const SummaryOptions& options) {
  if (options.covariance == Covariance::cluster) {
    summary.cluster_count = count_clusters("clusters", options.clusters, rows);
    summary.test_df = summary.cluster_count - 1;
    if (!options.second_clusters.empty()) {
      summary.second_cluster_count =
          count_clusters("second_clusters", options.second_clusters, rows);
      summary.test_df = std::min(summary.test_df, summary.second_cluster_count - 1);
    }
  } else if (options.covariance == Covariance::newey_west) {
    summary.lags = options.lags ? *options.lags : choose_newey_west_lags(fit, rows);
    require_between("lags", summary.lags, 0, summary.observations - 1);
  }

  CovarianceFactors& factors = summary.factors;
  factors.variance_floor = compute_variance_floor(fit);
  factors.meat = compute_effect_covariance(fit, rows, summary, options);
  PanelMatrix<double> covariance = compute_congruence(fit.inverse, factors.meat);
  if (has_cancellation(covariance, fit.inverse, factors.meat)) {
    // With R⁻¹ applied to each score, every variance is a sum of squares.
    covariance = PanelMatrix<double>::from(
        compute_effect_covariance(fit, rows, summary, options, fit.inverse));
  }
  add_t_tests(summary, covariance);
  add_f_test(summary, fit.effects);
}

/// ‖R‖ ‖R⁻¹‖ in the data's units. Both are largest singular values, which are well conditioned.
template <FloatOrDouble Scalar>
double compute_condition_number(const OrthonormalFit<Scalar>& fit) {
  const auto [min_exponent, max_exponent] = std::ranges::minmax(fit.unit_exponents);
  Matrix<double> factor = fit.factor;
  Matrix<double> inverse = fit.inverse;
  for (Index j = 0; j < fit.get_rank(); ++j) {
    factor.col(j) *= std::ldexp(1.0, min_exponent - fit.unit_exponents[j]);
    inverse.row(j) *= std::ldexp(1.0, fit.unit_exponents[j] - max_exponent);
  }
  return std::ldexp(
      compute_spectral_norm(std::move(factor)) * compute_spectral_norm(std::move(inverse)),
      max_exponent - min_exponent);
}

/// Sets every field that `add_terms` does not.
template <FloatOrDouble Scalar>
void add_statistics(Summary& summary, const OrthonormalFit<Scalar>& fit,
                    const Observations<Scalar>& rows, const SummaryOptions& options) {
  summary.has_intercept = fit.has_intercept;
  summary.covariance_type = options.covariance;
  summary.level = options.level;
  summary.known_variance = options.known_variance;
  summary.observations = fit.weights.row_count;
  summary.model_df = fit.effects.size();
  summary.residual_df = summary.test_df = fit.get_residual_df();
  summary.r_squared = fit.effects.squaredNorm() / fit.get_total_squares();
  if (fit.get_total_squares() == 0) {
    summary.notes.emplace_back("y is constant, so R-squared is undefined");
  }
  if (fit.get_rank() > 0) summary.condition_number = compute_condition_number(fit);
  if (summary.residual_df == 0 && !options.known_variance) {
    summary.notes.emplace_back(
        "there are no residual degrees of freedom, so no errors can be estimated");
    return;
  }
  summary.factors.term_indices = fit.term_indices;
  summary.factors.unit_exponents = fit.unit_exponents;
  summary.factors.inverse = fit.inverse;
  summary.factors.estimate_rounding = epsilon<Scalar> / 2;
  if (options.known_variance) {
    add_known_variance_tests(summary, fit);
  } else {
    add_estimated_variance_tests(summary, fit, rows, options);
  }
  if (summary.residual_df > 0) add_goodness_of_fit(summary, fit);
  add_likelihood(summary, fit);
}
REGRESS_PRECOMPILE_FUNCTION(add_statistics);

template <LeastSquares Model>
Summary compute_summary(const Model& model, const Observations<typename Model::Scalar>& rows,
                        const SummaryOptions& options) {
  const auto fit = make_orthonormal_fit(model);
  check_summary_options(options, rows.target_count() > 0, fit.feature_count);
  Summary summary;
  add_terms(summary, model, fit, options.feature_names);
  add_statistics(summary, fit, rows, options);
  return summary;
}

}  // namespace detail

/// The classical table. It needs no rows, so it also applies to a fit from `Moments`.
template <LeastSquares Model>
[[nodiscard]] Summary summarize(const Model& model, const SummaryOptions& options = {}) {
  return detail::compute_summary(model, {}, options);
}

/// The table with any covariance. X and y must be those that the model was fitted on.
template <LeastSquares Model, ArrayArgument Features, ArrayArgument Target>
[[nodiscard]] Summary summarize(const Model& model, const Features& X, const Target& y,
                                const SummaryOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::compute_summary(model,
                                 detail::make_observations<typename Model::Scalar>(
                                     evaluate_if_needed(X), evaluate_if_needed(y)),
                                 options);
}

/// The same for a weighted fit.
template <LeastSquares Model, ArrayArgument Features, ArrayArgument Target,
          detail::ArrayArgumentOtherThan<SummaryOptions> Weights>
[[nodiscard]] Summary summarize(const Model& model, const Features& X, const Target& y,
                                const Weights& weights, const SummaryOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::compute_summary(
      model,
      detail::make_observations<typename Model::Scalar>(
          evaluate_if_needed(X), evaluate_if_needed(y), evaluate_if_needed(weights)),
      options);
}

}  // namespace regress
