#include "regress/fixed_size.hpp"

#include <cstdint>
#include <span>

#include "support/catch.hpp"
#include "support/oracle.hpp"

namespace regress::test::fixed_size_test {

/// Compares with 113-bit least squares on the powers of x - x(0), which must be exact.
template <std::size_t Degree>
void check_against_oracle(const VectorXd& x, const VectorXd& y, const VectorXd& weights) {
  Problem problem{MatrixXd(x.size(), Degree), y, weights};
  problem.X.col(0) = x.array() - x(0);
  for (Index j = 1; j < problem.X.cols(); ++j) {
    problem.X.col(j) = problem.X.col(j - 1).cwiseProduct(problem.X.col(0));
  }
  const ExactFit exact = compute_exact_fit(problem);
  const auto fit = fit_polynomial<Degree>(x, y, weights);
  REQUIRE(fit);
  const VectorXd fitted = x.unaryExpr([&](double value) { return fit->evaluate(value); });
  CHECK(compute_relative_error(fitted, exact.predict(problem.X)) < 1e-12);
  CHECK_THAT(fit->coefficients[Degree], WithinRel(exact.coefficients()(Degree - 1), 1e-10));
  const auto degrees_of_freedom = static_cast<double>(x.size() - problem.X.cols() - 1);
  CHECK_THAT(fit->residual_sd,
             WithinRel(std::sqrt(exact.residual_squares / degrees_of_freedom), 1e-10));
}

TEST_CASE("Fixed-size fits agree with 113-bit arithmetic at any offset and weight") {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const Index size = 12 + random.next_index(30);
    const double offset = trial % 2 == 0 ? 0 : 1.7e12;
    VectorXd x(size);
    for (Index i = 0; i < size; ++i)
      x(i) = offset + static_cast<double>(3 * i + random.next_index(3));
    if (trial % 5 == 0) x(size - 1) += 1000;
    const VectorXd y = draw_normal_matrix(random, size) * std::pow(10.0, 3 * (trial - 30));
    const VectorXd weights = (trial % 3 * 2 * draw_normal_matrix(random, size)).array().exp();
    check_against_oracle<1>(x, y, weights);
    check_against_oracle<2>(x, y, weights);
    check_against_oracle<4>(x, y, weights);
  }
}

TEST_CASE("Fixed-size fits agree with R") {
  // lm(y ~ x, weights = w) and lm(y ~ x + I(x^2)) in R 4.5.
  const std::array x{1.0, 2.0, 4.0, 5.0, 8.0, 9.0};
  const std::array y{2.5, 2.75, 6.0, 9.5, 20.0, 26.25};
  const std::array weights{1, 2, 1, 3, 1, 2};
  const auto check = [](const auto& actual, const VectorXd& expected) {
    CHECK(compute_max_entry_error(Eigen::Map<const VectorXd>(actual.data(), std::ssize(actual)),
                                  expected) < 1e-12);
  };
  const Line line = fit_line(x, y, weights).value();
  check(std::array{line.intercept, line.slope}, VectorXd{{-4.125, 3.125}});
  check(line.standard_errors, VectorXd{{2.11116821925682, 0.369754986443726}});
  const auto parabola = fit_polynomial<2>(x, y).value();
  check(parabola.coefficients, VectorXd{{2.3671031096563, -0.339320785597381, 0.327945990180033}});
  check(parabola.standard_errors,
        VectorXd{{0.824681086173335, 0.404878462335491, 0.039013374621409}});
}

TEST_CASE("fit_line is exact on float timestamps, 24-bit counts and 64-bit nanoseconds") {
  std::array<float, 16> seconds{};
  std::array<float, 16> float_counts{};
  std::array<std::int32_t, 16> counts{};
  std::array<std::int64_t, 16> nanoseconds{};
  for (int i = 0; i < 16; ++i) {
    seconds[i] = 1.7e9F + 128.0F * static_cast<float>(i);
    counts[i] = (1 << 24) - 50 + 3 * i;
    float_counts[i] = static_cast<float>(counts[i]);
    nanoseconds[i] = 1'700'000'000'000'000'001 + 6 * i;
  }
  const Line line = fit_line(seconds, float_counts).value();
  CHECK_THAT(line.slope, WithinRel(3.0 / 128, 1e-14));
  CHECK_THAT(line.evaluate(seconds[7]), WithinAbs(counts[7], 1e-8));
  CHECK(line.residual_sd < 1e-13);
  CHECK_THAT(fit_line(std::span(counts), seconds)->slope, WithinRel(128.0 / 3, 1e-14));
  const std::array<long double, 3> extended{1e18L, 1e18L + 1000, 1e18L + 3000};
  CHECK_THAT(fit_line(extended, std::array{0, 1000, 3000})->slope, WithinRel(1.0, 1e-14));
  const Line fast = fit_line(nanoseconds, counts).value();
  CHECK_THAT(fast.slope, WithinRel(0.5, 1e-13));
  CHECK_THAT(fast.evaluate(nanoseconds[3] + 1), WithinAbs(counts[3] + 0.5, 1e-8));
}

TEST_CASE("Degenerate or non-finite input to a fixed-size fit is an error value") {
  using Values = std::vector<double>;
  const Values x{1, 2, 3};
  const auto get_error = [](const auto& result) { return result.error_or(FitError{-1}); };
  CHECK(get_error(fit_line(x, Values{1, 2})) == FitError::size_mismatch);
  CHECK(get_error(fit_line(x, x, Values{1})) == FitError::size_mismatch);
  CHECK(get_error(fit_line(Values{}, Values{})) == FitError::too_few_points);
  CHECK(get_error(fit_line(Values{0.3, 0.1 + 0.2, 0.3}, x)) == FitError::too_few_points);
  CHECK(get_error(fit_line(x, x, Values{0, 0, 0})) == FitError::too_few_points);
  CHECK(get_error(fit_polynomial<2>(x, x, Values{1, 0, 1})) == FitError::too_few_points);
  CHECK(get_error(fit_line(x, Values{1, NAN, 3})) == FitError::non_finite_value);
  CHECK(get_error(fit_line(Values{HUGE_VAL, 2, 3}, x)) == FitError::non_finite_value);
  CHECK(get_error(fit_line(x, x, Values{1, NAN, 1})) == FitError::non_finite_value);
  CHECK(get_error(fit_line(x, x, Values{1, -1, 1})) == FitError::negative_weight);
  CHECK(get_error(fit_line(Values{0, 1e-200}, Values{0, 1e200})) == FitError::result_out_of_range);

  CHECK(get_error(fit_polynomial<2>(x, x, Values{1, 1e-40, 1})) == FitError::ill_conditioned);

  CHECK(get_error(fit_line(Values{-1e308, 0, 1e308}, x)) == FitError::result_out_of_range);

  const Line exact = fit_line(Values{NAN, 2, 4}, Values{NAN, 1, 2}, Values{0, 1, 1}).value();
  CHECK(exact.slope == 0.5);
  CHECK(std::isnan(exact.residual_sd));
  CHECK(fit_line(x, Values{7, 7, 7})->evaluate(100) == 7);
}

}  // namespace regress::test::fixed_size_test
