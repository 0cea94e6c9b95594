#pragma once

// The split of a data set into training and test rows.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "regress/data/input_traits.hpp"
#include "regress/data/observations.hpp"
#include "regress/kernels/memory.hpp"
#include "regress/kernels/random.hpp"
#include "regress/kernels/simd.hpp"
#include "regress/kernels/threads.hpp"

namespace regress {

struct SplitOptions {
  /// The fraction of the rows to hold out, rounded to the nearest row. A quarter if neither this
  /// nor `test_rows` is set.
  std::optional<double> test_share = {};
  /// The number of rows to hold out.
  std::optional<Index> test_rows = {};
  std::uint64_t seed = 0;
  /// With false, the last rows are held out and the order is kept, as a time series needs.
  bool shuffle = true;
};

/// Copies of the training and test rows.
template <FloatOrDouble Scalar = double>
struct Split {
  Matrix<Scalar> X_train;
  Matrix<Scalar> X_test;
  Vector<Scalar> y_train;
  Vector<Scalar> y_test;
  /// The source row indices, to split other data identically: `weights(split.train_indices)`.
  std::vector<Index> train_indices;
  std::vector<Index> test_indices;
};

namespace detail {

/// The size of the test set. Both sets get at least one row.
inline Index compute_test_row_count(Index row_count, const SplitOptions& options) {
  if (row_count < 2) {
    throw_error("X has ", row_count, row_count == 1 ? " row" : " rows",
                ": a split needs at least 2");
  }
  if (options.test_rows) {
    if (options.test_share) throw_error("test_share and test_rows are both set: set only one");
    require_between("test_rows", *options.test_rows, 1, row_count - 1);
    return *options.test_rows;
  }
  const double fraction = options.test_share.value_or(0.25);
  if (!(fraction > 0 && fraction < 1)) {
    throw_error("test_share is ", fraction,
                ": it must be above 0 and below 1 (for a count, set test_rows)");
  }
  return std::clamp<Index>(std::llround(fraction * static_cast<double>(row_count)), 1,
                           row_count - 1);
}

/// The rows of `values` at `indices`. Reuses the storage of `result` if its size matches.
template <class Result, class Scalar>
Result copy_rows(const MatrixView<Scalar>& values, const std::vector<Index>& indices,
                 Result result = {}) {
  if (result.rows() != std::ssize(indices) || result.cols() != values.cols) {
    result = Result();
    result = allocate_large_matrix<Result>(std::ssize(indices), values.cols);
  }
  const auto copy_block = [&](Range rows, Range cols) {
    for (Index j = cols.begin; j < cols.end; ++j) {
      for (Index i = rows.begin; i < rows.end; ++i) result(i, j) = values(indices[i], j);
    }
  };
  // The indices may be random, so the loop order follows the source's storage order.
  const double operations = 16 * static_cast<double>(result.size());
  if (values.column_stride == 1 || values.cols == 1) {
    constexpr Index block_rows = 16;
    parallel_for_ranges(result.rows(), operations, block_rows, [&](Range range) {
      for (Index first = range.begin; first < range.end; first += block_rows) {
        copy_block({first, std::min(first + block_rows, range.end)}, {0, values.cols});
      }
    });
  } else {
    // The hardware cannot predict shuffled reads, so each of the first reads of a column prefetches
    // one cache line of the next. That gains only while two columns fit in the L2 cache.
    constexpr Index line_size = 64 / sizeof(Scalar);
    constexpr Index max_line_count = 4096;
    const bool should_prefetch = values.row_stride == 1 &&
                                 values.rows < max_line_count * line_size &&
                                 !std::ranges::is_sorted(indices);
    const Index line_count = should_prefetch ? std::min(values.rows / line_size, result.rows()) : 0;
    parallel_for_ranges(values.cols, operations, 1, [&](Range range) {
      for (Index j = range.begin; j < range.end; ++j) {
        for (Index i = 0; i < line_count; ++i) {
          prefetch<CacheLevel::l2>(&values(i * line_size, j), values.column_stride);
          result(i, j) = values(indices[i], j);
        }
        copy_block({line_count, result.rows()}, {j, j + 1});
      }
    });
  }
  return result;
}

template <FloatOrDouble Scalar>
Split<Scalar> split_rows(const Observations<Scalar>& rows, const SplitOptions& options) {
  const Index test_count = compute_test_row_count(rows.row_count(), options);
  std::vector<Index> train;
  if (options.shuffle) {
    train = Random(options.seed).make_permutation(rows.row_count());
  } else {
    train.resize(static_cast<std::size_t>(rows.row_count()));
    std::iota(train.begin(), train.end(), Index{0});
  }
  std::vector<Index> test(train.end() - test_count, train.end());
  train.erase(train.end() - test_count, train.end());
  return {copy_rows<Matrix<Scalar>>(rows.X, train),
          copy_rows<Matrix<Scalar>>(rows.X, test),
          copy_rows<Vector<Scalar>>(rows.y, train),
          copy_rows<Vector<Scalar>>(rows.y, test),
          std::move(train),
          std::move(test)};
}
REGRESS_PRECOMPILE_FUNCTION(split_rows);

}  // namespace detail

/// Shuffles the rows and holds some out. A seed gives the same split on every platform.
///
///   const auto split = train_test_split(X, y, {.test_rows = 100, .seed = 1});
template <ArrayArgument Features, ArrayArgument Target,
          FloatOrDouble Scalar = detail::ScalarTypeOf<Features>>
Split<Scalar> train_test_split(const Features& X, const Target& y,
                               const SplitOptions& options = {}) {
  return detail::split_rows(detail::make_observations<Scalar>(detail::evaluate_if_needed(X),
                                                              detail::evaluate_if_needed(y)),
                            options);
}

}  // namespace regress
