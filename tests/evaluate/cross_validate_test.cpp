#include "regress/evaluate/cross_validate.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::cross_validate_test {

/// A `Regressor` from outside the library: it predicts the weighted mean of its training targets.
struct Mean {
  using Scalar = double;
  double mean = 0;

  Mean& fit(const MatrixXd& X, const VectorXd& y) { return fit(X, y, VectorXd::Ones(y.size())); }
  Mean& fit(const MatrixXd& /*X*/, const VectorXd& y, const VectorXd& weights) {
    mean = y.dot(weights) / weights.sum();
    return *this;
  }
  [[nodiscard]] VectorXd predict(const MatrixXd& X) const {
    return VectorXd::Constant(X.rows(), mean);
  }
  [[nodiscard]] double predict_one(const MatrixXd& /*x*/) const { return mean; }
};

TEST_CASE("cross_validate matches manually computed scores", "[cross_validate]") {
  const Eigen::Vector4d y(1, 2, 4, 9);
  const auto unweighted = cross_validate(Mean{}, y, y, {.folds = {7, -2, 7, -2}});
  CHECK(unweighted.fold_of_row == std::vector<Index>{1, 0, 1, 0});
  CHECK(unweighted.predictions == Eigen::Vector4d(5.5, 2.5, 5.5, 2.5));
  CHECK(unweighted.scores == Eigen::Vector2d(21.25, 11.25));
  CHECK(unweighted.mean == 16.25);
  CHECK_THAT(unweighted.standard_error, WithinRel(5.0, 1e-15));

  const Eigen::Vector4d weights(1, 3, 3, 1);
  const auto weighted = cross_validate(Mean{}, y, y, weights, mae, {.folds = {1, 0, 1, 0}});
  CHECK(weighted.scores == Eigen::Vector2d(2.375, 0.875));

  const auto compute_bias = [](const VectorXd& truth, const VectorXd& predicted) {
    return (predicted - truth).mean();
  };
  CHECK(cross_validate(Mean{}, y, y, compute_bias, {.folds = {1, 0, 1, 0}}).scores ==
        Eigen::Vector2d(-3, 3));
}

TEST_CASE("A weighted mean score counts each fold by its total weight", "[cross_validate]") {
  // The folds have weights 2 and 6, predictions 6.5 and 2.5, and mean absolute errors 4 and 4.5.
  const Eigen::Vector4d y(1, 2, 4, 11);
  const Eigen::Vector4d weights = Eigen::Vector4d(1, 3, 1, 3) * GENERATE(1.0, 0x1p-1000, 0x1p1000);
  const auto result = cross_validate(Mean{}, y, y, weights, mae, {.folds = {0, 1, 0, 1}});
  CHECK(result.scores == Eigen::Vector2d(4, 4.5));
  CHECK_THAT(result.mean, WithinRel(4.375, 1e-15));
  CHECK_THAT(result.standard_error, WithinRel(std::sqrt(3.0) / 8, 1e-15));
}

TEST_CASE("The weighted mean of mse is the mse of all the predictions", "[cross_validate]") {
  const Problem problem = make_random_problem(2, 47, 1);
  const VectorXd weights = problem.weights.array().pow(8);
  const auto result = cross_validate(Mean{}, problem.X, problem.y, weights);
  const VectorXd squared_errors = (problem.y - result.predictions).array().square();
  CHECK_THAT(result.mean, WithinRel(weights.dot(squared_errors) / weights.sum(), 1e-14));
}

TEST_CASE("Random folds are balanced, seeded and independent of rows of weight zero",
          "[cross_validate]") {
  Problem data = make_random_problem(1, 53, 2);
  const auto folds = cross_validate(Mean{}, data.X, data.y).fold_of_row;
  for (Index fold = 0; fold < 10; ++fold) {
    const auto size = std::count(folds.begin(), folds.end(), fold);
    CHECK((size == 5 || size == 6));
  }
  CHECK_FALSE(std::equal(folds.begin(), folds.begin() + 10, folds.begin() + 10));
  CHECK(cross_validate(Mean{}, data.X, data.y).fold_of_row == folds);
  CHECK(cross_validate(Mean{}, data.X, data.y, {.seed = 1}).fold_of_row != folds);
  CHECK(cross_validate(Mean{}, data.X, data.y, {.folds = 4}).scores.size() == 4);
  CHECK(cross_validate(Mean{}, data.X.topRows(3), data.y.head(3)).scores.size() == 3);

  data.weights.head(2).setZero();
  data.y(1) = std::nan("");
  const auto padded = cross_validate(Mean{}, data.X, data.y, data.weights);
  CHECK(
      padded.scores ==
      cross_validate(Mean{}, data.X.bottomRows(51), data.y.tail(51), data.weights.tail(51)).scores);
  CHECK(padded.fold_of_row[1] == -1);
}

TEST_CASE("Grouped folds never split a group and balance the rows", "[cross_validate]") {
  const Eigen::VectorXi groups{{5, 9, 5, 2, 5, 9, 5, 7, 3, 9, 2, 3}};
  const VectorXd y = groups.cast<double>();
  const auto folds = cross_validate(Mean{}, y, y, {.folds = group_folds(groups, 3)}).fold_of_row;
  std::set<std::pair<int, Index>> group_fold_pairs;
  for (Index i = 0; i < groups.size(); ++i) group_fold_pairs.emplace(groups(i), folds[i]);
  CHECK(group_fold_pairs.size() == 5);
  for (Index fold = 0; fold < 3; ++fold) CHECK(std::count(folds.begin(), folds.end(), fold) == 4);
  CHECK(cross_validate(Mean{}, y, y, {.folds = group_folds(groups)}).scores.size() == 5);
}

TEST_CASE("Labels of any type make folds in their sorted order", "[cross_validate]") {
  const VectorXd y{{1, 2, 4, 9, 3}};
  const auto assign_folds = [&](const Folds& folds) {
    return cross_validate(Mean{}, y, y, {.folds = folds}).fold_of_row;
  };
  const std::vector<Index> expected{2, 0, 1, 0, 2};
  const std::vector<std::string> names{"yew", "ash", "elm", "ash", "yew"};
  CHECK(assign_folds(names) == expected);
  CHECK(assign_folds(std::vector{9, 1, 4, 1, 9}) == expected);
  CHECK(assign_folds(std::vector{9, 1, 4, 1, 9}) == assign_folds(std::vector{900, -1, 4, -1, 900}));
  CHECK(assign_folds(VectorXd{{2, 1, 1.5, 1, 2}}) == expected);
  CHECK(assign_folds(group_folds(names, 2)) == assign_folds(group_folds(expected, 2)));
  CHECK_THROWS_WITH(group_folds(VectorXd{{0, 1, std::nan("")}}), contains_text("label 2 is NaN"));
}

TEST_CASE("Time-ordered folds train only on earlier rows", "[cross_validate]") {
  const VectorXd y = VectorXd::LinSpaced(8, 0, 7);
  const auto result = cross_validate(Mean{}, y, y, {.folds = time_folds(2)});
  CHECK(result.fold_of_row == std::vector<Index>{-1, -1, -1, -1, 0, 0, 1, 1});
  CHECK(result.predictions.tail(4) == Eigen::Vector4d(1.5, 1.5, 2.5, 2.5));
  CHECK(std::isnan(result.predictions(0)));
}

TEST_CASE("cross_validate reports invalid input, and can be cancelled", "[cross_validate]") {
  VectorXd y = VectorXd::LinSpaced(6, 0, 5);
  const auto validate_with = [&](const Folds& folds) {
    return cross_validate(Mean{}, y, y, {.folds = folds});
  };
  CHECK_THROWS_WITH(validate_with(1), contains_text("folds is 1"));
  CHECK_THROWS_WITH(validate_with(7), contains_text("folds is 7"));
  CHECK_THROWS_WITH(validate_with(time_folds(6)), contains_text("folds is 6"));
  CHECK_THROWS_WITH(validate_with({0, 1, 0}), contains_text("3 labels"));
  CHECK_THROWS_WITH(validate_with({4, 4, 4, 4, 4, 4}),
                    contains_text("too few distinct fold labels"));
  CHECK_THROWS_WITH(validate_with(group_folds(std::vector{0, 0, 1, 1, 2, 2}, 4)),
                    contains_text("this many groups"));
  CHECK_THROWS_AS(
      cross_validate(Mean{}, y, y, {.progress = [](double fraction) { return fraction < 0.5; }}),
      Cancelled);
  y(4) = std::nan("");
  CHECK_THROWS_WITH(validate_with(2), contains_text("X(4, 0) is NaN"));
}

}  // namespace regress::test::cross_validate_test
