#include "regress/evaluate/intervals.hpp"
#include "regress/evaluate/summarize.hpp"
#include "support/inference.hpp"
#include "support/oracle.hpp"

namespace regress::test::known_variance_test {

constexpr double normal_critical_value = 1.95996398454005;  // qnorm(0.975) in R.

template <class Model>
void check_against_glm(Model model, const std::string& name, const Problem& problem) {
  const auto check = [&](const char* key, const MatrixXd& actual) {
    CAPTURE(name, key);
    CHECK(compute_max_entry_error(actual, parse_matrix(load_r_inference().at(name).at(key))) <
          1e-9);
  };
  model.fit(problem.X, problem.y, problem.weights);
  const Summary summary = summarize(model, {.level = 0.9, .known_variance = true});
  check("table", join_columns({summary.estimates, summary.standard_errors, summary.t_values,
                               summary.p_values}));
  check("confint", join_columns({summary.lower, summary.upper}));
  check("covariance", summary.covariance);
  check("statistics",
        VectorXd{{summary.chi_squared, summary.chi_squared_p_value, summary.f_statistic,
                  summary.f_p_value, summary.log_likelihood, summary.aic, summary.bic}});

  const auto sampled_rows = Eigen::seq(0, problem.y.size() - 1, 25);
  const MatrixXd X_new = problem.X(sampled_rows, Eigen::indexing::all);
  const Interval<> mean =
      confidence_interval(model, X_new, {.level = 0.99, .known_variance = true});
  check("confidence", join_columns({mean.lower, mean.upper}));
  const Interval<> observation =
      prediction_interval(model, X_new, problem.weights(sampled_rows), {.known_variance = true});
  check("prediction", join_columns({observation.lower, observation.upper}));
}

TEST_CASE("Known variances agree with R's glm at dispersion 1") {
  Problem boston = load_weighted_boston();
  Problem mcycle = load_dataset("mcycle");
  mcycle.weights = boston.weights.head(133) / 2000;
  boston.weights /= 36;
  check_against_glm(Ols<>(), "known_variance_boston", boston);
  check_against_glm(Polynomial<>({.degree = 3}), "known_variance_cubic", mcycle);
}

TEST_CASE("Known variances give errors for a line through two points") {
  const std::vector x{0.0, 2.0};
  const auto model = Ols<>().fit(x, std::vector{1.0, 5.0}, std::vector{1 / 9.0, 1 / 16.0});
  const Summary summary = summarize(model, {.known_variance = true});
  CHECK(compute_max_entry_error(summary.standard_errors, VectorXd{{3, 2.5}}) < 1e-14);
  CHECK(summary.chi_squared == 0);
  CHECK(std::isnan(summary.chi_squared_p_value));
  CHECK(std::isnan(summary.residual_sd));
  CHECK_THAT(format_summary(summary), contains_text("no test of fit"));
  CHECK(compute_max_entry_error(
            confidence_interval(model, x, {.known_variance = true}).upper,
            VectorXd{{1 + 3 * normal_critical_value, 5 + 4 * normal_critical_value}}) < 1e-13);

  const auto aliased = Polynomial<>({.degree = 2}).fit(x, x);
  CHECK_THROWS_WITH(confidence_interval(aliased, x, {.known_variance = true}),
                    contains_text("aliased terms"));
}

TEST_CASE("Known standard errors depend on the weights and not on y") {
  const Problem problem = load_weighted_boston();
  const MatrixXd expected = parse_matrix(load_r_inference()["known_variance_boston"]["table"]);
  const double y_factor = GENERATE(0.0, 1e-200, 1.0, 1e200);
  const double sigma_factor = GENERATE(1e-140, 1.0, 1e140);
  const auto model = Ols<>().fit(problem.X, y_factor * problem.y,
                                 problem.weights / 36 / (sigma_factor * sigma_factor));
  CHECK(compute_max_entry_error(
            summarize(model, {.known_variance = true}).standard_errors / sigma_factor,
            expected.col(1)) < 1e-9);
}

TEST_CASE("The table prints z tests and chi-squared for known variances") {
  const Problem problem = load_weighted_boston();
  const auto model = Ols<>().fit(problem.X, problem.y, problem.weights / 36);
  CHECK_THAT(format_summary(summarize(model, {.known_variance = true})),
             contains_text("z value") && contains_text("Pr(>|z|)") &&
                 contains_text("Residual chi-squared: 497.6 on 502 DF,  p-value: 0.547") &&
                 contains_text("Wald chi-squared: 947.6 on 3 DF"));
  CHECK_THROWS_WITH(summarize(model, {.covariance = Covariance::hc3, .known_variance = true}),
                    contains_text("known_variance is true"));
}

}  // namespace regress::test::known_variance_test
