#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "regress/kernels/simd.hpp"

namespace regress::detail {

/// e^x to a few units in the last place, for |x| <= 700.
///
/// With x = n ln 2 + r and |r| <= ln 2 / 2, e^r is its Taylor series and 2^n goes in the exponent.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> compute_exponential(const Pack<Lanes>& x) {
  using P = Pack<Lanes>;
  constexpr double rounding_constant =
      0x1.8p52 + 1023;                          // Adding it leaves n + 1023 in the lowest bits.
  constexpr double ln2_high = 0x1.62e42feep-1;  // Short enough for its product with n to be exact.
  constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  constexpr std::array<double, 13> taylor = [] {
    std::array<double, 13> terms{1};
    for (int k = 1; k < 13; ++k) terms[k] = terms[k - 1] / k;
    return terms;
  }();

  const P shifted =
      multiply_add(x, P::broadcast(std::numbers::log2e), P::broadcast(rounding_constant));
  const P n = shifted - P::broadcast(rounding_constant);
  const P r = multiply_add(n, P::broadcast(-ln2_low), multiply_add(n, P::broadcast(-ln2_high), x));
  // The odd and even terms are independent dependency chains.
  const P square = r * r;
  P odd = P::broadcast(taylor[11]);
  P even = P::broadcast(taylor[12]);
  REGRESS_UNROLL
  for (int k = 9; k > 0; k -= 2) {
    odd = multiply_add(odd, square, P::broadcast(taylor[k]));
    even = multiply_add(even, square, P::broadcast(taylor[k + 1]));
  }
  const P series = multiply_add(multiply_add(even, r, odd), r, P::broadcast(1));

  NativeVector<std::uint64_t, Lanes> bits;
  std::memcpy(&bits, &shifted.lanes, sizeof bits);
  bits <<= 52U;
  P power;
  std::memcpy(&power.lanes, &bits, sizeof bits);
  return series * power;
}

}  // namespace regress::detail
