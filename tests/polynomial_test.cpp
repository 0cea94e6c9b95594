#include "regress/polynomial.hpp"

#include "regress/evaluate/polynomial_features.hpp"
#include "support/catch.hpp"
#include "support/nist.hpp"
#include "support/oracle.hpp"

namespace regress::test::polynomial_test {

TEST_CASE("Polynomial reproduces the Tmall quadratic") {
  const Problem tmall = load_dataset("tmall");
  const auto model = Polynomial<>({.degree = 2}).fit(tmall.X.array() - 2008, tmall.y);
  CHECK_THAT(model.coefficients()(1), WithinAbs(30.23736597, 5e-9));
  CHECK_THAT(model.coefficients()(0), WithinAbs(-95.53875524, 5e-9));
  CHECK_THAT(model.intercept(), WithinAbs(72.66460606, 5e-9));
}

TEST_CASE("Polynomial matches 113-bit arithmetic on integers, calendar years included") {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    CAPTURE(trial);
    const Index degree = 1 + trial % 4;
    const bool intercept = trial % 3 != 0;
    Problem problem = make_random_problem(trial, 40, degree);
    VectorXd x(40);
    for (double& year : x)
      year = static_cast<double>((trial % 5 == 0 ? -10 : 2000) + random.next_index(26));
    problem.X.col(0) = x;
    for (Index j = 1; j < degree; ++j)
      problem.X.col(j) = problem.X.col(j - 1).cwiseProduct(x);  // Exact.
    if (trial % 7 == 0) problem.weights(5) = 1e20;
    const ExactFit exact = compute_exact_fit(problem, intercept);
    const auto model = Polynomial<>({.degree = degree, .fit_intercept = intercept})
                           .fit(x, problem.y, problem.weights);
    CHECK(compute_max_entry_error(model.coefficients(), exact.coefficients()) < 1e-14);
    CHECK_THAT(model.intercept(), WithinRel(exact.intercept(), 1e-14));
    CHECK(compute_relative_error(model.predict(x), exact.predict(problem.X)) < 1e-14);
  }
}

TEST_CASE("Polynomial keeps its digits on many rows, whatever the sample for its basis omits") {
  const bool intercept = GENERATE(true, false);
  const bool is_missing = GENERATE(false, true);
  Problem problem = make_random_problem(5, 4501, 3);
  Random random(5);
  VectorXd x(problem.y.size());
  for (double& year : x)
    year = static_cast<double>((intercept ? 2000 : -12) + random.next_index(26));
  problem.y += (x.array() - x.mean()).cube().matrix() / 100;
  SECTION("nothing") {}
  SECTION("an outlier") { x(1) = 1e5; }
  SECTION("a row of high weight") { problem.weights(1) = 1e20; }
  SECTION("all but two values") { x.tail(4491).setConstant(x(0)); }
  problem.X << x, x.cwiseAbs2(), x.array().cube();  // Exact.
  problem.weights(2) = 0;
  const ExactFit exact = compute_exact_fit(problem, intercept);
  if (is_missing) x(2) = NAN;
  Polynomial<> model({.degree = 3, .fit_intercept = intercept});
  CHECK(compute_max_entry_error(model.fit(x, problem.y, problem.weights).coefficients(),
                                exact.coefficients()) < 1e-13);
  CHECK(compute_relative_error(model.predict(problem.X.col(0)), exact.predict(problem.X)) < 1e-13);
  x(2) = NAN;
  CHECK_THROWS_WITH(model.fit(x, problem.y), contains_text("X(2, 0) is NaN"));
}

TEST_CASE("Polynomial predicts the same in any units and at any offset") {
  const Problem problem = make_random_problem(2, 60, 1);
  const VectorXd x = VectorXd::LinSpaced(60, 0, 59);
  Polynomial<> model({.degree = 5});
  const VectorXd expected = model.fit(x, problem.y).predict(x);
  for (const VectorXd& transformed : {VectorXd(x.array() + 1.76e12), VectorXd(x * 0x1p-150)}) {
    CHECK(compute_relative_error(model.fit(transformed, problem.y).predict(transformed), expected) <
          1e-13);
  }
}

TEST_CASE("Polynomial predicts although a raw coefficient is outside the range of float") {
  const Eigen::VectorXf t = Eigen::VectorXf::LinSpaced(9, 0, 8);
  const Eigen::VectorXf x = t * 0x1p-60F;
  const Eigen::VectorXf y = t.array().cube();
  const auto model = Polynomial<float>({.degree = 3}).fit(x, y);
  CHECK(compute_relative_error(model.predict(x), y) < 1e-7);
  CHECK_THROWS_WITH(model.coefficients(), contains_text("the coefficient of x^3 is outside"));
}

TEST_CASE("Polynomial derivatives are those of the generating cubic") {
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(26, 0, 25);
  const VectorXd years = t + 2000;
  const auto model = Polynomial<>({.degree = 3}).fit(years, 2 * t.cube() - 7 * t.square() + t);
  CHECK(compute_relative_error(model.predict_derivative(years, 0), model.predict(years)) < 1e-15);
  CHECK(compute_relative_error(model.predict_derivative(years),
                               (6 * t.square() - 14 * t + 1).matrix()) < 1e-13);
  CHECK(compute_relative_error(model.predict_derivative(years, 2), (12 * t - 14).matrix()) < 1e-13);
  CHECK(compute_relative_error(model.predict_derivative(years, 3), VectorXd::Constant(26, 12)) <
        1e-13);
  CHECK(model.predict_derivative(years, 4).isZero(0));
  CHECK_THROWS_WITH(model.predict_derivative(years, -1), contains_text("order is -1"));
}

TEST_CASE("Polynomial interpolates at a high degree on skewed x") {
  const Problem problem = make_random_problem(3, 13, 1);
  const VectorXd x = VectorXd::LinSpaced(13, 0, 4).array().exp();
  CHECK(compute_relative_error(Polynomial<>({.degree = 12}).fit(x, problem.y).predict(x),
                               problem.y) < 1e-13);
}

TEST_CASE("Polynomial stops at the degree that the distinct x determine") {
  const Eigen::Vector4d x(0.3, 0.1 + 0.2, 1, 1);
  const auto model = Polynomial<>({.degree = 3}).fit(x, Eigen::Vector4d(1, 3, 8, 10));
  CHECK(model.rank() == 1);
  CHECK(compute_relative_error(model.coefficients(), Eigen::Vector3d(10, 0, 0)) < 1e-14);
  CHECK(Polynomial<>().fit(Eigen::Vector2d(4, 4), Eigen::Vector2d(1, 3)).predict_one(7) == 2);
}

TEST_CASE("Polynomial rejects several features and a degree out of range") {
  const Problem problem = make_random_problem(4, 10, 2);
  CHECK_THROWS_WITH(Polynomial<>().fit(problem.X, problem.y),
                    contains_text("use polynomial_features"));
  CHECK_THROWS_WITH(Polynomial<>({.degree = 1'000'000}), contains_text("degree is 1000000"));
}

TEST_CASE("Polynomial features are in order of increasing degree") {
  const Eigen::RowVector2d x(2, 3);
  CHECK(polynomial_features(x, 3) == Eigen::RowVectorXd{{2, 3, 4, 6, 9, 8, 12, 18, 27}});
  CHECK(polynomial_features(x, 3, {.interactions = false}) ==
        Eigen::RowVectorXd{{2, 3, 4, 9, 8, 27}});
  CHECK_THROWS_WITH(polynomial_features(MatrixXd::Ones(5, 100), 20), contains_text("degree is 20"));
  CHECK_THROWS_WITH(polynomial_features(x * 1e200, 2), contains_text("too large"));
  CHECK_THROWS_WITH(polynomial_features(x * NAN, 2), contains_text("X(0, 0) is NaN"));
}

#if defined(REGRESS_REFERENCE_DIR)
TEST_CASE("Polynomial has 13 digits on the NIST sets, Filip included") {
  for (const NistSet& set : load_nist_sets()) {
    if (set.x.cols() > 1) continue;
    CAPTURE(set.name);
    Polynomial<> model({.degree = set.X.cols(), .fit_intercept = set.has_intercept});
    CHECK(count_correct_digits(model.fit(set.x, set.y), set) >= 13);
    CHECK(compute_relative_error(polynomial_features(set.x, set.X.cols()), set.X) < 2e-16);
  }
}
#endif

}  // namespace regress::test::polynomial_test
