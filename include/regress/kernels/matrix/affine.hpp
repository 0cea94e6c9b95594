#pragma once

// An affine function of each row of a matrix, in either precision.

#include <algorithm>
#include <array>

#include "regress/kernels/double_double.hpp"
#include "regress/kernels/matrix_view.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail {

/// x ↦ offset + Σ slopeⱼ (xⱼ - centerⱼ). The centers avoid cancellation if x has a large mean.
struct AffineFunction {
  DoubleDouble offset;
  Vector<double> centers;
  Vector<double> slopes;
  /// The low parts of the slopes. They are kept, and the sum is compensated, when its terms cancel.
  Vector<double> slope_low_parts;

  [[nodiscard]] bool is_compensated() const { return slope_low_parts.size() > 0; }
};

namespace affine {

inline constexpr Index block_size = 4096;  // The largest block whose sums stay in the cache.

template <class Real>
REGRESS_INLINE Real get_slope(const AffineFunction& function, Index j) {
  if constexpr (is_double_double<Real>) {
    return {function.slopes.data()[j], function.slope_low_parts.data()[j]};
  } else {
    return function.slopes.data()[j];
  }
}

/// The value at one row, vectorized along the row if it is contiguous.
template <class Real, int Lanes, class Scalar>
REGRESS_INLINE Real evaluate_row(const AffineFunction& function, const MatrixView<Scalar>& X,
                                 Index row) {
  using Number = PackOf<Real, Lanes>;
  const double* centers = function.centers.data();
  auto total = static_cast<Real>(function.offset);
  Index j = 0;
  if (X.column_stride == 1 && X.cols >= Lanes) {
    Number sums{};
    for (; j + Lanes <= X.cols; j += Lanes) {
      Number slopes = Pack<Lanes>::load(function.slopes.data() + j);
      if constexpr (is_double_double<Real>)
        slopes.low = Pack<Lanes>::load(function.slope_low_parts.data() + j);
      const auto x = Pack<Lanes>::load(&X(row, j));
      accumulate_product(sums, slopes, subtract_exactly<Number>(x, Pack<Lanes>::load(centers + j)));
    }
    if constexpr (is_double_double<Real>) {
      for (int i = 0; i < Lanes; ++i) {
        const Real highs = Real::two_sum(total.high, sums.high[i]);
        total = {highs.high, total.low + (highs.low + sums.low[i])};
      }
    } else {
      total += sums.sum();
    }
  }
  for (; j < X.cols; ++j) {
    accumulate_product(total, get_slope<Real>(function, j),
                       subtract_exactly<Real, double>(X(row, j), centers[j]));
  }
  return total;
}

/// Adds the terms of `Group` contiguous columns from `first` on: several streams hide latency.
template <class Real, int Lanes, int Group, class Scalar>
REGRESS_INLINE void add_columns(const AffineFunction& function, const MatrixView<Scalar>& X,
                                Index first, double* highs, double* lows) {
  using Number = PackOf<Real, Lanes>;
  std::array<Number, Group> slopes;
  std::array<Pack<Lanes>, Group> centers;
  std::array<const Scalar*, Group> columns;
  REGRESS_UNROLL
  for (int j = 0; j < Group; ++j) {
    slopes[j] = broadcast<Lanes>(get_slope<Real>(function, first + j));
    centers[j] = broadcast<Lanes>(function.centers.data()[first + j]);
    columns[j] = &X(0, first + j);
  }
  // Double-double processes one column at a time, and prefetches the next.
  const Index prefetch_distance =
      first + Group < X.cols ? X.column_stride : X.rows - first * X.column_stride;
  for (Index row = 0, rows = X.rows; row < rows; row += Lanes) {
    Number sum = Pack<Lanes>::load(highs + row);
    if constexpr (is_double_double<Real>) sum.low = Pack<Lanes>::load(lows + row);
    REGRESS_UNROLL
    for (int j = 0; j < Group; ++j) {
      if (is_double_double<Real> && is_cache_line_start<Scalar>(row))
        prefetch<CacheLevel::l2>(columns[j] + row, prefetch_distance);
      const auto x = Pack<Lanes>::load(columns[j] + row);
      accumulate_product(sum, slopes[j], subtract_exactly<Number>(x, centers[j]));
    }
    static_cast<Pack<Lanes>>(sum).store(highs + row);
    if constexpr (is_double_double<Real>) sum.low.store(lows + row);
  }
}

/// The values at up to `block_size` rows, as `highs`, plus `lows` in double-double.
template <class Real, class Scalar>
void evaluate_block(const AffineFunction& function, const MatrixView<Scalar>& X, double* highs,
                    double* lows) {
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    constexpr int group = is_double_double<Real> ? 1 : 4;
    const MatrixView<Scalar> vectorized_rows =
        X.slice_rows(0, X.row_stride == 1 ? X.rows / Lanes * Lanes : 0);
    if (vectorized_rows.rows > 0) {
      std::fill_n(highs, vectorized_rows.rows, function.offset.high);
      if constexpr (is_double_double<Real>)
        std::fill_n(lows, vectorized_rows.rows, function.offset.low);
      Index j = 0;
      for (; j + group <= X.cols; j += group) {
        add_columns<Real, Lanes, group>(function, vectorized_rows, j, highs, lows);
      }
      if constexpr (group > 1) {
        for (; j < X.cols; ++j)
          add_columns<Real, Lanes, 1>(function, vectorized_rows, j, highs, lows);
      }
    }
    for (Index row = vectorized_rows.rows; row < X.rows; ++row) {
      const Real value = evaluate_row<Real, Lanes>(function, X, row);
      highs[row] = to_double(value);
      if constexpr (is_double_double<Real>) lows[row] = value.low;
    }
  });
}

}  // namespace affine

/// Calls `visit(row, high, low)` for each row of X in `range`, where function(row) = high + low. It
/// runs on the calling thread and does not allocate.
template <class Scalar, std::invocable<Index, double, double> Visit>
void for_each_affine_value(const AffineFunction& function, const MatrixView<Scalar>& X, Range range,
                           const Visit& visit) {
  alignas(Pack<max_lanes>) std::array<double, affine::block_size> highs;
  const Index step = function.is_compensated() ? affine::block_size / 2 : affine::block_size;
  for (Index first = range.begin; first < range.end; first += step) {
    const MatrixView<Scalar> block = X.slice_rows(first, std::min(step, range.end - first));
    if (function.is_compensated()) {
      double* lows = highs.data() + step;
      affine::evaluate_block<DoubleDouble>(function, block, highs.data(), lows);
      for (Index i = 0; i < block.rows; ++i) visit(first + i, highs[i], lows[i]);
    } else {
      affine::evaluate_block<double>(function, block, highs.data(), nullptr);
      for (Index i = 0; i < block.rows; ++i) visit(first + i, highs[i], 0.0);
    }
  }
}

}  // namespace regress::detail
