#include "regress/ridge.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "regress/evaluate/fit_each.hpp"
#include "regress/ols.hpp"
#include "support/ridge_checks.hpp"

namespace regress::test::ridge_test {

using namespace ridge_checks;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The weighted mean squared error of `Ols` refitted without each row.
inline double compute_ols_leave_one_out(const Problem& problem) {
  double total = 0;
  for (Index i = 0; i < problem.X.rows(); ++i) {
    VectorXd weights = problem.weights;
    weights(i) = 0;
    const double predicted =
        Ols<>().fit(problem.X, problem.y, weights).predict_one(problem.X.row(i));
    total += problem.weights(i) * std::pow(problem.y(i) - predicted, 2);
  }
  return total / problem.weights.sum();
}

TEST_CASE("Ridge at lambda 0 has the fit and the leave-one-out error of Ols") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{40, 6}, {9, 8}, {9, 40}}));
  Problem problem = make_random_problem(9, row_count, feature_count);
  if (GENERATE(true, false)) {
    problem.X.col(1) = problem.X.col(0);
    problem.X.col(3).setZero();
    problem.X(4, 3) = 1;
  }
  const Ols<> ols = Ols<>().fit(problem.X, problem.y, problem.weights);
  CHECK(fit_ridge(problem, {.lambda = 0}).coefficients() == ols.coefficients());
  const RidgePath<> path = fit_ridge(problem, {.lambdas = {1, 0}}).path();
  CHECK(compute_relative_error(path.coefficients().col(1), ols.coefficients()) < 1e-12);
  CHECK(path.degrees_of_freedom()(1) == static_cast<double>(ols.rank()));
  CHECK_THAT(path.errors()(1), WithinRel(compute_ols_leave_one_out(problem), 1e-9));
}

TEST_CASE("Default Ridge has the leave-one-out error of Ols at low noise") {
  Problem problem = make_random_problem(10, 60, 8, GENERATE(1e-3, 1e-6, 1e-9));
  problem.X.col(0) *= 1e7;
  const Ridge<> model = fit_ridge(problem, {.standardize = GENERATE(true, false)});
  CHECK(model.path().errors().minCoeff() / compute_ols_leave_one_out(problem) < 1.01);
}

TEST_CASE("Default Ridge is invariant to the scale of the data and of the weights") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{100, 6}, {15, 40}}));
  const double scale = GENERATE(1e-150, 1e150);
  const RidgeOptions options{.standardize = GENERATE(true, false)};
  const Problem problem = make_random_problem(11, row_count, feature_count, 4);
  const VectorXd expected = fit_ridge(problem, options).coefficients();
  const auto compute_error = [&](const Problem& changed) {
    return compute_relative_error(fit_ridge(changed, options).coefficients(), expected);
  };
  CHECK(compute_error({problem.X * scale, problem.y * scale, problem.weights}) < 1e-10);
  CHECK(compute_error({problem.X, problem.y, problem.weights * scale}) < 1e-10);
}

TEST_CASE("Ridge agrees with scikit-learn and MASS") {
  const auto check_coefficients = [](const std::string& file, const RidgePath<>& path,
                                     const MatrixXd& expected) {
    CAPTURE(file);
    for (Index l = 0; l < path.size(); ++l) {
      CHECK_THAT(path.intercepts()(l), WithinRel(expected(l, 0), 1e-9));
      CHECK(compute_relative_error(path.coefficients().col(l).transpose(),
                                   expected.row(l).tail(expected.cols() - 1)) < 1e-9);
    }
  };
  const auto read_reference = [](const std::string& file) {
    return read_numbers(REGRESS_SOURCE_DIR "/tests/data/ridge/" + file, 0);
  };
  const auto to_lambdas = [](const VectorXd& values) {
    return Lambdas(values.begin(), values.end());
  };

  const MatrixXd scikit = read_reference("scikit-learn.csv");
  const RidgePath<> path = fit_ridge(load_dataset("boston"),
                                     {.lambdas = to_lambdas(scikit.col(0)), .standardize = false})
                               .path();
  check_coefficients("scikit-learn", path, scikit.rightCols(14));
  CHECK(compute_relative_error(path.errors(), scikit.col(1)) < 1e-10);

  const Problem diabetes = load_dataset("diabetes");
  const MatrixXd mass = read_reference("lm.ridge.csv");
  check_coefficients("MASS", fit_ridge(diabetes, {.lambdas = to_lambdas(mass.col(0))}).path(),
                     mass.rightCols(11));
}

TEST_CASE("Ridge from Moments agrees with GCV on the rows") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{300, 7}, {12, 20}}));
  const Index chunk_size = GENERATE(1, 100);
  const bool fit_intercept = GENERATE(true, false);
  const Problem problem = make_random_problem(12, row_count, feature_count, 3);
  Moments<> moments(feature_count);
  for (Index first = 0; first < row_count; first += chunk_size) {
    const Index count = std::min(chunk_size, row_count - first);
    moments.add(problem.X.middleRows(first, count), problem.y.segment(first, count),
                problem.weights.segment(first, count));
  }
  RidgeOptions options{.lambdas = log_grid(std::exp(-10), std::exp(19), 30),
                       .fit_intercept = fit_intercept};
  if (chunk_size == 1) options.lambdas = {};
  const Ridge<> streamed = Ridge<>(options).fit(moments);
  options.criterion = RidgeCriterion::gcv;
  const Ridge<> batch = fit_ridge(problem, options);
  CHECK(compute_relative_error(streamed.coefficients(), batch.coefficients()) < 1e-9);
  CHECK_THAT(streamed.lambda(), WithinRel(batch.lambda(), 1e-10));
  CHECK(compute_relative_error(streamed.path().errors(), batch.path().errors()) < 1e-9);
  CHECK(compute_relative_error(streamed.path().coefficients(), batch.path().coefficients()) <
        1e-10);
}

TEST_CASE("Ridge fits one row, a constant target and constant features") {
  const Index feature_count = GENERATE(1, 30);
  const RidgeOptions options{.standardize = GENERATE(true, false)};
  const VectorXd query = VectorXd::Ones(feature_count);
  Problem problem = make_unweighted(make_random_problem(13, 6, feature_count));
  CHECK(Ridge<>(options).fit(problem.X.topRows(1), problem.y.head(1)).predict_one(query) ==
        problem.y(0));
  CHECK(fit_ridge({problem.X, VectorXd::Constant(6, 2.5), problem.weights}, options)
            .predict_one(query) == 2.5);
  CHECK_THAT(fit_ridge(problem, {.lambdas = {1e308, 1e300}}).predict_one(query),
             WithinRel(problem.y.mean(), 1e-14));
  problem.X.setConstant(4);
  const Ridge<> constant_model = fit_ridge(problem, options);
  CHECK_THAT(constant_model.predict_one(query), WithinRel(problem.y.mean(), 1e-14));
  CHECK_THAT(constant_model.path().errors()(0),
             WithinRel(compute_ols_leave_one_out(problem), 1e-12));
}

TEST_CASE("Ridge in float equals the fit in double of the same values") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{203, 11}, {11, 203}}));
  const Problem problem = make_random_problem(19, row_count, feature_count, 3);
  const Eigen::MatrixXf X = problem.X.cast<float>();
  const Eigen::VectorXf y = problem.y.cast<float>();
  const RidgePath<float> actual = Ridge<float>().fit(X, y).path();
  const RidgePath<> expected = Ridge<>().fit(X.cast<double>(), y.cast<double>()).path();
  CHECK(compute_relative_error(actual.coefficients(), expected.coefficients()) < 1e-7);
  CHECK(compute_relative_error(actual.errors(), expected.errors()) < 1e-11);
}

TEST_CASE("Ridge selects the largest of tied lambdas") {
  Problem problem = make_random_problem(20, 12, 2);
  problem.y.setZero();
  CHECK(fit_ridge(problem, {.lambdas = {1, 9, 3}}).lambda() == 9);
}

TEST_CASE("Ridge throws for a system that is singular to working precision") {
  Problem tall = make_random_problem(14, 50, 3);
  tall.X.col(2) = tall.X.col(0);
  CHECK_THROWS_WITH(fit_ridge(tall, {.lambda = 1e-40}), contains_text("lambda is 1e-40"));
  Problem graded = make_random_problem(14, 50, 3);
  graded.weights.head(2) *= 1e40;
  CHECK_THROWS_WITH(fit_ridge(graded, {.lambda = 1}), contains_text("and lambda 1 is below"));
  tall.weights(0) = 1e60;
  CHECK_THROWS_WITH(fit_ridge(tall), contains_text("narrow the range of the weights"));

  Problem wide = make_random_problem(14, 5, 300);
  wide.X.col(0) *= 1e30;
  CHECK_THROWS_WITH(fit_ridge(wide, {.lambda = 1, .standardize = false}),
                    contains_text("standardize"));
  CHECK_THROWS_WITH(fit_ridge(wide, {.standardize = false}),
                    contains_text("column 1 is too small"));
  wide.X(3, 200) = not_a_number;
  CHECK_THROWS_WITH(fit_ridge(wide), contains_text("X(3, 200) is NaN"));
}

TEST_CASE("Ridge reports the solver that ran") {
  const Problem tall = make_random_problem(15, 20, 3);
  const Problem wide = make_random_problem(15, 5, 30);
  CHECK(fit_ridge(tall).get_report() == FitReport{"primal_normal_equations"});
  CHECK(fit_ridge(wide).get_report() == FitReport{"dual_normal_equations"});
  CHECK(Ridge<>().fit(Moments<>(30).add(wide.X, wide.y)).get_report() ==
        FitReport{"primal_normal_equations"});
  CHECK(fit_ridge(tall, {.lambda = 0}).get_report() ==
        Ols<>().fit(tall.X, tall.y, tall.weights).get_report());
}

TEST_CASE("Ridge validates its options") {
  CHECK_THROWS_WITH(Ridge<>({.lambda = -1}), contains_text("lambda is -1"));
  CHECK_THROWS_WITH(Ridge<>({.lambdas = {1, not_a_number}}), contains_text("lambdas[1] is NaN"));
  CHECK_THROWS_WITH(Ridge<>({.lambda = 1, .lambdas = {2}}), contains_text("both set"));
  CHECK_THROWS_WITH(Ridge<>({.lambdas = log_grid(1, 2, 200'000)}),
                    contains_text("lambdas is 200000"));
  CHECK(fit_ridge(make_random_problem(15, 20, 2), {.lambda = 1}).path().errors().size() == 0);
}

TEST_CASE("Ridge reports monotonic progress and can be cancelled") {
  Problem problem = make_random_problem(16, 20, GENERATE(3, 50));
  problem.X.col(0) *= 1e6;
  std::vector<double> fractions;
  const auto record_progress = [&](double done) {
    fractions.push_back(done);
    return true;
  };
  fit_ridge(problem, {.standardize = false, .progress = record_progress});
  CHECK(std::is_sorted(fractions.begin(), fractions.end()));
  CHECK(fractions.size() > 3);
  CHECK(fractions.back() == 1);
  CHECK_THROWS_AS(fit_ridge(problem, {.progress = [](double done) { return done < 0.2; }}),
                  Cancelled);
}

TEST_CASE("Each target of a ridge fit_each has the path and the lambda of a separate fit") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{130, 9}, {14, 110}}));
  Problem problem = make_random_problem(17, row_count, feature_count);
  problem.X.col(0) *= 1e5;
  problem.X.col(1) = VectorXd::Unit(row_count, 3);
  Random random(17);
  MatrixXd Y(row_count, 3);
  Y << problem.y, 1e20 * draw_normal_matrix(random, row_count),
      problem.y + 9 * draw_normal_matrix(random, row_count);
  const RidgeOptions options{
      .lambdas = GENERATE(Lambdas{}, Lambdas{0, 1}),
      .standardize = GENERATE(true, false),
      .criterion = GENERATE(RidgeCriterion::leave_one_out, RidgeCriterion::gcv)};
  const std::vector<Ridge<>> models = fit_each(Ridge<>(options), problem.X, Y, problem.weights);
  for (Index t = 0; t < Y.cols(); ++t) {
    const RidgePath<> expected = fit_ridge({problem.X, Y.col(t), problem.weights}, options).path();
    const RidgePath<>& actual = models[t].path();
    CHECK(compute_relative_error(actual.coefficients(), expected.coefficients()) < 1e-9);
    for (Index l = 0; l < actual.size(); ++l) {
      CHECK_THAT(actual.errors()(l), WithinRel(expected.errors()(l), 1e-9));
      if (actual.parameters()(l) != models[t].lambda()) continue;
      CHECK(actual.errors()(l) == actual.errors().minCoeff());
      CHECK(actual.coefficients().col(l) == models[t].coefficients());
    }
  }
}

}  // namespace regress::test::ridge_test
