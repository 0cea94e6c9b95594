// The automatic lambda, judged by the true test error and by invariance to the order of the rows.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "regress/evaluate/fit_each.hpp"
#include "support/ridge_checks.hpp"

namespace regress::test::ridge_lambda_selection_test {

using namespace ridge_checks;

Problem read_failing_input(const std::string& name) {
  return split_target_column(
      read_numbers(REGRESS_SOURCE_DIR "/tests/data/failing-inputs/" + name, 1));
}

Problem reverse_rows(const Problem& problem) {
  return {problem.X.colwise().reverse(), problem.y.reverse(), problem.weights.reverse()};
}

template <class Scalar = double>
Ridge<Scalar> fit_default(const Problem& problem, bool use_moments, bool standardize = true) {
  const Matrix<Scalar> X = problem.X.cast<Scalar>();
  const Vector<Scalar> y = problem.y.cast<Scalar>();
  const Vector<Scalar> weights = problem.weights.cast<Scalar>();
  Ridge<Scalar> model({.standardize = standardize});
  return use_moments ? model.fit(Moments<Scalar>(X.cols()).add(X, y, weights))
                     : model.fit(X, y, weights);
}

/// For each seed, the expected test error of default `Ridge` over that of the training mean. The
/// features are standard normal and the signal has variance 1, so both errors have a closed form.
template <class Scalar>
VectorXd simulate_error_ratios(Index row_count, Index feature_count, double noise, bool use_moments,
                               Index seed_count) {
  Random random(static_cast<std::uint64_t>(row_count));
  VectorXd ratios(seed_count);
  for (double& ratio : ratios) {
    const MatrixXd X = draw_normal_matrix(random, row_count, feature_count);
    const VectorXd slopes = draw_normal_matrix(random, feature_count).normalized();
    const VectorXd y = X * slopes + noise * draw_normal_matrix(random, row_count);
    const auto model = fit_default<Scalar>({X, y, VectorXd::Ones(row_count)}, use_moments);
    const double error = (model.coefficients().template cast<double>() - slopes).squaredNorm() +
                         std::pow(static_cast<double>(model.intercept()), 2) + noise * noise;
    ratio = error / (1 + y.mean() * y.mean() + noise * noise);
  }
  return ratios;
}

TEMPLATE_TEST_CASE("Default Ridge does not interpolate noise near n = p", "", double, float) {
  const Index row_count = GENERATE(18, 21, 22);
  const bool use_moments = GENERATE(false, true);
  CAPTURE(row_count, use_moments);
  const VectorXd ratios = simulate_error_ratios<TestType>(row_count, 20, 1, use_moments, 200);
  CHECK((ratios.array() > 2).count() <= 2);
  CHECK(ratios.maxCoeff() < 5);
}

TEMPLATE_TEST_CASE("Default Ridge has a lower error than the mean on the near-square input", "",
                   double, float) {
  const Problem training = read_failing_input("ridge_near_square_train.csv");
  const Problem test = read_failing_input("ridge_near_square_test.csv");
  const VectorXd predictions = fit_default<TestType>(training, GENERATE(false, true))
                                   .predict(test.X.cast<TestType>())
                                   .template cast<double>();
  CHECK((predictions - test.y).squaredNorm() <
        1.05 * (test.y.array() - training.y.mean()).square().sum());
}

TEST_CASE("Default Ridge recovers the slopes of nearly square data at low noise") {
  const auto [row_count, feature_count] =
      GENERATE(table<Index, Index>({{22, 20}, {30, 20}, {140, 72}}));
  const double noise = GENERATE(1e-6, 0.0);
  const VectorXd ratios =
      simulate_error_ratios<double>(row_count, feature_count, noise, GENERATE(false, true), 5);
  CHECK(ratios.maxCoeff() < 1e3 * noise * noise + 1e-20);
}

TEST_CASE("Away from n = p, default Ridge minimizes the leave-one-out error of explicit refits") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{30, 4}, {6, 18}}));
  const double noise = GENERATE(0.1, 3.0, 1e3);
  const bool standardize = GENERATE(true, false);
  CAPTURE(row_count, noise, standardize);
  Problem problem = make_random_problem(10, row_count, feature_count, noise);
  problem.X.col(0) *= 1e7;
  const RidgeOracle oracle(problem, standardize, true);
  const double error =
      oracle.compute_leave_one_out(fit_default(problem, false, standardize).lambda());
  for (const double lambda : log_grid(1e-6, 1e20, 27)) {
    CHECK(error < 1.01 * oracle.compute_leave_one_out(lambda));
  }
}

TEST_CASE("Both ridge solvers select the same lambda, which has the lowest error of its path") {
  Problem problem = make_random_problem(GENERATE(range(1, 11)), GENERATE(9, 13), 12, 3);
  problem.X.colwise() += GENERATE(0.0, 300.0) * VectorXd(problem.X.col(0));
  const Ridge<> dual = fit_ridge(problem, {.criterion = RidgeCriterion::gcv});
  CHECK_THAT(fit_default(problem, true).lambda(), WithinRel(dual.lambda(), 1e-12));

  const Ridge<> model = fit_ridge(problem);
  const VectorXd& lambdas = model.path().parameters();
  const Ridge<> repeated = fit_ridge(problem, {.lambdas = {lambdas.begin(), lambdas.end()}});
  CHECK(repeated.lambda() == model.lambda());
}

TEST_CASE("The automatic ridge lambda does not depend on the order of the rows") {
  Problem problem = read_failing_input("ridge_row_order.csv");
  bool standardize = true;
  SECTION("wide data with a duplicate row") {}
  SECTION("wide data with one column of large scale") {
    problem = make_random_problem(GENERATE(1, 2, 3), 12, 20);
    problem.X.col(0) *= 1e7;
    standardize = false;
  }
  SECTION("square data without noise") {
    problem = make_random_problem(GENERATE(range(1, 11)), 13, 12, 0);
  }
  SECTION("tall data at low noise") {
    problem = make_random_problem(GENERATE(1, 2, 3), 3000, 4, GENERATE(1e-3, 1e-6, 0.0));
    problem.X.col(0) *= 1e7;
    standardize = GENERATE(true, false);
  }
  for (const bool use_moments : {false, true}) {
    CHECK_THAT(fit_default(reverse_rows(problem), use_moments, standardize).lambda(),
               WithinRel(fit_default(problem, use_moments, standardize).lambda(), 1e-12));
  }
}

TEST_CASE("Ridge fit_each selects the lambdas of separate fits in either order of the rows") {
  Random random(GENERATE(1, 2, 3));
  const MatrixXd X = draw_normal_matrix(random, 4000, 20);
  const MatrixXd Y = X * draw_normal_matrix(random, 20, 6) +
                     GENERATE(1.0, 2e-5, 1e-5) * draw_normal_matrix(random, 4000, 6);
  const auto models = fit_each(Ridge<>(), X.colwise().reverse(), Y.colwise().reverse());
  for (Index t = 0; t < Y.cols(); ++t) {
    const Ridge<> expected = Ridge<>().fit(X, Y.col(t));
    CHECK_THAT(models[t].lambda(), WithinRel(expected.lambda(), 1e-12));
    CHECK_THAT(models[t].path().errors().minCoeff(),
               WithinRel(expected.path().errors().minCoeff(), 1e-9));
  }
}

TEST_CASE("The automatic ridge grid omits lambdas at which the system is singular") {
  // Raw powers have a tiny eigenvalue, and with one repeated row most refits lose a rank.
  Problem problem = make_random_problem(27, 12, 10);
  VectorXd x = VectorXd::LinSpaced(12, 10, 32);
  x(11) = x(10);
  for (Index j = 0; j < 10; ++j) problem.X.col(j) = x.array().pow(static_cast<double>(j + 1));
  const Ridge<> model = fit_ridge(problem);
  const RidgeOracle oracle(problem, true, true);
  CHECK(compute_relative_error(model.coefficients(), oracle.solve_at(model.lambda()).coefficients) <
        1e-9);
}

}  // namespace regress::test::ridge_lambda_selection_test
