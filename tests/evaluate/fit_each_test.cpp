#include "regress/evaluate/fit_each.hpp"

#include <limits>

#include "regress/ols.hpp"
#include "regress/ridge.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::fit_each_test {

/// A user-defined model, which predicts a multiple of the weighted mean.
struct Mean {
  using Scalar = double;
  double multiple = 1;
  double prediction = 0;

  Mean& fit(const MatrixXd& X, const VectorXd& y) { return fit(X, y, VectorXd::Ones(y.size())); }
  Mean& fit(const MatrixXd&, const VectorXd& y, const VectorXd& weights) {
    prediction = multiple * y.dot(weights) / weights.sum();
    return *this;
  }
  [[nodiscard]] VectorXd predict(const MatrixXd& X) const {
    return VectorXd::Constant(X.rows(), prediction);
  }
  [[nodiscard]] double predict_one(const Eigen::RowVectorXd&) const { return prediction; }
};

TEST_CASE("fit_each gives least squares the separate fit of each target") {
  const auto [rows, features] = GENERATE(table<Index, Index>({{300, 5}, {20, 5}, {6, 40}}));
  const Problem problem = make_random_problem(1, rows, features);
  Random random(2);
  Eigen::Matrix<double, -1, -1, Eigen::RowMajor> Y = draw_normal_matrix(random, rows, 11);
  Y.col(3) = problem.X.rowwise().sum();
  Y.col(7) *= 1e30;
  const Ols<> model({.fit_intercept = GENERATE(true, false)});
  const auto unweighted = fit_each(model, problem.X, Y);
  const auto weighted = fit_each(model, problem.X, Y, problem.weights);
  REQUIRE(unweighted.size() == 11);
  for (Index t = 0; t < Y.cols(); ++t) {
    Ols<> separate = model;
    separate.fit(problem.X, Y.col(t));
    CHECK(compute_relative_error(unweighted[t].coefficients(), separate.coefficients()) < 1e-12);
    separate.fit(problem.X, Y.col(t), problem.weights);
    CHECK(compute_relative_error(weighted[t].predict(problem.X), separate.predict(problem.X)) <
          1e-12);
  }
}

TEST_CASE("fit_each gives a ridge sweep the errors of separate fits, on many rows") {
  Random random(4);
  MatrixXd X = draw_normal_matrix(random, 6001, 60).array() + 3;
  X.col(1).setConstant(2);
  X(5, 2) = GENERATE(0, 40, 1e5);  // A high-leverage row.
  MatrixXd Y = X.rightCols(50) * draw_normal_matrix(random, 50, 5);
  Y += draw_normal_matrix(random, 6001, 5) * GENERATE(1e-6, 1.0);
  const VectorXd weights = draw_normal_matrix(random, 6001).array().abs();
  const Ridge<> model({.lambdas = log_grid(1e-4, 1e8, 30)});
  const auto models = fit_each(model, X, Y, weights);
  for (Index t = 0; t < Y.cols(); ++t) {
    const auto separate = Ridge<>(model).fit(X, Y.col(t), weights).path();
    CHECK((models[t].path().errors().array() / separate.errors().array() - 1).abs().maxCoeff() <
          1e-9);
  }
}

TEST_CASE("fit_each copies any model, with its options") {
  const MatrixXd X = MatrixXd::Zero(2, 1);
  const MatrixXd Y{{1, 10}, {3, 50}};
  CHECK(fit_each(Mean{2}, X, Y)[1].prediction == 60);
  CHECK(fit_each(Mean{2}, X, 2 * Y, Eigen::Vector2d(3, 1))[0].prediction == 6);
}

TEST_CASE("fit_each reports invalid input") {
  const MatrixXd X = make_random_problem(3, 9, 2).X;
  MatrixXd Y = X;
  CHECK_THROWS_WITH(fit_each(Ols<>(), X, Y.topRows(4)), contains_text("Y has 4 rows and X has 9"));
  CHECK_THROWS_WITH(fit_each(Ols<>(), X, Y.leftCols(0)), contains_text("Y has no columns"));
  CHECK_THROWS_WITH(fit_each(Ols<>(), X, Y, VectorXd::Zero(9)), contains_text("weights are all 0"));
  Y(4, 1) = std::numeric_limits<double>::infinity();
  CHECK_THROWS_WITH(fit_each(Ols<>(), X, Y), contains_text("(4, 1) is inf"));
  CHECK_THROWS_WITH(fit_each(Mean{}, X, Y), contains_text("(4, 1) is inf"));
}

}  // namespace regress::test::fit_each_test
