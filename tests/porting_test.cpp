// The glmnet conversions of docs/porting.md, against fits that glmnet recorded.

#include <cmath>

#include "regress/lasso.hpp"
#include "regress/ridge.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::porting_test {

TEST_CASE("The documented conversions reproduce glmnet's ridge, elastic net and lasso") {
  const MatrixXd references = read_numbers(REGRESS_SOURCE_DIR "/tests/data/ridge/glmnet.csv", 0);
  REQUIRE(references.rows() == 24);
  Problem problem = load_dataset("diabetes");
  for (const auto reference : references.rowwise()) {
    const double lambda = reference(0);
    const double alpha = reference(1);
    for (Index i = 0; i < problem.weights.size(); ++i) {
      problem.weights(i) = 1 + reference(2) * static_cast<double>(i % 5);
    }
    const bool fit_intercept = reference(3) == 1;
    bool standardize = reference(4) == 1;
    CAPTURE(alpha, reference(2), fit_intercept, standardize);

    const double total_weight = problem.weights.sum();
    const auto compute_scale = [&](const VectorXd& values, bool is_centered) {
      const double center = is_centered ? problem.weights.dot(values) / total_weight : 0;
      return std::sqrt(problem.weights.dot((values.array() - center).square().matrix()) /
                       total_weight);
    };
    const double y_scale = compute_scale(problem.y, fit_intercept);
    VectorXd column_factors = VectorXd::Ones(problem.X.cols());
    if (standardize && !fit_intercept) {
      for (Index j = 0; j < problem.X.cols(); ++j) {
        column_factors(j) = 1 / compute_scale(problem.X.col(j), true);
      }
      standardize = false;
    }

    const auto check_model = [&](auto model) {
      model.fit(MatrixXd(problem.X * column_factors.asDiagonal()), problem.y, problem.weights);
      CHECK_THAT(model.intercept(), WithinRel(reference(5), 1e-8));
      CHECK(compute_relative_error(model.coefficients().cwiseProduct(column_factors),
                                   reference.tail(problem.X.cols()).transpose()) < 1e-8);
    };
    const double factor = alpha + (1 - alpha) / y_scale;
    check_model(Lasso<>({.lambda = factor * lambda,
                         .l1_ratio = alpha / factor,
                         .standardize = standardize,
                         .fit_intercept = fit_intercept}));
    if (alpha > 0) continue;
    check_model(Ridge<>({.lambda = total_weight * lambda / y_scale,
                         .standardize = standardize,
                         .fit_intercept = fit_intercept}));
  }
}

}  // namespace regress::test::porting_test
