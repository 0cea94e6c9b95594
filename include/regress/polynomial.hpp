#pragma once

#include "regress/core/linear_estimator.hpp"
#include "regress/solvers/least_squares/polynomial_fit.hpp"

namespace regress {

struct PolynomialOptions {
  Index degree = 2;  ///< The highest power, from 1 to 100.
  bool fit_intercept = true;
};

/// Least squares on x, x², … of one feature. `coefficients()` are those of the powers, in order,
/// but the fit is solved and evaluated in a stable basis, so raw calendar years or timestamps are
/// fitted accurately.
template <FloatOrDouble Scalar = double>
class Polynomial
    : public detail::LinearEstimator<Scalar, PolynomialOptions, detail::PolynomialFit<Scalar>> {
  using Fit = detail::PolynomialFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, PolynomialOptions, Fit>;

 public:
  Polynomial() = default;
  explicit Polynomial(PolynomialOptions options) : Base(options) {
    detail::require_between("degree", options.degree, 1, 100);
  }

  /// The highest power that the distinct values of x determine. Those above it get coefficient 0.
  [[nodiscard]] Index rank() const { return this->get_fit().basis.degree(); }

  /// Those of x, x², ... Throws if one is outside the range of `Scalar`, which does not affect
  /// `predict`.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Vector<Scalar>> coefficients(this Self&& self) {
    const Vector<Scalar>& values = self.get_fit().coefficients;
    for (Index j = 0; j < values.size(); ++j) require_in_range(values(j), j + 1);
    return values;
  }

  /// The value at x = 0. Throws if it is outside the range of `Scalar`.
  [[nodiscard]] Scalar intercept() const { return require_in_range(this->get_fit().intercept, 0); }

  /// The derivative of the given `order`, from 0 to 100, at each x.
  template <ArrayArgument Features>
  [[nodiscard]] Vector<Scalar> predict_derivative(const Features& X, Index order = 1) const {
    detail::require_between("order", order, 0, 100);
    const auto& values = detail::evaluate_if_needed(X);
    this->require_width("X", values.cols(), " columns");
    Vector<Scalar> derivatives(values.rows());
    this->get_fit().compute_derivatives(detail::make_typed_view<Scalar>(values), order,
                                        derivatives.data());
    return derivatives;
  }

 private:
  static Scalar require_in_range(Scalar coefficient, Index power) {
    if (!std::isnan(coefficient)) return coefficient;
    detail::throw_error("the coefficient of x^", power,
                        " is outside the range of the scalar type: rescale x or y, or use predict");
  }

  friend typename Base::Estimator;

  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    if (rows.feature_count() != 1) {
      detail::throw_error("X has ", rows.feature_count(),
                          " columns: Polynomial takes one. For more, use polynomial_features");
    }
    return detail::fit_polynomial(rows, this->get_options().degree,
                                  this->get_options().fit_intercept);
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(Polynomial);

}  // namespace regress
