#pragma once

// The weighted mean and variance of each column, in time and memory linear in the data.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include "regress/data/column_scaling.hpp"
#include "regress/data/exact_columns.hpp"
#include "regress/linalg/tolerances.hpp"

namespace regress::detail {

/// Each column of [X y], in scaled units: column j times `scales(j)`, and weights times
/// `weight_scale`. All scales are powers of two.
template <Precision Real>
struct ColumnStatistics {
  Index feature_count = 0;
  WeightRange weights;
  double weight_scale = 1;
  Real total_weight{};
  Vector<double> scales;
  /// Zero after `remove_centering`. Always double-double, so that an offset costs no digits.
  Vector<DoubleDouble> means;
  Vector<Real> squares;  ///< Σ w (x - mean)².
  /// For each feature, whether it is free of rounding error. Empty if none is known to be.
  std::vector<bool> is_exact = {};

  [[nodiscard]] Index column_count() const { return scales.size(); }
  [[nodiscard]] Index target_count() const { return column_count() - feature_count; }

  /// Σ w x².
  [[nodiscard]] double get_uncentered_squares(Index j) const {
    return to_double(squares(j)) +
           to_double(total_weight) * to_double(means(j)) * to_double(means(j));
  }

  [[nodiscard]] bool is_exact_column(Index j) const {
    return j < std::ssize(is_exact) && is_exact[j];
  }

  /// A bound on the norm of the rounding error in column j, if each value has a relative error of
  /// `data_epsilon`. It uses the uncentered norm, so a timestamp counts as varying and a copy that
  /// differs only by rounding does not.
  [[nodiscard]] double get_rounding_norm(Index j, double data_epsilon) const {
    return 2 * (is_exact_column(j) ? extended_epsilon : data_epsilon) *
           std::sqrt(get_uncentered_squares(j));
  }

  /// The weighted population standard deviation.
  [[nodiscard]] double get_standard_deviation(Index j) const {
    return std::sqrt(to_double(squares(j)) / to_double(total_weight));
  }

  /// The scaling that centers the rows.
  [[nodiscard]] ColumnScaling make_scaling() const {
    ColumnScaling result(column_count(), weight_scale);
    for (Index j = 0; j < column_count(); ++j) result.set_column(j, scales(j), means(j));
    return result;
  }

  /// Takes the squares about zero instead of the means, for a model with no intercept.
  void remove_centering() {
    for (Index j = 0; j < column_count(); ++j) {
      squares(j) += static_cast<Real>(means(j) * means(j) * total_weight);
      means(j) = 0.0;
    }
  }
};

/// For each column, over the rows of positive weight, with z = x · scale - shift: max |z|, Σ w z
/// and Σ w z².
struct ColumnSums {
  Matrix<double> table;  ///< A row for each column, and one panel of padding.

  explicit ColumnSums(Index columns) : table(Matrix<double>::Zero(columns + panel_height, 3)) {}

  [[nodiscard]] double get_max_magnitude(Index j) const { return table(j, 0); }
  [[nodiscard]] double get_sum(Index j) const { return table(j, 1); }
  [[nodiscard]] double get_squares(Index j) const { return table(j, 2); }

  /// Adds `count` packed rows, whose columns start at column `first` of `scaling`.
  template <class Scalar>
  void add(const PanelMatrix<double>& block, Index count, const MatrixView<Scalar>& weights,
           const ColumnScaling& scaling, Index first) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Number = Pack<Lanes>;
      for (Index j = first; j < first + block.rows(); j += Lanes) {
        const Number scale = Number::load(scaling.get_scales() + j);
        const Number shift = Number::load(scaling.get_shifts() + j);
        Number max_magnitude = Number::load(&table(j, 0));
        Number sum{};
        Number squares{};
        const double* elements = block.get_address(j - first, 0);
        for (Index i = 0; i < count; ++i, elements += panel_height) {
          const double weight = weights.cols == 0 ? 1.0 : weights(i);
          if (weight == 0) continue;
          const Number z = Number::load(elements) * scale - shift;
          const Number weighted = z * Number::broadcast(weight * scaling.get_weight_scale());
          max_magnitude = maximum(max_magnitude, absolute_value(z));
          sum += weighted;
          accumulate_product(squares, weighted, z);
        }
        max_magnitude.store(&table(j, 0));
        (Number::load(&table(j, 1)) + sum).store(&table(j, 1));
        (Number::load(&table(j, 2)) + squares).store(&table(j, 2));
      }
    });
  }

  /// Adds a range of the columns of [X y], from the start of a panel, a strip at a time.
  template <class Scalar>
  void add(const Observations<Scalar>& rows, const ColumnScaling& scaling, Range columns) {
    constexpr Index strip_width = 64;
    PanelMatrix<double> block;
    for (Index col = columns.begin; col < columns.end; col += strip_width) {
      const Index width = std::min(strip_width, columns.end - col);
      if (width != block.rows())
        block = {width, std::min(choose_block_width<double>(width), rows.row_count())};
      for (Index row = 0; row < rows.row_count(); row += block.cols()) {
        const Observations<Scalar> part =
            rows.slice_rows(row, std::min(block.cols(), rows.row_count() - row));
        pack_rows(part, {col, col + width}, block);
        add(block, part.row_count(), part.weights, scaling, col);
      }
    }
  }
};

/// Threads partition the longer dimension of X.
template <class Scalar>
ColumnSums compute_column_sums(const Observations<Scalar>& rows, const ColumnScaling& scaling) {
  const Index size = scaling.column_count();
  const Index partition_count =
      choose_partition_count(8 * static_cast<double>(rows.row_count()) * static_cast<double>(size));
  const bool split_columns = size > rows.row_count();
  ColumnSums total(size);
  std::vector<ColumnSums> partial_sums(split_columns ? 0 : partition_count - 1, total);
  parallel_for(partition_count, [&](Index part) {
    if (split_columns)
      return total.add(rows, scaling, get_partition(size, part, partition_count, panel_height));
    const Range row_range = get_partition(rows.row_count(), part, partition_count);
    (part == 0 ? total : partial_sums[part - 1])
        .add(rows.slice_rows(row_range.begin, row_range.size()), scaling, {0, size});
  });
  for (const ColumnSums& partial_sum : partial_sums) {
    for (Index j = 0; j < size; ++j) {
      total.table(j, 0) = std::max(total.get_max_magnitude(j), partial_sum.get_max_magnitude(j));
      total.table(j, 1) += partial_sum.get_sum(j);
      total.table(j, 2) += partial_sum.get_squares(j);
    }
  }
  return total;
}

/// Σ w · scale.
template <class Scalar>
DoubleDouble sum_weights(const Observations<Scalar>& rows, double scale) {
  if (!rows.is_weighted()) return static_cast<double>(rows.row_count()) * scale;
  DoubleDouble total;
  for (Index row = 0; row < rows.row_count(); ++row) {
    const DoubleDouble highs = DoubleDouble::two_sum(total.high, rows.weights(row) * scale);
    total = {highs.high, total.low + highs.low};
  }
  return renormalize(total);
}

/// A scaling for any finite data, from one pass. Throws for a value that is not finite.
template <class Scalar>
ColumnScaling compute_column_scaling(const Observations<Scalar>& rows, const WeightRange& weights) {
  const Index size = rows.feature_count() + rows.target_count();
  const double weight_scale = compute_unit_scale(weights.max_weight);
  // With weights that sum to 1/2, no sum of finite values overflows.
  const double total = sum_weights(rows, weight_scale).high;
  const ColumnSums sums = compute_column_sums(rows, ColumnScaling(size, weight_scale / total / 2));
  ColumnScaling scaling(size, weight_scale);
  for (Index j = 0; j < size; ++j) {
    if (!std::isfinite(sums.get_sum(j))) require_finite(rows);
    const double scale = compute_unit_scale(sums.get_max_magnitude(j));
    const double mean = sums.get_sum(j) * scale * 2;
    // The mean of a constant column is rounded. Shifting by its value leaves exact zeros.
    const double extreme_value = std::copysign(sums.get_max_magnitude(j) * scale, mean);
    scaling.set_column(
        j, scale, std::abs(extreme_value - mean) < mean_rounding_tolerance ? extreme_value : mean);
  }
  return scaling;
}

/// The statistics of data of any shape, to double precision. Some weight must be positive.
template <class Scalar>
ColumnStatistics<DoubleDouble> compute_column_statistics(const Observations<Scalar>& rows) {
  const WeightRange weights = check_weights(rows);
  const ColumnScaling scaling = compute_column_scaling(rows, weights);
  const ColumnSums sums = compute_column_sums(rows, scaling);
  const Index size = scaling.column_count();
  ColumnStatistics<DoubleDouble> result{
      rows.feature_count(),       weights,
      scaling.get_weight_scale(), sum_weights(rows, scaling.get_weight_scale()),
      Vector<double>(size),       Vector<DoubleDouble>(size),
      Vector<DoubleDouble>(size), find_exact_columns(rows)};
  for (Index j = 0; j < size; ++j) {
    const double offset = sums.get_sum(j) / result.total_weight.high;
    result.scales(j) = scaling.get_scale(j);
    result.means(j) = scaling.get_shift(j) + offset;
    result.squares(j) = std::max(0.0, sums.get_squares(j) - offset * sums.get_sum(j));
  }
  return result;
}
REGRESS_PRECOMPILE_FUNCTION(compute_column_statistics);

}  // namespace regress::detail
