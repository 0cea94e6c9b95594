#pragma once

// The inference table of a quantile regression, by Hendricks and Koenker's sandwich estimator.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <string>
#include <vector>

#include "regress/evaluate/pinball_loss.hpp"
#include "regress/evaluate/summarize.hpp"
#include "regress/linalg/triangular.hpp"
#include "regress/quantile.hpp"

namespace regress {
namespace detail::quantile {

/// Hall and Sheather's bandwidth h for a level of 0.95, halved until τ ± h is inside (0, 1).
inline double compute_bandwidth(double quantile, Index row_count) {
  const TDistribution normal(std::numeric_limits<double>::infinity());
  const double max_level = 1 - epsilon<double>;
  const double z = normal.compute_critical_value(std::min(std::abs(1 - 2 * quantile), max_level));
  const double critical_value = normal.compute_critical_value(0.95);
  const double squared_density = std::exp(-z * z) / (2 * std::numbers::pi);
  double bandwidth = std::cbrt(critical_value * critical_value * 1.5 * squared_density /
                               (2 * z * z + 1) / static_cast<double>(row_count));
  while (quantile - bandwidth <= 0 || quantile + bandwidth >= 1) bandwidth /= 2;
  return bandwidth;
}

/// upper - lower, formed before evaluation so that an offset in y cancels exactly.
inline AffineFunction subtract_functions(const AffineFunction& upper, const AffineFunction& lower) {
  const auto get_slope = [](const AffineFunction& function, Index j) {
    return DoubleDouble(function.slopes(j),
                        function.is_compensated() ? function.slope_low_parts(j) : 0);
  };
  AffineFunction difference{upper.offset - lower.offset, upper.centers, upper.slopes, upper.slopes};
  for (Index j = 0; j < upper.slopes.size(); ++j) {
    const DoubleDouble slope = get_slope(upper, j) - get_slope(lower, j);
    difference.offset -=
        get_slope(lower, j) * DoubleDouble::two_sum(upper.centers(j), -lower.centers(j));
    difference.slopes(j) = slope.high;
    difference.slope_low_parts(j) = slope.low;
  }
  return difference;
}

/// The distance from the `lower` fit up to the `upper` one at each row. It is 0 where the weight is
/// 0, where the fits cross, and where they coincide to rounding.
template <FloatOrDouble Scalar>
Vector<double> compute_spacings(const Observations<Scalar>& rows, const LinearFit<Scalar>& lower,
                                const LinearFit<Scalar>& upper) {
  Vector<double> spacings(rows.row_count());
  Vector<double> deviations(rows.row_count());
  for_each_affine_value(subtract_functions(upper.function, lower.function), rows.X,
                        {0, rows.row_count()}, [&](Index i, double high, double low) {
                          const bool is_used = rows.get_weight(i) > 0;
                          spacings(i) = is_used ? high + low : 0;
                          deviations(i) = is_used ? rows.y(i) - upper.function.offset.high : 0;
                        });
  // The first threshold is that of quantreg, made relative. The second is the rounding error of y.
  const double min_spacing =
      std::max(std::sqrt(epsilon<double>) * estimate_typical_magnitude(spacings),
               16 * epsilon<Scalar> * estimate_typical_magnitude(deviations));
  return (spacings.array() > min_spacing).select(spacings, 0);
}

/// Throws unless `model` minimizes the loss on `rows`, as `refit` does.
template <FloatOrDouble Scalar>
void require_training_rows(const LinearFit<Scalar>& model, const LinearFit<Scalar>& refit,
                           const Observations<Scalar>& rows, const PinballLoss& loss) {
  const double weight_scale = compute_unit_scale(check_weights(rows).max_weight);
  double rounding = 0;
  const auto compute_loss = [&](const LinearFit<Scalar>& fit) {
    double total = 0;
    for_each_affine_value(
        fit.function, rows.X, {0, rows.row_count()}, [&](Index i, double high, double low) {
          const double weight = rows.get_weight(i) * weight_scale;
          if (weight == 0) return;
          total += weight * loss.compute_value(compute_residual(rows.y(i), high, low));
          rounding += weight * quantile_sign_tolerance * std::abs(high);
        });
    return total;
  };
  const double model_loss = compute_loss(model);
  const double min_loss = compute_loss(refit);
  if (model_loss > (1 + row_checksum_tolerance) * min_loss + rounding) {
    throw_error("X, y and weights are not those that the model was fitted on (its loss is ",
                model_loss / min_loss, " times their minimum): pass the training data");
  }
}

/// (Σ f u uᵀ)⁻¹ over the rows u of the orthonormal factor, or nothing if that sum is singular.
template <FloatOrDouble Scalar>
std::optional<PanelMatrix<double>> invert_density_matrix(const OrthonormalFit<Scalar>& fit,
                                                         const Observations<Scalar>& rows,
                                                         const Vector<double>& densities) {
  const Index rank = fit.get_rank();
  OuterProductSum sum(rank, {});
  for_each_block(fit, rows, {0, rows.row_count()}, [&](OrthonormalBlock& block) {
    for (Index i = 0; i < block.range.size(); ++i) {
      const double factor = std::sqrt(densities(block.range.begin + i));
      for (Index j = 0; j < rank; ++j) *block.coordinates.get_address(j, i) *= factor;
    }
    sum.add_columns(block.coordinates, block.range.size());
  });
  const Matrix<double> products = sum.compute_sum();
  auto lower = PanelMatrix<double>::from(products);
  bool is_definite = true;
  factorize_cholesky(lower, [&](Index j, double pivot) {
    return is_definite &= pivot > iterative_resolution * products(j, j);
  });
  if (!is_definite) return {};
  const PanelMatrix<double> inverse_factor = invert_transposed(lower, rank);
  return multiply_transposed(inverse_factor, inverse_factor);
}

/// Sets the tests for the covariance τ (1 - τ) H⁻¹ J H⁻¹, where J = Σ w² x xᵀ = Rᵀ R, and
/// H = Σ f w² x xᵀ for the density f of w y at its quantile. `inverse_density` is R H⁻¹ Rᵀ, with y
/// multiplied by `y_scale`.
template <FloatOrDouble Scalar>
void add_sandwich_tests(Summary& summary, const OrthonormalFit<Scalar>& fit,
                        const PanelMatrix<double>& inverse_density, double y_scale) {
  const Index rank = fit.get_rank();
  const double factor = std::sqrt(summary.quantile * (1 - summary.quantile));
  const auto root = PanelMatrix<double>::from(factor * make_symmetric(inverse_density, rank));
  CovarianceFactors& factors = summary.factors;
  factors.term_indices = fit.term_indices;
  factors.unit_exponents = fit.unit_exponents;
  for (int& exponent : factors.unit_exponents) {
    exponent += std::ilogb(fit.y_scale) - std::ilogb(y_scale);
  }
  factors.inverse = fit.inverse;
  factors.meat = make_symmetric(multiply_transposed(root, root), rank);
  factors.estimate_rounding = epsilon<Scalar> / 2;
  const auto covariance_root = multiply_transposed(PanelMatrix<double>::from(fit.inverse), root);
  add_t_tests(summary, multiply_transposed(covariance_root, covariance_root));

  Vector<double> effects = Vector<double>::Zero(rank);
  for (Index k = 0; k < rank; ++k) {
    effects += fit.factor.col(k) *
               std::ldexp(summary.estimates(fit.term_indices[k]), -factors.unit_exponents[k]);
  }
  add_f_test(summary, Vector<double>(effects.tail(summary.model_df)));
}

template <FloatOrDouble Scalar>
Summary compute_quantile_summary(const Quantile<Scalar>& model, const Observations<Scalar>& rows,
                                 const SummaryOptions& options) {
  const auto [quantile, fit_intercept] = model.options();
  if (rows.feature_count() != model.features()) {
    throw_width_mismatch("X", rows.feature_count(), " columns", model.features());
  }
  if (options.covariance != Covariance::classical || options.known_variance) {
    throw_error(options.known_variance ? "known_variance" : "covariance",
                " is set: a Quantile model has only its default sandwich covariance");
  }
  check_summary_options(options, true, model.features());
  require_observations(rows);
  const WeightRange weights = check_weights(rows);
  const double bandwidth = compute_bandwidth(quantile, weights.row_count);
  const std::array quantiles{quantile - bandwidth, quantile, quantile + bandwidth};
  std::vector<QuantileFit<Scalar>> fits;
  std::string density_error;
  try {
    fits = solve_quantiles<Scalar>(rows, quantiles, fit_intercept);
  } catch (const InvalidInput& error) {
    // A fit at τ ± h can pass through outliers, and overflow. Invalid rows throw again at τ.
    density_error = error.what();
    fits = solve_quantiles<Scalar>(rows, {&quantiles[1], 1}, fit_intercept);
  }
  require_training_rows<Scalar>(EstimatorAccess::get_fit(model), fits[fits.size() / 2], rows,
                                {quantile});

  Vector<Scalar> squared_weights(rows.row_count());
  for (Index i = 0; i < rows.row_count(); ++i) {
    const double weight = rows.get_weight(i) / weights.max_weight;
    const auto square = static_cast<Scalar>(weight * weight);
    squared_weights(i) = weight > 0 ? std::max(square, std::numeric_limits<Scalar>::min()) : 0;
  }
  // Only the factor of X is needed, and least squares on outliers in y can overflow.
  const Vector<Scalar> zero_target = Vector<Scalar>::Zero(rows.row_count());
  const Observations<Scalar> reweighted{rows.X, make_view(zero_target), make_view(squared_weights)};
  Ols<Scalar> least_squares({fit_intercept});
  EstimatorOperations<Ols<Scalar>>::fit_rows(least_squares, reweighted);
  const OrthonormalFit<Scalar> fit = make_orthonormal_fit(least_squares);

  Summary summary;
  add_terms(summary, model, fit, options.feature_names);
  summary.quantile = quantile;
  summary.has_intercept = fit_intercept;
  summary.level = options.level;
  summary.observations = weights.row_count;
  summary.model_df = fit.effects.size();
  summary.residual_df = summary.test_df = fit.get_residual_df();
  if (summary.observations <= 2 * fit.get_rank()) {
    summary.notes.push_back(format_message(
        "the density estimate needs more than two rows for each of ", fit.get_rank(),
        " terms, and there are ", summary.observations, ", so there are no standard errors"));
    return summary;
  }

  if (!density_error.empty()) {
    summary.notes.push_back(
        format_message("the fit at quantile ", summary_format::format_number(quantiles[0], 3),
                       " or ", summary_format::format_number(quantiles[2], 3), " failed (",
                       density_error, "), so there are no standard errors"));
    return summary;
  }

  const Vector<double> spacings = compute_spacings<Scalar>(rows, fits[0], fits[2]);
  const double y_scale = compute_unit_scale(estimate_typical_magnitude(spacings));
  Vector<double> densities = Vector<double>::Zero(rows.row_count());
  for (Index i = 0; i < rows.row_count(); ++i) {
    if (spacings(i) == 0) continue;
    densities(i) = 2 * bandwidth / (spacings(i) * y_scale) / std::sqrt(squared_weights(i));
  }
  if (const Index count = weights.row_count - (spacings.array() > 0).count(); count > 0) {
    summary.notes.push_back(
        format_message("the fits at quantiles ", summary_format::format_number(quantiles[0], 3),
                       " and ", summary_format::format_number(quantiles[2], 3),
                       " meet or cross at ", count, " rows, whose density is set to 0"));
  }
  if (const auto inverse_density = invert_density_matrix(fit, reweighted, densities)) {
    add_sandwich_tests(summary, fit, *inverse_density, y_scale);
  } else {
    summary.notes.emplace_back(
        "the rows of positive density do not determine every term, so there are no standard "
        "errors");
  }
  return summary;
}
REGRESS_PRECOMPILE_FUNCTION(compute_quantile_summary);

}  // namespace detail::quantile

/// The table of R's `summary.rq(se = "nid")`, which is valid if the errors are independent and
/// their density varies with x. X and y must be those that the model was fitted on.
template <FloatOrDouble Scalar, ArrayArgument Features, ArrayArgument Target>
[[nodiscard]] Summary summarize(const Quantile<Scalar>& model, const Features& X, const Target& y,
                                const SummaryOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::quantile::compute_quantile_summary(
      model, detail::make_observations<Scalar>(evaluate_if_needed(X), evaluate_if_needed(y)),
      options);
}

/// The same for a weighted fit.
template <FloatOrDouble Scalar, ArrayArgument Features, ArrayArgument Target,
          detail::ArrayArgumentOtherThan<SummaryOptions> Weights>
[[nodiscard]] Summary summarize(const Quantile<Scalar>& model, const Features& X, const Target& y,
                                const Weights& weights, const SummaryOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::quantile::compute_quantile_summary(
      model,
      detail::make_observations<Scalar>(evaluate_if_needed(X), evaluate_if_needed(y),
                                        evaluate_if_needed(weights)),
      options);
}

}  // namespace regress
