// Ridge on ill-conditioned and badly scaled data, against quadruple precision and certified values.

#include <cmath>

#include "support/hard_cases.hpp"
#include "support/nist.hpp"
#include "support/ridge_checks.hpp"

namespace regress::test::ridge_precision_test {

using namespace ridge_checks;

TEST_CASE("Ridge leave-one-out equals explicit refits on tall and wide data") {
  const auto [row_count, feature_count] =
      GENERATE(table<Index, Index>({{3, 1}, {107, 3}, {29, 10}, {11, 10}, {2, 3}, {9, 19}}));
  const bool standardize = GENERATE(true, false);
  const bool fit_intercept = GENERATE(true, false);
  CAPTURE(row_count, feature_count);
  Problem problem = make_random_problem(1, row_count, feature_count);
  problem.X.col(0) *= 7;
  problem.weights *= 5;
  check_path(problem, {.lambdas = {3, 1e-7, 1e9, 0.02, 500},
                       .standardize = standardize,
                       .fit_intercept = fit_intercept});
}

TEST_CASE("Ridge is accurate at any scale and offset of the columns") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{80, 5}, {8, 12}}));
  const double scale = GENERATE(1e4, 1e9, 1e150);
  const bool standardize = GENERATE(true, false);
  CAPTURE(row_count, scale);
  Problem problem = make_random_problem(2, row_count, feature_count);
  problem.X.col(1) *= scale;
  problem.X.col(2) /= scale;
  problem.X.col(3).array() += 1.7e9;
  check_path(problem, {.lambdas = {1e-3, 0.1, 1, 10, 1e3}, .standardize = standardize});
}

TEST_CASE("A long ridge sweep is accurate on unstandardized columns of many scales") {
  Problem problem = make_random_problem(18, 40, 6);
  for (Index j = 0; j < 6; ++j) problem.X.col(j) *= std::pow(1e3, static_cast<double>(j - 1));
  problem.X.col(2).setConstant(5);
  check_path(problem, {.lambdas = log_grid(1e-12, 1e28, 21),
                       .standardize = false,
                       .fit_intercept = GENERATE(true, false)});
}

TEST_CASE("Ridge gives duplicate columns equal coefficients, and a constant column 0") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{70, 6}, {7, 11}}));
  Problem problem = make_random_problem(3, row_count, feature_count);
  problem.X.col(1).setConstant(0.1);
  problem.X.col(4) = problem.X.col(2);
  problem.X.row(5) = problem.X.row(3);
  check_path(problem,
             {.lambdas = {1e-13, 1e-9, 1e-5, 1, 100}, .standardize = GENERATE(true, false)});
  const VectorXd coefficients = fit_ridge(problem).coefficients();
  CHECK(coefficients(1) == 0);
  CHECK_THAT(coefficients(4), WithinRel(coefficients(2), 1e-9));
}

TEST_CASE("Ridge leave-one-out is accurate at leverages near 1") {
  const bool fit_intercept = GENERATE(true, false);
  const bool is_extreme = GENERATE(true, false);
  Problem problem = make_random_problem(4, 150, 4);
  SECTION("a category with one row") {
    problem.X.col(2).setZero();
    problem.X(131, 2) = is_extreme ? 1e6 : 1;
  }
  SECTION("an outlier") { problem.X(17, 0) = is_extreme ? 1e14 : 1e5; }
  SECTION("a row of large weight") { problem.weights(17) = is_extreme ? 1e16 : 1e8; }
  check_path(
      problem,
      {.lambdas = {1e-25, 1e-13, 1e-7, 1}, .standardize = false, .fit_intercept = fit_intercept});
}

TEST_CASE("Ridge is accurate on correlated data with few residual degrees of freedom") {
  Problem problem = make_random_problem(12, GENERATE(26, 30), 24);
  problem.X.colwise() += 20 * VectorXd(problem.X.col(0));
  check_path(problem, {.lambdas = log_grid(1e-8, 1, 9)});
}

TEST_CASE("A ridge sweep of small lambdas is accurate on square, correlated data") {
  const bool fit_intercept = GENERATE(true, false);
  Problem problem = make_random_problem(25, 17, fit_intercept ? 16 : 17);
  problem.X.colwise() += 30 * VectorXd(problem.X.col(0));
  check_path(problem, {.lambdas = log_grid(1e-12, 1, 7), .fit_intercept = fit_intercept});
}

TEST_CASE("A long ridge sweep is accurate on wide data with duplicate rows") {
  Problem problem = make_random_problem(26, 9, 14);
  problem.X.row(5) = problem.X.row(3);
  check_path(problem, {.lambdas = log_grid(1e-9, 1, 19), .fit_intercept = GENERATE(true, false)});
}

TEST_CASE("Ridge scores a row of leverage 1 equally in any thread's partition") {
  Problem problem = make_random_problem(21, 6001, 12);
  problem.X.col(2) = VectorXd::Unit(6001, 6000);
  const Problem reversed{problem.X.colwise().reverse(), problem.y.reverse(),
                         problem.weights.reverse()};
  const RidgeOptions options{.lambdas = {1e-12, 1}};
  CHECK(compute_relative_error(fit_ridge(problem, options).path().errors(),
                               fit_ridge(reversed, options).path().errors()) < 1e-12);
}

TEST_CASE("Ridge is accurate on an unstandardized column of scale 1e-22") {
  Problem problem = make_random_problem(22, 40, 5);
  problem.X.col(GENERATE(0, 2, 4)) *= 1e-22;
  check_path(problem, {.lambdas = log_grid(1e-21, 1e-15, 7), .standardize = false});
}

TEST_CASE("Under a huge penalty the ridge coefficients are the cross-products over lambda") {
  const Problem problem = make_unweighted(make_random_problem(23, 10, GENERATE(3, 30)));
  const RidgePath<> path =
      fit_ridge(problem, {.lambdas = {1e50, 1e200}, .standardize = false, .fit_intercept = false})
          .path();
  const VectorXd products = problem.X.transpose() * problem.y;
  CHECK(compute_relative_error(path.coefficients().col(0), products / 1e50) < 1e-13);
  CHECK(compute_relative_error(path.coefficients().col(1), products / 1e200) < 1e-13);
}

TEST_CASE("The automatic ridge grid does not fit the rounding error of proportional columns") {
  const Problem problem = make_random_problem(24, 200, 3);
  Eigen::MatrixXf X = problem.X.cast<float>();
  X.col(2) = 1.1F * X.col(1);
  const Eigen::MatrixXf path = Ridge<float>().fit(X, problem.y.cast<float>()).path().coefficients();
  CHECK(compute_relative_error(1.1F * path.row(2), path.row(1)) < 0.01);
}

TEST_CASE("Ridge is accurate on nearly collinear columns and at low noise") {
  Problem problem = make_random_problem(5, 90, 4, GENERATE(1.0, 1e-5));
  problem.X.col(3) = problem.X.col(0) + GENERATE(1.0, 1e-3, 1e-8) * problem.X.col(3);
  check_path(problem, {.lambdas = {1e-20, 1e-12, 1e-6, 1e-2, 10}});
}

TEST_CASE("Wide ridge is accurate under graded weights") {
  Problem problem = make_random_problem(6, 8, 13);
  problem.weights(2) = 1e12;
  problem.weights(5) = 1e-12;
  check_path(problem, {.lambdas = {1e-4, 1e-2, 1, 1e3, 1e9}, .standardize = GENERATE(true, false)});
}

TEST_CASE("Ridge ignores rows of weight zero, even if they contain NaN") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{120, 5}, {13, 120}}));
  const Problem original = make_random_problem(7, row_count, feature_count);
  Problem padded{MatrixXd::Constant(2 * row_count, feature_count, NAN),
                 VectorXd::Constant(2 * row_count, NAN), VectorXd::Zero(2 * row_count)};
  for (Index i = 0; i < row_count; ++i) {
    padded.X.row(2 * i + 1) = original.X.row(i);
    padded.y(2 * i + 1) = original.y(i);
    padded.weights(2 * i + 1) = original.weights(i);
  }
  const RidgeOptions options{.lambdas = GENERATE(Lambdas{}, Lambdas{0, 1})};
  const RidgePath<> expected = fit_ridge(original, options).path();
  const RidgePath<> actual = fit_ridge(padded, options).path();
  CHECK(compute_relative_error(actual.coefficients(), expected.coefficients()) < 1e-11);
  CHECK(compute_relative_error(actual.errors(), expected.errors()) < 1e-11);
}

TEST_CASE("Large ridge fits satisfy the optimality conditions with either factorization") {
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{3001, 61}, {67, 2003}}));
  const Problem problem = make_random_problem(8, row_count, feature_count);
  const Ridge<> model = fit_ridge(problem, {.standardize = false});
  const RidgePath<>& path = model.path();
  for (const Index l : {path.size() / 2, path.size() - 1}) {
    const double lambda = path.parameters()(l);
    const VectorXd slopes = path.coefficients().col(l);
    const VectorXd weighted = (problem.y - problem.X * slopes).array() * problem.weights.array() -
                              path.intercepts()(l) * problem.weights.array();
    CHECK(compute_relative_error(problem.X.transpose() * weighted, lambda * slopes) < 1e-8);
    const Eigen::Matrix<double, -1, -1, Eigen::RowMajor> row_major = problem.X;
    const Ridge<> single = Ridge<>({.lambdas = {lambda}, .standardize = false})
                               .fit(row_major, problem.y, problem.weights);
    CHECK_THAT(single.path().errors()(0), WithinRel(path.errors()(l), 1e-11));
    CHECK(compute_relative_error(single.coefficients(), slopes) < 1e-11);
  }
}

template <class Scalar>
void check_hard_case(const HardCase& hard_case) {
  const Matrix<Scalar> X = hard_case.problem.X.cast<Scalar>();
  const Vector<Scalar> y = hard_case.problem.y.cast<Scalar>();
  const double lambda = hard_case.get_option("lambda");
  hard_case.check(Ridge<Scalar>({.lambda = lambda, .standardize = false}).fit(X, y));
  for (const Lambdas& lambdas : {Lambdas{lambda}, Lambdas(5, lambda)}) {
    const auto model = Ridge<Scalar>({.lambdas = lambdas, .standardize = false}).fit(X, y);
    hard_case.check(model);
    hard_case.check("loo_mse", model.path().errors().head(1));
  }
  hard_case.check(Ridge<Scalar>({.lambda = lambda, .standardize = false})
                      .fit(Moments<Scalar>(X.cols()).add(X, y)));
}

TEST_CASE("Ridge matches the reference values of its hard cases") {
  for (const HardCase& hard_case : load_hard_cases("ridge")) {
    hard_case.is_float() ? check_hard_case<float>(hard_case) : check_hard_case<double>(hard_case);
  }
}

template <class Scalar>
void check_least_squares_case(const HardCase& hard_case, double tolerance) {
  CAPTURE(hard_case.name);
  const Matrix<Scalar> X = hard_case.problem.X.cast<Scalar>();
  const Vector<Scalar> y = hard_case.problem.y.cast<Scalar>();
  const Vector<Scalar> weights = hard_case.problem.weights.cast<Scalar>();
  const auto unpenalized = Ridge<Scalar>({.lambdas = {0}}).fit(X, y, weights);
  hard_case.check(unpenalized);

  const RidgeOracle oracle(
      {X.template cast<double>(), y.template cast<double>(), hard_case.problem.weights}, true,
      true);
  const auto compute_error = [&](const Ridge<Scalar>& model) {
    return compute_relative_error(model.coefficients(),
                                  oracle.solve_at(model.lambda()).coefficients);
  };
  const auto automatic = Ridge<Scalar>().fit(X, y, weights);
  CHECK(automatic.path().errors().minCoeff() <= 1.001 * unpenalized.path().errors()(0));
  CHECK(compute_error(automatic) < tolerance);

  Moments<Scalar> moments(X.cols());
  for (Index i = 0; i < X.rows(); ++i) moments.add(X.row(i), y.row(i), weights.row(i));
  hard_case.check(Ridge<Scalar>({.lambda = 0}).fit(moments));
  CHECK(compute_error(Ridge<Scalar>().fit(moments)) < tolerance);
}

TEST_CASE("Ridge is accurate on the hard cases of least squares, from rows or Moments") {
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    hard_case.is_float() ? check_least_squares_case<float>(hard_case, 1e-7)
                         : check_least_squares_case<double>(hard_case, 1e-9);
  }
}

#if defined(REGRESS_REFERENCE_DIR)
TEST_CASE("Ridge with a vanishing penalty matches the certified values of NIST") {
  for (const NistSet& set : load_nist_sets()) {
    CAPTURE(set.name);
    const Ridge<> model({.lambdas = {1e-40, 1e-50}, .fit_intercept = set.has_intercept});
    CHECK(count_correct_digits(Ridge<>(model).fit(set.X, set.y), set) >
          (set.name == "Filip" ? 7 : 13));
  }
}
#endif

}  // namespace regress::test::ridge_precision_test
