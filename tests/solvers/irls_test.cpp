// The IRLS solver on objectives other than those of `Robust`.

#include "regress/solvers/irls.hpp"

#include <algorithm>
#include <cmath>

#include "regress/data/dense_design.hpp"
#include "regress/loss/absolute_loss.hpp"
#include "regress/loss/bisquare_loss.hpp"
#include "regress/loss/huber_loss.hpp"
#include "regress/solvers/irls/smoothed_loss.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::irls_test {

using detail::GramRequest;

/// Σ exp(η) - y η.
struct PoissonLoss {
  const VectorXd* counts;

  double evaluate_rows(detail::Range rows, const double* predictors, double* gradients,
                       double* curvatures) const {
    double total = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      const double count = (*counts)(rows.begin + i);
      curvatures[i] = std::exp(predictors[i]);
      gradients[i] = curvatures[i] - count;
      total += curvatures[i] - count * predictors[i];
    }
    return total;
  }
};

MatrixXd prepend_ones(const MatrixXd& X) {
  MatrixXd Z(X.rows(), X.cols() + 1);
  Z << VectorXd::Ones(X.rows()), X;
  return Z;
}

TEMPLATE_TEST_CASE("A robust loss agrees with its finite differences", "[irls]", detail::HuberLoss,
                   detail::BisquareLoss) {
  const auto evaluate = [](double residual) {
    return TestType{1.5}.evaluate(detail::Pack<2>::broadcast(residual));
  };
  for (const double r : {-30.0, -1.4, 0.01, 0.9, 1.6}) {
    const double slope = (evaluate(r + 1e-6).value[0] - evaluate(r - 1e-6).value[0]) / 2e-6;
    CHECK_THAT(evaluate(r).gradient[0], WithinAbs(slope, 1e-7));
    CHECK_THAT(evaluate(r).weight[0], WithinAbs(slope / r, 1e-7));
  }
}

TEST_CASE("The fused pass equals the explicit sums", "[irls]") {
  const auto [row_count, feature_count] =
      GENERATE(table<Index, Index>({{3, 1}, {131, 6}, {77, 40}, {9000, 12}}));
  const GramRequest request = GENERATE(GramRequest::in_double, GramRequest::in_double_double);
  const Problem data = make_random_problem(1, row_count, feature_count);
  const detail::DenseDesign design(detail::make_view(data.X));
  const MatrixXd Z = prepend_ones(data.X);
  const VectorXd coefficients = VectorXd::LinSpaced(Z.cols(), -0.1, 0.1);
  const detail::IrlsSums sums = detail::compute_irls_sums(
      detail::make_row_blocks(design, true), PoissonLoss{&data.y}, coefficients, request);

  const VectorXd predictors = Z * coefficients;
  const VectorXd means = predictors.array().exp();
  const MatrixXd gram = Z.transpose() * means.asDiagonal() * Z;
  CHECK_THAT(sums.objective, WithinRel(means.sum() - data.y.dot(predictors), 1e-11));
  CHECK_THAT(sums.gradient_squares, WithinRel((means - data.y).squaredNorm(), 1e-12));
  CHECK_THAT(sums.curvature_sum, WithinRel(means.sum(), 1e-12));
  CHECK(compute_relative_error(sums.gradient, Z.transpose() * (means - data.y)) < 1e-12);
  CHECK(compute_relative_error(sums.diagonal, gram.diagonal()) < 1e-12);
  const auto lower = request == GramRequest::in_double
                         ? sums.gram
                         : detail::copy_lower_triangle<double>(sums.extended_gram, Z.cols());
  CHECK(compute_relative_error(detail::make_symmetric(lower, Z.cols()), gram) < 1e-12);
}

TEST_CASE("IRLS halves overflowing steps, and reports an iteration limit", "[irls]") {
  // The first full step from zero has predictors of about 10,000.
  const VectorXd x = VectorXd::LinSpaced(200, 0, 4000);
  const VectorXd counts = (1 + x.array() / 400).exp();
  const detail::DenseDesign design(detail::make_view(x));
  const detail::RowBlocks matrix = detail::make_row_blocks(design, true);
  const detail::IrlsPass pass = detail::make_irls_pass(matrix, PoissonLoss{&counts});
  detail::IrlsSolver solver(VectorXd::Zero(2));
  const int secant_count = GENERATE(0, 6);
  CHECK_FALSE(solver.minimize(pass, {.max_iteration_count = 2, .secant_count = secant_count}));
  CHECK(solver.get_iteration_count() == 2);
  CHECK(solver.minimize(pass, {.secant_count = secant_count}));
  CHECK_THAT(solver.get_coefficients()(0), WithinRel(1.0, 1e-11));
  CHECK_THAT(solver.get_coefficients()(1), WithinRel(1.0 / 400, 1e-11));
}

TEST_CASE("The smoothed absolute loss reaches the best line through two rows", "[irls]") {
  Problem data = make_random_problem(GENERATE(1, 2, 3), 41, 1);
  data.y.head(4).array() += 1e3;
  data.weights /= data.weights.sum();
  const MatrixXd Z = prepend_ones(data.X);
  const auto compute_loss = [&](const VectorXd& line) {
    return data.weights.dot((data.y - Z * line).cwiseAbs());
  };
  double min_loss = HUGE_VAL;
  for (Index i = 0; i < 41; ++i) {
    for (Index k = 0; k < i; ++k) {
      const double slope = (data.y(i) - data.y(k)) / (data.X(i) - data.X(k));
      min_loss =
          std::min(min_loss, compute_loss(Eigen::Vector2d(data.y(i) - slope * data.X(i), slope)));
    }
  }
  const detail::DenseDesign design(detail::make_view(data.X));
  CHECK(compute_loss(detail::minimize_residual_loss(detail::make_row_blocks(design, true), data.y,
                                                    data.weights, detail::AbsoluteLoss{})) <
        min_loss + 1e-3);
}

}  // namespace regress::test::irls_test
