#include "regress/evaluate/polynomial_features.hpp"

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::polynomial_features_test {

TEMPLATE_TEST_CASE("Polynomial features are exact in every row, for any row count", "", float,
                   double) {
  Random random(1);
  const Index rows = GENERATE(0, 7, 129, 20'003);
  // Integers this small have exact products.
  const Matrix<TestType> X =
      (9 * draw_normal_matrix(random, rows, 2)).array().round().cast<TestType>();
  const auto a = X.col(0).array();
  const auto b = X.col(1).array();
  Matrix<TestType> expected(rows, 9);
  expected << a, b, a * a, a * b, b * b, a * a * a, a * a * b, a * b * b, b * b * b;
  CHECK(polynomial_features(X, 3) == expected);
}

}  // namespace regress::test::polynomial_features_test
