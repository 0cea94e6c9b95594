// Every model of `DesignMatrix` against the explicit matrix.

#include "regress/data/design_matrix.hpp"

#include <cmath>
#include <vector>

#include "regress/data/standardized_design.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::design_matrix_test {

template <detail::DesignMatrix Design>
void check_design(const Design& design, const MatrixXd& expected) {
  constexpr double tolerance = 1e-13;
  REQUIRE(design.row_count() == expected.rows());
  REQUIRE(design.column_count() == expected.cols());
  Random random(1);
  const VectorXd coefficients = draw_normal_matrix(random, expected.cols());
  const VectorXd vector = draw_normal_matrix(random, expected.rows());
  CHECK(compute_relative_error(design.multiply(coefficients), expected * coefficients) < tolerance);
  for (const Index count : {1, 5, 19, 30}) {
    const MatrixXd vectors = draw_normal_matrix(random, expected.rows(), count);
    MatrixXd products;
    design.multiply_transposed(detail::make_view(vectors), products);
    CHECK(compute_relative_error(products, expected.transpose() * vectors) < tolerance);
  }
  const VectorXd weights = vector.cwiseAbs();
  CHECK(compute_relative_error(design.compute_gram(weights),
                               expected.transpose() * weights.asDiagonal() * expected) < tolerance);
  CHECK_THAT(design.dot_column(2, vector), WithinRel(expected.col(2).dot(vector), 1e-12));

  VectorXd column = vector;
  design.add_column(3, -2.5, column);
  CHECK(compute_relative_error(column, vector - 2.5 * expected.col(3)) < tolerance);
  design.copy_column(1, column.data());
  CHECK(compute_relative_error(column, expected.col(1)) < tolerance);
  design.copy_column(4, std::vector<Index>{7, 2}, column.data());
  CHECK(compute_relative_error(column.head(2), Eigen::Vector2d(expected(7, 4), expected(2, 4))) <
        tolerance);

  for (const detail::Range rows : {detail::Range{8, 40}, {5, 18}, {4, 5}}) {
    detail::PanelMatrix<double> panels(32, expected.cols() + 1);
    design.load_rows(rows, panels, 1);
    MatrixXd padded = MatrixXd::Zero(detail::pad_to_panel(rows.size()), expected.cols());
    padded.topRows(rows.size()) = expected.middleRows(rows.begin, rows.size());
    const MatrixXd loaded = MatrixXd::NullaryExpr(
        padded.rows(), padded.cols(), [&](Index i, Index j) { return panels(i, j + 1); });
    CHECK(compute_relative_error(loaded, padded) < tolerance);
  }
}

TEMPLATE_TEST_CASE("DenseDesign equals its matrix in either layout", "[design]", double, float) {
  const Matrix<TestType> X = make_random_problem(2, 75, 11).X.cast<TestType>();
  const Matrix<TestType> transposed = X.transpose();
  check_design(detail::DenseDesign(detail::make_view(X)), X.template cast<double>());
  check_design(detail::DenseDesign(detail::make_view(transposed).transpose()),
               X.template cast<double>());
}

TEST_CASE("StandardizedDesign equals the explicitly standardized rows", "[design]") {
  Problem data = make_random_problem(3, 75, 11);
  data.X = (data.X * 1024).array().round() / 1024;  // The offset below is then added exactly.
  std::vector<Index> rows;
  for (Index i = 0; i < 75; ++i) {
    if (i % 7 == 3) data.weights(i) = 0;
    if (i % 7 != 3) rows.push_back(i);
  }
  const VectorXd weights = VectorXd(data.weights(rows)) / data.weights.sum();
  MatrixXd expected = data.X(rows, Eigen::indexing::all);
  for (auto column : expected.colwise()) {
    column = (column.array() - weights.dot(column)) * weights.array().sqrt();
    column.normalize();
  }
  expected.col(0).setZero();

  data.X.col(0).fill(0.1);
  data.X.col(1).array() += 1e12;
  data.X.col(2) *= 1e150;
  data.X.row(3).fill(std::nan(""));
  const auto observations = detail::make_observations<double>(data.X, data.y, data.weights);
  const detail::Standardization<double> standardization(
      detail::compute_column_statistics(observations), true);
  check_design(
      detail::make_standardized_design(observations.X, rows, weights.cwiseSqrt(), standardization),
      expected);
}

}  // namespace regress::test::design_matrix_test
