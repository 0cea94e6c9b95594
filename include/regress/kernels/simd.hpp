#pragma once

// Vectors of doubles, and the choice of their width at run time.
//
// A kernel is written once, as a template on the number of lanes:
//
//   dispatch([&]<int Lanes>() REGRESS_KERNEL { ... Pack<Lanes> ... });
//
// `dispatch` inlines it into a function compiled for the widest instructions that the processor
// has. Whatever the kernel calls must be REGRESS_INLINE, or it is compiled for the baseline.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "regress/kernels/instructions.hpp"

#define REGRESS_KERNEL __attribute__((always_inline))
#define REGRESS_INLINE REGRESS_KERNEL inline
#define REGRESS_UNROLL _Pragma("GCC unroll 16")

namespace regress::detail {

/// `Lanes` doubles in one register. Pass it by reference.
template <int Lanes>
struct alignas(sizeof(double) * Lanes) Pack {
  using Instructions = native::Instructions<Lanes>;
  using Native = typename Instructions::V;

  Native lanes;

  Pack() = default;
  REGRESS_INLINE Pack(const Native& values) : lanes(values) {}  // NOLINT(*-explicit-*)
  // GCC copies a trivially copyable struct in halves under AVX2, which stalls store forwarding.
  // NOLINTBEGIN(modernize-use-equals-default)
  REGRESS_INLINE Pack(const Pack& other) : lanes(other.lanes) {}
  REGRESS_INLINE Pack& operator=(const Pack& other) {
    lanes = other.lanes;
    return *this;
  }
  // NOLINTEND(modernize-use-equals-default)

  REGRESS_INLINE static Pack broadcast(double x) {
    Pack result;
    Instructions::broadcast(result.lanes, x);
    return result;
  }
  REGRESS_INLINE static Pack load(const double* source) {
    Native loaded;
    std::memcpy(&loaded, source, sizeof loaded);
    return {loaded};
  }
  REGRESS_INLINE static Pack load(const float* source) {
    Pack result;
    Instructions::widen(result.lanes, source);
    return result;
  }
  REGRESS_INLINE void store(double* target) const {
    const Native stored = lanes;
    std::memcpy(target, &stored, sizeof stored);
  }
  REGRESS_INLINE void store(float* target) const {
    const auto narrowed = __builtin_convertvector(lanes, NativeVector<float, Lanes>);
    std::memcpy(target, &narrowed, sizeof narrowed);
  }

  REGRESS_INLINE double operator[](int lane) const { return lanes[lane]; }
  REGRESS_INLINE double sum() const {
    double total = lanes[0] + lanes[Lanes / 2];
    REGRESS_UNROLL
    for (int i = 1; i < Lanes / 2; ++i) total += lanes[i] + lanes[i + Lanes / 2];
    return total;
  }

  REGRESS_INLINE Pack operator-() const { return {-lanes}; }
  REGRESS_INLINE Pack operator+(const Pack& b) const { return {lanes + b.lanes}; }
  REGRESS_INLINE Pack operator-(const Pack& b) const { return {lanes - b.lanes}; }
  REGRESS_INLINE Pack operator*(const Pack& b) const { return {lanes * b.lanes}; }
  REGRESS_INLINE Pack operator/(const Pack& b) const { return {lanes / b.lanes}; }
  REGRESS_INLINE void operator+=(const Pack& b) { lanes += b.lanes; }
  REGRESS_INLINE void operator-=(const Pack& b) { lanes -= b.lanes; }
  REGRESS_INLINE void operator*=(const Pack& b) { lanes *= b.lanes; }
};

/// a b + c, rounded once. Slow on a processor without the instruction.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> fma(const Pack<Lanes>& a, const Pack<Lanes>& b, const Pack<Lanes>& c) {
  Pack<Lanes> result;
  Pack<Lanes>::Instructions::fma(result.lanes, a.lanes, b.lanes, c.lanes);
  return result;
}

/// a b + c, fused where the processor has the instruction.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> multiply_add(const Pack<Lanes>& a, const Pack<Lanes>& b,
                                        const Pack<Lanes>& c) {
  if constexpr (Lanes > 2) return fma(a, b, c);
  return {a.lanes * b.lanes + c.lanes};
}

/// `a < b ? if_true : if_false`, lane by lane.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> select_if_less(const Pack<Lanes>& a, const Pack<Lanes>& b,
                                          const Pack<Lanes>& if_true, const Pack<Lanes>& if_false) {
  Pack<Lanes> result;
  Pack<Lanes>::Instructions::select_if_less(result.lanes, a.lanes, b.lanes, if_true.lanes,
                                            if_false.lanes);
  return result;
}

template <int Lanes>
REGRESS_INLINE Pack<Lanes> square_root(const Pack<Lanes>& a) {
  Pack<Lanes> result;
  Pack<Lanes>::Instructions::sqrt(result.lanes, a.lanes);
  return result;
}

template <int Lanes>
REGRESS_INLINE Pack<Lanes> maximum(const Pack<Lanes>& a, const Pack<Lanes>& b) {
  return select_if_less(a, b, b, a);
}

template <int Lanes>
REGRESS_INLINE Pack<Lanes> minimum(const Pack<Lanes>& a, const Pack<Lanes>& b) {
  return select_if_less(b, a, b, a);
}

template <int Lanes>
REGRESS_INLINE Pack<Lanes> absolute_value(const Pack<Lanes>& a) {
  return maximum(a, -a);
}

template <int Lanes>
REGRESS_INLINE double reduce_max(const Pack<Lanes>& a) {
  double result = a[0];
  REGRESS_UNROLL
  for (int lane = 1; lane < Lanes; ++lane) result = std::max(result, a[lane]);
  return result;
}

template <int Lanes>
REGRESS_INLINE double reduce_min(const Pack<Lanes>& a) {
  return -reduce_max(-a);
}

enum class CacheLevel { l2 = 2, l1 = 3 };

/// Prefetches the element at `distance` after `pointer`. It may be out of bounds: nothing is read.
template <CacheLevel Level, class Scalar>
REGRESS_INLINE void prefetch(const Scalar* pointer, Index distance) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer) +
                       static_cast<std::uintptr_t>(distance) * sizeof(Scalar);
  // NOLINTNEXTLINE(*-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, static_cast<int>(Level));
}

/// Used to prefetch each cache line once, since duplicate requests delay the others.
template <class Scalar>
constexpr bool is_cache_line_start(Index index) {
  return index % static_cast<Index>(64 / sizeof(Scalar)) == 0;
}

/// The largest vector width: one cache line of doubles.
inline constexpr int max_lanes = 8;

/// The width that kernels run at: 8 with AVX-512, 4 with AVX2, else 2. The environment variable
/// REGRESS_MAX_LANES lowers it, so that one machine can test and time every width.
inline int get_lane_count() {
  static const int lanes = [] {
    int max_supported = 2;
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) max_supported = 4;
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) max_supported = 8;
#endif
    const char* limit = std::getenv("REGRESS_MAX_LANES");
    if (limit == nullptr) return max_supported;
    return static_cast<int>(std::clamp<long>(std::strtol(limit, nullptr, 10), 2, max_supported));
  }();
  return lanes;
}

namespace native {

template <class Kernel>
[[gnu::flatten, gnu::noinline]] auto run_baseline(const Kernel& kernel) {
  return kernel.template operator()<2>();
}

#if defined(__x86_64__)
template <class Kernel>
[[gnu::flatten, gnu::noinline]] REGRESS_AVX2 auto run_avx2(const Kernel& kernel) {
  return kernel.template operator()<4>();
}

template <class Kernel>
[[gnu::flatten, gnu::noinline]] REGRESS_AVX512 auto run_avx512(const Kernel& kernel) {
  return kernel.template operator()<8>();
}
#endif

}  // namespace native

/// Returns `kernel.operator()<Lanes>()` at the width in use.
template <class Kernel>
auto dispatch(const Kernel& kernel) {
#if defined(__x86_64__)
  const int lanes = get_lane_count();
  if (lanes >= 8) return native::run_avx512(kernel);
  if (lanes >= 4) return native::run_avx2(kernel);
#endif
  return native::run_baseline(kernel);
}

}  // namespace regress::detail
