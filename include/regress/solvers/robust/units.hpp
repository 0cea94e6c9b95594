#pragma once

// Robust standardization, and the conversion of data and results to and from its units.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "regress/core/linear_fit.hpp"
#include "regress/data/dense_design.hpp"
#include "regress/data/gram_factorization.hpp"
#include "regress/solvers/robust/huber.hpp"

namespace regress::detail::robust {

/// A column in standardized units is value · scale - shift.
struct ColumnUnits {
  double scale = 1;  ///< A power of two, about the reciprocal of the median nonzero deviation.
  double shift = 0;
  bool is_sparse = false;  ///< Whether at least a third of the standardized values are 0.
};

/// The units only condition the problem, so the medians of a `sample` of the `rows` suffice.
template <FloatOrDouble Scalar>
ColumnUnits compute_column_units(const MatrixView<Scalar>& column, std::span<const Index> rows,
                                 std::span<const Index> sample, bool is_centered) {
  std::vector<double> values;
  values.reserve(sample.size());
  for (const Index k : sample) values.push_back(column(rows[k]));
  const double center = is_centered ? select_lower_median(values) : 0;
  for (double& value : values) value = std::abs(value - center);
  const bool is_sparse = 3 * std::erase(values, 0.0) >= sample.size();
  if (values.empty()) {
    for (const Index i : rows) {
      if (column(i) != center) values.push_back(std::abs(column(i) - center));
    }
  }
  const double spread = values.empty() ? std::abs(center) : select_lower_median(values);
  const double scale = spread > 0 ? compute_unit_scale(spread) : 1;
  return {scale, center * scale, is_sparse};
}

/// The rows of positive weight, and the units of the columns of [X y] and of √w over them.
struct Units {
  std::vector<Index> rows;
  std::vector<ColumnUnits> columns;
  double sqrt_weight_scale = 1;
  bool has_intercept = true;

  template <FloatOrDouble Scalar>
  Units(const Observations<Scalar>& data, bool fit_intercept) : has_intercept(fit_intercept) {
    constexpr Index sample_size = 127;
    rows.reserve(data.row_count());
    advise_huge_pages(rows.data(), rows.capacity());
    rows.resize(data.row_count());
    Index count = 0;
    for (Index i = 0; i < data.row_count(); ++i) {
      rows[count] = i;
      count += data.get_weight(i) > 0;
    }
    rows.resize(count);
    Random random(0);
    const std::vector<Index> sample = draw_stratified_sample(count, sample_size, random);
    for (Index j = 0; j <= data.feature_count(); ++j) {
      const auto column = j < data.feature_count() ? data.X.slice_columns(j, 1) : data.y;
      columns.push_back(compute_column_units(column, rows, sample, fit_intercept));
    }
    if (data.is_weighted()) {
      const double scale = compute_column_units(data.weights, rows, sample, false).scale;
      sqrt_weight_scale = std::ldexp(1.0, std::ilogb(scale) / 2);
    }
  }

  [[nodiscard]] Index get_first_slope() const { return has_intercept ? 1 : 0; }

  /// The standardized row [1 x] at x = 0. It is empty if there is no intercept.
  [[nodiscard]] Vector<double> get_origin() const {
    Vector<double> origin(has_intercept ? std::ssize(columns) : 0);
    for (Index j = 0; j < origin.size(); ++j) origin(j) = j == 0 ? 1 : -columns[j - 1].shift;
    return origin;
  }

  /// A scale of the standardized residuals, in the units of √w y.
  [[nodiscard]] double restore_scale(double scale) const {
    return scale / sqrt_weight_scale / columns.back().scale;
  }
};

/// The standardized X. It takes over `units.rows`.
template <FloatOrDouble Scalar>
DenseDesign<Scalar> make_design(const MatrixView<Scalar>& X, Units& units) {
  Vector<double> scales(X.cols);
  Vector<DoubleDouble> shifts(X.cols);
  for (Index j = 0; j < X.cols; ++j) {
    scales(j) = units.columns[j].scale;
    shifts(j) = units.columns[j].shift;
  }
  return {X, std::move(units.rows), std::move(scales), std::move(shifts)};
}

/// `design` must be the standardized X of `data`, and outlive the result.
template <FloatOrDouble Scalar>
Problem make_problem(const DenseDesign<Scalar>& design, const Observations<Scalar>& data,
                     const Units& units) {
  // A residual has the rounding errors of a few operations on the centered values, and unless they
  // are integers, those of the stored values. The latter count as the scale whose median residual
  // is half an ulp.
  constexpr double arithmetic_rounding = 8 * epsilon<double>;
  const auto get_rounding = [](const ColumnUnits& column, double spread, bool is_exact) {
    const double magnitude = std::abs(column.shift) + 2 * spread;
    const double ulp =
        is_exact || magnitude == 0 ? 0 : std::ldexp(epsilon<Scalar>, std::ilogb(magnitude));
    return arithmetic_rounding * spread + ulp / 2 / normal_median_magnitude;
  };
  const ColumnUnits& y = units.columns.back();
  const std::span<const Index> rows = design.get_rows();
  const Index count = design.row_count();
  Problem problem{
      make_row_blocks(design, units.has_intercept), allocate_row_values(count),
      allocate_row_values(data.is_weighted() ? count : 0),
      Vector<double>::Constant(units.get_first_slope() + data.feature_count(), arithmetic_rounding),
      get_rounding(y, 1, find_exact_columns<Scalar>({data.y, {}, data.weights})[0])};
  const std::vector<bool> is_exact = find_exact_columns(data);
  for (Index j = 0; j < data.feature_count(); ++j) {
    const ColumnUnits& column = units.columns[j];
    problem.column_rounding(units.get_first_slope() + j) =
        get_rounding(column, column.is_sparse ? 0 : 1, is_exact[j]);
  }
  // Neither loss has a gradient that depends on the size of an outlier, so clipping changes no fit.
  constexpr double max_target = 1e100;
  for (Index i = 0; i < count; ++i) {
    const double value = data.y(rows[i]) * y.scale - y.shift;
    problem.target[i] = std::clamp(value, -max_target, max_target);
  }
  for (Index i = 0; i < count && data.is_weighted(); ++i) {
    problem.sqrt_weights[i] = std::sqrt(data.get_weight(rows[i])) * units.sqrt_weight_scale;
  }
  return problem;
}

/// Converts a least-squares `factorization`, whose retained columns are those of `units`. Its
/// columns are centered on their means, so the intercept is orthogonal to them.
template <Precision Real>
LeastSquaresStart convert_least_squares(const GramFactorization<Real>& factorization,
                                        const Units& units) {
  const ColumnStatistics<Real>& statistics = factorization.columns;
  std::vector<Index> sources;  // For each column of [X y], its index in `factorization`.
  for (Index j = 0; j <= statistics.feature_count; ++j) {
    if (j == statistics.feature_count || !is_aliased(factorization.lower, j)) sources.push_back(j);
  }
  const Index first_slope = units.get_first_slope();
  const Index size = first_slope + std::ssize(sources) - 1;
  const double weight_ratio = units.sqrt_weight_scale / std::sqrt(statistics.weight_scale);
  const double intercept_norm = weight_ratio * std::sqrt(to_double(statistics.total_weight));
  auto lower = PanelMatrix<double>::zero(size + 1, size + 1);  // The last row is that of y.
  if (units.has_intercept) lower.set(0, 0, intercept_norm);
  for (Index k = 0; k < std::ssize(sources); ++k) {
    const ColumnUnits& column = units.columns[k];
    const double ratio = column.scale / statistics.scales(sources[k]);
    const DoubleDouble offset = statistics.means(sources[k]) - column.shift / ratio;
    if (units.has_intercept) lower.set(k + 1, 0, intercept_norm * ratio * offset.high);
    for (Index m = 0; m <= k; ++m) {
      const double entry = to_double(factorization.lower(sources[k], sources[m]));
      lower.set(first_slope + k, first_slope + m, weight_ratio * ratio * entry);
    }
  }
  return {solve_column_coefficients<double>(lower, size, size),
          CurvatureFactor(copy_lower_triangle<double>(lower, size))};
}

/// The model that has `coefficients` in the standardized units.
template <FloatOrDouble Scalar>
LinearFit<Scalar> restore_linear_fit(const Units& units, const Vector<double>& coefficients) {
  const Index size = std::ssize(units.columns);
  ColumnStatistics<double> statistics{.feature_count = size - 1,
                                      .weights = {},
                                      .total_weight = 1,
                                      .scales = Vector<double>(size),
                                      .means = Vector<DoubleDouble>(size),
                                      .squares = Vector<double>::Ones(size)};
  for (Index j = 0; j < size; ++j) {
    statistics.scales(j) = units.columns[j].scale;
    statistics.means(j) = units.columns[j].shift;
  }
  if (units.has_intercept) statistics.means(size - 1) += coefficients(0);
  return make_linear_fit<Scalar>(statistics, Vector<double>(coefficients.tail(size - 1)));
}

}  // namespace regress::detail::robust
