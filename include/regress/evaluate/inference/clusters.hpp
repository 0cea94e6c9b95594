#pragma once

// The meat of the sandwich estimator for errors that are clustered in one or two ways.

#include <algorithm>
#include <utility>
#include <vector>

#include "regress/data/labels.hpp"
#include "regress/evaluate/inference/sandwich.hpp"

namespace regress::detail {

/// The rows of positive weight in each cluster.
template <FloatOrDouble Scalar>
std::vector<Index> count_cluster_rows(const Labels& clusters, const Observations<Scalar>& rows) {
  std::vector<Index> sizes(clusters.group_count());
  for (Index row = 0; row < rows.row_count(); ++row) {
    if (rows.get_weight(row) != 0) ++sizes[clusters[row]];
  }
  return sizes;
}

/// The number of clusters that have a row of positive weight. Throws if it is below 2.
template <FloatOrDouble Scalar>
Index count_clusters(const char* name, const Labels& clusters, const Observations<Scalar>& rows) {
  if (clusters.size() != rows.row_count()) {
    throw_error(name, " has ", clusters.size(), " labels and X has ", rows.row_count(),
                " rows: they must match");
  }
  Index count = clusters.group_count();
  if (rows.is_weighted()) count -= std::ranges::count(count_cluster_rows(clusters, rows), 0);
  if (count < 2) throw_error(name, " has ", count, " group of positive weight: it needs 2");
  return count;
}

/// G / (G - 1) Σ t tᵀ over G clusters, where t is the sum of the scores in one. A cluster of one
/// row has no stored total, since the intersection of two clusterings often has one for every row.
class ClusterSum {
 public:
  /// `clusters` must outlive this object.
  template <FloatOrDouble Scalar>
  ClusterSum(const Labels& clusters, const Observations<Scalar>& rows, Index rank,
             const Matrix<double>& transform)
      : clusters_(&clusters),
        total_indices_(count_cluster_rows(clusters, rows)),
        sum_(rank, transform) {
    Index total_count = 0;
    for (Index& entry : total_indices_) {
      const Index size = entry;
      cluster_count_ += size > 0 ? 1 : 0;
      entry = size > 1 ? total_count++ : no_total;
    }
    totals_.setZero(rank, total_count);
  }

  [[nodiscard]] Index get_cluster_count() const { return cluster_count_; }

  void add_score(Index row, const Vector<double>& score) {
    const Index index = total_indices_[(*clusters_)[row]];
    if (index == no_total) return sum_.add_vector(score.data());
    double* total = totals_.col(index).data();
    for (Index j = 0; j < score.size(); ++j) total[j] += score(j);
  }

  [[nodiscard]] Matrix<double> compute_sum() && {
    for (Index k = 0; k < totals_.cols(); ++k) sum_.add_vector(totals_.col(k).data());
    const auto count = static_cast<double>(cluster_count_);
    return count / (count - 1) * sum_.compute_sum();
  }

 private:
  static constexpr Index no_total = -1;

  const Labels* clusters_;
  std::vector<Index> total_indices_;  // For each cluster, its column of `totals_`.
  Matrix<double> totals_;
  OuterProductSum sum_;
  Index cluster_count_ = 0;
};

/// T M Tᵀ, as in sandwich.hpp. With `second_clusters`, M is the sum for each clustering minus that
/// for their intersection (Cameron, Gelbach and Miller, 2011), and may be indefinite.
template <FloatOrDouble Scalar>
Matrix<double> compute_clustered_meat(const OrthonormalFit<Scalar>& fit,
                                      const Observations<Scalar>& rows, const Labels& clusters,
                                      const Labels& second_clusters,
                                      const Matrix<double>& transform) {
  const auto sum_one_way = [&](ClusterSum& sum) {
    for_each_score(fit, rows,
                   [&](Index row, const Vector<double>& score) { sum.add_score(row, score); });
    return std::move(sum).compute_sum();
  };
  ClusterSum first(clusters, rows, fit.get_rank(), transform);
  if (second_clusters.empty()) return sum_one_way(first);

  const Labels pairs = intersect_labels(clusters, second_clusters);
  ClusterSum second(second_clusters, rows, fit.get_rank(), transform);
  ClusterSum intersection(pairs, rows, fit.get_rank(), transform);
  // A nested clustering equals the intersection. Subtracting it would leave its rounding error.
  if (intersection.get_cluster_count() == second.get_cluster_count()) return sum_one_way(first);
  if (intersection.get_cluster_count() == first.get_cluster_count()) return sum_one_way(second);
  for_each_score(fit, rows, [&](Index row, const Vector<double>& score) {
    first.add_score(row, score);
    second.add_score(row, score);
    intersection.add_score(row, score);
  });
  return std::move(first).compute_sum() + std::move(second).compute_sum() -
         std::move(intersection).compute_sum();
}

}  // namespace regress::detail
