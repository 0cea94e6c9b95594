#include "regress/lasso.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/hard_cases.hpp"
#include "support/problems.hpp"

namespace regress::test::lasso_test {

MatrixXd read_reference(const std::string& name) {
  return read_numbers(REGRESS_SOURCE_DIR "/tests/data/lasso/" + name + ".csv", 1);
}

/// The largest violation of the KKT conditions along a path, over the standard deviation of y.
double compute_kkt_violation(const Problem& data, const LassoOptions& options, const Path<>& path) {
  const VectorXd weights = data.weights / data.weights.sum();
  const auto center = [&](const VectorXd& values) -> VectorXd {
    return values.array() - (options.fit_intercept ? weights.dot(values) : 0);
  };
  const auto compute_deviation = [&](const VectorXd& values) {
    return std::sqrt(weights.dot(center(values).cwiseAbs2()));
  };
  VectorXd deviations(data.X.cols());
  for (Index j = 0; j < deviations.size(); ++j) deviations(j) = compute_deviation(data.X.col(j));
  double max_violation = 0;
  for (Index point = 0; point < path.size(); ++point) {
    const VectorXd beta = path.coefficients().col(point);
    using Long = long double;  // Keeps the rounding error of the residuals negligible.
    const Vector<Long> residuals =
        (data.y.cast<Long>() - data.X.cast<Long>().lazyProduct(beta.cast<Long>())).array() -
        path.intercepts()(point);
    const VectorXd weighted = residuals.cast<double>().cwiseProduct(weights);
    if (options.fit_intercept) max_violation = std::max(max_violation, std::abs(weighted.sum()));
    for (Index j = 0; j < beta.size(); ++j) {
      const double unit = options.standardize ? deviations(j) : 1;
      const double l1 = path.parameters()(point) * options.l1_ratio * unit;
      const double l2 = path.parameters()(point) * (1 - options.l1_ratio) * unit * unit;
      // Centered, so that the rounding of the intercept, which is checked above, counts only once.
      const double negative_gradient = center(data.X.col(j)).dot(weighted) - l2 * beta(j);
      double violation = (options.positive ? negative_gradient : std::abs(negative_gradient)) - l1;
      if (beta(j) != 0) violation = std::abs(negative_gradient - std::copysign(l1, beta(j)));
      if (options.positive && beta(j) < 0) violation = 1;
      max_violation = std::max(max_violation, violation / deviations(j));
    }
  }
  return max_violation / compute_deviation(data.y);
}

TEST_CASE("Lasso matches scikit-learn on raw, weighted Boston", "[lasso]") {
  Problem data = load_dataset("boston");
  for (Index i = 0; i < data.y.size(); ++i) data.weights(i) = static_cast<double>(1 + i % 3);
  const MatrixXd cases = read_reference("scikit-learn");
  for (const auto& row : cases.rowwise()) {
    const auto model = Lasso<>({.lambda = row(0),
                                .l1_ratio = row(1),
                                .positive = row(2) != 0,
                                .standardize = false,
                                .fit_intercept = row(3) != 0})
                           .fit(data.X, data.y, data.weights);
    CAPTURE(row.head(4));
    CHECK(compute_relative_error(model.coefficients(), row.tail(13).transpose()) < 1e-9);
    CHECK_THAT(model.intercept(), WithinAbs(row(4), 1e-8));
    CHECK(model.duality_gap() < 1e-10);
    CHECK(model.path().coefficients() == model.coefficients());
  }
}

TEST_CASE("Lasso follows the exact lars path, in the order given", "[lasso]") {
  const Problem data = load_dataset("diabetes");
  const MatrixXd lars = read_reference("lars").colwise().reverse();
  const std::vector<double> lambdas(lars.col(0).begin(), lars.col(0).end());
  const auto model = Lasso<>({.lambda = lambdas[3], .lambdas = lambdas}).fit(data.X, data.y);
  const MatrixXd expected = lars.rightCols(10).transpose();
  CHECK(compute_relative_error(model.path().coefficients(), expected) < 1e-11);
  CHECK(((model.path().coefficients().array() == 0) == (expected.array() == 0)).all());
  CHECK(model.path().parameters() == lars.col(0));
  CHECK(model.path().errors().size() == 0);
  CHECK(model.coefficients() == model.path().coefficients().col(3));
}

TEST_CASE("Lasso scores and chooses as cv.glmnet does", "[lasso]") {
  const Problem data = load_dataset("diabetes");
  const MatrixXd glmnet = read_reference("glmnet");
  std::vector<int> labels(data.y.size());
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = static_cast<int>(i % 5);
  const bool one_standard_error = GENERATE(false, true);
  const auto model = Lasso<>({.lambdas = {glmnet.col(0).begin(), glmnet.col(0).end()},
                              .folds = labels,
                              .one_standard_error = one_standard_error})
                         .fit(data.X, data.y);
  CHECK(compute_relative_error(model.path().errors(), glmnet.col(1)) < 1e-8);
  CHECK(model.lambda() == glmnet.col(0).dot(glmnet.col(one_standard_error ? 3 : 2)));
}

TEST_CASE("Lasso is optimal on correlated, tied and duplicated columns", "[lasso]") {
  const Index features = GENERATE(12, 100, 701);
  Problem data = make_random_problem(1, features == 100 ? 150 : 37, features);
  data.X.col(3) = data.X.col(0);
  data.X.col(4) = -2 * data.X.col(1);
  data.X.col(5) = (data.X.col(0) + data.X.col(2)) / 2;
  data.X.col(7) = data.X.col(6) + 1e-3 * data.X.col(7);
  data.X.col(9) = data.X.col(8) + 1e-9 * data.X.col(9);
  data.y += 5 * (data.X.col(0) + data.X.col(1) + data.X.col(2) + data.X.col(6) + data.X.col(8));
  const bool uses_defaults = GENERATE(true, false);
  const LassoOptions options{.lambda = 1,
                             .lambdas = log_grid(1e-4, 50, 25),
                             .l1_ratio = GENERATE(1.0, 0.9, 0.05, 0.0),
                             .positive = GENERATE(false, true),
                             .standardize = uses_defaults,
                             .fit_intercept = uses_defaults};
  CAPTURE(features, uses_defaults, options.l1_ratio, options.positive);
  const auto model = Lasso<>(options).fit(data.X, data.y, data.weights);
  CHECK(compute_kkt_violation(data, options, model.path()) <
        (options.l1_ratio == 1 ? 1e-12 : 1e-8));
}

TEST_CASE("Lasso is optimal on indicators with many exact ties", "[lasso]") {
  Random random(GENERATE(range(0, 12)));
  const Index rows = 8 + random.next_index(30);
  const Index features = GENERATE(40, 900);
  Problem data{MatrixXd(rows, features), VectorXd(rows), VectorXd::Ones(rows)};
  for (double& value : data.X.reshaped()) value = static_cast<double>(random.next_index(4) == 0);
  for (double& value : data.y) value = static_cast<double>(random.next_index(3));
  data.X.row(0).setZero();
  data.X.row(1).setOnes();
  const LassoOptions options{.lambda = 0, .lambdas = {0.3, 0.1, 1e-2, 1e-5, 1e-9, 0}};
  CHECK(compute_kkt_violation(data, options, Lasso<>(options).fit(data.X, data.y).path()) < 1e-11);
}

TEST_CASE("Lasso finds a column that near duplicates displace from the working set", "[lasso]") {
  Problem data = make_random_problem(13, 200, 700);
  data.y = data.X.col(0) + 0.8 * data.X.col(699);
  for (Index j = 1; j < 699; ++j) data.X.col(j) = data.X.col(0) + 0.01 * data.X.col(j);
  const LassoOptions options{.lambda = 0.1, .lambdas = log_grid(0.1, 1.5, 50)};
  const auto model = Lasso<>(options).fit(data.X, data.y, data.weights);
  CHECK(compute_kkt_violation(data, options, model.path()) < 1e-12);
}

TEST_CASE("The duality gap bounds the suboptimality of an inexact solution", "[lasso]") {
  const Problem data = make_random_problem(2, 300, 120);
  LassoOptions options{.lambda = 0.3, .l1_ratio = GENERATE(1.0, 0.5), .standardize = false};
  const auto compute_objective = [&](const Lasso<>& model) {
    const VectorXd& beta = model.coefficients();
    return (data.y - model.predict(data.X)).squaredNorm() / 600 +
           0.3 * std::lerp(beta.squaredNorm() / 2, beta.lpNorm<1>(), options.l1_ratio);
  };
  const double minimum = compute_objective(Lasso<>(options).fit(data.X, data.y));
  options.tolerance = 0.8;
  const auto inexact = Lasso<>(options).fit(data.X, data.y);
  CHECK(compute_objective(inexact) > minimum + 1e-6);
  CHECK(compute_objective(inexact) <= minimum + inexact.duality_gap());
  CHECK(inexact.duality_gap() <= 0.8 * compute_objective(inexact));
}

TEST_CASE("Lasso at a vanishing lambda solves the hard least-squares cases", "[lasso]") {
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    const auto& [X, y, weights] = hard_case.problem;
    if (hard_case.is_float()) {
      hard_case.check(Lasso<float>({.lambda = 0, .lambdas = {0}})
                          .fit(Eigen::MatrixXf(X.cast<float>()), Eigen::VectorXf(y.cast<float>())));
      continue;
    }
    hard_case.check(Lasso<>({.lambda = 0}).fit(X, y, weights));
    // With `lambdas`, coordinate descent runs instead of least squares.
    const auto model = Lasso<>({.lambda = 0, .lambdas = {0}}).fit(X, y, weights);
    const auto exact = Ols<>().fit(X, y, weights);
    if (exact.aliased().empty()) hard_case.check(model);
    const MatrixXd masked = (weights.replicate(1, X.cols()).array() > 0).select(X, 0);
    CAPTURE(hard_case.name);
    CHECK(compute_relative_error(model.predict(masked), exact.predict(masked)) < 1e-8);
  }
}

TEST_CASE("A tiny lambda does not fit the rounding error of dependent columns", "[lasso]") {
  Problem data = make_random_problem(GENERATE(range(0, 8)), 60, 5);
  data.X.col(3) = data.X.col(0).array() + 1e5;
  data.X.col(4) = (data.X.col(1) - 0.3 * data.X.col(2)).array() + 1e4;
  const VectorXd expected = Ols<>().fit(data.X.leftCols(3), data.y).predict(data.X.leftCols(3));
  for (const double lambda : {1e-9, 1e-11, 1e-13, 1e-17, 1e-80}) {
    CAPTURE(lambda);
    CHECK(compute_relative_error(Lasso<>({.lambda = lambda}).fit(data.X, data.y).predict(data.X),
                                 expected) < 1e-8);
  }
}

TEST_CASE("An extended grid gives the path and the errors of the same grid given at once",
          "[lasso]") {
  Problem data = GENERATE(make_random_problem(14, 80, 6), make_random_problem(14, 30, 150));
  // Every column is nearly a combination of the first two, so a small penalty predicts best.
  data.X = data.X.leftCols(2) * data.X.topRows(2) + 1e-3 * data.X;
  data.y = data.X.col(3) - data.X.col(5);
  LassoOptions options{.l1_ratio = GENERATE(1.0, 0.02), .folds = 3};
  const Path<> extended = Lasso<>(options).fit(data.X, data.y, data.weights).path();
  REQUIRE(extended.size() > 100);
  CHECK(compute_kkt_violation(data, options, extended) < (options.l1_ratio == 1 ? 1e-12 : 1e-8));
  options.lambdas = {extended.parameters().begin(), extended.parameters().end()};
  const Path<> given = Lasso<>(options).fit(data.X, data.y, data.weights).path();
  CHECK(compute_relative_error(extended.errors().cwiseSqrt(), given.errors().cwiseSqrt()) < 1e-7);
}

TEST_CASE("One lambda on many columns is optimal, with a small or a large support", "[lasso]") {
  Problem data = make_random_problem(15, 470, 401);
  data.y = 0.01 * data.y + 4 * data.X.col(3) - 3 * data.X.col(400);
  const LassoOptions options{.lambda = GENERATE(0.5, 1e-3)};
  const auto model = Lasso<>(options).fit(data.X, data.y, data.weights);
  CHECK(compute_kkt_violation(data, options, model.path()) < 1e-12);
  CHECK(model.get_report().solver == (options.lambda == 0.5 ? "working_set_coordinate_descent"
                                                            : "covariance_coordinate_descent"));
}

TEST_CASE("Lasso reports the solver that ran", "[lasso]") {
  const auto get_report = [](const Problem& data, const LassoOptions& options) {
    return Lasso<>(options).fit(data.X, data.y).get_report();
  };
  const Problem tall = make_random_problem(22, 50, 5);
  const Problem wide = make_random_problem(22, 20, 200);
  CHECK(get_report(tall, {}).solver == "covariance_coordinate_descent");
  CHECK(get_report(tall, {}).iteration_count >= 100);  // At least one sweep for each lambda.
  CHECK(get_report(tall, {}).converged);
  CHECK(get_report(tall, {.lambda = 0}) == Ols<>().fit(tall.X, tall.y).get_report());
  CHECK(get_report(wide, {.lambda = 0.1}).solver == "working_set_coordinate_descent");
  CHECK(get_report(wide, {.lambda = 0.1, .l1_ratio = 0.01}).solver == "dual_newton");
  CHECK(get_report({tall.X, tall.y * 0, {}}, {}).solver == "constant");
}

TEST_CASE("A path on many tall columns switches to double-double when it must", "[lasso]") {
  Problem data = make_random_problem(21, 230, 201);
  data.y += data.X.col(1);
  data.X.col(1) = data.X.col(0) + 1e-7 * data.X.col(1);
  std::vector<double> reported;
  const auto record = [&](double done) {
    reported.push_back(done);
    return true;
  };
  const double min_lambda = GENERATE(1e-2, 0.0);
  const LassoOptions options{.lambda = min_lambda, .lambdas = {min_lambda, 1}, .progress = record};
  const auto model = Lasso<>(options).fit(data.X, data.y, data.weights);
  CHECK((std::is_sorted(reported.begin(), reported.end()) && reported.back() == 1));
  if (min_lambda > 0) {
    CHECK(compute_kkt_violation(data, options, model.path()) < 1e-12);
  } else {
    const auto exact = Ols<>().fit(data.X, data.y, data.weights);
    CHECK(compute_relative_error(model.coefficients(), exact.coefficients()) < 1e-9);
  }
}

TEMPLATE_TEST_CASE("Wide Lasso throws only if rows of negligible weight determine the fit",
                   "[lasso]", double, float) {
  const Problem data = make_random_problem(16, 16, 140);
  const Matrix<TestType> X = data.X.cast<TestType>();
  const Vector<TestType> y = data.y.cast<TestType>();
  const double low_weight = GENERATE(1e-12, 1e-16, 1e-36, sizeof(TestType) == 4 ? 1e-37 : 1e-300);
  const auto fit = [&](Index full_weight_count, double factor, const LassoOptions& options) {
    VectorXd weights = data.weights;
    weights.tail(16 - full_weight_count) *= factor;
    return Lasso<TestType>(options).fit(X, y, weights.cast<TestType>()).coefficients();
  };
  CAPTURE(low_weight);
  for (const double l1_ratio : {1.0, 0.05}) {
    const LassoOptions ordinary{.lambda = 0.1, .l1_ratio = l1_ratio};
    CHECK(compute_relative_error(fit(5, low_weight, ordinary), fit(5, 0, ordinary)) < 1e-6);
    CHECK_THROWS_WITH(fit(11, low_weight, {.lambda = low_weight, .l1_ratio = l1_ratio}),
                      contains_text("negligible weight"));
  }
  // Every column fits two rows equally well, and is constant on one.
  CHECK_THROWS_WITH(fit(2, low_weight, {.lambda = 0.1}), contains_text("negligible weight"));
  if (low_weight < 1e-30)
    CHECK_THROWS_WITH(fit(1, low_weight, {.lambda = low_weight}),
                      contains_text("negligible weight"));
}

TEST_CASE("Wide Lasso accepts a duplicate column with rows of negligible weight", "[lasso]") {
  Problem data = make_random_problem(17, 40, 300);
  data.y += 30 * data.X.col(0);
  data.weights(0) = 1e-13;
  const auto fit_and_predict = [&] {
    return Lasso<>({.lambda = 1}).fit(data.X, data.y, data.weights).predict(data.X);
  };
  data.X.col(3).setZero();
  const VectorXd expected = fit_and_predict();
  data.X.col(3) = 1 - 2 * data.X.col(0).array();
  CHECK(compute_relative_error(fit_and_predict(), expected) < 1e-6);
}

TEST_CASE("Lasso is optimal under weights that decay exponentially", "[lasso]") {
  Problem data = make_random_problem(18, 90, GENERATE(70, 200));
  for (Index i = 0; i < 90; ++i) data.weights(i) = std::pow(0.4, i);
  data.X.col(3) = data.X.col(0);
  data.y = 3 * data.X.col(0) - 2 * data.X.col(1) + GENERATE(0.0, 0.1) * data.y;
  const LassoOptions options{.l1_ratio = GENERATE(1.0, 0.5), .folds = 3};
  const auto model = Lasso<>(options).fit(data.X, data.y, data.weights);
  CHECK(compute_kkt_violation(data, options, model.path()) <
        (options.l1_ratio == 1 ? 1e-12 : 1e-8));
}

TEST_CASE("Lasso throws on a tie that only a row of negligible weight breaks", "[lasso]") {
  Problem data = make_random_problem(19, 40, GENERATE(6, 200));
  data.weights(0) = 1e-20;
  data.X.col(3) = data.X.col(0);
  data.X(0, 3) += 1;
  Lasso<> model({.lambda = 0.5});
  const VectorXd beta = model.fit(data.X, data.X.col(1), data.weights).coefficients();
  CHECK((beta.array() != 0).count() == 1);
  CHECK_THROWS_WITH(model.fit(data.X, data.X.col(0), data.weights),
                    contains_text("negligible weight"));
}

TEST_CASE("A wide elastic net at lambda 0 is the limit of its path", "[lasso]") {
  const Problem data = make_random_problem(20, 30, 250);
  const LassoOptions options{
      .lambda = 0, .lambdas = {1, 1e-7, 1e-13, 0}, .l1_ratio = GENERATE(0.0, 0.05, 0.3)};
  const auto model = Lasso<>(options).fit(data.X, data.y, data.weights);
  CHECK(compute_relative_error(model.predict(data.X), data.y) < 1e-12);
  CHECK(compute_kkt_violation(data, options, model.path()) < 1e-8);
  for (const Index point : {2, 3}) {
    const MatrixXd& path = model.path().coefficients();
    CHECK(compute_relative_error(path.col(point), path.col(1)) < 1e-6);
  }
}

TEST_CASE("Wide Lasso fits rows of relative weight 1e-8", "[lasso]") {
  Problem data = make_random_problem(16, 16, 140);
  data.weights.tail(12) *= 1e-8;
  const LassoOptions options{.lambda = 1e-9};
  const auto model = Lasso<>(options).fit(data.X, data.y, data.weights);
  CHECK((model.coefficients().array() != 0).count() > 8);
  CHECK(compute_kkt_violation(data, options, model.path()) < 2e-15);
}

TEST_CASE("Lasso does not depend on units or offsets", "[lasso]") {
  Problem data = GENERATE(make_random_problem(8, 90, 5), make_random_problem(8, 30, 140));
  data.X = (data.X * 1024).array().round() / 1024;  // So that the offset is added exactly.
  const VectorXd expected = Lasso<>().fit(data.X, data.y).predict(data.X);
  data.X.col(0) *= 1e150;
  data.X.col(1) *= 1e-150;
  data.X.rightCols(data.X.cols() - 2).array() += 1e12;
  const auto model = Lasso<>().fit(data.X, data.y * 1e-100, data.weights.cwiseSign() * 1e200);
  CHECK(compute_relative_error(model.predict(data.X) * 1e100, expected) < 1e-10);
}

TEST_CASE("Lasso in float agrees with double on the same numbers", "[lasso]") {
  const Problem data = GENERATE(make_random_problem(12, 90, 5), make_random_problem(12, 30, 140));
  const Eigen::MatrixXf X = data.X.cast<float>();
  const Eigen::VectorXf y = data.y.cast<float>();
  const auto in_double = Lasso<>().fit(MatrixXd(X.cast<double>()), VectorXd(y.cast<double>()));
  CHECK(compute_relative_error(Lasso<float>().fit(X, y).path().coefficients(),
                               in_double.path().coefficients()) < 1e-7);
}

TEST_CASE("Lasso fits from Moments as from the rows", "[lasso]") {
  const Problem data = make_random_problem(9, 200, 7);
  Moments<> moments(7);
  moments.add(data.X.topRows(3), data.y.head(3)).add(data.X.bottomRows(197), data.y.tail(197));
  Lasso<> model({.lambda = GENERATE(0.0, 0.3), .l1_ratio = 0.8});
  const VectorXd expected = model.fit(data.X, data.y).predict(data.X);
  CHECK(compute_relative_error(model.fit(moments).predict(data.X), expected) < 1e-13);
  CHECK_THROWS_WITH(Lasso<>().fit(moments), contains_text("give lambda"));
}

TEST_CASE("Lasso validates its options, and can be cancelled", "[lasso]") {
  const Problem data = GENERATE(make_random_problem(10, 50, 30), make_random_problem(10, 20, 200));
  CHECK_THROWS_WITH(Lasso<>({.lambda = -1}), contains_text("lambda is -1"));
  CHECK_THROWS_WITH(Lasso<>({.lambdas = {1, std::nan("")}}), contains_text("lambdas[1] is NaN"));
  CHECK_THROWS_WITH(Lasso<>({.l1_ratio = 1.5}), contains_text("l1_ratio is 1.5"));
  CHECK_THROWS_AS(Lasso<>({.lambda = 1e-3, .max_iterations = 1}).fit(data.X, data.y), NotConverged);
  std::vector<double> reported;
  Lasso<> model({.progress = [&](double done) {
    reported.push_back(done);
    return done < 0.3;
  }});
  CHECK_THROWS_AS(model.fit(data.X, data.y), Cancelled);
  CHECK(std::is_sorted(reported.begin(), reported.end()));
  CHECK_FALSE(model.is_fitted());
  CHECK(Lasso<>().fit(data.X, VectorXd::Ones(data.y.size())).coefficients().isZero(0));
  for (const Index rows : {1, 2, 3}) {
    CHECK(Lasso<>().fit(data.X.topRows(rows), data.y.head(rows)).coefficients().allFinite());
  }
}

}  // namespace regress::test::lasso_test
