#include "regress/minimize.hpp"

#include <Eigen/QR>
#include <array>
#include <span>
#include <vector>

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::minimize_test {

using Derivative = double (*)(double);
using Gradient = VectorXd (*)(const VectorXd&);

// The derivative of (w - 3.5)² - 4.5 w + 10.
double differentiate_parabola(double w) { return 2 * (w - 3.5) - 4.5; }

TEST_CASE("minimize finds the minimum of a parabola from a distant start") {
  const Descent method = GENERATE(Descent::accelerated, Descent::plain);
  const auto minimum =
      minimize(&differentiate_parabola, 50000, {.method = method, .learning_rate = 0.3});
  CHECK_THAT(minimum.point, WithinAbs(5.75, 1e-9));
  CHECK(minimum.converged);
  CHECK(minimum.gradient_norm == std::abs(differentiate_parabola(minimum.point)));
  const double default_result = minimize(&differentiate_parabola, 50000.0, {.method = method});
  CHECK_THAT(default_result, WithinAbs(5.75, 1e-9));
  CHECK_THAT(minimize(&differentiate_parabola, 50000.0F, {.method = method}).point,
             WithinAbs(5.75, 1e-4));
}

TEST_CASE("A plain step of minimize is the rate times the gradient") {
  const auto minimum = minimize(&differentiate_parabola, 10.0,
                                {.method = Descent::plain,
                                 .learning_rate = 0.25,
                                 .max_iterations = 2,
                                 .allow_unconverged = true});
  CHECK(minimum.point == 5.75 + 4.25 / 4);
  CHECK(minimum.iterations == 2);
  CHECK_FALSE(minimum.converged);
}

TEST_CASE("With no rate, minimize adapts to changing curvature, and stays in the domain") {
  const MinimizeOptions options{.method = GENERATE(Descent::accelerated, Descent::plain),
                                .max_iterations = 5000};
  const Derivative exponential = [](double x) { return std::exp(x) - 2; };
  const Derivative barrier = [](double x) { return std::log(x) + 5; };
  const Derivative saturating = [](double x) { return std::tanh(x - 3); };
  CHECK_THAT(minimize(exponential, 50.0, options).point, WithinAbs(std::log(2.0), 1e-9));
  CHECK_THAT(minimize(barrier, 1000.0, options).point, WithinAbs(std::exp(-5.0), 1e-9));
  CHECK_THAT(minimize(saturating, -1e6, options).point, WithinAbs(3, 1e-8));
}

TEST_CASE("minimize finds the minimum of a function of small scale, and stays at a warm start") {
  const Derivative small_scale = [](double x) { return 1e-12 * (x - 3); };
  const Derivative cubic = [](double x) { return x * x * x - 3; };
  CHECK_THAT(minimize(small_scale, 0.0).point, WithinAbs(3, 1e-7));
  CHECK_THAT(minimize(small_scale, 0.0F).point, WithinAbs(3, 1e-3));
  CHECK(minimize(small_scale, 0.0, {.tolerance = 1e-9}).iterations == 0);
  CHECK(minimize(cubic, std::cbrt(3.0) + 1e-14).iterations < 10);
  CHECK(minimize(cubic, std::cbrt(3.0F)).iterations < 10);
}

TEST_CASE("minimize accepts a minimum where rounding keeps the gradient large") {
  const MinimizeOptions options{.method = GENERATE(Descent::accelerated, Descent::plain)};
  const Derivative large_scale = [](double x) { return 1e12 * (x * x - 2); };
  const Derivative near_zero = [](double x) { return 1e30 * (x * std::abs(x) - 2e-20); };
  CHECK_THAT(minimize(large_scale, 5.0, options).point, WithinRel(std::sqrt(2.0), 1e-15));
  CHECK_THAT(minimize(large_scale, 5.0F, options).point, WithinRel(std::sqrt(2.0), 1e-6));
  CHECK_THAT(minimize(large_scale, std::sqrt(2.0), options).point,
             WithinRel(std::sqrt(2.0), 1e-15));
  CHECK_THAT(minimize(near_zero, 5.0, options).point, WithinRel(std::sqrt(2e-20), 1e-15));
  CHECK_THROWS_AS(minimize(large_scale, 5.0, {.tolerance = 1e-9, .max_iterations = 500}),
                  NotConverged);

  // Least squares, with residuals orthogonal to X. One of the coefficients is 0.
  Random random(GENERATE(1, 2, 3));
  const MatrixXd X = 1e6 * draw_normal_matrix(random, 40, 3);
  const VectorXd expected{{2.5, 0, -0.01}};
  const VectorXd noise = 1e7 * draw_normal_matrix(random, 40);
  const VectorXd y = X * expected + noise - X * X.householderQr().solve(noise);
  const auto least_squares = [&](const VectorXd& b) -> VectorXd {
    return X.transpose() * (X * b - y);
  };
  CHECK(compute_relative_error(minimize(least_squares, VectorXd::Zero(3), options).point,
                               expected) < 1e-13);
}

TEST_CASE("minimize does not accept a stalled iterate as a minimum") {
  const Gradient badly_scaled = [](const VectorXd& v) {
    return VectorXd{{1e20 * (v(0) * v(0) - 2), v(1) - 5}};
  };
  const Gradient ill_conditioned = [](const VectorXd& v) {
    const double stiff_term = 1e18 * (0.7 * v(0) - v(1));
    const double soft_term = v(0) + 0.7 * v(1) - 9;
    return VectorXd{{0.7 * stiff_term + soft_term, 0.7 * soft_term - stiff_term}};
  };
  const Gradient absolute_difference = [](const VectorXd& v) {
    const double sign = std::copysign(1e3, v(0) - v(1));
    return VectorXd{{v.sum() + sign, v.sum() - sign}};
  };
  const Gradient hinge = [](const VectorXd& v) {
    const double penalty = v(0) > v(1) ? 1e3 : 0;
    return VectorXd{{v(0) - 9 + penalty, v(1) - penalty}};
  };
  for (const Gradient gradient : {badly_scaled, ill_conditioned, absolute_difference, hinge}) {
    CHECK_THROWS_AS(minimize(gradient, VectorXd{{1.0, 2.0}}, {.max_iterations = 3000}),
                    NotConverged);
  }
  CHECK_THROWS_AS(
      minimize(&differentiate_parabola, 9.0, {.learning_rate = 1e-20, .max_iterations = 500}),
      NotConverged);
}

TEST_CASE("minimize solves Rosenbrock's function, faster with momentum") {
  const Gradient rosenbrock = [](const VectorXd& v) {
    const double residual = v(1) - v(0) * v(0);
    return VectorXd{{-2 * (1 - v(0)) - 400 * v(0) * residual, 200 * residual}};
  };
  const VectorXd start{{-1.2, 1.0}};
  const auto accelerated_result = minimize(rosenbrock, start);
  const auto plain_result = minimize(rosenbrock, start, {.method = Descent::plain});
  CHECK(compute_relative_error(accelerated_result.point, VectorXd::Ones(2)) < 1e-8);
  CHECK(compute_relative_error(plain_result.point, VectorXd::Ones(2)) < 1e-8);
  CHECK(5 * accelerated_result.iterations < plain_result.iterations);
}

TEST_CASE("minimize takes fixed-size vectors, and gradients that are expressions") {
  const Eigen::RowVector3f center(1, 2, 3);
  const auto gradient = [&](const Eigen::RowVector3f& v) { return 2 * (v - center); };
  const Eigen::RowVector3f minimum = minimize(gradient, Eigen::RowVector3f::Zero());
  CHECK(compute_relative_error(minimum, center) < 1e-4);
}

TEST_CASE("minimize throws when it diverges, reaches max_iterations or is cancelled") {
  CHECK_THROWS_WITH(
      minimize(&differentiate_parabola, 0.0, {.learning_rate = 1.1, .allow_unconverged = true}),
      contains_text("diverged at a learning_rate of 1.1"));
  CHECK_THROWS_AS(minimize(&differentiate_parabola, 0.0, {.max_iterations = 2}), NotConverged);
  const Derivative constant = [](double) { return 1.0; };
  CHECK_THROWS_AS(minimize(constant, 0.0), NotConverged);
  CHECK_THROWS_AS(
      minimize(&differentiate_parabola, 0.0, {.progress = [](double) { return false; }}),
      Cancelled);
}

TEST_CASE("minimize names the invalid argument") {
  const Derivative root = [](double x) { return std::sqrt(x); };
  const Gradient wrong_size = [](const VectorXd&) { return VectorXd{{1.0}}; };
  CHECK_THROWS_WITH(minimize(&differentiate_parabola, double{NAN}),
                    contains_text("start(0) is NaN"));
  CHECK_THROWS_WITH(minimize(root, -1.0), contains_text("gradient at start is not finite"));
  CHECK_THROWS_WITH(minimize(wrong_size, VectorXd{{1.0, 2.0}}),
                    contains_text("has 1 values and start has 2"));
  CHECK_THROWS_WITH(minimize(&differentiate_parabola, 0.0, {.learning_rate = 0}),
                    contains_text("learning_rate is 0"));
  CHECK_THROWS_AS(minimize(&differentiate_parabola, 0.0, {.method = Descent::stochastic}),
                  InvalidInput);
}

TEST_CASE("minimize starts from a standard container, and calls the gradient with its type") {
  // The minimum of Σ (exp(bⱼ) - (j + 2) bⱼ) is at bⱼ = log(j + 2).
  const auto gradient = [](auto point) {
    for (std::size_t j = 0; j < point.size(); ++j) {
      point[j] = std::exp(point[j]) - static_cast<float>(j + 2);
    }
    return point;
  };
  const auto check_point = [](const auto& point, double tolerance) {
    CHECK_THAT(point[0], WithinAbs(std::log(2.0), tolerance));
    CHECK_THAT(point[1], WithinAbs(std::log(3.0), tolerance));
  };
  std::vector<double> start{0, 0};
  const std::vector<double> from_vector = minimize(gradient, start);
  check_point(from_vector, 1e-9);
  const Minimum<std::array<float, 2>> from_array = minimize(gradient, std::array<float, 2>{});
  check_point(from_array.point, 1e-4);
  CHECK(minimize(gradient, std::span(start)).point == from_vector);
  CHECK(start == std::vector<double>{0, 0});

  const auto eigen_gradient = [](const VectorXd& point) {
    return std::array{std::exp(point(0)) - 2, std::exp(point(1)) - 3};
  };
  const Minimum<VectorXd> converted = minimize(eigen_gradient, start);
  check_point(converted.point, 1e-9);
  CHECK_THROWS_WITH(minimize(gradient, std::vector<double>()),
                    contains_text("start has no values"));
}

TEST_CASE("minimize matches the values of a matrix and its gradient in any storage order") {
  const MatrixXd expected{{1, 2, 3}, {4, 5, 6}};
  const auto gradient = [&](const MatrixXd& point) -> MatrixXd { return point - expected; };
  const std::vector<std::vector<double>> start(2, std::vector<double>(3));
  CHECK(compute_relative_error(minimize(gradient, start).point, expected) < 1e-9);
}

}  // namespace regress::test::minimize_test
