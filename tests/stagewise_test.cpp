#include "regress/stagewise.hpp"

#include <cmath>
#include <string>
#include <vector>

#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/hard_cases.hpp"
#include "support/problems.hpp"
#include "support/stagewise_oracle.hpp"

namespace regress::test::stagewise_test {

TEST_CASE("Stagewise takes the steps of its definition, tall and wide", "[stagewise]") {
  const bool wide = GENERATE(false, true);
  const StagewiseOptions options{.step = 0.11,
                                 .steps = 150,
                                 .loss = GENERATE(Loss::squared, Loss::absolute),
                                 .standardize = GENERATE(true, false),
                                 .fit_intercept = GENERATE(true, false)};
  CAPTURE(wide, options.loss, options.standardize, options.fit_intercept);
  Problem data = wide ? make_random_problem(1, 43, 141) : make_random_problem(2, 101, 11);
  data.X.col(1) *= 3;
  const auto model = Stagewise<>(options).fit(data.X, data.y, data.weights);
  const Path<> path = model.path();
  CHECK(compute_relative_error(path.coefficients(), compute_reference_path(data, options)) < 1e-12);
  CHECK(path.parameters() == VectorXd::LinSpaced(150, 1, 150));
  CHECK(path.coefficients().col(149) == model.coefficients());
  CHECK(path.errors().size() == 0);
  CHECK(model.step() == 0.11);
  CHECK(model.steps() == 150);
  CHECK(model.path(50).coefficients().col(1) == path.coefficients().col(99));
  for (const Index step : {0, 70, 149}) {
    const VectorXd residuals = data.y - data.X * path.coefficients().col(step);
    const double intercept = find_best_constant(residuals, data.weights, options.loss);
    CHECK_THAT(path.intercepts()(step), WithinAbs(options.fit_intercept ? intercept : 0, 1e-11));
  }
  const std::string squared_solver = wide ? "cached_gram_stagewise" : "gram_stagewise";
  CHECK(model.get_report() ==
        FitReport{options.loss == Loss::squared ? squared_solver : "residual_stagewise", 150});
}

TEST_CASE("Wide Stagewise reads rows in either layout, and none of weight zero", "[stagewise]") {
  Problem data = make_random_problem(19, 43, 203);
  data.weights(7) = 0;
  const StagewiseOptions options{.step = 0.3, .steps = 150};
  const MatrixXd expected = compute_reference_path(data, options);
  data.X.row(7).fill(std::nan(""));
  const MatrixXd transposed = data.X.transpose();
  Stagewise<> model(options);
  model.fit(data.X, data.y, data.weights);
  CHECK(compute_relative_error(model.path().coefficients(), expected) < 1e-12);
  model.fit(transposed.transpose(), data.y, data.weights);
  CHECK(compute_relative_error(model.path().coefficients(), expected) < 1e-12);
}

TEST_CASE("Stagewise follows its definition when Gram columns are computed on demand",
          "[stagewise]") {
  const Problem data = make_random_problem(20, 12, 1500);  // The Gram matrix exceeds the budget.
  const StagewiseOptions options{.step = 0.5, .steps = 60};
  const auto model = Stagewise<>(options).fit(data.X, data.y, data.weights);
  CHECK(compute_relative_error(model.path().coefficients(), compute_reference_path(data, options)) <
        1e-12);
}

TEST_CASE("Under the absolute loss, outliers move neither slope nor intercept", "[stagewise]") {
  Random random(GENERATE(range(0, 3)));
  const double outlier = GENERATE(1e3, 1e9);
  const VectorXd x = VectorXd::LinSpaced(100, 0, 10);
  VectorXd y = 1 + 2 * x.array() + 0.1 * draw_normal_matrix(random, 100).array();
  const std::vector<Index> order = random.make_permutation(100);
  for (Index k = 0; k < 5; ++k) y(order[k]) += outlier;
  for (const StagewiseOptions& options : {StagewiseOptions{.loss = Loss::absolute, .folds = 3},
                                          {.step = 0.01, .steps = 800, .loss = Loss::absolute}}) {
    const auto model = Stagewise<>(options).fit(x, y);
    CAPTURE(outlier, model.steps());
    CHECK_THAT(model.intercept(), WithinAbs(1, 0.1));
    CHECK_THAT(model.coefficients()(0), WithinAbs(2, 0.02));
    const VectorXd residuals = y - model.predict(x);
    CHECK_THAT(find_best_constant(residuals, VectorXd::Ones(100), Loss::absolute),
               WithinAbs(0, 1e-12));
  }
}

TEST_CASE("Steps that change the sign of few residuals follow the definition", "[stagewise]") {
  Problem data = make_random_problem(13, 301, 5);
  data.X.row(7) *= 5;
  const StagewiseOptions options{.step = 0.02, .steps = 300, .loss = Loss::absolute};
  const auto model = Stagewise<>(options).fit(data.X, data.y, data.weights);
  CHECK(compute_relative_error(model.path().coefficients(), compute_reference_path(data, options)) <
        1e-12);
}

TEST_CASE("Stagewise throws only if rows of negligible weight determine a step", "[stagewise]") {
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  const double low_weight = GENERATE(1e-16, 1e-40, 1e-300);
  CAPTURE(loss, low_weight);
  const auto downweight_after = [&](Problem data, Index row_count) {
    data.weights.tail(data.y.size() - row_count) *= low_weight;
    return data;
  };
  const auto fit = [](const Problem& data, const StagewiseOptions& options) {
    return Stagewise<>(options).fit(data.X, data.y, data.weights).path().coefficients();
  };
  const Problem wide = make_random_problem(14, 16, 300);
  const StagewiseOptions short_path{.step = 0.11, .steps = 20, .loss = loss};
  CHECK(compute_relative_error(fit(downweight_after(wide, 9), short_path),
                               compute_reference_path(downweight_after(wide, 9), short_path)) <
        1e-12);
  Problem duplicated = downweight_after(wide, 9);
  duplicated.X.rightCols(150) = -wide.X.leftCols(150);
  CHECK(compute_relative_error(fit(duplicated, short_path),
                               compute_reference_path(duplicated, short_path)) < 1e-12);
  // Every column fits two rows equally well, and is constant on one.
  CHECK_THROWS_WITH(fit(downweight_after(wide, 2), short_path), contains_text("negligible weight"));
  if (low_weight < 1e-30)
    CHECK_THROWS_WITH(fit(downweight_after(wide, 1), short_path),
                      contains_text("negligible weight"));

  // Three rows are fitted exactly, and the sum of the later steps is negligible.
  const StagewiseOptions long_path{.steps = 1000, .loss = loss};
  const Problem tall = make_random_problem(15, 40, 4);
  for (const Index count : {3, 30}) {
    const Problem leading{tall.X.topRows(count), tall.y.head(count), tall.weights.head(count)};
    CHECK(compute_relative_error(fit(downweight_after(tall, count), long_path),
                                 fit(leading, long_path)) < 1e-9);
  }
}

TEST_CASE("Stagewise accepts exponentially decaying weights and a duplicate column",
          "[stagewise]") {
  Problem data = make_random_problem(17, 90, GENERATE(70, 200));
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  const double decay = GENERATE(0.4, 0.6);
  for (Index i = 0; i < 90; ++i) data.weights(i) = std::pow(decay, i);
  data.X.col(3) = data.X.col(0);
  data.y = 3 * data.X.col(0) - 2 * data.X.col(1) + 0.01 * data.y;
  const StagewiseOptions options{.step = 0.11, .steps = 60, .loss = loss};
  const auto fit = [&](const StagewiseOptions& fit_options) {
    return Stagewise<>(fit_options).fit(data.X, data.y, data.weights);
  };
  try {
    const MatrixXd path = fit(options).path().coefficients();
    CHECK(compute_relative_error(path, compute_reference_path(data, options)) < 1e-12);
    const StagewiseOptions automatic{.loss = options.loss, .folds = 3};
    const VectorXd with_duplicate = fit(automatic).coefficients();
    data.X.col(3).setZero();
    CHECK(compute_relative_error(with_duplicate, fit(automatic).coefficients()) < 1e-9);
  } catch (const InvalidInput& error) {
    // A row with over half of the weight is always the median. Moves can then tie up to the rows
    // of negligible weight, which the weight policy rejects. No other case may throw.
    CHECK((loss == Loss::absolute && decay < 0.5));
    CHECK_THAT(error.what(), contains_text("negligible weight"));
  }
}

TEST_CASE("Stagewise ties go to the first column, minus first, never a constant", "[stagewise]") {
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  Problem data = make_random_problem(3, 60, GENERATE(9, 150));
  data.X.col(0).fill(0.1);
  data.X.col(5) = 7 * data.X.col(2);
  data.X.col(8) = -data.X.col(2);
  data.y += 20 * data.X.col(2);
  const auto model = Stagewise<>({.step = 0.3, .steps = 400, .loss = loss}).fit(data.X, data.y);
  CHECK(model.coefficients()(2) > 10);
  for (const Index j : {0, 5, 8}) CHECK(model.path().coefficients().row(j).isZero(0));

  const Eigen::Vector4d x(1, -1, 1, -1);
  const Eigen::Vector4d y(1, 1, -1, -1);
  const auto tied = Stagewise<>({.step = 0.5, .steps = 1, .loss = loss}).fit(x, y);
  CHECK(tied.coefficients()(0) == -0.5);
}

#if defined(REGRESS_REFERENCE_DIR)
TEST_CASE("Stagewise reproduces the book's figures on abalone", "[stagewise]") {
  Problem data = load_book_dataset("abalone");
  for (auto column : data.X.colwise()) {
    column.array() -= column.mean();
    column /= column.squaredNorm() / static_cast<double>(column.size());
  }
  const auto fit = [&](double step, Index steps) {
    return Stagewise<>({.step = step, .steps = steps, .standardize = false})
        .fit(data.X, data.y)
        .coefficients();
  };
  using Coefficients = Eigen::Vector<double, 8>;
  CHECK(compute_relative_error(fit(0.01, 199),
                               Coefficients{0.04, 0, 0.09, 0.03, 0.31, -0.64, 0, 0.36}) < 1e-14);
  CHECK(compute_relative_error(fit(0.001, 4999), Coefficients{0.044, -0.011, 0.12, 0.022, 2.023,
                                                              -0.963, -0.105, 0.187}) < 1e-14);
}
#endif

TEST_CASE("Stagewise approaches the lars path as the step shrinks", "[stagewise]") {
  const Problem data = load_dataset("diabetes");
  // Each row has an arc length in standardized coefficients, then the coefficients there.
  const MatrixXd lars = read_numbers(REGRESS_SOURCE_DIR "/tests/data/stagewise/lars.csv", 1);
  const MatrixXd centered = data.X.rowwise() - data.X.colwise().mean();
  const VectorXd deviations = (centered.colwise().squaredNorm() / data.X.rows()).cwiseSqrt();
  for (const double step : {0.1, 0.01, 0.001}) {
    for (const auto& knot : lars.rowwise()) {
      const auto steps = static_cast<Index>(std::round(knot(0) / step));
      const auto model = Stagewise<>({.step = step, .steps = steps}).fit(data.X, data.y);
      const VectorXd difference = model.coefficients() - knot.tail(10).transpose();
      CAPTURE(step, knot(0));
      CHECK(difference.cwiseProduct(deviations).cwiseAbs().maxCoeff() < 30 * step);
    }
  }
}

TEST_CASE("Stagewise does not depend on units or offsets", "[stagewise]") {
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  Problem data = GENERATE(make_random_problem(9, 90, 5), make_random_problem(9, 30, 140));
  data.X = (data.X * 1024).array().round() / 1024;  // So that the offset is added exactly.
  const VectorXd expected =
      Stagewise<>({.steps = 120, .loss = loss}).fit(data.X, data.y).predict(data.X);
  data.X.col(0) *= 1e150;
  data.X.col(1) *= 1e-150;
  data.X.rightCols(data.X.cols() - 2).array() += 1e12;
  const auto model = Stagewise<>({.steps = 120, .loss = loss}).fit(data.X, data.y * 1e-100);
  CHECK(compute_relative_error(model.predict(data.X) * 1e100, expected) < 1e-11);
}

TEST_CASE("Stagewise approaches least squares on the hard cases", "[stagewise]") {
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    CAPTURE(hard_case.name);
    const auto& [X, y, weights] = hard_case.problem;
    if (hard_case.name == "widely_spread_weights") {
      CHECK_THROWS_WITH(Stagewise<>().fit(X, y, weights), contains_text("rest on 2 rows"));
    } else if (X.rows() > 2 * X.cols()) {
      const auto exact = Ols<>().fit(X, y, weights);
      const auto model = Stagewise<>().fit(X, y, weights);
      VectorXd residuals = VectorXd::Zero(X.rows());
      VectorXd ols_residuals = residuals;
      for (Index i = 0; i < X.rows(); ++i) {
        if (weights(i) == 0) continue;
        residuals(i) = std::sqrt(weights(i)) * (y(i) - model.predict_one(X.row(i)));
        ols_residuals(i) = std::sqrt(weights(i)) * (y(i) - exact.predict_one(X.row(i)));
      }
      CHECK(residuals.stableNorm() <= 1.5 * ols_residuals.stableNorm());
    }
  }
}

TEST_CASE("Stagewise fits from Moments as from the rows", "[stagewise]") {
  const Problem data = make_random_problem(10, 200, 7);
  Moments<> moments(7);
  moments.add(data.X.topRows(3), data.y.head(3)).add(data.X.bottomRows(197), data.y.tail(197));
  Stagewise<> model({.steps = 300});
  const VectorXd expected = model.fit(data.X, data.y).predict(data.X);
  CHECK(compute_relative_error(model.fit(moments).predict(data.X), expected) < 1e-13);
  CHECK_THROWS_WITH(Stagewise<>().fit(moments), contains_text("give steps"));
  CHECK_THROWS_WITH(Stagewise<>({.steps = 5, .loss = Loss::absolute}).fit(moments),
                    contains_text("needs the rows"));
}

TEST_CASE("Stagewise validates its options and data, and can be cancelled", "[stagewise]") {
  Problem data = make_random_problem(11, 50, 3);
  CHECK_THROWS_WITH(Stagewise<>({.step = 0}), contains_text("step is 0"));
  CHECK_THROWS_WITH(Stagewise<>({.steps = -1}), contains_text("steps is -1"));
  CHECK_THROWS_WITH(Stagewise<>({.steps = Index{1} << 40}), contains_text("steps is"));
  CHECK_THROWS_WITH(Stagewise<>({.step = 1e-12}).fit(data.X, data.y), contains_text("larger step"));
  CHECK_THROWS_AS(
      Stagewise<>({.progress = [](double done) { return done < 0.3; }}).fit(data.X, data.y),
      Cancelled);
  CHECK(Stagewise<>().fit(data.X, VectorXd::Constant(50, 0.1)).steps() == 0);
  CHECK(Stagewise<>().fit(data.X.topRows(1), data.y.head(1)).intercept() == data.y(0));
  data.X(37, 2) = std::nan("");
  CHECK_THROWS_WITH(Stagewise<>().fit(data.X, data.y), contains_text("X(37, 2) is NaN"));
  CHECK_THROWS_WITH(Stagewise<>({.loss = Loss::absolute}).fit(data.X, data.y),
                    contains_text("X(37, 2)"));
}

}  // namespace regress::test::stagewise_test
