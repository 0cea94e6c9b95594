#include "regress/kernels/double_double.hpp"

#include "support/catch.hpp"
#include "support/oracle.hpp"

namespace regress::test::double_double_test {

using detail::DoubleDouble;

Quad to_quad(const DoubleDouble& x) { return Quad(x.high) + x.low; }

TEST_CASE("Double-double arithmetic keeps 100 bits") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const auto a = DoubleDouble::two_sum(1 + random.next_uniform(), 1e-17 * draw_normal(random));
    const auto b = DoubleDouble::two_sum(3 + random.next_uniform(), 1e-17 * draw_normal(random));
    const auto error = [](const DoubleDouble& actual, Quad expected) {
      return std::abs(static_cast<double>(to_quad(actual) / expected - 1));
    };
    CHECK(error(a - b, to_quad(a) - to_quad(b)) < 0x1p-100);
    CHECK(error(a * b, to_quad(a) * to_quad(b)) < 0x1p-100);
    CHECK(error(a / b, to_quad(a) / to_quad(b)) < 0x1p-100);
    CHECK(error(square_root(a) * square_root(a), to_quad(a)) < 0x1p-100);
  }
}

}  // namespace regress::test::double_double_test
