#pragma once

// The n x n system of wide data. Z is the centered, weighted X with the penalty's column factors
// applied. The slopes are Zᵀ α, where (Z Zᵀ + shift · I) α = y.

#include <algorithm>
#include <vector>

#include "regress/solvers/ridge/penalty.hpp"

namespace regress::detail::ridge {

template <class Scalar>
std::vector<Index> list_weighted_rows(const Observations<Scalar>& rows, double weight_scale) {
  std::vector<Index> indices;
  for (Index i = 0; i < rows.row_count(); ++i) {
    if (rows.get_weight(i) * weight_scale > 0) indices.push_back(i);
  }
  return indices;
}

/// The system over the rows of positive weight.
template <Precision Real>
struct DualSystem {
  std::vector<Index> row_indices;
  PanelMatrix<Real> sqrt_weights;
  PanelMatrix<Real> null_vector;  ///< q = √(w / Σ w), or zero without an intercept.
  PanelMatrix<Real> targets;      ///< Centered and weighted.
  /// The lower triangle of Z Zᵀ + c q qᵀ. Centering makes Z Zᵀ singular along q. The solution is
  /// orthogonal to q, so it does not depend on c.
  PanelMatrix<Real> gram;
  double null_eigenvalue = 0;  ///< c, which has the magnitude of the other eigenvalues.

  template <class Scalar>
  DualSystem(const Observations<Scalar>& rows, const Penalty<Scalar>& penalty)
      : row_indices(list_weighted_rows(rows, penalty.get_columns().weight_scale)),
        sqrt_weights(PanelMatrix<Real>::zero(size(), 1)),
        null_vector(sqrt_weights),
        targets(size(), rows.target_count()) {
    const ColumnStatistics<DoubleDouble>& columns = penalty.get_columns();
    for (Index i = 0; i < size(); ++i) {
      const double weight = rows.get_weight(row_indices[i]) * columns.weight_scale;
      sqrt_weights.set(i, 0, square_root(Real(weight)));
    }
    gram = compute_gram<Real>(size(), rows.feature_count(), [&](Range range, auto& block) {
      load_columns(rows.X.slice_columns(range.begin, range.size()), range.begin, penalty, block);
    });
    load_columns(rows.y, rows.feature_count(), penalty, targets);
    if (!penalty.has_intercept()) return;

    for (Index i = 0; i < size(); ++i) {
      const double sqrt_weight = to_double(sqrt_weights(i, 0));
      null_eigenvalue += to_double(gram(i, i)) / sqrt_weight / sqrt_weight;
    }
    null_eigenvalue *= columns.total_weight.high / static_cast<double>(size() * size());
    const Real norm = square_root(static_cast<Real>(columns.total_weight));
    auto scaled = PanelMatrix<Real>::zero(size(), 1);
    for (Index i = 0; i < size(); ++i) {
      null_vector.set(i, 0, sqrt_weights(i, 0) / norm);
      scaled.set(i, 0, null_vector(i, 0) * null_eigenvalue);
    }
    add_product(gram, scaled, null_vector, {{0, size()}, {0, size()}, {0, 1}, true});
  }

  [[nodiscard]] Index size() const { return std::ssize(row_indices); }

  [[nodiscard]] Vector<double> get_gram_diagonal() const {
    return Vector<double>::NullaryExpr(size(), [&](Index i) { return to_double(gram(i, i)); });
  }

  /// The targets as rows, repeated `count` times.
  [[nodiscard]] PanelMatrix<Real> repeat_targets(Index count) const {
    auto repeated = PanelMatrix<Real>::zero(count * targets.cols(), size());
    for (Index k = 0; k < repeated.rows(); ++k) {
      const Index t = k % targets.cols();
      for (Index i = 0; i < size(); ++i) repeated.set(k, i, targets(i, t));
    }
    return repeated;
  }

  /// (I - q qᵀ) S.
  [[nodiscard]] PanelMatrix<Real> project_out_null_vector(PanelMatrix<Real> basis) const {
    auto projections = PanelMatrix<Real>::zero(1, size());
    add_product<RightOperand::plain>(projections, transpose(null_vector), basis,
                                     {{0, 1}, {0, size()}, {0, size()}});
    add_product(basis, null_vector, transpose(projections),
                {{0, size()}, {0, size()}, {0, 1}, false, true});
    return basis;
  }

  /// Writes Zᵀ α, in scaled units, to `outputs[k]` for each α = `solutions[k]`.
  template <class Scalar>
  void compute_slopes(const Observations<Scalar>& rows, const Penalty<Scalar>& penalty,
                      const std::vector<Vector<Real>>& solutions,
                      const std::vector<double*>& outputs) const {
    constexpr Index strip_width = 96;
    const ColumnStatistics<DoubleDouble>& columns = penalty.get_columns();
    const Index count = std::ssize(solutions);
    auto weighted = PanelMatrix<Real>::zero(count, size());
    for (Index k = 0; k < count; ++k) {
      for (Index i = 0; i < size(); ++i) weighted.set(k, i, solutions[k](i) * sqrt_weights(i, 0));
    }
    const double operation_count = static_cast<double>(size() * rows.feature_count()) *
                                   static_cast<double>(count + panel_height);
    parallel_for_ranges(rows.feature_count(), operation_count, strip_width, [&](Range range) {
      PanelMatrix<Real> block(strip_width + 1, size());  // `ColumnScaling` appends a constant.
      PanelMatrix<Real> slopes(strip_width, count);
      for (Index first = range.begin; first < range.end; first += strip_width) {
        const Index width = std::min(strip_width, range.end - first);
        const MatrixView<Scalar> strip = rows.X.slice_columns(first, width).transpose();
        if (size() == rows.row_count()) {
          pack_panels(strip, block);
        } else {
          block.set_zero();
          for (Index j = 0; j < width; ++j) {
            for (Index i = 0; i < size(); ++i) block.set(j, i, strip(j, row_indices[i]));
          }
        }
        ColumnScaling scaling(width, 1);
        for (Index j = 0; j < width; ++j) {
          scaling.set_column(j, columns.scales(first + j), columns.means(first + j));
        }
        scaling.transform_block(MatrixView<Scalar>{}, size(), block);
        slopes.set_zero();
        add_product(slopes, block, weighted, {{0, width}, {0, count}, {0, size()}});
        for (Index j = 0; j < width; ++j) {
          const double factor = penalty.get_column_factor(first + j);
          for (Index k = 0; k < count; ++k) {
            outputs[k][first + j] = to_double(slopes(j, k)) * factor * factor;
          }
        }
      }
    });
  }

 private:
  /// Writes the columns of [Z y] from index `first` on to `block`, from their raw `values`.
  template <class Scalar>
  void load_columns(const MatrixView<Scalar>& values, Index first, const Penalty<Scalar>& penalty,
                    PanelMatrix<Real>& block) const {
    if (size() == values.rows) {
      pack_panels(values, block);
    } else {
      for (Index j = 0; j < values.cols; ++j) {
        for (Index i = 0; i < size(); ++i) block.set(i, j, values(row_indices[i], j));
      }
    }
    const ColumnStatistics<DoubleDouble>& columns = penalty.get_columns();
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index j = first; j < first + values.cols; ++j) {
        const PanelColumn<double> column{block.get_address(0, j - first), block.panel_stride()};
        center_column<Real, Lanes, double>(
            {column.data, column.stride},
            {sqrt_weights.get_address(0, 0), sqrt_weights.panel_stride()}, block.rows(),
            columns.scales(j), columns.means(j),
            j < columns.feature_count ? penalty.get_column_factor(j) : 1, column);
      }
    });
  }
};

}  // namespace regress::detail::ridge
