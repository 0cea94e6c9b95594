#include "regress/evaluate/diagnostics.hpp"

#include "regress/evaluate/summarize.hpp"
#include "support/inference.hpp"
#include "support/oracle.hpp"

namespace regress::test::diagnostics_test {

/// |t| from its definition, with fits in quadruple precision with and without the row.
double compute_studentized_magnitude(Problem problem, Index row) {
  const double all_squares = compute_exact_fit(problem).residual_squares;
  problem.weights(row) = 0;
  const double deleted_squares = compute_exact_fit(problem).residual_squares;
  const auto deleted_df = static_cast<double>(problem.X.rows() - problem.X.cols() - 2);
  return std::sqrt((all_squares - deleted_squares) / deleted_squares * deleted_df);
}

TEST_CASE("A studentized residual is accurate on a gross outlier in y") {
  Problem problem = load_inference_input("gross_outlier");
  CHECK_THAT(
      diagnose(Ols<>().fit(problem.X, problem.y), problem.X, problem.y).studentized_residuals(6),
      WithinRel(1.0371e10, 1e-4));

  problem.y(6) = GENERATE(4.0, -30.0, 1e4, 99999999.0, -1e15, 1e100);
  problem.weights = VectorXd::LinSpaced(20, 1, GENERATE(1.0, 50.0));
  const double expected = std::copysign(compute_studentized_magnitude(problem, 6), problem.y(6));
  const auto check_model = [&](auto model) {
    model.fit(problem.X, problem.y, problem.weights);
    CHECK_THAT(diagnose(model, problem.X, problem.y, problem.weights).studentized_residuals(6),
               WithinRel(expected, 1e-10));
  };
  check_model(Ols<>());
  check_model(Polynomial<>({.degree = 1}));
}

TEST_CASE("A studentized residual is accurate on a gross outlier in X") {
  Problem problem = make_random_problem(1, 100, 3);
  problem.weights.setOnes();
  const double outlier = GENERATE(1e4, 1e6, 99999999.0);
  problem.X(70, 1) = problem.X(3, 2) = outlier;
  const Diagnostics diagnostics = diagnose(Ols<>().fit(problem.X, problem.y), problem.X, problem.y);
  CHECK(diagnostics.pinned_rows.empty());
  for (const Index row : {3, 70}) {
    CHECK_THAT(std::abs(diagnostics.studentized_residuals(row)),
               WithinRel(compute_studentized_magnitude(problem, row), 1e-14 * outlier));
  }
}

TEST_CASE("A row of leverage 1 is reported") {
  Problem problem = make_random_problem(3, GENERATE(30, 5000), 2);
  problem.X.col(1) = VectorXd::Unit(problem.X.rows(), 17) + GENERATE(0.0, 0.1) * problem.X.col(0);
  const auto model = Ols<>().fit(problem.X, problem.y);
  const Diagnostics diagnostics = diagnose(model, problem.X, problem.y);
  CHECK(diagnostics.pinned_rows == std::vector<Index>{17});
  CHECK(diagnostics.leverage(17) == 1);
  CHECK(std::isnan(diagnostics.studentized_residuals(17)));
  CHECK_THROWS_WITH(summarize(model, problem.X, problem.y, {.covariance = Covariance::hc3}),
                    contains_text("row 17 has leverage 1"));
}

}  // namespace regress::test::diagnostics_test
