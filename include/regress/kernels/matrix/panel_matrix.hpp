#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "regress/kernels/double_double.hpp"

namespace regress::detail {

/// Rows in a panel: one cache line of doubles.
inline constexpr Index panel_height = max_lanes;

/// `count` rounded up to whole panels.
constexpr Index pad_to_panel(Index count) { return (count + panel_height - 1) & -panel_height; }

/// A matrix in the layout that the product kernel reads. Rows are grouped into panels of eight, and
/// a panel's columns follow one another, so the kernel sees only aligned, sequential streams. In
/// double-double, each line of high parts is followed by its line of low parts. Both sizes are
/// padded to whole panels.
template <Precision Real>
class PanelMatrix {
 public:
  /// Doubles from one column to the next within a panel.
  static constexpr Index column_stride = panel_height * (is_double_double<Real> ? 2 : 1);

  PanelMatrix() = default;

  /// The values are uninitialized.
  PanelMatrix(Index rows, Index cols)
      : rows_(rows),
        cols_(cols),
        // The extra cache line avoids cache-set conflicts between panels of a power-of-two width.
        panel_stride_(pad_to_panel(cols) * column_stride + panel_height),
        storage_(std::make_unique_for_overwrite<Storage>(size() + panel_height)) {
    void* start = storage_.get();
    std::size_t space = (size() + panel_height) * sizeof(double);
    data_ =
        static_cast<double*>(std::align(cache_line_bytes, size() * sizeof(double), start, space));
  }

  PanelMatrix(const PanelMatrix& other) : PanelMatrix(other.rows_, other.cols_) {
    const Index count = std::min(panel_stride_, other.panel_stride_);
    for (Index row = 0; row < rows_; row += panel_height) {
      std::copy_n(other.get_address(row, 0), count, get_address(row, 0));
    }
  }
  PanelMatrix(PanelMatrix&& other) noexcept { swap(other); }
  PanelMatrix& operator=(PanelMatrix other) noexcept {
    swap(other);
    return *this;
  }
  ~PanelMatrix() = default;

  static PanelMatrix zero(Index rows, Index cols) {
    PanelMatrix result(rows, cols);
    result.set_zero();
    return result;
  }

  static PanelMatrix identity(Index size) {
    PanelMatrix result = zero(size, size);
    for (Index j = 0; j < size; ++j) result.set(j, j, 1.0);
    return result;
  }

  /// A copy of any matrix of `Real` that has `rows()`, `cols()` and `operator()`.
  template <class Source>
  static PanelMatrix from(const Source& source) {
    PanelMatrix result = zero(source.rows(), source.cols());
    for (Index col = 0; col < source.cols(); ++col) {
      for (Index row = 0; row < source.rows(); ++row) result.set(row, col, source(row, col));
    }
    return result;
  }

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index panel_stride() const { return panel_stride_; }
  void set_zero() { std::fill_n(data_, size(), 0.0); }

  /// Sets the first `count` rows of a column to `value`, and the rest of their last panel to zero.
  void fill_column(Index col, Index count, const Real& value) {
    for (Index row = 0; row < count; row += panel_height) {
      double* cache_line = get_address(row, col);
      std::fill_n(cache_line, panel_height, to_double(value));
      if constexpr (is_double_double<Real>)
        std::fill_n(cache_line + panel_height, panel_height, value.low);
    }
    for (Index row = count; row < pad_to_panel(count); ++row) set(row, col, Real{});
  }

  /// Keeps the top-left `rows` x `cols` block, without reallocating.
  void truncate(Index rows, Index cols) {
    rows_ = rows;
    cols_ = cols;
  }

  [[nodiscard]] REGRESS_INLINE double* get_address(Index row, Index col) {
    return data_ + get_offset(row, col);
  }
  [[nodiscard]] REGRESS_INLINE const double* get_address(Index row, Index col) const {
    return data_ + get_offset(row, col);
  }

  [[nodiscard]] REGRESS_INLINE Real operator()(Index row, Index col) const {
    return read(get_address(row, col));
  }
  REGRESS_INLINE void set(Index row, Index col, const Real& value) {
    double* element = get_address(row, col);
    *element = to_double(value);
    if constexpr (is_double_double<Real>) element[panel_height] = value.low;
  }

  [[nodiscard]] Vector<Real> copy_row(Index index) const {
    Vector<Real> result(cols_);
    for (Index col = 0; col < cols_; ++col) result(col) = (*this)(index, col);
    return result;
  }

  REGRESS_INLINE static Real read(const double* element) {
    if constexpr (is_double_double<Real>) {
      return {*element, element[panel_height]};
    } else {
      return *element;
    }
  }

  /// `Lanes` rows of one column, from a row that is a multiple of `Lanes`.
  template <int Lanes>
  REGRESS_INLINE static PackOf<Real, Lanes> load(const double* element) {
    if constexpr (is_double_double<Real>) {
      return {Pack<Lanes>::load(element), Pack<Lanes>::load(element + panel_height)};
    } else {
      return Pack<Lanes>::load(element);
    }
  }

  template <int Lanes>
  REGRESS_INLINE static void store(double* element, const PackOf<Real, Lanes>& values) {
    if constexpr (is_double_double<Real>) {
      values.high.store(element);
      values.low.store(element + panel_height);
    } else {
      values.store(element);
    }
  }

  /// Adds the lower triangle of a square matrix of the same size.
  void add_lower_triangle(const PanelMatrix& other) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index row = 0; row < rows_; row += Lanes) {
        for (Index col = 0; col < std::min(row + Lanes, cols_); ++col) {
          double* element = get_address(row, col);
          store<Lanes>(element, load<Lanes>(element) + load<Lanes>(other.get_address(row, col)));
        }
      }
    });
  }

 private:
  using Storage = double[];  // NOLINT(*-avoid-c-arrays): a vector would zero what is overwritten.
  static constexpr std::size_t cache_line_bytes = panel_height * sizeof(double);

  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(pad_to_panel(rows_) / panel_height * panel_stride_);
  }
  [[nodiscard]] REGRESS_INLINE Index get_offset(Index row, Index col) const {
    static_assert(panel_height == 8);
    return (row >> 3) * panel_stride_ + col * column_stride + (row & 7);
  }
  void swap(PanelMatrix& other) noexcept {
    std::swap(rows_, other.rows_);
    std::swap(cols_, other.cols_);
    std::swap(panel_stride_, other.panel_stride_);
    std::swap(storage_, other.storage_);
    std::swap(data_, other.data_);
  }

  Index rows_ = 0;
  Index cols_ = 0;
  Index panel_stride_ = 0;
  std::unique_ptr<Storage> storage_;
  double* data_ = nullptr;
};

template <class Real>
PanelMatrix<Real> transpose(const PanelMatrix<Real>& source) {
  auto result = PanelMatrix<Real>::zero(source.cols(), source.rows());
  for (Index i = 0; i < source.rows(); ++i) {
    for (Index j = 0; j < source.cols(); ++j) result.set(j, i, source(i, j));
  }
  return result;
}

/// The lower triangle of the leading `size` rows, rounded to `Real`, with zeros above it.
template <Precision Real, class Source>
PanelMatrix<Real> copy_lower_triangle(const PanelMatrix<Source>& source, Index size) {
  auto result = PanelMatrix<Real>::zero(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) result.set(i, j, static_cast<Real>(source(i, j)));
  }
  return result;
}

/// A symmetric matrix from its lower triangle, with `height` rows of which the last are zeros.
inline Matrix<double> make_symmetric(const PanelMatrix<double>& lower, Index height) {
  Matrix<double> result = Matrix<double>::Zero(height, lower.cols());
  for (Index j = 0; j < lower.cols(); ++j) {
    for (Index i = j; i < lower.rows(); ++i) result(j, i) = result(i, j) = lower(i, j);
  }
  return result;
}

}  // namespace regress::detail
