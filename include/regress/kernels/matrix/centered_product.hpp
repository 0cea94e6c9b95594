#pragma once

// (X - centers)ᵀ V for a few vectors V, in one pass over X in any layout.

#include <algorithm>
#include <array>
#include <vector>

#include "regress/kernels/matrix_view.hpp"
#include "regress/kernels/simd.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail {

/// The pass is memory-bound, so this many vectors cost little more than one.
inline constexpr int max_vector_batch = 8;

namespace centered_product {

inline constexpr Index block_height = 512;  // Rows of V that stay in the first-level cache.

/// A block of rows of `Count` vectors, and the addresses of their sums.
template <int Count>
struct Operands {
  alignas(Pack<max_lanes>) std::array<std::array<double, block_height + max_lanes>, Count> vectors;
  alignas(Pack<max_lanes>)
      std::array<double, block_height> is_active;  ///< 1 unless every vector is 0 there.
  std::array<double*, Count> sums;
  const double* centers;
};

template <int Count, class Scalar>
REGRESS_INLINE void add_elements(const MatrixView<Scalar>& X, Range rows, Index col,
                                 Operands<Count>& operands) {
  std::array<double, Count> sums{};
  for (Index i = rows.begin; i < rows.end; ++i) {
    if (operands.is_active[i] == 0) continue;
    const double x = X(i, col) - operands.centers[col];
    for (int k = 0; k < Count; ++k) sums[k] += x * operands.vectors[k][i];
  }
  for (int k = 0; k < Count; ++k) operands.sums[k][col] += sums[k];
}

/// `Width` contiguous columns from `col` on. They are too short for the hardware prefetcher, so the
/// next `Width` are prefetched.
template <int Lanes, int Width, int Count, class Scalar>
REGRESS_INLINE void add_column_major(const MatrixView<Scalar>& X, Index col,
                                     Operands<Count>& operands) {
  using Number = Pack<Lanes>;
  std::array<std::array<Number, Count>, Width> sums{};
  const Index vectorized_count = X.rows / Lanes * Lanes;
  const Index next_column = std::min(col + Width, X.cols - Width);
  for (Index i = 0; i < vectorized_count; i += Lanes) {
    const Number is_active = Number::load(&operands.is_active[i]);
    REGRESS_UNROLL
    for (int j = 0; j < Width; ++j) {
      prefetch<CacheLevel::l2>(&X(0, next_column + j), i);
      const Number centered =
          Number::load(&X(0, col + j) + i) - Number::broadcast(operands.centers[col + j]);
      const Number x = select_if_less(Number{}, is_active, centered, Number{});
      REGRESS_UNROLL
      for (int k = 0; k < Count; ++k) {
        sums[j][k] = multiply_add(x, Number::load(&operands.vectors[k][i]), sums[j][k]);
      }
    }
  }
  REGRESS_UNROLL
  for (int j = 0; j < Width; ++j) {
    REGRESS_UNROLL
    for (int k = 0; k < Count; ++k) operands.sums[k][col + j] += sums[j][k].sum();
  }
  for (int j = 0; j < Width && vectorized_count < X.rows; ++j)
    add_elements(X, {vectorized_count, X.rows}, col + j, operands);
}

/// `Lanes` columns from `col` on, of contiguous rows.
template <int Lanes, int Count, class Scalar>
REGRESS_INLINE void add_row_major(const MatrixView<Scalar>& X, Range rows, Index col,
                                  Operands<Count>& operands) {
  using Number = Pack<Lanes>;
  const Number centers = Number::load(operands.centers + col);
  std::array<Number, Count> sums{};
  for (Index i = rows.begin; i < rows.end; ++i) {
    if (operands.is_active[i] == 0) continue;
    prefetch<CacheLevel::l1>(&X(i, 0), col + 64);
    const Number x = Number::load(&X(i, 0) + col) - centers;
    REGRESS_UNROLL
    for (int k = 0; k < Count; ++k) {
      sums[k] = multiply_add(x, Number::broadcast(operands.vectors[k][i]), sums[k]);
    }
  }
  REGRESS_UNROLL
  for (int k = 0; k < Count; ++k) {
    (Number::load(operands.sums[k] + col) + sums[k]).store(operands.sums[k] + col);
  }
}

template <int Count, class Scalar>
void add_block(const MatrixView<Scalar>& X, Range cols, Operands<Count>& operands) {
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    Index col = cols.begin;
    if (X.row_stride == 1) {
      constexpr int width = Count == 1 ? 4 : Lanes == 8 ? 3 : 1;  // As the registers allow.
      for (; col + width <= cols.end; col += width)
        add_column_major<Lanes, width>(X, col, operands);
      for (; col < cols.end; ++col) add_column_major<Lanes, 1>(X, col, operands);
    } else if (X.column_stride == 1) {
      constexpr Index row_block_size = 32;  // Rows that share each update of the sums.
      col += cols.size() / Lanes * Lanes;
      for (Index top = 0; top < X.rows; top += row_block_size) {
        const Range rows{top, std::min(top + row_block_size, X.rows)};
        for (Index j = cols.begin; j < col; j += Lanes) add_row_major<Lanes>(X, rows, j, operands);
      }
    }
    for (; col < cols.end; ++col) add_elements(X, {0, X.rows}, col, operands);
  });
}

/// Adds the terms of `rows` and `cols` of X. Vectors beyond `vectors.cols` are zero.
template <int Count, class Scalar>
void add_region(const MatrixView<Scalar>& X, const double* centers,
                const MatrixView<double>& vectors, Range rows, Range cols, Matrix<double>& sums) {
  Operands<Count> operands;
  operands.centers = centers;
  for (Index first = rows.begin; first < rows.end; first += block_height) {
    const Index height = std::min(block_height, rows.end - first);
    operands.is_active.fill(0);
    for (int k = 0; k < Count; ++k) {
      operands.sums[k] = &sums(0, std::min<Index>(k, vectors.cols - 1));
      for (Index i = 0; i < height; ++i) {
        operands.vectors[k][i] = k < vectors.cols ? vectors(first + i, k) : 0;
        operands.is_active[i] = operands.vectors[k][i] == 0 ? operands.is_active[i] : 1;
      }
    }
    add_block(X.slice_rows(first, height), cols, operands);
  }
}

}  // namespace centered_product

/// sums(j, k) = Σᵢ (X(i, j) - centers[j]) · vectors(i, k), for 1 to `Count` vectors. For a weighted
/// sum, multiply the vectors by the weights: a row in which all of them are zero is ignored.
/// Threads partition the longer dimension of X.
template <int Count = 1, class Scalar>
void multiply_centered_transposed(const MatrixView<Scalar>& X, const double* centers,
                                  const MatrixView<double>& vectors, Matrix<double>& sums) {
  const bool split_columns = X.cols > X.rows;
  const Index partition_count =
      choose_partition_count(8 * static_cast<double>(X.rows) * static_cast<double>(X.cols));
  sums.setZero(X.cols, vectors.cols);
  std::vector<Matrix<double>> partial_sums(split_columns ? 0 : partition_count - 1);
  parallel_for(partition_count, [&](Index partition) {
    const Range range =
        get_partition(split_columns ? X.cols : X.rows, partition, partition_count, max_lanes);
    centered_product::add_region<Count>(
        X, centers, vectors, split_columns ? Range{0, X.rows} : range,
        split_columns ? range : Range{0, X.cols},
        split_columns || partition == 0
            ? sums
            : partial_sums[partition - 1].setZero(sums.rows(), sums.cols()));
  });
  for (const Matrix<double>& partial_sum : partial_sums) sums += partial_sum;
}

}  // namespace regress::detail
