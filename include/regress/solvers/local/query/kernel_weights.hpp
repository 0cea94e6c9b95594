#pragma once

#include "regress/kernels/exponential.hpp"
#include "regress/solvers/local/window.hpp"

namespace regress::detail::local {

/// exp(`exponent`), or 0 where `exponent` is at most `min_exponent`.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> evaluate_gaussian(const Pack<Lanes>& exponent,
                                             const Pack<Lanes>& min_exponent) {
  return select_if_less(min_exponent, exponent, compute_exponential(exponent), Pack<Lanes>{});
}

/// The tricube or Epanechnikov kernel, at u ≥ 0 bandwidths from the query.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> evaluate_compact_kernel(Kernel kernel, const Pack<Lanes>& u) {
  using P = Pack<Lanes>;
  const P one = P::broadcast(1);
  const P base = kernel == Kernel::tricube ? one - u * u * u : one - u * u;
  const P weight = kernel == Kernel::tricube ? base * base * base : base;
  return select_if_less(P::broadcast(support_tolerance), base, weight, P{});
}

}  // namespace regress::detail::local
