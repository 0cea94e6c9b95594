#pragma once

// The ridge penalty in the scaled units of `ColumnStatistics`.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "regress/data/standardization.hpp"
#include "regress/data/weight_policy.hpp"

namespace regress::detail::ridge {

/// The penalized system is singular to working precision.
struct SingularSystem : InvalidInput {
  using InvalidInput::InvalidInput;
};

[[noreturn]] inline void throw_singular_system(double lambda, const WeightRange& weights) {
  if (is_graded<double>(weights)) {
    throw_error<SingularSystem>("weights range from ", weights.min_weight, " to ",
                                weights.max_weight, ", and lambda ", lambda,
                                " is below the rounding error of the rows of high weight: increase "
                                "lambda, or narrow the range of the weights");
  }
  throw_error<SingularSystem>(
      "lambda is ", lambda,
      ": it is below the rounding error of linearly dependent or badly scaled columns or rows. "
      "Increase lambda, set standardize, or use lambda 0 for least squares");
}

/// λ βᵀ D β = λ Σ (dⱼ βⱼ)², where dⱼ is the standard deviation of column j, or 1 without
/// `standardize`.
template <FloatOrDouble Scalar>
class Penalty {
 public:
  Penalty(ColumnStatistics<DoubleDouble> columns, bool fit_intercept, bool standardize)
      : standardization_(std::move(columns), fit_intercept), multipliers_(feature_count()) {
    for (Index j = 0; j < feature_count(); ++j) {
      const double deviation = standardization_.get_standard_deviation(j);
      multipliers_(j) = standardize || standardization_.is_constant(j) ? deviation : 1;
      if (is_active(j)) unit_ = std::min(unit_, multipliers_(j) / deviation);
    }
  }

  /// The same dⱼ, in the scaled units of other statistics.
  [[nodiscard]] Penalty rebind_columns(ColumnStatistics<DoubleDouble> columns) const {
    Penalty result = *this;
    result.standardization_ = Standardization<Scalar>(std::move(columns), has_intercept());
    return result;
  }

  [[nodiscard]] const Standardization<Scalar>& get_standardization() const {
    return standardization_;
  }
  [[nodiscard]] const ColumnStatistics<DoubleDouble>& get_columns() const {
    return standardization_.get_columns();
  }
  [[nodiscard]] Index feature_count() const { return standardization_.feature_count(); }
  [[nodiscard]] bool has_intercept() const { return standardization_.has_intercept(); }

  /// The rows of positive weight, minus one for the intercept.
  [[nodiscard]] Index get_sample_dimension() const {
    return get_columns().weights.row_count - (has_intercept() ? 1 : 0);
  }

  /// False for a constant column, whose coefficient is 0.
  [[nodiscard]] bool is_active(Index j) const {
    return multipliers_(j) > 0 && !standardization_.is_constant(j);
  }

  [[nodiscard]] std::vector<Index> list_active_columns() const {
    std::vector<Index> active;
    for (Index j = 0; j < feature_count(); ++j) {
      if (is_active(j)) active.push_back(j);
    }
    return active;
  }

  /// λ Dⱼⱼ, the term added to entry j of the Gram matrix's diagonal.
  [[nodiscard]] double get_diagonal(Index j, double lambda) const {
    return lambda * get_scaled_multiplier(j) * get_columns().weight_scale *
           get_scaled_multiplier(j);
  }

  /// The lambda for which `get_diagonal(j, lambda)` is `diagonal`.
  [[nodiscard]] double get_lambda_for_diagonal(Index j, double diagonal) const {
    return diagonal / get_scaled_multiplier(j) / get_columns().weight_scale /
           get_scaled_multiplier(j);
  }

  /// With each column multiplied by its factor, λ D becomes `get_shift(lambda)` · I, and the
  /// largest standard deviation of a column is 1.
  [[nodiscard]] double get_column_factor(Index j) const {
    return is_active(j) ? unit_ / get_scaled_multiplier(j) : 0;
  }
  [[nodiscard]] double get_shift(double lambda) const {
    return lambda * unit_ * get_columns().weight_scale * unit_;
  }
  [[nodiscard]] double get_lambda_for_shift(double shift) const {
    return shift / unit_ / get_columns().weight_scale / unit_;
  }

 private:
  [[nodiscard]] double get_scaled_multiplier(Index j) const {
    return multipliers_(j) * get_columns().scales(j);
  }

  Standardization<Scalar> standardization_;
  Vector<double> multipliers_;  // dⱼ.
  double unit_ = std::numeric_limits<double>::max();
};

}  // namespace regress::detail::ridge
