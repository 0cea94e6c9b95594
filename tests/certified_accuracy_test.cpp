// Accuracy on generated problems whose least-squares solution is known exactly. All values are
// integers below 2^53, and the residuals are orthogonal to the columns by construction.

#include "regress/evaluate/summarize.hpp"
#include "regress/ols.hpp"
#include "regress/polynomial.hpp"
#include "support/catch.hpp"
#include "support/oracle.hpp"

namespace regress::test::certified_accuracy_test {

constexpr double thirteen_digits = 1e-13;

struct CertifiedProblem {
  MatrixXd X;
  VectorXd coefficients;
  VectorXd residuals;
  double intercept = 1;

  [[nodiscard]] VectorXd compute_target() const {
    return (X * coefficients + residuals).array() + intercept;
  }

  template <class Model>
  void check_solution(const Model& model) const {
    CHECK(compute_max_entry_error(model.coefficients(), coefficients) < thirteen_digits);
    CHECK_THAT(model.intercept(), WithinRel(intercept, thirteen_digits));
    if (residuals.isZero()) return;
    const auto degrees_of_freedom = static_cast<double>(X.rows() - X.cols() - 1);
    CHECK_THAT(summarize(model).residual_sd,
               WithinRel(residuals.norm() / std::sqrt(degrees_of_freedom), thirteen_digits));
  }
};

/// Powers of x = 0 ... 20. Differences of order `degree` + 1 annihilate every such polynomial, so
/// shifted copies of the difference stencil are orthogonal to the columns.
CertifiedProblem make_polynomial_problem(Index degree, double residual_scale) {
  constexpr Index row_count = 21;
  CertifiedProblem problem{MatrixXd(row_count, degree), VectorXd::Ones(degree),
                           VectorXd::Zero(row_count)};
  problem.X.col(0) = VectorXd::LinSpaced(row_count, 0, 20);
  for (Index j = 1; j < degree; ++j) {
    problem.X.col(j) = problem.X.col(j - 1).cwiseProduct(problem.X.col(0));
  }
  for (Index first = 0; first + degree + 1 < row_count; first += 3) {
    double binomial = 1;
    for (Index k = 0; k <= degree + 1; ++k) {
      problem.residuals(first + k) += residual_scale * binomial;
      binomial = -binomial * static_cast<double>(degree + 1 - k) / static_cast<double>(k + 1);
    }
  }
  return problem;
}

TEST_CASE("Ols and Polynomial have 13 digits on polynomials with residuals up to the size of y") {
  const Index degree = GENERATE(1, 2, 5, 8);
  const double residual_scale = GENERATE_COPY(0.0, 1.0, std::pow(10.0, degree));
  CAPTURE(degree, residual_scale);
  const CertifiedProblem problem = make_polynomial_problem(degree, residual_scale);
  const VectorXd y = problem.compute_target();
  problem.check_solution(Ols<>().fit(problem.X, y));
  problem.check_solution(Polynomial<>({.degree = degree}).fit(problem.X.col(0), y));
}

TEST_CASE("Ols has 13 digits on nearly collinear trends with large offsets") {
  // Each row occurs twice, with opposite residuals.
  const Index pair_count = GENERATE(8, 3000);
  const Index trend = GENERATE(10'000, 10'000'000) / pair_count;
  CAPTURE(pair_count, trend);
  Random random(1);
  CertifiedProblem problem{MatrixXd(2 * pair_count, 6), VectorXd{{5, -3, 2, -7, 1, 4}},
                           VectorXd(2 * pair_count), -3e6};
  for (Index k = 0; k < pair_count; ++k) {
    for (Index j = 0; j < 6; ++j) {
      const Index value = 1'000'000 * j + trend * k * (j + 1) + random.next_index(10);
      problem.X.block(2 * k, j, 2, 1).setConstant(static_cast<double>(value));
    }
    const auto residual = static_cast<double>(1 + random.next_index(500));
    problem.residuals.segment(2 * k, 2) << residual, -residual;
  }
  problem.check_solution(Ols<>().fit(problem.X, problem.compute_target()));
}

}  // namespace regress::test::certified_accuracy_test
