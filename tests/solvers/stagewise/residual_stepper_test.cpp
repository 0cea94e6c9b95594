// The stagewise solver on a loss that the library does not have, and on a plain `DenseDesign`.

#include "regress/solvers/stagewise/residual_stepper.hpp"

#include <algorithm>
#include <cmath>

#include "regress/data/dense_design.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::residual_stepper_test {

struct HuberLoss {
  double threshold = 1;

  [[nodiscard]] double compute_value(double residual) const {
    const double gradient = compute_gradient(residual);
    return gradient * (residual - gradient / 2);
  }
  [[nodiscard]] double compute_gradient(double residual) const {
    return std::clamp(residual, -threshold, threshold);
  }
  [[nodiscard]] double compute_curvature(double residual) const {
    return compute_gradient(residual) / residual;
  }
  /// Bisection on the gradient.
  [[nodiscard]] double find_optimal_constant(const VectorXd& residuals, const VectorXd& weights,
                                             double /*bound*/) const {
    double low = residuals.minCoeff();
    double high = residuals.maxCoeff();
    for (int iteration = 0; iteration < 60; ++iteration) {
      const double middle = (low + high) / 2;
      const double gradient = weights.dot(
          residuals.unaryExpr([&](double value) { return compute_gradient(value - middle); }));
      (gradient > 0 ? low : high) = middle;
    }
    return low;
  }
};

TEST_CASE("ResidualStepper takes the best move under a Huber loss", "[stagewise]") {
  const HuberLoss loss{0.7};
  Problem data = make_random_problem(1, 60, 4);
  data.X.array() -= 3;
  const VectorXd weights = data.weights / data.weights.sum();
  VectorXd residuals = data.y.array() - loss.find_optimal_constant(data.y, weights, HUGE_VAL);
  const detail::DenseDesign design(detail::make_view(data.X));
  const VectorXd sizes{{0.05, 0.1, 0.03, 0.07}};
  detail::ForwardStagewise solver(
      detail::ResidualStepper(design, residuals, weights, loss, true, sizes, 1), 0.1, false);
  double intercept_shift = 0;
  for (int step = 0; step < 80; ++step) {
    const auto compute_loss = [&](Index j, double multiple) {
      return detail::compute_total_loss(loss, residuals - multiple * sizes(j) * data.X.col(j),
                                        weights);
    };
    double min_loss = HUGE_VAL;
    for (Index j = 0; j < 4; ++j) {
      min_loss = std::min({min_loss, compute_loss(j, -1), compute_loss(j, 1)});
    }
    const auto [column, multiple] = solver.take_step();
    CHECK(compute_loss(column, multiple) == min_loss);
    residuals -= multiple * sizes(column) * data.X.col(column);
    const double constant = loss.find_optimal_constant(residuals, weights, HUGE_VAL);
    residuals.array() -= constant;
    intercept_shift += constant;
  }
  CHECK_THAT(solver.get_stepper().get_intercept_shift(), WithinAbs(intercept_shift, 1e-12));
}

}  // namespace regress::test::residual_stepper_test
