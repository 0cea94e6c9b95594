#pragma once

// Cholesky factorization with aliased columns, and triangular solves. An aliased column of the
// factor is zero, and its unknown is zero in every solve.

#include <algorithm>
#include <cmath>

#include "regress/kernels/matrix/product.hpp"

namespace regress::detail {

/// Overwrites the lower triangle of A with L, where L Lᵀ = A. Column j is aliased unless `keep(j,
/// pivot)`, which is called once row j of L is complete.
template <class Real, std::predicate<Index, Real> Keep>
void factorize_cholesky(PanelMatrix<Real>& a, const Keep& keep) {
  const Index size = a.rows();
  for (Index first = 0; first < size; first += panel_height) {
    const Range trailing_rows{first, size};
    const Range panel{first, std::min(first + panel_height, size)};
    if (first > 0) {
      const auto operations =
          static_cast<double>(trailing_rows.size() * first * (is_double_double<Real> ? 128 : 24));
      parallel_for_ranges(trailing_rows.size(), operations, panel_height, [&](Range rows) {
        add_product(a, a, a,
                    {.rows = {first + rows.begin, first + rows.end},
                     .cols = panel,
                     .depth = {0, first},
                     .lower = true,
                     .subtract = true});
      });
    }

    for (Index j = panel.begin; j < panel.end; ++j) {
      const Real pivot = a(j, j);
      if (!keep(j, pivot)) {
        for (Index i = first; i < size; ++i) a.set(i, j, 0.0);
        continue;
      }
      const Real root = square_root(pivot);
      const Real reciprocal = Real(1.0) / root;
      for (Index i = j + 1; i < size; ++i) a.set(i, j, a(i, j) * reciprocal);
      // With zeros down to the diagonal, the update touches only the panel's later columns.
      for (Index i = first; i <= j; ++i) a.set(i, j, 0.0);
      if (j + 1 < panel.end)
        add_product(a, a, a,
                    {.rows = trailing_rows,
                     .cols = panel,
                     .depth = {j, j + 1},
                     .lower = true,
                     .subtract = true});
      a.set(j, j, root);
    }
  }
}

template <class Real>
bool is_aliased(const PanelMatrix<Real>& lower, Index col) {
  return *lower.get_address(col, col) == 0;
}

/// x ← L⁻¹ x with the leading `size` columns of L, in the precision of x.
template <class Real, Precision Number>
void solve_lower(const PanelMatrix<Real>& lower, Number* x, Index size) {
  for (Index j = 0; j < size; ++j) {
    x[j] = is_aliased(lower, j) ? Number{} : x[j] / static_cast<Number>(lower(j, j));
    if (to_double(x[j]) == 0) continue;
    for (Index i = j + 1; i < size; ++i) x[i] -= static_cast<Number>(lower(i, j)) * x[j];
  }
}

/// x ← L⁻ᵀ x with the leading `size` columns of L, in the precision of x.
template <class Real, Precision Number>
void solve_upper(const PanelMatrix<Real>& lower, Number* x, Index size) {
  for (Index j = size - 1; j >= 0; --j) {
    x[j] = is_aliased(lower, j) ? Number{} : x[j] / static_cast<Number>(lower(j, j));
    if (to_double(x[j]) == 0) continue;
    const Number solution = x[j];
    for (Index k = 0; k < j; ++k) x[k] -= static_cast<Number>(lower(j, k)) * solution;
  }
}

/// The coefficients of column `col` of the factored matrix on its first `size` columns.
template <Precision Number, class Real>
Vector<Number> solve_column_coefficients(const PanelMatrix<Real>& lower, Index col, Index size) {
  Vector<Number> coefficients(size);
  for (Index k = 0; k < size; ++k) coefficients(k) = static_cast<Number>(lower(col, k));
  solve_upper(lower, coefficients.data(), size);
  return coefficients;
}

/// Estimates ‖D (L Lᵀ)⁻¹ D‖ for D = diag(norms): the factor by which errors in L Lᵀ, relative to
/// those norms, grow in a solve. As in LINPACK, the signs of the right-hand side maximize the
/// growth. `x` is a workspace, whose size is the number of leading columns of L to use.
inline double estimate_error_growth(const PanelMatrix<double>& lower, const double* norms,
                                    Vector<double>& x) {
  const Index size = x.size();
  double input_squares = 0;
  for (Index j = 0; j < size; ++j) {
    double sum = 0;
    for (Index k = 0; k < j; ++k) sum += lower(j, k) * x(k);
    x(j) = -(sum + std::copysign(norms[j], sum)) / lower(j, j);
    input_squares += x(j) * x(j);
  }
  solve_upper(lower, x.data(), size);
  double output_squares = 0;
  for (Index j = 0; j < size; ++j) output_squares += (x(j) * norms[j]) * (x(j) * norms[j]);
  return output_squares / input_squares;
}

}  // namespace regress::detail
