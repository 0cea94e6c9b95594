#pragma once

// Zᵀ Z for a Z of many rows and few columns. It is vectorized down the columns, so every lane is
// used at any column count.

#include <algorithm>
#include <array>

#include "regress/kernels/matrix/gram.hpp"

namespace regress::detail {

namespace narrow {

/// A tile holds the products of this many columns with as many others.
inline constexpr int tile_size = 4;

/// Which column of `lane_sums` holds the sum for columns i and j ≤ i.
constexpr Index get_pair_index(Index i, Index j) { return i * (i + 1) / 2 + j; }

/// Adds the products of the columns from `first` with `Width` columns from `second`.
template <int Lanes, int Width, bool Diagonal>
REGRESS_INLINE void update_tile(PanelMatrix<double>& lane_sums, const PanelMatrix<double>& block,
                                Index rows, Index first, Index second) {
  using Number = Pack<Lanes>;
  const auto for_each_pair = [](const auto& visit) REGRESS_KERNEL {
    REGRESS_UNROLL
    for (int i = 0; i < tile_size; ++i) {
      REGRESS_UNROLL
      for (int j = 0; j < Width; ++j) {
        if (!Diagonal || j <= i) visit(i, j);
      }
    }
  };
  std::array<std::array<Number, Width>, tile_size> sums;
  for_each_pair([&](int i, int j) REGRESS_KERNEL { sums[i][j] = Number{}; });
  const double* left = block.get_address(0, first);
  const double* right = Diagonal ? left : block.get_address(0, second);
  const Index step = block.panel_stride();
  for (Index row = 0; row < rows; row += Lanes) {
    const Index position = (row >> 3) * step + (row & 7);
    for_each_pair([&](int i, int j) REGRESS_KERNEL {
      accumulate_product(sums[i][j], Number::load(left + position + i * panel_height),
                         Number::load(right + position + j * panel_height));
    });
  }
  double* const totals = lane_sums.get_address(0, 0);
  for_each_pair([&](int i, int j) REGRESS_KERNEL {
    double* element = totals + get_pair_index(first + i, second + j) * panel_height;
    (Number::load(element) + sums[i][j]).store(element);
  });
}

/// Adds the products over the first `rows` rows of `block`, for the columns from `first_column` on.
inline void add_block(PanelMatrix<double>& lane_sums, const PanelMatrix<double>& block, Index rows,
                      Index first_column) {
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    constexpr int width = Lanes == 8 ? tile_size : tile_size / 2;  // As the registers allow.
    for (Index first = first_column / tile_size * tile_size; first < block.cols();
         first += tile_size) {
      for (Index second = 0; second < first; second += width) {
        update_tile<Lanes, width, false>(lane_sums, block, rows, first, second);
      }
      update_tile<Lanes, tile_size, true>(lane_sums, block, rows, first, first);
    }
  });
}

inline PanelMatrix<double> sum_lanes(const PanelMatrix<double>& lane_sums, Index size) {
  auto total = PanelMatrix<double>::zero(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      total.set(i, j, Pack<max_lanes>::load(lane_sums.get_address(0, get_pair_index(i, j))).sum());
    }
  }
  return total;
}

}  // namespace narrow

/// The lower triangle of Zᵀ Z, for a `count` x `size` matrix Z that is never held whole:
/// `load_block(range, block)` writes those rows of Z to the top of `block`, with zeros to the end
/// of the last panel, and may be called from several threads. Only the rows from `first_row` down
/// are computed.
template <std::invocable<Range, PanelMatrix<double>&> LoadBlock>
PanelMatrix<double> compute_narrow_gram(Index size, Index count, const LoadBlock& load_block,
                                        Index first_row = 0) {
  // If Z exceeds the caches, a block is small enough to be prefetched during the previous one.
  const Index step = size <= 4 ? 256 : (size * count > 2'000'000 ? 64 : 128);
  const auto sum = [&](Range range) {
    auto block = PanelMatrix<double>::zero(std::min(step, range.size()), size);
    auto lane_sums =
        PanelMatrix<double>::zero(panel_height, narrow::get_pair_index(pad_to_panel(size), 0));
    for (Index first = range.begin; first < range.end; first += step) {
      const Range rows{first, std::min(first + step, range.end)};
      load_block(rows, block);
      narrow::add_block(lane_sums, block, rows.size(), first_row);
    }
    return narrow::sum_lanes(lane_sums, size);
  };
  return sum_in_parallel(count, 128 * step, estimate_gram_cost<double>(size), sum);
}

}  // namespace regress::detail
