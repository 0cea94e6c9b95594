#include "regress/data/weights.hpp"

#include "regress/data/observations.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::weights_test {

TEMPLATE_TEST_CASE("The range and the logarithms of weights are those of a plain loop", "", double,
                   float) {
  using Limits = std::numeric_limits<TestType>;
  Random random(5);
  for (const Index size : {1, 7, 8, 512, 1033}) {
    for (const TestType extreme :
         {TestType{1}, Limits::max(), Limits::min(), Limits::denorm_min()}) {
      Vector<TestType> weights =
          (9 * draw_normal_matrix(random, size)).array().exp().cast<TestType>();
      weights(random.next_index(size)) = 0;
      weights(random.next_index(size)) = extreme;
      detail::WeightRange expected;
      for (const double w : weights) {
        if (w > 0) expected += {1, w, w, std::log(w)};
      }
      const detail::WeightRange range = detail::check_weights(detail::make_view(weights));
      CHECK(range.row_count == expected.row_count);
      CHECK(range.min_weight == expected.min_weight);
      CHECK(range.max_weight == expected.max_weight);
      CHECK_THAT(range.log_sum, WithinAbs(expected.log_sum, 1e-10));
      for (const TestType invalid :
           {-Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()}) {
        weights(size - 1) = invalid;
        CHECK_THROWS_WITH(detail::check_weights(detail::make_view(weights)),
                          contains_text(detail::format_message("weights(", size - 1, ") is")));
      }
    }
  }
}

}  // namespace regress::test::weights_test
