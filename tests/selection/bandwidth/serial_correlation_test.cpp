#include "regress/selection/bandwidth/serial_correlation.hpp"

#include "regress/locally_weighted.hpp"
#include "support/catch.hpp"
#include "support/local_fit.hpp"

namespace regress::test::serial_correlation_test {

using Model = LocallyWeighted<double>;

double compute_rmse(const Eigen::ArrayXd& actual, const Eigen::ArrayXd& expected) {
  return std::sqrt((actual - expected).square().mean());
}

/// A stationary AR(1) series of variance 1.
Eigen::ArrayXd make_autoregressive_noise(Random& random, Index size, double correlation) {
  Eigen::ArrayXd noise = draw_normal_matrix(random, size);
  for (Index i = 1; i < size; ++i) {
    noise(i) = correlation * noise(i - 1) + std::sqrt(1 - correlation * correlation) * noise(i);
  }
  return noise;
}

TEST_CASE("The slopes of a quantized sine are those of the sine") {
  const Eigen::ArrayXd t = make_grid(GENERATE(1000, 4000), 0, 10);
  const double level_count = GENERATE(8, 16);
  const Model model = Model().fit(t, Eigen::ArrayXd((level_count * t.sin()).round() / level_count));
  CAPTURE(t.size(), level_count);
  CHECK(compute_rmse(model.slopes(t), t.cos()) < 0.1);
  CHECK(model.get_report().solver == "leave_block_out");
}

TEST_CASE("Autoregressive noise is smoothed, and not interpolated") {
  Random random(GENERATE(1, 2, 3));
  const Eigen::ArrayXd t = make_grid(1000, 0, 10);
  const Eigen::ArrayXd noise = 0.1 * make_autoregressive_noise(random, 1000, GENERATE(0.3, 0.5));
  CHECK(compute_rmse(Model().fit(t, Eigen::ArrayXd(t.sin() + noise)).slopes(t), t.cos()) < 0.1);
  CHECK(compute_rmse(Model().fit(t, Eigen::ArrayXd(t + noise)).predict(t), t) < 0.03);
}

TEST_CASE("With independent noise, the chosen bandwidth is nearly the best one") {
  Random random(GENERATE(1, 2, 3));
  const Eigen::ArrayXd t = make_grid(300, 0, 10);
  const Eigen::ArrayXd y = t.sin() + 0.05 * draw_normal_matrix(random, 300).array();
  double min_error = HUGE_VAL;
  for (int i = 0; i < 12; ++i) {
    Model fixed({.bandwidth = 0.01 * std::exp2(i / 2.0)});
    min_error = std::min(min_error, compute_rmse(fixed.fit(t, y).predict(t), t.sin()));
  }
  CHECK(compute_rmse(Model().fit(t, y).predict(t), t.sin()) < 1.25 * min_error);
}

TEST_CASE("Narrow features of the signal are not mistaken for correlated noise") {
  Random random(GENERATE(1, 2, 3));
  const Eigen::ArrayXd t = make_grid(300, 0, 10);
  Eigen::ArrayXd signal;
  SECTION("a peak on a trend") { signal = t / 5 + 2 * (-100 * (t - 5).square()).exp(); }
  SECTION("a seasonal cycle on a trend") { signal = t + 0.5 * (16 * t).sin(); }
  const Eigen::ArrayXd y = signal + 0.05 * draw_normal_matrix(random, 300).array();
  // The fit is closer to the signal than the data are. The trend alone has an error above 0.2.
  CHECK(compute_rmse(Model().fit(t, y).predict(t), signal) < compute_rmse(y, signal));
}

TEST_CASE("A random walk is predicted nearly as well as by its conditional mean") {
  Random random(GENERATE(1, 2, 3));
  Eigen::ArrayXd y = draw_normal_matrix(random, 1001);
  for (Index i = 1; i < y.size(); ++i) y(i) += y(i - 1);
  const Eigen::ArrayXd t = make_grid(1001, 0, 10);
  const auto training = Eigen::seqN(0, 501, 2);
  const auto held_out = Eigen::seqN(1, 500, 2);
  const Eigen::ArrayXd training_y = y(training);
  const Eigen::ArrayXd midpoints = (training_y.head(500) + training_y.tail(500)) / 2;
  const Model model = Model().fit(t(training), training_y);
  CHECK(compute_rmse(model.predict(t(held_out)), y(held_out)) <
        1.25 * compute_rmse(midpoints, y(held_out)));
}

}  // namespace regress::test::serial_correlation_test
