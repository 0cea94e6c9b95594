#pragma once

// Polynomial interpolation on [0, 1] at the Chebyshev points.

#include <array>
#include <cmath>
#include <numbers>

#include "regress/kernels/simd.hpp"

namespace regress::detail {

struct Chebyshev {
  static constexpr int size = 24;
  using Values = std::array<double, size>;

  Values points{};
  Values barycentric_weights{};          ///< 1 / prod (points[k] - points[j]), over j other than k.
  std::array<Values, size> transform{};  ///< From values at the points to coefficients.

  static const Chebyshev& get_instance() {
    static const Chebyshev instance;
    return instance;
  }

  /// The coefficients of T_0, T_1, ... in the interpolant of `values`.
  [[nodiscard]] Values compute_coefficients(const Values& values) const {
    Values coefficients{};
    for (int k = 0; k < size; ++k) {
      for (int j = 0; j < size; ++j) coefficients[j] += transform[k][j] * values[k];
    }
    return coefficients;
  }

  /// The sum of a series at x, by Clenshaw's recurrence.
  template <int Lanes>
  REGRESS_INLINE static Pack<Lanes> evaluate_series(const Values& coefficients,
                                                    const Pack<Lanes>& x) {
    using P = Pack<Lanes>;
    const P u = x + x - P::broadcast(1);
    P current{};
    P previous{};
    for (int j = size - 1; j > 0; --j) {
      const P next = multiply_add(u + u, current, P::broadcast(coefficients[j]) - previous);
      previous = current;
      current = next;
    }
    return multiply_add(u, current, P::broadcast(coefficients[0]) - previous);
  }

  /// Sets `sums_a[k]` to sum a L_k(x) and `sums_b[k]` to sum b L_k(x), for the Lagrange polynomials
  /// L_k. In product form each has a small relative error. Overwrites a and b.
  template <int Lanes, std::size_t Count>
  REGRESS_INLINE void accumulate_lagrange_sums(const std::array<Pack<Lanes>, Count>& x,
                                               std::array<Pack<Lanes>, Count>& a,
                                               std::array<Pack<Lanes>, Count>& b, double* sums_a,
                                               double* sums_b) const {
    using P = Pack<Lanes>;
    std::array<std::array<P, Count>, size> prefix_products;  // Π (x - points[j]) over j < k.
    for (P& product : prefix_products[0]) product = P::broadcast(1);
    for (int k = 1; k < size; ++k) {
      REGRESS_UNROLL
      for (std::size_t i = 0; i < Count; ++i)
        prefix_products[k][i] = prefix_products[k - 1][i] * (x[i] - P::broadcast(points[k - 1]));
    }
    for (int k = size - 1; k >= 0; --k) {
      P sum_a{};
      P sum_b{};
      REGRESS_UNROLL
      for (std::size_t i = 0; i < Count; ++i) {
        sum_a = multiply_add(prefix_products[k][i], a[i], sum_a);
        sum_b = multiply_add(prefix_products[k][i], b[i], sum_b);
        a[i] *= x[i] - P::broadcast(points[k]);
        b[i] *= x[i] - P::broadcast(points[k]);
      }
      sums_a[k] = sum_a.sum() * barycentric_weights[k];
      sums_b[k] = sum_b.sum() * barycentric_weights[k];
    }
  }

 private:
  Chebyshev() {
    const auto get_cosine = [](int j, int k) {
      return std::cos(std::numbers::pi * (j * (2 * k + 1) % (4 * size)) / (2 * size));
    };
    for (int k = 0; k < size; ++k) points[k] = (1 + get_cosine(1, k)) / 2;
    for (int k = 0; k < size; ++k) {
      double product = 1;
      for (int j = 0; j < size; ++j) {
        if (j != k) product *= points[k] - points[j];
        transform[k][j] = get_cosine(j, k) * (j == 0 ? 1 : 2) / size;
      }
      barycentric_weights[k] = 1 / product;
    }
  }
};

}  // namespace regress::detail
