#include "regress/kernels/matrix/centered_product.hpp"

#include <limits>
#include <utility>

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::centered_product_test {

TEMPLATE_TEST_CASE("The centered product equals that of Eigen in every layout", "[kernels]", float,
                   double) {
  using detail::make_view;
  Random random(1);
  for (const auto& [rows, cols] :
       {std::pair<Index, Index>{1, 1}, {7, 3}, {29, 21}, {1043, 131}, {67, 2003}}) {
    Matrix<TestType> X =
        (draw_normal_matrix(random, rows, cols).array() + 100).template cast<TestType>();
    const VectorXd centers = draw_normal_matrix(random, cols).array() + 100;
    MatrixXd vectors = draw_normal_matrix(random, rows, 5);
    for (Index i = 2; i < rows; i += 4) vectors.row(i).setZero();
    const MatrixXd centered = X.template cast<double>().rowwise() - centers.transpose();
    const MatrixXd expected = centered.transpose().lazyProduct(vectors);
    for (Index i = 2; i < rows; i += 4) X.row(i).fill(std::numeric_limits<TestType>::quiet_NaN());

    const Matrix<TestType> transposed = X.transpose();
    const Matrix<TestType> doubled = X.reshaped().transpose().replicate(2, 1);
    const detail::MatrixView<TestType> strided{doubled.data(), rows, cols, 2, 2 * rows};
    for (const auto& layout : {make_view(X), make_view(transposed).transpose(), strided}) {
      CAPTURE(rows, cols, layout.row_stride);
      MatrixXd sums;
      detail::multiply_centered_transposed(layout, centers.data(), make_view(vectors.col(0)), sums);
      CHECK(compute_relative_error(sums, expected.col(0)) < 1e-13);
      detail::multiply_centered_transposed<detail::max_vector_batch>(layout, centers.data(),
                                                                     make_view(vectors), sums);
      CHECK(compute_relative_error(sums, expected) < 1e-13);
    }
  }
}

}  // namespace regress::test::centered_product_test
