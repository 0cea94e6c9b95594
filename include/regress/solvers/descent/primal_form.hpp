#pragma once

// The `Quadratic` of tall data. The transposed Cholesky factor of the Gram matrix has one row for
// each independent column, and the same loss and gradient as all the rows of the data.

#include <cmath>
#include <concepts>
#include <utility>
#include <vector>

#include "regress/data/precision.hpp"
#include "regress/data/weight_policy.hpp"
#include "regress/solvers/descent/quadratic.hpp"

namespace regress::detail {

/// Factorizes in double if that is accurate, and else in double-double. `max_cancellation` bounds
/// the ratio of Σ w y² to Σ w r² in double.
template <FloatOrDouble Scalar>
GramFactorization<DoubleDouble> factorize_tall(const Observations<Scalar>& rows,
                                               const WeightRange& weights, bool fit_intercept,
                                               double max_cancellation) {
  if (auto summary = try_summarize_in_double(rows, weights, fit_intercept, max_cancellation)) {
    return extend_precision(std::move(summary->second));
  }
  return factorize_rows(compute_extended_gram(rows, weights), rows, fit_intercept);
}

/// The standard deviation of each feature that takes steps, and zero for the others. An aliased
/// feature shares the coefficient, unless its rounding error would then show in predictions.
template <FloatOrDouble Scalar>
Vector<double> compute_active_deviations(const GramFactorization<DoubleDouble>& factorization) {
  // Relative to the feature's deviation. It is a tenth or less of the accepted distance.
  constexpr double max_residual = std::same_as<Scalar, float> ? 1e-5 : 1e-10;
  const ColumnStatistics<DoubleDouble>& columns = factorization.columns;
  Vector<double> deviations = compute_feature_deviations<Scalar>(columns);
  for (Index j = 0; j < columns.feature_count; ++j) {
    DoubleDouble explained;
    for (Index k = 0; k <= j; ++k) {
      accumulate_product(explained, factorization.lower(j, k), factorization.lower(j, k));
    }
    explained = renormalize(explained);
    if (!is_aliased(factorization.lower, j)) {
      deviations(j) = std::sqrt(explained.high / columns.total_weight.high);
    } else if ((columns.squares(j) - explained).high >
               max_residual * max_residual * explained.high) {
      deviations(j) = 0;
    }
  }
  return deviations;
}

/// Leaves the eigenvalues unset.
template <FloatOrDouble Scalar>
Quadratic make_primal_quadratic(const GramFactorization<DoubleDouble>& factorization,
                                bool standardize) {
  const ColumnStatistics<DoubleDouble>& columns = factorization.columns;
  const Index p = columns.feature_count;
  std::vector<Index> pivots;
  for (Index j = 0; j < p; ++j) {
    if (!is_aliased(factorization.lower, j)) pivots.push_back(j);
  }
  const Index rank = std::ssize(pivots);

  Quadratic result{columns,
                   {compute_active_deviations<Scalar>(factorization), columns.scales, standardize}};
  result.equations.setZero(pad_to_panel(p), rank);
  result.targets.resize(rank);
  const double sqrt_weight = std::sqrt(columns.total_weight.high);
  for (Index k = 0; k < rank; ++k) {
    for (Index j = pivots[k]; j < p; ++j) {
      result.equations(j, k) =
          factorization.lower(j, pivots[k]).high / sqrt_weight * result.units.factors(j);
    }
    result.first_entries.push_back(pivots[k] / panel_height * panel_height);
    result.targets(k) = factorization.lower(p, pivots[k]).high / sqrt_weight;
  }
  result.min_loss = factorization.residual_squares(0) / columns.total_weight.high;
  return result;
}

/// With hundreds of features this costs more than the factorization. It is a template so that only
/// programs that call it compile it.
template <std::same_as<Quadratic> Primal>
void compute_primal_eigenvalues(Primal& quadratic) {
  const Index rank = quadratic.equations.cols();
  if (rank == 0) return;
  const auto fill = [&](Range range, PanelMatrix<double>& block) {
    pack_panels(make_view(quadratic.equations).slice_rows(range.begin, range.size()).transpose(),
                block);
  };
  const auto products = compute_gram<double>(rank, quadratic.columns.feature_count, fill);
  quadratic.set_eigenvalues(tridiagonalize(products).tridiagonal, rank);
}

}  // namespace regress::detail
