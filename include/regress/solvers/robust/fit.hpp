#pragma once

// From validated rows to a robust fit.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "regress/solvers/robust/covariance.hpp"
#include "regress/solvers/robust/exact_fit.hpp"
#include "regress/solvers/robust/rank.hpp"
#include "regress/solvers/robust/s_estimate.hpp"
#include "regress/solvers/robust/units.hpp"

namespace regress::detail {

template <FloatOrDouble Scalar>
struct RobustFit : LinearFit<Scalar> {
  std::vector<Index> aliased = {};
  Index row_count = 0;  ///< Of positive weight.
  double tuning_constant = 0;
  double scale = 0;              ///< Of √w r. It is 0 for an exact fit.
  double residual_rounding = 0;  ///< The rounding error of a typical √w r.
  robust::Inference inference = {};
};

struct RobustSettings {
  bool is_mm;  ///< Otherwise Huber's method.
  double tuning_constant;
  std::uint64_t seed;
  bool fit_intercept;
};

namespace robust {

struct Solution {
  Estimate estimate;
  bool is_exact = false;
  Inference inference = {};
};

inline void require_converged(const Estimate& estimate, const char* stage) {
  if (estimate.converged) return;
  throw_error<NotConverged>("the ", stage, " did not converge in ", estimate.iteration_count,
                            " iterations: check X for extreme values, or raise tuning_constant");
}

inline Solution fit_huber(const Problem& problem, double tuning_constant, const Units& units,
                          const AnyFactorization& least_squares) {
  Index factorized_row_count = 0;  // It is smaller if `determine_rank` left out gross outliers.
  const LeastSquaresStart start = std::visit(
      [&](const auto& factorization) {
        factorized_row_count = factorization.columns.weights.row_count;
        return convert_least_squares(factorization, units);
      },
      least_squares);
  if (start.factor.is_singular || factorized_row_count < problem.row_count()) {
    throw_error("X is too ill-conditioned for RobustMethod::huber: use RobustMethod::mm if a row ",
                "is a gross outlier in X, or drop a nearly collinear column");
  }
  RowValues residuals = allocate_row_values(problem.row_count());
  Solution solution{solve_huber(problem, tuning_constant, start, residuals)};
  if (auto exact = find_exact_fit(problem, solution.estimate)) return {std::move(*exact), true};
  require_converged(solution.estimate, "Huber estimate");
  solution.is_exact = problem.is_exact_fit(solution.estimate.coefficients, solution.estimate.scale);
  if (solution.is_exact) return solution;
  solution.inference = compute_huber_inference(problem, solution.estimate, tuning_constant,
                                               residuals, start.factor, units.get_origin());
  return solution;
}

inline Solution fit_mm(const Problem& problem, const SparseColumns& sparse_columns,
                       const RobustSettings& settings, const Units& units) {
  RowValues s_residuals = allocate_row_values(problem.row_count());
  Solution solution{solve_s_estimate(problem, sparse_columns, settings.seed, s_residuals)};
  Estimate& estimate = solution.estimate;
  solution.is_exact = problem.is_exact_fit(estimate.coefficients, estimate.scale);
  if (!solution.is_exact) require_converged(estimate, "S-estimate");

  RowValues residuals = allocate_row_values(problem.row_count());
  const double tuning_constant = settings.tuning_constant;
  const IrlsPass pass =
      make_pass(problem, BisquareLoss{tuning_constant * estimate.scale}, residuals);
  IrlsSolver solver(estimate.coefficients);
  estimate.converged =
      solver.minimize(pass, problem.make_settings(estimate.scale, robust_tolerance));
  estimate.coefficients = solver.get_coefficients();
  estimate.iteration_count += solver.get_iteration_count();
  require_converged(estimate, "M-step");
  if (solution.is_exact) return solution;
  solution.inference =
      compute_mm_inference(problem, estimate, tuning_constant, residuals, s_residuals,
                           solver.compute_factor(pass), units.get_origin());
  solution.inference.r_squared = compute_robust_r_squared(problem, residuals, tuning_constant,
                                                          estimate.scale, units.has_intercept);
  return solution;
}

/// The columns of X must be independent, and fewer than the rows.
template <FloatOrDouble Scalar>
RobustFit<Scalar> fit_independent_columns(const Observations<Scalar>& data,
                                          const AnyFactorization& least_squares,
                                          const RobustSettings& settings) {
  Units units(data, settings.fit_intercept);
  const DenseDesign<Scalar> design = make_design(data.X, units);
  const Problem problem = make_problem(design, data, units);
  const Index first_slope = units.get_first_slope();
  SparseColumns sparse_columns{
      {}, [&](Index j, double* output) { design.copy_column(j - first_slope, output); }};
  for (Index j = 0; j < data.feature_count(); ++j) {
    if (units.columns[j].is_sparse) sparse_columns.indices.push_back(first_slope + j);
  }
  Solution solution = settings.is_mm
                          ? fit_mm(problem, sparse_columns, settings, units)
                          : fit_huber(problem, settings.tuning_constant, units, least_squares);

  const Estimate& estimate = solution.estimate;
  RobustFit<Scalar> fit{restore_linear_fit<Scalar>(units, estimate.coefficients)};
  fit.report = {settings.is_mm ? "fast_s_irls" : "huber_irls", estimate.iteration_count};
  fit.scale = solution.is_exact ? 0 : units.restore_scale(estimate.scale);
  fit.residual_rounding = units.restore_scale(problem.compute_min_scale(estimate.coefficients));
  fit.inference = std::move(solution.inference);
  for (Index k = 0; k < fit.inference.effects.size(); ++k) {
    const double column_scale = k < first_slope ? 1 : units.columns[k - first_slope].scale;
    fit.inference.unit_exponents.push_back(std::ilogb(column_scale) -
                                           std::ilogb(units.columns.back().scale));
  }
  return fit;
}

/// Fits the columns that are not aliased, and gives the others coefficient 0.
template <FloatOrDouble Scalar>
RobustFit<Scalar> fit_retained_columns(const Observations<Scalar>& data,
                                       const LeastSquaresFit<Scalar>& least_squares,
                                       const RobustSettings& settings) {
  const std::vector<Index>& aliased = least_squares.aliased;
  const AnyFactorization& factorization = *least_squares.factorization;
  if (aliased.empty()) return fit_independent_columns(data, factorization, settings);
  std::vector<Index> retained;
  for (Index j = 0; j < data.feature_count(); ++j) {
    if (!std::ranges::binary_search(aliased, j)) retained.push_back(j);
  }
  const Matrix<Scalar> X = data.X.as_eigen()(Eigen::indexing::all, retained);
  RobustFit<Scalar> fit = fit_independent_columns<Scalar>({make_view(X), data.y, data.weights},
                                                          factorization, settings);
  const auto expand = [&]<class T>(Vector<T>& values) {
    const Vector<T> compact = std::exchange(values, Vector<T>::Zero(data.feature_count()));
    for (Index k = 0; k < compact.size(); ++k) values(retained[k]) = compact(k);
  };
  expand(fit.function.centers);
  expand(fit.function.slopes);
  if (fit.function.is_compensated()) expand(fit.function.slope_low_parts);
  expand(fit.coefficients);
  return fit;
}

/// The largest rounding error of √w r, for a `function` that passes through every row.
template <FloatOrDouble Scalar>
double compute_interpolation_rounding(const AffineFunction& function,
                                      const Observations<Scalar>& data) {
  double rounding = 0;
  for_each_affine_value(
      function, data.X, {0, data.row_count()}, [&](Index i, double high, double low) {
        if (data.get_weight(i) == 0) return;
        const double error =
            std::abs(compute_residual(data.y(i), high, low)) + epsilon<Scalar> * std::abs(high);
        rounding = std::max(rounding, std::sqrt(data.get_weight(i)) * error);
      });
  return rounding;
}

}  // namespace robust

template <FloatOrDouble Scalar>
RobustFit<Scalar> solve_robust(const Observations<Scalar>& data, const RobustSettings& settings) {
  const LeastSquaresFit<Scalar> least_squares =
      robust::determine_rank(data, settings.fit_intercept).least_squares;
  const Index row_count = check_weights(data).row_count;
  const Index rank =
      data.feature_count() - std::ssize(least_squares.aliased) + (settings.fit_intercept ? 1 : 0);
  RobustFit<Scalar> fit;
  if (rank < row_count) {
    fit = robust::fit_retained_columns(data, least_squares, settings);
  } else {
    // The fit that decided the rank may be that of another target.
    fit = {std::move(solve_least_squares(data, settings.fit_intercept).front())};
    fit.report.solver = "interpolation";
    fit.residual_rounding = robust::compute_interpolation_rounding(fit.function, data);
  }
  fit.aliased = least_squares.aliased;
  fit.row_count = row_count;
  fit.tuning_constant = settings.tuning_constant;
  return fit;
}

}  // namespace regress::detail
