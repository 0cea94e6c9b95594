#pragma once

// The compiler requirements of every header. It includes nothing.

// A missing header is a fatal error, whereas `#error` would be followed by hundreds of others.
#if __cplusplus < 202302L || (defined(__clang__) ? __clang_major__ < 22 : __GNUC__ < 16)
#include "regress requires GCC 16 or Clang 22, with -std=c++23"
#elif !__has_include(<mdspan>)
#include "regress requires the standard library of GCC 16: give Clang its --gcc-install-dir"
#endif

// These flags delete the NaN checks and the compensated sums. Clang defines no macro for
// -fassociative-math or -funsafe-math-optimizations, but rejects this pragma under them.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    __FINITE_MATH_ONLY__
#error "regress requires IEEE arithmetic, which -ffast-math and its parts break: add -fno-fast-math"
#elif defined(__clang__)
namespace regress::detail {
[[gnu::error("regress requires IEEE arithmetic: add -fno-fast-math")]] void reject_finite_math();

[[gnu::used]] inline void require_ieee_arithmetic(double x) {
#pragma clang fp eval_method(source)  // regress requires IEEE arithmetic: add -fno-fast-math
  // -fno-honor-nans and -fno-honor-infinities let the optimizer fold these tests.
  if (__builtin_constant_p(__builtin_isnan(x)) || __builtin_constant_p(__builtin_isinf(x))) {
    reject_finite_math();
  }
}
}  // namespace regress::detail
#endif
