#include "regress/io/json.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::json_stagewise_test {

TEST_CASE("A stagewise path is saved with its final segment and its intercepts") {
  const Problem data = make_random_problem(1, 30, 2);
  const Loss loss = GENERATE(Loss::squared, Loss::absolute);
  const auto model = Stagewise<>({.steps = 1100, .loss = loss}).fit(data.X, data.y);
  REQUIRE(model.get_report().solver.ends_with("_with_final_segment"));
  const TemporaryFile file("");
  save(model, file.path());
  const auto loaded = load<Stagewise<>>(file.path());
  CHECK(loaded.steps() == 1100);
  CHECK(loaded.path().coefficients() == model.path().coefficients());
  CHECK(loaded.path().intercepts() == model.path().intercepts());
}

}  // namespace regress::test::json_stagewise_test
