#pragma once

// The rank of an X that may have gross outliers.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "regress/solvers/least_squares/least_squares.hpp"
#include "regress/solvers/robust/units.hpp"

namespace regress::detail::robust {

template <FloatOrDouble Scalar>
struct RankDecision {
  LeastSquaresFit<Scalar> least_squares;
  std::optional<Index> outlier_row = {};  ///< The most extreme row, if `least_squares` omits any.
};

/// Least squares on y, or on a target of zeros if outliers in y make its coefficients overflow.
template <FloatOrDouble Scalar>
LeastSquaresFit<Scalar> factorize_features(const Observations<Scalar>& data, bool fit_intercept) {
  try {
    return std::move(solve_least_squares(data, fit_intercept).front());
  } catch (const InvalidInput&) {
    require_finite(data);  // An error that does not depend on y is thrown again below.
  }
  const Vector<Scalar> zeros = Vector<Scalar>::Zero(data.row_count());
  return std::move(
      solve_least_squares<Scalar>({data.X, make_view(zeros), data.weights}, fit_intercept).front());
}

/// The least-squares fit that decides the rank. The rounding error of a gross outlier can exceed
/// the variation of all other rows, so aliased columns are confirmed without such rows.
template <FloatOrDouble Scalar>
RankDecision<Scalar> determine_rank(const Observations<Scalar>& data, bool fit_intercept) {
  constexpr double gross_deviation = 1e3;
  LeastSquaresFit<Scalar> fit = factorize_features(data, fit_intercept);
  if (fit.aliased.empty()) return {std::move(fit)};
  const Units units(data, fit_intercept);
  Vector<Scalar> weights = make_indicator_weights(data);
  std::pair<double, Index> most_extreme{0, 0};  // The deviation and the row.
  for (Index j = 0; j < data.feature_count(); ++j) {
    const ColumnUnits& column = units.columns[j];
    for (const Index i : units.rows) {
      const double deviation = std::abs(data.X(i, j) * column.scale - column.shift);
      if (deviation <= gross_deviation) continue;
      weights(i) = 0;
      most_extreme = std::max(most_extreme, {deviation, i});
    }
  }
  const Index count = (weights.array() > 0).count();
  if (count == 0 || count == std::ssize(units.rows)) return {std::move(fit)};
  auto trimmed = factorize_features<Scalar>({data.X, data.y, make_view(weights)}, fit_intercept);
  if (trimmed.aliased.size() >= fit.aliased.size()) return {std::move(fit)};
  return {std::move(trimmed), most_extreme.second};
}

}  // namespace regress::detail::robust
