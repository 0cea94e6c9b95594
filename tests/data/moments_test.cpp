#include "regress/data/moments.hpp"

#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/oracle.hpp"

namespace regress::test::moments_test {

/// Compares with the two-pass algorithm.
template <class Scalar>
void check_summary(const Moments<Scalar>& moments, const Problem& problem) {
  MatrixXd Z(problem.X.rows(), problem.X.cols() + 1);
  Z << problem.X, problem.y;
  const double total_weight = problem.weights.sum();
  const VectorXd means = Z.transpose() * problem.weights / total_weight;
  Z.rowwise() -= means.transpose();
  const MatrixXd weighted = problem.weights.asDiagonal() * Z / total_weight;
  CHECK_THAT(moments.total_weight(), WithinRel(total_weight, 1e-13));
  CHECK(compute_relative_error(moments.means(), means) < 1e-13);
  CHECK(compute_relative_error(moments.covariance(), weighted.transpose() * Z) < 1e-13);
}

TEMPLATE_TEST_CASE("Moments is accurate at odd sizes, in every layout", "", double, float) {
  for (const Index feature_count : {1, 2, 3, 6, 7, 8, 15, 22, 23, 25, 33, 200}) {
    for (const Index row_count : {2, 7, 65, 129, 257, 1031}) {
      CAPTURE(feature_count, row_count);
      Problem problem = make_random_problem(row_count + feature_count, row_count, feature_count);
      const Matrix<TestType> X = problem.X.cast<TestType>();
      const Vector<TestType> y = problem.y.cast<TestType>();
      const Vector<TestType> weights = problem.weights.cast<TestType>();
      problem = {X.template cast<double>(), y.template cast<double>(),
                 weights.template cast<double>()};
      const Eigen::Matrix<TestType, -1, -1, Eigen::RowMajor> row_major = X;
      Matrix<TestType> storage = Matrix<TestType>::Constant(2 * row_count, feature_count, NAN);
      Eigen::Map<Matrix<TestType>, 0, Eigen::Stride<-1, -1>> strided(
          storage.data(), row_count, feature_count, {2 * row_count, 2});
      strided = X;

      check_summary(Moments<TestType>(feature_count).add(X, y, weights), problem);
      check_summary(Moments<TestType>(feature_count).add(row_major, y, weights), problem);
      problem.weights.setOnes();
      check_summary(Moments<TestType>(feature_count).add(X, y), problem);
      check_summary(Moments<TestType>(feature_count).add(strided, y), problem);
    }
  }
}

TEST_CASE("Moments is accurate when the rows are split among threads") {
  const Problem problem = make_random_problem(1, 40'003, GENERATE(1, 11, 30, 31));
  check_summary(Moments<>(problem.X.cols()).add(problem.X, problem.y, problem.weights), problem);
}

TEST_CASE("Moments is accurate and counts every row when rows are added one at a time") {
  Problem problem = make_random_problem(4, 1200, 3);
  Moments<> moments(3);
  for (Index row_count = 1; row_count <= 1200; ++row_count) {
    CHECK_THROWS_WITH(moments.add(problem.X.row(0) * NAN, problem.y.head(1)),
                      contains_text("X(0, 0) is NaN"));
    moments.add(problem.X.row(0) * NAN, problem.y.head(1), VectorXd::Zero(1));
    moments.add(problem.X.row(row_count - 1), problem.y.row(row_count - 1),
                problem.weights.row(row_count - 1));
    REQUIRE(moments.rows() == row_count);
    if (row_count % 57 == 0)
      check_summary(moments, {problem.X.topRows(row_count), problem.y.head(row_count),
                              problem.weights.head(row_count)});
  }
}

TEST_CASE("Moments gives the batch fit however the rows are chunked and merged") {
  Random random(2);
  for (int trial = 0; trial < 30; ++trial) {
    CAPTURE(trial);
    Problem problem = make_random_problem(trial, 900, 4);
    problem.X.col(0) = VectorXd::LinSpaced(900, 1.7e9, 1.7e9 + 899);
    problem.X.col(1).head(400).setZero();
    problem.X.col(1) *= trial % 2 == 0 ? 1e-160 : 1;
    problem.X.col(3) = problem.X.col(2) + (trial % 3 == 0 ? 1e-6 : 1) * problem.X.col(3);
    problem.weights.tail(300) *= 1e6;
    std::array<Moments<>, 3> parts{Moments<>(4), Moments<>(4), Moments<>(4)};
    for (Index first_row = 0, count = 0; first_row < 900; first_row += count) {
      count = std::min(900 - first_row, random.next_index(trial < 10 ? 4 : 300));
      parts[random.next_index(3)].add(problem.X.middleRows(first_row, count),
                                      problem.y.segment(first_row, count),
                                      problem.weights.segment(first_row, count));
    }
    const Moments<> merged = Moments<>(4) + parts[0] + (parts[1] + parts[2]);
    CHECK(merged.rows() == 900);
    CHECK(compute_relative_error(Ols<>().fit(merged).predict(problem.X),
                                 compute_exact_fit(problem).predict(problem.X)) < 1e-13);
  }
}

TEST_CASE("Moments is unchanged by input that it rejects") {
  Problem problem = make_random_problem(3, 100, 2);
  Moments<> moments(2);
  CHECK_THROWS_WITH(Ols<>().fit(moments), contains_text("moments has no rows"));
  const MatrixXd before = moments.add(problem.X, problem.y).covariance();
  CHECK_THROWS_WITH(moments.add(problem.X.col(0), problem.y),
                    contains_text("X has 1 features and the summary has 2"));
  CHECK_THROWS_AS(moments += Moments<>(3), InvalidInput);
  CHECK_THROWS_WITH(moments.add(problem.X, problem.y, -problem.weights),
                    contains_text("weights(0)"));
  problem.y(99) = INFINITY;
  CHECK_THROWS_WITH(moments.add(problem.X, problem.y), contains_text("y(99) is inf"));
  moments.add(problem.X, problem.y, VectorXd::Zero(100));
  CHECK(moments.rows() == 100);
  CHECK(moments.covariance() == before);
  CHECK_THROWS_WITH(Moments<>(1'000'000), contains_text("features is 1000000"));
}

TEST_CASE("Moments accepts standard containers, and records a ragged chunk as a failed add") {
  using Rows = std::vector<std::vector<double>>;
  const std::vector<double> y{1, 5};
  Moments<> moments(2);
  moments.add(Rows{{1, 2}, {3, 6}}, y).add(Rows{{1, 2}, {3, 6}}, y, std::array{0.0, 2.0});
  moments.add(Rows{}, std::vector<double>{});
  CHECK(compute_relative_error(moments.means(), Eigen::Vector3d(2.5, 5, 4)) < 1e-15);
  CHECK(!moments.refusal());
  CHECK_THROWS_WITH(moments.add(Rows{{1, 2}, {3}}, y), contains_text("row 1 has 1 values"));
  CHECK(moments.rows() == 3);
  REQUIRE(moments.refusal());
  CHECK_THROWS_WITH(std::rethrow_exception(moments.refusal()), contains_text("row 1 has"));
}

TEST_CASE("The source of a move assignment is an empty Moments") {
  const Problem problem = make_random_problem(1, 20, 2);
  Moments<> total = Moments<>(2).add(problem.X, problem.y);
  Moments<> chunk = Moments<>(2).add(problem.X.topRows(5), problem.y.head(5));
  total = std::move(chunk);
  CHECK(total.rows() == 5);
  chunk.add(problem.X, problem.y);  // NOLINT(*-use-after-move)
  CHECK(chunk.rows() == 20);
  CHECK(compute_relative_error(chunk.means().head(2).transpose(), problem.X.colwise().mean()) <
        1e-14);
}

}  // namespace regress::test::moments_test
