#include "regress/kernels/search/neighbors.hpp"

#include <numeric>

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::neighbors_test {

TEST_CASE("The neighbor search matches sorting every distance") {
  const Index axis_count = GENERATE(1, 2, 5);
  const Index size = GENERATE(1, 32, 33, 2100);
  Random random(6);
  MatrixXd points = (3 * draw_normal_matrix(random, axis_count, size)).array().cube().round();
  if (axis_count == 1) std::sort(points.data(), points.data() + size);
  std::vector<Index> counts(size);
  for (Index& count : counts) count = 1 + random.next_index(3);
  const VectorXd scales = VectorXd::LinSpaced(axis_count, 0.5, 2);
  const std::span scale_span(scales.data(), axis_count);
  detail::UninitializedVector<Index> indices(counts.size());
  std::iota(indices.begin(), indices.end(), Index{0});
  const auto count_items = [&](Index point) { return counts[point]; };
  const detail::KdTree tree(std::span(points.data(), points.size()), indices, count_items,
                            scale_span);
  detail::NeighborSearch search(tree, scale_span);

  VectorXd query;
  Index k = 0;
  for (int trial = 0; trial < 40; ++trial) {
    // Every other search can use the warm start.
    if (trial % 2 == 0) query = (30 * draw_normal_matrix(random, axis_count)).array().round();
    query(0) += 1;
    const auto get_distance = [&](Index i) {
      return (points.col(i) - query).cwiseProduct(scales).norm();
    };
    std::vector<double> sorted;
    for (Index i = 0; i < size; ++i) sorted.insert(sorted.end(), counts[i], get_distance(i));
    std::sort(sorted.begin(), sorted.end());
    if (trial % 2 == 0)
      k = 1 + random.next_index(std::min(std::ssize(sorted), Index{1} << (trial / 3)));
    const detail::Neighbors found = search.find_neighbors(query.data(), k);
    CAPTURE(axis_count, size, k);
    CHECK_THAT(found.radius, WithinRel(sorted[k - 1], 1e-14));
    CHECK_THAT(get_distance(tree.get_source_index(found.nearest)), WithinRel(sorted[0], 1e-14));
    if (axis_count > 1)
      CHECK_THAT(get_distance(tree.get_source_index(found.kth)), WithinRel(found.radius, 1e-14));
  }
}

}  // namespace regress::test::neighbors_test
