#pragma once

// Least squares on data of any shape, by the cheapest route that is accurate.

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "regress/data/precision.hpp"
#include "regress/data/weight_policy.hpp"
#include "regress/solvers/least_squares/refine.hpp"

namespace regress::detail {

/// The normal equations in double, refined if necessary. If double is not accurate, in
/// double-double.
template <class Scalar>
std::vector<LeastSquaresFit<Scalar>> solve_tall(const Observations<Scalar>& rows,
                                                const WeightRange& weights, bool fit_intercept) {
  const ColumnScaling scaling = estimate_column_scaling(rows, weights);
  auto in_double = try_factorize_in_double(compute_centered_gram<double>(scaling, rows, weights),
                                           scaling, fit_intercept, epsilon<Scalar>);
  if (!in_double) {
    auto extended = factorize_rows(compute_extended_gram(rows, weights), rows, fit_intercept);
    refine_residual_squares(extended, rows);
    return make_least_squares_fits<Scalar>(std::move(extended));
  }
  std::vector<LinearFit<Scalar>> refined;
  if (needs_refinement(*in_double))
    refined = refine_fits(in_double->factorization, rows, fit_intercept);
  return make_least_squares_fits<Scalar>(std::move(in_double->factorization), std::move(refined));
}

/// Expands a fit on the `selected` features to all of them. The others are aliased.
template <class Scalar>
void expand_to_all_features(LeastSquaresFit<Scalar>& fit, const std::vector<Index>& selected,
                            Index features) {
  const auto expand = [&]<class T>(Vector<T>& values) {
    if (values.size() == 0) return;
    Vector<T> expanded = Vector<T>::Zero(features);
    for (Index k = 0; k < values.size(); ++k) expanded(selected[k]) = values(k);
    values = std::move(expanded);
  };
  expand(fit.function.centers);
  expand(fit.function.slopes);
  expand(fit.function.slope_low_parts);
  expand(fit.coefficients);
  std::vector<bool> kept(features);
  for (const Index j : selected) kept[j] = true;
  for (const Index k : fit.aliased) kept[selected[k]] = false;
  fit.aliased.clear();
  for (Index j = 0; j < features; ++j) {
    if (!kept[j]) fit.aliased.push_back(j);
  }
}

/// With more columns than rows, the first independent columns span the column space. They are found
/// in batches, so no Gram matrix has a dimension above 2n + 16.
template <class Scalar>
std::vector<LeastSquaresFit<Scalar>> solve_wide(const Observations<Scalar>& rows,
                                                const WeightRange& weights, bool fit_intercept) {
  compute_column_scaling(rows, weights);  // Validates the columns that the search never reaches.
  const Index full_rank = weights.row_count - (fit_intercept ? 1 : 0);
  const Index batch_size = weights.row_count + 16;
  std::vector<Index> selected;
  const auto dependencies = std::make_shared<ColumnDependencies>();
  for (Index next_column = 0;;) {
    const Index end = std::min(next_column + batch_size, rows.feature_count());
    while (next_column < end) selected.push_back(next_column++);
    Matrix<Scalar> submatrix(rows.row_count(), std::ssize(selected));
    for (Index k = 0; k < submatrix.cols(); ++k) {
      for (Index i = 0; i < submatrix.rows(); ++i) submatrix(i, k) = rows.X(i, selected[k]);
    }
    auto fits =
        solve_tall<Scalar>({make_view(submatrix), rows.y, rows.weights}, weights, fit_intercept);
    const std::vector<Index>& aliased = fits.front().aliased;
    const bool is_saturated = submatrix.cols() - std::ssize(aliased) == full_rank;
    if (is_saturated) {
      *dependencies = {};  // A saturated fit has no intervals.
    } else {
      const auto append_dependencies = [&](const auto& factorization) {
        dependencies->append(factorization, [&](Index k) { return selected[k]; }, epsilon<Scalar>);
      };
      std::visit(append_dependencies, *fits.front().factorization);
    }
    if (is_saturated || next_column == rows.feature_count()) {
      for (auto& fit : fits) {
        expand_to_all_features(fit, selected, rows.feature_count());
        fit.wide_dependencies = dependencies;
      }
      return fits;
    }
    for (auto k = aliased.rbegin(); k != aliased.rend(); ++k) selected.erase(selected.begin() + *k);
  }
}

/// One fit for each target, from one pass and one factorization.
template <class Scalar>
std::vector<LeastSquaresFit<Scalar>> solve_least_squares(const Observations<Scalar>& rows,
                                                         bool fit_intercept) {
  if (rows.feature_count() == 0 && !fit_intercept) {
    throw_error("X has no columns and fit_intercept is false: a fit needs at least one term");
  }
  require_gram_size(rows);
  const WeightRange weights = check_weights(rows);
  return is_wide(weights.row_count, rows.feature_count())
             ? solve_wide(rows, weights, fit_intercept)
             : solve_tall(rows, weights, fit_intercept);
}
REGRESS_PRECOMPILE_FUNCTION(solve_least_squares);

}  // namespace regress::detail
