#include "regress/evaluate/pinball_loss.hpp"

#include "regress/evaluate/cross_validate.hpp"
#include "regress/quantile.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::pinball_loss_test {

TEST_CASE("pinball_loss weights errors above by the quantile, and errors below by its complement") {
  const std::vector<double> truth{3, 1, 5};
  const std::vector<double> predicted{1, 2, 5};
  CHECK_THAT(pinball_loss(0.9)(truth, predicted), WithinRel((1.8 + 0.1) / 3, 1e-15));
  CHECK_THAT(pinball_loss(truth, predicted, 0.5), WithinRel(mae(truth, predicted) / 2, 1e-15));
  CHECK_THAT(pinball_loss(truth, predicted, 0.9, std::vector<double>{1, 3, 0}),
             WithinRel((1.8 + 0.3) / 4, 1e-15));
  CHECK_THROWS_WITH(pinball_loss(1), contains_text("quantile is 1"));
  CHECK_THROWS_WITH(pinball_loss(truth, std::vector<double>{1, NAN, 1}, 0.5),
                    contains_text("predicted(1) is NaN"));
}

TEST_CASE("The cross-validated pinball loss is that of the true conditional quantile") {
  const Problem data = make_random_problem(1, 3000, 2);
  // For standard normal noise it is the density at the quantile, with a standard error of 0.003.
  const auto result = cross_validate(Quantile<>({0.9}), data.X, data.y, pinball_loss(0.9));
  CHECK_THAT(result.mean, WithinAbs(0.1755, 0.01));
}

TEST_CASE("The optimal constant of the pinball loss is the order statistic") {
  const VectorXd values = VectorXd::LinSpaced(10, 10, 1);
  for (const auto& [quantile, expected] :
       {std::pair{1e-12, 1}, {0.25, 3}, {0.85, 9}, {0.999, 10}}) {
    CHECK(detail::PinballLoss{quantile}.find_optimal_constant(values, VectorXd::Ones(10),
                                                              HUGE_VAL) == expected);
  }
}

}  // namespace regress::test::pinball_loss_test
