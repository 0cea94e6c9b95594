#pragma once

// Level-1 kernels (dot product, axpy, plane rotation) in double and double-double.

#include <array>
#include <span>
#include <vector>

#include "regress/kernels/double_double.hpp"
#include "regress/kernels/memory.hpp"

namespace regress::detail {

/// Loads `Lanes` consecutive values.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> load_lanes(const double* source) {
  return Pack<Lanes>::load(source);
}

template <int Lanes>
REGRESS_INLINE DoubleWord<Pack<Lanes>> load_lanes(const DoubleDouble* source) {
  DoubleWord<Pack<Lanes>> values;
  REGRESS_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) {
    values.high.lanes[lane] = source[lane].high;
    values.low.lanes[lane] = source[lane].low;
  }
  return values;
}

template <int Lanes>
REGRESS_INLINE void store_lanes(const Pack<Lanes>& values, double* target) {
  values.store(target);
}

template <int Lanes>
REGRESS_INLINE void store_lanes(const DoubleWord<Pack<Lanes>>& values, DoubleDouble* target) {
  REGRESS_UNROLL
  for (int lane = 0; lane < Lanes; ++lane) target[lane] = {values.high[lane], values.low[lane]};
}

namespace vector_kernels {

/// The number of vectors that share each load of the common operand. Double-double is
/// compute-bound, so grouping gains nothing there.
template <Precision Real>
inline constexpr int group_size = is_double_double<Real> ? 1 : 4;

template <int Lanes, int Count, Precision Real>
REGRESS_INLINE void compute_dot_group(const Real* const* a, const Real* b, Index size, Real* out) {
  std::array<PackOf<Real, Lanes>, group_size<Real>> sums{};
  constexpr int chain_count = group_size<Real> / Count;  // Independent sums hide the FMA latency.
  Index i = 0;
  for (; i + Index{chain_count} * Lanes <= size; i += Index{chain_count} * Lanes) {
    REGRESS_UNROLL
    for (int k = 0; k < group_size<Real>; ++k) {
      const Index index = i + Index{k / Count} * Lanes;
      accumulate_product(sums[k], load_lanes<Lanes>(a[k % Count] + index),
                         load_lanes<Lanes>(b + index));
    }
  }
  if constexpr (chain_count > 1) {
    for (; i + Lanes <= size; i += Lanes) {
      accumulate_product(sums[0], load_lanes<Lanes>(a[0] + i), load_lanes<Lanes>(b + i));
    }
    sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  REGRESS_UNROLL
  for (int k = 0; k < Count; ++k) {
    Real total{};
    if constexpr (is_double_double<Real>) {
      for (int lane = 0; lane < Lanes && i > 0; ++lane) {
        accumulate_product(total, Real(sums[k].high[lane], sums[k].low[lane]), Real(1.0));
      }
    } else {
      total = sums[k].sum();
    }
    for (Index tail = i; tail < size; ++tail) accumulate_product(total, a[k][tail], b[tail]);
    out[k] = renormalize(total);
  }
}

template <int Lanes, int Count, Precision Real>
REGRESS_INLINE void subtract_group(Real* target, const Real* factors, const Real* const* sources,
                                   Index size) {
  std::array<PackOf<Real, Lanes>, Count> negated;
  std::array<const Real*, Count> source_pointers;
  REGRESS_UNROLL
  for (int k = 0; k < Count; ++k) {
    negated[k] = broadcast<Lanes>(-factors[k]);
    source_pointers[k] = sources[k];
  }
  Index i = 0;
  for (; i + Lanes <= size; i += Lanes) {
    auto total = load_lanes<Lanes>(target + i);
    REGRESS_UNROLL
    for (int k = 0; k < Count; ++k)
      accumulate_product(total, negated[k], load_lanes<Lanes>(source_pointers[k] + i));
    store_lanes(renormalize(total), target + i);
  }
  for (; i < size; ++i) {
    Real total = target[i];
    REGRESS_UNROLL
    for (int k = 0; k < Count; ++k) total -= factors[k] * source_pointers[k][i];
    target[i] = total;
  }
}

}  // namespace vector_kernels

/// out[k] = a[k] · b.
template <Precision Real>
void compute_dot_products(std::span<const Real* const> a, const Real* b, Index size, Real* out) {
  dispatch([=]<int Lanes>() REGRESS_KERNEL {
    constexpr int group_size = vector_kernels::group_size<Real>;
    Index k = 0;
    if constexpr (group_size > 1) {
      for (; k + group_size <= std::ssize(a); k += group_size)
        vector_kernels::compute_dot_group<Lanes, group_size>(&a[k], b, size, out + k);
    }
    for (; k < std::ssize(a); ++k)
      vector_kernels::compute_dot_group<Lanes, 1>(&a[k], b, size, out + k);
  });
}

template <Precision Real>
Real dot_product(const Real* a, const Real* b, Index size) {
  Real total{};
  compute_dot_products<Real>({&a, 1}, b, size, &total);
  return total;
}

/// target -= Σ factorsₖ · sourcesₖ.
template <Precision Real>
void subtract_multiples(Real* target, const Real* factors, std::span<const Real* const> sources,
                        Index size) {
  dispatch([=]<int Lanes>() REGRESS_KERNEL {
    constexpr int group_size = vector_kernels::group_size<Real>;
    Index k = 0;
    if constexpr (group_size > 1) {
      for (; k + group_size <= std::ssize(sources); k += group_size) {
        vector_kernels::subtract_group<Lanes, group_size>(target, factors + k, &sources[k], size);
      }
    }
    for (; k < std::ssize(sources); ++k)
      vector_kernels::subtract_group<Lanes, 1>(target, factors + k, &sources[k], size);
  });
}

template <Precision Real>
void subtract_multiple(Real* target, Real factor, const Real* source, Index size) {
  subtract_multiples<Real>(target, &factor, {&source, 1}, size);
}

/// (a, b) ← (cosine a + sine b, cosine b - sine a).
template <Precision Real>
void rotate_pair(Real* a, Real* b, Real cosine, Real sine, Index size) {
  dispatch([=]<int Lanes>() REGRESS_KERNEL {
    const auto c = broadcast<Lanes>(cosine);
    const auto s = broadcast<Lanes>(sine);
    Index i = 0;
    for (; i + Lanes <= size; i += Lanes) {
      const auto first = load_lanes<Lanes>(a + i);
      const auto second = load_lanes<Lanes>(b + i);
      store_lanes(c * first + s * second, a + i);
      store_lanes(c * second - s * first, b + i);
    }
    for (; i < size; ++i) {
      const Real first = a[i];
      a[i] = cosine * first + sine * b[i];
      b[i] = cosine * b[i] - sine * first;
    }
  });
}

}  // namespace regress::detail
