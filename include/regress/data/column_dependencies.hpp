#pragma once

// The linear relations between aliased columns and retained ones. A fit can estimate the mean of y
// only at a point that satisfies all of them.

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/data/exact_columns.hpp"
#include "regress/data/gram_factorization.hpp"

namespace regress::detail {

/// One relation, intercept + Σ coefficient · x(feature) = 0, for each aliased column. The terms are
/// stored as compressed sparse rows.
struct ColumnDependencies {
  std::vector<Index> term_ends;  ///< For each relation, the index after its last term.
  std::vector<Index> term_features;
  std::vector<double> term_coefficients;
  std::vector<double> intercepts;
  /// Times √leverage, a bound on the error of the relation at a point, from its coefficients and
  /// its evaluation in double. The second part follows from |xₖ| ≤ ‖xₖ‖ √leverage.
  std::vector<double> rounding_bounds;
  /// The largest residual of the relation on a training row of at least the mean weight.
  std::vector<double> residual_bounds;

  /// Appends the relations of a factorization whose column j is feature `get_feature(j)` of X.
  template <class Real, std::invocable<Index> GetFeature>
  void append(const GramFactorization<Real>& factorization, const GetFeature& get_feature,
              double data_epsilon) {
    const ColumnStatistics<Real>& columns = factorization.columns;
    const double mean_weight =
        to_double(columns.total_weight) / static_cast<double>(columns.weights.row_count);
    for (Index j = 0; j < columns.feature_count; ++j) {
      if (!is_aliased(factorization.lower, j)) continue;
      const Vector<double> slopes = solve_column_coefficients<double>(factorization.lower, j, j);
      DoubleDouble intercept;
      double rounding_norm = 0;
      double term_norms = 0;
      double term_count = 0;
      for (Index k = 0; k <= j; ++k) {
        const double coefficient = k < j ? -slopes(k) : 1;
        if (coefficient == 0) continue;
        term_features.push_back(get_feature(k));
        term_coefficients.push_back(coefficient * columns.scales(k));
        intercept -= columns.means(k) * coefficient;
        term_norms += std::abs(coefficient) * std::sqrt(columns.get_uncentered_squares(k));
        rounding_norm += std::abs(coefficient) * columns.get_rounding_norm(k, data_epsilon);
        term_count += 1;
      }
      term_ends.push_back(std::ssize(term_features));
      intercepts.push_back(to_double(intercept));
      rounding_bounds.push_back(rounding_norm + term_count * epsilon<double> * term_norms);
      residual_bounds.push_back(
          std::sqrt(compute_feature_residual_squares(factorization, j) / mean_weight));
    }
  }

  /// `leverage` is the one that the row would have at a scaled weight of 1.
  template <FloatOrDouble Scalar>
  [[nodiscard]] bool is_satisfied(const MatrixView<Scalar>& X, Index row, double leverage) const {
    for (Index j = 0, term = 0; j < std::ssize(term_ends); ++j) {
      double residual = intercepts[j];
      double tolerance = rounding_bounds[j] * std::sqrt(leverage) + residual_bounds[j];
      for (; term < term_ends[j]; ++term) {
        const Scalar x = X(row, term_features[term]);
        const double product = term_coefficients[term] * x;
        residual += product;
        if (!is_exact_integer(x)) tolerance += 2 * epsilon<Scalar> * std::abs(product);
      }
      if (!(std::abs(residual) <= tolerance)) return false;
    }
    return true;
  }
};

}  // namespace regress::detail
