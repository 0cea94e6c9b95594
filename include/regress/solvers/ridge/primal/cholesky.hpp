#pragma once

// The primal system at one lambda, by a Cholesky factor in double-double. Unlike that of an
// orthogonal reduction, its accuracy does not depend on the scales of the columns.

#include <algorithm>
#include <utility>
#include <vector>

#include "regress/solvers/least_squares/least_squares.hpp"
#include "regress/solvers/ridge/penalty.hpp"
#include "regress/solvers/ridge/pencil.hpp"

namespace regress::detail::ridge {

/// The Gram matrix G, centered only if the model has an intercept, with its penalty D.
template <FloatOrDouble Scalar>
struct PrimalSystem {
  CenteredGram<DoubleDouble> gram;
  Penalty<Scalar> penalty;
  const Observations<Scalar>* rows;  ///< Null in a fit from `Moments`.

  /// The system of `observations` in double-double, under the same penalty.
  [[nodiscard]] PrimalSystem recompute_extended(const Observations<Scalar>& observations) const {
    CenteredGram<DoubleDouble> extended =
        compute_extended_gram(observations, check_weights(observations));
    if (!penalty.has_intercept()) extended.remove_centering();
    Penalty<Scalar> rebound = penalty.rebind_columns(extended.columns);
    return {std::move(extended), std::move(rebound), &observations};
  }

  [[nodiscard]] Vector<double> get_gram_diagonal() const {
    return gram.columns.squares.head(penalty.feature_count()).template cast<double>();
  }

  [[nodiscard]] Vector<double> get_penalty_diagonal(double lambda) const {
    return Vector<double>::NullaryExpr(penalty.feature_count(), [&](Index j) {
      return penalty.is_active(j) ? penalty.get_diagonal(j, lambda) : 0;
    });
  }

  /// The factor of G + λ D. At lambda 0 it is that of least squares, with its rank rule.
  [[nodiscard]] GramFactorization<DoubleDouble> factorize(double lambda) const {
    if (lambda == 0) {
      return rows != nullptr ? factorize_rows(gram, *rows, penalty.has_intercept())
                             : factorize_summary<Scalar>(gram, penalty.has_intercept());
    }
    const Vector<double> penalties = get_penalty_diagonal(lambda);
    // Where the penalty overflows, the coefficient underflows.
    const auto is_kept = [&](Index j) { return penalty.is_active(j) && penalties(j) < 1e305; };
    CenteredGram<DoubleDouble> penalized = gram;
    for (Index j = 0; j < penalties.size(); ++j) {
      if (is_kept(j)) penalized.products.set(j, j, gram.products(j, j) + penalties(j));
    }
    return factorize_gram_if(std::move(penalized), [&](const auto&, Index j, double pivot) {
      if (is_kept(j) && !(pivot * max_extended_ridge_error_growth > gram.columns.squares(j).high)) {
        throw_singular_system(lambda, gram.columns.weights);
      }
      return is_kept(j);
    });
  }
};

struct CholeskySolution {
  double lambda;
  GramFactorization<DoubleDouble> factorization;
  std::vector<Vector<DoubleDouble>> slopes = {};  ///< For each target.
  double error_growth = 1;
  DoubleDouble degrees_of_freedom = {};  ///< Σ (1 - λ Dⱼⱼ (G + λ D)⁻¹ⱼⱼ).

  /// `factor` is `system.factorize(penalty_lambda)`.
  template <class Scalar>
  CholeskySolution(const PrimalSystem<Scalar>& system, GramFactorization<DoubleDouble> factor,
                   double penalty_lambda)
      : lambda(penalty_lambda), factorization(std::move(factor)) {
    for (Index t = 0; t < factorization.columns.target_count(); ++t) {
      slopes.push_back(solve_slopes(factorization, t));
    }
    const InverseFactor<DoubleDouble> inverse(factorization.lower, system.get_gram_diagonal());
    error_growth = inverse.error_growth;
    if (lambda > 0 && !(error_growth < max_extended_ridge_error_growth)) {
      throw_singular_system(lambda, system.gram.columns.weights);
    }
    for (Index j = 0; j < system.penalty.feature_count(); ++j) {
      if (is_aliased(factorization.lower, j)) continue;
      degrees_of_freedom += 1.0 - inverse.diagonal(j, 0) * system.penalty.get_diagonal(j, lambda);
    }
    if (degrees_of_freedom.high < 0) degrees_of_freedom = {};
  }

  /// Σ w r² for target t: Σ w y², minus the explained sum of squares and the penalty.
  template <class Scalar>
  [[nodiscard]] double compute_residual_squares(const Penalty<Scalar>& penalty, Index t) const {
    if (lambda == 0) return factorization.residual_squares(t);
    const Index y = penalty.feature_count() + t;
    DoubleDouble sum = factorization.columns.squares(y);
    for (Index j = 0; j < penalty.feature_count(); ++j) {
      if (is_aliased(factorization.lower, j)) continue;
      sum -= factorization.lower(y, j) * factorization.lower(y, j);
      sum -= slopes[t](j) * penalty.get_diagonal(j, lambda) * slopes[t](j);
    }
    return std::max(0.0, sum.high);
  }
};

}  // namespace regress::detail::ridge
