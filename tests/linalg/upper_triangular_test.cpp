#include "regress/linalg/upper_triangular.hpp"

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::upper_triangular_test {

TEST_CASE("The spectral norm of a bidiagonal matrix of ones is 2 cos(pi / (2n + 1))") {
  const Index size = GENERATE(1, 2, 7, 8, 9, 40, 150);
  const double scale = GENERATE(1.0, 1e-200, 1e200);
  MatrixXd upper = MatrixXd::Identity(size, size);
  for (Index j = 1; j < size; ++j) upper(j - 1, j) = 1;
  const double expected = 2 * std::cos(std::numbers::pi / static_cast<double>(2 * size + 1));
  CHECK_THAT(detail::compute_spectral_norm(MatrixXd(scale * upper)),
             WithinRel(scale * expected, 1e-12));
}

}  // namespace regress::test::upper_triangular_test
