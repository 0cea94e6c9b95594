#pragma once

// The matrix product C += A Bᵀ, in either precision.

#include <algorithm>
#include <array>

#include "regress/kernels/matrix/panel_matrix.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail {

/// The part of C += A Bᵀ to compute. `rows` and `cols` of C start on a panel, and are rounded up to
/// the kernel's tile, at most to the end of a panel.
struct ProductRegion {
  Range rows;
  Range cols;
  Range depth;         ///< The columns of A and B to sum over.
  bool lower = false;  ///< Skip the tiles above the diagonal.
  bool subtract = false;
};

/// Selects C += A Bᵀ or C += A B.
enum class RightOperand { transposed, plain };

namespace product {

template <class Real, int Lanes, int Height, int Width>
using Tile = std::array<std::array<PackOf<Real, Lanes>, Width>, Height>;

/// The `Height` vectors by `Width` columns of A Bᵀ from (row, col), summed in registers. The
/// columns of A are counted from `offset`.
template <RightOperand Form, int Lanes, int Height, int Width, class Real>
REGRESS_INLINE void multiply(Tile<Real, Lanes, Height, Width>& sums, const PanelMatrix<Real>& a,
                             const PanelMatrix<Real>& b, Index row, Index col, Range depth,
                             Index offset = 0) {
  using Number = PackOf<Real, Lanes>;
  using Layout = PanelMatrix<Real>;
  std::array<const double*, Height> left;
  REGRESS_UNROLL
  for (int i = 0; i < Height; ++i) {
    left[i] = a.get_address(row + i * Lanes, offset);
    REGRESS_UNROLL
    for (int j = 0; j < Width; ++j) sums[i][j] = Number{};
  }
  const double* right = b.get_address(col, 0);

  const Index end = depth.end * Layout::column_stride;
  for (Index position = depth.begin * Layout::column_stride; position < end;
       position += Layout::column_stride) {
    std::array<Number, Height> column;
    REGRESS_UNROLL
    for (int i = 0; i < Height; ++i) column[i] = Layout::template load<Lanes>(left[i] + position);
    REGRESS_UNROLL
    for (int j = 0; j < Width; ++j) {
      const double* element =
          Form == RightOperand::transposed
              ? right + position + j
              : b.get_address(position / Layout::column_stride, col) + j * Layout::column_stride;
      const Number factor = broadcast<Lanes>(Layout::read(element));
      REGRESS_UNROLL
      for (int i = 0; i < Height; ++i) accumulate_product(sums[i][j], column[i], factor);
    }
  }
}

template <RightOperand Form, int Lanes, int Height, int Width, class Real>
REGRESS_INLINE void update_tile(PanelMatrix<Real>& c, const PanelMatrix<Real>& a,
                                const PanelMatrix<Real>& b, Index row, Index col,
                                const ProductRegion& region) {
  using Number = PackOf<Real, Lanes>;
  using Layout = PanelMatrix<Real>;
  Tile<Real, Lanes, Height, Width> sums;
  multiply<Form, Lanes, Height, Width>(sums, a, b, row, col, region.depth);
  const auto sign = Pack<Lanes>::broadcast(region.subtract ? -1 : 1);
  REGRESS_UNROLL
  for (int i = 0; i < Height; ++i) {
    double* element = c.get_address(row + i * Lanes, col);
    REGRESS_UNROLL
    for (int j = 0; j < Width; ++j, element += Layout::column_stride) {
      Number total = Layout::template load<Lanes>(element);
      if constexpr (is_double_double<Real>) {
        const Number highs = Number::two_sum(total.high, sign * sums[i][j].high);
        total =
            Number::two_sum(highs.high, highs.low + multiply_add(sign, sums[i][j].low, total.low));
      } else {
        accumulate_product(total, sign, sums[i][j]);
      }
      Layout::template store<Lanes>(element, total);
    }
  }
}

/// One strip of columns, in the tallest tiles that fit.
template <RightOperand Form, int Lanes, int Height, int Width, class Real>
REGRESS_INLINE void update_column_strip(PanelMatrix<Real>& c, const PanelMatrix<Real>& a,
                                        const PanelMatrix<Real>& b, Range rows, Index col,
                                        const ProductRegion& region) {
  for (; rows.size() > (Height - 1) * Lanes; rows.begin += Height * Lanes) {
    update_tile<Form, Lanes, Height, Width>(c, a, b, rows.begin, col, region);
  }
  if constexpr (Height > 1)
    update_column_strip<Form, Lanes, Height - 1, Width>(c, a, b, rows, col, region);
}

}  // namespace product

/// C += A Bᵀ, on the calling thread. It is fastest with a depth of up to a few hundred.
template <RightOperand Form = RightOperand::transposed, class Real>
void add_product(PanelMatrix<Real>& c, const PanelMatrix<Real>& a, const PanelMatrix<Real>& b,
                 const ProductRegion& region) {
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    // The sums take three quarters of the registers: 32 with AVX-512, else 16.
    constexpr int height = is_double_double<Real> ? 1 : 3;
    constexpr int width = Lanes == 8 && !is_double_double<Real> ? 8 : 4;
    constexpr Index row_block_size = 192;  // Rows of A that stay in the second-level cache.
    for (Index top = region.rows.begin; top < region.rows.end; top += row_block_size) {
      const Index bottom = std::min(top + row_block_size, region.rows.end);
      const Index last = region.lower ? std::min(region.cols.end, bottom) : region.cols.end;
      for (Index col = region.cols.begin; col < last; col += width) {
        const Index first = region.lower ? std::max(top, col / Lanes * Lanes) : top;
        product::update_column_strip<Form, Lanes, height, width>(c, a, b, {first, bottom}, col,
                                                                 region);
      }
    }
  });
}

/// A Bᵀ.
template <class Real>
PanelMatrix<Real> multiply_transposed(const PanelMatrix<Real>& a, const PanelMatrix<Real>& b) {
  auto c = PanelMatrix<Real>::zero(a.rows(), b.rows());
  add_product(c, a, b, {{0, a.rows()}, {0, b.rows()}, {0, a.cols()}});
  return c;
}

}  // namespace regress::detail
