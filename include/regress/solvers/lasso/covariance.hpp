#pragma once

// The elastic net from a Gram matrix, by the covariance updates of Friedman, Hastie and Tibshirani.

#include <algorithm>
#include <utility>
#include <vector>

#include "regress/solvers/lasso/coordinate_descent.hpp"

namespace regress::detail {

/// `CoordinateColumns` that hold every column as ZᵀZ, and the residuals as [Z y]ᵀr.
template <Precision RealType>
class GramColumns {
 public:
  using Real = RealType;

  /// `gram` is that of [Z y].
  template <FloatOrDouble Scalar>
  GramColumns(Matrix<Real> gram, const Standardization<Scalar>& standardization)
      : gram_(std::move(gram)),
        correlations_(gram_.col(size())),
        rounding_bounds_(size(), min_double_gram_distance) {
    // In double-double the rounding of the data itself is the limit.
    const ColumnStatistics<DoubleDouble>& statistics = standardization.get_columns();
    for (Index j = 0; j < size() && is_double_double<Real>; ++j) {
      if (standardization.is_constant(j)) continue;
      const double norm = std::sqrt(statistics.squares(j).high);
      rounding_bounds_[j] =
          std::max(statistics.get_rounding_norm(j, epsilon<Scalar>) / norm, 16 * epsilon<double>);
    }
  }

  [[nodiscard]] Index size() const { return gram_.cols() - 1; }
  [[nodiscard]] Index get_column(Index slot) const { return slot; }
  [[nodiscard]] Index get_slot(Index column) const { return column; }
  [[nodiscard]] Real get_squared_norm(Index slot) const { return gram_(slot, slot); }
  [[nodiscard]] double get_rounding_bound(Index slot) const { return rounding_bounds_[slot]; }
  [[nodiscard]] Real compute_product(Index a, Index b) const { return gram_(a, b); }
  [[nodiscard]] Real get_correlation(Index slot) const { return correlations_(slot); }
  [[nodiscard]] const Vector<Real>& get_correlations() const { return correlations_; }
  void cache_correlations(const std::vector<Index>& /*slots*/) {}

  [[nodiscard]] Matrix<Real> compute_products(const std::vector<Index>& row_slots,
                                              const std::vector<Index>& column_slots) const {
    Matrix<Real> products(row_slots.size(), column_slots.size());
    for (Index k = 0; k < products.rows(); ++k) {
      for (Index i = 0; i < products.cols(); ++i)
        products(k, i) = gram_(column_slots[i], row_slots[k]);
    }
    return products;
  }

  void update_residuals(Index slot, const Real& change) {
    subtract_multiple(correlations_.data(), change, &gram_(0, slot), size() + 1);
  }

  void recompute_residuals(const std::vector<Real>& beta) {
    correlations_ = gram_.col(size());
    subtract_support(correlations_.data(), size() + 1, beta,
                     [&](Index slot) { return &gram_(0, slot); });
  }

  /// rᵀr = yᵀr - βᵀZᵀr.
  [[nodiscard]] double compute_residual_squares(const std::vector<Real>& beta) const {
    const Real explained = dot_product(beta.data(), correlations_.data(), size());
    return std::max(0.0, to_double(correlations_(size()) - explained));
  }

 private:
  Matrix<Real> gram_;
  Vector<Real> correlations_;
  std::vector<double> rounding_bounds_;
};

/// Advances `cursor` until it is done, a lambda does not converge, or `Real` is too imprecise.
template <Precision Real>
void solve_covariance_path(GramColumns<Real> columns, const ElasticNetPenalty& penalty,
                           const DualityGapCriterion& criterion, LassoPathCursor& cursor,
                           const LassoCallback& on_solution) {
  CoordinateDescent descent(std::move(columns), penalty, criterion);
  descent.set_solution(cursor.get_solution());
  Vector<double> correlations;
  while (!cursor.is_done()) {
    auto solution = descent.solve(cursor.get_next_lambda());
    if (!solution || (!is_double_double<Real> && descent.needs_extended_precision())) return;
    correlations = descent.get_columns().get_correlations().template cast<double>();
    cursor.advance(std::move(*solution), make_view(correlations), on_solution);
  }
}

}  // namespace regress::detail
