#include "regress/kernels/matrix/product.hpp"

#include "support/catch.hpp"
#include "support/panels.hpp"

namespace regress::test::product_test {

using detail::DoubleDouble;
using detail::PanelMatrix;

TEMPLATE_TEST_CASE("The product kernel is right at sizes that are not multiples of the tile", "",
                   double, DoubleDouble) {
  Random random(2);
  for (const Index rows : {1, 3, 8, 9, 17, 25, 199}) {
    for (const Index cols : {1, 5, 13}) {
      const Index depth = 1 + random.next_index(40);
      CAPTURE(rows, cols, depth);
      const MatrixXd A = draw_normal_matrix(random, rows, depth);
      const MatrixXd B = draw_normal_matrix(random, cols, depth);
      const MatrixXd C = draw_normal_matrix(random, rows, cols);
      const auto a = PanelMatrix<TestType>::from(A);
      auto c = PanelMatrix<TestType>::from(C);
      detail::ProductRegion region{{0, rows}, {0, cols}, {0, depth}};
      add_product(c, a, PanelMatrix<TestType>::from(B), region);
      CHECK(compute_relative_error(to_dense(c), C + A * B.transpose()) < 1e-14);
      region.subtract = true;
      detail::add_product<detail::RightOperand::plain>(
          c, a, PanelMatrix<TestType>::from(B.transpose()), region);
      CHECK(compute_relative_error(to_dense(c), C) < 1e-13);
    }
  }
}

}  // namespace regress::test::product_test
