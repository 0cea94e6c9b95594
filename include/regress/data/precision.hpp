#pragma once

// The choice of precision: a pass in double, and the test of whether its result is accurate.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "regress/data/gram_factorization.hpp"

namespace regress::detail {

/// A scaling that needs no pass: it shifts by the weighted mean of a few evenly spaced rows.
template <FloatOrDouble Scalar>
ColumnScaling estimate_column_scaling(const Observations<Scalar>& rows,
                                      const WeightRange& weights) {
  constexpr Index max_sample_count = 16;
  const Index target_sample_count = std::min(max_sample_count, rows.row_count() / 16 + 1);
  ColumnScaling scaling(rows.feature_count() + rows.target_count(),
                        compute_unit_scale(weights.max_weight));
  std::array<Index, max_sample_count> sample_rows{};
  std::array<double, max_sample_count> sample_weights{};
  Index sample_count = 0;
  double total_weight = 0;
  for (Index row = 0; sample_count < target_sample_count && row < rows.row_count(); ++row) {
    if (rows.get_weight(row) == 0) continue;
    sample_rows[sample_count] = row;
    total_weight += sample_weights[sample_count++] =
        rows.get_weight(row) * scaling.get_weight_scale();
    row += rows.row_count() / target_sample_count - 1;
  }
  for (Index j = 0; j < scaling.column_count(); ++j) {
    const Index p = rows.feature_count();
    const MatrixView<Scalar> column =
        j < p ? rows.X.slice_columns(j, 1) : rows.y.slice_columns(j - p, 1);
    double sum = 0;
    for (Index k = 0; k < sample_count; ++k) sum += sample_weights[k] * column(sample_rows[k]);
    scaling.set_column(j, 1, sum / total_weight);
  }
  return scaling;
}

/// If each squared norm is at least this fraction of the uncentered one, a growth below
/// `max_error_growth` keeps every residual well above the bound of the `RankRule`.
inline double compute_rounding_floor(Index feature_count, double data_epsilon) {
  return 16 * data_epsilon * data_epsilon * static_cast<double>(feature_count) * max_error_growth;
}

/// Factorizes the products of [X y] in place, and writes Σ w r² for each target. Returns the growth
/// of errors that are relative to the features' `norms`, or infinity if a pivot alone exceeds
/// `max_error_growth`. `workspace` has one value for each feature. It does not allocate.
inline double factorize_and_estimate_growth(PanelMatrix<double>& products, const double* norms,
                                            double* residual_squares, Vector<double>& workspace) {
  const Index feature_count = workspace.size();
  bool has_small_pivot = false;
  factorize_cholesky(products, [&](Index j, double pivot) {
    if (j >= feature_count) {
      residual_squares[j - feature_count] = std::max(0.0, pivot);
      return false;
    }
    has_small_pivot = has_small_pivot || !(pivot * max_error_growth > norms[j] * norms[j]);
    return !has_small_pivot;
  });
  return has_small_pivot ? std::numeric_limits<double>::infinity()
                         : estimate_error_growth(products, norms, workspace);
}

/// A factorization in double whose growth is below `max_error_growth`.
struct DoubleFactorization {
  GramFactorization<double> factorization;
  double growth;  ///< The factor by which rounding errors grow in the coefficients.
};

/// Factorizes a `gram` that was summed under `scaling`, unless it is out of range, ill-conditioned,
/// or so near the rounding error of the data that a column might be aliased.
inline std::optional<DoubleFactorization> try_factorize_in_double(CenteredGram<double> gram,
                                                                  const ColumnScaling& scaling,
                                                                  bool fit_intercept,
                                                                  double data_epsilon) {
  const Index feature_count = gram.columns.feature_count;
  const double floor = compute_rounding_floor(feature_count, data_epsilon);
  Vector<double> norms(gram.columns.column_count());
  for (Index j = 0; j < norms.size(); ++j) {
    const ColumnStatistics<double>& columns = gram.columns;
    const double offset = to_double(columns.means(j) - scaling.get_shift(j));
    const double shifted_squares =
        columns.squares(j) + to_double(columns.total_weight) * offset * offset;
    const double uncentered_squares = columns.get_uncentered_squares(j);
    const double squares = fit_intercept ? columns.squares(j) : uncentered_squares;
    if (!(squares > 1 / max_unscaled_squares && uncentered_squares < max_unscaled_squares &&
          shifted_squares < max_error_growth * squares))
      return {};
    norms(j) = std::sqrt(std::max({squares, shifted_squares, floor * uncentered_squares}));
  }
  if (!fit_intercept) gram.remove_centering();

  const Index target_count = gram.columns.target_count();
  GramFactorization<double> factorization{std::move(gram.columns), std::move(gram.products),
                                          Vector<double>(target_count)};
  Vector<double> workspace(feature_count);
  const double growth = factorize_and_estimate_growth(
      factorization.lower, norms.data(), factorization.residual_squares.data(), workspace);
  if (!(growth < max_error_growth)) return {};
  return DoubleFactorization{std::move(factorization), growth};
}

/// The largest ratio of Σ w y² to Σ w r² over the targets, by which relative errors in the first
/// grow.
inline double compute_cancellation(const GramFactorization<double>& factorization) {
  const ColumnStatistics<double>& columns = factorization.columns;
  double max_ratio = 1;
  for (Index t = 0; t < columns.target_count(); ++t) {
    max_ratio = std::max(
        max_ratio, columns.squares(columns.feature_count + t) / factorization.residual_squares(t));
  }
  return max_ratio;
}

/// Whether to refine in a second pass. The thresholds are lower on small data, where it is cheap:
/// Σ w r² keeps 13 digits on a hundred values, 12 on a thousand, and 10 on any number.
inline bool needs_refinement(const DoubleFactorization& result) {
  const ColumnStatistics<double>& columns = result.factorization.columns;
  const double element_count =
      static_cast<double>(columns.weights.row_count * columns.feature_count);
  const double size_factor = std::clamp(element_count / 1000, 0.1, 100.0);
  return result.growth > std::max(10.0, 10 * size_factor) ||
         compute_cancellation(result.factorization) > 1e4 * size_factor;
}

/// The Gram matrix in double and its factorization, if that is accurate and `compute_cancellation`
/// is at most `max_cancellation`. Some row must have positive weight.
template <FloatOrDouble Scalar>
std::optional<std::pair<CenteredGram<double>, GramFactorization<double>>> try_summarize_in_double(
    const Observations<Scalar>& rows, const WeightRange& weights, bool fit_intercept,
    double max_cancellation) {
  if (weights.row_count <= rows.feature_count() + 64) return {};
  const ColumnScaling scaling = estimate_column_scaling(rows, weights);
  CenteredGram<double> gram = compute_centered_gram<double>(scaling, rows, weights);
  auto result = try_factorize_in_double(gram, scaling, fit_intercept, epsilon<Scalar>);
  if (!result || !(compute_cancellation(result->factorization) <= max_cancellation)) return {};
  return std::pair(std::move(gram), std::move(result->factorization));
}

/// The Gram matrix from `try_summarize_in_double`, or else in double-double. Errors that are small
/// relative to it in every direction remain so after any merge. Throws for a value that is not
/// finite.
template <FloatOrDouble Scalar>
CenteredGram<DoubleDouble> summarize_rows(const Observations<Scalar>& rows,
                                          const WeightRange& weights,
                                          double max_cancellation = 1e5) {
  const auto result = try_summarize_in_double(rows, weights, true, max_cancellation);
  if (!result) return compute_extended_gram(rows, weights);
  // These rows have full rank with a wide margin over their rounding error, so the rank rule may
  // treat them as exact after any merge.
  CenteredGram<DoubleDouble> gram = extend_precision(result->first);
  gram.columns.is_exact.assign(rows.feature_count(), true);
  return gram;
}
REGRESS_PRECOMPILE_FUNCTION(summarize_rows);

}  // namespace regress::detail
