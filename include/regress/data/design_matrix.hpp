#pragma once

// The interface through which solvers read the features.

#include <concepts>
#include <span>

#include "regress/kernels/matrix/panel_matrix.hpp"
#include "regress/kernels/matrix_view.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail {

/// A matrix A of doubles that need not be stored. All operations are const and may be called
/// concurrently. `DenseDesign` and `StandardizedDesign` model it.
///
///   multiply(x)                     A x. Columns whose coefficient is zero are not read.
///   multiply_transposed(V, P)       P = Aᵀ V. Pass several vectors to share one pass over A.
///   compute_gram(w)                 Aᵀ diag(w) A, with both triangles filled.
///   dot_column(j, v)                aⱼ · v.
///   add_column(j, factor, v)        v += factor · aⱼ.
///   copy_column(j, output)          Writes aⱼ.
///   copy_column(j, rows, output)    Writes the entries of aⱼ at the indices `rows`.
///   load_rows(range, panels, first) Writes those rows to the top of `panels`, in the columns from
///                                   `first` on, with zeros to the end of the last panel.
template <class Design>
concept DesignMatrix = requires(
    const Design& design, Index column, double factor, const Vector<double>& input,
    Vector<double>& accumulator, const MatrixView<double>& vectors, Matrix<double>& products,
    std::span<const Index> rows, double* output, Range range, PanelMatrix<double>& panels) {
  { design.row_count() } -> std::same_as<Index>;
  { design.column_count() } -> std::same_as<Index>;
  { design.multiply(input) } -> std::same_as<Vector<double>>;
  design.multiply_transposed(vectors, products);
  { design.compute_gram(input) } -> std::same_as<Matrix<double>>;
  { design.dot_column(column, input) } -> std::same_as<double>;
  design.add_column(column, factor, accumulator);
  design.copy_column(column, output);
  design.copy_column(column, rows, output);
  design.load_rows(range, panels, column);
};

/// Aᵀ v for a single vector.
template <DesignMatrix Design>
Vector<double> multiply_transposed(const Design& design, const Vector<double>& vector) {
  Matrix<double> products;
  design.multiply_transposed(make_view(vector), products);
  return products.col(0);
}

}  // namespace regress::detail
