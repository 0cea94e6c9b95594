#pragma once

#include <type_traits>

#include "regress/kernels/platform.hpp"

namespace regress::detail {

/// A read-only, non-owning view of a dense matrix in any layout. Every dense input is converted to
/// it, so the numerical code is compiled once for each scalar type and copies no stored data.
template <class Scalar>
struct MatrixView {
  const Scalar* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 1;  ///< In elements, from one row to the next.
  Index column_stride = 1;

  [[nodiscard]] const Scalar& operator()(Index row, Index col = 0) const {
    return data[row * row_stride + col * column_stride];
  }
  [[nodiscard]] bool empty() const { return rows == 0 || cols == 0; }
  [[nodiscard]] MatrixView transpose() const {
    return {data, cols, rows, column_stride, row_stride};
  }
  [[nodiscard]] MatrixView slice_rows(Index first, Index count) const {
    return {empty() || count == 0 ? data : data + first * row_stride, count, cols, row_stride,
            column_stride};
  }
  [[nodiscard]] MatrixView slice_columns(Index first, Index count) const {
    return transpose().slice_rows(first, count).transpose();
  }

  [[nodiscard]] auto as_eigen() const {
    using Stride = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
    return Eigen::Map<const Matrix<Scalar>, 0, Stride>(data, rows, cols,
                                                       {column_stride, row_stride});
  }
};

// The Eigen types whose strides are reliable. `DirectAccessBit` does not imply that: Eigen 5.0.1
// reports wrong strides for a vector-shaped `IndexedView`, and 3.4.0 for a `Reshaped` vector.
template <class T>
inline constexpr bool has_reliable_strides = std::is_base_of_v<Eigen::PlainObjectBase<T>, T>;
template <class T>
inline constexpr bool has_reliable_strides<const T> = has_reliable_strides<T>;
template <class T, int Options, class Stride>
inline constexpr bool has_reliable_strides<Eigen::Map<T, Options, Stride>> = true;
template <class T, int Options, class Stride>
inline constexpr bool has_reliable_strides<Eigen::Ref<T, Options, Stride>> = true;
template <class T, int Rows, int Cols, bool InnerPanel>
inline constexpr bool has_reliable_strides<Eigen::Block<T, Rows, Cols, InnerPanel>> =
    has_reliable_strides<T>;
template <class T>
inline constexpr bool has_reliable_strides<Eigen::Transpose<T>> = has_reliable_strides<T>;
template <class T>
inline constexpr bool has_reliable_strides<Eigen::ArrayWrapper<T>> = has_reliable_strides<T>;
template <class T>
inline constexpr bool has_reliable_strides<Eigen::MatrixWrapper<T>> = has_reliable_strides<T>;
template <class T, int Size>
inline constexpr bool has_reliable_strides<Eigen::VectorBlock<T, Size>> = has_reliable_strides<T>;
template <class T, int Rows, int Cols, int Order>
inline constexpr bool has_reliable_strides<Eigen::Reshaped<T, Rows, Cols, Order>> =
    std::is_base_of_v<Eigen::PlainObjectBase<std::remove_const_t<T>>, T> &&
    (Eigen::Reshaped<T, Rows, Cols, Order>::Flags & Eigen::DirectAccessBit) != 0;

/// An Eigen object that can be read in place.
template <class T>
concept Strided = has_reliable_strides<T>;

/// A view of `matrix`, which must outlive it.
template <Strided Derived>
MatrixView<std::remove_const_t<typename Derived::Scalar>> make_view(const Derived& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()};
}

}  // namespace regress::detail
