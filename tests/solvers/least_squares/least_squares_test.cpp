// Random problems of each difficult kind, against 113-bit arithmetic.

#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/oracle.hpp"

namespace regress::test::least_squares_test {

double draw_power_of_ten(Random& random, double low, double high) {
  return std::pow(10.0, std::lerp(low, high, random.next_uniform()));
}

Problem make_small_problem(Random& random) {
  const Index features = 1 + random.next_index(9);
  return make_random_problem(random.next_bits(), features + 10 + random.next_index(150), features);
}

template <class Scalar>
double get_residual_squares(const Ols<Scalar>& model) {
  return std::visit(
      [](const auto& factor) {
        const double scale = factor.columns.scales(factor.columns.feature_count);
        return factor.residual_squares(0) / factor.columns.weight_scale / scale / scale;
      },
      *detail::EstimatorAccess::get_fit(model).factorization);
}

/// Compares the predictions, and the coefficients times their columns' ranges, which has no units.
void check_against(const ExactFit& exact, const Ols<>& model, const MatrixXd& X, double tolerance) {
  const VectorXd ranges = X.colwise().maxCoeff() - X.colwise().minCoeff();
  CHECK(model.rank() == X.cols());
  CHECK(compute_relative_error(model.coefficients().cwiseProduct(ranges),
                               exact.coefficients().cwiseProduct(ranges)) < tolerance);
  CHECK(compute_relative_error(model.predict(X), exact.predict(X)) < tolerance);
  const Eigen::Matrix<double, -1, -1, Eigen::RowMajor> row_major = X;
  CHECK(compute_relative_error(model.predict(row_major), exact.predict(X)) < tolerance);
}

void check_fit(const Problem& problem, bool intercept, double tolerance = 1e-13) {
  const ExactFit exact = compute_exact_fit(problem, intercept);
  Ols<> model({.fit_intercept = intercept});
  check_against(exact, model.fit(problem.X, problem.y, problem.weights), problem.X, tolerance);
  CHECK_THAT(get_residual_squares(model), WithinRel(exact.residual_squares, 1e-10));
}

TEST_CASE("Least squares is right in any units") {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    Problem problem = make_small_problem(random);
    const double max_exponent = trial % 3 == 0 ? 20 : 150;
    for (auto column : problem.X.colwise())
      column *= draw_power_of_ten(random, -max_exponent, max_exponent);
    problem.y *= draw_power_of_ten(random, -100, 100);
    problem.weights *= draw_power_of_ten(random, -50, 50);
    check_fit(problem, trial % 2 == 0);
  }
}

TEST_CASE("Least squares is right at any offset") {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    Problem problem = make_small_problem(random);
    for (auto column : problem.X.colwise())
      column.array() += draw_power_of_ten(random, 0, trial % 2 == 0 ? 14 : 7);
    if (trial % 4 == 0) problem.y.array() += draw_power_of_ten(random, 0, 12);
    check_fit(problem, trial % 2 == 0);
  }
}

TEST_CASE("Least squares is right at any collinearity and noise") {
  Random random(3);
  for (int trial = 0; trial < 120; ++trial) {
    CAPTURE(trial);
    const Index features = 2 + random.next_index(10);
    Problem problem = make_random_problem(trial, 30 + random.next_index(300), features,
                                          draw_power_of_ten(random, -8, 1));
    const double distance = draw_power_of_ten(random, trial % 4 < 2 ? -8 : -2, 0);
    problem.X.col(0) =
        problem.X.rightCols(features - 1).rowwise().mean() + distance * problem.X.col(0);
    check_fit(problem, trial % 2 == 0);
  }
}

TEST_CASE("Least squares is right where no single pivot reveals the collinearity") {
  Problem problem = make_random_problem(5, 400, 24);
  Random random(5);
  problem.X = make_ill_conditioned_matrix(random, 400, 24);
  check_fit(problem, true);
}

TEST_CASE("Least squares keeps the residuals of a nearly exact fit in tiny floats") {
  const Problem raw = make_random_problem(6, 9001, 3, 1e-6);
  const Eigen::MatrixXf X = raw.X.cast<float>();
  const Eigen::VectorXf y = (raw.y * 1e-36).cast<float>();
  const Problem problem{X.cast<double>(), y.cast<double>(), VectorXd::Ones(9001)};
  CHECK_THAT(get_residual_squares(Ols<float>().fit(X, y)),
             WithinRel(compute_exact_fit(problem).residual_squares, 1e-7));
}

TEST_CASE("Least squares keeps a small intercept under a nearly exact fit") {
  Problem problem = make_random_problem(4, 5000, 3, 1e-9);
  problem.y.array() -= 2 - 1e-6;
  CHECK_THAT(Ols<>().fit(problem.X, problem.y, problem.weights).intercept(),
             WithinRel(compute_exact_fit(problem).intercept(), 1e-13));
}

TEST_CASE("Least squares drops exactly the columns that are redundant but for rounding") {
  Random random(5);
  for (int trial = 0; trial < 80; ++trial) {
    CAPTURE(trial);
    Problem problem = make_small_problem(random);
    const Index features = problem.X.cols();
    for (auto column : problem.X.colwise()) column.array() += draw_power_of_ten(random, -1, 6);
    MatrixXd X(problem.X.rows(), features + 3);
    X << problem.X, problem.X.col(0) * 0.3 - problem.X.col(features - 1) * 1.7,
        problem.X.col(0).array() + draw_power_of_ten(random, 0, 9),
        (problem.X.col(0) * 0.1).cwiseQuotient(problem.X.col(0));
    for (auto column : X.colwise())
      column *= std::ldexp(1, static_cast<int>(random.next_index(900)) - 450);
    problem.X = X.leftCols(features);
    const auto model = Ols<>().fit(X, problem.y, problem.weights);
    CHECK(model.aliased() == std::vector<Index>{features, features + 1, features + 2});
    CHECK(compute_relative_error(model.predict(X), compute_exact_fit(problem).predict(problem.X)) <
          1e-13);
  }
}

TEST_CASE("Least squares drops a small column that two large, rounded ones explain") {
  Problem problem = make_random_problem(12, 50, 3);
  const VectorXd start = problem.X.col(0).array() + 1.7e9;
  problem.X << start, start + problem.X.col(2),
      VectorXd(problem.X.col(2));  // Start, end and duration.
  CHECK(Ols<>().fit(problem.X, problem.y).aliased() == std::vector<Index>{2});
}

TEST_CASE("Least squares finds the dummy trap in many rows") {
  Random random(6);
  const Index rows = 300'000;
  MatrixXd X = MatrixXd::Zero(rows, 3);
  VectorXd y(rows);
  for (Index i = 0; i < rows; ++i) {
    const Index level = i % 7 % 3;
    X(i, level) = 1;
    y(i) = static_cast<double>(level) + draw_normal(random);
  }
  CHECK(Ols<>().fit(X, y).aliased() == std::vector<Index>{2});
}

TEST_CASE("Least squares on wide data fits the first independent columns") {
  Random random(7);
  for (int trial = 0; trial < 20; ++trial) {
    CAPTURE(trial);
    const Index rows = 3 + random.next_index(20);
    const Index constant_count = trial % 2 * random.next_index(100);
    Problem problem =
        make_random_problem(trial, rows, constant_count + rows + random.next_index(80));
    problem.X.leftCols(constant_count).setConstant(0.1);
    const auto model = Ols<>().fit(problem.X, problem.y);
    CHECK(model.rank() == rows - 1);
    CHECK(compute_relative_error(model.predict(problem.X), problem.y) < 1e-13);
    problem.X = problem.X.middleCols(constant_count, rows - 1).eval();
    CHECK(compute_relative_error(model.coefficients().segment(constant_count, rows - 1),
                                 compute_exact_fit(problem).coefficients()) < 1e-13);
  }
}

TEST_CASE("Least squares on wide data averages repeated rows, and checks every column") {
  Problem problem = make_random_problem(8, 6, 500);
  problem.X.row(5) = problem.X.row(4);
  const auto model = Ols<>().fit(problem.X, problem.y);
  CHECK(model.rank() == 4);
  CHECK_THAT(model.predict(problem.X)(5), WithinRel(problem.y.tail(2).mean(), 1e-13));
  problem.X(0, 499) = NAN;
  CHECK_THROWS_WITH(Ols<>().fit(problem.X.topRows(5), problem.y.head(5)),
                    contains_text("X(0, 499) is NaN"));
}

TEST_CASE("Least squares is right under weights of any range") {
  Random random(9);
  for (int trial = 0; trial < 80; ++trial) {
    CAPTURE(trial);
    Problem problem = make_small_problem(random);
    const Index high_weight_count = 1 + random.next_index(problem.X.cols());
    if (trial % 4 == 0)
      problem.X.row(problem.X.rows() - 1) = problem.X.row(problem.X.rows() - high_weight_count);
    const double high_weight = draw_power_of_ten(random, 0, trial % 2 == 0 ? 30 : 250);
    // Above 1e24 a row acts as a constraint: a higher weight changes no digit of a double.
    Problem reference_problem = problem;
    problem.weights.tail(high_weight_count) *= high_weight;
    reference_problem.weights.tail(high_weight_count) *=
        std::min(high_weight, trial % 4 == 0 ? 1e18 : 1e24);
    check_against(compute_exact_fit(reference_problem),
                  Ols<>().fit(problem.X, problem.y, problem.weights), problem.X, 1e-12);
  }
}

TEST_CASE("A fit from a summary throws if the rows of low weight are lost") {
  Problem problem = make_random_problem(10, 30, 3);
  problem.weights.head(2).setConstant(1e40);
  CHECK_THROWS_WITH(Ols<>().fit(Moments<>(3).add(problem.X, problem.y, problem.weights)),
                    contains_text("fit on the rows"));
}

TEST_CASE("Least squares in float keeps its digits over millions of rows") {
  // Copies of a table have the same solution as the table.
  Problem problem = make_random_problem(11, 1001, 2);
  problem.X = (problem.X.array() + 5000).cast<float>().cast<double>();
  problem.y = problem.y.cast<float>().cast<double>();
  problem.weights.setOnes();
  const Eigen::MatrixXf X = problem.X.cast<float>().replicate(2100, 1);
  const Eigen::VectorXf y = problem.y.cast<float>().replicate(2100, 1);
  const auto model = Ols<float>().fit(X, y);
  const ExactFit exact = compute_exact_fit(problem);
  CHECK(compute_max_entry_error(model.coefficients().cast<double>(), exact.coefficients()) < 1e-7);
  CHECK(compute_relative_error(model.predict(X.topRows(1001)), exact.predict(problem.X)) < 1e-7);
}

}  // namespace regress::test::least_squares_test
