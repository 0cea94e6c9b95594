#pragma once

// Symmetric tridiagonal matrices. A solve, a trace, a determinant or one eigenvalue of
// shift · I + scale · T takes O(size) operations.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "regress/kernels/matrix/panel_matrix.hpp"
#include "regress/linalg/tolerances.hpp"

namespace regress::detail {

/// A = L D Lᵀ, where L is unit lower bidiagonal.
struct TridiagonalFactor {
  Vector<double> multipliers;     ///< Element k is L(k, k - 1). Element 0 is 0.
  Vector<double> inverse_pivots;  ///< The diagonal of D⁻¹.

  [[nodiscard]] Index size() const { return multipliers.size(); }

  /// Overwrites row `row` of `vectors` with A⁻¹ times that row.
  void solve_row(PanelMatrix<double>& vectors, Index row) const {
    double x = 0;
    for (Index k = 0; k < size(); ++k) {
      x = vectors(row, k) - multipliers(k) * x;
      vectors.set(row, k, x * inverse_pivots(k));
    }
    for (Index k = size() - 1; k > 0; --k) {
      vectors.set(row, k - 1, vectors(row, k - 1) - multipliers(k) * vectors(row, k));
    }
  }

  [[nodiscard]] double compute_log_determinant() const {
    double sum = 0;
    for (const double inverse_pivot : inverse_pivots) sum -= std::log(inverse_pivot);
    return sum;
  }
};

/// A positive semidefinite tridiagonal matrix T.
struct Tridiagonal {
  Vector<double> diagonal;
  Vector<double> subdiagonal;  ///< Element k is T(k, k - 1). Element 0 is 0.

  [[nodiscard]] Index size() const { return diagonal.size(); }

  /// Factorizes shift · I + scale · T.
  [[nodiscard]] TridiagonalFactor factorize(double shift, double scale = 1) const {
    TridiagonalFactor factor{Vector<double>(size()), Vector<double>(size())};
    double inverse_pivot = 0;
    for (Index k = 0; k < size(); ++k) {
      const double off_diagonal = scale * subdiagonal(k);
      factor.multipliers(k) = off_diagonal * inverse_pivot;
      inverse_pivot = 1 / (scale * diagonal(k) + shift - factor.multipliers(k) * off_diagonal);
      factor.inverse_pivots(k) = inverse_pivot;
    }
    return factor;
  }

  /// The trace of A⁻¹ (shift · I + scale · T), where `factor` is that of A. It equals the
  /// directional derivative of log det A, which is a sum over the pivots.
  [[nodiscard]] double compute_inverse_trace(const TridiagonalFactor& factor, double shift,
                                             double scale) const {
    double trace = 0;
    double pivot_derivative = 0;
    for (Index k = 0; k < size(); ++k) {
      const double multiplier = factor.multipliers(k);
      pivot_derivative = scale * diagonal(k) + shift +
                         multiplier * (multiplier * pivot_derivative - 2 * scale * subdiagonal(k));
      trace += pivot_derivative * factor.inverse_pivots(k);
    }
    return trace;
  }

  /// Eigenvalue `index` in ascending order, with an absolute error of about ε ‖T‖, by Sturm
  /// multisection: the eigenvalues below x are as many as the negative pivots of T - x I.
  [[nodiscard]] double compute_eigenvalue(Index index) const {
    constexpr int probe_count = 7;  // Independent recurrences hide the latency of the division.
    double max_diagonal = 0;
    for (const double entry : diagonal) max_diagonal = std::max(max_diagonal, entry);
    if (max_diagonal == 0) return 0;
    const double scale = compute_unit_scale(max_diagonal);
    double lower_bound = 0;
    for (double step = 1; step > 1e-17; step /= probe_count + 1) {
      std::array<double, probe_count> pivots;
      std::array<Index, probe_count> negative_counts{};
      pivots.fill(1);
      for (Index k = 0; k < size(); ++k) {
        const double square = (subdiagonal(k) * scale) * (subdiagonal(k) * scale);
        for (int i = 0; i < probe_count; ++i) {
          const double probe = lower_bound + (i + 1) * step;
          const double pivot = diagonal(k) * scale - probe - square / pivots[i];
          pivots[i] = pivot == 0 ? min_safe_magnitude : pivot;
          negative_counts[i] += pivot < 0 ? 1 : 0;
        }
      }
      const auto is_below = [&](Index negative_count) { return negative_count <= index; };
      lower_bound += step * static_cast<double>(std::ranges::count_if(negative_counts, is_below));
    }
    return lower_bound / scale;
  }
};

/// Sets forms(i, l) = uᵀ A⁻¹ u, where u is row i of `vectors` and A is the matrix of `factors[l]`.
/// Columns of `vectors` beyond the size of A are not read.
template <std::same_as<PanelMatrix<double>> Block>
void compute_quadratic_forms(const Block& vectors, const std::vector<TridiagonalFactor>& factors,
                             Block& forms) {
  const Index size = factors.front().size();
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    using Number = Pack<Lanes>;
    constexpr int group_size = 4;  // Independent recurrences hide the latency of each step.
    const Index factor_count = std::ssize(factors);
    for (Index row = 0; row < vectors.rows(); row += Lanes) {
      for (Index first = 0; first < factor_count; first += group_size) {
        std::array<const double*, group_size> multipliers;
        std::array<const double*, group_size> inverse_pivots;
        std::array<Number, group_size> solutions;
        std::array<Number, group_size> sums;
        REGRESS_UNROLL
        for (int g = 0; g < group_size; ++g) {
          const TridiagonalFactor& factor = factors[std::min(first + g, factor_count - 1)];
          multipliers[g] = factor.multipliers.data();
          inverse_pivots[g] = factor.inverse_pivots.data();
          solutions[g] = sums[g] = Number{};
        }
        const double* element = vectors.get_address(row, 0);
        for (Index k = 0, end = size; k < end; ++k, element += Block::column_stride) {
          const Number u = Number::load(element);
          REGRESS_UNROLL
          for (int g = 0; g < group_size; ++g) {
            solutions[g] = multiply_add(-solutions[g], Number::broadcast(multipliers[g][k]), u);
            accumulate_product(sums[g], solutions[g] * Number::broadcast(inverse_pivots[g][k]),
                               solutions[g]);
          }
        }
        REGRESS_UNROLL
        for (int g = 0; g < group_size; ++g) sums[g].store(forms.get_address(row, first + g));
      }
    }
  });
}

}  // namespace regress::detail
