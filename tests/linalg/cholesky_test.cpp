#include "regress/linalg/cholesky.hpp"

#include "support/catch.hpp"
#include "support/panels.hpp"

namespace regress::test::cholesky_test {

using detail::DoubleDouble;
using detail::PanelMatrix;

TEMPLATE_TEST_CASE("A Cholesky factor reproduces its matrix", "", double, DoubleDouble) {
  Random random(3);
  for (const Index size : {1, 7, 8, 9, 30, 403}) {
    CAPTURE(size);
    const MatrixXd Z = draw_normal_matrix(random, size, 2 * size);
    const MatrixXd A = Z * Z.transpose();
    auto factor = PanelMatrix<TestType>::from(A);
    factorize_cholesky(factor, [](Index, const TestType&) { return true; });
    const MatrixXd L = to_dense(factor).template triangularView<Eigen::Lower>();
    CHECK(compute_relative_error(L * L.transpose(), A) < 1e-14);
  }
}

}  // namespace regress::test::cholesky_test
