#pragma once

// The vector operations that need an implementation for each instruction set.

#include <cmath>
#include <cstring>

#include "regress/kernels/platform.hpp"

// GCC's built-ins are stable, and avoid <immintrin.h>, which takes longer to parse than all of
// `Ols`. Clang's built-ins change between versions.
#if defined(__x86_64__) && defined(__clang__)
#include <immintrin.h>
#define REGRESS_X86(clang, gcc) clang
#else
#define REGRESS_X86(clang, gcc) __builtin_ia32_##gcc
#endif

namespace regress::detail {

template <class T, int Lanes>
using NativeVector [[gnu::vector_size(sizeof(T) * Lanes)]] = T;

// Operations that the vector extension lacks, or lowers badly outside a function compiled for the
// target. Results are output parameters, because the ABI of a vector return depends on the target.
namespace native {

template <int Lanes>
struct Instructions {
  using V = NativeVector<double, Lanes>;

  static void broadcast(V& out, double x) { out = x - V{}; }
  static void widen(V& out, const float* source) {
    for (int i = 0; i < Lanes; ++i) out[i] = source[i];
  }
  static void fma(V& out, const V& a, const V& b, const V& c) {
    for (int i = 0; i < Lanes; ++i) out[i] = std::fma(a[i], b[i], c[i]);
  }
  static void sqrt(V& out, const V& a) {
    for (int i = 0; i < Lanes; ++i) out[i] = std::sqrt(a[i]);
  }
  static void select_if_less(V& out, const V& a, const V& b, const V& if_true, const V& if_false) {
    out = a < b ? if_true : if_false;
  }
};

#if defined(__x86_64__)
#define REGRESS_AVX2 __attribute__((target("avx2,fma")))
#define REGRESS_AVX512 __attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl")))

template <>
struct Instructions<4> {
  using V = NativeVector<double, 4>;

  REGRESS_AVX2 static void broadcast(V& out, double x) { out = V{x, x, x, x}; }
  REGRESS_AVX2 static void widen(V& out, const float* source) {
    NativeVector<float, 4> x;
    std::memcpy(&x, source, sizeof x);
    out = REGRESS_X86(_mm256_cvtps_pd(x), cvtps2pd256(x));
  }
  REGRESS_AVX2 static void fma(V& out, const V& a, const V& b, const V& c) {
    out = REGRESS_X86(_mm256_fmadd_pd(a, b, c), vfmaddpd256(a, b, c));
  }
  REGRESS_AVX2 static void sqrt(V& out, const V& a) {
    out = REGRESS_X86(_mm256_sqrt_pd(a), sqrtpd256(a));
  }
  REGRESS_AVX2 static void select_if_less(V& out, const V& a, const V& b, const V& if_true,
                                          const V& if_false) {
    out = a < b ? if_true : if_false;
  }
};

template <>
struct Instructions<8> {
  using V = NativeVector<double, 8>;
  static constexpr unsigned char all_lanes_mask = 0xFF;
  static constexpr int current_rounding_mode = 4;

  REGRESS_AVX512 static void broadcast(V& out, double x) { out = V{x, x, x, x, x, x, x, x}; }
  REGRESS_AVX512 static void widen(V& out, const float* source) {
    NativeVector<float, 8> x;
    std::memcpy(&x, source, sizeof x);
    out = REGRESS_X86(_mm512_cvtps_pd(x),
                      cvtps2pd512_mask(x, V{}, all_lanes_mask, current_rounding_mode));
  }
  REGRESS_AVX512 static void fma(V& out, const V& a, const V& b, const V& c) {
    out = REGRESS_X86(_mm512_fmadd_pd(a, b, c),
                      vfmaddpd512_mask(a, b, c, all_lanes_mask, current_rounding_mode));
  }
  REGRESS_AVX512 static void sqrt(V& out, const V& a) {
    out = REGRESS_X86(_mm512_sqrt_pd(a),
                      sqrtpd512_mask(a, V{}, all_lanes_mask, current_rounding_mode));
  }
  REGRESS_AVX512 static void select_if_less(V& out, const V& a, const V& b, const V& if_true,
                                            const V& if_false) {
    out = a < b ? if_true : if_false;
  }
};
#endif

}  // namespace native

}  // namespace regress::detail
