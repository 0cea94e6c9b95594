#pragma once

// The linear models that one leave-one-out pass scores, and their low-rank form for many targets.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "regress/data/column_statistics.hpp"

namespace regress::detail::ridge {

/// One model for each lambda and target.
template <Precision Real>
struct ModelBatch {
  const ColumnStatistics<DoubleDouble>* columns;
  bool fit_intercept;
  std::vector<PanelMatrix<Real>> slopes = {};  ///< For each target, one row for each lambda.
  /// For each lambda, the smallest 1 - h that is accurate, where h is a row's leverage.
  std::vector<double> min_complements = {};
  /// If not empty, the slopes apply to these linear combinations of the features. Each target uses
  /// the next `slopes[t].cols()` rows.
  PanelMatrix<Real> directions = {};
};

/// B and C such that column k of B Cᵀ is within `tolerances(k)` of column k of `vectors`, by
/// modified Gram-Schmidt with column pivoting. The bound holds even if B loses orthogonality. Both
/// are empty if more than `max_rank` columns are needed.
template <std::same_as<Matrix<double>> Dense>
std::pair<Dense, Dense> factorize_low_rank(Dense vectors, const Vector<double>& tolerances,
                                           Index max_rank) {
  Dense basis(vectors.rows(), max_rank);
  Dense coordinates(vectors.cols(), max_rank);
  for (Index rank = 0;; ++rank) {
    Index pivot = 0;
    const double excess = (vectors.colwise().norm().transpose() - tolerances).maxCoeff(&pivot);
    if (excess <= 0 && rank > 0) return {basis.leftCols(rank), coordinates.leftCols(rank)};
    if (rank == max_rank || !(excess > 0)) return {};
    basis.col(rank) = vectors.col(pivot).normalized();
    for (Index k = 0; k < vectors.cols(); ++k) {
      coordinates(k, rank) = basis.col(rank).dot(vectors.col(k));
      vectors.col(k) -= coordinates(k, rank) * basis.col(rank);
    }
  }
}

/// A ridge path over a narrow spectrum has low numerical rank. If it saves work, this projects each
/// target's slopes on a basis of its path, which changes the fitted values by less than 1e-10 of
/// the residuals. `residual_squares` has a row for each lambda and a column for each target.
template <std::same_as<double> Real>
void compress_paths(ModelBatch<Real>& models, const Matrix<double>& residual_squares) {
  const ColumnStatistics<DoubleDouble>& columns = *models.columns;
  const Index feature_count = columns.feature_count;
  const Index lambda_count = residual_squares.rows();
  // At this rank, the two products cost three quarters of the one that they replace.
  const Index max_rank = lambda_count * feature_count / (lambda_count + feature_count) * 3 / 4;
  if (columns.target_count() < 4 || columns.weights.row_count < 100 * lambda_count) return;

  Vector<double> norms(feature_count);
  for (Index j = 0; j < feature_count; ++j) norms(j) = std::sqrt(columns.squares(j).high);
  std::vector<PanelMatrix<Real>> compressed;
  auto directions = PanelMatrix<Real>::zero(max_rank * columns.target_count(), feature_count);
  Index direction_count = 0;
  for (Index t = 0; t < columns.target_count(); ++t) {
    Matrix<Real> terms(feature_count, lambda_count);
    for (Index l = 0; l < lambda_count; ++l) {
      for (Index j = 0; j < feature_count; ++j) terms(j, l) = models.slopes[t](l, j) * norms(j);
    }
    const Vector<double> tolerances = 1e-10 * residual_squares.col(t).cwiseMax(0.0).cwiseSqrt();
    // The factorization cannot meet a tolerance that is below its own rounding error.
    if (tolerances.minCoeff() < epsilon<double> * terms.norm()) return;
    const auto [basis, coordinates] = factorize_low_rank(terms, tolerances, max_rank);
    if (basis.size() == 0) return;
    compressed.push_back(PanelMatrix<Real>::from(coordinates));
    for (Index k = 0; k < basis.cols(); ++k, ++direction_count) {
      for (Index j = 0; j < feature_count; ++j) {
        if (norms(j) > 0) directions.set(direction_count, j, basis(j, k) / norms(j));
      }
    }
  }
  directions.truncate(direction_count, feature_count);
  models.directions = std::move(directions);
  models.slopes = std::move(compressed);
  // 1 / (1 - h) amplifies the projection error, so rows of high leverage are scored separately.
  for (double& min_complement : models.min_complements) {
    min_complement = std::max(min_complement, 0.1);
  }
}

}  // namespace regress::detail::ridge
