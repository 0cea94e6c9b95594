#include "regress/evaluate/split.hpp"

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::split_test {

TEST_CASE("A split assigns each row to one set, with its target") {
  const Problem boston = load_dataset("boston");
  const auto split = train_test_split(boston.X, boston.y, {.test_rows = 100});
  REQUIRE(split.X_train.rows() == 406);
  REQUIRE(split.X_test.rows() == 100);
  CHECK(split.X_train == boston.X(split.train_indices, Eigen::indexing::all));
  CHECK(split.X_test == boston.X(split.test_indices, Eigen::indexing::all));
  CHECK(split.y_train == boston.y(split.train_indices));
  CHECK(split.y_test == boston.y(split.test_indices));

  std::vector<int> occurrence_counts(506);
  for (const Index row : split.train_indices) ++occurrence_counts[row];
  for (const Index row : split.test_indices) ++occurrence_counts[row];
  CHECK(occurrence_counts == std::vector<int>(506, 1));

  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> row_major = boston.X;
  CHECK(train_test_split(row_major, boston.y, {.test_rows = 100}).X_test == split.X_test);
}

TEST_CASE("A seed gives the same split on every platform") {
  // From SplitMix64 and a Fisher-Yates shuffle in exact integer arithmetic.
  const Eigen::VectorXf x = Eigen::VectorXf::Zero(10);
  const Split<float> split = train_test_split(x, x, {.test_share = 0.3, .seed = 7});
  CHECK(split.train_indices == std::vector<Index>{9, 5, 8, 6, 1, 2, 4});
  CHECK(split.test_indices == std::vector<Index>{7, 0, 3});
}

TEST_CASE("A split that does not shuffle holds out the last rows") {
  const VectorXd x = VectorXd::Zero(8);
  CHECK(train_test_split(x, x, {.shuffle = false}).test_indices == std::vector<Index>{6, 7});
}

TEST_CASE("A split has a row in each set, and reports invalid options") {
  const VectorXd x = VectorXd::Zero(5);
  CHECK(train_test_split(x, x, {.test_share = 0.01}).y_test.size() == 1);
  CHECK(train_test_split(x, x, {.test_share = 0.99}).y_train.size() == 1);
  CHECK_THROWS_WITH(train_test_split(x, x, {.test_share = 100}), contains_text("set test_rows"));
  CHECK_THROWS_WITH(train_test_split(x, x, {.test_share = NAN}),
                    contains_text("test_share is NaN"));
  CHECK_THROWS_WITH(train_test_split(x, x, {.test_rows = 5}), contains_text("from 1 to 4"));
  CHECK_THROWS_WITH(train_test_split(x, x, {.test_share = 0.5, .test_rows = 1}),
                    contains_text("both set"));
  CHECK_THROWS_WITH(train_test_split(x.head(1), x.head(1)), contains_text("at least 2"));
  CHECK_THROWS_WITH(train_test_split(x, x.head(4)), contains_text("y has 4 values"));
}

TEST_CASE("A large split copies the rows at its indices, from either storage order") {
  const MatrixXd X = VectorXd::LinSpaced(900'003, 0, 900'002).reshaped(300'001, 3);
  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> row_major = X;
  const Split<> split =
      GENERATE(true, false) ? train_test_split(X, X.col(1)) : train_test_split(row_major, X.col(1));
  CHECK((split.X_train == X(split.train_indices, Eigen::indexing::all)));
  CHECK((split.y_test == X.col(1)(split.test_indices)));
}

}  // namespace regress::test::split_test
