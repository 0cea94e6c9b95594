#pragma once

// Fits ridge to a `Problem`, and compares its path with `RidgeOracle`.

#include <algorithm>
#include <vector>

#include "regress/ridge.hpp"
#include "support/catch.hpp"
#include "support/ridge_oracle.hpp"

namespace regress::test::ridge_checks {

using Lambdas = std::vector<double>;

inline Ridge<> fit_ridge(const Problem& problem, const RidgeOptions& options = {}) {
  return Ridge<>(options).fit(problem.X, problem.y, problem.weights);
}

inline Problem make_unweighted(Problem problem) {
  problem.weights.setOnes();
  return problem;
}

/// Compares every point of the path, and a separate fit at each lambda, with the oracle.
inline void check_path(const Problem& problem, RidgeOptions options, double tolerance = 1e-9) {
  const Ridge<> model = fit_ridge(problem, options);
  options.criterion = RidgeCriterion::gcv;
  const Ridge<> gcv_model = fit_ridge(problem, options);
  const RidgePath<>& path = model.path();
  const RidgeOracle oracle(problem, options.standardize, options.fit_intercept);
  const VectorXd deviations =
      RidgeOracle(problem, true, options.fit_intercept).get_penalty_multipliers();
  options.lambdas = {};
  for (Index l = 0; l < path.size(); ++l) {
    const double lambda = path.parameters()(l);
    CAPTURE(lambda, options.standardize, options.fit_intercept);
    const RidgeOracle::Solution expected = oracle.solve_at(lambda);
    const auto compute_error = [&](const VectorXd& actual) {
      return std::max(compute_relative_error(actual, expected.coefficients),
                      compute_relative_error(actual.cwiseProduct(deviations),
                                             expected.coefficients.cwiseProduct(deviations)));
    };
    CHECK(compute_error(path.coefficients().col(l)) < tolerance);
    const double max_term_sum =
        (problem.X.cwiseAbs() * expected.coefficients.cwiseAbs()).maxCoeff();
    CHECK_THAT(path.intercepts()(l), WithinAbs(expected.intercept, tolerance * (max_term_sum + 1)));
    CHECK_THAT(path.degrees_of_freedom()(l),
               WithinAbs(expected.degrees_of_freedom, 10 * tolerance));
    CHECK_THAT(path.errors()(l), WithinRel(oracle.compute_leave_one_out(lambda), tolerance));
    CHECK_THAT(gcv_model.path().errors()(l), WithinRel(expected.gcv, tolerance));
    options.lambda = lambda;
    const Ridge<> single = fit_ridge(problem, options);
    CHECK(compute_error(single.coefficients()) < tolerance);
    CHECK_THAT(single.path().degrees_of_freedom()(0),
               WithinAbs(expected.degrees_of_freedom, 10 * tolerance));
  }
  Index selected = 0;
  CHECK((path.parameters().array() - model.lambda()).abs().minCoeff(&selected) == 0);
  CHECK(path.errors()(selected) == path.errors().minCoeff());
  CHECK(model.coefficients() == path.coefficients().col(selected));
  CHECK(model.intercept() == path.intercepts()(selected));
}

}  // namespace regress::test::ridge_checks
