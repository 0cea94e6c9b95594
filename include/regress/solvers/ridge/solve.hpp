#pragma once

// The choice of ridge solver: least squares, the primal system or the dual system.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "regress/data/shape.hpp"
#include "regress/solvers/ridge/dual.hpp"
#include "regress/solvers/ridge/primal.hpp"

namespace regress::detail::ridge {

template <class Scalar>
std::vector<RidgeFit<Scalar>> solve_primal(const Observations<Scalar>& rows,
                                           const WeightRange& weights,
                                           const SweepSettings& settings) {
  // Only GCV and the likelihood derive Σ w r² from the Gram matrix, where it can cancel.
  const bool needs_residual_squares =
      settings.criterion == Criterion::gcv ||
      settings.needs_likelihood(weights.row_count, rows.feature_count());
  CenteredGram<DoubleDouble> gram =
      needs_residual_squares
          ? summarize_rows(rows, weights)
          : summarize_rows(rows, weights, std::numeric_limits<double>::infinity());
  report_progress(settings.progress, 0.3);
  return PrimalSolver<Scalar>(std::move(gram), &rows, settings).solve();
}

/// Records least squares at index l of a dual sweep. It keeps no more columns than there are rows,
/// so the primal solver scores it.
template <class Scalar>
void record_least_squares(const Observations<Scalar>& rows, const SweepSettings& settings,
                          const ColumnStatistics<DoubleDouble>& columns, Index l,
                          Sweep<Scalar>& sweep) {
  const auto fits = solve_least_squares(rows, settings.fit_intercept);
  const std::vector<Index>& aliased = fits.front().aliased;
  const Index rank = rows.feature_count() - std::ssize(aliased);
  sweep.degrees_of_freedom(l) = static_cast<double>(rank);
  for (Index t = 0; t < rows.target_count(); ++t) sweep.targets[t].fits[l] = fits[t];
  if (settings.criterion == Criterion::none) return;

  Matrix<Scalar> X = Matrix<Scalar>::Zero(rows.row_count(), std::max<Index>(rank, 1));
  for (Index j = 0, k = 0; j < rows.feature_count(); ++j) {
    if (!std::ranges::binary_search(aliased, j)) X.col(k++) = rows.X.as_eigen().col(j);
  }
  // In scaled units, the squared errors cannot overflow.
  const Matrix<Scalar> y = (rows.y.as_eigen().template cast<double>() *
                            columns.scales.tail(rows.target_count()).asDiagonal())
                               .template cast<Scalar>();
  const auto scored =
      solve_primal<Scalar>({make_view(X), make_view(y), rows.weights}, columns.weights,
                           {{0.0}, settings.criterion, true, settings.fit_intercept, {}});
  for (Index t = 0; t < rows.target_count(); ++t) {
    sweep.targets[t].scores(l) = scored[t].path.errors()(0) * columns.total_weight.high;
  }
}

template <class Scalar>
std::vector<RidgeFit<Scalar>> solve_dual(const Observations<Scalar>& rows,
                                         const SweepSettings& settings) {
  DualSolver<Scalar> solver(rows, settings);
  const ColumnStatistics<DoubleDouble>& columns = solver.get_penalty().get_columns();
  Sweep<Scalar> sweep = solver.solve();
  for (Index l = 0; l < sweep.size(); ++l) {
    if (sweep.lambdas(l) == 0) record_least_squares(rows, settings, columns, l, sweep);
  }
  select_lambdas(sweep, solver.get_penalty(), settings);
  return make_fits(std::move(sweep), columns, settings.criterion, "dual_normal_equations");
}

/// The fits of `Ols`, bit for bit, each with a path of one point.
template <class Scalar>
std::vector<RidgeFit<Scalar>> solve_unpenalized(const Observations<Scalar>& rows,
                                                bool fit_intercept) {
  std::vector<RidgeFit<Scalar>> fits;
  for (auto& fit : solve_least_squares(rows, fit_intercept)) {
    const auto rank = static_cast<double>(rows.feature_count() - std::ssize(fit.aliased));
    RidgePath<Scalar> path(
        {Vector<double>::Zero(1), fit.coefficients, Vector<Scalar>::Constant(1, fit.intercept)},
        Vector<double>::Constant(1, rank));
    fits.push_back({std::move(fit), 0, std::move(path)});
  }
  return fits;
}

inline void check_path_size(const SweepSettings& settings, Index coefficients_per_lambda) {
  constexpr double max_coefficient_count = 4e9;
  const double coefficient_count =
      static_cast<double>(settings.lambdas.size()) * static_cast<double>(coefficients_per_lambda);
  if (coefficient_count > max_coefficient_count) {
    throw_error("lambdas has ", settings.lambdas.size(), " values, so the paths would have ",
                coefficient_count, " coefficients: the maximum is ", max_coefficient_count);
  }
}

/// One fit for each target. The targets share the Gram matrix and its factorizations.
template <FloatOrDouble Scalar>
std::vector<RidgeFit<Scalar>> solve_ridge(const Observations<Scalar>& rows,
                                          SweepSettings settings) {
  require_gram_size(rows);
  const WeightRange weights = check_weights(rows);
  check_path_size(settings, rows.feature_count() * rows.target_count());
  if (weights.row_count == 1 && settings.fit_intercept) settings.criterion = Criterion::none;
  if (settings.criterion == Criterion::none && settings.lambdas == std::vector{0.0}) {
    return solve_unpenalized(rows, settings.fit_intercept);
  }
  // If the fit can interpolate, every 1 - h of the primal form cancels as lambda falls. So the dual
  // form also takes the nearly square shapes that are not `is_wide`.
  const bool can_interpolate = weights.row_count <= rows.feature_count() + 1;
  if (!can_interpolate || weights.row_count == 1) return solve_primal(rows, weights, settings);
  try {
    return solve_dual(rows, settings);
  } catch (const SingularSystem&) {
    // Columns of small scale are rounded away in Z Zᵀ but not in Zᵀ Z, which is used if it is
    // small.
    constexpr Index max_primal_feature_count = 256;
    if (is_wide(weights.row_count, rows.feature_count()) &&
        rows.feature_count() > max_primal_feature_count) {
      throw;
    }
    return solve_primal(rows, weights, settings);
  }
}

/// The same from a Gram matrix alone. Leave-one-out needs the rows, so GCV replaces it.
template <FloatOrDouble Scalar>
std::vector<RidgeFit<Scalar>> solve_ridge(const CenteredGram<DoubleDouble>& gram,
                                          SweepSettings settings) {
  check_path_size(settings, gram.columns.feature_count);
  if (settings.criterion == Criterion::leave_one_out) settings.criterion = Criterion::gcv;
  if (gram.columns.weights.row_count == 1 && settings.fit_intercept) {
    settings.criterion = Criterion::none;
  }
  return PrimalSolver<Scalar>(gram, nullptr, settings).solve();
}

}  // namespace regress::detail::ridge
