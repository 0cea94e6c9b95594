#pragma once

// Least-squares fits from a Gram factorization.

#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "regress/core/linear_fit.hpp"
#include "regress/data/column_dependencies.hpp"
#include "regress/data/gram_factorization.hpp"

namespace regress::detail {

/// A factorization in the precision that the data required.
using AnyFactorization = std::variant<GramFactorization<double>, GramFactorization<DoubleDouble>>;

template <FloatOrDouble Scalar>
struct LeastSquaresFit : LinearFit<Scalar> {
  std::vector<Index> aliased;
  /// For inference. Its kept columns are the features that are not aliased, in order. It is
  /// immutable, and shared by the fits of several targets.
  std::shared_ptr<const AnyFactorization> factorization;
  Index target = 0;  ///< The index of this fit's target in `factorization`.
  /// Set only for wide data, whose factorization has a subset of the features. It is complete if
  /// the fit has residual degrees of freedom.
  std::shared_ptr<const ColumnDependencies> wide_dependencies = {};
};

/// The slopes of a target, in scaled units.
template <class Real>
Vector<Real> solve_slopes(const GramFactorization<Real>& factorization, Index target) {
  const Index features = factorization.columns.feature_count;
  return solve_column_coefficients<Real>(factorization.lower, features + target, features);
}

/// One fit for each target. `refined` holds the results of iterative refinement, if it ran.
template <FloatOrDouble Scalar, class Real>
std::vector<LeastSquaresFit<Scalar>> make_least_squares_fits(
    GramFactorization<Real> factorization, std::vector<LinearFit<Scalar>> refined = {}) {
  const auto shared = std::make_shared<const AnyFactorization>(std::move(factorization));
  const auto& factor = *std::get_if<GramFactorization<Real>>(shared.get());
  std::vector<Index> aliased;
  for (Index j = 0; j < factor.columns.feature_count; ++j) {
    if (is_aliased(factor.lower, j)) aliased.push_back(j);
  }
  const char* const solver = factor.is_from_givens_qr ? "givens_qr"
                             : is_double_double<Real> ? "extended_cholesky"
                             : refined.empty()        ? "cholesky"
                                                      : "refined_cholesky";
  std::vector<LeastSquaresFit<Scalar>> fits;
  fits.reserve(static_cast<std::size_t>(factor.columns.target_count()));
  for (Index t = 0; t < factor.columns.target_count(); ++t) {
    LinearFit<Scalar> fit =
        refined.empty() ? make_linear_fit<Scalar>(factor.columns, solve_slopes(factor, t), t)
                        : std::move(refined[t]);
    fit.report.solver = solver;
    fits.push_back({std::move(fit), aliased, shared, t});
  }
  return fits;
}

}  // namespace regress::detail
