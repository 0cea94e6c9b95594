#pragma once

// The one adapter from the caller's arguments to views.

#include "regress/data/errors.hpp"
#include "regress/kernels/matrix_view.hpp"

// The toolchain check comes first, since an older standard library lacks <mdspan>.
#include <array>
#include <concepts>
#include <iterator>
#include <mdspan>
#include <type_traits>

namespace regress {

/// A parameter that takes a vector or a matrix: a dense Eigen expression, a range of numbers, a
/// `std::mdspan`, or a range of rows. The concept admits other types too, so that the adapter can
/// reject them with one line instead of a list of overloads.
template <class T>
concept ArrayArgument = !std::is_arithmetic_v<T>;

namespace detail {

template <class T>
concept EigenDense = requires(const T& argument) {
  []<class Derived>(const Eigen::DenseBase<Derived>&) {}(argument);
};

template <class T>
concept MultiPassRange = requires(const T& range) {
  { std::ranges::begin(range) } -> std::forward_iterator;
  std::ranges::end(range);
};

template <class T>
using IteratorOf = decltype(std::ranges::begin(std::declval<const T&>()));

template <class T>
using ElementOf = std::iter_value_t<IteratorOf<T>>;

template <class T>
concept NumberRange = MultiPassRange<T> && std::is_arithmetic_v<ElementOf<T>>;

template <class T>
concept RowRange = MultiPassRange<T> && NumberRange<ElementOf<T>>;

template <class T>
inline constexpr bool is_mdspan = false;
template <class T, class Extents, class Layout, class Accessor>
inline constexpr bool is_mdspan<std::mdspan<T, Extents, Layout, Accessor>> =
    Extents::rank() == 1 || Extents::rank() == 2;

/// Eigen 3.4.0 evaluates a `Reshaped` with wrong strides unless its operand is contiguous.
template <class T, int Rows, int Cols, int Order>
auto make_evaluable(const Eigen::Reshaped<T, Rows, Cols, Order>& reshaped) {
  return Matrix<typename T::Scalar>(reshaped.nestedExpression())
      .template reshaped<Order>(reshaped.rows(), reshaped.cols())
      .eval();
}

template <class Derived>
const Derived& make_evaluable(const Derived& expression) {
  return expression;  // NOLINT(*-const-ref-from-parameter)
}

template <class Derived>
decltype(auto) adapt_eigen(const Eigen::DenseBase<Derived>& expression) {
  if constexpr (Strided<Derived>) {
    return expression.derived();
  } else {
    return Eigen::Matrix<std::remove_const_t<typename Derived::Scalar>, Derived::RowsAtCompileTime,
                         Derived::ColsAtCompileTime>(make_evaluable(expression.derived()));
  }
}

template <class T, class Extents, class Layout, class Accessor>
auto adapt_mdspan(const std::mdspan<T, Extents, Layout, Accessor>& span) {
  using Value = std::remove_cv_t<T>;
  constexpr bool is_matrix = Extents::rank() == 2;
  const auto row_count = static_cast<Index>(span.extent(0));
  const auto column_count = is_matrix ? static_cast<Index>(span.extent(Extents::rank() - 1)) : 1;
  if constexpr (std::same_as<Accessor, std::default_accessor<T>> &&
                Layout::template mapping<Extents>::is_always_strided()) {
    return MatrixView<Value>{span.data_handle(), row_count, column_count,
                             static_cast<Index>(span.stride(0)),
                             static_cast<Index>(span.stride(Extents::rank() - 1))}
        .as_eigen();
  } else {
    return Matrix<Value>(Matrix<Value>::NullaryExpr(
        row_count, column_count, [&](Index i, [[maybe_unused]] Index j) -> Value {
          if constexpr (is_matrix) {
            return span[i, j];
          } else {
            return span[i];
          }
        }));
  }
}

template <NumberRange Values>
auto adapt_numbers(const Values& values) {
  using Column = Vector<ElementOf<Values>>;
  const auto size = static_cast<Index>(std::ranges::distance(values));
  if constexpr (std::contiguous_iterator<IteratorOf<Values>>) {
    return Eigen::Map<const Column>(std::to_address(std::ranges::begin(values)), size);
  } else {
    Column copy(size);
    for (Index i = 0; const auto value : values) copy(i++) = value;
    return copy;
  }
}

/// A row that is stored inside its object with no padding, as a `std::array` or a C array is.
template <class Row>
concept InlineRow =
    std::is_bounded_array_v<Row> ||
    std::same_as<Row, std::array<ElementOf<Row>, sizeof(Row) / sizeof(ElementOf<Row>)>>;

template <RowRange Rows>
auto adapt_rows(const Rows& rows) {
  using Row = ElementOf<Rows>;
  using Value = ElementOf<Row>;
  const auto row_count = static_cast<Index>(std::ranges::distance(rows));
  const auto first_row = std::ranges::begin(rows);
  if constexpr (std::contiguous_iterator<IteratorOf<Rows>> && InlineRow<Row>) {
    constexpr auto width = static_cast<Index>(sizeof(Row) / sizeof(Value));
    const Value* data = row_count == 0 ? nullptr : std::ranges::data(*first_row);
    return MatrixView<Value>{data, row_count, width, width, 1}.as_eigen();
  } else {
    const Index width = row_count == 0 ? 0 : std::ranges::distance(*first_row);
    Eigen::Matrix<Value, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> copy(row_count, width);
    for (Index i = 0; const auto& row : rows) {
      if (const Index size = std::ranges::distance(row); size != width) {
        throw_error("row ", i, " has ", size, " values and row 0 has ", width, ": they must match");
      }
      for (Index j = 0; const Value value : row) copy(i, j++) = value;
      ++i;
    }
    return copy;
  }
}

/// A `Strided` Eigen object with the values of `argument`. It refers to them where their layout
/// allows, and otherwise owns a copy.
template <ArrayArgument T>
decltype(auto) evaluate_if_needed(const T& argument) {
  if constexpr (EigenDense<T>) {
    return adapt_eigen(argument);
  } else if constexpr (is_mdspan<T>) {
    return adapt_mdspan(argument);
  } else if constexpr (NumberRange<T>) {
    return adapt_numbers(argument);
  } else if constexpr (RowRange<T>) {
    return adapt_rows(argument);
  } else {
    static_assert(false,
                  "regress: data must be a dense Eigen expression, a range of numbers, a range of "
                  "rows, or a std::mdspan of rank 1 or 2");
    return Matrix<double>();
  }
}

/// A view of an Eigen object, with a short compile error if it does not hold `Scalar`.
template <FloatOrDouble Scalar, Strided Derived>
MatrixView<Scalar> make_typed_view(const Derived& matrix) {
  constexpr bool matches = std::same_as<std::remove_const_t<typename Derived::Scalar>, Scalar>;
  static_assert(matches,
                "regress: the data and the model must have the same scalar type. "
                "Use Model<float> for float data, or convert with .cast<double>().");
  if constexpr (matches) return make_view(matrix);
  return {};
}

}  // namespace detail
}  // namespace regress
