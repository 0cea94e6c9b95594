#pragma once

// The centered Gram matrix of each partition of a fold plan, from one pass over the rows.

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "regress/data/merge.hpp"
#include "regress/data/precision.hpp"
#include "regress/selection/folds.hpp"

namespace regress::detail {

/// `merge_summaries`, where either operand may be empty.
inline CenteredGram<DoubleDouble> merge_optional_grams(CenteredGram<DoubleDouble> a,
                                                       CenteredGram<DoubleDouble> b) {
  if (a.columns.column_count() == 0) return b;
  if (b.columns.column_count() == 0) return a;
  return merge_summaries(std::move(a), std::move(b));
}

/// `summarize_rows`, for a solver that does not need an accurate residual sum of squares.
template <FloatOrDouble Scalar>
CenteredGram<DoubleDouble> compute_selection_gram(const Observations<Scalar>& rows) {
  return summarize_rows(rows, check_weights(rows), std::numeric_limits<double>::infinity());
}

/// A copy of a chunk of rows, sorted by partition, in the storage order of X.
template <FloatOrDouble Scalar>
class PartitionedChunk {
 public:
  PartitionedChunk(const Observations<Scalar>& rows, const FoldPlan& plan, Index max_row_count)
      : rows_(rows),
        plan_(&plan),
        is_row_major_(rows.X.column_stride < rows.X.row_stride),
        X_(max_row_count * rows.feature_count()),
        y_(max_row_count),
        weights_(rows.is_weighted() ? max_row_count : 0) {}

  void load(Range chunk) {
    sort_by_partition(chunk);
    const Index row_count = offsets_.back();
    const Index width = rows_.feature_count();
    const double cost = 8 * static_cast<double>(row_count * width);
    parallel_for_ranges(is_row_major_ ? row_count : width, cost, 1, [&](Range range) {
      for (Index k = range.begin; k < range.end; ++k) {
        if (is_row_major_) {
          X_.segment(k * width, width) = rows_.X.as_eigen().row(order_[k]).transpose();
        } else {
          gather_column(rows_.X.slice_columns(k, 1), X_.data() + k * row_count);
        }
      }
    });
    gather_column(rows_.y, y_.data());
    if (rows_.is_weighted()) gather_column(rows_.weights, weights_.data());
  }

  [[nodiscard]] Observations<Scalar> get_rows(Index partition) const {
    const Index row_count = offsets_.back();
    const Index width = rows_.feature_count();
    const Observations<Scalar> all{
        {X_.data(), row_count, width, is_row_major_ ? width : 1, is_row_major_ ? 1 : row_count},
        {y_.data(), row_count, 1},
        {weights_.data(), row_count, rows_.weights.cols}};
    return all.slice_rows(offsets_[partition], offsets_[partition + 1] - offsets_[partition]);
  }

 private:
  /// A counting sort, which drops the rows that are in no partition.
  void sort_by_partition(Range chunk) {
    const auto& partitions = plan_->partition_of_row;
    offsets_.assign(plan_->partition_count + 1, 0);
    for (Index row = chunk.begin; row < chunk.end; ++row) ++offsets_[partitions[row] + 1];
    offsets_[0] = 0;
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    order_.resize(offsets_.back());
    std::vector<Index> next = offsets_;
    for (Index row = chunk.begin; row < chunk.end; ++row) {
      if (partitions[row] != FoldPlan::no_partition) order_[next[partitions[row]]++] = row;
    }
  }

  void gather_column(MatrixView<Scalar> column, Scalar* output) const {
    for (const Index row : order_) *output++ = column(row);
  }

  Observations<Scalar> rows_;
  const FoldPlan* plan_;
  bool is_row_major_;
  Vector<Scalar> X_;
  Vector<Scalar> y_;
  Vector<Scalar> weights_;
  std::vector<Index> order_;
  std::vector<Index> offsets_;
};

/// Each partition has its own scaling and precision, so its rows cannot cost another one digits.
template <FloatOrDouble Scalar>
std::vector<CenteredGram<DoubleDouble>> compute_partition_grams(const Observations<Scalar>& rows,
                                                                const FoldPlan& plan) {
  // With this many rows, a partition's part of a chunk is about as well conditioned as all the
  // rows, and the test of its condition costs little beside its products.
  const Index min_chunk_size = plan.partition_count * (1500 + 4 * rows.feature_count());
  const Index chunk_count = std::max<Index>(1, rows.row_count() / min_chunk_size);
  PartitionedChunk<Scalar> chunk(rows, plan, rows.row_count() / chunk_count + 1);
  std::vector<CenteredGram<DoubleDouble>> grams(plan.partition_count);
  for (Index index = 0; index < chunk_count; ++index) {
    const Range range = get_partition(rows.row_count(), index, chunk_count);
    chunk.load(range);
    const double cost = static_cast<double>(range.size() * rows.feature_count()) *
                        static_cast<double>(rows.feature_count() + 32);
    try {
      parallel_for_ranges(plan.partition_count, cost, 1, [&](Range partitions) {
        for (Index k = partitions.begin; k < partitions.end; ++k) {
          const Observations<Scalar> part = chunk.get_rows(k);
          if (part.row_count() == 0) continue;
          grams[k] = merge_optional_grams(std::move(grams[k]), compute_selection_gram(part));
        }
      });
    } catch (const InvalidInput&) {
      require_finite(rows);  // Reports the index in the caller's data instead of in the chunk.
      throw;
    }
  }
  return grams;
}

}  // namespace regress::detail
