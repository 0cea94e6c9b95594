// Eigen expressions and standard containers as arguments, against values that are computed from
// their indices.

#include <deque>
#include <list>
#include <ranges>
#include <span>
#include <valarray>

#include "regress/ols.hpp"
#include "support/catch.hpp"

namespace regress::test::input_test {

using Eigen::seq;
using Eigen::seqN;
using Eigen::indexing::all;
using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// The value at (row, column) of every source matrix.
double get_cell(Index row, Index column) { return static_cast<double>(100 * row + column); }

/// Element (i, j) of `expression` must be `origin` + i `row_increment` + j `column_increment`.
template <class Expression>
void check_values(const Expression& expression, double origin, double row_increment,
                  double column_increment) {
  const auto& evaluated = detail::evaluate_if_needed(expression);
  const detail::MatrixView<double> view = detail::make_typed_view<double>(evaluated);
  const Eigen::MatrixXd expected =
      Eigen::MatrixXd::NullaryExpr(view.rows, view.cols, [&](Index i, Index j) {
        return origin + static_cast<double>(i) * row_increment +
               static_cast<double>(j) * column_increment;
      });
  CAPTURE(origin, row_increment, column_increment);
  CHECK(Eigen::MatrixXd(view.as_eigen()) == expected);
}

TEMPLATE_TEST_CASE("Slices and expressions are read correctly", "", Eigen::MatrixXd,
                   RowMajorMatrix) {
  TestType M = TestType::NullaryExpr(12, 9, [](Index i, Index j) { return get_cell(i, j); });
  const TestType& C = M;
  const std::vector<Index> indices{1, 4, 7};
  check_values(M, 0, 100, 1);
  check_values(M.transpose(), 0, 1, 100);
  check_values(M.block(2, 3, 4, 5), 203, 100, 1);
  check_values(C.template block<1, 3>(2, 3), 203, 100, 1);
  check_values(M.block(2, 3, 4, 1), 203, 100, 1);
  check_values(M.block(2, 3, 1, 4), 203, 100, 1);
  check_values(M.row(5).segment(2, 4), 502, 100, 1);
  check_values(C.col(5).tail(4).transpose(), 805, 0, 100);
  check_values(M.array().row(2).matrix().transpose(), 200, 1, 0);
  check_values(M.diagonal(), 0, 101, 0);
  check_values(M.diagonal(1).head(3), 1, 101, 0);
  check_values(M.reverse(), 1108, -100, -1);
  check_values(M.col(1).replicate(1, 3), 1, 100, 0);
  check_values(2 * M.array() + 1, 1, 200, 2);
  check_values(M(seq(0, 10, 2), 2), 2, 200, 0);
  check_values(C(seq(0, 10, 2), 2), 2, 200, 0);
  check_values(M(5, seq(0, 4, 2)), 500, 0, 2);
  check_values(C(5, seq(0, 4, 2)), 500, 0, 2);
  check_values(M(seq(1, 9, 4), seq(0, 6, 3)), 100, 400, 3);
  check_values(M(seq(9, 1, -4), all), 900, -400, 1);
  check_values(M(seqN(3, 1, 2), seq(0, 6, 3)), 300, 0, 3);
  check_values(M(all, seqN(3, Eigen::fix<1>, 2)), 3, 100, 0);
  check_values(M(seq(2, 5), seq(1, 3)), 201, 100, 1);
  check_values(M(indices, all), 100, 300, 1);
  check_values(M(3, indices), 301, 0, 3);
  check_values(M(indices, 3), 103, 300, 0);
  check_values(M.col(2)(seq(0, 10, 5)), 2, 500, 0);
  check_values(M.row(2)(seq(0, 8, 4)), 200, 0, 4);
  check_values(M.row(3).reshaped(3, 3), 300, 1, 3);
  check_values(M.row(3).reshaped(), 300, 1, 0);
  check_values(M.reshaped(12, 9), 0, 100, 1);
  check_values(M.col(3).reshaped(4, 3), 3, 100, 400);
  check_values(M.col(3).template reshaped<Eigen::RowMajor>(4, 3), 3, 300, 100);
  check_values(M.row(3).template reshaped<Eigen::RowMajor>(3, 3), 300, 3, 1);
  check_values(Eigen::Ref<const Eigen::MatrixXd>(M.bottomRows(3)), 900, 100, 1);
  check_values(Eigen::Ref<const Eigen::VectorXd, 0, Eigen::InnerStride<>>(M.col(4)), 4, 100, 0);
}

TEST_CASE("Stored data is read in place") {
  const RowMajorMatrix M = RowMajorMatrix::Zero(6, 5);
  const auto get_address = [](const auto& expression) {
    return detail::make_view(detail::evaluate_if_needed(expression)).data;
  };
  CHECK(get_address(M) == M.data());
  CHECK(get_address(M.col(2).tail(3).transpose()) == &M(3, 2));
  CHECK(get_address(M.array().bottomRows(2)) == &M(4, 0));
  CHECK(get_address(Eigen::Map<const Eigen::VectorXd>(M.data(), 4)) == M.data());
}

TEST_CASE("fit and predict_one read strided slices") {
  const RowMajorMatrix table = RowMajorMatrix::NullaryExpr(
      100, 3, [](Index i, Index j) { return j == 2 ? 3.0 * static_cast<double>(i) + 1 : -1.0; });
  Eigen::MatrixXd X(50, 2);
  X << Eigen::VectorXd::LinSpaced(50, 0, 98), Eigen::VectorXd::LinSpaced(50, 0, 49).cwiseAbs2();
  const auto model = Ols<>().fit(X, table(seq(0, 98, 2), 2));
  CHECK_THAT(model.coefficients()(0), WithinRel(3, 1e-13));
  const Eigen::MatrixXd C =
      Eigen::MatrixXd::NullaryExpr(6, 3, [](Index i, Index j) { return get_cell(i, j); });
  CHECK_THAT(model.predict_one(C(5, seq(0, 2, 2))), WithinRel(1501, 1e-13));
}

TEST_CASE("Standard containers are read correctly") {
  const std::vector<double> values{0, 1, 2, 3, 4, 5};
  const auto check_shape = [](const auto& argument, Index rows, Index cols, double row_increment,
                              double column_increment) {
    CHECK(detail::evaluate_if_needed(argument).rows() == rows);
    CHECK(detail::evaluate_if_needed(argument).cols() == cols);
    check_values(argument, 0, row_increment, column_increment);
  };
  check_shape(values, 6, 1, 1, 0);
  check_shape(std::span(values).first(4), 4, 1, 1, 0);
  check_shape(std::array{0.0, 2.0}, 2, 1, 2, 0);
  check_shape(std::valarray{0.0, 2.0}, 2, 1, 2, 0);
  check_shape(std::deque(values.begin(), values.end()), 6, 1, 1, 0);
  check_shape(values | std::views::transform([](double x) { return 3 * x; }), 6, 1, 3, 0);
  check_shape(std::mdspan(values.data(), 6), 6, 1, 1, 0);
  check_shape(std::mdspan(values.data(), 2, 3), 2, 3, 3, 1);
  using Extents = std::dextents<int, 2>;
  check_shape(std::mdspan(values.data(), std::layout_left::mapping(Extents(2, 3))), 2, 3, 1, 2);
  check_shape(
      std::mdspan(values.data(), std::layout_stride::mapping(Extents(2, 2), std::array{3, 1})), 2,
      2, 3, 1);
  const double c_array[2][3] = {{0, 1, 2}, {3, 4, 5}};
  check_shape(c_array, 2, 3, 3, 1);
  check_shape(std::vector<std::array<double, 3>>{{0, 1, 2}, {3, 4, 5}}, 2, 3, 3, 1);
  check_shape(std::vector<std::vector<double>>{{0, 1, 2}, {3, 4, 5}}, 2, 3, 3, 1);
  check_shape(std::list<Eigen::Vector3d>{{0, 1, 2}, {3, 4, 5}}, 2, 3, 3, 1);
  check_shape(values | std::views::chunk(2), 3, 2, 2, 1);
}

TEST_CASE("Contiguous containers are read in place") {
  const std::vector<std::array<double, 2>> rows(4);
  const std::vector<double> values(6);
  CHECK(detail::evaluate_if_needed(rows).data() == rows[0].data());
  CHECK(detail::evaluate_if_needed(values).data() == values.data());
  CHECK(detail::evaluate_if_needed(std::mdspan(values.data(), 2, 3)).data() == values.data());
}

TEST_CASE("A model fits and predicts standard containers, and names a ragged row") {
  std::vector<std::vector<float>> X{{0, 0}, {1, 0}, {0, 1}, {1, 1}};
  const std::vector<float> y{1, 3, 4, 6};
  auto model = Ols<float>().fit(X, y, std::array<float, 4>{1, 2, 1, 2});
  CHECK(compute_relative_error(model.predict(X), Eigen::Vector4d(1, 3, 4, 6)) < 1e-7);
  CHECK_THAT(double{model.predict_one(std::array{2.0F, 2.0F})}, WithinRel(11, 1e-7));
  CHECK(model.predict(std::vector<std::vector<float>>()).size() == 0);
  X[2].pop_back();
  CHECK_THROWS_MATCHES(model.fit(X, y), InvalidInput, message_contains("row 2 has 1 values"));
}

}  // namespace regress::test::input_test
