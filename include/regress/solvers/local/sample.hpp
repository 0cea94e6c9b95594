#pragma once

// The training rows of a local regression.

#include <algorithm>
#include <concepts>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "regress/data/observations.hpp"
#include "regress/kernels/search/bucket_sort.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail::local {

/// The rows of positive weight, sorted by x, then y, then weight. Ties and duplicates are therefore
/// adjacent, and no result depends on the order of the input.
struct Sample {
  Index feature_count = 0;
  UninitializedVector<double> X;  ///< Row-major.
  UninitializedVector<double> y;
  UninitializedVector<double> weights;

  [[nodiscard]] Index size() const { return std::ssize(y); }
  [[nodiscard]] const double* get_x(Index row) const { return &X[row * feature_count]; }

  /// Whether `row` has the same x as the previous row. The case of one feature is branch-free,
  /// since the ties that rounding to float creates are unpredictable.
  [[nodiscard]] bool is_tie(Index row) const {
    if (row == 0) return false;
    if (feature_count == 1) return X[row] == X[row - 1];
    return std::equal(get_x(row), get_x(row) + feature_count, get_x(row - 1));
  }
  /// Whether it has the same x and y.
  [[nodiscard]] bool is_duplicate(Index row) const {
    return row > 0 && y[row] == y[row - 1] && is_tie(row);
  }
};

/// `get_value(i)` for each i in [0, `count`) that satisfies `is_kept`, in order.
template <std::predicate<Index> IsKept, std::invocable<Index> GetValue>
auto filter_values(Index count, const IsKept& is_kept, const GetValue& get_value) {
  const Index part_count = choose_partition_count(20 * static_cast<double>(count));
  std::vector<Index> starts(part_count + 1);
  parallel_for(part_count, [&](Index part) {
    const Range range = get_partition(count, part, part_count);
    Index kept_count = 0;
    for (Index i = range.begin; i < range.end; ++i) kept_count += is_kept(i) ? 1 : 0;
    starts[part + 1] = kept_count;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  UninitializedVector<std::remove_cvref_t<decltype(get_value(count))>> values(starts.back());
  parallel_for(part_count, [&](Index part) {
    Index i = get_partition(count, part, part_count).begin;
    for (Index output = starts[part], end = starts[part + 1]; output < end; ++i) {
      values[output] = get_value(i);  // Branch-free: a value that is not kept is overwritten.
      output += is_kept(i) ? 1 : 0;
    }
  });
  return values;
}

inline void sort_rows(Sample& sample, Range rows) {
  const Index feature_count = sample.feature_count;
  const Index count = rows.size();
  UninitializedVector<IndexedKey> order(count);
  for (Index i = 0; i < count; ++i) order[i] = {*sample.get_x(rows.begin + i), rows.begin + i};
  bucket_sort(order);
  const auto break_tie = [&](const IndexedKey& a, const IndexedKey& b) {
    for (Index j = 1; j < feature_count; ++j) {
      const double first = sample.get_x(a.index)[j];
      const double second = sample.get_x(b.index)[j];
      if (first != second) return first < second;
    }
    return std::pair(sample.y[a.index], sample.weights[a.index]) <
           std::pair(sample.y[b.index], sample.weights[b.index]);
  };
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    while (last != order.end() && last->key == first->key) ++last;
    if (last - first > 1) std::sort(first, last, break_tie);
  }

  UninitializedVector<double> buffer(count);
  const auto permute_column = [&](double* column, Index stride) {
    for (Index i = 0; i < count; ++i) buffer[i] = column[order[i].index * stride];
    for (Index i = 0; i < count; ++i) column[(rows.begin + i) * stride] = buffer[i];
  };
  for (Index j = 0; j < feature_count; ++j) permute_column(&sample.X[j], feature_count);
  permute_column(sample.y.data(), 1);
  permute_column(sample.weights.data(), 1);
}

/// Validates, copies and sorts the rows.
template <FloatOrDouble Scalar>
Sample make_sample(const Observations<Scalar>& rows) {
  const Index size = check_weights(rows).row_count;
  require_finite(rows);
  std::vector<Index> kept_rows;  // Empty if every weight is positive.
  for (Index row = 0; row < rows.row_count() && size < rows.row_count(); ++row) {
    if (rows.get_weight(row) > 0) kept_rows.push_back(row);
  }
  const auto get_row = [&](Index i) { return kept_rows.empty() ? i : kept_rows[i]; };

  const Index feature_count = rows.feature_count();
  Sample sample{feature_count, UninitializedVector<double>(size * feature_count),
                UninitializedVector<double>(size), UninitializedVector<double>(size)};
  // Rows move with their keys, since a gather after the sort would miss the cache on each row.
  const auto store_row = [&](Index i, double, Index destination) {
    for (Index j = 0; j < feature_count; ++j) {
      sample.X[destination * feature_count + j] = rows.X(get_row(i), j);
    }
    sample.y[destination] = rows.y(get_row(i));
    sample.weights[destination] = rows.get_weight(get_row(i));
  };
  partition_into_buckets(
      size, [&](Index i) -> double { return rows.X(get_row(i), 0); }, store_row,
      [&](Range bucket) { sort_rows(sample, bucket); });
  return sample;
}

}  // namespace regress::detail::local
