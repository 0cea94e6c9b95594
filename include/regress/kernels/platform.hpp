#pragma once

// The requirements of every header but fixed_size.hpp, and the Eigen aliases.

#include "regress/kernels/toolchain.hpp"

#if !defined(__cpp_exceptions)
#include "regress requires exceptions: with -fno-exceptions, use regress/fixed_size.hpp"
#endif

#include <Eigen/Core>
#include <concepts>

#include "regress/kernels/precompiled.hpp"

namespace regress {

using Index = Eigen::Index;

/// The scalar types of data and models. Arithmetic is at least double for both.
template <class T>
concept FloatOrDouble = std::same_as<T, float> || std::same_as<T, double>;

template <class Scalar>
using Vector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

template <class Scalar>
using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

}  // namespace regress
