#include "regress/data/merge.hpp"

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::merge_test {

TEST_CASE("Merged summaries in different scales have the moments of all rows") {
  Problem problem = make_random_problem(1, 50, GENERATE(2, 7, 8, 18));
  const Index p = problem.X.cols();
  problem.X.col(0) = (10 * problem.X.col(0)).array().round();
  problem.X.col(1).head(20) = (1000 * problem.X.col(1).head(20)).array().round();
  problem.weights.tail(30) *= GENERATE(1e-3, 1e3);

  MatrixXd table(50, p + 1);
  table << problem.X, problem.y;
  const VectorXd means = table.transpose() * problem.weights / problem.weights.sum();
  table.rowwise() -= means.transpose();
  const MatrixXd products = table.transpose() * problem.weights.asDiagonal() * table;

  const auto check_statistics = [&](const detail::ExtendedStatistics& columns) {
    CHECK(columns.weights.row_count == 50);
    CHECK(columns.is_exact_column(0));
    CHECK_FALSE(columns.is_exact_column(1));
    for (Index j = 0; j <= p; ++j) {
      const double scale = columns.scales(j);
      CHECK_THAT(columns.means(j).high / scale, WithinRel(means(j), 1e-12));
      CHECK_THAT(columns.squares(j).high / scale / scale / columns.weight_scale,
                 WithinRel(products(j, j), 1e-12));
    }
  };
  const auto rows = detail::make_observations<double>(problem.X, problem.y, problem.weights);
  const auto first = rows.slice_rows(0, 20);
  const auto second = rows.slice_rows(20, 30);
  check_statistics(detail::merge_summaries(detail::compute_column_statistics(first),
                                           detail::compute_column_statistics(second)));

  const auto gram =
      detail::merge_summaries(detail::compute_extended_gram(first, detail::check_weights(first)),
                              detail::compute_extended_gram(second, detail::check_weights(second)));
  check_statistics(gram.columns);
  for (Index i = 0; i <= p; ++i) {
    for (Index j = 0; j < i; ++j) {
      const double scale =
          gram.columns.scales(i) * gram.columns.scales(j) * gram.columns.weight_scale;
      CHECK_THAT(gram.products(i, j).high / scale,
                 WithinAbs(products(i, j), 1e-12 * std::sqrt(products(i, i) * products(j, j))));
    }
  }
}

}  // namespace regress::test::merge_test
