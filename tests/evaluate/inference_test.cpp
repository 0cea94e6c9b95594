// Properties that the table, the intervals and the diagnostics share.

#include "support/inference.hpp"
#include "regress/evaluate/diagnostics.hpp"
#include "regress/evaluate/intervals.hpp"
#include "regress/evaluate/summarize.hpp"
#include "support/hard_cases.hpp"
#include "support/nist.hpp"
#include "support/oracle.hpp"

// After the library's headers, which configure Eigen.
#include <Eigen/Eigenvalues>

namespace regress::test::inference_test {

/// Every covariance but the classical, as in make.R.
std::vector<SummaryOptions> make_robust_options(Index rows) {
  std::vector<Index> clusters(rows);
  for (Index i = 0; i < rows; ++i) clusters[i] = i / 6;
  return {{.covariance = Covariance::hc0},
          {.covariance = Covariance::hc1},
          {.covariance = Covariance::hc2},
          {.covariance = Covariance::hc3},
          {.covariance = Covariance::newey_west, .lags = 4},
          {.covariance = Covariance::newey_west},
          {.covariance = Covariance::cluster, .clusters = clusters}};
}

template <class Model>
void check_against_r(Model model, const std::string& name, Problem problem, bool weighted) {
  const nlohmann::json& expected =
      load_r_inference().at(name + (weighted ? "_weighted" : "") +
                            (model.options().fit_intercept ? "" : "_no_intercept"));
  const auto check = [&](const char* key, const MatrixXd& actual) {
    CAPTURE(name, weighted, key);
    CHECK(compute_max_entry_error(actual, parse_matrix(expected.at(key))) < 1e-9);
  };
  const Index n = problem.y.size();
  for (Index i = 0; i < n && weighted; ++i)
    problem.weights(i) = 0.5 + static_cast<double>((i + 1) % 7) / 4;
  model.fit(problem.X, problem.y, problem.weights);

  const Summary summary = summarize(model, {.level = 0.9});
  check("table", join_columns({summary.estimates, summary.standard_errors, summary.t_values,
                               summary.p_values}));
  check("confint", join_columns({summary.lower, summary.upper}));
  check("covariance", summary.covariance);
  const VectorXd statistics{{summary.residual_sd, summary.r_squared, summary.adjusted_r_squared,
                             summary.f_statistic, summary.f_p_value, summary.log_likelihood,
                             summary.aic, summary.bic, summary.condition_number}};
  check("statistics", statistics);
  check("inflation", variance_inflation(model));

  MatrixXd errors(summary.estimates.size(), 7);
  VectorXd f(7);
  Index k = 0;
  for (const SummaryOptions& options : make_robust_options(n)) {
    const Summary robust = weighted
                               ? summarize(model, problem.X, problem.y, problem.weights, options)
                               : summarize(model, problem.X, problem.y, options);
    if (options.covariance == Covariance::hc3) check("hc3_covariance", robust.covariance);
    if (options.covariance == Covariance::cluster) {
      check("cluster_tests", join_columns({robust.p_values, robust.upper}));
      check("cluster_f_p_value", MatrixXd::Constant(1, 1, robust.f_p_value));
    }
    errors.col(k) = robust.standard_errors;
    f(k++) = robust.f_statistic;
  }
  check("robust_errors", errors);
  check("robust_f", f);

  const auto sampled_rows = Eigen::seq(0, n - 1, 25);
  const MatrixXd X_new = problem.X(sampled_rows, Eigen::indexing::all);
  const Interval<> mean = confidence_interval(model, X_new, 0.99);
  check("confidence", join_columns({mean.fitted, mean.lower, mean.upper}));
  const Interval<> observation =
      weighted ? prediction_interval(model, X_new, problem.weights(sampled_rows))
               : prediction_interval(model, X_new);
  check("prediction", join_columns({observation.fitted, observation.lower, observation.upper}));

  const Diagnostics diagnostics = diagnose(model, problem.X, problem.y, problem.weights);
  check("influence", join_columns({diagnostics.leverage(sampled_rows),
                                   diagnostics.standardized_residuals(sampled_rows),
                                   diagnostics.studentized_residuals(sampled_rows),
                                   diagnostics.cooks_distance(sampled_rows)}));
  check("durbin_watson", MatrixXd::Constant(1, 1, diagnostics.durbin_watson));
}

TEST_CASE("Inference agrees with R, weighted or not, with an intercept or without") {
  const bool weighted = GENERATE(false, true);
  const bool intercept = GENERATE(true, false);
  CAPTURE(intercept);
  check_against_r(Ols<>({.fit_intercept = intercept}), "boston", load_dataset("boston"), weighted);
  check_against_r(Polynomial<>({.degree = 3, .fit_intercept = intercept}), "cubic",
                  load_dataset("mcycle"), weighted);
}

TEST_CASE("The covariance and condition number of 203 terms match an eigendecomposition") {
  const Problem problem = make_random_problem(2, 260, 203);
  const auto model = Ols<>({.fit_intercept = false}).fit(problem.X, problem.y);
  const Summary summary = summarize(model, problem.X, problem.y, {.covariance = Covariance::hc0});
  const Eigen::SelfAdjointEigenSolver<MatrixXd> spectrum(problem.X.transpose() * problem.X);
  const VectorXd& squares = spectrum.eigenvalues();
  const MatrixXd scores = (problem.y - model.predict(problem.X)).asDiagonal() * problem.X *
                          spectrum.eigenvectors() * squares.cwiseInverse().asDiagonal() *
                          spectrum.eigenvectors().transpose();
  CHECK(compute_relative_error(summary.covariance, scores.transpose() * scores) < 1e-9);
  CHECK_THAT(summary.condition_number, WithinRel(std::sqrt(squares(202) / squares(0)), 1e-9));
}

TEST_CASE("Inference ignores units, offsets, redundant columns and rows of weight zero") {
  Problem problem = make_random_problem(1, 3000, 3);
  problem.X.col(0) = (problem.X.col(0) * 100).array().round();
  const auto reference_model = Ols<>().fit(problem.X, problem.y, problem.weights);
  Problem transformed{MatrixXd::Constant(3006, 4, NAN), VectorXd::Constant(3006, NAN),
                      VectorXd::Zero(3006)};
  transformed.X.bottomRows(3000) << problem.X.col(0).array() + 1.7e12, problem.X.col(0) * 0.1,
      problem.X.col(1) * 1e-150, problem.X.col(2) * 1e150;
  transformed.y.tail(3000) = problem.y;
  transformed.weights.tail(3000) = problem.weights * 1e100;
  const auto model = Ols<>().fit(transformed.X, transformed.y, transformed.weights);

  for (const std::size_t k : {1, 3, 4, 5, 6}) {
    const Summary a = summarize(reference_model, problem.X, problem.y, problem.weights,
                                make_robust_options(3000)[k]);
    const Summary b = summarize(model, transformed.X, transformed.y, transformed.weights,
                                make_robust_options(3006)[k]);
    CHECK(compute_max_entry_error(b.t_values({1, 3, 4}), a.t_values.tail(3)) < 1e-11);
    CHECK_THAT(b.log_likelihood, WithinRel(a.log_likelihood, 1e-11));
    CHECK(b.aliased == std::vector<Index>{1});
    CHECK(std::isnan(b.standard_errors(2)));
  }
  const Diagnostics a = diagnose(reference_model, problem.X, problem.y, problem.weights);
  const Diagnostics b = diagnose(model, transformed.X, transformed.y, transformed.weights);
  CHECK(compute_relative_error(b.cooks_distance.tail(3000), a.cooks_distance) < 1e-11);
  CHECK(b.cooks_distance.head(6).isZero(0));
  CHECK_THAT(b.durbin_watson, WithinRel(a.durbin_watson, 1e-11));
}

TEST_CASE("Inference on wide data uses the columns that were retained") {
  const Problem problem = make_random_problem(2, 12, 2);
  MatrixXd X = problem.X.col(0).replicate(1, 80);
  X.col(70) = problem.X.col(1);
  const SummaryOptions hc3{.covariance = Covariance::hc3};
  CHECK(
      compute_max_entry_error(
          summarize(Ols<>().fit(X, problem.y), X, problem.y, hc3).standard_errors({0, 1, 71}),
          summarize(Ols<>().fit(problem.X, problem.y), problem.X, problem.y, hc3).standard_errors) <
      1e-12);
}

TEST_CASE("A fit from a stream has the same classical table") {
  const Problem problem = load_dataset("boston");
  Moments<> moments(13);
  moments.add(problem.X.topRows(300), problem.y.head(300))
      .add(problem.X.bottomRows(206), problem.y.tail(206));
  const Summary summary = summarize(Ols<>().fit(moments));
  CHECK(compute_max_entry_error(summary.standard_errors,
                                parse_matrix(load_r_inference()["boston"]["table"]).col(1)) < 1e-9);
  CHECK_THAT(summary.aic, WithinAbs(3027.61, 0.005));
}

TEST_CASE("The table prints its terms, and a note for each undefined statistic") {
  const Problem problem = load_dataset("mcycle");
  const std::string table =
      format_summary(summarize(Ols<>().fit(problem.X, problem.y), {.feature_names = {"ti\nme"}}));
  CHECK_THAT(table, contains_text("\n(Intercept)  -53.0079") && contains_text("\nti me ") &&
                        contains_text("46.33 on 131 degrees"));

  const auto saturated = Polynomial<>({.degree = 3}).fit(problem.X.topRows(3), problem.y.head(3));
  CHECK_THAT(format_summary(summarize(saturated)),
             contains_text("no residual degrees of freedom") && contains_text("set to 0: x^3"));
  CHECK_THROWS_WITH(confidence_interval(saturated, problem.X),
                    contains_text("no residual degrees of freedom"));
  CHECK_THAT(format_summary(summarize(Ols<>().fit(problem.X, VectorXd::Ones(133)))),
             contains_text("y is constant"));
  CHECK_THAT(
      format_summary(summarize(Ols<>({.fit_intercept = false}).fit(problem.X * 0, problem.y))),
      contains_text("no slopes"));
}

TEST_CASE("Inference rejects rows other than the training rows, and inconsistent options") {
  Problem problem = make_random_problem(4, 30, 2);
  const auto model = Ols<>().fit(problem.X, problem.y, problem.weights);
  const auto summarize_with = [&](const SummaryOptions& options) {
    return summarize(model, problem.X, problem.y, problem.weights, options);
  };
  CHECK_THROWS_WITH(diagnose(model, problem.X, problem.y),
                    contains_text("not those that the model was fitted on"));
  CHECK_THROWS_WITH(diagnose(model, problem.X, problem.y.reverse(), problem.weights),
                    contains_text("not those"));
  CHECK_THROWS_WITH(summarize(model, {.covariance = Covariance::hc0}),
                    contains_text("needs the rows"));
  CHECK_THROWS_WITH(summarize_with({.lags = 3}), contains_text("lags is 3"));
  CHECK_THROWS_WITH(summarize_with({.covariance = Covariance::newey_west, .lags = 30}),
                    contains_text("lags is 30"));
  CHECK_THROWS_WITH(summarize_with({.covariance = Covariance::cluster, .clusters = {1, 2}}),
                    contains_text("2 labels"));
  CHECK_THROWS_WITH(summarize_with({.level = 95}), contains_text("level is 95"));
  CHECK_THROWS_WITH(summarize_with({.feature_names = {"a"}}),
                    contains_text("feature_names has 1 names"));
  CHECK_THROWS_AS(summarize(Ols<>()), NotFitted);
}

#if defined(REGRESS_REFERENCE_DIR)
void check_certified(const Summary& summary, const NistSet& set, double digits) {
  CAPTURE(set.name);
  CHECK(count_correct_digits(summary.r_squared, set.r_squared) >= digits);
  if (set.residual_sd == 0) return;
  CHECK(count_correct_digits(summary.residual_sd, set.residual_sd) >= digits);
  for (Index j = 0; j < summary.estimates.size(); ++j) {
    CHECK(count_correct_digits(summary.standard_errors(j), set.standard_errors[j]) >= digits);
  }
}

TEST_CASE("Inference has 12 digits on the NIST sets") {
  for (const NistSet& set : load_nist_sets()) {
    check_certified(summarize(Ols<>({.fit_intercept = set.has_intercept}).fit(set.X, set.y)), set,
                    set.name == "Filip" ? 7 : 12);
    if (set.x.cols() > 1) continue;
    Polynomial<> model({.degree = set.X.cols(), .fit_intercept = set.has_intercept});
    check_certified(summarize(model.fit(set.x, set.y)), set, 12);
  }
}

TEST_CASE("Inference reproduces the prostate table") {
  const MatrixXd table = read_numbers(REGRESS_REFERENCE_DIR "/files/prostate.csv", 1);
  MatrixXd X = table.leftCols(8).rowwise() - table.leftCols(8).colwise().mean();
  X = X.colwise().normalized() * std::sqrt(96.0);
  const auto model = Ols<>().fit(X, table.col(9), table.col(8));
  const Summary summary = summarize(model);
  const VectorXd estimates{{2.46, 0.68, 0.26, -0.14, 0.21, 0.31, -0.29, -0.02, 0.27}};
  const VectorXd t_values{{27.60, 5.37, 2.75, -1.40, 2.06, 2.47, -1.87, -0.15, 1.74}};
  CHECK((summary.estimates - estimates).cwiseAbs().maxCoeff() < 0.005);
  CHECK((summary.t_values - t_values).cwiseAbs().maxCoeff() < 0.005);
  const VectorXd held_out = (model.predict(X) - table.col(9)).array() * (1 - table.col(8).array());
  CHECK_THAT(held_out.squaredNorm() / 30, WithinAbs(0.521, 0.0005));
}
#endif

}  // namespace regress::test::inference_test
