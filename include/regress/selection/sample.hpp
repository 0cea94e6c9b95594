#pragma once

// A sample is the training rows of one fit, in the form that a solver reads, together with the rows
// that it holds out. The models are `GramSample`, `RowSample` and `LossSample`.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "regress/data/shape.hpp"
#include "regress/data/standardization.hpp"
#include "regress/data/weight_range_check.hpp"
#include "regress/selection/folds.hpp"

namespace regress::detail {

/// This much working memory is allowed however small X is.
inline constexpr double small_memory_bytes = 16e6;

/// The bytes that the Gram matrices of all folds may take together: four times X in double.
inline double get_memory_budget(Index row_count, Index feature_count) {
  const double value_count = static_cast<double>(row_count) * static_cast<double>(feature_count);
  return std::max(4 * value_count * sizeof(double), small_memory_bytes);
}

/// Coefficients are those of standardized columns, divided by the target scale.
///
///   get_standardization()          From the training rows alone.
///   get_target_scale()             The scale estimate of y in the training rows. Zero if y is
///   constant. fit_unpenalized()              The coefficients that minimize the training loss.
///   make_validator<Real>(y_unit)   Tracks the mean held-out loss, divided by that of a residual of
///                                  `y_unit`, from zero coefficients. It has `reset()`,
///                                  `add(column, change)` and `compute_error(intercept_shift)`.
template <class Sample>
concept TrainingSample = requires(const Sample& sample, double y_unit) {
  { sample.get_standardization() } -> std::same_as<const Standardization<typename Sample::Scalar>&>;
  { sample.get_target_scale() } -> std::same_as<double>;
  { sample.fit_unpenalized() } -> std::same_as<Vector<double>>;
  { sample.template make_validator<double>(y_unit).compute_error(0.0) } -> std::same_as<double>;
};

/// The samples of all rows and of each fold.
template <TrainingSample Sample>
struct Samples {
  /// `source` is the `Observations` of `sample`, or the `CenteredGram` of a stream.
  template <class Source>
  Samples(Sample sample, const Source& source)
      : full(std::move(sample)), weight_check(source, full.get_standardization()) {}

  Sample full;
  WeightRangeCheck<typename Sample::Scalar> weight_check;  ///< Folds only score, so they need none.
  std::vector<Sample> folds;
  std::vector<double> fold_weights;  ///< Each fold's fraction of the held-out weight.

  /// The standard deviation of y in all rows. Held-out errors are relative to it, which keeps them
  /// in range in any units.
  [[nodiscard]] double get_y_unit() const {
    const auto& standardization = full.get_standardization();
    return standardization.get_standard_deviation(standardization.feature_count());
  }
};

/// The held-out error of any `coefficients`, which may suffer cancellation on collinear columns.
template <TrainingSample Sample>
double compute_validation_error(const Sample& sample, double y_unit,
                                const Vector<double>& coefficients, double intercept_shift) {
  auto validator = sample.template make_validator<DoubleDouble>(y_unit);
  for (Index j = 0; j < coefficients.size(); ++j) {
    if (coefficients(j) != 0) validator.add(j, coefficients(j));
  }
  return validator.compute_error(intercept_shift);
}

/// A standardization that also applies to held-out rows. An all-zero target would otherwise get the
/// largest possible scale, at which any other value overflows.
template <FloatOrDouble Scalar>
Standardization<Scalar> make_fold_standardization(ColumnStatistics<DoubleDouble> statistics,
                                                  bool fit_intercept) {
  const Index target = statistics.feature_count;
  if (statistics.get_uncentered_squares(target) == 0) statistics.scales(target) = 1;
  return {std::move(statistics), fit_intercept};
}

/// Whether there are more rows than an unpenalized fit would interpolate.
template <FloatOrDouble Scalar>
bool is_overdetermined(const Standardization<Scalar>& standardization) {
  const Index feature_count = standardization.feature_count();
  return standardization.get_columns().weights.row_count > feature_count + 1 &&
         feature_count <= max_gram_size;
}

/// The folds that choose the option named `option_name`. One row with an intercept needs none.
template <FloatOrDouble Scalar>
FoldPlan plan_selection(const Observations<Scalar>& rows, const Folds& folds, std::uint64_t seed,
                        bool fit_intercept, const char* option_name) {
  const WeightRange weights = check_weights(rows);
  if (fit_intercept && weights.row_count == 1) return {};
  const Index required_count =
      std::min<Index>(10, weights.row_count);  // One for each default fold.
  Index count = 0;
  for (Index row = 0; row < rows.row_count() && count < required_count; ++row) {
    count += rows.get_weight(row) > iterative_resolution * weights.max_weight;
  }
  if (count < required_count) {
    throw_weight_range_error(weights, ", so cross-validation would rest on ", count, " rows: give ",
                             option_name);
  }
  return plan_folds(folds, seed, rows);
}

template <FloatOrDouble Scalar>
std::vector<double> compute_fold_weights(const Observations<Scalar>& rows, const FoldPlan& plan) {
  if (plan.partition_count == 0) return {};
  std::vector<double> weights(plan.partition_count);
  const double scale = compute_unit_scale(check_weights(rows).max_weight);
  for (Index row = 0; row < rows.row_count(); ++row) {
    const Index partition = plan.partition_of_row[row];
    if (partition != FoldPlan::no_partition) weights[partition] += rows.get_weight(row) * scale;
  }
  if (plan.is_time_ordered) weights.erase(weights.begin());
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace regress::detail
