#pragma once

// The saved fields of `FitReport`, column statistics, Gram matrices and their factorizations.

#include <cmath>
#include <vector>

#include "regress/core/fit_report.hpp"
#include "regress/data/gram_factorization.hpp"
#include "regress/io/json/archive.hpp"

namespace regress::detail::json {

// Column scaling keeps valid sums far inside these bounds, within which products cannot overflow.
inline constexpr NumberConstraint scaled_value{[](double x) { return std::abs(x) <= 1e75; },
                                               "within 1e75"};
inline constexpr NumberConstraint scaled_sum{[](double x) { return std::abs(x) <= 1e200; },
                                             "within 1e200"};
inline constexpr NumberConstraint scaled_weight{[](double x) { return x >= 1e-150 && x <= 1e40; },
                                                "from 1e-150 to 1e40"};

/// Version 1 did not record the solver.
inline void serialize_report(Archive& archive, FitReport& report) {
  if (archive.get_version() < 2) {
    report.solver = "unknown";
    return;
  }
  archive.transfer_object("report", [&](Archive& fields) {
    fields.transfer_field("solver", report.solver);
    fields.transfer_field("iteration_count", report.iteration_count, count_range);
    fields.transfer_field("converged", report.converged);
  });
}

/// Every field but `squares`, for [X y] with one target.
template <class Real>
void serialize_means(Archive& archive, ColumnStatistics<Real>& columns) {
  archive.transfer_field("rows", columns.weights.row_count, count_range);
  if (columns.weights.row_count == 0)
    archive.throw_field_error("rows", "is 0: it must be positive");
  archive.transfer_field("lightest_weight", columns.weights.min_weight, non_negative);
  archive.transfer_field("heaviest_weight", columns.weights.max_weight, non_negative);
  archive.transfer_field("log_weight_sum", columns.weights.log_sum);
  archive.transfer_field("weight_scale", columns.weight_scale, power_of_two);
  archive.transfer_field("total_weight", columns.total_weight, scaled_weight);
  columns.feature_count =
      archive.transfer_nonempty_list("scales", columns.scales, power_of_two) - 1;
  archive.transfer_list("means", columns.means, columns.column_count(), scaled_value);
  if (archive.get_version() < 2) return;
  std::vector<int> is_exact(columns.is_exact.begin(), columns.is_exact.end());
  archive.transfer_optional_list("is_exact", is_exact, columns.feature_count, unit_interval);
  columns.is_exact.assign(is_exact.begin(), is_exact.end());
}

template <class Real>
void serialize(Archive& archive, ColumnStatistics<Real>& columns) {
  serialize_means(archive, columns);
  archive.transfer_list("squares", columns.squares, columns.column_count(), non_negative);
}

/// The lower triangle of a square matrix, in row-major order.
template <class Real>
void serialize_triangle(Archive& archive, const char* key, PanelMatrix<Real>& matrix, Index size) {
  const Index length = size * (size + 1) / 2;
  check_value_count(length);
  Vector<Real> values(archive.is_loading() ? 0 : length);
  for (Index i = 0, index = 0; index < values.size(); ++i) {
    for (Index j = 0; j <= i; ++j) values(index++) = matrix(i, j);
  }
  archive.transfer_list(key, values, length, scaled_sum);
  matrix = PanelMatrix<Real>::zero(size, size);
  for (Index i = 0, index = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) matrix.set(i, j, values(index++));
  }
}

template <class Real>
void check_feature_count(const Archive& archive, const ColumnStatistics<Real>& columns,
                         Index feature_count) {
  if (columns.feature_count == feature_count) return;
  archive.throw_field_error("scales", "has ", columns.column_count(), " values: it must have ",
                            feature_count + 1);
}

inline void serialize(Archive& archive, CenteredGram<DoubleDouble>& gram, Index feature_count) {
  ColumnStatistics<DoubleDouble>& columns = gram.columns;
  serialize_means(archive, columns);
  check_feature_count(archive, columns, feature_count);
  serialize_triangle(archive, "products", gram.products, columns.column_count());
  columns.squares.resize(columns.column_count());
  for (Index j = 0; j < columns.column_count(); ++j) {
    const DoubleDouble squares = gram.products(j, j);
    columns.squares(j) = squares.high < 0 ? DoubleDouble{} : squares;
  }
}

/// Returns the rank.
template <class Real>
Index serialize(Archive& archive, GramFactorization<Real>& factorization) {
  serialize(archive, factorization.columns);
  serialize_triangle(archive, "lower", factorization.lower, factorization.columns.column_count());
  if (archive.is_loading()) factorization.residual_squares.resize(1);
  archive.transfer_field("residual_squares", factorization.residual_squares(0), non_negative);
  Index rank = 0;
  for (Index j = 0; j < factorization.columns.feature_count; ++j) {
    rank += is_aliased(factorization.lower, j) ? 0 : 1;
  }
  if (rank > factorization.columns.weights.row_count)
    archive.throw_field_error("rows", "is below the rank, ", rank);
  return rank;
}

/// The factorization of [X y] for one target y of several.
template <class Real>
GramFactorization<Real> extract_target(const GramFactorization<Real>& multiple, Index target) {
  const Index feature_count = multiple.columns.feature_count;
  GramFactorization<Real> single{multiple.columns, multiple.lower,
                                 multiple.residual_squares.segment(target, 1)};
  const auto select_target = [&](auto& values) {
    values(feature_count) = values(feature_count + target);
    values = values.head(feature_count + 1).eval();
  };
  select_target(single.columns.scales);
  select_target(single.columns.means);
  select_target(single.columns.squares);
  for (Index j = 0; j < feature_count; ++j)
    single.lower.set(feature_count, j, multiple.lower(feature_count + target, j));
  single.lower.truncate(feature_count + 1, feature_count + 1);
  return single;
}

}  // namespace regress::detail::json
