#pragma once

// Least squares on the powers of one feature, solved and evaluated in a Newton basis.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "regress/solvers/least_squares/polynomial_factor.hpp"

namespace regress::detail {

template <FloatOrDouble Scalar>
struct PolynomialFit {
  NewtonBasis basis;
  GramFactorization<DoubleDouble> factorization;  ///< Of φ₁, φ₂, ... and y.
  Vector<double> basis_coefficients;  ///< The coefficients of φ₀, φ₁, ... for the scaled y.
  Vector<Scalar> coefficients;        ///< Those of x, x², ...
  Scalar intercept = 0;
  FitReport report = {};

  [[nodiscard]] static Index features() { return 1; }
  [[nodiscard]] double get_y_scale() const { return factorization.columns.scales(basis.degree()); }

  void predict(const MatrixView<Scalar>& X, Scalar* out) const {
    const double inverse_y_scale = 1 / get_y_scale();
    const auto operation_count = static_cast<double>(X.rows * (basis.degree() + 1));
    parallel_for_ranges(X.rows, 16 * operation_count, 1, [&](Range range) {
      for (Index i = range.begin; i < range.end; ++i) {
        const double x = X(i) * basis.scale;
        double value = basis_coefficients(basis.degree());
        for (Index k = basis.degree() - 1; k >= 0; --k) {
          value = value * ((x - basis.nodes[k]) * basis.factors[k]) + basis_coefficients(k);
        }
        out[i] = static_cast<Scalar>(value * inverse_y_scale);
        if (!std::isfinite(out[i]) || !std::isfinite(X(i))) throw_non_finite_prediction(X);
      }
    });
  }

  /// The derivative of the given `order`, by Horner's rule and the product rule.
  void compute_derivatives(const MatrixView<Scalar>& X, Index order, Scalar* out) const {
    require_finite("X", X);
    Vector<double> derivatives(std::min(order, basis.degree()) + 1);
    const auto exponent =
        static_cast<int>(order * std::ilogb(basis.scale)) - std::ilogb(get_y_scale());
    for (Index i = 0; i < X.rows; ++i) {
      derivatives.setZero();
      derivatives(0) = basis_coefficients(basis.degree());
      for (Index k = basis.degree() - 1; k >= 0; --k) {
        const double offset = X(i) * basis.scale - basis.nodes[k];
        for (Index m = derivatives.size() - 1; m > 0; --m) {
          derivatives(m) = (derivatives(m) * offset + static_cast<double>(m) * derivatives(m - 1)) *
                           basis.factors[k];
        }
        derivatives(0) = derivatives(0) * offset * basis.factors[k] + basis_coefficients(k);
      }
      out[i] = order > basis.degree()
                   ? 0
                   : static_cast<Scalar>(std::ldexp(derivatives(order), exponent));
      if (!std::isfinite(out[i])) throw_non_finite_prediction(X);
    }
  }
};

/// Converts a polynomial in the basis to the powers of x. The sums cancel, so they are in
/// double-double. A coefficient outside the range of `Scalar` becomes NaN: `predict` does not use
/// it.
template <class Scalar>
void set_power_coefficients(PolynomialFit<Scalar>& fit,
                            const Vector<DoubleDouble>& basis_coefficients) {
  const Matrix<DoubleDouble> to_powers = fit.basis.to_powers();
  const ColumnStatistics<DoubleDouble>& columns = fit.factorization.columns;
  const double y_rms =
      std::sqrt(columns.get_uncentered_squares(columns.feature_count) / columns.total_weight.high);
  for (int j = 0; j <= fit.basis.degree(); ++j) {
    DoubleDouble scaled;
    for (Index k = j; k <= fit.basis.degree(); ++k)
      scaled += to_powers(j, k) * basis_coefficients(k);
    const double value =
        std::ldexp(scaled.high, j * std::ilogb(fit.basis.scale) - std::ilogb(fit.get_y_scale()));
    (j == 0 ? fit.intercept : fit.coefficients(j - 1)) =
        is_representable<Scalar>(value,
                                 j > 0 && std::abs(scaled.high) > negligible_term_fraction * y_rms)
            ? static_cast<Scalar>(value)
            : std::numeric_limits<Scalar>::quiet_NaN();
  }
}

template <class Scalar>
PolynomialFit<Scalar> fit_polynomial(const Observations<Scalar>& rows, Index degree,
                                     bool fit_intercept) {
  const WeightRange weights = check_weights(rows);
  auto in_double = try_factorize_polynomial_in_double(rows, weights, degree, fit_intercept);
  auto [basis, factorization] =
      in_double ? std::move(*in_double)
                : factorize_polynomial_extended(rows, weights, degree, fit_intercept);
  const Index terms = basis.degree();
  Vector<DoubleDouble> basis_coefficients(terms + 1);
  basis_coefficients.tail(terms) =
      solve_column_coefficients<DoubleDouble>(factorization.lower, terms, terms);
  basis_coefficients(0) = factorization.columns.means(terms);
  for (Index k = 0; k < terms; ++k)
    basis_coefficients(0) -= basis_coefficients(k + 1) * factorization.columns.means(k);

  PolynomialFit<Scalar> fit{std::move(basis), std::move(factorization),
                            basis_coefficients.cast<double>(), Vector<Scalar>::Zero(degree)};
  set_power_coefficients(fit, basis_coefficients);
  fit.report.solver = in_double ? "cholesky" : "extended_cholesky";
  return fit;
}

}  // namespace regress::detail
