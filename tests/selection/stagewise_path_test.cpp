// How stagewise chooses its step and the number of steps.

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/evaluate/metrics.hpp"
#include "regress/lasso.hpp"
#include "regress/ols.hpp"
#include "regress/stagewise.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::stagewise_path_test {

TEST_CASE("Stagewise scores each step as refits on the folds do", "[stagewise]") {
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  const bool is_time_ordered = GENERATE(false, true);
  const Problem data =
      GENERATE(make_random_problem(4, 60, 6, 3), make_random_problem(5, 40, 135, 3));
  const Index rows = data.X.rows();
  std::vector<Index> labels;
  for (Index i = 0; i < rows; ++i) labels.push_back(i * 4 / rows);
  const auto model =
      Stagewise<>({.loss = loss, .folds = is_time_ordered ? time_folds(3) : Folds(labels)})
          .fit(data.X, data.y, data.weights);
  const VectorXd errors = model.path().errors();
  CHECK(errors(model.steps() - 1) == errors.minCoeff());
  CHECK(model.path().coefficients().col(model.steps() - 1) == model.coefficients());

  for (const Index steps : {1, 40, 120}) {
    double total = 0;
    for (Index fold = is_time_ordered ? 1 : 0; fold < 4; ++fold) {
      VectorXd weights = data.weights;
      weights.segment(fold * rows / 4, is_time_ordered ? rows - fold * rows / 4 : rows / 4)
          .setZero();
      const auto refit = Stagewise<>({.steps = steps, .loss = loss}).fit(data.X, data.y, weights);
      const VectorXd magnitudes = (data.y - refit.predict(data.X)).cwiseAbs();
      const VectorXd losses = loss == Loss::squared ? VectorXd(magnitudes.cwiseAbs2()) : magnitudes;
      total += losses.cwiseProduct(data.weights).segment(fold * rows / 4, rows / 4).sum();
    }
    const double held_out = data.weights.tail(is_time_ordered ? rows * 3 / 4 : rows).sum();
    CHECK_THAT(errors(steps - 1), WithinRel(total / held_out, 1e-10));
  }
}

TEST_CASE("An unset step suits any level of noise", "[stagewise]") {
  const double noise = GENERATE(1.0, 1e-2, 1e-4, 1e-6, 1e-9);
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  const Problem data = make_random_problem(6, 600, 8, noise);
  const auto compute_test_error = [&](auto model) {
    model.fit(data.X.topRows(300), data.y.head(300));
    return (model.predict(data.X) - data.y).tail(300).squaredNorm();
  };
  CAPTURE(noise, loss);
  CHECK(compute_test_error(Stagewise<>({.loss = loss})) < 1.1 * compute_test_error(Ols<>()));
}

TEST_CASE("Stagewise does not stop on a plateau", "[stagewise]") {
  // A third of the variance that the first step leaves lies in the difference between two columns.
  Random random(12);
  const VectorXd difference = draw_normal_matrix(random, 400);
  MatrixXd X = draw_normal_matrix(random, 400, 2);
  const VectorXd y = X.col(0) + 0.7 * difference + draw_normal_matrix(random, 400);
  X.col(1) = X.col(0) + 0.005 * difference;
  const auto compute_error = [&](auto model) {
    return (model.fit(X, y).predict(X) - y).squaredNorm();
  };
  CHECK(compute_error(Stagewise<>()) < 1.05 * compute_error(Ols<>()));
  X.col(1) = X.col(0) + 1e-5 * difference;
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  CHECK(compute_error(Stagewise<>({.loss = loss})) < 1.05 * compute_error(Ols<>()));
}

TEST_CASE("Stagewise fits a cubic in raw years, and `steps` reproduces the fit", "[stagewise]") {
  Random random(18);
  const VectorXd years = VectorXd::LinSpaced(60, 1961, 2020);
  const VectorXd t = (years.array() - 1990) / 30;
  const VectorXd truth = 20 * t.array().cube() - 9 * t.array().square() - 12 * t.array();
  const VectorXd y = truth + 0.1 * draw_normal_matrix(random, 60);
  MatrixXd X(60, 4);
  X << years, VectorXd::Ones(60), years.cwiseAbs2(), years.array().cube().matrix();

  const auto model = Stagewise<>({.folds = 60}).fit(X, y);
  CHECK(compute_relative_error(model.coefficients(), Ols<>().fit(X, y).coefficients()) < 1e-9);
  CHECK(model.get_report().solver == "gram_stagewise_with_final_segment");
  CHECK(model.step() <= 0.01 * std::sqrt((y.array() - y.mean()).square().mean()));
  const Path<> path = model.path();
  CHECK(path.coefficients().col(model.steps() - 1) == model.coefficients());
  double leave_one_out = 0;
  for (Index i = 0; i < 60; ++i) {
    const VectorXd weights = VectorXd::Ones(60) - VectorXd::Unit(60, i);
    leave_one_out += std::pow(y(i) - Ols<>().fit(X, y, weights).predict_one(X.row(i)), 2) / 60;
  }
  CHECK_THAT(path.errors()(model.steps() - 1), WithinRel(leave_one_out, 1e-6));

  // Before the final segment, on it, at its end, and past it, where the path stays.
  for (const Index offset : {-40, -5, 0, 1000}) {
    const Index steps = model.steps() + offset;
    const Index point = std::min(steps, path.size()) - 1;
    for (const auto& repeated : {Stagewise<>({.steps = steps}).fit(X, y),
                                 Stagewise<>({.steps = steps}).fit(Moments<>(4).add(X, y))}) {
      CHECK(repeated.steps() == steps);
      CHECK(compute_relative_error(repeated.coefficients(), path.coefficients().col(point)) < 1e-9);
      CHECK_THAT(repeated.intercept(), WithinRel(path.intercepts()(point), 1e-9));
    }
  }
}

TEST_CASE("Passing `steps()` back reproduces a default fit", "[stagewise]") {
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  Problem data = GENERATE(make_random_problem(22, 70, 5), make_random_problem(23, 25, 140),
                          make_random_problem(24, 40, 3, 0));
  if (GENERATE(false, true)) data.X.col(1) = data.X.col(0) + 1e-5 * data.X.col(1);
  const auto model = Stagewise<>({.loss = loss, .folds = 3}).fit(data.X, data.y, data.weights);
  const auto repeated =
      Stagewise<>({.steps = model.steps(), .loss = loss}).fit(data.X, data.y, data.weights);
  CAPTURE(loss, data.X.cols(), model.steps());
  CHECK(compute_relative_error(repeated.predict(data.X), model.predict(data.X)) < 1e-10);
  CHECK(compute_relative_error(repeated.coefficients(), model.coefficients()) < 1e-10);
  CHECK(repeated.steps() == model.steps());
  CHECK_THAT(repeated.step(), WithinRel(model.step(), 1e-12));
}

TEST_CASE("Under the absolute loss a cubic in years is robust to outliers and a duplicate column",
          "[stagewise]") {
  Random random(21);
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(120, -1, 1);
  const Eigen::ArrayXd years = 2005 + 15 * t;
  const VectorXd truth = t + 3 * t.square() + 4 * t.cube();
  VectorXd y = truth + 0.1 * draw_normal_matrix(random, 120);
  MatrixXd X(120, 4);
  X << years, years.square(), years.cube(), years;
  if (GENERATE(false, true)) {
    for (Index i = 0; i < 120; i += 20) y(i) += 1000;
  }
  const VectorXd fitted = Stagewise<>({.loss = Loss::absolute}).fit(X, y).predict(X);
  CHECK(rmse(truth, fitted) < 0.1);  // The noise of one row.
}

TEST_CASE("The path of the absolute loss ends at least absolute deviations", "[stagewise]") {
  Problem data = make_random_problem(GENERATE(range(30, 34)), 25, 1);
  data.y(3) += 50;
  const VectorXd x = data.X;
  // An optimal line passes through two of the points.
  double min_loss = HUGE_VAL;
  for (Index a = 0; a < 25; ++a) {
    for (Index b = 0; b < a; ++b) {
      const double slope = (data.y(a) - data.y(b)) / (x(a) - x(b));
      const VectorXd residuals = data.y.array() - data.y(a) - slope * (x.array() - x(a));
      min_loss = std::min(min_loss, residuals.cwiseAbs().dot(data.weights));
    }
  }
  const auto model =
      Stagewise<>({.steps = 2000, .loss = Loss::absolute}).fit(x, data.y, data.weights);
  CHECK_THAT((data.y - model.predict(x)).cwiseAbs().dot(data.weights), WithinRel(min_loss, 1e-3));
  CHECK_THAT(model.path().intercepts()(1990), WithinRel(model.intercept(), 1e-12));
}

TEMPLATE_TEST_CASE("The search finds a cubic in years, on few rows or under much noise",
                   "[stagewise][lasso]", Stagewise<>, Lasso<>) {
  const Index rows = GENERATE(12, 26, 3000);
  Random random(20);
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(rows, -1, 1);
  const Eigen::ArrayXd years = 2005 + 15 * t;
  // On the most rows, the cubic term is 6% of the noise.
  const VectorXd truth = 5 * t + (rows < 3000 ? 26 : 0.64) * (2.5 * t.cube() - 1.5 * t);
  const VectorXd y = truth + draw_normal_matrix(random, rows);
  MatrixXd X(rows, 3);
  X << years, years.square(), years.cube();
  CAPTURE(rows);
  CHECK((TestType().fit(X, y).predict(X) - truth).norm() <
        1.5 * (Ols<>().fit(X, y).predict(X) - truth).norm());
}

TEST_CASE("The absolute loss fits wide data whose target is mostly constant", "[stagewise]") {
  Problem data = make_random_problem(25, 30, 35);
  for (Index i = 0; i < 30; ++i) data.X(i, 7) = i % 3 == 0 ? 1 : 0;
  const VectorXd y = 5 * data.X.col(7) + 1e-7 * data.y;
  const auto model = Stagewise<>({.loss = Loss::absolute, .folds = 5}).fit(data.X, y);
  CHECK_THAT(model.coefficients()(7), WithinAbs(5, 1e-4));
}

TEST_CASE("An unset step starts at 1% of y's deviation and reports its last size", "[stagewise]") {
  const Eigen::Vector4d x(4, -4, 4, -4);
  const Eigen::Vector4d y(5, -1, 1, -5);  // 0.75 x and a remainder, with a variance of 13.
  const double first = 0.01 * std::sqrt(13);
  CHECK_THAT(Stagewise<>({.steps = 1}).fit(x, y).step(), WithinRel(first, 1e-15));
  const auto raw = Stagewise<>({.steps = 90, .standardize = false}).fit(x, y);
  const VectorXd slopes = raw.path().coefficients().transpose();
  CHECK_THAT(slopes(0), WithinRel(first / 4, 1e-15));
  CHECK_THAT(raw.step(), WithinRel(std::abs(slopes(89) - slopes(88)), 1e-6));
  CHECK_THAT(slopes(89), WithinAbs(0.75, first / 400));
}

TEST_CASE("Stagewise stops early on noise, and earlier by the one-standard-error rule",
          "[stagewise]") {
  Problem data = make_random_problem(7, 80, 200);
  Random random(8);
  data.y = 4 * data.X.col(3) - 3 * data.X.col(150) + draw_normal_matrix(random, 80);
  const auto best = Stagewise<>().fit(data.X, data.y);
  CHECK_THAT(best.coefficients()(3), WithinAbs(4, 0.6));
  CHECK_THAT(best.coefficients()(150), WithinAbs(-3, 0.6));
  CHECK((best.coefficients().array() != 0).count() < 40);
  CHECK(Stagewise<>({.one_standard_error = true}).fit(data.X, data.y).steps() < best.steps());
  CHECK(Stagewise<>({.seed = 1}).fit(data.X, data.y).path().errors()(9) != best.path().errors()(9));
}

}  // namespace regress::test::stagewise_path_test
