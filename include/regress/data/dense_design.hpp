#pragma once

// The `DesignMatrix` over dense storage in any layout.

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "regress/data/column_statistics.hpp"
#include "regress/data/design_matrix.hpp"
#include "regress/kernels/matrix/centered_product.hpp"
#include "regress/kernels/vector_operations.hpp"

namespace regress::detail {

/// A(i, j) = X(rows[i], j) · scales(j) - shifts(j), read in place. The storage type does the
/// centering because only it can subtract before summing, which keeps the digits of a column with a
/// large offset. Rows of X that are not listed may hold anything.
template <FloatOrDouble Scalar>
class DenseDesign {
 public:
  /// X itself.
  explicit DenseDesign(const MatrixView<Scalar>& X)
      : X_(X),
        rows_(X.rows),
        scales_(Vector<double>::Ones(X.cols)),
        shifts_(X.cols),
        centers_(Vector<double>::Zero(X.cols)) {
    std::ranges::iota(rows_, Index{0});
  }

  /// The strictly ascending `rows` of X, with the scales and means of the columns of `statistics`
  /// from `first_column` on.
  DenseDesign(const MatrixView<Scalar>& X, std::vector<Index> rows,
              const ColumnStatistics<DoubleDouble>& statistics, Index first_column = 0)
      : DenseDesign(X, std::move(rows), statistics.scales.segment(first_column, X.cols),
                    statistics.means.segment(first_column, X.cols)) {}

  /// The same with explicit `scales`, which must be powers of two, and `shifts`.
  DenseDesign(const MatrixView<Scalar>& X, std::vector<Index> rows, Vector<double> scales,
              Vector<DoubleDouble> shifts)
      : X_(X),
        rows_(std::move(rows)),
        scales_(std::move(scales)),
        shifts_(std::move(shifts)),
        centers_(shifts_.cast<double>().cwiseQuotient(scales_)) {}

  [[nodiscard]] Index row_count() const { return std::ssize(rows_); }
  [[nodiscard]] Index column_count() const { return X_.cols; }

  /// The index in X of each row.
  [[nodiscard]] std::span<const Index> get_rows() const { return rows_; }

  void copy_column(Index column, double* output) const {
    if (X_.row_stride == 1 && row_count() == X_.rows) return load_column(column, nullptr, output);
    load_column(column, rows_.data(), output);
  }

  void copy_column(Index column, std::span<const Index> rows, double* output) const {
    const double scale = scales_(column);
    const DoubleDouble shift = shifts_(column);
    for (const Index i : rows) *output++ = X_(rows_[i], column) * scale - shift.high - shift.low;
  }

  [[nodiscard]] double dot_column(Index column, const Vector<double>& vector) const {
    Vector<double> values(row_count());
    copy_column(column, values.data());
    return dot_product(values.data(), vector.data(), row_count());
  }

  void add_column(Index column, double factor, Vector<double>& accumulator) const {
    Vector<double> values(row_count());
    copy_column(column, values.data());
    subtract_multiple(accumulator.data(), -factor, values.data(), row_count());
  }

  [[nodiscard]] Vector<double> multiply(const Vector<double>& coefficients) const {
    std::vector<Index> support;
    for (Index j = 0; j < column_count(); ++j) {
      if (coefficients(j) != 0) support.push_back(j);
    }
    const Index size = std::ssize(support);
    const Index part_count = choose_partition_count(16 * static_cast<double>(size * row_count()));
    Matrix<double> sums = Matrix<double>::Zero(row_count(), part_count);
    parallel_for(part_count, [&](Index part) {
      Vector<double> values(row_count());
      const Range range = get_partition(size, part, part_count);
      for (const Index j : std::span(support).subspan(range.begin, range.size())) {
        copy_column(j, values.data());
        subtract_multiple(sums.col(part).data(), -coefficients(j), values.data(), row_count());
      }
    });
    return sums.rowwise().sum();
  }

  void multiply_transposed(const MatrixView<double>& vectors, Matrix<double>& products) const {
    // Eigen 3.4 frees a matrix twice if resizing it throws, unless it is empty.
    if (products.size() != column_count() * vectors.cols) products = {};
    if (vectors.cols == 1) return multiply_batch<1>(vectors, products);
    if (vectors.cols <= max_vector_batch)
      return multiply_batch<max_vector_batch>(vectors, products);
    products.resize(column_count(), vectors.cols);
    for (Index first = 0; first < vectors.cols; first += max_vector_batch) {
      const Index count = std::min<Index>(max_vector_batch, vectors.cols - first);
      Matrix<double> batch;
      multiply_batch<max_vector_batch>(vectors.slice_columns(first, count), batch);
      products.middleCols(first, count) = batch;
    }
  }

  [[nodiscard]] Matrix<double> compute_gram(const Vector<double>& weights) const {
    const auto fill = [&](Range rows, PanelMatrix<double>& panels) {
      Matrix<double> block = copy_rows(rows);
      block.array().colwise() *= weights.segment(rows.begin, rows.size()).array().sqrt();
      pack_panels(make_view(block).transpose(), panels);
    };
    const auto lower = detail::compute_gram<double>(column_count(), row_count(), fill);
    return Matrix<double>::NullaryExpr(column_count(), column_count(), [&](Index i, Index j) {
      return lower(std::max(i, j), std::min(i, j));
    });
  }

  void load_rows(Range range, PanelMatrix<double>& panels, Index first_column) const {
    const Index count = range.size();
    const Index first_row = row_count() == X_.rows ? range.begin : rows_[range.begin];
    const bool is_consecutive =
        row_count() == X_.rows || rows_[range.end - 1] - first_row == count - 1;
    if (is_consecutive && X_.row_stride == 1 && count % panel_height == 0) {
      return center_panels<Scalar>({&X_(first_row, 0), panel_height}, X_.column_stride, count,
                                   panels, first_column);
    }
    if (is_consecutive) {
      pack_panels(X_.slice_rows(first_row, count), panels, first_column);
    } else {
      for (Index j = 0; j < column_count(); ++j) {
        for (Index i = 0; i < pad_to_panel(count); ++i) {
          panels.set(i, first_column + j, i < count ? X_(rows_[range.begin + i], j) : 0);
        }
      }
    }
    center_panels<double>({panels.get_address(0, first_column), panels.panel_stride()},
                          panel_height, count, panels, first_column);
    for (Index i = count; i < pad_to_panel(count); ++i) {
      for (Index j = 0; j < column_count(); ++j) panels.set(i, first_column + j, 0.0);
    }
  }

 private:
  /// Scales and shifts the panels that hold `count` rows of `values` into `panels`.
  template <class Source>
  void center_panels(PanelColumn<const Source> values, Index column_stride, Index count,
                     PanelMatrix<double>& panels, Index first_column) const {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      const Index panel_stride = panels.panel_stride();
      for (Index j = 0; j < column_count(); ++j) {
        const auto scale = broadcast<Lanes>(scales_.data()[j]);
        const auto shift = broadcast<Lanes>(shifts_.data()[j].high);
        const auto low_shift = broadcast<Lanes>(shifts_.data()[j].low);
        const Source* source = values.data + j * column_stride;
        double* target = panels.get_address(0, first_column + j);
        for (Index row = 0; row < count; row += panel_height) {
          if (is_cache_line_start<Source>(row)) prefetch<CacheLevel::l2>(source, 2 * count);
          REGRESS_UNROLL
          for (Index i = 0; i < panel_height; i += Lanes) {
            (Pack<Lanes>::load(source + i) * scale - shift - low_shift).store(target + i);
          }
          source += values.stride;
          target += panel_stride;
        }
      }
    });
  }

  /// Writes a column at the row indices `rows` of X, or the whole contiguous column if that is
  /// null.
  void load_column(Index column, const Index* rows, double* output) const {
    const MatrixView<Scalar> values = X_.slice_columns(column, 1);
    const double scale = scales_(column);
    const DoubleDouble shift = shifts_(column);
    const Index size = row_count();
    dispatch([=]<int Lanes>() REGRESS_KERNEL {
      Index i = 0;
      for (; i + Lanes <= size; i += Lanes) {
        Pack<Lanes> x{};
        if (rows == nullptr) {
          x = Pack<Lanes>::load(values.data + i);
        } else {
          REGRESS_UNROLL
          for (int lane = 0; lane < Lanes; ++lane) x.lanes[lane] = values(rows[i + lane]);
        }
        (x * broadcast<Lanes>(scale) - broadcast<Lanes>(shift.high) - broadcast<Lanes>(shift.low))
            .store(output + i);
      }
      for (; i < size; ++i) {
        output[i] = values(rows == nullptr ? i : rows[i]) * scale - shift.high - shift.low;
      }
    });
  }

  [[nodiscard]] Matrix<double> copy_rows(Range range) const {
    std::vector<Index> rows(range.size());
    std::ranges::iota(rows, range.begin);
    Matrix<double> block(range.size(), column_count());
    for (Index j = 0; j < column_count(); ++j) copy_column(j, rows, block.col(j).data());
    return block;
  }

  /// Aᵀ V for up to `Count` vectors. The kernel subtracts the rounded `centers_`, and the low parts
  /// of the shifts are applied to the sums.
  template <int Count>
  void multiply_batch(const MatrixView<double>& vectors, Matrix<double>& products) const {
    Matrix<double> scattered = Matrix<double>::Zero(X_.rows, vectors.cols);
    std::array<double, Count> totals{};
    for (Index k = 0; k < vectors.cols; ++k) {
      for (Index i = 0; i < row_count(); ++i) totals[k] += scattered(rows_[i], k) = vectors(i, k);
    }
    multiply_centered_transposed<Count>(X_, centers_.data(), make_view(scattered), products);
    const double cost = 16 * static_cast<double>(products.size());
    parallel_for_ranges(column_count(), cost, 1, [&](Range columns) {
      for (Index k = 0; k < vectors.cols; ++k) {
        for (Index j = columns.begin; j < columns.end; ++j) {
          products(j, k) = products(j, k) * scales_(j) - shifts_(j).low * totals[k];
        }
      }
    });
  }

  MatrixView<Scalar> X_;
  std::vector<Index> rows_;
  Vector<double> scales_;  // Powers of two.
  Vector<DoubleDouble> shifts_;
  Vector<double> centers_;  // The shifts in the units of X, rounded to double.
};

}  // namespace regress::detail
