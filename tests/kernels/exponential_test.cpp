#include "regress/kernels/exponential.hpp"

#include "support/catch.hpp"

namespace regress::test::exponential_test {

TEST_CASE("The vector exponential is right to rounding over its whole range") {
  double max_error = 0;
  for (int step = -7000; step <= 7000; ++step) {
    const double x = step / 10.001;
    const double actual = detail::dispatch([&]<int Lanes>() REGRESS_KERNEL {
      return detail::compute_exponential(detail::Pack<Lanes>::broadcast(x))[Lanes - 1];
    });
    max_error = std::max(max_error, std::abs(actual / std::exp(x) - 1));
  }
  CHECK(max_error < 1e-15);
}

}  // namespace regress::test::exponential_test
