#include "regress/evaluate/summarize.hpp"

#include "support/inference.hpp"
#include "support/oracle.hpp"

namespace regress::test::summarize_test {

/// The first column of X has the cluster labels, and the others are the features.
Summary summarize_clustered(const Problem& problem) {
  const MatrixXd X = problem.X.rightCols(problem.X.cols() - 1);
  return summarize(Ols<>().fit(X, problem.y, problem.weights), X, problem.y, problem.weights,
                   {.covariance = Covariance::cluster, .clusters = problem.X.col(0)});
}

TEST_CASE("Clustered tests have G - 1 degrees of freedom") {
  Problem problem = load_inference_input("few_clusters");
  const Summary summary = summarize_clustered(problem);
  CHECK_THAT(summary.standard_errors(1), WithinRel(0.3270858935, 1e-9));
  CHECK_THAT(summary.p_values(1), WithinRel(0.4170664328, 1e-9));
  CHECK_THAT(summary.f_p_value, WithinRel(0.4170664328, 1e-9));
  CHECK_THAT(summary.lower(1), WithinAbs(-0.55159, 5e-6));
  CHECK_THAT(summary.upper(1), WithinAbs(1.13001, 5e-6));
  CHECK_THAT(format_summary(summary), contains_text("6 clusters") &&
                                          contains_text("on 1 and 5 DF") &&
                                          contains_text("on 58 degrees"));

  problem.weights.head(10).setZero();  // The whole first cluster.
  CHECK(summarize_clustered(problem).cluster_count == 5);
  problem.weights.head(50).setZero();
  CHECK_THROWS_WITH(summarize_clustered(problem), contains_text("clusters has 1 group"));
}

TEST_CASE("A clustered test of a mean equals the t test of the cluster means") {
  Random random(1);
  const MatrixXd y = draw_normal_matrix(random, 8, 5);
  const VectorXd means = y.colwise().mean();
  Problem problem{MatrixXd::Zero(40, 2), y.reshaped(), VectorXd::Ones(40)};
  problem.X.col(0) = Eigen::RowVectorXd::LinSpaced(5, 0, 4).replicate(8, 1).reshaped();
  const double standard_error = (means.array() - means.mean()).matrix().norm() / std::sqrt(4.0 * 5);
  constexpr double critical_value = 2.77644510519779;  // qt(0.975, 4) in R.
  CHECK_THAT(summarize_clustered(problem).upper(0) - means.mean(),
             WithinRel(critical_value * standard_error, 1e-12));
}

TEST_CASE("There is no F test of more slopes than the rank of their covariance") {
  const Summary summary = summarize_clustered(load_inference_input("cluster_f_rank"));
  CHECK(std::isnan(summary.f_statistic));
  CHECK(std::isnan(summary.f_p_value));
  CHECK(summary.standard_errors.allFinite());
  CHECK_THAT(format_summary(summary),
             contains_text("3 clusters give a covariance of rank at most 2"));

  // Dummies for two single rows: both residuals are 0, so their difference has no HC0 variance.
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Problem problem = make_random_problem(seed, 30, 4);
    problem.X.rightCols(2) = MatrixXd::Identity(30, 2);
    problem.X.col(1) = problem.X.col(0) + 1e-4 * problem.X.col(1);
    problem.X.row(1).head(2) = problem.X.row(0).head(2);
    const Summary robust = summarize(Ols<>().fit(problem.X, problem.y), problem.X, problem.y,
                                     {.covariance = Covariance::hc0});
    CHECK_THAT(format_summary(robust),
               contains_text("F-statistic: NA") && contains_text("is singular"));
  }
}

TEST_CASE("A robust variance of zero gives no standard error") {
  Problem problem = load_inference_input("cluster_zero_variance");
  problem.y += GENERATE(0.0, 1e6) * problem.X.col(0);
  problem.X.array() += GENERATE(0.0, 1e9);
  const Summary summary =
      summarize(Ols<>().fit(problem.X, problem.y), problem.X, problem.y,
                {.covariance = Covariance::cluster, .clusters = problem.X.col(0)});
  CHECK(summary.standard_errors.array().isNaN().all());
  CHECK(summary.p_values.array().isNaN().all());
  CHECK(summary.covariance.array().isNaN().all());
  CHECK(std::isnan(summary.f_statistic));
  CHECK_THAT(format_summary(summary), contains_text("no standard error: (Intercept), x1"));
}

TEST_CASE("A robust variance is accurate when another is much larger") {
  // The intercept is the mean of the first group, whose HC0 variance is Σ r² / 10².
  Problem problem = load_inference_input("cluster_zero_variance");
  const double scale = GENERATE(0.0, 1e-4, 1e-8);
  problem.y.head(10) *= scale;
  const double expected =
      (problem.y.head(10).array() - problem.y.head(10).mean()).matrix().norm() / 10;
  const Summary summary = summarize(Ols<>().fit(problem.X, problem.y), problem.X, problem.y,
                                    {.covariance = Covariance::hc0});
  CHECK(summary.standard_errors(1) > 0.1);
  if (scale == 0) {
    CHECK(std::isnan(summary.standard_errors(0)));
  } else {
    CHECK_THAT(summary.standard_errors(0), WithinRel(expected, 1e-14 / scale));
  }
}

TEST_CASE("A nearly exact fit has robust standard errors") {
  Problem problem = make_random_problem(5, 200, 2);
  const SummaryOptions options{.covariance = Covariance::hc1};
  const VectorXd y = problem.X.col(0) + 1e-12 * problem.y;
  const Summary noisy = summarize(Ols<>().fit(problem.X, problem.y), problem.X, problem.y, options);
  const Summary precise = summarize(Ols<>().fit(problem.X, y), problem.X, y, options);
  CHECK(compute_max_entry_error(1e12 * precise.standard_errors, noisy.standard_errors) < 1e-2);
}

Index choose_lags(const MatrixXd& X, const VectorXd& y) {
  return summarize(Ols<>().fit(X, y), X, y, {.covariance = Covariance::newey_west}).lags;
}

TEST_CASE("Automatic lags for one feature equal those of sandwich") {
  const Problem problem = load_dataset("boston");
  const MatrixXd expected = parse_matrix(load_r_inference().at("boston_single_feature_lags"));
  for (Index j = 0; j < 13; ++j) {
    CHECK(choose_lags(problem.X.col(j), problem.y) == std::lround(expected(j)));
  }
}

TEST_CASE("Automatic lags are invariant to the units, signs, offsets and order of the columns") {
  const Problem problem = load_dataset("boston");
  const Index expected = choose_lags(problem.X, problem.y);
  for (Index j = 0; j < 13; ++j) {
    MatrixXd X = problem.X;
    X.col(j) = X.col(j).array() * (j % 2 == 0 ? 1e6 : -1e6) + 1e8;
    CHECK(choose_lags(X.rowwise().reverse(), problem.y) == expected);
  }
}

TEST_CASE("The table labels an uncentered R-squared") {
  const Problem problem = load_dataset("mcycle");
  CHECK_THAT(format_summary(summarize(Ols<>({.fit_intercept = false}).fit(problem.X, problem.y))),
             contains_text("Multiple R-squared (uncentred): ") &&
                 contains_text("Adjusted R-squared (uncentred): "));
  CHECK_THAT(format_summary(summarize(Ols<>().fit(problem.X, problem.y))),
             contains_text("Multiple R-squared: "));
}

}  // namespace regress::test::summarize_test
