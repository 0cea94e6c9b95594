#include "regress/kernels/matrix/affine.hpp"

#include "support/catch.hpp"
#include "support/oracle.hpp"

namespace regress::test::affine_test {

TEST_CASE(
    "An affine function is right at sizes that are not multiples of the tile, in both layouts and "
    "precisions") {
  Random random(4);
  const bool compensated = GENERATE(false, true);
  for (const Index cols : {1, 3, 4, 9, 21}) {
    for (const Index rows : {1, 7, 8, 4105}) {
      CAPTURE(rows, cols, compensated);
      const MatrixXd X = draw_normal_matrix(random, rows, cols);
      const MatrixXd transposed = X.transpose();
      const detail::AffineFunction f{30.0, draw_normal_matrix(random, cols),
                                     draw_normal_matrix(random, cols),
                                     draw_normal_matrix(random, compensated ? cols : 0) * 1e-17};
      for (const auto& view : {detail::make_view(X), detail::make_view(transposed).transpose()}) {
        VectorXd errors = VectorXd::Ones(rows);
        for_each_affine_value(f, view, {0, rows}, [&](Index i, double high, double low) {
          Quad value = 30;
          for (Index j = 0; j < cols; ++j) {
            value += (Quad(X(i, j)) - f.centers(j)) *
                     (Quad(f.slopes(j)) + (compensated ? f.slope_low_parts(j) : 0));
          }
          errors(i) = std::abs(static_cast<double>(value - high - low));
        });
        CHECK(errors.maxCoeff() < (compensated ? 1e-28 : 1e-13));
      }
    }
  }
}

}  // namespace regress::test::affine_test
