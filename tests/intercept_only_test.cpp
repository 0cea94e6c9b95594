// `Ols` on an X with no columns.

#include "regress/evaluate/cross_validate.hpp"
#include "regress/evaluate/diagnostics.hpp"
#include "regress/evaluate/fit_each.hpp"
#include "regress/evaluate/intervals.hpp"
#include "regress/evaluate/summarize.hpp"
#include "regress/io/json.hpp"
#include "support/inference.hpp"
#include "support/oracle.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::intercept_only_test {

TEST_CASE("An intercept-only fit agrees with R, after saving and loading") {
  const bool is_weighted = GENERATE(false, true);
  const auto check = [&](const char* key, const MatrixXd& actual) {
    CAPTURE(is_weighted, key);
    const char* name = is_weighted ? "intercept_only_weighted" : "intercept_only";
    CHECK(compute_max_entry_error(actual, parse_matrix(load_r_inference().at(name).at(key))) <
          1e-9);
  };
  const Problem problem = load_weighted_boston();
  const MatrixXd X(506, 0);
  const VectorXd& y = problem.y;
  const VectorXd weights = is_weighted ? problem.weights : VectorXd::Ones(506);
  const TemporaryFile file("");
  save(is_weighted ? Ols<>().fit(X, y, weights) : Ols<>().fit(X, y), file.path());
  const auto model = load<Ols<>>(file.path());
  CHECK(model.features() == 0);
  CHECK(model.rank() == 0);

  const Summary summary = summarize(model);
  check("table", join_columns({summary.estimates, summary.standard_errors, summary.t_values,
                               summary.p_values}));
  check("statistics",
        VectorXd{{summary.residual_sd, summary.log_likelihood, summary.aic, summary.bic}});
  CHECK(summary.r_squared == 0);
  CHECK_THAT(format_summary(summary), contains_text("no slopes"));
  CHECK_THAT(test_hypothesis(summary, std::vector{1.0}, {summary.lower(0)}).p_value,
             WithinRel(0.05, 1e-10));

  const auto compute_error = [&](const SummaryOptions& options) {
    return summarize(model, X, y, weights, options).standard_errors(0);
  };
  check("robust_errors",
        VectorXd{{compute_error({.covariance = Covariance::hc3}),
                  compute_error({.covariance = Covariance::newey_west}),
                  compute_error({.covariance = Covariance::cluster,
                                 .clusters = make_block_labels(506, 6),
                                 .second_clusters = make_cyclic_labels(506, 11)})}});

  const Interval<> mean = confidence_interval(model, MatrixXd(1, 0));
  check("confidence", join_columns({mean.fitted, mean.lower, mean.upper}));
  const Interval<> observation = prediction_interval(model, MatrixXd(1, 0));
  check("prediction", join_columns({observation.fitted, observation.lower, observation.upper}));
  const Diagnostics diagnostics = diagnose(model, X, y, weights);
  check("influence", join_columns({diagnostics.leverage, diagnostics.studentized_residuals,
                                   diagnostics.cooks_distance})
                         .topRows(5));
  CHECK(variance_inflation(model).size() == 0);
}

TEMPLATE_TEST_CASE("An intercept-only fit predicts the weighted mean", "", float, double) {
  using Values = std::vector<TestType>;
  const std::vector<Values> X(4);
  const auto model = Ols<TestType>().fit(X, Values{1, 2, NAN, 7}, Values{1, 2, 0, 1});
  CHECK(model.intercept() == 3);
  CHECK(model.predict(X) == Vector<TestType>::Constant(4, 3));
  CHECK(model.predict_one(Values{}) == 3);
  CHECK(summarize(model, {.known_variance = true}).standard_errors(0) == 0.5);
  CHECK(Ols<TestType>().fit(std::vector<Values>(1), Values{5}).intercept() == 5);
  CHECK_THROWS_WITH(model.predict(Values{1}), contains_text("was fitted on 0"));
  CHECK_THROWS_WITH(Ols<TestType>().fit(X, Values{1, 2, NAN, 7}), contains_text("y(2) is NaN"));
}

TEST_CASE("An intercept-only fit is accurate for any offset, scale and weights") {
  const MatrixXd X(3, 0);
  const VectorXd y{{1, 2, 6}};
  CHECK(Ols<>().fit(X, y.array() + 1e15).intercept() == 1e15 + 3);
  CHECK_THAT(summarize(Ols<>().fit(X, y.array() + 1e15)).residual_sd,
             WithinRel(std::sqrt(7.0), 1e-14));
  CHECK_THAT(Ols<>().fit(X, y * 1e300).intercept(), WithinRel(3e300, 1e-15));
  CHECK(Ols<>().fit(X, y * 0).intercept() == 0);
  const auto graded = Ols<>().fit(X, y, VectorXd{{1e40, 1, 1}});
  CHECK(graded.intercept() == 1);
  CHECK_THAT(summarize(graded).residual_sd, WithinRel(std::sqrt(13.0), 1e-12));
}

TEST_CASE("An intercept-only fit serves as a baseline, and for several targets") {
  const MatrixXd X(4, 0);
  const MatrixXd Y{{1, 0}, {3, 0}, {5, 0}, {7, 8}};
  CHECK(cross_validate(Ols<>(), X, Y.col(0), {.folds = {0, 0, 1, 1}}).mean == 17);
  const std::vector<Ols<>> models = fit_each(Ols<>(), X, Y);
  CHECK(models[0].intercept() == 4);
  CHECK(models[1].intercept() == 2);
}

TEST_CASE("An X with no columns is an error without an intercept, and for other estimators") {
  const MatrixXd X(4, 0);
  const VectorXd y{{1, 3, 5, 7}};
  CHECK_THROWS_WITH(Ols<>({.fit_intercept = false}).fit(X, y),
                    contains_text("X has no columns and fit_intercept is false"));
  const auto names_ols = contains_text("Ols fits an intercept alone");
  CHECK_THROWS_WITH(Polynomial<>().fit(X, y), names_ols);
  CHECK_THROWS_WITH(Ridge<>().fit(X, y), names_ols);
  CHECK_THROWS_WITH(fit_each(Ridge<>(), X, y), names_ols);
  CHECK_THROWS_WITH(cross_validate(Ridge<>(), X, y), names_ols);
}

}  // namespace regress::test::intercept_only_test
