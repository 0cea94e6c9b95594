#pragma once

// Helpers for the tests of `GradientDescent`.

#include <Eigen/QR>

#include "regress/gradient_descent.hpp"
#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::descent_fit {

using Model = GradientDescent<>;
inline constexpr Descent stochastic = Descent::stochastic;

template <class Linear>
VectorXd get_parameters(const Linear& model) {
  VectorXd result(model.features() + 1);
  result << model.intercept(), model.coefficients().template cast<double>();
  return result;
}

/// The intercept and the coefficients, from code that shares nothing with the library.
inline VectorXd solve_by_qr(const Problem& problem, bool fit_intercept = true) {
  const Index columns = problem.X.cols() + (fit_intercept ? 1 : 0);
  MatrixXd design = MatrixXd::Ones(problem.X.rows(), columns);
  design.rightCols(problem.X.cols()) = problem.X;
  const VectorXd sqrt_weights = problem.weights.cwiseSqrt();
  design = sqrt_weights.asDiagonal() * design;
  const VectorXd target = sqrt_weights.cwiseProduct(problem.y);
  VectorXd result = VectorXd::Zero(problem.X.cols() + 1);
  result.tail(columns) = design.householderQr().solve(target);
  return result;
}

template <class Linear>
double compute_loss(const Linear& model, const Problem& problem) {
  const VectorXd squares = (model.predict(problem.X) - problem.y).cwiseAbs2();
  return squares.dot(problem.weights) / problem.weights.sum();
}

inline double compute_min_loss(const Problem& problem, bool fit_intercept = true) {
  return compute_loss(Ols<>({fit_intercept}).fit(problem.X, problem.y, problem.weights), problem);
}

inline Model fit_model(const Problem& problem, const Model::Options& options = {}) {
  return Model(options).fit(problem.X, problem.y, problem.weights);
}

}  // namespace regress::test::descent_fit
