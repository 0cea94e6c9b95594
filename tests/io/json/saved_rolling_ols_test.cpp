#include "regress/io/json.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::json_rolling_ols_test {

TEST_CASE("A fit with forgetting can be saved at any row of a gap") {
  const Index gap = GENERATE(5, 70, 320);
  Problem problem = make_random_problem(1, 20 + gap + 10, 2);
  problem.weights.segment(20, gap).setZero();
  const RollingOptions options = GENERATE(
      RollingOptions{.forgetting = 0.5, .standard_errors = true}, RollingOptions{.half_life = 1});
  RollingOls<> expected(options);
  RollingOls<> actual = expected;
  const TemporaryFile file("");
  for (Index i = 0; i < problem.X.rows(); ++i) {
    if (i % 11 == 0) {
      save(actual, file.path());
      actual = load<RollingOls<>>(file.path());
    }
    expected.update(problem.X.row(i), problem.y(i), problem.weights(i));
    actual.update(problem.X.row(i), problem.y(i), problem.weights(i));
    CAPTURE(gap, i);
    REQUIRE(actual.get_window_row_count() == expected.get_window_row_count());
    if (!expected.is_fitted()) continue;
    REQUIRE(actual.coefficients() == expected.coefficients());
    REQUIRE(actual.options().half_life == options.half_life);
    if (options.standard_errors) REQUIRE(actual.standard_errors() == expected.standard_errors());
    if (!std::isnan(expected.residual_sd()))
      REQUIRE(actual.residual_sd() == expected.residual_sd());
  }
}

TEST_CASE("A version 1 fit with forgetting continues, and its standard errors become exact") {
  auto loaded =
      load<RollingOls<>>(REGRESS_SOURCE_DIR "/tests/data/saved/v1/rolling-forgetting.json");
  CHECK(loaded.get_window_row_count() == 23);
  CHECK(loaded.standard_errors().allFinite());

  // After 300 rows at 0.9, the saved rows have a relative weight of 2e-14.
  const Problem problem = make_random_problem(2, 300, 3);
  RollingOls<> expected(loaded.options());
  for (Index i = 0; i < 300; ++i) {
    loaded.update(problem.X.row(i), problem.y(i));
    expected.update(problem.X.row(i), problem.y(i));
  }
  CHECK(compute_relative_error(loaded.coefficients(), expected.coefficients()) < 1e-10);
  CHECK(compute_relative_error(loaded.standard_errors(), expected.standard_errors()) < 1e-10);
}

}  // namespace regress::test::json_rolling_ols_test
