#pragma once

// The centered cross-products of [X y], from one pass over the rows.

#include <utility>

#include "regress/data/column_statistics.hpp"
#include "regress/data/shape.hpp"
#include "regress/kernels/matrix/narrow_gram.hpp"

namespace regress::detail {

/// The sufficient statistics of least squares.
template <Precision Real>
struct CenteredGram {
  ColumnStatistics<Real> columns;
  PanelMatrix<Real> products;  ///< The lower triangle of Σ w (z - mean)(z - mean)ᵀ, scaled.

  /// products += factor · v vᵀ.
  void add_outer_product(const Vector<DoubleDouble>& v, const Real& factor) {
    const Index size = columns.column_count();
    PanelMatrix<Real> left(size, 1);
    PanelMatrix<Real> right(size, 1);
    for (Index j = 0; j < pad_to_panel(size); ++j) {
      right.set(j, 0, j < size ? static_cast<Real>(v(j)) : Real{});
      left.set(j, 0, right(j, 0) * factor);
    }
    add_product(products, left, right, {{0, size}, {0, size}, {0, 1}, true});
    for (Index j = 0; j < size; ++j) {
      columns.squares(j) = to_double(products(j, j)) < 0 ? Real{} : products(j, j);
    }
  }

  /// Takes the products about zero instead of the means, for a model with no intercept.
  void remove_centering() {
    add_outer_product(columns.means, columns.total_weight);
    for (DoubleDouble& mean : columns.means) mean = 0.0;
  }
};

/// Centers `products` = Σ z zᵀ for the z of `scaling`. Its last row, that of the constant column,
/// holds the sums.
template <Precision Real>
CenteredGram<Real> center_products(PanelMatrix<Real> products, const ColumnScaling& scaling,
                                   Index feature_count, const WeightRange& weights) {
  const Index size = scaling.column_count();
  const Real total_weight = products(size, size);
  CenteredGram<Real> result{{feature_count, weights, scaling.get_weight_scale(), total_weight,
                             Vector<double>(size), Vector<DoubleDouble>(size), Vector<Real>(size)},
                            std::move(products)};
  ColumnStatistics<Real>& columns = result.columns;
  for (Index j = 0; j < size; ++j) columns.means(j) = result.products(size, j) / total_weight;
  result.products.truncate(size, size);
  result.add_outer_product(columns.means, -total_weight);
  for (Index j = 0; j < size; ++j) {
    columns.scales(j) = scaling.get_scale(j);
    columns.means(j) += scaling.get_shift(j);
  }
  return result;
}

/// Whether vectorizing down the columns is faster than vectorizing along the rows.
template <FloatOrDouble Scalar>
bool is_narrow(const Observations<Scalar>& rows) {
  const Index size = rows.feature_count() + rows.target_count() + 1;
  return size <= (rows.X.row_stride == 1 ? 32 : 5) && rows.row_count() > 32 * size;
}

/// Σ z zᵀ from `first_row` down, in one parallel pass with no copy of X.
template <Precision Real, FloatOrDouble Scalar>
PanelMatrix<Real> compute_scaled_products(const ColumnScaling& scaling,
                                          const Observations<Scalar>& rows, Index first_row = 0) {
  const Index size = scaling.column_count() + 1;
  if constexpr (!is_double_double<Real>) {
    if (is_narrow(rows)) {
      const auto load_block = [&](Range range, PanelMatrix<Real>& block) {
        scaling.load_block(rows.slice_rows(range.begin, range.size()), block);
      };
      return compute_narrow_gram(size, rows.row_count(), load_block, first_row);
    }
  }
  const auto load_block = [&](Range range, PanelMatrix<Real>& block) {
    scaling.load_transposed_block(rows.slice_rows(range.begin, range.size()), block);
  };
  return compute_gram<Real>(size, rows.row_count(), load_block, first_row);
}

template <Precision Real, FloatOrDouble Scalar>
CenteredGram<Real> compute_centered_gram(const ColumnScaling& scaling,
                                         const Observations<Scalar>& rows,
                                         const WeightRange& weights) {
  return center_products(compute_scaled_products<Real>(scaling, rows), scaling,
                         rows.feature_count(), weights);
}

/// The Gram matrix of any finite data, to about 32 digits. Throws for a value that is not finite.
template <FloatOrDouble Scalar>
CenteredGram<DoubleDouble> compute_extended_gram(const Observations<Scalar>& rows,
                                                 const WeightRange& weights) {
  auto gram =
      compute_centered_gram<DoubleDouble>(compute_column_scaling(rows, weights), rows, weights);
  gram.columns.is_exact = find_exact_columns(rows);
  return gram;
}
REGRESS_PRECOMPILE_FUNCTION(compute_extended_gram);

/// No column of the result is marked as exact.
inline CenteredGram<DoubleDouble> extend_precision(const CenteredGram<double>& gram) {
  const ColumnStatistics<double>& source = gram.columns;
  return {{source.feature_count, source.weights, source.weight_scale, source.total_weight,
           source.scales, source.means, source.squares.cast<DoubleDouble>()},
          PanelMatrix<DoubleDouble>::from(gram.products)};
}

}  // namespace regress::detail
