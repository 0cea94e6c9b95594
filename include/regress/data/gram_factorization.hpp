#pragma once

// The Cholesky factor of a `CenteredGram`, which determines the rank of X.

#include <algorithm>
#include <cmath>
#include <utility>

#include "regress/data/centered_gram.hpp"
#include "regress/linalg/rank_rule.hpp"

namespace regress::detail {

/// L with L Lᵀ = Σ w z zᵀ over the columns of [X y], in scaled units. An aliased feature or a
/// target has a zero column in L, and its row of L holds its projection on the kept features.
template <Precision Real>
struct GramFactorization {
  ColumnStatistics<Real> columns;
  PanelMatrix<Real> lower;
  Vector<double> residual_squares;  ///< Σ w r² for each target.
  bool is_from_givens_qr = false;
};

inline GramFactorization<DoubleDouble> extend_precision(GramFactorization<double> source) {
  CenteredGram<DoubleDouble> extended =
      extend_precision(CenteredGram<double>{std::move(source.columns), std::move(source.lower)});
  return {std::move(extended.columns), std::move(extended.products),
          std::move(source.residual_squares)};
}

/// Σ w r² of feature j on the kept features before it.
template <Precision Real>
double compute_feature_residual_squares(const GramFactorization<Real>& factorization, Index j) {
  Real squares = factorization.columns.squares(j);
  for (Index k = 0; k < j; ++k) squares -= factorization.lower(j, k) * factorization.lower(j, k);
  return std::max(0.0, to_double(squares));
}

/// Factorizes `gram`, keeping feature j if `keep(lower, j, pivot)`.
template <Precision Real, std::predicate<const PanelMatrix<Real>&, Index, double> Keep>
GramFactorization<Real> factorize_gram_if(CenteredGram<Real> gram, const Keep& keep) {
  const Index feature_count = gram.columns.feature_count;
  const Index target_count = gram.columns.target_count();
  GramFactorization<Real> result{std::move(gram.columns), std::move(gram.products),
                                 Vector<double>(target_count)};
  factorize_cholesky(result.lower, [&](Index j, const Real& pivot) {
    if (j < feature_count) return keep(result.lower, j, to_double(pivot));
    result.residual_squares(j - feature_count) = std::max(0.0, to_double(pivot));
    return false;
  });
  return result;
}

/// Starts `rule` on the features of `columns`, which must be uncentered if there is no intercept.
inline void reset_rank_rule(RankRule& rule, const ColumnStatistics<DoubleDouble>& columns,
                            bool fit_intercept, double data_epsilon) {
  // The sums add their own error, relative to the centered norms, which grows as a random walk.
  const auto row_count = static_cast<double>(columns.weights.row_count);
  const double summation_error = epsilon<double> * std::sqrt(64 + std::sqrt(row_count));
  rule.reset(columns.weights.row_count - (fit_intercept ? 1 : 0), [&](Index j) {
    return std::max(columns.get_rounding_norm(j, data_epsilon),
                    summation_error * std::sqrt(columns.squares(j).high));
  });
}

/// Factorizes in double-double, under the `RankRule`.
inline GramFactorization<DoubleDouble> factorize_gram(CenteredGram<DoubleDouble> gram,
                                                      bool fit_intercept, double data_epsilon) {
  if (!fit_intercept) gram.remove_centering();
  RankRule rule(gram.columns.feature_count);
  reset_rank_rule(rule, gram.columns, fit_intercept, data_epsilon);
  return factorize_gram_if(std::move(gram), [&](const auto& lower, Index j, double pivot) {
    return rule.accept_column(lower, j, pivot);
  });
}

}  // namespace regress::detail
