#pragma once

// A `TrainingSample` for the squared loss that holds Gram matrices instead of rows.

#include <algorithm>
#include <utility>
#include <vector>

#include "regress/data/gram_factorization.hpp"
#include "regress/data/shape.hpp"
#include "regress/kernels/vector_operations.hpp"
#include "regress/selection/partition_grams.hpp"
#include "regress/selection/sample.hpp"

namespace regress::detail {

/// The held-out mean square of y - Zβ, from the second moments of [Z y].
template <Precision Real>
class GramValidator {
 public:
  explicit GramValidator(Matrix<Real> moments) : moments_(std::move(moments)) { reset(); }

  void reset() {
    correlations_ = moments_.col(moments_.cols() - 1);
    error_ = correlations_(correlations_.size() - 1);
  }

  void add(Index column, const DoubleDouble& exact_change) {
    const auto change = static_cast<Real>(exact_change);
    error_ += change * (change * moments_(column, column) - correlations_(column) * 2.0);
    subtract_multiple(correlations_.data(), change, &moments_(0, column), correlations_.size());
  }

  /// The squared loss never shifts the intercept.
  [[nodiscard]] double compute_error(double /*intercept_shift*/) const {
    return std::max(0.0, to_double(error_));
  }

 private:
  Matrix<Real> moments_;
  Vector<Real> correlations_;
  Real error_{};
};

template <FloatOrDouble ScalarType>
class GramSample {
 public:
  using Scalar = ScalarType;

  GramSample(CenteredGram<DoubleDouble> training, bool fit_intercept,
             CenteredGram<DoubleDouble> validation = {})
      : standardization_(make_fold_standardization<Scalar>(training.columns, fit_intercept)),
        training_(std::move(training)),
        validation_(std::move(validation)) {}

  [[nodiscard]] const Standardization<Scalar>& get_standardization() const {
    return standardization_;
  }
  [[nodiscard]] double get_target_scale() const {
    return standardization_.get_standard_deviation(standardization_.feature_count());
  }

  /// The Gram matrix of the standardized training [Z y].
  template <Precision Real>
  [[nodiscard]] Matrix<Real> compute_gram() const {
    return compute_moments<Real>(training_, standardization_.get_factors());
  }

  /// Zᵀy.
  [[nodiscard]] Vector<double> compute_target_correlations() const {
    const Index y = standardization_.feature_count();
    return compute_moments<double>(training_, standardization_.get_factors(), y).col(0).head(y);
  }

  [[nodiscard]] Vector<double> fit_unpenalized() const {
    const Index y = standardization_.feature_count();
    const Vector<double>& factors = standardization_.get_factors();
    const auto factorization =
        factorize_gram(training_, standardization_.has_intercept(), epsilon<Scalar>);
    const auto slopes = solve_column_coefficients<DoubleDouble>(factorization.lower, y, y);
    return Vector<double>::NullaryExpr(
        y, [&](Index j) { return factors(j) == 0 ? 0 : slopes(j).high * factors(y) / factors(j); });
  }

  template <Precision Real>
  [[nodiscard]] GramValidator<Real> make_validator(double y_unit) const {
    const Index y = standardization_.feature_count();
    Vector<double> factors = standardization_.get_factors() * (get_target_scale() / y_unit);
    factors(y) = 1 / (y_unit * standardization_.get_columns().scales(y));
    return GramValidator<Real>(compute_moments<Real>(validation_, factors));
  }

 private:
  /// The columns from `first_column` on of Σ w z zᵀ / Σ w over the rows of `gram`, where z is
  /// `factors` times a row that is scaled and centered as the training rows are.
  template <Precision Real>
  [[nodiscard]] Matrix<Real> compute_moments(const CenteredGram<DoubleDouble>& gram,
                                             const Vector<double>& factors,
                                             Index first_column = 0) const {
    const ColumnStatistics<DoubleDouble>& training = standardization_.get_columns();
    const Index size = gram.columns.column_count();
    Vector<double> multipliers = Vector<double>::Zero(size);
    Vector<Real> offsets = Vector<Real>::Zero(size);
    for (Index j = 0; j < size; ++j) {
      if (factors(j) == 0) continue;
      // The scale of an all-zero column is arbitrary, so the ratio may overflow.
      const bool is_zero = gram.columns.get_uncentered_squares(j) == 0;
      const double ratio = is_zero ? 0 : training.scales(j) / gram.columns.scales(j);
      multipliers(j) = ratio * factors(j);
      offsets(j) =
          static_cast<Real>((gram.columns.means(j) * ratio - training.means(j)) * factors(j));
    }
    const auto inverse_weight = static_cast<Real>(DoubleDouble(1.0) / gram.columns.total_weight);
    Matrix<Real> moments(size, size - first_column);
    for (Index i = first_column; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Real covariance = static_cast<Real>(gram.products(i, j)) * inverse_weight;
        const Real moment = covariance * multipliers(i) * multipliers(j) + offsets(i) * offsets(j);
        moments(j, i - first_column) = moment;
        if (j >= first_column) moments(i, j - first_column) = moment;
      }
    }
    return moments;
  }

  Standardization<Scalar> standardization_;
  CenteredGram<DoubleDouble> training_;
  CenteredGram<DoubleDouble> validation_;
};

/// Whether to use `GramSample` instead of `RowSample`. A small Gram matrix is used even on wide
/// data, since only it has a double-double solver.
template <FloatOrDouble Scalar>
bool prefers_gram_samples(const Observations<Scalar>& rows, const FoldPlan& plan) {
  constexpr Index small_feature_count = 128;
  const Index row_count = check_weights(rows).row_count;
  const auto p = static_cast<double>(rows.feature_count());
  if (is_wide(row_count, rows.feature_count()) && p > small_feature_count) return false;
  // A fold holds a training and a validation matrix, each in double-double and in double.
  const double value_count = 6 * static_cast<double>(plan.partition_count) * p * p;
  return value_count * sizeof(double) <= get_memory_budget(row_count, rows.feature_count());
}

/// A fold's training matrix merges the partitions before its own with those after. Nothing is
/// subtracted, so the held-out rows do not affect it even through rounding.
template <FloatOrDouble Scalar>
Samples<GramSample<Scalar>> make_gram_samples(const Observations<Scalar>& rows,
                                              const FoldPlan& plan, bool fit_intercept) {
  if (plan.partition_count == 0) return {{compute_selection_gram(rows), fit_intercept}, rows};
  std::vector<CenteredGram<DoubleDouble>> partitions = compute_partition_grams(rows, plan);
  std::vector<CenteredGram<DoubleDouble>> suffixes(plan.partition_count);
  for (Index k = plan.partition_count - 1; k > 0 && !plan.is_time_ordered; --k) {
    suffixes[k - 1] = merge_optional_grams(partitions[k], suffixes[k]);
  }
  std::vector<GramSample<Scalar>> folds;
  folds.reserve(plan.fold_count());
  CenteredGram<DoubleDouble> prefix;
  for (Index k = 0; k < plan.partition_count; ++k) {
    CenteredGram<DoubleDouble> training = merge_optional_grams(prefix, std::move(suffixes[k]));
    prefix = merge_optional_grams(std::move(prefix), partitions[k]);
    if (k >= plan.get_validation_partition(0)) {
      folds.emplace_back(std::move(training), fit_intercept, std::move(partitions[k]));
    }
  }
  Samples<GramSample<Scalar>> samples({std::move(prefix), fit_intercept}, rows);
  samples.folds = std::move(folds);
  samples.fold_weights = compute_fold_weights(rows, plan);
  return samples;
}

/// The sample of a stream, which has no folds.
template <FloatOrDouble Scalar>
Samples<GramSample<Scalar>> make_gram_samples(const CenteredGram<DoubleDouble>& gram,
                                              bool fit_intercept) {
  return {{gram, fit_intercept}, gram};
}

}  // namespace regress::detail
