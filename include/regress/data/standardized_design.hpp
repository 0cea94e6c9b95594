#pragma once

// A lazily standardized view of a `DesignMatrix`.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "regress/data/dense_design.hpp"
#include "regress/data/design_matrix.hpp"
#include "regress/data/standardization.hpp"

namespace regress::detail {

/// Z = diag(row_factors) · A · diag(column_factors), for a centered `Base` matrix A. With the
/// reciprocal standard deviations as column factors, and the square roots of weights that sum to 1
/// as row factors, each column has norm 1. A constant column has the factor 0.
template <DesignMatrix Base>
class StandardizedDesign {
 public:
  StandardizedDesign(Base base, Vector<double> row_factors, Vector<double> column_factors)
      : base_(std::move(base)),
        row_factors_(std::move(row_factors)),
        column_factors_(std::move(column_factors)) {}

  [[nodiscard]] Index row_count() const { return base_.row_count(); }
  [[nodiscard]] Index column_count() const { return base_.column_count(); }

  void copy_column(Index column, double* output) const {
    base_.copy_column(column, output);
    auto values = Vector<double>::Map(output, row_count());
    values = (values * column_factors_(column)).cwiseProduct(row_factors_);
  }

  void copy_column(Index column, std::span<const Index> rows, double* output) const {
    base_.copy_column(column, rows, output);
    const double factor = column_factors_(column);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      output[k] = output[k] * factor * row_factors_(rows[k]);
    }
  }

  [[nodiscard]] double dot_column(Index column, const Vector<double>& vector) const {
    return base_.dot_column(column, vector.cwiseProduct(row_factors_)) * column_factors_(column);
  }

  void add_column(Index column, double factor, Vector<double>& accumulator) const {
    Vector<double> values(row_count());
    base_.copy_column(column, values.data());
    accumulator += (values * column_factors_(column)).cwiseProduct(row_factors_) * factor;
  }

  [[nodiscard]] Vector<double> multiply(const Vector<double>& coefficients) const {
    return base_.multiply(coefficients.cwiseProduct(column_factors_)).cwiseProduct(row_factors_);
  }

  void multiply_transposed(const MatrixView<double>& vectors, Matrix<double>& products) const {
    const Matrix<double> scaled = row_factors_.asDiagonal() * vectors.as_eigen();
    base_.multiply_transposed(make_view(scaled), products);
    products.array().colwise() *= column_factors_.array();
  }

  [[nodiscard]] Matrix<double> compute_gram(const Vector<double>& weights) const {
    Matrix<double> gram = base_.compute_gram(weights.cwiseProduct(row_factors_.cwiseAbs2()));
    for (Index j = 0; j < gram.cols(); ++j) {
      gram.col(j) = (gram.col(j) * column_factors_(j)).cwiseProduct(column_factors_);
    }
    return gram;
  }

  void load_rows(Range range, PanelMatrix<double>& panels, Index first_column) const {
    base_.load_rows(range, panels, first_column);
    for (Index row = 0; row < range.size(); row += panel_height) {
      const Index height = std::min(panel_height, range.size() - row);
      const double* row_factors = row_factors_.data() + range.begin + row;
      for (Index j = 0; j < column_count(); ++j) {
        double* values = panels.get_address(row, first_column + j);
        for (Index i = 0; i < height; ++i) values[i] *= column_factors_(j) * row_factors[i];
      }
    }
  }

 private:
  Base base_;
  Vector<double> row_factors_;
  Vector<double> column_factors_;
};

/// The ascending `rows` of a dense X in the units of `standardization`, times `row_factors`.
template <FloatOrDouble Scalar>
StandardizedDesign<DenseDesign<Scalar>> make_standardized_design(
    const MatrixView<Scalar>& X, std::vector<Index> rows, Vector<double> row_factors,
    const Standardization<Scalar>& standardization) {
  return {{X, std::move(rows), standardization.get_columns()},
          std::move(row_factors),
          standardization.get_factors().head(X.cols)};
}

}  // namespace regress::detail
