#pragma once

// The Cholesky factor of the Gram matrix of an IRLS pass.

#include <algorithm>
#include <cmath>
#include <utility>

#include "regress/linalg/cholesky.hpp"
#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/irls/fused_pass.hpp"

namespace regress::detail {

/// L with L Lᵀ = Σ c z zᵀ. A column that the rows of positive curvature do not determine is
/// aliased, and a step leaves its coefficient unchanged.
struct CurvatureFactor {
  PanelMatrix<double> lower;
  Vector<double> diagonal;  ///< Of L Lᵀ.
  double growth = 1;        ///< The factor by which relative errors in L Lᵀ grow in a solve.
  bool is_singular = false;
  bool is_accurate = true;  ///< False if the Gram matrix is needed in double-double.

  CurvatureFactor() = default;

  /// `sums` must have a Gram matrix, which is consumed.
  explicit CurvatureFactor(IrlsSums& sums) : diagonal(sums.diagonal) {
    const Index size = diagonal.size();
    const bool is_extended = sums.extended_gram.rows() > 0;
    const double min_ratio = is_extended ? min_irls_pivot_ratio : 1 / max_irls_error_growth;
    const auto keep_column = [&](Index j, const auto& pivot) {
      if (to_double(pivot) > min_ratio * diagonal(j)) return true;
      is_singular = true;
      is_accurate = is_accurate && (is_extended || diagonal(j) == 0);
      return false;
    };
    if (is_extended) {
      factorize_cholesky(sums.extended_gram, keep_column);
      lower = copy_lower_triangle<double>(sums.extended_gram, size);
    } else {
      factorize_cholesky(sums.gram, keep_column);
      lower = std::move(sums.gram);
    }
    growth = estimate_growth();
    is_accurate = is_accurate && (is_extended || growth < max_irls_error_growth);
  }

  /// Takes a factor that is already accurate.
  explicit CurvatureFactor(PanelMatrix<double> factor)
      : lower(std::move(factor)), diagonal(Vector<double>::Zero(lower.rows())) {
    for (Index j = 0; j < diagonal.size(); ++j) {
      for (Index k = 0; k <= j; ++k) diagonal(j) += lower(j, k) * lower(j, k);
      is_singular |= !(lower(j, j) * lower(j, j) > min_irls_pivot_ratio * diagonal(j));
    }
    growth = estimate_growth();
  }

  /// L⁻¹ v.
  [[nodiscard]] Vector<double> whiten(Vector<double> vector) const {
    solve_lower(lower, vector.data(), vector.size());
    return vector;
  }

  /// (L Lᵀ)⁻¹ v.
  [[nodiscard]] Vector<double> solve(const Vector<double>& vector) const {
    Vector<double> solution = whiten(vector);
    solve_upper(lower, solution.data(), solution.size());
    return solution;
  }

  /// Whether the curvature of some column has changed by a factor of 2 since the factorization.
  [[nodiscard]] bool is_stale(const IrlsSums& sums) const {
    const auto current = sums.diagonal.array();
    return !(current <= 2 * diagonal.array() && diagonal.array() <= 2 * current).all();
  }

 private:
  [[nodiscard]] double estimate_growth() const {
    double result = 1;
    for (Index j = 0; j < diagonal.size(); ++j) {
      if (!is_aliased(lower, j)) result = std::max(result, diagonal(j) / lower(j, j) / lower(j, j));
    }
    if (is_singular || diagonal.size() == 0) return result;
    const Vector<double> norms = diagonal.cwiseSqrt();
    Vector<double> workspace(diagonal.size());
    return std::max(result, estimate_error_growth(lower, norms.data(), workspace));
  }
};

}  // namespace regress::detail
