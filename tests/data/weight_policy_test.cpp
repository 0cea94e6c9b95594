// Least squares under weights of a very wide range.

#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::weight_policy_test {

TEST_CASE("Graded weights on offset, collinear columns agree with a 120-digit solve") {
  const MatrixXd table =
      read_numbers(REGRESS_SOURCE_DIR "/tests/data/failing-inputs/ols_graded_weights.csv", 1);
  // From mpmath, without columns 7 and 8, which are exact combinations of the others.
  const VectorXd expected{{-971488.22084232105, -1.8376677820178543, -0.26597626627907638,
                           2.0626226100811456, 0.1166728329467817, 0.50299678218325094,
                           -1.6506995898879829, 1.7150878178293446, 0.25020495697403242,
                           -0.72778202457503112}};
  const auto model = Ols<>().fit(table.leftCols(11), table.col(12), table.col(11));
  CHECK(model.aliased() == std::vector<Index>{7, 8});
  const std::vector<Index> kept{0, 1, 2, 3, 4, 5, 6, 9, 10};
  CHECK(compute_relative_error(VectorXd(model.coefficients()(kept)), expected.tail(9)) < 1e-12);
  CHECK_THAT(model.intercept(), WithinRel(expected(0), 1e-12));
}

TEST_CASE("Graded weights keep the exact solution where the rows of high weight are collinear") {
  // Each x occurs twice with equal weight and opposite residuals, so the weighted residuals are
  // orthogonal to X and the generating coefficients are the exact solution.
  Random random(1);
  const auto draw_integer = [&](Index bound) {
    return static_cast<double>(random.next_index(bound));
  };
  for (int trial = 0; trial < 200; ++trial) {
    const Index feature_count = 2 + random.next_index(9);
    const Index pair_count = 4 * feature_count;
    const double decades = 4 + draw_integer(trial % 2 == 0 ? 26 : 60);
    CAPTURE(trial, feature_count, decades);
    const VectorXd slopes =
        VectorXd::NullaryExpr(feature_count, [&] { return 1 + draw_integer(9); });
    const Eigen::RowVectorXd offsets =
        Eigen::RowVectorXd::NullaryExpr(feature_count, [&] { return draw_integer(1'000'000) / 8; });
    MatrixXd X(2 * pair_count, feature_count);
    VectorXd y(X.rows());
    VectorXd weights(X.rows());
    for (Index k = 0; k < pair_count; ++k) {
      Eigen::RowVectorXd x = offsets.array() + draw_integer(8);
      if (k < feature_count) x(k) += 1;
      const double residual = draw_integer(16) / 4;
      X.middleRows(2 * k, 2).rowwise() = x;
      y.segment(2 * k, 2) << x.dot(slopes) + residual, x.dot(slopes) - residual;
      weights.segment(2 * k, 2).setConstant(std::pow(10, decades * random.next_uniform()));
    }
    CHECK(compute_relative_error(Ols<>().fit(X, y, weights).coefficients(), slopes) < 1e-12);
  }
}

}  // namespace regress::test::weight_policy_test
