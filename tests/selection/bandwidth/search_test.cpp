#include "regress/selection/bandwidth/search.hpp"

#include "regress/locally_weighted.hpp"
#include "support/catch.hpp"
#include "support/local_fit.hpp"

namespace regress::test::bandwidth_search_test {

using Model = LocallyWeighted<double>;

double compute_sine_error(const Model& model, const MatrixXd& X) {
  return std::sqrt((model.predict(X).array() - X.col(0).array().sin()).square().mean());
}

TEST_CASE("On mcycle, local regression agrees with R and statsmodels") {
  const Problem data = load_dataset("mcycle");
  CHECK_THAT(Model({.bandwidth = 2}).fit(data.X, data.y).predict_one(20),
             WithinAbs(-100.2296, 1e-4));

  // statsmodels does not widen. Widening handles the sparse tail, so it allows a smaller bandwidth.
  CHECK_THAT(Model({.min_neighbors = 1}).fit(data.X, data.y).bandwidths()(0),
             WithinRel(1.476, 0.005));
  const Model model = Model().fit(data.X, data.y);
  CHECK_THAT(model.bandwidths()(0), WithinRel(1.476, 0.1));
  const ErrorCurve curve = model.error_curve();
  Index best = 0;
  curve.errors.minCoeff(&best);
  CHECK(curve.bandwidths(best, 0) == model.bandwidths()(0));
  CHECK(std::is_sorted(curve.bandwidths.col(0).begin(), curve.bandwidths.col(0).end()));

  const Model duplicated =
      Model().fit(data.X.replicate(2, 1).eval(), data.y.replicate(2, 1).eval());
  CHECK(compute_relative_error(duplicated.bandwidths(), model.bandwidths()) < 1e-12);
}

TEST_CASE("The bandwidth search finds the relevant feature, in any units") {
  const Problem data = make_noisy_sine(300, 0.1, 3);
  const Model model = Model().fit(data.X, data.y);
  CHECK(model.bandwidths().tail(2).minCoeff() > 5 * model.bandwidths()(0));
  CHECK(compute_sine_error(model, data.X) < 0.07);

  const Eigen::Vector3d units(1e-150, 1e150, 3);
  const MatrixXd X = data.X * units.asDiagonal();
  const Model rescaled = Model().fit(X, VectorXd(1e100 * data.y));
  CHECK(compute_relative_error(rescaled.bandwidths().cwiseQuotient(units), model.bandwidths()) <
        1e-12);
  CHECK(compute_relative_error(rescaled.predict(X) / 1e100, model.predict(data.X)) < 1e-10);
}

TEST_CASE("On a subsample, the search finds the relevant feature and the noise variance") {
  const Problem data = make_noisy_sine(2000, 0.1, 2);
  const Model model = Model().fit(data.X, data.y);
  CHECK(model.bandwidths()(1) > 5 * model.bandwidths()(0));
  CHECK(compute_sine_error(model, data.X.topRows(200)) < 0.025);
  CHECK_THAT(model.error_curve().errors.minCoeff(), WithinRel(0.1 * 0.1, 0.1));
}

TEST_CASE("The search finds high-frequency structure in one feature among several") {
  Problem data = make_noisy_sine(1500, 0.1, 4);
  const VectorXd truth = (12 * data.X.col(0).array()).sin();
  data.y += truth - data.X.col(0).array().sin().matrix();
  const VectorXd fitted = Model().fit(data.X, data.y).predict(data.X.topRows(200));
  CHECK(std::sqrt((fitted - truth.head(200)).squaredNorm() / 200) < 0.1);
}

TEST_CASE("The search finds one curved feature among many, on few rows") {
  Random random(3);
  const MatrixXd X = MatrixXd::NullaryExpr(380, 20, [&] { return random.next_uniform(); });
  const VectorXd truth = (6 * X.col(0).array()).sin();
  const VectorXd y = truth + 0.1 * draw_normal_matrix(random, 380);
  const VectorXd fitted = Model().fit(X.topRows(180), y.head(180)).predict(X.bottomRows(200));
  CHECK(std::sqrt((fitted - truth.tail(200)).squaredNorm() / 200) <
        0.25);  // A linear fit has 0.45.
}

TEST_CASE("Duplicates of a binary target are separate observations") {
  const auto get_probability = [](double x) { return 0.5 + 0.4 * std::sin(x); };
  Random random(5);
  VectorXd x(4000);
  VectorXd y(4000);
  for (Index i = 0; i < x.size(); ++i) {
    x(i) = std::floor(20 * random.next_uniform());
    y(i) = random.next_uniform() < get_probability(x(i)) ? 1 : 0;
  }
  const Model model = Model().fit(x, y);
  const VectorXd levels = make_grid(20, 0, 19);
  CHECK((model.predict(levels) - levels.unaryExpr(get_probability)).cwiseAbs().maxCoeff() < 0.12);

  const Model duplicated = Model().fit(x.replicate(2, 1).eval(), y.replicate(2, 1).eval());
  CHECK(compute_relative_error(duplicated.error_curve().errors, model.error_curve().errors) <
        1e-12);
}

TEST_CASE("With more features than rows, the chosen fit interpolates") {
  const Problem data = make_random_problem(2, 12, 30);
  const Model model = Model().fit(data.X, data.y);
  CHECK(compute_relative_error(model.predict(data.X), data.y) < 1e-9);
}

TEST_CASE("Widening keeps the held-out error low on skewed x") {
  Random random(3);
  const VectorXd x = draw_normal_matrix(random, 500).array().exp();
  const VectorXd y = (2 * x.array().log()).sin() + 0.3 * draw_normal_matrix(random, 500).array();
  const VectorXd held_out = draw_normal_matrix(random, 4000).array().exp();
  const auto compute_error = [&](const Model& model) {
    return (model.predict(held_out).array() - (2 * held_out.array().log()).sin()).square().mean();
  };
  const Model model = Model().fit(x, y);
  CHECK(compute_error(model) < 0.02);
  CHECK(compute_error(Model({.bandwidth = model.bandwidths()(0)}).fit(x, y)) >
        13 * compute_error(model));
}

TEST_CASE("With robustness iterations, outliers do not affect the search") {
  Problem data = make_noisy_sine(400, 0.1);
  for (Index i = 0; i < 400; i += 25) data.y(i) += 50;
  CHECK(compute_sine_error(Model({.robust_iterations = 3}).fit(data.X, data.y), data.X) < 0.05);
}

TEST_CASE("Leaving out a row that determines a term drops the term") {
  // The lines through the other two rows have the errors 1.5, 1 and 3.
  const Model model = Model({.degree = 2}).fit(VectorXd{{0, 1, 3}}, VectorXd{{0, 7, 18}});
  CHECK_THAT(model.error_curve().errors.maxCoeff(), WithinRel(12.25 / 3, 1e-12));
}

TEST_CASE("A miscoded x does not decide the search") {
  const Problem clean = make_noisy_sine(400, 0.1, GENERATE(1, 3));
  Problem data = clean;
  data.y += data.X.col(0);
  data.X(0, 0) = GENERATE(-999, 1e9);
  const VectorXd truth = clean.X.col(0).array() + clean.X.col(0).array().sin();
  const VectorXd fitted = Model().fit(data.X, data.y).predict(clean.X);
  CHECK(std::sqrt((fitted - truth).squaredNorm() / 400) < 0.07);  // A linear fit has 0.66.
}

TEST_CASE("The default fit reproduces the rows of a steep, noise-free curve") {
  // R's `pressure`: the vapor pressure of mercury.
  const VectorXd temperature = make_grid(19, 0, 360);
  const VectorXd pressure{{2e-4, 0.0012, 0.006, 0.03, 0.09, 0.27, 0.75, 1.85, 4.2, 8.8, 17.3, 32.1,
                           57, 96, 157, 247, 376, 558, 806}};
  const Model model = Model().fit(temperature, pressure);
  CHECK(compute_relative_error(model.predict(temperature), pressure) < 0.002);
  CHECK(model.standard_errors(temperature).allFinite());
}

/// Log-normal features and weights, with one tie in x.
Problem make_skewed_problem(Index row_count, Index feature_count) {
  Random random(17);
  Problem data;
  data.X = (1.5 * draw_normal_matrix(random, row_count, feature_count)).array().exp();
  data.y = (3 * data.X.rowwise().sum()).array().sin() +
           0.3 * draw_normal_matrix(random, row_count).array();
  data.weights = draw_normal_matrix(random, row_count).array().exp();
  data.X.row(6) = data.X.row(5);
  return data;
}

/// The clipped error at `row` of the oracle's fit to `training`, widened to `neighbor_count` rows.
double compute_refit_error(const Problem& training, Index row, const VectorXd& bandwidths,
                           Index neighbor_count) {
  ExtendedVector u = compute_distances(training.X, training.X.row(row), bandwidths);
  const Extended width = std::max(1.0L, select_kth_smallest(u, neighbor_count) / 2);
  for (Extended& distance : u) distance /= width;
  const double prediction = solve_local_fit(training, training.X.row(row), u, Kernel::gaussian, 1);
  const VectorXd& y = training.y;
  const double margin = (y.maxCoeff() - y.minCoeff()) / 4;
  return y(row) - std::clamp(prediction, y.minCoeff() - margin, y.maxCoeff() + margin);
}

TEST_CASE("The error curve equals refits without each row") {
  const Index feature_count = GENERATE(1, 2);
  Problem data = make_skewed_problem(40, feature_count);
  data.weights(5) = 1e9;  // Its leverage rounds to 1.
  const ErrorCurve curve =
      Model({.min_neighbors = 7}).fit(data.X, data.y, data.weights).error_curve();
  REQUIRE(curve.errors.size() > 5);
  for (Index trial = 0; trial < curve.errors.size(); trial += 4 - feature_count) {
    double squares = 0;
    for (Index row = 0; row < data.y.size(); ++row) {
      Problem training = data;
      training.weights(row) = 0;
      const double error = compute_refit_error(training, row, curve.bandwidths.row(trial), 8);
      squares += data.weights(row) * error * error;
    }
    CAPTURE(feature_count, trial);
    CHECK_THAT(curve.errors(trial), WithinRel(squares / data.weights.sum(), 1e-8));
  }
}

TEST_CASE("The leave-block-out error equals refits without each block") {
  const Index gap = GENERATE(2, 80);
  const double bandwidth = GENERATE(0.01, 2.0);
  Problem data = make_noisy_sine(500, 0.3);
  std::sort(data.X.data(), data.X.data() + 500);
  const Model model =
      Model({.bandwidth = bandwidth, .min_neighbors = 2 * gap + 7}).fit(data.X, data.y);
  const std::vector<Index> sites{0, 31, 32, 250, 499};
  double squares = 0;
  for (const Index row : sites) {
    Problem training = data;
    const Index first = std::max<Index>(row - gap, 0);
    training.weights.segment(first, std::min<Index>(row + gap + 1, 500) - first).setZero();
    squares += std::pow(compute_refit_error(training, row, model.bandwidths(), 2 * gap + 7), 2);
  }
  const detail::local::Fit& fit = detail::EstimatorAccess::get_fit(model);
  const detail::local::TrainingData training = fit.get_training_data();
  const double actual = compute_leave_block_out_error(training, fit.get_window(), sites, gap);
  CHECK_THAT(actual * std::pow(training.sites.get_y_scale(), 2), WithinRel(squares / 5, 1e-8));
}

TEST_CASE("The gradient of the leave-one-out error equals its finite differences") {
  const Problem data = make_skewed_problem(60, 3);
  const Model model = Model({.bandwidth = 1, .degree = GENERATE(0, 1), .min_neighbors = 8})
                          .fit(data.X, data.y, data.weights);
  const detail::local::Fit& fit = detail::EstimatorAccess::get_fit(model);
  const auto make_window = [&](Index feature, double factor) {
    std::vector<double> bandwidths{0.7, 1.5, 3};  // Some windows widen, and some do not.
    bandwidths[feature] *= factor;
    return detail::local::Window(fit.get_window().settings, fit.get_window().features, bandwidths);
  };
  detail::local::WindowScorer scorer(fit.get_training_data());
  const VectorXd gradient = scorer.compute_gradients(make_window(0, 1)).rowwise().sum() /
                            fit.get_training_data().sites.get_total_weight();
  const auto compute_error = [&](Index feature, double factor) {
    return scorer.compute_error(make_window(feature, factor), 0).value_or(NAN);
  };
  VectorXd differences(3);
  for (Index j = 0; j < 3; ++j) {
    const double step = 1e-6;
    differences(j) = (compute_error(j, 1 + step) - compute_error(j, 1 - step)) / 2 / step;
  }
  CAPTURE(gradient, differences);
  CHECK(compute_relative_error(gradient, differences) < 1e-3);
}

}  // namespace regress::test::bandwidth_search_test
