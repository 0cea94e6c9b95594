#pragma once

#include <cmath>
#include <utility>

#include "regress/data/centered_gram.hpp"

namespace regress::detail {

/// The units of the penalized and iterative solvers: each column of [X y], less its center, over
/// its standard deviation. The center is the weighted mean, or zero with no intercept. A feature
/// that is constant to within its rounding error is all zeros.
template <FloatOrDouble Scalar>
class Standardization {
 public:
  Standardization(ColumnStatistics<DoubleDouble> columns, bool fit_intercept)
      : columns_(std::move(columns)),
        factors_(columns_.column_count()),
        fit_intercept_(fit_intercept) {
    if (!fit_intercept) columns_.remove_centering();
    for (Index j = 0; j < columns_.column_count(); ++j) {
      const double rounding =
          j < feature_count() ? columns_.get_rounding_norm(j, epsilon<Scalar>) : 0;
      const bool varies = columns_.squares(j).high > rounding * rounding;
      factors_(j) = varies ? 1 / columns_.get_standard_deviation(j) : 0;
    }
  }

  [[nodiscard]] Index feature_count() const { return columns_.feature_count; }
  [[nodiscard]] bool has_intercept() const { return fit_intercept_; }
  [[nodiscard]] const ColumnStatistics<DoubleDouble>& get_columns() const { return columns_; }

  /// Standardized column j of [X y] is factor j times the column of `get_columns().make_scaling()`.
  [[nodiscard]] const Vector<double>& get_factors() const { return factors_; }
  [[nodiscard]] bool is_constant(Index j) const { return factors_(j) == 0; }

  /// Of column j of [X y], in the units of the data. Zero if the column is constant.
  [[nodiscard]] double get_standard_deviation(Index j) const {
    return is_constant(j) ? 0 : columns_.get_standard_deviation(j) / columns_.scales(j);
  }

 private:
  ColumnStatistics<DoubleDouble> columns_;
  Vector<double> factors_;
  bool fit_intercept_;
};

}  // namespace regress::detail
