#pragma once

// Iterative refinement, for a fit so nearly exact that its sums of products cancel.

#include <algorithm>
#include <vector>

#include "regress/solvers/least_squares/solution.hpp"

namespace regress::detail {

inline double compute_residual(double y, double high, double low) { return (y - high) - low; }

/// The products of [X r] under `scaling`, from the row of the first residual down. Residuals are
/// computed in double-double, and divided by their scale to stay in the range of `Scalar`.
template <class Scalar>
PanelMatrix<double> compute_residual_products(const ColumnScaling& scaling,
                                              const Observations<Scalar>& rows,
                                              const std::vector<AffineFunction>& functions) {
  const auto sum = [&](Range range) {
    Observations<Scalar> block = rows.slice_rows(range.begin, range.size());
    Matrix<Scalar> residuals(block.row_count(), block.target_count());
    for (Index t = 0; t < block.target_count(); ++t) {
      const double inverse_scale = 1 / scaling.get_scale(block.feature_count() + t);
      for_each_affine_value(
          functions[t], block.X, {0, block.row_count()}, [&](Index i, double high, double low) {
            residuals(i, t) =
                static_cast<Scalar>(compute_residual(block.y(i, t), high, low) * inverse_scale);
          });
    }
    block.y = make_view(residuals);
    return compute_scaled_products<double>(scaling, block, block.feature_count());
  };
  // A block is read twice, so it should stay in the cache, unless merging its sums would cost more.
  const Index max_block_height = std::max<Index>(2048, 16 * scaling.column_count());
  return sum_in_parallel(rows.row_count(), max_block_height,
                         32 * static_cast<double>(scaling.column_count()), sum);
}

/// Regresses the residuals on X, and adds that fit to the first. It costs one more pass, and
/// restores the digits of the slopes, the intercept and `residual_squares`. The scales of
/// `factorization` are all 1.
template <class Scalar>
std::vector<LinearFit<Scalar>> refine_fits(GramFactorization<double>& factorization,
                                           const Observations<Scalar>& rows, bool fit_intercept) {
  ColumnStatistics<double>& columns = factorization.columns;
  const Index features = columns.feature_count;
  const Index constant = columns.column_count();
  ColumnScaling scaling = columns.make_scaling();
  std::vector<Vector<double>> initial_slopes;
  std::vector<AffineFunction> functions;
  for (Index t = 0; t < columns.target_count(); ++t) {
    initial_slopes.push_back(solve_slopes(factorization, t));
    functions.push_back(make_linear_fit<double>(columns, initial_slopes[t], t, true).function);
    scaling.set_column(features + t,
                       1 / compute_unit_scale(columns.get_standard_deviation(features + t)), 0.0);
  }
  const PanelMatrix<double> sums = compute_residual_products(scaling, rows, functions);

  std::vector<LinearFit<Scalar>> fits;
  for (Index t = 0; t < columns.target_count(); ++t) {
    const Index y = features + t;
    const double mean = fit_intercept ? sums(constant, y) / columns.total_weight : 0;
    double explained = mean * sums(constant, y);
    Vector<double> correction(features);
    for (Index j = 0; j < features; ++j) correction(j) = sums(y, j) - mean * sums(constant, j);
    solve_lower(factorization.lower, correction.data(), features);
    for (const double projection : correction) explained += projection * projection;
    solve_upper(factorization.lower, correction.data(), features);

    Vector<DoubleDouble> slopes(features);
    for (Index j = 0; j < features; ++j)
      slopes(j) = DoubleDouble::two_sum(initial_slopes[t](j), correction(j));
    columns.means(y) += mean;
    factorization.residual_squares(t) = std::max(0.0, sums(y, y) - explained);
    fits.push_back(make_linear_fit<Scalar>(columns, slopes, t));
  }
  return fits;
}

/// Recomputes Σ w r² from the residuals where cancellation leaves it under 12 digits even in
/// double-double, unless extreme weights would magnify the rounding error of the residuals.
template <class Scalar>
void refine_residual_squares(GramFactorization<DoubleDouble>& factorization,
                             const Observations<Scalar>& rows) {
  const ColumnStatistics<DoubleDouble>& columns = factorization.columns;
  if (columns.weights.get_ratio() < extreme_weight_ratio) return;
  for (Index t = 0; t < columns.target_count(); ++t) {
    const Vector<DoubleDouble> slopes = solve_slopes(factorization, t);
    double& squares = factorization.residual_squares(t);
    if (squares >= min_extended_residual_fraction * sum_term_squares(columns, slopes)) continue;
    const AffineFunction function = make_linear_fit<double>(columns, slopes, t, true).function;
    squares = 0;
    for_each_affine_value(
        function, rows.X, {0, rows.row_count()}, [&](Index i, double high, double low) {
          const double r =
              compute_residual(rows.y(i, t), high, low) * columns.scales(columns.feature_count + t);
          if (rows.get_weight(i) > 0) squares += rows.get_weight(i) * columns.weight_scale * r * r;
        });
  }
}

}  // namespace regress::detail
