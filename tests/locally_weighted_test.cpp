#include "regress/locally_weighted.hpp"

#include "support/catch.hpp"
#include "support/hard_cases.hpp"
#include "support/local_fit.hpp"

namespace regress::test::locally_weighted_test {

using Model = LocallyWeighted<double>;

#if defined(REGRESS_REFERENCE_DIR)
TEST_CASE("Local regression reproduces the book's figures") {
  const Problem ex0 = load_book_dataset("ex0");
  const Problem abalone = load_book_dataset("abalone");
  const auto predict_first_row = [&](double bandwidth) {
    Model model({.bandwidth = bandwidth, .fit_intercept = false});
    return model.fit(ex0.X, ex0.y).predict_one(ex0.X.row(0));
  };
  const auto compute_rss = [&](double bandwidth, Index first) {
    Model model({.bandwidth = bandwidth, .fit_intercept = false});
    model.fit(abalone.X.topRows(99), abalone.y.head(99));
    return (model.predict(abalone.X.middleRows(first, 99)) - abalone.y.segment(first, 99))
        .squaredNorm();
  };
  CHECK_THAT(predict_first_row(1), WithinAbs(3.12204471, 1e-8));
  CHECK_THAT(predict_first_row(0.001), WithinAbs(3.20175729, 1e-8));
  CHECK_THAT(compute_rss(1, 0), WithinAbs(429.89056187, 1e-8));
  CHECK_THAT(compute_rss(1, 100), WithinAbs(573.52614419, 1e-8));
  CHECK_THAT(compute_rss(10, 0), WithinAbs(549.11817088, 1e-8));
  CHECK_THAT(compute_rss(10, 100), WithinAbs(517.57119054, 1e-8));
  CHECK_THAT(compute_rss(0.1, 0), WithinAbs(56.78284474, 1e-8));
  CHECK_THAT(compute_rss(0.1, 100), WithinAbs(53680.9306, 1e-4));
}
#endif

TEST_CASE("Local regression passes its hard cases") {
  for (const HardCase& hard_case : load_hard_cases("local")) {
    hard_case.check(Model({.bandwidth = hard_case.get_option("bandwidth")})
                        .fit(hard_case.problem.X, hard_case.problem.y));
  }
}

TEST_CASE("A span agrees with R's lowess and loess") {
  const auto is_close = [](const VectorXd& actual, const VectorXd& expected) {
    return compute_relative_error(actual, expected) < 1e-7;
  };
  const MatrixXd one = read_numbers(REGRESS_SOURCE_DIR "/tests/data/local/one_feature.csv", 1);
  const VectorXd x = one.col(0);
  const VectorXd w = one.col(1);
  VectorXd y = one.col(2);
  CHECK(is_close(Model({.span = 0.2, .robust_iterations = 3}).fit(x, y).predict(x), one.col(3)));
  CHECK(is_close(Model({.span = 0.3, .degree = 0}).fit(x, y).predict(x), one.col(4)));
  CHECK(is_close(Model({.span = 0.3, .degree = 2}).fit(x, y).predict(x), one.col(5)));
  CHECK(is_close(Model({.span = 0.4, .degree = 2, .robust_iterations = 3}).fit(x, y, w).predict(x),
                 one.col(6)));
  CHECK(is_close(Model({.span = 0.3, .degree = 2}).fit(x, y).standard_errors(x), one.col(7)));
  CHECK(is_close(Model({.span = 0.3, .degree = 2}).fit(x, y, w).standard_errors(x), one.col(8)));

  const MatrixXd three = read_numbers(REGRESS_SOURCE_DIR "/tests/data/local/three_features.csv", 1);
  const MatrixXd X = three.leftCols(3);
  y = three.col(3);
  CHECK(is_close(Model({.span = 0.25}).fit(X, y).predict(X), three.col(4)));
  CHECK(is_close(Model({.span = 0.6, .degree = 2}).fit(X, y).predict(X), three.col(5)));
  CHECK(is_close(Model({.span = 0.5, .robust_iterations = 3}).fit(X, y).predict(X), three.col(6)));
  CHECK(is_close(Model({.span = 0.25}).fit(X, y).standard_errors(X), three.col(7)));
}

TEST_CASE("Robust standard errors ignore outliers and match those of a clean fit") {
  Problem data = make_noisy_sine(2000, 0.1);
  const VectorXd x = make_grid(9, 1, 9);
  const VectorXd plain = Model({.span = 0.05}).fit(data.X, data.y).standard_errors(x);
  for (Index i = 0; i < 2000; i += 100) data.y(i) += 50;
  const Model robust = Model({.span = 0.05, .robust_iterations = 4}).fit(data.X, data.y);
  CHECK_THAT(robust.standard_errors(x).mean() / plain.mean(), WithinAbs(1.04, 0.04));
}

TEST_CASE("Robustness iterations stop when the median residual is zero") {
  const VectorXd x = make_grid(100, 0, 9.9);
  VectorXd y = 3 * x;
  y(50) += 10;
  CHECK(Model({.span = 0.1, .robust_iterations = 3}).fit(x, y).predict(x) ==
        Model({.span = 0.1}).fit(x, y).predict(x));
}

TEST_CASE("Rows that robustness rejects are used where there are no others") {
  Problem data = make_noisy_sine(200, 0.1);
  data.X.topRows(2).setConstant(50);
  data.y.head(2) << -10, 30;
  Model model({.bandwidth = 1, .kernel = Kernel::tricube, .robust_iterations = 2});
  CHECK_THAT(model.fit(data.X, data.y).predict_one(50), WithinAbs(10, 1e-12));
}

TEST_CASE("Slopes are the gradient of a polynomial of the fitted degree") {
  const double bandwidth = GENERATE(0.1, 2.0);
  const MatrixXd X = make_noisy_sine(200, 0, 2).X * Eigen::Vector2d(1, 3).asDiagonal();
  const auto a = X.col(0).array();
  const auto b = X.col(1).array();
  MatrixXd gradient(200, 2);
  gradient << 2 * a - 3 * b, 5 - 3 * a;
  Model model({.bandwidths = {bandwidth, 3 * bandwidth}, .degree = 2});
  CHECK(compute_relative_error(model.fit(X, VectorXd(a * a - 3 * a * b + 5 * b)).slopes(X),
                               gradient) < 1e-8);

  model = Model({.bandwidth = bandwidth / 10, .degree = 2}).fit(X.col(0), VectorXd(a * a));
  CHECK(compute_relative_error(model.slopes(X.col(0)), 2 * X.col(0)) < 1e-8);
}

TEST_CASE("Without an intercept the local polynomial passes through the origin") {
  const Problem data = make_noisy_sine(500, 0.1);
  const Eigen::ArrayXd x = data.X.array();
  const Eigen::ArrayXd weights = (-(x - 4).square() / 2).exp();
  CHECK_THAT(Model({.bandwidth = 1, .fit_intercept = false}).fit(data.X, data.y).predict_one(4),
             WithinRel(4 * (weights * x * data.y.array()).sum() / (weights * x * x).sum(), 1e-11));
}

TEST_CASE("A column of ones acts as the intercept, even with timestamps") {
  const Problem data = make_noisy_sine(200, 0.1);
  MatrixXd X(200, 2);
  X << VectorXd::Ones(200), data.X.array() + 1.7e9;
  const VectorXd expected = Model({.bandwidth = 0.02}).fit(X.col(1), data.y).predict(X.col(1));
  Model model({.bandwidth = 0.02, .fit_intercept = false});
  CHECK(compute_relative_error(model.fit(X, data.y).predict(X), expected) < 1e-11);

  // The fit is still linear in both columns.
  X.col(1) = data.X;
  model = Model({.bandwidth = 1, .fit_intercept = false}).fit(X, data.y);
  X.col(0).setConstant(1.5);
  CHECK(compute_relative_error(model.slopes(X).cwiseProduct(X).rowwise().sum(), model.predict(X)) <
        1e-11);
}

TEST_CASE("With a tiny bandwidth or a distant query, a local line interpolates the two nearest x") {
  const VectorXd x{{0, 1, 1, 2, 4}};
  const VectorXd y{{5, 1, 3, 7, 8}};
  const Model model = Model({.bandwidth = GENERATE(1e-2, 1e-9, 1e-300)}).fit(x, y);
  CHECK(compute_relative_error(model.predict(VectorXd{{1, 0.25, 3.9, -10}}),
                               VectorXd{{2, 4.25, 7.95, 35}}) < 1e-13);
  CHECK_THAT(model.predict_one(1e12), WithinRel(5e11 + 6, 1e-13));
}

TEST_CASE("An aliased term is dropped") {
  const Problem data = make_noisy_sine(200, 0.1);
  const int degree = GENERATE(1, 2);
  const VectorXd x = make_grid(20, 0, 10);
  const VectorXd expected =
      Model({.bandwidth = 1, .degree = degree}).fit(data.X, data.y).predict(x);
  Model model({.bandwidth = 1, .degree = degree});
  MatrixXd X(200, 2);
  MatrixXd queries(20, 2);
  queries << x, VectorXd::Constant(20, 0.3);
  queries.col(1).head(10).array() += 0.5;

  SECTION("constant everywhere, up to rounding") {
    X << data.X, Eigen::Vector2d(0.3, 0.1 + 0.2).replicate(100, 1);
    CHECK(compute_relative_error(model.fit(X, data.y).predict(queries), expected) < 1e-11);
    CHECK(model.slopes(queries).col(1).isZero());
    CHECK(compute_relative_error(Model().fit(X, data.y).predict(queries),
                                 Model().fit(data.X, data.y).predict(x)) < 0.02);
  }
  SECTION("constant near the query, up to rounding") {
    X.resize(400, 2);
    X << data.X, Eigen::Vector2d(0.3, 0.1 + 0.2).replicate(100, 1), data.X,
        make_grid(200, 100, 110);
    model.fit(X, data.y.replicate(2, 1).eval());
    CHECK(compute_relative_error(model.predict(queries), expected) < 1e-11);
  }
  SECTION("a copy of another feature") {
    X << data.X, data.X.array() * 0.75 + 0.1;
    queries << x, x.array() * 0.75 + 0.1;
    model = Model({.bandwidth = 1.25, .degree = degree});
    CHECK(compute_relative_error(model.fit(X, data.y).predict(queries), expected) < 1e-11);
  }
}

TEST_CASE("A copied feature has slope 0") {
  const Problem data = make_noisy_sine(100, 0.1);
  const MatrixXd X = data.X.replicate(1, 2);
  Model model({.span = 0.3});
  MatrixXd expected(100, 2);
  expected << model.fit(data.X, data.y).slopes(data.X), VectorXd::Zero(100);
  CHECK(compute_relative_error(model.fit(X, data.y).slopes(X), expected) < 1e-11);
}

TEST_CASE("Rows of high weight that nearly tie in one feature lose no accuracy") {
  const MatrixXd X{{0, 0}, {1e-11, 1}, {3, 0.2}};
  const VectorXd y = (X * Eigen::Vector2d(0.7, 0.3)).array() + 1;
  CHECK_THAT(Model({.bandwidth = 0.05}).fit(X, y).predict_one(Eigen::Vector2d(0.3, 0.4)),
             WithinRel(1.33, 1e-13));
}

TEST_CASE("A span counts duplicate rows") {
  const Problem data = make_noisy_sine(100, 0.1);
  Model model({.span = 0.2});
  const VectorXd expected = model.fit(data.X, data.y).predict(data.X);
  model.fit(data.X.replicate(2, 1).eval(), data.y.replicate(2, 1).eval());
  CHECK(compute_relative_error(model.predict(data.X), expected) < 1e-12);
}

TEST_CASE("Values of x that differ only by rounding give no slope and no curvature") {
  const VectorXd x{{0.3, 0.1 + 0.2, 1.3, std::nextafter(1.3, 2)}};
  const VectorXd y{{1, 3, 5, 9}};
  const int degree = GENERATE(1, 2);
  const Model model = Model({.bandwidth = GENERATE(0.01, 1.0), .degree = degree}).fit(x, y);
  CHECK(compute_relative_error(model.predict(VectorXd{{0.35, 0.8, 1.2}}),
                               VectorXd{{2.25, 4.5, 6.5}}) < 1e-10);
}

TEST_CASE("Where ties fill a span, the tied rows are averaged") {
  const VectorXd x{{1, 1, 1, 2, 2, 2}};
  const VectorXd y{{1, 2, 6, 4, 5, 6}};
  const Model model = Model({.span = 0.5}).fit(x, y);
  CHECK(compute_relative_error(model.predict(VectorXd{{2, 1, 1.2, 1.5}}), VectorXd{{5, 3, 3, 4}}) <
        1e-13);
}

TEST_CASE("With one row or one x, local regression predicts the mean") {
  CHECK(Model().fit(VectorXd{{3.0}}, VectorXd{{7.0}}).predict_one(9) == 7);
  CHECK_THAT(Model().fit(VectorXd{{3, 3, 3}}, VectorXd{{1, 2, 6}}).predict_one(9),
             WithinAbs(3, 1e-14));
}

TEST_CASE("A float fit of degree 2 equals the double fit of the same values") {
  const MatrixXd table =
      read_numbers(REGRESS_SOURCE_DIR "/tests/data/failing-inputs/local_float_weights.csv", 1);
  const Eigen::MatrixXf values = table.cast<float>();
  const Eigen::MatrixXf X = values.leftCols(3);
  const Model::Options options{.bandwidth = 0.5, .degree = 2};
  const Eigen::VectorXf actual =
      LocallyWeighted<float>(options).fit(X, values.col(4), values.col(3)).predict(X);
  CHECK_THAT(actual(138), WithinAbs(0.854747, 1e-6));
  const MatrixXd widened_X = table.leftCols(3);
  CHECK(compute_relative_error(
            actual, Model(options).fit(widened_X, table.col(4), table.col(3)).predict(widened_X)) <
        1e-6);
}

TEST_CASE("Float fits of correlated features with graded weights equal double fits") {
  Random random(GENERATE(1, 2, 3));
  const int degree = GENERATE(1, 2);
  const Index feature_count = degree == 1 ? 8 : 3;
  MatrixXd values = 0.07 * draw_normal_matrix(random, 60, feature_count).array() + 40;
  values.colwise() += VectorXd(draw_normal_matrix(random, 60));
  const Eigen::MatrixXf X = values.cast<float>();
  const Eigen::VectorXf y = draw_normal_matrix(random, 60).cast<float>();
  const Eigen::VectorXf weights = (10 * draw_normal_matrix(random, 60)).array().exp().cast<float>();
  const Model::Options options{.bandwidth = 0.5, .degree = degree};
  values = X.cast<double>();
  const VectorXd expected =
      Model(options).fit(values, y.cast<double>(), weights.cast<double>()).predict(values);
  CHECK(compute_relative_error(LocallyWeighted<float>(options).fit(X, y, weights).predict(X),
                               expected) < 1e-4);
}

TEST_CASE("A float fit of degree 2 predicts along a circle, where one square is aliased") {
  const Problem data = make_noisy_sine(200, 0);
  MatrixXd X(200, 2);
  X << data.X.array().cos(), data.X.array().sin();
  const Eigen::MatrixXf rounded_X = X.cast<float>();
  const Eigen::VectorXf y = (X * Eigen::Vector2d(2, 3)).cast<float>();
  LocallyWeighted<float> model({.bandwidth = 1, .degree = 2});
  model.fit(rounded_X.topRows(100), y.head(100));
  CHECK(compute_relative_error(model.predict(rounded_X.bottomRows(100)), y.tail(100)) < 1e-5);
}

TEST_CASE("A float fit of degree 2 drops terms that are aliased up to rounding") {
  const Problem data = make_noisy_sine(200, 0.1);
  const Eigen::VectorXf x = data.X.cast<float>();
  const Eigen::VectorXf y = data.y.cast<float>();
  Eigen::MatrixXf X(200, 2);
  X << x, x.array() * 0.75F + 0.1F;
  Eigen::MatrixXf expected(200, 2);
  expected << LocallyWeighted<float>({.bandwidth = 1, .degree = 2}).fit(x, y).slopes(x),
      Eigen::VectorXf::Zero(200);
  LocallyWeighted<float> model({.bandwidth = 1.25, .degree = 2});
  CHECK(compute_relative_error(model.fit(X, y).slopes(X), expected) < 1e-5);
}

TEMPLATE_TEST_CASE("Exact integers with a large offset have no rounding error", "", double, float) {
  using Column = Vector<TestType>;
  const auto offset = static_cast<TestType>(std::same_as<TestType, float> ? 4e6 : 4e15);
  const Index row_count = GENERATE(3, 40);
  const Column steps = make_grid(row_count, 0, static_cast<double>(row_count - 1)).cast<TestType>();
  const Column x = steps.array() + offset;
  const Column y = 2 * steps;
  for (const LocallyWeightedOptions& options : {LocallyWeightedOptions{},
                                                {.bandwidth = 1},
                                                {.bandwidth = 0.05},
                                                {.bandwidth = 3, .degree = 2}}) {
    const auto model = LocallyWeighted<TestType>(options).fit(x, y);
    CAPTURE(row_count, options.bandwidth.value_or(0));
    CHECK(compute_relative_error(model.predict(x), y) < 1e-6);
    CHECK(compute_relative_error(model.slopes(x), VectorXd::Constant(row_count, 2)) < 1e-6);
  }
}

TEST_CASE("A default fit extrapolates its polynomial without a limit") {
  Random random(GENERATE(1, 2, 3));
  const VectorXd x = make_grid(100, 0, 10);
  const Problem data{x, x + 2 * draw_normal_matrix(random, 100), VectorXd::Ones(100)};
  const Model model = Model().fit(data.X, data.y);
  for (const double query : {-50.0, 30.0, 100.0}) {
    ExtendedVector u = compute_distances(data.X, VectorXd{{query}}, model.bandwidths());
    const Extended width =
        std::max(1.0L, select_kth_smallest(u, model.get_min_neighbors().value_or(1)) / 2);
    for (Extended& distance : u) distance /= width;
    CHECK_THAT(model.predict_one(query),
               WithinRel(solve_local_fit(data, VectorXd{{query}}, u, Kernel::gaussian, 1), 1e-9));
    CHECK_THAT(model.predict_one(query), WithinRel(query, 0.2));
    CHECK_THAT(model.slopes(std::vector{query})(0, 0), WithinAbs(1, 0.2));
  }
}

TEST_CASE("A default fit extrapolates a noise-free curve, even with a miscoded x") {
  VectorXd x = make_grid(201, -1, 1);
  CHECK_THAT(Model({.degree = 2}).fit(x, x.cwiseAbs2()).predict_one(2.0), WithinRel(4, 1e-6));
  const VectorXd y = x;
  x(7) = GENERATE(-999, 9999);
  const VectorXd queries{{-3, 2, 5}};
  CHECK(compute_relative_error(Model().fit(x, y).predict(queries), queries) < 1e-9);
}

TEST_CASE("Passing back the chosen bandwidths and min_neighbors repeats the fit") {
  const Problem data = make_noisy_sine(150, GENERATE(0.0, 0.3), GENERATE(1, 2));
  const int iterations = GENERATE(0, 2);
  const Model chosen = Model({.robust_iterations = iterations}).fit(data.X, data.y);
  const VectorXd bandwidths = chosen.bandwidths();
  Model given({.bandwidths = {bandwidths.begin(), bandwidths.end()},
               .robust_iterations = iterations,
               .min_neighbors = chosen.get_min_neighbors()});
  const MatrixXd queries = 10 * data.X.array() - 40;
  CHECK(given.fit(data.X, data.y).predict(queries) == chosen.predict(queries));
  CHECK_FALSE(Model({.bandwidth = 1}).fit(data.X, data.y).get_min_neighbors().has_value());
}

TEST_CASE("The report names the selection criterion and counts the robustness iterations") {
  const Problem data = make_noisy_sine(100, 0.3);
  CHECK(Model({.bandwidth = 1}).fit(data.X, data.y).get_report() ==
        FitReport{"fixed_window", 0, true});
  CHECK(Model({.span = 0.3, .robust_iterations = 3}).fit(data.X, data.y).get_report() ==
        FitReport{"fixed_window", 3, true});
  CHECK(Model().fit(data.X, data.y).get_report() == FitReport{"leave_one_out", 0, true});
}

TEST_CASE("The bandwidth search reports ascending progress up to 1") {
  const Problem data = make_noisy_sine(60, 0.3, 2);
  std::vector<double> fractions;
  const auto record_progress = [&](double fraction) {
    fractions.push_back(fraction);
    return true;
  };
  Model({.robust_iterations = 1, .progress = record_progress}).fit(data.X, data.y);
  REQUIRE(fractions.size() > 10);
  CHECK(std::ranges::is_sorted(fractions));
  CHECK(fractions.back() == 1);
}

TEST_CASE("A compact kernel with an empty window names the query") {
  const VectorXd x = make_grid(11, 0, 10);
  const Model model = Model({.bandwidth = 2, .kernel = Kernel::epanechnikov}).fit(x, x);
  CHECK_THROWS_WITH(model.predict(VectorXd{{1, 12, -7}}), contains_text("row 1 of X, (12)"));
  CHECK_THROWS_AS(model.slopes(VectorXd{{1, 12}}), InvalidInput);
}

TEST_CASE("Local regression rejects invalid options and queries") {
  CHECK_THROWS_WITH(Model({.bandwidth = 0}), contains_text("bandwidth is 0"));
  CHECK_THROWS_WITH(Model({.bandwidths = {1, NAN}}), contains_text("bandwidths[1] is NaN"));
  CHECK_THROWS_WITH(Model({.span = 1.5}), contains_text("span is 1.5"));
  CHECK_THROWS_WITH(Model({.bandwidth = 1, .span = 0.5}), contains_text("at most one"));
  CHECK_THROWS_WITH(Model({.degree = 3}), contains_text("degree is 3"));
  CHECK_THROWS_WITH(Model({.robust_iterations = -1}), contains_text("robust_iterations is -1"));
  CHECK_THROWS_WITH(Model({.min_neighbors = 0}), contains_text("min_neighbors is 0"));
  CHECK_THROWS_WITH(Model({.degree = 0, .fit_intercept = false}), contains_text("no terms"));

  const VectorXd x = make_grid(10, 0, 9);
  CHECK_THROWS_WITH(Model({.bandwidths = {1, 2}}).fit(x, x),
                    contains_text("bandwidths has 2 values"));
  CHECK_THROWS_WITH(Model({.span = 0.05}).fit(x, x), contains_text("at least one"));
  CHECK_THROWS_WITH(Model({.degree = 2}).fit(MatrixXd::Ones(10, 200).eval(), x),
                    contains_text("terms"));
  CHECK_THROWS_WITH(Model({.degree = 0}).fit(x, x).slopes(x), contains_text("degree is 0"));
  CHECK_THROWS_WITH(Model({.bandwidth = 0.01}).fit(x, x).standard_errors(x),
                    contains_text("every row"));
  CHECK_THROWS_WITH(Model().fit(x, x).predict_one(1e200), contains_text("overflows"));
  CHECK_THROWS_AS(Model({.progress = [](double) { return false; }}).fit(x, x), Cancelled);
}

}  // namespace regress::test::locally_weighted_test
