#include "regress/evaluate/inference/hypothesis.hpp"

#include "regress/evaluate/summarize.hpp"
#include "support/inference.hpp"
#include "support/oracle.hpp"

namespace regress::test::hypothesis_test {

HypothesisTest test_all_slopes(const Summary& summary) {
  const Index term_count = summary.estimates.size();
  return test_hypothesis(summary,
                         MatrixXd::Identity(term_count, term_count).bottomRows(term_count - 1),
                         VectorXd::Zero(term_count - 1));
}

TEST_CASE("A Wald test agrees with R under each covariance") {
  const Problem problem = load_weighted_boston();
  const auto model = Ols<>().fit(problem.X, problem.y, problem.weights);
  const Labels blocks = make_block_labels(506, 17);
  const std::vector<SummaryOptions> options{{},
                                            {.covariance = Covariance::hc3},
                                            {.covariance = Covariance::cluster, .clusters = blocks},
                                            {.covariance = Covariance::cluster,
                                             .clusters = blocks,
                                             .second_clusters = make_cyclic_labels(506, 11)},
                                            {.known_variance = true}};
  const MatrixXd expected = parse_matrix(load_r_inference().at("hypothesis"));
  for (Index k = 0; k < expected.rows(); ++k) {
    CAPTURE(k);
    const Summary summary = summarize(model, problem.X, problem.y, problem.weights, options.at(k));
    const HypothesisTest test = test_hypothesis(summary, {{0, 5, 0, -1}, {1, 0, 6, 0}}, {0.25, 28});
    CHECK(compute_max_entry_error(MatrixXd{{test.chi_squared, test.f_statistic, test.p_value}},
                                  expected.row(k)) < 1e-9);
  }

  const HypothesisTest nested =
      test_hypothesis(summarize(model), {{0, 1, 0, 0}, {0, 0, 0, 1}}, {0, 0});
  CHECK(compute_max_entry_error(VectorXd{{nested.f_statistic, nested.p_value}},
                                parse_matrix(load_r_inference().at("nested_model_test"))) < 1e-9);
  CHECK_THAT((std::ostringstream() << nested).str(), contains_text("on 2 and 502 DF"));
}

TEST_CASE("A vector is one restriction, and its test is the t test") {
  const Problem problem = load_dataset("mcycle");
  const Summary summary = summarize(Ols<>().fit(problem.X, problem.y));
  CHECK_THAT(test_hypothesis(summary, std::vector{0, 1}, {0}).p_value,
             WithinRel(summary.p_values(1), 1e-12));
  CHECK_THAT(test_hypothesis(summary, Eigen::RowVector2d(0, 3), {3 * summary.upper(1)}).p_value,
             WithinRel(0.05, 1e-10));
}

TEST_CASE("A Wald test is invariant to units, offsets and aliased columns") {
  Problem problem = make_random_problem(1, 200, 2);
  problem.X.col(0) = (100 * problem.X.col(0)).array().round();
  const double expected = test_hypothesis(summarize(Ols<>().fit(problem.X, problem.y)),
                                          {{1, 0, 0}, {0, 0, 1}}, {0.5, 1})
                              .f_statistic;
  // The variance of the first restriction is 1e-20 of the terms that it sums.
  MatrixXd X(200, 3);
  X << problem.X.col(0).array() + 1.7e12, problem.X.col(0) * 2, problem.X.col(1) * 1e-200;
  const Summary summary = summarize(Ols<>().fit(X, problem.y));
  CHECK_THAT(test_hypothesis(summary, {{1, 1.7e12, 0, 0}, {0, 0, 0, 1}}, {0.5, 1e200}).f_statistic,
             WithinRel(expected, 1e-5));
  CHECK_THROWS_WITH(test_hypothesis(summary, {{0, 0, 2, 0}}, {0}),
                    contains_text("restrictions(0, 2) is 2: term x2 is aliased"));
}

TEST_CASE("A Wald test of nearly collinear terms equals the F test from R-squared") {
  const Problem problem = load_dataset("mcycle");
  const VectorXd x = problem.X.col(0).array() + 50;
  const auto model = Polynomial<>({.degree = 8}).fit(x, problem.y);
  const double residual_squares = (problem.y - model.predict(x)).squaredNorm();
  const double total_squares = (problem.y.array() - problem.y.mean()).square().sum();
  CHECK_THAT(test_all_slopes(summarize(model)).f_statistic,
             WithinRel((total_squares / residual_squares - 1) * 124 / 8, 1e-6));

  const auto float_model =
      Polynomial<float>({.degree = 8}).fit(x.cast<float>(), problem.y.cast<float>());
  CHECK_THROWS_WITH(test_all_slopes(summarize(float_model)),
                    contains_text("rounding error of the estimates"));
}

TEST_CASE("A Wald test rejects invalid restrictions and a singular covariance") {
  const Problem problem = load_weighted_boston();
  const auto model = Ols<>().fit(problem.X, problem.y);
  const Summary summary = summarize(model);
  CHECK_THROWS_WITH(test_hypothesis(summary, {{1, 0, 0}}, {0}),
                    contains_text("3 columns and the summary has 4 terms"));
  CHECK_THROWS_WITH(test_hypothesis(summary, {{1, 0, 0, 0}}, {0, 1}),
                    contains_text("values has 2"));
  CHECK_THROWS_WITH(test_hypothesis(summary, MatrixXd(0, 4), {}), contains_text("no rows"));
  CHECK_THROWS_WITH(test_hypothesis(summary, {{0, 0, 0, 0}}, {0}), contains_text("is all 0"));
  CHECK_THROWS_WITH(test_hypothesis(summary, {{0, NAN, 0, 0}}, {0}),
                    contains_text("restrictions(0, 1) is NaN"));
  CHECK_THROWS_WITH(test_hypothesis(summary, {{0, 0.1, 0.7, 0}, {0, 0.3, 2.1, 0}}, {0, 0}),
                    contains_text("row 1 of restrictions is a linear combination"));

  const Summary clustered =
      summarize(model, problem.X, problem.y,
                {.covariance = Covariance::cluster, .clusters = make_cyclic_labels(506, 3)});
  CHECK(test_hypothesis(clustered, {{0, 1, 0, 0}, {0, 0, 1, 0}}, {0, 0}).test_df == 2);
  CHECK_THROWS_WITH(test_all_slopes(clustered), contains_text("not positive definite at row 2"));
  CHECK_THROWS_WITH(
      test_all_slopes(summarize(Ols<>().fit(problem.X.topRows(4), problem.y.head(4)))),
      contains_text("summary has no covariance"));
}

}  // namespace regress::test::hypothesis_test
