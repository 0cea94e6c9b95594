#include "regress/evaluate/summarize_quantile.hpp"

#include <sstream>

#include "support/quantile_reference.hpp"

namespace regress::test::summarize_quantile_test {

Summary summarize_problem(const Problem& data, double quantile) {
  const auto& [X, y, weights] = data;
  return summarize(Quantile<>({quantile}).fit(X, y, weights), X, y, weights);
}

TEST_CASE("A quantile summary equals summary.rq with se = nid") {
  Index table_count = 0;
  for_each_quantreg_fit([&](const Problem& data, const Quantile<>& model,
                            const nlohmann::json& expected) {
    if (!expected.contains("table")) return;
    ++table_count;
    const MatrixXd table = parse_matrix(expected.at("table"));
    const Summary summary = summarize(model, data.X, data.y, data.weights);
    const VectorXd ones = VectorXd::Ones(table.rows());
    CHECK(compute_relative_error(summary.estimates, table.col(0)) < 1e-11);
    // quantreg subtracts 1.5e-8 from each spacing, in the units of y.
    CHECK(compute_relative_error(summary.standard_errors.cwiseQuotient(table.col(1)), ones) < 1e-5);
    CHECK(compute_relative_error(summary.t_values, table.col(2)) < 1e-5);
    CHECK((summary.p_values - table.col(3)).cwiseAbs().maxCoeff() < 1e-5);
    CHECK(compute_relative_error(summary.covariance.col(0),
                                 parse_matrix(expected.at("first_covariances"))) < 1e-5);
    CHECK_THAT(summary.f_statistic, WithinRel(expected.at("f_statistic").get<double>(), 1e-5));
  });
  CHECK(table_count == 18);
}

TEST_CASE("Quantile standard errors are equivariant, and ignore aliased columns and zero weights") {
  Problem data = make_random_problem(1, 300, 2);
  data.X = (data.X * 0x1p16).array().round() * 0x1p-16;
  data.y = (data.y * 0x1p16).array().round() * 0x1p-16;
  const VectorXd expected = summarize_problem(data, 0.7).standard_errors;
  for (const double factor : {1e-8, 1e-200, 1e200}) {
    const Summary scaled = summarize_problem({data.X, factor * data.y, data.weights / factor}, 0.7);
    CHECK(compute_relative_error(scaled.standard_errors / factor, expected) < 1e-10);
  }
  const Problem shifted{data.X.array() + 1e10, data.y.array() + 1e10, data.weights};
  CHECK(compute_relative_error(summarize_problem(shifted, 0.7).standard_errors.tail(2),
                               expected.tail(2)) < 1e-10);

  Problem padded{MatrixXd::Constant(301, 3, NAN), VectorXd::Constant(301, NAN),
                 VectorXd::Zero(301)};
  padded.X.bottomRows(300) << data.X, data.X.rowwise().sum();
  padded.y.tail(300) = data.y;
  padded.weights.tail(300) = data.weights;
  const Summary summary = summarize_problem(padded, 0.7);
  CHECK(compute_relative_error(summary.standard_errors.head(3), expected) < 1e-10);
  CHECK(std::isnan(summary.standard_errors(3)));
  CHECK(summary.aliased == std::vector<Index>{2});
  CHECK(summary.observations == 300);

  const Eigen::MatrixXf X = data.X.cast<float>();
  const Eigen::VectorXf y = data.y.cast<float>();
  data.weights.setOnes();
  CHECK(compute_relative_error(summarize(Quantile<float>({0.7}).fit(X, y), X, y).standard_errors,
                               summarize_problem(data, 0.7).standard_errors) < 1e-10);
}

TEST_CASE("A quantile summary of four rows has no standard errors, and a note") {
  const std::vector<double> x{1, 2, 3, 4};
  const std::vector<double> y{1.5, 1.9, 3.7, 4.2};
  const Summary summary = summarize(Quantile<>().fit(x, y), x, y, {.feature_names = {"dose"}});
  CHECK(summary.estimates.allFinite());
  CHECK(summary.standard_errors.array().isNaN().all());
  std::ostringstream text;
  text << summary;
  CHECK_THAT(text.str(), contains_text("quantile 0.5") && contains_text("dose") &&
                             contains_text("NA") && contains_text("more than two rows for each") &&
                             !contains_text("R-squared"));
}

TEST_CASE("A quantile summary has no standard errors where the density is a point mass") {
  Problem data = make_random_problem(2, 400, 2);
  data.y = 0.1 * data.X.col(0) - 0.3 * data.X.col(1);
  data.y.head(20).array() += 1;
  const Summary summary = summarize_problem(data, 0.5);
  CHECK(summary.standard_errors.array().isNaN().all());
  REQUIRE(summary.notes.size() == 2);
  CHECK_THAT(summary.notes[0], contains_text("meet or cross at 400 rows"));
}

TEST_CASE("A quantile summary does not throw for outliers near the largest double") {
  Problem data = make_random_problem(4, GENERATE(12, 300), 1);
  data.X.array() += 100;
  data.y.segment(3, 2) << 1e6, -1e6;
  const Summary expected = summarize_problem(data, 0.5);
  data.y.segment(3, 2) << 1.7e308, -1.7e308;
  const Summary summary = summarize_problem(data, 0.5);
  CHECK(compute_relative_error(summary.estimates, expected.estimates) < 1e-12);
  if (data.y.size() == 300) {
    CHECK(compute_relative_error(summary.standard_errors, expected.standard_errors) < 1e-10);
  } else {  // The fits at τ ± h pass through the outliers.
    CHECK(summary.standard_errors.array().isNaN().all());
    CHECK_THAT(summary.notes.back(),
               contains_text("too large") && contains_text("no standard errors"));
  }
}

TEST_CASE("A quantile summary rejects other data and inapplicable options") {
  const auto [X, y, weights] = make_random_problem(3, 100, 2);
  CHECK_THROWS_AS(summarize(Quantile<>(), X, y), NotFitted);
  const auto model = Quantile<>().fit(X, y);
  CHECK_THROWS_WITH(summarize(model, X.topRows(50), y.head(50)), contains_text("training data"));
  CHECK_THROWS_WITH(summarize(model, X.leftCols(1), y), contains_text("X has 1 columns"));
  CHECK_THROWS_WITH(summarize(model, X, y, {.covariance = Covariance::hc3}),
                    contains_text("covariance is set"));
  CHECK_THROWS_WITH(summarize(model, X, y, {.level = 95}), contains_text("level is 95"));
}

}  // namespace regress::test::summarize_quantile_test
