// The goodness of fit of each window, and fits of several targets.

#include <Eigen/QR>

#include "regress/rolling_ols.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::rolling_solver_test {

struct GoodnessOfFit {
  double r_squared;
  double residual_sd;
};

/// From a QR factorization of the rows. With M = I - Q Qᵀ, E Σ λᵏ w r² = σ² Σ λᵏ Mₖₖ.
GoodnessOfFit refit_window(const Problem& all, const RollingOptions& options, Index last) {
  const Index count = std::min(last + 1, options.window.value_or(last + 1));
  const Index first = last + 1 - count;
  VectorXd decays(count);
  for (Index i = 0; i < count; ++i) {
    const double age = static_cast<double>(count - 1 - i);
    decays(i) =
        all.weights(first + i) > 0 ? std::pow(0.5, age / options.half_life.value_or(INFINITY)) : 0;
  }
  const VectorXd weights = decays.cwiseProduct(all.weights.segment(first, count));
  MatrixXd design = MatrixXd::Ones(count, all.X.cols() + (options.fit_intercept ? 1 : 0));
  design.rightCols(all.X.cols()) = all.X.middleRows(first, count);
  const auto qr = (weights.cwiseSqrt().asDiagonal() * design).colPivHouseholderQr();
  const MatrixXd basis = qr.householderQ() * MatrixXd::Identity(count, qr.rank());
  VectorXd y = all.y.segment(first, count);
  if (options.fit_intercept) y.array() -= weights.dot(y) / weights.sum();
  y.array() *= weights.array().sqrt();
  const double residual_squares = (y - basis * (basis.transpose() * y)).squaredNorm();
  const double degrees_of_freedom = decays.sum() - decays.dot(basis.rowwise().squaredNorm());
  return {1 - residual_squares / y.squaredNorm(), std::sqrt(residual_squares / degrees_of_freedom)};
}

TEST_CASE("R-squared and the residual deviation of each window equal those of a refit") {
  Problem problem = make_random_problem(1, 70, GENERATE(3, 9));
  const bool is_collinear = GENERATE(false, true);
  if (is_collinear) problem.X.col(2) = 2 * problem.X.col(0);
  problem.weights.segment(40, 4).setZero();
  const bool fit_intercept = GENERATE(true, false);
  for (RollingOptions options : {RollingOptions{.window = 25}, {}, {.half_life = 7.5}}) {
    options.fit_intercept = fit_intercept;
    const RollingFits<> fits = rolling_ols(problem.X, problem.y, problem.weights, options);
    for (const Index last : {24, 25, 39, 44, 69}) {
      CAPTURE(problem.X.cols(), is_collinear, fit_intercept, options.half_life.has_value(), last);
      const GoodnessOfFit expected = refit_window(problem, options, last);
      CHECK_THAT(fits.r_squared(last - fits.first_row), WithinAbs(expected.r_squared, 1e-12));
      CHECK_THAT(fits.residual_sd(last - fits.first_row), WithinRel(expected.residual_sd, 1e-11));
    }
  }
}

TEST_CASE("The residual deviation is accurate for a nearly exact fit, in any units") {
  // X β and X β + noise are exact in double, so y has the residuals of the noise alone.
  Problem problem = make_random_problem(2, 60, 3);
  problem.X = (problem.X * 64).array().round();
  problem.y = (problem.y * 64).array().round() * GENERATE(1.0, 0x1p-10, 0x1p-28);
  const RollingOptions options{.window = 20, .fit_intercept = GENERATE(true, false)};
  const double y_scale = GENERATE(1.0, 0x1p600);
  const double weight_scale = GENERATE(1.0, 0x1p-400);
  const VectorXd y = (problem.X * Eigen::Vector3d(3, -5, 7) + problem.y) * y_scale;
  const RollingFits<> fits = rolling_ols(problem.X, y, problem.weights * weight_scale, options);
  for (const Index last : {19, 30, 59}) {
    CHECK_THAT(fits.residual_sd(last - 19) / y_scale / std::sqrt(weight_scale),
               WithinRel(refit_window(problem, options, last).residual_sd, 1e-10));
  }
}

TEST_CASE("Under forgetting the residual variance is unbiased") {
  constexpr Index trial_count = 2000;
  Random random(3);
  const MatrixXd X = draw_normal_matrix(random, 30, 2);
  const MatrixXd Y = 3 * draw_normal_matrix(random, 30, trial_count);
  double mean_variance = 0;
  for (const RollingFits<>& fits : rolling_ols_each(X, Y, {.min_rows = 30, .half_life = 3})) {
    mean_variance += fits.residual_sd(0) * fits.residual_sd(0) / trial_count;
  }
  // With about 7 effective degrees of freedom, the mean has a relative standard error of 0.012.
  CHECK_THAT(mean_variance, WithinRel(9.0, 0.05));
}

TEST_CASE("Statistics that a window does not define are NaN") {
  RollingOls<> model({.window = 3});
  CHECK_THROWS_AS(model.r_squared(), NotFitted);
  CHECK_THROWS_AS(model.residual_sd(), NotFitted);
  model.update(0, 1).update(1, 0.1);
  CHECK_THAT(model.r_squared(), WithinRel(1.0, 1e-15));
  CHECK(std::isnan(model.residual_sd()));
  model.update(2, 0.1).update(4, 0.1);
  CHECK(std::isnan(model.r_squared()));
  CHECK(model.residual_sd() == 0);

  // After the gap the earlier rows have the weight 2⁻⁵⁰, and one row alone has no residual.
  RollingOls<> forgetting_model({.half_life = 1});
  forgetting_model.update(0, 1).update(1, 5).update(2, 2).update(3, 7);
  for (int i = 0; i < 49; ++i) forgetting_model.update(0, 0, 0);
  CHECK(std::isfinite(forgetting_model.residual_sd()));
  CHECK(std::isnan(forgetting_model.update(1, 1).residual_sd()));
}

TEST_CASE("half_life is the age at which a row has half its weight") {
  // With x = 1 and no intercept, the coefficient is the weighted mean of y.
  RollingOls<> model({.fit_intercept = false, .half_life = 4});
  model.update(1, 3).update(1, 0, 0).update(1, 0, 0).update(1, 0, 0).update(1, 0);
  CHECK_THAT(model.coefficients()(0), WithinRel(1.0, 1e-14));
}

/// Whether the values agree to 1e-11, or are both NaN or both infinite.
bool are_close(const Eigen::ArrayXXd& actual, const Eigen::ArrayXXd& expected) {
  return actual.rows() == expected.rows() && actual.cols() == expected.cols() &&
         (actual == expected || (actual.isNaN() && expected.isNaN()) ||
          (expected.isFinite() && (actual - expected).abs() <= 1e-11 * expected.abs()))
             .all();
}

void check_targets(const Problem& problem, const MatrixXd& Y, const RollingOptions& options) {
  const auto results = rolling_ols_each(problem.X, Y, problem.weights, options);
  REQUIRE(std::ssize(results) == Y.cols());
  for (Index target = 0; const RollingFits<>& actual : results) {
    CAPTURE(target, options.window.has_value(), options.half_life.has_value());
    const RollingFits<> expected =
        rolling_ols(problem.X, Y.col(target++), problem.weights, options);
    REQUIRE(actual.first_row == expected.first_row);
    CHECK(actual.ranks == expected.ranks);
    CHECK(actual.row_counts == expected.row_counts);
    CHECK(are_close(actual.coefficients, expected.coefficients));
    CHECK(are_close(actual.intercepts, expected.intercepts));
    CHECK(are_close(actual.standard_errors, expected.standard_errors));
    CHECK(are_close(actual.r_squared, expected.r_squared));
    CHECK(are_close(actual.residual_sd, expected.residual_sd));
  }
}

TEST_CASE("rolling_ols_each equals a separate rolling_ols for each target") {
  Problem problem = make_random_problem(4, 60, GENERATE(3, 9));
  problem.X.col(2).tail(25) = problem.X.col(0).tail(25);
  Random random(40);
  MatrixXd Y = draw_normal_matrix(random, 60, 27);
  Y.col(1) *= 1e200;
  Y.col(2).head(30) *= 1e-200;
  Y.col(3).setConstant(0.1);
  Y.col(4) = problem.X.rowwise().sum() + 1e-3 * Y.col(4);
  Y.col(6) = Y.col(5);
  problem.weights.segment(20, 8).setZero();
  Y.row(22).setConstant(NAN);
  const bool fit_intercept = GENERATE(true, false);
  if (!fit_intercept) Y.col(3) = Y.col(0);
  for (RollingOptions options : {RollingOptions{.window = 16}, {}, {.half_life = 9}}) {
    options.fit_intercept = fit_intercept;
    options.standard_errors = true;
    check_targets(problem, Y, options);
  }
}

TEST_CASE("rolling_ols_each refits every target from the rows under widely spread weights") {
  Problem problem = make_random_problem(5, 40, 3);
  problem.weights(20) = problem.weights(21) = 1e40;
  Random random(50);
  check_targets(problem, draw_normal_matrix(random, 40, 3), {.window = 15});
}

TEST_CASE("rolling_ols_each names the invalid argument") {
  const Problem problem = make_random_problem(6, 20, 2);
  MatrixXd Y = MatrixXd::Ones(20, 40);
  CHECK_THROWS_WITH(rolling_ols_each(problem.X, Y.topRows(19)), contains_text("Y has 19 rows"));
  CHECK_THROWS_WITH(rolling_ols_each(problem.X, Y.leftCols(0)), contains_text("Y has no columns"));
  Y(7, 33) = NAN;
  CHECK_THROWS_WITH(rolling_ols_each(problem.X, Y), contains_text("Y(7, 33) is NaN"));
}

}  // namespace regress::test::rolling_solver_test
