#pragma once

// Properties of an `ArrayArgument`, for the signatures of the functions that take one.

#include <concepts>
#include <type_traits>
#include <utility>

#include "regress/data/input.hpp"

namespace regress::detail {

/// An `ArrayArgument` in a position where another overload takes `Options`.
template <class T, class Options>
concept ArrayArgumentOtherThan = ArrayArgument<T> && !std::derived_from<T, Options>;

/// A type that `evaluate_if_needed` accepts, for a position where another overload takes any
/// callable.
template <class T>
concept SupportedArray = EigenDense<T> || is_mdspan<T> || NumberRange<T> || RowRange<T>;

template <ArrayArgument T>
using EvaluatedType = std::remove_cvref_t<decltype(evaluate_if_needed(std::declval<const T&>()))>;

/// The scalar type for a function that has no model to supply one. It is double unless T holds
/// float, so that `make_typed_view` rejects any other element type with its short message.
template <ArrayArgument T>
using ScalarTypeOf =
    std::conditional_t<std::same_as<const typename EvaluatedType<T>::Scalar, const float>, float,
                       double>;

}  // namespace regress::detail
