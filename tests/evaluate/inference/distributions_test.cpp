#include "regress/evaluate/inference/distributions.hpp"

#include "support/inference.hpp"

namespace regress::test::distributions_test {

TEST_CASE("The t and F distributions agree with R at any degrees of freedom") {
  const nlohmann::json& expected = load_r_inference().at("distributions");
  for (const std::vector<double> row : expected.at("t")) {
    CHECK_THAT(detail::TDistribution(row[1]).compute_two_sided_p_value(row[0]),
               WithinRel(row[2], 1e-11));
  }
  for (const std::vector<double> row : expected.at("f")) {
    CHECK_THAT(detail::FDistribution(row[1], row[2]).compute_p_value(row[0]),
               WithinRel(row[3], 1e-11));
  }
  for (const std::vector<double> row : expected.at("critical")) {
    CHECK_THAT(detail::TDistribution(row[1]).compute_critical_value(1 - row[0]),
               WithinRel(row[2], 1e-11));
  }
}

TEST_CASE("The normal and chi-squared distributions agree with R at any degrees of freedom") {
  const nlohmann::json& expected = load_r_inference().at("distributions");
  // The statistic is stored in units of 1/1024, so that its text is exact.
  for (const std::vector<double> row : expected.at("chi_squared")) {
    CAPTURE(row);
    CHECK_THAT(detail::compute_chi_squared_p_value(row[0] / 1024, row[1]),
               WithinRel(row[2], 1e-10));
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const detail::TDistribution distribution(infinity);
  for (const std::vector<double> row : expected.at("normal")) {
    CHECK_THAT(distribution.compute_two_sided_p_value(row[0]), WithinRel(row[1], 1e-12));
  }
  for (const std::vector<double> row : expected.at("normal_critical")) {
    CHECK_THAT(distribution.compute_critical_value(1 - row[0]), WithinRel(row[1], 1e-12));
  }
  for (const double df : {1.0, 1e9}) {
    CHECK(detail::compute_chi_squared_p_value(0, df) == 1);
    CHECK(detail::compute_chi_squared_p_value(1e300, df) == 0);
    CHECK(detail::compute_chi_squared_p_value(infinity, df) == 0);
    CHECK(std::isnan(detail::compute_chi_squared_p_value(NAN, df)));
  }
}

}  // namespace regress::test::distributions_test
