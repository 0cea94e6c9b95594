#pragma once

// The inference table of a robust fit.

#include <algorithm>
#include <cmath>

#include "regress/evaluate/summarize.hpp"
#include "regress/robust.hpp"

namespace regress {
namespace detail::robust {

inline void add_tests(Summary& summary, const Inference& inference) {
  CovarianceFactors& factors = summary.factors;
  factors.unit_exponents = inference.unit_exponents;
  factors.inverse = inference.inverse;
  factors.meat = inference.meat;
  factors.variance_floor = meat_rounding * inference.meat.diagonal().maxCoeff();
  add_t_tests(summary, compute_congruence(factors.inverse, factors.meat));
  add_f_test(summary, Vector<double>(inference.effects.tail(summary.model_df)));
}

template <FloatOrDouble Scalar>
Summary compute_robust_summary(const Robust<Scalar>& model, const SummaryOptions& options) {
  const RobustFit<Scalar>& fit = EstimatorAccess::get_fit(model);
  if (options.covariance != Covariance::classical || options.known_variance) {
    throw_error(options.known_variance ? "known_variance" : "covariance",
                " is set: a Robust model has only the default covariance of its method");
  }
  check_summary_options(options, false, fit.features());

  OrthonormalFit<Scalar> terms;
  terms.has_intercept = model.options().fit_intercept;
  const Index first_slope = terms.has_intercept ? 1 : 0;
  for (Index term = 0; term < first_slope + fit.features(); ++term) {
    if (!std::ranges::binary_search(fit.aliased, term - first_slope))
      terms.term_indices.push_back(term);
  }
  Summary summary;
  add_terms(summary, model, terms, options.feature_names);
  summary.has_intercept = terms.has_intercept;
  summary.level = options.level;
  summary.observations = fit.row_count;
  summary.model_df = model.rank();
  summary.residual_df = summary.test_df = fit.row_count - terms.get_rank();
  summary.residual_sd = fit.scale;
  summary.r_squared = fit.inference.r_squared;
  summary.adjusted_r_squared = 1 - (1 - summary.r_squared) *
                                       static_cast<double>(fit.row_count - first_slope) /
                                       static_cast<double>(summary.residual_df);
  summary.notes.emplace_back(
      model.options().method == RobustMethod::mm
          ? "the residual standard error and R-squared are robust ones, of an MM-estimate, which "
            "has no likelihood or condition number"
          : "the residual standard error is the scale of Huber's M-estimate, which has no "
            "R-squared, likelihood or condition number");
  if (fit.scale == 0) {
    summary.notes.emplace_back(
        "the fit passes through most rows, so the scale is 0 and there are no standard errors");
  } else if (fit.inference.effects.size() == 0) {
    summary.notes.emplace_back(
        "the rows that are not rejected do not determine every term, so there are no standard "
        "errors");
  } else {
    summary.factors.term_indices = terms.term_indices;
    summary.factors.estimate_rounding = epsilon<Scalar> / 2;
    add_tests(summary, fit.inference);
  }
  return summary;
}
REGRESS_PRECOMPILE_FUNCTION(compute_robust_summary);

/// Throws unless `rows` are finite, and have the shape of the training data.
template <FloatOrDouble Scalar>
void require_training_shape(const Robust<Scalar>& model, const Observations<Scalar>& rows) {
  const RobustFit<Scalar>& fit = EstimatorAccess::get_fit(model);
  if (rows.feature_count() != fit.features()) {
    throw_width_mismatch("X", rows.feature_count(), " columns", fit.features());
  }
  if (const Index count = check_weights(rows).row_count; count != fit.row_count) {
    throw_error("X, y and weights are not those that the model was fitted on (", count,
                " rows have positive weight, and ", fit.row_count,
                " had in the fit): pass the training data");
  }
  require_finite(rows);
}

}  // namespace detail::robust

/// The table of R's `summary.lmrob` for `mm`, or of `summary.rlm` for `huber`. The fit holds the
/// covariance, so it needs no rows.
template <FloatOrDouble Scalar>
[[nodiscard]] Summary summarize(const Robust<Scalar>& model, const SummaryOptions& options = {}) {
  return detail::robust::compute_robust_summary(model, options);
}

/// The same table, in the form that the other estimators use. The data must be finite and have
/// the shape of the training data, and do not affect the table.
template <FloatOrDouble Scalar, ArrayArgument Features,
          detail::ArrayArgumentOtherThan<SummaryOptions> Target>
[[nodiscard]] Summary summarize(const Robust<Scalar>& model, const Features& X, const Target& y,
                                const SummaryOptions& options = {}) {
  using detail::evaluate_if_needed;
  detail::robust::require_training_shape(
      model, detail::make_observations<Scalar>(evaluate_if_needed(X), evaluate_if_needed(y)));
  return summarize(model, options);
}

/// The same for a weighted fit.
template <FloatOrDouble Scalar, ArrayArgument Features, ArrayArgument Target,
          detail::ArrayArgumentOtherThan<SummaryOptions> Weights>
[[nodiscard]] Summary summarize(const Robust<Scalar>& model, const Features& X, const Target& y,
                                const Weights& weights, const SummaryOptions& options = {}) {
  using detail::evaluate_if_needed;
  detail::robust::require_training_shape(
      model, detail::make_observations<Scalar>(evaluate_if_needed(X), evaluate_if_needed(y),
                                               evaluate_if_needed(weights)));
  return summarize(model, options);
}

}  // namespace regress
