#pragma once

// The `Quadratic` of wide data, in which no matrix is larger than n x n.

#include <cmath>
#include <complex>
#include <concepts>
#include <numbers>
#include <utility>
#include <vector>

#include "regress/data/standardized_design.hpp"
#include "regress/solvers/descent/quadratic.hpp"
#include "regress/solvers/least_squares/least_squares.hpp"

namespace regress::detail {

/// The columns of `values`, which are those of `columns` from `first_column` on, centered and times
/// `factors`. It has the rows of positive weight, each times √(w / Σ w).
template <FloatOrDouble Scalar>
StandardizedDesign<DenseDesign<Scalar>> make_weighted_design(
    const Observations<Scalar>& rows, const MatrixView<Scalar>& values,
    const ColumnStatistics<DoubleDouble>& columns, Index first_column, Vector<double> factors) {
  std::vector<Index> indices;
  Vector<double> sqrt_weights(columns.weights.row_count);
  for (Index i = 0; i < rows.row_count(); ++i) {
    if (rows.get_weight(i) == 0) continue;
    sqrt_weights(std::ssize(indices)) =
        std::sqrt(rows.get_weight(i) * columns.weight_scale / columns.total_weight.high);
    indices.push_back(i);
  }
  return {{values, std::move(indices), columns, first_column},
          std::move(sqrt_weights),
          std::move(factors)};
}

/// The matrix A of a dual `quadratic`.
template <FloatOrDouble Scalar>
auto make_dual_design(const Observations<Scalar>& rows, const Quadratic& quadratic) {
  return make_weighted_design(rows, rows.X, quadratic.columns, 0, quadratic.units.factors);
}

/// The lower triangle of A Aᵀ.
template <DesignMatrix Design>
PanelMatrix<double> compute_row_gram(const Design& design) {
  const auto fill = [&](Range range, PanelMatrix<double>& block) {
    Matrix<double> values(design.row_count(), range.size());
    for (Index k = 0; k < range.size(); ++k) design.copy_column(range.begin + k, &values(0, k));
    pack_panels(make_view(values), block);
  };
  return compute_gram<double>(design.row_count(), design.column_count(), fill);
}

/// The projection of x on the eigenvectors of the `count` smallest eigenvalues. By Cauchy's formula
/// it is the mean of z (z - T)⁻¹ x over a circle that encloses only those, which needs no
/// eigenvector. It is a template so that only programs that call it compile it.
template <std::same_as<Vector<double>> Point>
Point project_on_null_space(const Tridiagonalization& reduction, Index count, Point x) {
  using Complex = std::complex<typename Point::Scalar>;
  const Tridiagonal& t = reduction.tridiagonal;
  const Index size = t.size();
  const auto reflect = [&](Point& point, Index k) {
    const auto v = Point::Map(&reduction.reflectors(0, k), size);
    point -= v.dot(point) * v;
  };
  for (Index k = 0; k < size; ++k) reflect(x, k);
  // Nodes on the upper half. An eigenvalue a factor f from the circle has an error of f⁻²⁵⁶.
  constexpr int node_count = 128;
  const double radius = (t.compute_eigenvalue(count - 1) + t.compute_eigenvalue(count)) / 2;
  Point projection = Point::Zero(size);
  std::vector<Complex> multipliers(size + 1);
  std::vector<Complex> eliminated(size + 1);
  for (int node = 0; node < node_count; ++node) {
    const Complex z = std::polar(radius, std::numbers::pi * (node + 0.5) / node_count);
    for (Index k = size - 1; k >= 0; --k) {
      const double below = k + 1 < size ? t.subdiagonal(k + 1) : 0;
      const Complex reciprocal = 1.0 / (z - t.diagonal(k) - below * multipliers[k + 1]);
      multipliers[k] = t.subdiagonal(k) * reciprocal;
      eliminated[k] = (x(k) + below * eliminated[k + 1]) * reciprocal;
    }
    Complex solution;
    for (Index k = 0; k < size; ++k) {
      solution = eliminated[k] + multipliers[k] * solution;
      projection(k) += (z * solution).real() / node_count;
    }
  }
  for (Index k = size - 1; k >= 0; --k) reflect(projection, k);
  return projection;
}

/// Whether the smallest eigenvalue exceeds what the rounding errors of A Aᵀ and of the data
/// explain.
template <FloatOrDouble Scalar>
bool is_min_eigenvalue_resolved(const Quadratic& quadratic) {
  const ColumnStatistics<DoubleDouble>& columns = quadratic.columns;
  double error_squares = 0;
  for (Index j = 0; j < columns.feature_count; ++j) {
    const double error = columns.get_rounding_norm(j, epsilon<Scalar>) * quadratic.units.factors(j);
    error_squares += error * error;
  }
  return quadratic.min_eigenvalue > iterative_resolution * quadratic.max_eigenvalue +
                                        error_squares / columns.total_weight.high;
}

template <FloatOrDouble Scalar>
Quadratic make_dual_quadratic(const Observations<Scalar>& rows, bool fit_intercept,
                              bool standardize) {
  const Index p = rows.feature_count();
  ColumnStatistics<DoubleDouble> columns = compute_column_statistics(rows);
  if (!fit_intercept) columns.remove_centering();
  StepUnits units(compute_feature_deviations<Scalar>(columns), columns.scales, standardize);
  Quadratic result{std::move(columns), std::move(units), true};

  const Index size = result.columns.weights.row_count;
  const PanelMatrix<double> products = compute_row_gram(make_dual_design(rows, result));
  result.equations = make_symmetric(products, pad_to_panel(size));
  result.first_entries.resize(size);
  result.targets.resize(size);
  make_weighted_design(rows, rows.y, result.columns, p, Vector<double>::Ones(1))
      .copy_column(0, result.targets.data());

  const Tridiagonalization reduction = tridiagonalize(products);
  result.set_eigenvalues(reduction.tridiagonal, size - (fit_intercept ? 1 : 0));
  if (is_min_eigenvalue_resolved<Scalar>(result)) return result;

  // Double cannot tell a tiny eigenvalue from zero, so the rank rule decides. The part of the
  // targets in the null space of Aᵀ cannot be fitted, and moves to the minimum loss.
  const Index rank = p - std::ssize(solve_least_squares(rows, fit_intercept).front().aliased);
  result.set_eigenvalues(reduction.tridiagonal, rank);
  if (rank == size || result.min_eigenvalue == 0) return result;
  const Vector<double> null_part =
      rank == 0 ? result.targets : project_on_null_space(reduction, size - rank, result.targets);
  result.targets -= null_part;
  result.min_loss = null_part.squaredNorm();
  return result;
}

}  // namespace regress::detail
