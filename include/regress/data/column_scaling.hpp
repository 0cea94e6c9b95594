#pragma once

// Scales, shifts and weights blocks of rows before their products are summed.

#include <array>
#include <cmath>

#include "regress/data/observations.hpp"
#include "regress/kernels/matrix/gram.hpp"
#include "regress/kernels/matrix/pack.hpp"

namespace regress::detail {

/// Copies a range of the columns of [X y] to `block`, each row becoming one of its columns.
template <class Scalar, class Real>
void pack_rows(const Observations<Scalar>& rows, Range columns, PanelMatrix<Real>& block) {
  const Index first = std::min(columns.begin, rows.feature_count());
  pack_panels(
      rows.X.slice_columns(first, std::min(columns.end, rows.feature_count()) - first).transpose(),
      block);
  for (Index j = std::max(columns.begin, rows.feature_count()); j < columns.end; ++j) {
    const MatrixView<Scalar> target = rows.y.slice_columns(j - rows.feature_count(), 1).transpose();
    double* element = block.get_address(j - columns.begin, 0);
    for (Index i = 0; i < target.cols; i += max_lanes) prefetch_columns(target, 0, i);
    for (Index i = 0; i < target.cols; ++i) element[i * block.column_stride] = target(0, i);
  }
}

/// A column that is contiguous within each panel, with `stride` elements from one panel to the
/// next.
template <class T>
struct PanelColumn {
  T* data;
  Index stride;
};

/// out = sqrt_weight · (value · scale - shift) · factor, for the panels that hold `rows` rows. A
/// row of weight zero gives 0, whatever its value.
template <class Real, int Lanes, class Scalar>
REGRESS_INLINE void center_column(PanelColumn<const Scalar> values,
                                  PanelColumn<const double> sqrt_weights, Index rows, double scale,
                                  DoubleDouble shift, double factor, PanelColumn<double> out) {
  using Number = PackOf<Real, Lanes>;
  using DoublePack = Pack<Lanes>;
  const DoublePack scales = DoublePack::broadcast(scale);
  const DoublePack shifts = DoublePack::broadcast(shift.high);
  const Number low_shifts = DoublePack::broadcast(shift.low);
  const Number factors = DoublePack::broadcast(factor);
  for (Index row = 0; row < rows; row += panel_height) {
    if (is_cache_line_start<Scalar>(row))
      prefetch<CacheLevel::l1>(values.data, 1024 / sizeof(Scalar));
    for (Index i = 0; i < panel_height; i += Lanes) {
      const Number sqrt_weight = PanelMatrix<Real>::template load<Lanes>(sqrt_weights.data + i);
      const DoublePack x = select_if_less({}, static_cast<DoublePack>(sqrt_weight),
                                          DoublePack::load(values.data + i), DoublePack{});
      const Number centered = subtract_exactly<Number>(x * scales, shifts) - low_shifts;
      PanelMatrix<Real>::template store<Lanes>(out.data + i, centered * sqrt_weight * factors);
    }
    values.data += values.stride;
    sqrt_weights.data += sqrt_weights.stride;
    out.data += out.stride;
  }
}

/// Maps a row of [X y] to z = √(w · weight_scale) · [x ∘ scales - shifts, 1]. The scales are powers
/// of two that keep squares in range, and the shifts lie near the means, so that nothing cancels.
class ColumnScaling {
 public:
  /// The identity on [X y]: only the weights are scaled.
  ColumnScaling(Index columns, double weight_scale)
      : column_count_(columns), weight_scale_(weight_scale), table_(pad_to_panel(columns + 1), 3) {
    for (Index j = 0; j < table_.rows(); ++j) set_column(j, 1, j == columns ? -1 : 0);
  }

  void set_column(Index col, double scale, const DoubleDouble& shift) {
    table_(col, 0) = scale;
    table_(col, 1) = shift.high;
    table_(col, 2) = shift.low;
  }

  /// The columns of [X y]. The constant comes after them.
  [[nodiscard]] Index column_count() const { return column_count_; }
  [[nodiscard]] double get_weight_scale() const { return weight_scale_; }
  [[nodiscard]] double get_scale(Index col) const { return table_(col, 0); }
  [[nodiscard]] DoubleDouble get_shift(Index col) const { return {table_(col, 1), table_(col, 2)}; }

  /// Both are padded to whole panels.
  [[nodiscard]] const double* get_scales() const { return &table_(0, 0); }
  [[nodiscard]] const double* get_shifts() const { return &table_(0, 1); }

  /// Writes z for each row as a column of `block`, which has `column_count() + 1` rows. There may
  /// be up to `max_block_width<Real>` rows. A row of weight zero gives zeros.
  template <class Real, class Scalar>
  void load_transposed_block(const Observations<Scalar>& rows, PanelMatrix<Real>& block) const {
    pack_rows(rows, {0, rows.feature_count() + rows.target_count()}, block);
    transform_block(rows.weights, rows.row_count(), block);
  }

  /// The same for `count` raw rows that are already packed.
  template <class Real, class Scalar>
  void transform_block(const MatrixView<Scalar>& weights, Index count,
                       PanelMatrix<Real>& block) const {
    if (weights.cols == 0) return transform_rows<Real>(count, block, nullptr);
    std::array<double, max_block_width<Real> / panel_height * PanelMatrix<Real>::column_stride>
        sqrt_weights;
    for (Index i = 0; i < pad_to_panel(count); ++i)
      sqrt_weights[get_weight_offset<Real>(i)] = i < count ? weights(i) : 0;
    compute_sqrt_weights<Real>({sqrt_weights.data(), block.column_stride}, count);
    transform_rows<Real>(count, block, sqrt_weights.data());
  }

  /// Writes z for each row as a row of `block`, which has `column_count() + 1` columns, and zeros
  /// to the end of the last panel.
  template <class Real, class Scalar>
  void load_block(const Observations<Scalar>& rows, PanelMatrix<Real>& block) const {
    if (rows.is_weighted()) {
      pack_panels(rows.weights, block, column_count_);
      compute_sqrt_weights<Real>({block.get_address(0, column_count_), block.panel_stride()},
                                 rows.row_count());
    } else {
      block.fill_column(column_count_, rows.row_count(), 1.0);
    }
    load_columns(rows.X, 0, block);
    load_columns(rows.y, rows.feature_count(), block);
  }

 private:
  /// The offset of a row's √w. In double-double, cache lines of high and low parts alternate.
  template <class Real>
  static constexpr Index get_weight_offset(Index row) {
    return is_double_double<Real> ? row + (row & -panel_height) : row;
  }

  /// Loads the columns of `load_block` from `first` on. The column of √w must be set.
  template <class Real, class Scalar>
  void load_columns(const MatrixView<Scalar>& values, Index first, PanelMatrix<Real>& block) const {
    const Range columns{first, first + values.cols};
    if (values.row_stride == 1 && values.rows % panel_height == 0) {
      return center_columns<Real, Scalar>({values.data, panel_height}, values.column_stride,
                                          values.rows, columns, block);
    }
    pack_panels(values, block, first);
    center_columns<Real, double>({block.get_address(0, first), block.panel_stride()},
                                 block.column_stride, values.rows, columns, block);
  }

  template <class Real, class Scalar>
  void center_columns(PanelColumn<const Scalar> values, Index column_stride, Index rows,
                      Range columns, PanelMatrix<Real>& block) const {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      const Index stride = block.panel_stride();
      for (Index j = columns.begin; j < columns.end; ++j, values.data += column_stride) {
        center_column<Real, Lanes>(values, {block.get_address(0, column_count_), stride}, rows,
                                   table_(j, 0), {table_(j, 1), table_(j, 2)}, 1,
                                   {block.get_address(0, j), stride});
      }
    });
  }

  /// Replaces `count` weights, padded to whole panels, by √(w · weight_scale).
  template <class Real>
  void compute_sqrt_weights(PanelColumn<double> weights, Index count) const {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      const auto scale = Pack<Lanes>::broadcast(weight_scale_);
      for (auto [cache_line, stride] = weights; count > 0;
           count -= panel_height, cache_line += stride) {
        for (double* element = cache_line; element < cache_line + panel_height; element += Lanes) {
          PanelMatrix<Real>::template store<Lanes>(
              element, square_root_as<Real>(Pack<Lanes>::load(element) * scale));
        }
      }
    });
  }

  template <class Real>
  void transform_rows(Index count, PanelMatrix<Real>& block, const double* sqrt_weights) const {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Number = PackOf<Real, Lanes>;
      const double* const factors = sqrt_weights;
      for (Index j = 0; j <= column_count_; j += Lanes) {
        const auto scale = Pack<Lanes>::load(&table_(j, 0));
        const auto shift = Pack<Lanes>::load(&table_(j, 1));
        const Number low_shift = Pack<Lanes>::load(&table_(j, 2));
        double* element = block.get_address(j, 0);
        for (Index i = 0, end = count; i < end; ++i, element += block.column_stride) {
          Number z =
              subtract_exactly<Number>(Pack<Lanes>::load(element) * scale, shift) - low_shift;
          if (factors != nullptr) {
            const Real sqrt_weight = PanelMatrix<Real>::read(factors + get_weight_offset<Real>(i));
            z = to_double(sqrt_weight) == 0 ? Number{} : z * broadcast<Lanes>(sqrt_weight);
          }
          PanelMatrix<Real>::template store<Lanes>(element, z);
        }
      }
    });
  }

  Index column_count_;
  double weight_scale_;
  Matrix<double> table_;  // Scales, shifts, and the low parts of the shifts.
};

}  // namespace regress::detail
