#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "regress/core/linear_fit.hpp"
#include "regress/data/standardization.hpp"

namespace regress::detail {

/// The initial step of each coefficient, in the units that the solver and the fit need.
template <FloatOrDouble Scalar>
class StepSizes {
 public:
  /// `target_scale` is the scale estimate of y. An unset `step` changes the fitted values by 1% of
  /// it; on raw columns, that holds for the column of least standard deviation.
  StepSizes(const Standardization<Scalar>& standardization, double target_scale,
            std::optional<double> step, bool standardize)
      : standardization_(&standardization),
        standardize_(standardize),
        relative_(Vector<double>::Zero(standardization.feature_count())) {
    const auto get_deviation = [&](Index j) {
      return standardize ? 1 : standardization.get_standard_deviation(j);
    };
    double min_deviation = standardize ? 1 : std::numeric_limits<double>::max();
    for (Index j = 0; j < relative_.size(); ++j) {
      if (!standardization.is_constant(j))
        min_deviation = std::min(min_deviation, get_deviation(j));
    }
    step_ = step.value_or(0.01 * target_scale / min_deviation);
    for (Index j = 0; j < relative_.size() && target_scale > 0; ++j) {
      if (standardization.is_constant(j)) continue;
      relative_(j) = step_ / target_scale * get_deviation(j);
      if (!(relative_(j) > 0 && std::isfinite(relative_(j)))) {
        throw_error("step is ", step_, ", which is out of range in the units of column ", j,
                    " and y: rescale them");
      }
    }
  }

  /// In the units of the `step` option.
  [[nodiscard]] double get_step() const { return step_; }

  /// On standardized columns, divided by `target_scale`. Zero for a constant column or target.
  [[nodiscard]] const Vector<double>& get_relative() const { return relative_; }

  /// In the scaled units of `standardization.get_columns()`.
  [[nodiscard]] double get_scaled(Index column) const {
    const Vector<double>& scales = standardization_->get_columns().scales;
    const double y_scale = scales(relative_.size());
    if (relative_(column) == 0) return 0;
    return standardize_ ? step_ * y_scale * standardization_->get_factors()(column)
                        : rescale_by_ratio(step_, y_scale, scales(column));
  }

 private:
  const Standardization<Scalar>* standardization_;
  bool standardize_;
  double step_ = 0;
  Vector<double> relative_;
};

}  // namespace regress::detail
