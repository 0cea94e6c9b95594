#pragma once

// The change of variables that makes quantile regression well conditioned, and its inverse.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <variant>
#include <vector>

#include "regress/data/dense_design.hpp"
#include "regress/linalg/triangular.hpp"
#include "regress/solvers/quantile/row_passes.hpp"
#include "regress/solvers/quantile/simplex.hpp"
#include "regress/solvers/robust/rank.hpp"

namespace regress::detail::quantile {

/// Each column of [X y] is multiplied by a power of two, and centered on one of its own central
/// values, which no outlier affects. If X is ill conditioned or has aliased columns, its rows are
/// also multiplied by L⁻ᵀ in double-double, where L is the Cholesky factor of least squares.
template <FloatOrDouble Scalar>
class Coordinates {
 public:
  /// Validates the data, which must outlive this object.
  Coordinates(const Observations<Scalar>& data, bool fit_intercept)
      : data_(data), fit_intercept_(fit_intercept) {
    columns_.weights = check_weights(data);
    rows_.reserve(columns_.weights.row_count);
    advise_huge_pages(rows_.data(), rows_.capacity());
    for (Index i = 0; i < data.row_count(); ++i) {
      if (data.get_weight(i) > 0) rows_.push_back(i);
    }
    // Positive weights do not change the rank.
    Vector<Scalar> indicators;
    Observations<Scalar> unweighted{data.X, data.y, {}};
    if (row_count() < data.row_count()) {
      indicators = make_indicator_weights(data);
      unweighted.weights = make_view(indicators);
    }
    const auto [least_squares, outlier_row] = robust::determine_rank(unweighted, fit_intercept);
    if (outlier_row) {
      throw_error("row ", *outlier_row, " of X is so large that its rounding error makes ",
                  "independent columns collinear: remove the row, give it weight 0, or use Robust");
    }
    aliased_ = least_squares.aliased;
    for (Index j = 0; j < data.feature_count(); ++j) {
      if (!std::ranges::binary_search(aliased_, j)) retained_.push_back(j);
    }
    columns_.feature_count = data.feature_count();
    columns_.scales = Vector<double>::Ones(data.feature_count() + 1);
    columns_.means.resize(data.feature_count() + 1);
    std::visit([&](const auto& factorization) { set_scales(factorization); },
               *least_squares.factorization);
    set_target_scale();
    if (fit_intercept) set_centers();
  }

  [[nodiscard]] Index row_count() const { return std::ssize(rows_); }
  [[nodiscard]] const std::vector<Index>& get_aliased() const { return aliased_; }
  [[nodiscard]] const WeightRange& get_weight_range() const { return columns_.weights; }
  [[nodiscard]] bool is_orthogonalized() const { return is_orthogonalized_; }

  /// The transformed X, read in place. It requires `!is_orthogonalized()`.
  [[nodiscard]] DenseDesign<Scalar> make_design() const { return {data_.X, rows_, columns_}; }

  /// The transformed X. It requires `is_orthogonalized()`.
  [[nodiscard]] Matrix<double> compute_orthogonalized_columns() const {
    constexpr Index max_block_rows = 64;
    const Index rank = std::ssize(retained_);
    auto result = allocate_large_matrix<Matrix<double>>(row_count(), rank);
    const double cost = estimate_gram_cost<DoubleDouble>(rank) * static_cast<double>(row_count());
    parallel_for_ranges(row_count(), cost, max_block_rows, [&](Range range) {
      auto block = PanelMatrix<DoubleDouble>::zero(max_block_rows, rank);
      for (Index first = range.begin; first < range.end; first += max_block_rows) {
        const Index count = std::min(max_block_rows, range.end - first);
        for (Index k = 0; k < rank; ++k) {
          for (Index i = 0; i < count; ++i) block.set(i, k, get_centered(first + i, retained_[k]));
        }
        solve_lower_rows(block, lower_, {0, count});
        for (Index k = 0; k < rank; ++k) {
          for (Index i = 0; i < count; ++i) result(first + i, k) = block(i, k).high;
        }
      }
    });
    return result;
  }

  /// The positive weights, scaled so that the largest is near 1.
  [[nodiscard]] Vector<double> copy_weights() const {
    const double scale = compute_unit_scale(columns_.weights.max_weight);
    return generate_values(row_count(), [&](Index i) {
      return std::max(data_.get_weight(rows_[i]) * scale, std::numeric_limits<double>::min());
    });
  }

  /// The center of the scaled y: its quantile or its median in a sample, whichever is nearer 0.
  [[nodiscard]] double estimate_target_center(const PinballLoss& loss) const {
    if (!fit_intercept_) return 0;
    const Vector<double> values = sample_target();
    // Subtracting an outlier would cancel the digits of the rows that determine the fit.
    const double median = select_lower_median({values.begin(), values.end()});
    const double quantile =
        loss.find_optimal_constant(values, Vector<double>::Ones(values.size()), HUGE_VAL);
    return std::abs(quantile) < std::abs(median) ? quantile : median;
  }

  [[nodiscard]] Vector<double> copy_target(double center) const {
    return generate_values(row_count(), [&](Index i) { return get_scaled_target(i) - center; });
  }

  /// The model through the basis rows of `vertex`, in the units of the data. Iterative refinement
  /// with residuals in double-double makes it independent of the rounding of the transformation.
  [[nodiscard]] LinearFit<Scalar> interpolate(const Vertex& vertex, double target_center) const {
    constexpr int refinement_count = 4;  // Each gains at least eight digits.
    const Index size = std::ssize(vertex.basis);
    const Index rank = std::ssize(retained_);
    const Index y = data_.feature_count();
    Matrix<DoubleDouble> terms = Matrix<DoubleDouble>::Constant(size, size, 1.0);
    Vector<DoubleDouble> target(size);
    for (Index i = 0; i < size; ++i) {
      target(i) = DoubleDouble::two_sum(get_scaled_target(vertex.basis[i]), -target_center);
      for (Index k = 0; k < rank; ++k) {
        terms(size - rank + k, i) = get_centered(vertex.basis[i], retained_[k]);
      }
    }
    Vector<DoubleDouble> coefficients(size);
    for (int pass = 0; pass < refinement_count; ++pass) {
      Vector<double> excess(size);
      for (Index i = 0; i < size; ++i) {
        excess(i) = (dot_product(&terms(0, i), coefficients.data(), size) - target(i)).high;
      }
      Vector<double> step = Vector<double>::Zero(size);
      subtract_product(step, vertex.inverse, excess);
      Vector<DoubleDouble> correction = step.cast<DoubleDouble>();
      if (is_orthogonalized_) solve_upper(lower_, correction.data() + size - rank, rank);
      coefficients += correction;
    }

    // The statistics that choose the form of the predictor are those of the basis rows.
    ColumnStatistics<DoubleDouble> columns = columns_;
    const double target_magnitude = estimate_typical_magnitude(target.cast<double>());
    columns.total_weight = 1.0;
    columns.squares.resize(y + 1);
    columns.squares(y) = target_magnitude * target_magnitude;
    // A term of the size of the rounding error of the refinement is exactly zero.
    const double min_term = extended_cancellation_limit * target_magnitude;
    const DoubleDouble offset = fit_intercept_ ? coefficients(0) + target_center : 0.0;
    columns.means(y) = std::abs(offset.high) > min_term ? offset : 0.0;
    Vector<DoubleDouble> slopes(y);
    for (Index k = 0; k < rank; ++k) {
      const Vector<double> values = terms.row(size - rank + k).cast<double>();
      const double magnitude = estimate_typical_magnitude(values);
      const DoubleDouble slope = coefficients(size - rank + k);
      const double max_term = std::abs(slope.high) * values.cwiseAbs().maxCoeff();
      columns.squares(retained_[k]) = magnitude * magnitude;
      if (max_term > min_term) slopes(retained_[k]) = slope;
    }
    return make_linear_fit<Scalar>(columns, slopes);
  }

 private:
  /// A row index counts the rows of positive weight.
  [[nodiscard]] double get_scaled_target(Index row) const {
    return data_.y(rows_[row]) * columns_.scales(data_.feature_count());
  }

  /// A sample of the scaled y.
  [[nodiscard]] Vector<double> sample_target() const {
    const std::vector<Index> probes = choose_probe_indices(row_count());
    Vector<double> values(probes.size());
    for (Index k = 0; const Index row : probes) values(k++) = get_scaled_target(row);
    return values;
  }

  [[nodiscard]] DoubleDouble get_centered(Index row, Index column) const {
    return DoubleDouble::two_sum(data_.X(rows_[row], column) * columns_.scales(column),
                                 -columns_.means(column).high);
  }

  /// A factorization in double implies that X is well conditioned and that no column is aliased.
  void set_scales(const GramFactorization<double>& factorization) {
    for (const Index j : retained_) {
      columns_.scales(j) = factorization.columns.scales(j) *
                           compute_unit_scale(factorization.columns.get_standard_deviation(j));
    }
  }

  /// The kept columns of the factorization are the retained features, in order. L is divided by √n,
  /// so that the transformed columns have variance 1.
  void set_scales(const GramFactorization<DoubleDouble>& factorization) {
    is_orthogonalized_ = true;
    std::vector<Index> kept;
    for (Index j = 0; j < factorization.columns.feature_count; ++j) {
      if (!is_aliased(factorization.lower, j)) kept.push_back(j);
    }
    const double factor = 1 / std::sqrt(factorization.columns.total_weight.high);
    lower_ = PanelMatrix<DoubleDouble>::zero(std::ssize(kept), std::ssize(kept));
    for (Index i = 0; i < std::ssize(kept); ++i) {
      columns_.scales(retained_[i]) = factorization.columns.scales(kept[i]);
      for (Index k = 0; k <= i; ++k) {
        lower_.set(i, k, factorization.lower(kept[i], kept[k]) * factor);
      }
    }
  }

  /// Keeps both the largest and the typical magnitude of y far from overflow and underflow.
  void set_target_scale() {
    double max_magnitude = 0;
    for (const Index row : rows_) {
      max_magnitude = std::max<double>(max_magnitude, std::abs(data_.y(row)));
    }
    const double typical = estimate_typical_magnitude(sample_target());
    const double magnitude =
        typical > 0 ? std::sqrt(max_magnitude) * std::sqrt(typical) : max_magnitude;
    if (magnitude > 0) columns_.scales(data_.feature_count()) = compute_unit_scale(magnitude);
  }

  void set_centers() {
    const std::vector<Index> probes = choose_probe_indices(row_count());
    for (const Index j : retained_) {
      std::vector<double> values;
      for (const Index row : probes) values.push_back(data_.X(rows_[row], j));
      columns_.means(j) = select_lower_median(std::move(values)) * columns_.scales(j);
    }
  }

  Observations<Scalar> data_;
  bool fit_intercept_;
  bool is_orthogonalized_ = false;
  std::vector<Index> rows_;  // Those of positive weight.
  std::vector<Index> aliased_;
  std::vector<Index> retained_;
  ColumnStatistics<DoubleDouble> columns_;  // Its `means` are the centers.
  PanelMatrix<DoubleDouble> lower_;
};

}  // namespace regress::detail::quantile
