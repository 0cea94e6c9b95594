#pragma once

// The Wald test of linear restrictions on the terms of a `Summary`.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <ostream>
#include <vector>

#include "regress/data/observations.hpp"
#include "regress/evaluate/inference/distributions.hpp"
#include "regress/evaluate/inference/summary.hpp"
#include "regress/linalg/rank_rule.hpp"
#include "regress/linalg/tolerances.hpp"

namespace regress {

struct HypothesisTest {
  double chi_squared = 0;  ///< The Wald statistic (R β - r)ᵀ (R V Rᵀ)⁻¹ (R β - r).
  double f_statistic = 0;  ///< `chi_squared / restriction_count`.
  double p_value = 0;      ///< Of `f_statistic`, or of `chi_squared` if the variance is known.
  Index restriction_count = 0;
  Index test_df = 0;  ///< As in the summary: F's denominator, or 0 if the variance is known.
};

namespace detail::wald {

// Restrictions on correlated terms are nearly parallel, and R V Rᵀ squares their condition number,
// so it is formed and factorized in double-double.
using ExtendedMatrix = PanelMatrix<DoubleDouble>;

/// Restrictions A e = r on the effects e, with each row scaled by a power of two.
struct EffectRestrictions {
  ExtendedMatrix matrix;
  Vector<double> term_norms;       ///< For each row of A, its norm if no product had cancelled.
  Vector<double> differences;      ///< R β - r.
  Vector<double> rounding_bounds;  ///< On each difference, from the rounding of β.
};

template <std::same_as<MatrixView<double>> View>
void check_restrictions(const Summary& summary, const View& restrictions, const View& values) {
  if (restrictions.rows == 0) throw_error("restrictions has no rows: a test needs at least one");
  if (restrictions.cols != summary.estimates.size()) {
    throw_error("restrictions has ", restrictions.cols, " columns and the summary has ",
                summary.estimates.size(), " terms",
                summary.has_intercept ? ", the intercept first" : "", ": they must match");
  }
  if (values.rows * values.cols != restrictions.rows) {
    throw_error("values has ", values.rows * values.cols, " values and restrictions has ",
                restrictions.rows, " rows: they must match");
  }
  require_finite("restrictions", restrictions);
  require_finite("values", values);
  if (summary.factors.meat.rows() == 0) {
    throw_error("summary has no covariance, so no hypothesis can be tested: see summary.notes");
  }
  for (const Index slope : summary.aliased) {
    const Index term = slope + (summary.has_intercept ? 1 : 0);
    for (Index i = 0; i < restrictions.rows; ++i) {
      if (restrictions(i, term) == 0) continue;
      throw_error("restrictions(", i, ", ", term, ") is ", restrictions(i, term), ": term ",
                  summary.names[term], " is aliased, so it must be 0");
    }
  }
}

template <std::same_as<MatrixView<double>> View>
EffectRestrictions convert_restrictions(const Summary& summary, const View& restrictions,
                                        const View& values) {
  const CovarianceFactors& factors = summary.factors;
  const Index count = restrictions.rows;
  const Index rank = factors.inverse.rows();
  const Vector<double> inverse_norms = factors.inverse.rowwise().norm();
  EffectRestrictions result{ExtendedMatrix::zero(count, rank), Vector<double>::Zero(count),
                            Vector<double>(count), Vector<double>::Zero(count)};
  auto scaled = ExtendedMatrix::zero(count, rank);
  for (Index i = 0; i < count; ++i) {
    int exponent = std::numeric_limits<int>::min();
    for (Index k = 0; k < rank; ++k) {
      const double entry = restrictions(i, factors.term_indices[k]);
      if (entry != 0) exponent = std::max(exponent, std::ilogb(entry) + factors.unit_exponents[k]);
    }
    if (exponent == std::numeric_limits<int>::min()) {
      throw_error("row ", i, " of restrictions is all 0: it must involve a term");
    }
    DoubleDouble difference = -std::ldexp(values(i), -exponent);
    for (Index k = 0; k < rank; ++k) {
      const Index term = factors.term_indices[k];
      if (restrictions(i, term) == 0) continue;
      const double entry = std::ldexp(restrictions(i, term), factors.unit_exponents[k] - exponent);
      const double estimate = std::ldexp(summary.estimates(term), -factors.unit_exponents[k]);
      scaled.set(i, k, entry);
      difference += DoubleDouble(entry) * DoubleDouble(estimate);
      result.term_norms(i) += std::abs(entry) * inverse_norms(k);
      result.rounding_bounds(i) += factors.estimate_rounding * std::abs(entry * estimate);
    }
    result.differences(i) = to_double(difference);
  }
  add_product<RightOperand::plain>(result.matrix, scaled, ExtendedMatrix::from(factors.inverse),
                                   {{0, count}, {0, rank}, {0, rank}});
  return result;
}

/// The lower triangle of B Aᵀ.
template <std::same_as<ExtendedMatrix> Operand>
Operand multiply_by_transpose(const Operand& b, const Operand& a) {
  auto product = Operand::zero(a.rows(), a.rows());
  add_product(product, b, a, {{0, a.rows()}, {0, a.rows()}, {0, a.cols()}, true});
  return product;
}

template <std::same_as<EffectRestrictions> Restrictions>
void require_independent_rows(const Restrictions& restrictions) {
  const auto& a = restrictions.matrix;
  auto lower = multiply_by_transpose(a, a);
  RankRule rule(a.rows());
  rule.reset(a.cols(), [&](Index i) { return residual_rounding * restrictions.term_norms(i); });
  factorize_cholesky(lower, [&](Index i, const DoubleDouble& pivot) {
    if (rule.accept_column(lower, i, to_double(pivot))) return true;
    throw_error("row ", i, " of restrictions is a linear combination of earlier rows, to within ",
                "rounding: remove it, or center the columns of X");
  });
}

/// The Cholesky factor of A M Aᵀ. Throws unless that is positive definite.
template <std::same_as<ExtendedMatrix> Operand>
Operand factorize_covariance(const Operand& a, const Matrix<double>& meat) {
  auto left_product = Operand::zero(a.rows(), a.cols());
  add_product(left_product, a, Operand::from(meat), {{0, a.rows()}, {0, a.cols()}, {0, a.cols()}});
  Operand lower = multiply_by_transpose(left_product, a);
  factorize_cholesky(lower, [&](Index i, const DoubleDouble& pivot) {
    if (to_double(pivot) > 0) return true;
    throw_error("the covariance of restrictions is not positive definite at row ", i,
                ", so there is no Wald test: use fewer restrictions or another covariance");
  });
  return lower;
}

template <std::same_as<MatrixView<double>> View>
HypothesisTest compute_test(const Summary& summary, View restrictions, const View& values) {
  if (restrictions.cols == 1 && restrictions.rows == summary.estimates.size()) {
    restrictions = restrictions.transpose();
  }
  check_restrictions(summary, restrictions, values);
  const Index count = restrictions.rows;
  const EffectRestrictions converted =
      convert_restrictions(summary, restrictions, require_vector("values", values, count));
  require_independent_rows(converted);

  // The covariance must remain positive definite when the meat is reduced by its rounding error.
  const CovarianceFactors& factors = summary.factors;
  Matrix<double> reduced_meat = factors.meat;
  reduced_meat.diagonal() -= factors.compute_meat_errors();
  factorize_covariance(converted.matrix, reduced_meat);
  const auto lower = factorize_covariance(converted.matrix, factors.meat);

  Vector<DoubleDouble> standardized = converted.differences.cast<DoubleDouble>();
  solve_lower(lower, standardized.data(), count);
  HypothesisTest test{.restriction_count = count, .test_df = summary.test_df};
  for (const DoubleDouble& value : standardized) test.chi_squared += value.high * value.high;

  // Rounding errors whose signs maximize each step of the solve, as in `estimate_error_growth`.
  Vector<double> errors(count);
  for (Index i = 0; i < count; ++i) {
    double sum = 0;
    for (Index k = 0; k < i; ++k) sum += lower(i, k).high * errors(k);
    errors(i) = -(sum + std::copysign(converted.rounding_bounds(i), sum)) / lower(i, i).high;
  }
  if (!(errors.norm() <= max_wald_rounding * std::sqrt(1 + test.chi_squared))) {
    throw_error("the rounding error of the estimates is not small against the standard errors of ",
                "restrictions: center X and y, or fit in double");
  }
  test.f_statistic = test.chi_squared / static_cast<double>(count);
  test.p_value = FDistribution(static_cast<double>(count), get_denominator_df(summary))
                     .compute_p_value(test.f_statistic);
  return test;
}

}  // namespace detail::wald

/// The Wald test of `restrictions` · β = `values`, with the covariance of `summary`. `restrictions`
/// has one column for each term, the intercept first, and a vector is a single restriction. The
/// default types admit braced lists: `test_hypothesis(summary, {{0, 1, -1}}, {0})`.
template <ArrayArgument Restrictions = std::vector<std::vector<double>>,
          ArrayArgument Values = std::vector<double>>
[[nodiscard]] HypothesisTest test_hypothesis(const Summary& summary,
                                             const Restrictions& restrictions,
                                             const Values& values) {
  const Matrix<double> matrix = detail::evaluate_if_needed(restrictions).template cast<double>();
  const Matrix<double> vector = detail::evaluate_if_needed(values).template cast<double>();
  return detail::wald::compute_test(summary, detail::make_view(matrix), detail::make_view(vector));
}

inline std::ostream& operator<<(std::ostream& stream, const HypothesisTest& test) {
  return stream << detail::summary_format::format_wald_test(test.f_statistic,
                                                            test.restriction_count, test.test_df,
                                                            test.test_df == 0, test.p_value);
}

}  // namespace regress
