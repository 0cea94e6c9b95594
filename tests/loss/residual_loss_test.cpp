// What every `ResidualLoss` must satisfy.

#include "regress/loss/residual_loss.hpp"

#include <algorithm>
#include <cmath>

#include "regress/loss/absolute_loss.hpp"
#include "regress/loss/squared_loss.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::residual_loss_test {

TEMPLATE_TEST_CASE("A loss agrees with its finite differences and minimizes over constants",
                   "[loss]", detail::SquaredLoss, detail::AbsoluteLoss) {
  const TestType loss;
  CHECK(loss.compute_value(0) == 0);
  for (const double residual : {-30.0, -0.4, 0.01, 2.0}) {
    const double slope =
        (loss.compute_value(residual + 1e-5) - loss.compute_value(residual - 1e-5)) / 2e-5;
    CHECK_THAT(loss.compute_gradient(residual), WithinRel(slope, 1e-8));
    CHECK_THAT(loss.compute_curvature(residual), WithinRel(slope / residual, 1e-8));
  }
  const Problem data = make_random_problem(1, GENERATE(1, 2, 9, 100), 1);
  const double constant = loss.find_optimal_constant(data.y, data.weights, HUGE_VAL);
  for (const double offset : {-1e-4, 1e-4}) {
    CHECK(detail::compute_total_loss(loss, data.y, data.weights, constant) <
          detail::compute_total_loss(loss, data.y, data.weights, constant + offset));
  }
}

TEST_CASE("The weighted median is that of the repeated values, under any valid bound", "[loss]") {
  Random random(GENERATE(range(0, 40)));
  const Index size = 1 + random.next_index(40);
  const VectorXd values = (8 * draw_normal_matrix(random, size)).array().round();
  VectorXd counts(size);
  std::vector<double> repeated;
  for (Index i = 0; i < size; ++i) {
    const Index count = 1 + random.next_index(2);
    counts(i) = static_cast<double>(count);
    repeated.insert(repeated.end(), count, values(i));
  }
  std::ranges::sort(repeated);
  const double expected = (repeated[(repeated.size() - 1) / 2] + repeated[repeated.size() / 2]) / 2;
  for (const double bound : {std::abs(expected), std::abs(expected) + 3, HUGE_VAL}) {
    CHECK(detail::compute_weighted_median(values, counts / counts.sum(), bound) == expected);
  }
}

}  // namespace regress::test::residual_loss_test
