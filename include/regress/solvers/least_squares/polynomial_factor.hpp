#pragma once

// The Gram factorization of a polynomial fit, in double where that is accurate.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "regress/data/precision.hpp"
#include "regress/solvers/least_squares/newton_basis.hpp"

namespace regress::detail {

struct PolynomialFactor {
  NewtonBasis basis;
  GramFactorization<DoubleDouble> factorization;  ///< Of φ₁, φ₂, ... and y.
};

/// In double-double, with a basis that is chosen from every row.
template <class Scalar>
PolynomialFactor factorize_polynomial_extended(const Observations<Scalar>& rows,
                                               const WeightRange& weights, Index degree,
                                               bool fit_intercept) {
  const ColumnScaling raw_scaling = compute_column_scaling(rows, weights);
  NewtonBasis basis = make_leja_basis(rows, raw_scaling.get_scale(0), degree, fit_intercept);
  const Index terms = basis.degree();

  ColumnScaling scaling(terms + 1, raw_scaling.get_weight_scale());
  scaling.set_column(terms, raw_scaling.get_scale(1), raw_scaling.get_shift(1));
  const auto load_block = [&](Range range, PanelMatrix<DoubleDouble>& block) {
    basis.load(scaling, rows.slice_rows(range.begin, range.size()), block);
  };
  CenteredGram<DoubleDouble> gram = center_products(
      compute_gram<DoubleDouble>(terms + 2, rows.row_count(), load_block), scaling, terms, weights);
  if (!fit_intercept) gram.remove_centering();
  // The basis has determined the rank.
  return {std::move(basis), factorize_gram_if(std::move(gram), [](auto&&...) { return true; })};
}

/// Calls `visit` on the rows with φ₁, φ₂, ... in place of x, all in double.
template <class Scalar, std::invocable<Observations<double>> Visit>
auto visit_basis_terms(const NewtonBasis& basis, const Observations<Scalar>& rows,
                       const Visit& visit) {
  const Index size = rows.row_count();
  const Index terms = basis.degree();
  Matrix<double> table(pad_to_panel(size), terms + 2);
  const auto copy_column = [&](const MatrixView<Scalar>& values, Index col) {
    if (values.empty()) return MatrixView<double>{};
    for (Index i = 0; i < size; ++i) table(i, col) = values(i);
    return make_view(table).slice_columns(col, 1).slice_rows(0, size);
  };
  copy_column(rows.X, 0);
  for (Index i = size; i < table.rows(); ++i) table(i, 0) = 0;
  basis.evaluate(table);
  return visit(Observations<double>{make_view(table).slice_columns(0, terms).slice_rows(0, size),
                                    copy_column(rows.y, terms),
                                    copy_column(rows.weights, terms + 1)});
}

/// In double, with a basis that is chosen from a sample. Returns nothing if there are few rows, or
/// if `Ols` would need more than one pass on those terms.
template <class Scalar>
std::optional<PolynomialFactor> try_factorize_polynomial_in_double(const Observations<Scalar>& rows,
                                                                   const WeightRange& weights,
                                                                   Index degree,
                                                                   bool fit_intercept) {
  const Index sample_size = 16 * (degree + 1);
  if (weights.row_count < 4 * sample_size) return {};
  Observations<Scalar> sample = rows.slice_rows(0, sample_size);
  for (MatrixView<Scalar>* view : {&sample.X, &sample.y, &sample.weights}) {
    view->row_stride *= (rows.row_count() - 1) / (sample_size - 1);
  }
  double max_magnitude = 0;
  for (Index i = 0; i < sample_size; ++i) {
    if (sample.get_weight(i) > 0)
      max_magnitude = std::max<double>(max_magnitude, std::abs(sample.X(i)));
  }
  NewtonBasis basis =
      make_leja_basis(sample, compute_unit_scale(max_magnitude), degree, fit_intercept);
  if (basis.degree() < degree) return {};

  const ColumnScaling scaling = visit_basis_terms(
      basis, sample,
      [&](const Observations<double>& terms) { return estimate_column_scaling(terms, weights); });
  const auto sum = [&](Range range) {
    return visit_basis_terms(basis, rows.slice_rows(range.begin, range.size()),
                             [&](const Observations<double>& terms) {
                               return compute_scaled_products<double>(scaling, terms);
                             });
  };
  PanelMatrix<double> products =
      sum_in_parallel(rows.row_count(), 2048, estimate_gram_cost<double>(degree + 2), sum);
  auto in_double =
      try_factorize_in_double(center_products(std::move(products), scaling, degree, weights),
                              scaling, fit_intercept, epsilon<double>);
  if (!in_double || needs_refinement(*in_double)) return {};
  return PolynomialFactor{std::move(basis), extend_precision(std::move(in_double->factorization))};
}

}  // namespace regress::detail
