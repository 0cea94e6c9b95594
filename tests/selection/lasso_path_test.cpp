// How the lasso chooses its lambda.

#include <cmath>
#include <vector>

#include "regress/lasso.hpp"
#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/hard_cases.hpp"
#include "support/problems.hpp"

namespace regress::test::lasso_path_test {

TEST_CASE("Lasso scores each lambda as refits on the folds do", "[lasso]") {
  // The long problem is summarized in several chunks. One column varies in a single fold.
  Problem data = GENERATE(make_random_problem(3, 7001, 4, 3), make_random_problem(4, 45, 300, 3));
  const Index rows = data.X.rows();
  data.X.col(1) = VectorXd::Unit(rows, 9);
  data.y(9) += 30;
  data.weights(5) = 0;
  std::vector<Index> labels;
  for (Index i = 0; i < rows; ++i) labels.push_back(i * i % 7 % 3);
  const std::vector<double> lambdas{0.05, 3, 0.5};
  VectorXd expected = VectorXd::Zero(3);
  for (Index fold = 0; fold < 3; ++fold) {
    VectorXd weights = data.weights;
    for (Index i = 0; i < rows; ++i) weights(i) *= static_cast<double>(labels[i] != fold);
    for (Index k = 0; k < 3; ++k) {
      const auto refit = Lasso<>({.lambda = lambdas[k]}).fit(data.X, data.y, weights);
      expected(k) += (data.y - refit.predict(data.X)).cwiseAbs2().dot(data.weights - weights);
    }
  }
  expected /= data.weights.sum();
  data.X.row(5).fill(std::nan(""));
  const MatrixXd transposed = data.X.transpose();
  Lasso<> model({.lambdas = lambdas, .folds = labels});
  CHECK(compute_relative_error(model.fit(data.X, data.y, data.weights).path().errors(), expected) <
        1e-10);
  model.fit(transposed.transpose(), data.y, data.weights);
  CHECK(compute_relative_error(model.path().errors(), expected) < 1e-10);
}

TEST_CASE("Folds that compute their Gram matrices in turn score as refits do", "[lasso]") {
  // So many folds exceed the memory budget. The near duplicate needs double-double at lambda 0.
  Problem data = make_random_problem(23, 160, 48);
  data.y += data.X.col(1);
  data.X.col(1) = data.X.col(0) + 1e-7 * data.X.col(1);
  const auto model = Lasso<>({.lambdas = {5, 0}, .folds = 160}).fit(data.X, data.y);
  Eigen::Vector2d expected(0, 0);
  for (Index i = 0; i < 160; ++i) {
    const VectorXd weights = VectorXd::Ones(160) - VectorXd::Unit(160, i);
    const Eigen::Vector2d predictions(
        Lasso<>({.lambda = 5}).fit(data.X, data.y, weights).predict_one(data.X.row(i)),
        Ols<>().fit(data.X, data.y, weights).predict_one(data.X.row(i)));
    expected.array() += (predictions.array() - data.y(i)).square() / 160;
  }
  CHECK_THAT(model.path().errors()(0), WithinRel(expected(0), 1e-10));
  CHECK_THAT(model.path().errors()(1), WithinRel(expected(1), 1e-6));
  CHECK(compute_relative_error(model.coefficients(), Ols<>().fit(data.X, data.y).coefficients()) <
        1e-9);
}

TEST_CASE("A fold whose training target is constant still counts", "[lasso]") {
  const Problem data = make_random_problem(11, 20, GENERATE(3, 200));
  const double constant = GENERATE(0.0, 2.0);
  const VectorXd y = constant + 50 * VectorXd::Unit(20, 4).array();
  // At a lambda this large, each fold predicts the mean of the other 19 rows.
  const auto model = Lasso<>({.lambdas = {1e3}, .folds = 20}).fit(data.X, y);
  CHECK_THAT(model.path().errors()(0), WithinRel(2500.0 / 19, 1e-12));
}

TEST_CASE("The automatic grid starts at zero and suits any constant of noise", "[lasso]") {
  const double noise = GENERATE(1.0, 1e-3, 1e-6, 1e-9);
  const Problem data = make_random_problem(5, 600, 8, noise);
  const auto model = Lasso<>().fit(data.X.topRows(300), data.y.head(300));
  const auto exact = Ols<>().fit(data.X.topRows(300), data.y.head(300));
  CAPTURE(noise);
  CHECK((model.predict(data.X) - data.y).tail(300).squaredNorm() <
        1.1 * (exact.predict(data.X) - data.y).tail(300).squaredNorm());
  CHECK(model.path().coefficients().col(0).isZero(0));
  CHECK_FALSE(model.path().coefficients().col(1).isZero(0));
}

TEST_CASE("Lasso finds a few features among many", "[lasso]") {
  Problem data = make_random_problem(6, 60, 400);
  const double noise = GENERATE(0.3, 1e-5);
  Random random(7);
  data.y = 4 * data.X.col(3) - 3 * data.X.col(399) + noise * draw_normal_matrix(random, 60);
  VectorXd errors = Lasso<>().fit(data.X, data.y).coefficients();
  errors(3) -= 4;
  errors(399) += 3;
  CHECK(errors.norm() < noise);
}

TEST_CASE("The chosen lambda lies past a plateau, and is not chosen from two rows", "[lasso]") {
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    const auto& [X, y, weights] = hard_case.problem;
    if (hard_case.name == "widely_spread_weights")
      CHECK_THROWS_WITH(Lasso<>().fit(X, y, weights), contains_text("rest on 2 rows"));
    if (hard_case.name != "cubic_in_years") continue;
    CHECK((Lasso<>().fit(X, y).predict(X) - y).norm() <
          1.1 * (Ols<>().fit(X, y).predict(X) - y).norm());
  }
}

}  // namespace regress::test::lasso_path_test
