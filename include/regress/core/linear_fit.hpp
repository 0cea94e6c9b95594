#pragma once

// The result of every linear estimator, and its predictions.

#include <cmath>
#include <limits>
#include <utility>

#include "regress/core/fit_report.hpp"
#include "regress/data/standardization.hpp"
#include "regress/kernels/matrix/affine.hpp"

namespace regress::detail {

/// y ≈ intercept + x · coefficients. Predictions come from `function`, which keeps more digits than
/// those two can hold.
template <FloatOrDouble Scalar>
struct LinearFit {
  AffineFunction function;
  Vector<Scalar> coefficients;
  Scalar intercept = 0;
  FitReport report = {};

  [[nodiscard]] Index features() const { return coefficients.size(); }

  void predict(const MatrixView<Scalar>& X, Scalar* out) const {
    const double element_count = static_cast<double>(X.rows) * static_cast<double>(X.cols + 4);
    parallel_for_ranges(X.rows, 8 * element_count, panel_height, [&](Range range) {
      bool all_finite = true;
      for_each_affine_value(function, X, range, [&](Index row, double high, double low) {
        out[row] = static_cast<Scalar>(high + low);
        all_finite &= std::isfinite(out[row]);
      });
      if (!all_finite) throw_non_finite_prediction(X);
    });
  }
};

/// `scaled` times `to / from`, for powers of two whose ratio may be out of range.
inline double rescale_by_ratio(double scaled, double to, double from) {
  const double ratio = to / from;
  return std::isnormal(ratio) ? scaled * ratio
                              : std::ldexp(scaled, std::ilogb(to) - std::ilogb(from));
}

/// Whether a coefficient is in the range of `Scalar`. It may underflow unless `is_significant`.
template <FloatOrDouble Scalar>
bool is_representable(double coefficient, bool is_significant) {
  const double magnitude = std::abs(coefficient);
  return magnitude <= std::numeric_limits<Scalar>::max() &&
         (!is_significant || magnitude >= std::numeric_limits<Scalar>::min());
}

/// Throws unless the coefficient of a column fits in `Scalar`.
template <FloatOrDouble Scalar>
void require_representable(double coefficient, bool is_significant, Index column) {
  if (is_representable<Scalar>(coefficient, is_significant)) return;
  throw_error("the coefficient of column ", column, " is too ",
              std::abs(coefficient) < 1 ? "small" : "large",
              " for the model's scalar type: rescale that column or y");
}

/// Σ w (slopeⱼ zⱼ)² over the rows and the features.
template <class Real, Precision Number>
double sum_term_squares(const ColumnStatistics<Real>& columns, const Vector<Number>& slopes) {
  double total = 0;
  for (Index j = 0; j < columns.feature_count; ++j) {
    total += to_double(slopes(j)) * to_double(slopes(j)) * to_double(columns.squares(j));
  }
  return total;
}

/// A `LinearFit` with uninitialized values.
template <FloatOrDouble Scalar>
LinearFit<Scalar> allocate_linear_fit(Index features, bool compensated) {
  LinearFit<Scalar> fit;
  fit.function.centers.resize(features);
  fit.function.slopes.resize(features);
  fit.function.slope_low_parts.resize(compensated ? features : 0);
  fit.coefficients.resize(features);
  return fit;
}

/// Writes the values of `make_linear_fit` into a fit of the right size, without allocating.
template <FloatOrDouble Scalar, class Real, Precision Number>
void assign_linear_fit(LinearFit<Scalar>& fit, const ColumnStatistics<Real>& columns,
                       const Vector<Number>& slopes, Index target = 0) {
  const Index features = columns.feature_count;
  const Index y = features + target;
  const double y_scale = columns.scales(y);
  const double y_squares = to_double(columns.squares(y));
  AffineFunction& function = fit.function;
  function.offset = columns.means(y);
  DoubleDouble intercept = function.offset;
  for (Index j = 0; j < features; ++j) {
    const DoubleDouble slope = slopes(j);
    const DoubleDouble mean = columns.means(j);
    // A column whose mean is within one standard deviation of zero is not centered, so that rows
    // near zero keep their digits.
    const bool is_centered =
        mean.high * mean.high * to_double(columns.total_weight) > to_double(columns.squares(j));
    accumulate_product(function.offset, slope, is_centered ? -mean.low : -mean);
    accumulate_product(intercept, slope, -mean);
    function.centers(j) = is_centered ? mean.high / columns.scales(j) : 0;
    function.slopes(j) = rescale_by_ratio(slope.high, columns.scales(j), y_scale);
    if (function.is_compensated())
      function.slope_low_parts(j) = rescale_by_ratio(slope.low, columns.scales(j), y_scale);
    const double term = slope.high * slope.high * to_double(columns.squares(j));
    require_representable<Scalar>(
        function.slopes(j), term > negligible_term_fraction * negligible_term_fraction * y_squares,
        j);
    fit.coefficients(j) = static_cast<Scalar>(function.slopes(j));
  }
  function.offset = renormalize(function.offset);
  function.offset = {function.offset.high / y_scale, function.offset.low / y_scale};
  fit.intercept = static_cast<Scalar>(renormalize(intercept).high / y_scale);
  if (!std::isfinite(fit.intercept)) {
    throw_error("the intercept is too large for the model's scalar type: rescale y");
  }
}

/// The model that has these slopes in the scaled units of `columns`, and passes through their
/// means.
template <FloatOrDouble Scalar, class Real, Precision Number>
LinearFit<Scalar> make_linear_fit(const ColumnStatistics<Real>& columns,
                                  const Vector<Number>& slopes, Index target = 0,
                                  bool compensated = false) {
  const double y_squares = to_double(columns.squares(columns.feature_count + target));
  compensated =
      compensated || sum_term_squares(columns, slopes) > max_predictor_cancellation * y_squares;
  LinearFit<Scalar> fit = allocate_linear_fit<Scalar>(columns.feature_count, compensated);
  assign_linear_fit(fit, columns, slopes, target);
  return fit;
}

/// The model whose coefficients in the standardized units of `units` are `standardized`.
template <FloatOrDouble Scalar>
LinearFit<Scalar> make_linear_fit(const Standardization<Scalar>& units,
                                  const Vector<double>& standardized, Index target = 0) {
  const Index feature_count = units.feature_count();
  const double y_deviation = units.get_columns().get_standard_deviation(feature_count + target);
  Vector<double> slopes(feature_count);
  for (Index j = 0; j < feature_count; ++j) {
    slopes(j) = standardized(j) * units.get_factors()(j) * y_deviation;
  }
  return make_linear_fit<Scalar>(units.get_columns(), slopes, target);
}

}  // namespace regress::detail
