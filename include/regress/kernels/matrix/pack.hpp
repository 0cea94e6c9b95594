#pragma once

// Copies a block of a matrix in any layout, float or double, into panels of doubles.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "regress/kernels/matrix/panel_matrix.hpp"
#include "regress/kernels/matrix_view.hpp"

namespace regress::detail {

/// Prefetches an element that a later block will read.
template <class Scalar>
REGRESS_INLINE void prefetch_columns(const MatrixView<Scalar>& source, Index row, Index col) {
  constexpr Index prefetch_distance = 512 / sizeof(Scalar);
  prefetch<CacheLevel::l2>(&source(row, col), prefetch_distance * source.column_stride);
}

namespace packing {

/// Swaps the off-diagonal blocks of size `BlockSize` between two rows of a square tile.
template <int BlockSize, int Lanes, int... Lane>
REGRESS_INLINE void swap_blocks(Pack<Lanes>& a, Pack<Lanes>& b,
                                std::integer_sequence<int, Lane...>) {
  const auto first = __builtin_shufflevector(
      a.lanes, b.lanes, ((Lane & BlockSize) ? Lanes + Lane - BlockSize : Lane)...);
  b.lanes = __builtin_shufflevector(a.lanes, b.lanes,
                                    ((Lane & BlockSize) ? Lanes + Lane : Lane + BlockSize)...);
  a.lanes = first;
}

template <int Lanes, int BlockSize = 1>
REGRESS_INLINE void transpose(std::array<Pack<Lanes>, Lanes>& tile) {
  REGRESS_UNROLL
  for (int i = 0; i < Lanes; ++i) {
    if ((i & BlockSize) != 0) continue;
    swap_blocks<BlockSize>(tile[i], tile[i | BlockSize], std::make_integer_sequence<int, Lanes>{});
  }
  if constexpr (2 * BlockSize < Lanes) transpose<Lanes, 2 * BlockSize>(tile);
}

/// The layout of the high parts of a `PanelMatrix` of either precision.
struct Destination {
  double* data;
  Index panel_step;
  Index column_step;
  Index rows;

  [[nodiscard]] REGRESS_INLINE double* get_address(Index row, Index col) const {
    return data + row / panel_height * panel_step + col * column_step + row % panel_height;
  }
};

/// Copies `Lanes` rows from `first`, in the columns from `first_column` on, element by element.
template <int Lanes, class Scalar>
REGRESS_INLINE void copy_elements(MatrixView<Scalar> source, Destination target, Index first,
                                  Index first_column) {
  const Index height = std::min<Index>(Lanes, source.rows - first);
  double* elements = target.get_address(first, first_column);
  for (Index col = first_column; col < source.cols; ++col, elements += target.column_step) {
    Pack<Lanes>{}.store(elements);
    if (height > 0) prefetch_columns(source, first + height - 1, col);
    REGRESS_UNROLL
    for (Index i = 0; i < Lanes; ++i) {
      if (i < height) elements[i] = source(first + i, col);
    }
  }
}

/// For contiguous rows. Returns the number of columns done.
template <int Lanes, class Scalar>
REGRESS_INLINE Index copy_transposing(MatrixView<Scalar> source, Destination target, Index first) {
  const Index height = std::min<Index>(Lanes, source.rows - first);
  double* elements = target.get_address(first, 0);
  Index col = 0;
  for (; col + Lanes <= source.cols; col += Lanes) {
    std::array<Pack<Lanes>, Lanes> tile;
    REGRESS_UNROLL
    for (int i = 0; i < Lanes; ++i) {
      if (i < height && is_cache_line_start<Scalar>(col)) prefetch_columns(source, first + i, col);
      tile[i] = i < height ? Pack<Lanes>::load(&source(first + i, col)) : Pack<Lanes>{};
    }
    transpose<Lanes>(tile);
    REGRESS_UNROLL
    for (int i = 0; i < Lanes; ++i, elements += target.column_step) tile[i].store(elements);
  }
  return col;
}

/// For contiguous columns, each read from end to end. Returns the number of rows done.
template <int Lanes, class Scalar>
REGRESS_INLINE Index copy_columns(MatrixView<Scalar> source, Destination target) {
  const Index rows = source.rows / Lanes * Lanes;
  for (Index col = 0; col < source.cols; ++col) {
    for (Index row = 0; row < rows; row += Lanes) {
      if (is_cache_line_start<Scalar>(row)) prefetch_columns(source, row, col);
      Pack<Lanes>::load(&source(row, col)).store(target.get_address(row, col));
    }
  }
  return rows;
}

template <class Scalar>
void copy_block(const MatrixView<Scalar>& source, const Destination& target) {
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    const bool is_row_major = source.column_stride == 1 && source.cols > 1;
    Index row = source.row_stride == 1 && !is_row_major ? copy_columns<Lanes>(source, target) : 0;
    for (; row < target.rows; row += Lanes) {
      const Index copied_count = is_row_major ? copy_transposing<Lanes>(source, target, row) : 0;
      copy_elements<Lanes>(source, target, row, copied_count);
    }
  });
}

}  // namespace packing

/// Copies `source` to the columns of `target` from `first` on, with zeros in the rows below it. In
/// double-double only the high parts are written.
template <class Scalar, class Real>
void pack_panels(const MatrixView<Scalar>& source, PanelMatrix<Real>& target, Index first = 0) {
  packing::copy_block(source, {target.get_address(0, first), target.panel_stride(),
                               PanelMatrix<Real>::column_stride, pad_to_panel(target.rows())});
}

}  // namespace regress::detail
