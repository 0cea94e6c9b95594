// `Robust` against R, on contaminated data, and on degenerate inputs.

#include "regress/robust.hpp"

#include <fstream>
#include <sstream>
#include <vector>

#include "regress/evaluate/cross_validate.hpp"
#include "regress/evaluate/metrics.hpp"
#include "regress/evaluate/summarize_robust.hpp"
#include "support/hard_cases.hpp"

namespace regress::test::robust_test {

RobustMethod generate_method() { return GENERATE(RobustMethod::mm, RobustMethod::huber); }

/// A problem in which every tenth target is an outlier.
Problem make_contaminated_problem(std::uint64_t seed, Index row_count, Index feature_count) {
  Problem problem = make_random_problem(seed, row_count, feature_count);
  for (Index i = 3; i < row_count; i += 10) problem.y(i) += 30;
  return problem;
}

TEST_CASE("Robust and its summary equal lmrob and rlm", "[robust]") {
  std::ifstream file(REGRESS_SOURCE_DIR "/tests/data/robust/expected.json");
  const auto cases = nlohmann::json::parse(file);
  REQUIRE(cases.size() == 18);
  for (const auto& expected : cases) {
    CAPTURE(expected.dump().substr(0, 600));
    Problem data = split_target_column(
        read_numbers(REGRESS_SOURCE_DIR "/" + expected.at("path").get<std::string>(), 1));
    std::vector<Index> used_rows;
    for (Index i = 0; i < data.y.size(); ++i) {
      if (expected.at("is_weighted")) data.weights(i) = static_cast<double>((i + 1) % 4);
      if (data.weights(i) > 0 && used_rows.size() < 10) used_rows.push_back(i);
    }
    RobustOptions options{expected.at("method") == "mm" ? RobustMethod::mm : RobustMethod::huber};
    options.fit_intercept = expected.at("fit_intercept");
    if (!expected.at("tuning_constant").is_null())
      options.tuning_constant = expected.at("tuning_constant").get<double>();
    const auto model = Robust<>(options).fit(data.X, data.y, data.weights);
    const Summary summary = summarize(model, data.X, data.y, data.weights);

    const VectorXd errors = parse_matrix(expected.at("standard_errors"));
    const VectorXd differences = summary.estimates - parse_matrix(expected.at("estimates"));
    CHECK(differences.cwiseQuotient(errors).cwiseAbs().maxCoeff() < 1e-7);
    CHECK(compute_relative_error(summary.standard_errors.cwiseQuotient(errors),
                                 VectorXd::Ones(errors.size())) < 1e-6);
    CHECK_THAT(model.get_scale(), WithinRel(expected.at("scale").get<double>(), 1e-8));
    CHECK_THAT(summary.f_statistic, WithinRel(expected.at("f_statistic").get<double>(), 1e-5));
    if (const auto& r_squared = expected.at("r_squared"); !r_squared.empty()) {
      // R has the consistency correction to 7 digits.
      CHECK_THAT(summary.r_squared, WithinAbs(r_squared[0].get<double>(), 1e-6));
      CHECK_THAT(summary.adjusted_r_squared, WithinAbs(r_squared[1].get<double>(), 1e-6));
    }
    const VectorXd robustness = compute_robustness_weights(model, data.X, data.y, data.weights);
    CHECK(compute_relative_error(robustness(used_rows),
                                 parse_matrix(expected.at("first_robustness_weights"))) < 1e-7);
  }
}

TEST_CASE("MM recovers the plane when 35% of the rows are outliers in X and y", "[robust]") {
  // With 20 or more features, a clean elemental subset is unlikely. Above 2,000 rows the search
  // uses a sample, and above 32 columns another Gram kernel.
  const auto [row_count, feature_count] =
      GENERATE(table<Index, Index>({{100, 2}, {300, 8}, {2400, 20}, {700, 33}}));
  const bool is_clustered = GENERATE(true, false);
  CAPTURE(row_count, feature_count, is_clustered);
  Random random(5);
  MatrixXd X = draw_normal_matrix(random, row_count, feature_count);
  const VectorXd slopes = draw_normal_matrix(random, feature_count);
  VectorXd y = (X * slopes + 0.1 * draw_normal_matrix(random, row_count)).array() + 1;
  const Index outlier_count = row_count * 35 / 100;
  X.topRows(outlier_count) = is_clustered ? (X.topRows(outlier_count).array() + 10).eval()
                                          : (X.topRows(outlier_count).array() * 10).eval();
  y.head(outlier_count) =
      (is_clustered ? 1 : 50) * draw_normal_matrix(random, outlier_count).array() - 1000;

  const auto model = Robust<>().fit(X, y);
  CHECK((model.coefficients() - slopes).cwiseAbs().maxCoeff() < 0.05);
  CHECK_THAT(model.intercept(), WithinAbs(1, 0.05));
  const VectorXd robustness = compute_robustness_weights(model, X, y);
  CHECK(robustness.head(outlier_count).maxCoeff() == 0);
  CHECK(robustness.tail(row_count - outlier_count).minCoeff() > 0.5);
  CHECK(model.get_report().solver == "fast_s_irls");
}

TEST_CASE("A large Huber fit satisfies its estimating equations", "[robust]") {
  Problem data = make_contaminated_problem(1, GENERATE(9001, 20000), 3);
  const auto model = Robust<>({RobustMethod::huber}).fit(data.X, data.y);
  const VectorXd residuals = data.y - model.predict(data.X);
  VectorXd magnitudes = residuals.cwiseAbs();
  std::ranges::sort(magnitudes);
  const Index n = magnitudes.size();
  const double scale = (magnitudes((n - 1) / 2) + magnitudes(n / 2)) / 2 / 0.6745;
  CHECK_THAT(model.get_scale(), WithinRel(scale, 1e-9));
  const VectorXd psi = (residuals / scale).cwiseMax(-1.345).cwiseMin(1.345);
  CHECK((data.X.transpose() * psi).cwiseAbs().maxCoeff() / static_cast<double>(n) < 1e-8);
  CHECK(std::abs(psi.mean()) < 1e-9);
  CHECK(model.get_report().solver == "huber_irls");
}

TEST_CASE("Robust is equivariant in the units and offsets of X, y and the weights", "[robust]") {
  Robust<> model({generate_method()});
  Problem data = make_contaminated_problem(2, 80, 3);
  data.X = (data.X * 1024).array().round() / 1024;  // An offset is then added exactly.
  const VectorXd expected = model.fit(data.X, data.y, data.weights).predict(data.X);
  const double scale = model.get_scale();
  const double error = summarize(model).standard_errors(2);
  for (const double unit : {-3e-150, 7e150}) {
    MatrixXd X = data.X;
    X.col(0).array() += 1e12;
    X.col(1) *= unit;
    X.col(2) *= -0.3;
    model.fit(X, (data.y.array() + 100) * unit, data.weights * 9e-40);
    CHECK(compute_relative_error((model.predict(X) / unit).array().matrix(),
                                 (expected.array() + 100).matrix()) < 1e-10);
    CHECK_THAT(model.get_scale(), WithinRel(scale * std::abs(unit) * 3e-20, 1e-8));
    CHECK_THAT(summarize(model).standard_errors(2), WithinRel(error, 1e-7));
  }
}

TEST_CASE("Robust repeats for a seed, and any seed finds a clear minimum", "[robust]") {
  const Problem data = make_contaminated_problem(3, 2100, 2);
  const auto fit_with_seed = [&](std::uint64_t seed) {
    return Robust<>({.seed = seed}).fit(data.X, data.y).coefficients();
  };
  CHECK(fit_with_seed(7) == fit_with_seed(7));
  CHECK(compute_relative_error(fit_with_seed(8), fit_with_seed(7)) < 1e-8);
}

TEST_CASE("Robust aliases redundant columns as Ols does", "[robust]") {
  Robust<> model({generate_method()});
  const Problem data = make_contaminated_problem(4, 60, 2);
  const Summary expected = summarize(model.fit(data.X, data.y));
  const VectorXd predictions = model.predict(data.X);
  MatrixXd X = MatrixXd::Constant(60, GENERATE(4, 200), 0.1);
  X.col(0) = data.X.col(0);
  X.col(1) = 0.3 * data.X.col(0).array() + 7;
  X.col(3) = data.X.col(1);
  model.fit(X, data.y);
  CHECK(model.aliased() == Ols<>().fit(X, data.y).aliased());
  CHECK(model.rank() == 2);
  CHECK(compute_relative_error(model.predict(X), predictions) < 1e-12);
  const Summary summary = summarize(model);
  CHECK(compute_relative_error(summary.standard_errors(std::vector{0, 1, 4}),
                               expected.standard_errors) < 1e-10);
  CHECK(std::isnan(summary.standard_errors(2)));
  CHECK(summary.residual_df == 57);
}

TEST_CASE("Nearly collinear columns give the fit of a well-conditioned basis", "[robust]") {
  Robust<> model({generate_method()});
  Problem data = make_contaminated_problem(5, 100, 3);
  data.X = (data.X * 1024).array().round() / 1024;  // The change of basis is then exact.
  const VectorXd expected = model.fit(data.X, data.y).predict(data.X);
  const double t_value = summarize(model).t_values(3);
  data.X.col(2) = data.X.col(0) + 0x1p-27 * data.X.col(2);
  CHECK(compute_relative_error(model.fit(data.X, data.y).predict(data.X), expected) < 1e-6);
  CHECK_THAT(summarize(model).t_values(3), WithinRel(t_value, 1e-5));
}

TEST_CASE("An exact line on millisecond timestamps gives that line and scale 0", "[robust]") {
  const double outlier = GENERATE(0.0, 1e3, 1e30);
  const auto [slope, first_value] =
      GENERATE(table<double, double>({{2, 5}, {0.001, 0.1}, {0.002, 3.4e9 + 0.1}, {0, 0.1}}));
  CAPTURE(outlier, slope, first_value);
  const VectorXd elapsed = VectorXd::LinSpaced(50, 0, 49'000);
  const VectorXd timestamps = elapsed.array() + 1.7e12;
  const VectorXd line = slope * elapsed.array() + first_value;
  VectorXd y = line;
  y(20) += outlier;
  const auto model = Robust<>({generate_method()}).fit(timestamps, y);
  CHECK(model.get_scale() == 0);
  CHECK(compute_relative_error(model.predict(timestamps), line) < 1e-13);
  VectorXd expected_robustness = VectorXd::Ones(50);
  if (outlier > 0) expected_robustness(20) = 0;
  CHECK(compute_robustness_weights(model, timestamps, y) == expected_robustness);
  const Summary summary = summarize(model);
  CHECK(summary.estimates.allFinite());
  CHECK_THAT(summary.notes.back(), contains_text("the scale is 0"));
}

TEST_CASE("An offset in y does not change the slopes of an exact fit", "[robust][exact]") {
  const RobustMethod method = generate_method();
  const VectorXd x = VectorXd::LinSpaced(21, 0, 20);
  // Each tolerance is half an ulp of y, over half the range of the column.
  const Eigen::VectorXf pressure = (101325 + 0.01 * x.array()).cast<float>();
  CHECK_THAT(Robust<float>({method}).fit(x.cast<float>(), pressure).coefficients()(0),
             WithinAbs(0.01, 0x1p-8 / 10));
  const VectorXd timestamps = 1.7e12 + 0.0005 * x.array();
  CHECK_THAT(Robust<>({method}).fit(x, timestamps).coefficients()(0),
             WithinAbs(0.0005, 0x1p-13 / 10));
  MatrixXd X(200, 2);
  for (Index i = 0; i < 200; ++i) X.row(i) << static_cast<double>(i), static_cast<double>(i % 2);
  const Eigen::VectorXf y = (101325 + (X * Eigen::Vector2d(1.1, 0.15)).array()).cast<float>();
  const auto model = Robust<float>({method}).fit(X.cast<float>(), y);
  CHECK_THAT(model.coefficients()(1), WithinAbs(0.15, 0x1p-7));
  CHECK(model.get_scale() == 0);
}

TEST_CASE("A Huber scale that converges to 0 is reported as 0", "[robust][exact]") {
  Robust<> model({RobustMethod::huber});
  model.fit(std::vector<double>{1, 1, 0, 1, 0}, std::vector<double>{3, 3, 2, 1, 2});
  CHECK(model.get_scale() == 0);
  CHECK_THAT(model.coefficients()(0), WithinRel(1.0, 1e-14));
  CHECK(summarize(model).standard_errors.array().isNaN().all());

  // The limit is the least absolute deviations fit, which passes through one row for each term.
  const MatrixXd X{{0.403286, 0.756292, -0.056644},
                   {-0.382369, 0.050427, 0.973476},
                   {-0.715226, 0.177951, -1.333},
                   {0.19655, 0.873255, 0.0487466},
                   {0.636494, -0.557156, -2.77902}};
  const VectorXd target{{2.90397, -0.79707, 0.0568204, -0.541486, 3.39208}};
  CHECK(compute_robustness_weights(model.fit(X, target), X, target) == VectorXd{{0, 1, 1, 1, 1}});

  Random random(13);
  int exact_count = 0;
  for (int trial = 0; trial < 150; ++trial) {
    CAPTURE(trial);
    const Index row_count = trial % 2 == 0 ? 10 : 20;
    const VectorXd x = draw_normal_matrix(random, row_count);
    const VectorXd line = 2 + 3 * x.array();
    const Index outlier_count = row_count * (2 + trial / 2 % 2) / 10;
    VectorXd y = line;
    y.head(outlier_count).array() += 10 + 20 * draw_normal_matrix(random, outlier_count).array();
    // Beyond the breakdown point, the scale is of the order of the outliers.
    if (model.fit(x, y).get_scale() > 1e-4) continue;
    ++exact_count;
    CHECK(model.get_scale() == 0);
    CHECK(compute_relative_error(model.predict(x), line) < 1e-14);
    CHECK(compute_robustness_weights(model, x, y) ==
          (y.array() == line.array()).cast<double>().matrix());
  }
  CHECK(exact_count > 50);
}

TEST_CASE("An exact line has scale 0 when x spans many orders of magnitude", "[robust][exact]") {
  const double ratio = GENERATE(1.3, 1.7, 2.0);
  CAPTURE(ratio);
  const VectorXd x = Eigen::pow(ratio, Eigen::ArrayXd::LinSpaced(40, 0, 39));
  VectorXd y = 0.3 + 0.1 * x.array();
  y(3) += 5;
  const auto model = Robust<>({generate_method()}).fit(x, y);
  CHECK(model.get_scale() == 0);
  CHECK_THAT(model.coefficients()(0), WithinRel(0.1, 1e-14));
  CHECK(compute_robustness_weights(model, x, y) == VectorXd::Ones(40) - VectorXd::Unit(40, 3));
}

TEST_CASE("Noise above the rounding error of float timestamps has a scale", "[robust][exact]") {
  Robust<float> model({generate_method()});
  Random random(14);
  const VectorXd line = VectorXd::LinSpaced(200, 0, 199);
  const Eigen::VectorXf x = (1.7e9 + 1280 * line.array()).cast<float>();
  // Half an ulp of x is 0.05 in the units of y.
  const double noise = GENERATE(0.1, 0.02);
  Eigen::VectorXf y = (line + noise * draw_normal_matrix(random, 200)).cast<float>();
  y(7) += noise > 0.05 ? 2.0F : 0.5F;
  CHECK_THAT(model.fit(x, y).get_scale(), WithinRel(noise > 0.05 ? noise : 0, 0.2));
  const Eigen::VectorXf robustness = compute_robustness_weights(model, x, y);
  CHECK(robustness(7) < 0.1);
  CHECK(robustness.tail(190).minCoeff() > 0.2);
}

TEST_CASE("A plane that is exact but for the rounding of an offset has scale 0",
          "[robust][exact]") {
  Robust<> model({generate_method()});
  Random random(15);
  for (int trial = 0; trial < 20; ++trial) {
    CAPTURE(trial);
    const MatrixXd X = draw_normal_matrix(random, 12, 1 + trial % 2);
    VectorXd y = (X * draw_normal_matrix(random, X.cols())).array() + 0x1.01p30;
    CHECK(model.fit(X, y).get_scale() == 0);
    y(0) += 8 * 0x1p-22;  // Eight ulps.
    CHECK(compute_robustness_weights(model, X, y) == VectorXd::Ones(12) - VectorXd::Unit(12, 0));
  }
}

TEST_CASE("80 rows with ten levels of two rows each are fitted", "[robust]") {
  Random random(GENERATE(1, 2));
  const Index first_level = GENERATE(0, 1);  // With 1, the baseline is a rare level.
  MatrixXd indicators = MatrixXd::Zero(80, 11);
  for (Index i = 0; i < 80; ++i) indicators(i, std::min<Index>(i / 2, 10)) = 1;
  MatrixXd X(80, 11);
  X << draw_normal_matrix(random, 80), indicators.middleCols(first_level, 10);
  const VectorXd means = 2 * X.col(0) + 5 * indicators * draw_normal_matrix(random, 11);
  VectorXd y = means + 0.2 * draw_normal_matrix(random, 80);
  y.tail(6).array() += 20;
  const auto model = Robust<>({generate_method()}).fit(X, y);
  CHECK(model.rank() == 11);
  CHECK((model.predict(X) - means).cwiseAbs().maxCoeff() < 0.7);
  CHECK(summarize(model).standard_errors.allFinite());
}

TEST_CASE("MM fits rare levels that its sample misses, or sees only as outliers", "[robust]") {
  Random random(6);
  constexpr Index row_count = 8000;
  MatrixXd X = MatrixXd::Zero(row_count, 9);
  X.col(0) = draw_normal_matrix(random, row_count);
  for (Index k = 0; k < 40; ++k) X(200 * k, 1 + k / 5) = 1;
  const VectorXd means = 30 * X * draw_normal_matrix(random, 9);
  VectorXd y = means + draw_normal_matrix(random, row_count);
  for (Index k = 0; k < 40; ++k) y(200 * k) += k % 5 < 2 ? 1000 * draw_normal(random) : 0;
  CHECK((Robust<>().fit(X, y).predict(X) - means).cwiseAbs().maxCoeff() < 2);
}

TEST_CASE("The size of a gross outlier does not change the fit", "[robust]") {
  const Problem data = make_random_problem(7, 100, 3);
  const auto fit_with = [&](RobustMethod method, bool is_in_features, double value) {
    Problem changed = data;
    if (is_in_features) changed.X.topRows(5).setConstant(value);
    if (!is_in_features) changed.y.head(5).setConstant(value);
    return Robust<>({method}).fit(changed.X, changed.y).coefficients();
  };
  const double value = GENERATE(1e18, 1e300);
  for (const RobustMethod method : {RobustMethod::mm, RobustMethod::huber}) {
    CHECK(compute_relative_error(fit_with(method, false, value), fit_with(method, false, 1e3)) <
          1e-8);
  }
  CHECK(compute_relative_error(fit_with(RobustMethod::mm, true, value),
                               fit_with(RobustMethod::mm, true, 1e3)) < 1e-8);
  CHECK_THROWS_WITH(fit_with(RobustMethod::huber, true, value),
                    contains_text("use RobustMethod::mm"));
}

TEST_CASE("Robust fits outliers in y that make least squares overflow", "[robust]") {
  Robust<> model({generate_method()});
  Problem data = make_random_problem(4, 12, 1);
  data.X.array() += 100;
  data.y.segment(3, 2) << 1e6, -1e6;
  const VectorXd expected = model.fit(data.X, data.y).coefficients();
  data.y.segment(3, 2) << 1.7e308, -1.7e308;
  CHECK(compute_relative_error(model.fit(data.X, data.y).coefficients(), expected) < 1e-8);
  CHECK_THROWS_WITH(model.fit(data.X.middleRows(3, 2), data.y.segment(3, 2)),
                    contains_text("too large"));
}

TEST_CASE("Robust interpolates saturated data, and fits a location to constant X", "[robust]") {
  Robust<> model({generate_method()});
  const Problem data = make_random_problem(8, GENERATE(1, 4), GENERATE(3, 9));
  CHECK(compute_relative_error(model.fit(data.X, data.y).predict(data.X), data.y) < 1e-10);
  CHECK(model.get_scale() == 0);
  CHECK(model.get_report().solver == "interpolation");
  CHECK(compute_robustness_weights(model, data.X, data.y).minCoeff() == 1);
  CHECK(compute_robustness_weights(model, data.X, data.y.array() + 1e-9).maxCoeff() == 0);

  const std::vector<double> symmetric{-90, 8, 9, 10, 11, 12, 110};
  model.fit(std::vector<double>(7, 3.0), symmetric);
  CHECK(model.rank() == 0);
  CHECK_THAT(model.predict_one(3.0), WithinRel(10.0, 1e-9));
  CHECK(compute_robustness_weights(model, std::vector<double>(7, 3.0), symmetric)(0) < 0.05);
}

TEST_CASE("Robust in float agrees with double, and cross-validates", "[robust]") {
  const RobustMethod method = generate_method();
  const Problem data = make_contaminated_problem(9, 90, 2);
  const auto model = Robust<float>({method}).fit(data.X.cast<float>(), data.y.cast<float>());
  const Robust<> reference = Robust<>({method}).fit(data.X, data.y);
  CHECK(compute_relative_error(model.coefficients(), reference.coefficients()) < 1e-5);
  CHECK(cross_validate(reference, data.X, data.y, mae).mean <
        0.8 * cross_validate(Ols<>(), data.X, data.y, mae).mean);
}

TEST_CASE("The summary of a robust fit prints, and supports Wald tests", "[robust]") {
  const Problem data = make_contaminated_problem(10, 90, 2);
  const auto model = Robust<>({generate_method()}).fit(data.X, data.y);
  const Summary summary = summarize(model, data.X, data.y, {.feature_names = {"age", "dose"}});
  std::ostringstream text;
  text << summary;
  CHECK_THAT(text.str(), contains_text("dose"));
  CHECK_THAT(test_hypothesis(summary, {{0, 1, 0}, {0, 0, 1}}, {0, 0}).f_statistic,
             WithinRel(summary.f_statistic, 1e-9));
  CHECK_THROWS_WITH(summarize(model, {.covariance = Covariance::hc1}),
                    contains_text("covariance is set"));
  CHECK_THROWS_WITH(summarize(model, data.X.topRows(9), data.y.head(9)),
                    contains_text("pass the training data"));
}

TEST_CASE("Robust rejects invalid options and arguments", "[robust]") {
  CHECK_THROWS_WITH(Robust<>({.tuning_constant = 1.345}),
                    contains_text("tuning_constant is 1.345"));
  CHECK_THROWS_WITH(Robust<>({RobustMethod::huber, NAN}), contains_text("tuning_constant is NaN"));
  Problem data = make_random_problem(11, 30, 2);
  CHECK_THROWS_AS(Robust<>().get_scale(), NotFitted);
  const auto model = Robust<>().fit(data.X, data.y);
  CHECK(model.get_tuning_constant() == 4.685061);
  CHECK_THROWS_WITH(compute_robustness_weights(model, data.X.col(0), data.y),
                    contains_text("X has 1 columns"));
  data.y(4) = NAN;
  CHECK_THROWS_WITH(compute_robustness_weights(model, data.X, data.y),
                    contains_text("y(4) is NaN"));
  CHECK_THROWS_WITH(summarize(model, data.X, data.y), contains_text("y(4) is NaN"));
  data.weights(4) = 0;
  CHECK(compute_robustness_weights(model, data.X, data.y, data.weights)(4) == 0);
}

TEST_CASE("A robust fit that cannot converge throws, and leaves the model unchanged", "[robust]") {
  Problem data = make_random_problem(12, 30, 2);
  auto model = Robust<>().fit(data.X, data.y);
  const VectorXd expected = model.coefficients();
  // This entry is 1e400 median deviations from the center of its column, so its residual overflows.
  data.X.col(0) *= 1e-200;
  data.X(0, 0) = 1e200;
  CHECK_THROWS_AS(model.fit(data.X, data.y), NotConverged);
  CHECK(model.coefficients() == expected);
}

}  // namespace regress::test::robust_test
