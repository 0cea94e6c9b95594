#pragma once

// The policy for weights of a very wide range.
//
// Positive weights cannot change the rank of X. But rows of low weight vanish from a sum of
// products, and a column that only they determine then appears redundant. Every solver has a
// resolution (see linalg/tolerances.hpp), and one rule applies when the weights push a column below
// it:
//
//   - a direct solver that has the rows factorizes them by Givens rotations (`factorize_rows`);
//   - any other solver throws (`factorize_summary`, `WeightRangeCheck`).

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "regress/data/gram_factorization.hpp"
#include "regress/linalg/givens_qr.hpp"

namespace regress::detail {

/// Whether the rank rule can mistake rows of low weight for rounding error.
template <FloatOrDouble Scalar>
bool is_graded(const WeightRange& weights) {
  return weights.get_ratio() < graded_weight_ratio<Scalar>;
}

/// The fraction of feature j's sum of squares that the features before it do not explain.
inline double get_pivot_fraction(const GramFactorization<DoubleDouble>& factorization, Index j) {
  const double root = factorization.lower(j, j).high;
  return root > 0 ? root * root / factorization.columns.squares(j).high : 0;
}

/// Whether a factor in double-double gives feature j the digits of a double.
inline bool is_resolved(const GramFactorization<DoubleDouble>& factorization, Index j) {
  return get_pivot_fraction(factorization, j) > extended_resolution;
}

inline bool is_resolved(const GramFactorization<DoubleDouble>& factorization) {
  for (Index j = 0; j < factorization.columns.feature_count; ++j) {
    if (!is_resolved(factorization, j)) return false;
  }
  return true;
}

/// 1 for each row of positive weight, and 0 for the others.
template <FloatOrDouble Scalar>
Vector<Scalar> make_indicator_weights(const Observations<Scalar>& rows) {
  Vector<Scalar> weights(rows.row_count());
  for (Index i = 0; i < rows.row_count(); ++i) weights(i) = rows.get_weight(i) > 0 ? 1 : 0;
  return weights;
}

/// The factorization under unit weights, which has the true rank.
template <FloatOrDouble Scalar>
GramFactorization<DoubleDouble> factorize_unweighted(const Observations<Scalar>& rows,
                                                     bool fit_intercept) {
  const Vector<Scalar> indicators = make_indicator_weights(rows);
  const Observations<Scalar> unweighted{rows.X, rows.y, make_view(indicators)};
  return factorize_gram(compute_extended_gram(unweighted, check_weights(unweighted)), fit_intercept,
                        epsilon<Scalar>);
}

/// Recomputes `factorization` from the rows, with the aliased columns of `unweighted_lower`.
template <FloatOrDouble Scalar>
void refactorize_with_givens_qr(GramFactorization<DoubleDouble>& factorization,
                                const Observations<Scalar>& rows,
                                const PanelMatrix<DoubleDouble>& unweighted_lower,
                                bool fit_intercept) {
  ColumnStatistics<DoubleDouble>& columns = factorization.columns;
  const Index feature_count = columns.feature_count;
  const Index size = columns.column_count();
  std::vector<Index> order;
  for (Index i = 0; i < rows.row_count(); ++i) {
    if (rows.get_weight(i) > 0) order.push_back(i);
  }
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return rows.get_weight(a) > rows.get_weight(b); });

  // z = [1, x, y], less the first row. That shift is exact, so offsets cost no digits.
  const auto get_value = [&](Index i, Index j) -> DoubleDouble {
    return (j < feature_count ? rows.X(i, j) : rows.y(i, j - feature_count)) * columns.scales(j);
  };
  const auto get_shift = [&](Index j) { return fit_intercept ? get_value(order[0], j) : 0.0; };
  std::vector<bool> is_pivot{true};
  for (Index j = 0; j < size; ++j) is_pivot.push_back(!is_aliased(unweighted_lower, j));
  GivensQr qr(is_pivot);
  Vector<DoubleDouble> z(size + 1);
  for (const Index i : order) {
    z(0) = fit_intercept ? 1 : 0;
    for (Index j = 0; j < size; ++j) z(j + 1) = get_value(i, j) - get_shift(j);
    qr.add_row(z, rows.get_weight(i) * columns.weight_scale);
  }

  factorization.is_from_givens_qr = true;
  constexpr double min_normal_pivot = 1e-290;  // Its low part is still a normal number.
  for (Index j = 0; j < size; ++j) {
    const DoubleDouble pivot = qr.get_diagonal(j + 1);
    if (is_pivot[j + 1] && pivot.high < min_normal_pivot) {
      throw_weight_range_error(columns.weights, ", and column ", j,
                               " depends on rows whose weight underflows: narrow the range of "
                               "the weights");
    }
    const DoubleDouble root = is_pivot[j + 1] ? square_root(pivot) : DoubleDouble{};
    factorization.lower.set(j, j, root);
    for (Index i = j + 1; i < size; ++i) {
      factorization.lower.set(i, j, root * qr.get_upper(j + 1, i + 1));
    }
    columns.means(j) = qr.get_upper(0, j + 1) + get_shift(j);
    if (j >= feature_count) factorization.residual_squares(j - feature_count) = pivot.high;
  }
}

/// The factorization of any rows, in double-double. `gram` must be theirs.
template <FloatOrDouble Scalar>
GramFactorization<DoubleDouble> factorize_rows(CenteredGram<DoubleDouble> gram,
                                               const Observations<Scalar>& rows,
                                               bool fit_intercept) {
  GramFactorization<DoubleDouble> result =
      factorize_gram(std::move(gram), fit_intercept, epsilon<Scalar>);
  if (!is_graded<Scalar>(result.columns.weights) || is_resolved(result)) return result;
  const PanelMatrix<DoubleDouble> unweighted = factorize_unweighted(rows, fit_intercept).lower;
  for (Index j = 0; j < rows.feature_count(); ++j) {
    if (is_aliased(unweighted, j) ? is_aliased(result.lower, j) : is_resolved(result, j)) continue;
    refactorize_with_givens_qr(result, rows, unweighted, fit_intercept);
    break;
  }
  return result;
}
REGRESS_PRECOMPILE_FUNCTION(factorize_rows);

/// Whether `residual_squares`, which remains of column j after it was found redundant, may come
/// from rows of low weight. Sums alone cannot distinguish that from the rounding of the others.
template <FloatOrDouble Scalar>
bool may_mask_low_weight_rows(const ColumnStatistics<DoubleDouble>& columns, Index j,
                              double residual_squares) {
  const double ratio = columns.weights.get_ratio();
  if (ratio > max_rejected_weight_ratio<Scalar>) return false;
  if (ratio < extreme_weight_ratio) return true;
  const double rounding = columns.get_rounding_norm(j, epsilon<Scalar>);
  return residual_squares > std::max(10 * extended_cancellation_limit * columns.squares(j).high,
                                     ratio * rounding * rounding);
}

/// Whether rows of low weight may be lost in a factor that was computed from sums alone.
template <FloatOrDouble Scalar>
bool requires_observations(const GramFactorization<DoubleDouble>& factorization) {
  const ColumnStatistics<DoubleDouble>& columns = factorization.columns;
  if (columns.weights.get_ratio() < extreme_weight_ratio) return !is_resolved(factorization);
  for (Index j = 0; j < columns.feature_count; ++j) {
    if (!is_aliased(factorization.lower, j)) continue;
    const double residual_squares = compute_feature_residual_squares(factorization, j);
    if (may_mask_low_weight_rows<Scalar>(columns, j, residual_squares)) return true;
  }
  return false;
}

/// The factorization of a summary. Throws if only the rows could give the right one.
template <FloatOrDouble Scalar>
GramFactorization<DoubleDouble> factorize_summary(const CenteredGram<DoubleDouble>& gram,
                                                  bool fit_intercept) {
  GramFactorization<DoubleDouble> result = factorize_gram(gram, fit_intercept, epsilon<Scalar>);
  if (requires_observations<Scalar>(result)) {
    throw_weight_range_error(result.columns.weights,
                             ", so the rows of low weight are lost in a summary of collinear "
                             "columns: fit on the rows");
  }
  return result;
}

}  // namespace regress::detail
