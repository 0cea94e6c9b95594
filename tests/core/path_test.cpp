#include "regress/core/path.hpp"

#include "support/catch.hpp"

namespace regress::test::path_test {

TEST_CASE("A log grid has exact ends and equal ratios") {
  const std::vector<double> grid = log_grid(0.001, 10, 5);
  REQUIRE(grid.size() == 5);
  CHECK(grid.front() == 0.001);
  CHECK(grid.back() == 10);
  CHECK_THAT(grid[2], WithinRel(0.1, 1e-14));
  CHECK_THROWS_WITH(log_grid(0, 1, 5), contains_text("low is 0"));
}

}  // namespace regress::test::path_test
