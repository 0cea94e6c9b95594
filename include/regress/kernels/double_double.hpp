#pragma once

// Arithmetic at about 106 bits, on doubles or on vectors of them.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "regress/kernels/simd.hpp"

namespace regress::detail {

REGRESS_INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
REGRESS_INLINE double square_root(double a) { return __builtin_sqrt(a); }

/// The unevaluated sum `high + low`, where `high` is that sum rounded.
template <class T>
struct DoubleWord {
  T high{};
  T low{};

  DoubleWord() = default;
  REGRESS_INLINE DoubleWord(const T& value) : high(value) {}  // NOLINT(*-explicit-*): it is exact.
  REGRESS_INLINE DoubleWord(const T& rounded, const T& error) : high(rounded), low(error) {}

  REGRESS_INLINE explicit operator T() const { return high; }

  /// a + b exactly (Knuth).
  REGRESS_INLINE static DoubleWord two_sum(const T& a, const T& b) {
    const T rounded = a + b;
    const T b_part = rounded - a;
    return {rounded, (a - (rounded - b_part)) + (b - b_part)};
  }

  /// a + b exactly, given |a| >= |b| (Dekker).
  REGRESS_INLINE static DoubleWord fast_two_sum(const T& a, const T& b) {
    const T rounded = a + b;
    return {rounded, b - (rounded - a)};
  }

  /// a b, with `low` left unrounded. Every product is an explicit fma, so that the compiler has
  /// none to contract into a later sum.
  REGRESS_INLINE static DoubleWord two_product(const DoubleWord& a, const DoubleWord& b) {
    const T rounded = fma(a.high, b.high, T{});
    return {rounded, fma(a.low, b.high, fma(a.high, b.low, fma(a.high, b.high, -rounded)))};
  }

  REGRESS_INLINE DoubleWord operator-() const { return {-high, -low}; }

  REGRESS_INLINE friend DoubleWord operator+(const DoubleWord& a, const DoubleWord& b) {
    const DoubleWord highs = two_sum(a.high, b.high);
    const DoubleWord lows = two_sum(a.low, b.low);
    const DoubleWord partial = fast_two_sum(highs.high, highs.low + lows.high);
    return fast_two_sum(partial.high, partial.low + lows.low);
  }
  REGRESS_INLINE friend DoubleWord operator-(const DoubleWord& a, const DoubleWord& b) {
    return a + -b;
  }
  REGRESS_INLINE friend DoubleWord operator*(const DoubleWord& a, const DoubleWord& b) {
    const DoubleWord product = two_product(a, b);
    return fast_two_sum(product.high, product.low);
  }
  REGRESS_INLINE friend DoubleWord operator/(const DoubleWord& a, const DoubleWord& b) {
    const T quotient = a.high / b.high;
    return fast_two_sum(quotient, (a - b * quotient).high / b.high);
  }

  REGRESS_INLINE DoubleWord& operator+=(const DoubleWord& b) { return *this = *this + b; }
  REGRESS_INLINE DoubleWord& operator-=(const DoubleWord& b) { return *this = *this - b; }
  REGRESS_INLINE DoubleWord& operator*=(const DoubleWord& b) { return *this = *this * b; }
  REGRESS_INLINE DoubleWord& operator/=(const DoubleWord& b) { return *this = *this / b; }

  friend bool operator==(const DoubleWord&, const DoubleWord&) = default;
};

using DoubleDouble = DoubleWord<double>;

/// The two working precisions.
template <class Real>
concept Precision = std::same_as<Real, double> || std::same_as<Real, DoubleDouble>;

template <class Real>
inline constexpr bool is_double_double = std::same_as<Real, DoubleDouble>;

/// `Lanes` numbers of a precision.
template <Precision Real, int Lanes>
using PackOf = std::conditional_t<is_double_double<Real>, DoubleWord<Pack<Lanes>>, Pack<Lanes>>;

REGRESS_INLINE double to_double(double x) { return x; }
REGRESS_INLINE double to_double(const DoubleDouble& x) { return x.high; }

REGRESS_INLINE DoubleDouble square_root(const DoubleDouble& a) {
  const double root = square_root(a.high);
  if (root == 0) return {};
  return DoubleDouble::fast_two_sum(root, (fma(-root, root, a.high) + a.low) / (2 * root));
}

/// The square roots of exact values, to the precision of `Real`.
template <Precision Real, int Lanes>
REGRESS_INLINE PackOf<Real, Lanes> square_root_as(const Pack<Lanes>& a) {
  const Pack<Lanes> root = square_root(a);
  if constexpr (is_double_double<Real>) {
    return {root, select_if_less({}, root, fma(-root, root, a) / (root + root), Pack<Lanes>{})};
  } else {
    return root;
  }
}

/// total += a b.
REGRESS_INLINE void accumulate_product(double& total, double a, double b) { total += a * b; }

template <int Lanes>
REGRESS_INLINE void accumulate_product(Pack<Lanes>& total, const Pack<Lanes>& a,
                                       const Pack<Lanes>& b) {
  total = multiply_add(a, b, total);
}

/// Accumulates the rounding errors in `total.low` (Ogita, Rump and Oishi's Dot2). Call
/// `renormalize` on the final sum.
template <class T>
REGRESS_INLINE void accumulate_product(DoubleWord<T>& total, const DoubleWord<T>& a,
                                       const DoubleWord<T>& b) {
  const DoubleWord<T> term = DoubleWord<T>::two_product(a, b);
  const DoubleWord<T> highs = DoubleWord<T>::two_sum(total.high, term.high);
  total = {highs.high, total.low + (highs.low + term.low)};
}

template <class T>
REGRESS_INLINE T renormalize(const T& total) {
  return total;
}

template <class T>
REGRESS_INLINE DoubleWord<T> renormalize(const DoubleWord<T>& total) {
  return DoubleWord<T>::two_sum(total.high, total.low);
}

/// a - b, exact in double-double.
template <class Number, class T>
REGRESS_INLINE Number subtract_exactly(const T& a, const T& b) {
  if constexpr (std::same_as<Number, T>) {
    return a - b;
  } else {
    return Number::two_sum(a, -b);
  }
}

template <int Lanes>
REGRESS_INLINE Pack<Lanes> broadcast(double x) {
  return Pack<Lanes>::broadcast(x);
}

template <int Lanes>
REGRESS_INLINE DoubleWord<Pack<Lanes>> broadcast(const DoubleDouble& x) {
  return {Pack<Lanes>::broadcast(x.high), Pack<Lanes>::broadcast(x.low)};
}

/// The power of two that brings `magnitude` into [1, 2), as far as the exponent range allows.
/// Multiplying by it is exact, and keeps squares from overflowing.
inline double compute_unit_scale(double magnitude) {
  constexpr std::uint64_t bias = 1023;
  const std::uint64_t exponent = (std::bit_cast<std::uint64_t>(magnitude) >> 52) & 0x7FF;
  return std::bit_cast<double>((2 * bias - std::clamp<std::uint64_t>(exponent, 1, 2 * bias - 1))
                               << 52);
}

}  // namespace regress::detail

template <>
struct Eigen::NumTraits<regress::detail::DoubleDouble> : Eigen::NumTraits<double> {
  using Real = regress::detail::DoubleDouble;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;
  enum { RequireInitialization = 1, ReadCost = 2, AddCost = 20, MulCost = 8 };
};
