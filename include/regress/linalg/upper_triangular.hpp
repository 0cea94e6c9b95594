#pragma once

// The inverse, congruence transform and spectral norm of an upper triangular matrix R.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include "regress/kernels/matrix/pack.hpp"
#include "regress/kernels/random.hpp"
#include "regress/linalg/triangular.hpp"
#include "regress/linalg/tridiagonal.hpp"

namespace regress::detail {

template <Precision Real>
Matrix<Real> invert_upper(const Matrix<Real>& upper) {
  const Index size = upper.rows();
  const auto panels = invert_transposed(PanelMatrix<Real>::from(upper.transpose()), size);
  Matrix<Real> inverse = Matrix<Real>::Zero(size, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) inverse(i, j) = panels(i, j);
  }
  return inverse;
}

/// The lower triangle of R M Rᵀ, for a symmetric M.
template <std::same_as<Matrix<double>> Square>
PanelMatrix<double> compute_congruence(const Square& upper, const Square& symmetric) {
  constexpr Index rows_per_task = 192;
  const Index size = upper.rows();
  PanelMatrix<double> r(size, size);
  PanelMatrix<double> m(size, size);
  pack_panels(make_view(upper), r);
  pack_panels(make_view(symmetric), m);
  auto left_product = PanelMatrix<double>::zero(size, size);
  auto result = PanelMatrix<double>::zero(size, size);
  parallel_for((size + rows_per_task - 1) / rows_per_task, [&](Index task) {
    const Range rows{task * rows_per_task, std::min((task + 1) * rows_per_task, size)};
    add_product(left_product, r, m, {rows, {0, size}, {rows.begin, size}});
    add_product(result, left_product, r, {rows, {0, rows.end}, {0, size}, true});
  });
  return result;
}

/// The largest singular value of R, by the Lanczos iteration on Rᵀ R. It stops when the largest
/// Ritz value no longer increases, or when the Krylov subspace is invariant.
template <std::same_as<Matrix<double>> Square>
double compute_spectral_norm(Square upper) {
  constexpr double relative_tolerance = 1e-14;
  const Index size = upper.cols();
  const double scale = compute_unit_scale(upper.cwiseAbs().maxCoeff());
  upper *= scale;
  Random random(0);
  Vector<double> current(size);
  for (double& value : current) value = random.next_uniform() - 0.5;
  current.normalize();
  Vector<double> next = Vector<double>::Zero(size);
  Vector<double> image(size);
  std::vector<double> diagonal;
  std::vector<double> subdiagonal{0};
  double ritz_value = 0;
  // On a small R a Ritz value costs as much as a dozen iterations, so it is computed only at
  // checkpoints. The iteration after a checkpoint tests whether it has converged.
  for (Index count = 1, checkpoint = std::min<Index>(size, 6);; ++count) {
    next *= -subdiagonal.back();
    image.setZero();
    for (Index j = 0; j < size; ++j) image.head(j + 1) += current(j) * upper.col(j).head(j + 1);
    for (Index j = 0; j < size; ++j) next(j) += image.head(j + 1).dot(upper.col(j).head(j + 1));
    diagonal.push_back(current.dot(next));
    next -= diagonal.back() * current;
    subdiagonal.push_back(next.norm());
    const bool is_invariant =
        !(subdiagonal.back() > relative_tolerance * std::ranges::max(diagonal));
    if (is_invariant || count >= checkpoint) {
      const Tridiagonal projection{Vector<double>::Map(diagonal.data(), count),
                                   Vector<double>::Map(subdiagonal.data(), count)};
      if (is_invariant || count == checkpoint) {
        ritz_value = projection.compute_eigenvalue(count - 1);
        if (is_invariant) break;
      } else {
        // x I - T is positive definite exactly when x exceeds every eigenvalue of T.
        const auto shifted = projection.factorize(ritz_value * (1 + relative_tolerance), -1);
        if ((shifted.inverse_pivots.array() > 0).all()) break;
        checkpoint += 12;
      }
    }
    current.swap(next);
    current /= subdiagonal.back();
  }
  return std::sqrt(ritz_value) / scale;
}

}  // namespace regress::detail
