// Standard containers give the same results as Eigen types, through every overload.

#include <array>
#include <list>
#include <mdspan>
#include <span>
#include <vector>

#include "regress/evaluate/cross_validate.hpp"
#include "regress/evaluate/diagnostics.hpp"
#include "regress/evaluate/fit_each.hpp"
#include "regress/evaluate/intervals.hpp"
#include "regress/evaluate/polynomial_features.hpp"
#include "regress/evaluate/summarize.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::containers_test {

std::vector<std::vector<double>> copy_to_rows(const MatrixXd& X) {
  std::vector<std::vector<double>> rows;
  for (Index i = 0; i < X.rows(); ++i) rows.emplace_back(X.row(i).begin(), X.row(i).end());
  return rows;
}

/// The concatenated results of every function.
template <class Features, class Values>
VectorXd collect_results(const Features& X, const Values& y, const Values& weights) {
  std::vector<double> results;
  const auto append = [&](const MatrixXd& values) {
    results.insert(results.end(), values.data(), values.data() + values.size());
  };
  const auto plain = Ols<>().fit(X, y);
  const auto weighted = Ols<>().fit(X, y, weights);
  append(VectorXd{
      {rmse(y, plain.predict(X)), r_squared(y, plain.predict(X), weights), mae(y, weights)}});

  const CrossValidationOptions folds{.folds = 3};
  const auto first_error = [](const auto& truth, const auto& predicted, const auto&...) {
    return truth(0) - predicted(0);
  };
  append(cross_validate(plain, X, y).scores);
  append(cross_validate(plain, X, y, folds).scores);
  append(cross_validate(plain, X, y, {.folds = 4}).scores);
  append(cross_validate(plain, X, y, mae).scores);
  append(cross_validate(plain, X, y, first_error, folds).scores);
  append(cross_validate(plain, X, y, weights).scores);
  append(cross_validate(plain, X, y, weights, first_error, {.folds = 4}).scores);

  append(train_test_split(X, y, {.seed = 1}).X_test);
  append(train_test_split(X, y).y_train);
  append(fit_each(plain, X, X, weights)[1].coefficients());
  append(fit_each(Polynomial<>({.degree = 2}), y, X)[1].coefficients());
  append(polynomial_features(X, 2));
  append(polynomial_features(y, 3));

  const SummaryOptions robust{.covariance = Covariance::hc3};
  append(summarize(plain, X, y).covariance);
  append(summarize(plain, X, y, robust).covariance);
  append(summarize(weighted, X, y, weights).covariance);
  append(summarize(weighted, X, y, weights, {.covariance = Covariance::hc0}).covariance);
  append(diagnose(plain, X, y).cooks_distance);
  append(diagnose(weighted, X, y, weights).cooks_distance);

  const IntervalOptions known{.known_variance = true};
  append(confidence_interval(plain, X).upper);
  append(confidence_interval(plain, X, {.level = 0.5}).upper);
  append(prediction_interval(plain, X, 0.9).upper);
  append(prediction_interval(weighted, X, known).upper);
  append(prediction_interval(weighted, X, weights).upper);
  append(prediction_interval(weighted, X, weights, 0.9).upper);
  append(prediction_interval(weighted, X, weights, known).upper);
  return VectorXd::Map(results.data(), std::ssize(results));
}

TEST_CASE("Evaluation accepts standard containers") {
  const Problem problem = make_random_problem(3, 30, 2);
  const VectorXd expected = collect_results(problem.X, problem.y, problem.weights);
  const std::vector y(problem.y.begin(), problem.y.end());
  const std::vector weights(problem.weights.begin(), problem.weights.end());
  CHECK(compute_relative_error(collect_results(copy_to_rows(problem.X), y, weights), expected) <
        1e-12);
  const std::mdspan<const double, std::dextents<Index, 2>, std::layout_left> X(problem.X.data(), 30,
                                                                               2);
  CHECK(compute_relative_error(collect_results(X, std::span(y), std::span(weights)), expected) <
        1e-12);
}

TEST_CASE("Evaluation takes its scalar type from a container") {
  const std::array truth{1.0F, 2.0F, 3.0F};
  const std::list predicted{1.0F, 2.0F, 6.0F};
  CHECK(mse(truth, predicted) == 3);
  const Split<float> split = train_test_split(truth, predicted, {.test_rows = 1, .shuffle = false});
  CHECK(split.y_test(0) == 6);
  const Matrix<float> powers = polynomial_features(truth, 2);
  CHECK(powers(2, 1) == 9);
}

TEST_CASE("Evaluation names a ragged row, and accepts an empty range of new rows") {
  const Problem problem = make_random_problem(3, 30, 2);
  auto X = copy_to_rows(problem.X);
  const auto model = Ols<>().fit(X, problem.y);
  X[7].pop_back();
  CHECK_THROWS_WITH(cross_validate(model, X, problem.y), contains_text("row 7 has 1 values"));
  CHECK_THROWS_WITH(confidence_interval(model, X), contains_text("row 7 has 1 values"));
  X.clear();
  CHECK(prediction_interval(model, X).upper.size() == 0);
}

}  // namespace regress::test::containers_test
