#pragma once

// The result of `Lasso`, converted to the units of the data.

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "regress/core/linear_fit.hpp"
#include "regress/core/path.hpp"
#include "regress/solvers/lasso/path_cursor.hpp"

namespace regress::detail {

template <FloatOrDouble Scalar>
struct LassoFit : LinearFit<Scalar> {
  double lambda = 0;
  double duality_gap = 0;
  Path<Scalar> path;
};

/// The index of `lambda` among solutions at descending lambdas, which must include it.
inline Index find_solution(const std::vector<LassoSolution>& solutions, double lambda) {
  return std::ranges::lower_bound(solutions, lambda, std::greater{}, &LassoSolution::lambda) -
         solutions.begin();
}

/// Value k of `solution` in the scaled units of `standardization.get_columns()`.
template <FloatOrDouble Scalar>
DoubleDouble get_scaled_slope(const Standardization<Scalar>& standardization,
                              const LassoSolution& solution, std::size_t k) {
  const Vector<double>& factors = standardization.get_factors();
  return solution.values[k] * factors(solution.support[k]) /
         factors(standardization.feature_count());
}

/// The path at `lambdas`. `errors` has the held-out error of each solution, or is empty.
template <FloatOrDouble Scalar>
Path<Scalar> make_lasso_path(const Standardization<Scalar>& standardization,
                             const std::vector<LassoSolution>& solutions,
                             const std::vector<double>& lambdas,
                             const std::vector<double>& errors) {
  const ColumnStatistics<DoubleDouble>& statistics = standardization.get_columns();
  const Index target = standardization.feature_count();
  const Index point_count = std::ssize(lambdas);
  Matrix<Scalar> coefficients = Matrix<Scalar>::Zero(target, point_count);
  Vector<Scalar> intercepts(point_count);
  Vector<double> path_errors(errors.empty() ? 0 : point_count);
  for (Index point = 0; point < point_count; ++point) {
    const Index index = find_solution(solutions, lambdas[point]);
    const LassoSolution& solution = solutions[index];
    DoubleDouble intercept = statistics.means(target);
    for (std::size_t k = 0; k < solution.support.size(); ++k) {
      const Index j = solution.support[k];
      const DoubleDouble slope = get_scaled_slope(standardization, solution, k);
      const double coefficient =
          rescale_by_ratio(slope.high, statistics.scales(j), statistics.scales(target));
      require_representable<Scalar>(coefficient, false, j);
      coefficients(j, point) = static_cast<Scalar>(coefficient);
      intercept -= slope * statistics.means(j);
    }
    intercepts(point) = static_cast<Scalar>(intercept.high / statistics.scales(target));
    if (!errors.empty()) path_errors(point) = errors[index];
  }
  return {Vector<double>::Map(lambdas.data(), point_count), std::move(coefficients),
          std::move(intercepts), std::move(path_errors)};
}

template <FloatOrDouble Scalar>
LassoFit<Scalar> make_lasso_fit(const Standardization<Scalar>& standardization,
                                const LassoSolution& solution, Path<Scalar> path) {
  Vector<DoubleDouble> slopes(standardization.feature_count());
  for (std::size_t k = 0; k < solution.support.size(); ++k) {
    slopes(solution.support[k]) = get_scaled_slope(standardization, solution, k);
  }
  const double deviation = standardization.get_standard_deviation(slopes.size());
  return {make_linear_fit<Scalar>(standardization.get_columns(), slopes), solution.lambda,
          solution.duality_gap * deviation * deviation, std::move(path)};
}

}  // namespace regress::detail
