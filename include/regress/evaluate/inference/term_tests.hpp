#pragma once

// The t tests and the F test of a `Summary`, from its `CovarianceFactors`.

#include <cmath>
#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include "regress/evaluate/inference/distributions.hpp"
#include "regress/evaluate/inference/summary.hpp"
#include "regress/linalg/cholesky.hpp"

namespace regress::detail {

/// Adds a note that lists `terms`, if there are any.
inline void add_term_note(Summary& summary, std::string note, const std::vector<Index>& terms) {
  if (terms.empty()) return;
  for (const Index term : terms)
    note += (term == terms.front() ? ": " : ", ") + summary.names[term];
  summary.notes.push_back(std::move(note));
}

/// Sets the covariance, standard errors, t tests and confidence intervals. `covariance` is the
/// lower triangle for the retained terms, in the scaled units of `summary.factors`.
inline void add_t_tests(Summary& summary, const PanelMatrix<double>& covariance) {
  const CovarianceFactors& factors = summary.factors;
  const TDistribution distribution(get_denominator_df(summary));
  const double critical_value = distribution.compute_critical_value(summary.level);
  const Vector<double> floors = factors.variance_floor * factors.inverse.rowwise().squaredNorm();
  const Index term_count = summary.estimates.size();
  summary.covariance.setConstant(term_count, term_count, Summary::undefined);
  std::vector<Index> zero_variance_terms;
  std::vector<Index> negative_variance_terms;
  for (Index k = 0; k < floors.size(); ++k) {
    const Index term = factors.term_indices[k];
    if (covariance(k, k) < floors(k)) {
      (covariance(k, k) < -floors(k) ? negative_variance_terms : zero_variance_terms)
          .push_back(term);
      continue;
    }
    const double standard_error =
        std::ldexp(std::sqrt(covariance(k, k)), factors.unit_exponents[k]);
    summary.standard_errors(term) = standard_error;
    summary.t_values(term) = summary.estimates(term) / standard_error;
    summary.p_values(term) = distribution.compute_two_sided_p_value(summary.t_values(term));
    summary.lower(term) = summary.estimates(term) - critical_value * standard_error;
    summary.upper(term) = summary.estimates(term) + critical_value * standard_error;
    for (Index i = 0; i <= k; ++i) {
      const Index other_term = factors.term_indices[i];
      if (std::isnan(summary.standard_errors(other_term))) continue;
      summary.covariance(other_term, term) = summary.covariance(term, other_term) =
          std::ldexp(covariance(k, i), factors.unit_exponents[i] + factors.unit_exponents[k]);
    }
  }
  add_term_note(summary, "the robust variance is zero, so there is no standard error",
                zero_variance_terms);
  add_term_note(
      summary,
      format_message("the ", summary.second_cluster_count > 0 ? "two-way clustered" : "robust",
                     " variance is negative, so there is no standard error"),
      negative_variance_terms);
}

/// The slopes are all 0 exactly when their effects are, so this is a Wald test of the effects.
template <std::same_as<Vector<double>> Effects>
void add_f_test(Summary& summary, Effects effects) {
  const Index slope_count = summary.model_df;
  if (slope_count == 0) {
    summary.notes.emplace_back("the model has no slopes, so there is no F test");
    return;
  }
  // The scores sum to zero, so G cluster totals span at most G - 1 dimensions.
  if (summary.cluster_count > 0 && summary.second_cluster_count == 0 &&
      slope_count > summary.test_df) {
    summary.notes.push_back(
        format_message(summary.cluster_count, " clusters give a covariance of rank at most ",
                       summary.test_df, ", so there is no F test of ", slope_count, " slopes"));
    return;
  }
  // The covariance is singular if a perturbation of the size of its rounding error can make it so.
  const CovarianceFactors& factors = summary.factors;
  auto lower = PanelMatrix<double>::from(factors.meat.bottomRightCorner(slope_count, slope_count));
  const Vector<double> error_norms = factors.compute_meat_errors().tail(slope_count).cwiseSqrt();
  bool is_definite = true;
  factorize_cholesky(lower, [&](Index, double pivot) { return is_definite &= pivot > 0; });
  Vector<double> workspace(slope_count);
  if (!is_definite || !(estimate_error_growth(lower, error_norms.data(), workspace) < 1)) {
    summary.notes.push_back(format_message("the covariance of the slopes is singular",
                                           summary.second_cluster_count > 0 ? " or indefinite" : "",
                                           ", so there is no F test"));
    return;
  }
  solve_lower(lower, effects.data(), slope_count);
  summary.f_statistic = effects.squaredNorm() / static_cast<double>(slope_count);
  const FDistribution distribution(static_cast<double>(slope_count), get_denominator_df(summary));
  summary.f_p_value = distribution.compute_p_value(summary.f_statistic);
}

}  // namespace regress::detail
