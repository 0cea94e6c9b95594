// Integers that the scalar type represents exactly have no rounding error, at any offset.

#include "regress/gradient_descent.hpp"
#include "regress/lasso.hpp"
#include "regress/ols.hpp"
#include "regress/polynomial.hpp"
#include "regress/ridge.hpp"
#include "regress/stagewise.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::exact_columns_test {

template <class Scalar>
constexpr Scalar offset = std::same_as<Scalar, float> ? Scalar(4e6) : Scalar(4e15);

TEMPLATE_TEST_CASE("Consecutive integers at a large offset determine a slope", "", float, double) {
  const Vector<TestType> y{{0, 2, 4}};
  const Vector<TestType> x = y.array() / 2 + offset<TestType>;
  Moments<TestType> by_row(1);
  for (Index i = 0; i < 3; ++i) by_row.add(x.row(i), y.row(i));
  const auto check_slope = [&](auto model) {
    CHECK_THAT(double{model.fit(x, y).coefficients()(0)}, WithinRel(2, 1e-6));
    CHECK_THAT(double{model.predict_one(x(2))}, WithinRel(4, 1e-6));
    CHECK_THAT(double{model.fit(by_row).coefficients()(0)}, WithinRel(2, 1e-6));
  };
  check_slope(Ols<TestType>());
  check_slope(Ridge<TestType>({.lambda = 1e-9}));
  check_slope(Lasso<TestType>({.lambda = 1e-9}));
  check_slope(Stagewise<TestType>({.step = 0.25, .steps = 8, .standardize = false}));
  check_slope(GradientDescent<TestType>());

  const auto parabola = Polynomial<TestType>().fit(x, y.cwiseAbs2());
  CHECK(parabola.rank() == 2);
  CHECK_THAT(double{parabola.predict_one(x(2) + 1)}, WithinRel(36, 1e-6));
}

TEMPLATE_TEST_CASE("Integer columns are aliased only if they are exactly dependent", "", float,
                   double) {
  Matrix<TestType> X{{0, 0, 0, 0}, {5, 5, 10, 0}, {9, 8, 17, 0}, {2, 2, 4, 0}, {7, 7, 14, 0}};
  const Vector<TestType> y = 3 * X.col(0) - X.col(1);
  X.array() += offset<TestType>;
  const auto model = Ols<TestType>().fit(X, y);
  CHECK(model.aliased() == std::vector<Index>{2, 3});
  CHECK(compute_relative_error(model.coefficients(), Eigen::Vector4d(3, -1, 0, 0)) < 1e-7);
}

TEST_CASE("Floats beyond 2^24, and columns with a fraction, still have rounding error") {
  const Eigen::Vector3f y(0, 2, 4);
  CHECK(Ols<float>().fit(Eigen::Vector3f(0x1p30F, 0x1p30F + 128, 0x1p30F), y).rank() == 0);
  const Eigen::Vector3f x(4e6F, 4e6F + 0.25F, 4e6F);
  CHECK(Ols<float>().fit(x, y).rank() == 0);
  Moments<float> moments(1);
  for (Index i = 0; i < 3; ++i) moments.add(x.row(i), y.row(i));
  CHECK(Ols<float>().fit(moments).rank() == 0);
}

TEST_CASE("Lasso ignores a column that is constant up to rounding, at any column count") {
  Problem problem = make_random_problem(1, 1000, GENERATE(20, 200));
  const double mean = problem.y.mean();
  problem.X.col(3) = problem.y.unaryExpr([&](double y) { return y > mean ? 0.1 + 0.2 : 0.3; });
  CHECK(Lasso<>({.lambda = 0.01}).fit(problem.X, problem.y).coefficients()(3) == 0);
}

}  // namespace regress::test::exact_columns_test
