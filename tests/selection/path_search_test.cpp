// The memory of cross-validation, for both estimators that use `PathSearch`.

#include <malloc.h>

#include <algorithm>

#include "regress/lasso.hpp"
#include "regress/stagewise.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::path_search_test {

double get_heap_bytes() {
  const auto usage = mallinfo2();
  return static_cast<double>(usage.uordblks + usage.hblkhd);
}

TEMPLATE_TEST_CASE("Cross-validation on square data takes memory in proportion to X",
                   "[lasso][stagewise]", Lasso<>, Stagewise<>) {
  const Index size = GENERATE(180, 460);  // Within the budget for Gram matrices, and above it.
  Problem data = make_random_problem(1, size, size);
  data.y = data.X.col(0) - data.X.col(1) + 0.01 * data.y;
  double peak_bytes = 0;
  const double initial_bytes = get_heap_bytes();
  // Every fold is set up before the first report.
  TestType model({.progress = [&](double done) {
    peak_bytes = std::max(peak_bytes, get_heap_bytes() - initial_bytes);
    return done < 0.02;
  }});
  CHECK_THROWS_AS(model.fit(data.X, data.y), Cancelled);
  CHECK(peak_bytes < 20e6 + 4 * static_cast<double>(data.X.size() * sizeof(double)));
}

}  // namespace regress::test::path_search_test
