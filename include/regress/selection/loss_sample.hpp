#pragma once

// A `TrainingSample` for any `ResidualLoss`.

#include <algorithm>
#include <limits>
#include <utility>

#include "regress/kernels/weighted_median.hpp"
#include "regress/selection/row_split.hpp"
#include "regress/solvers/irls/smoothed_loss.hpp"

namespace regress::detail {

/// The rows of the design are unweighted. The target is in the units of y, less the constant that
/// minimizes the loss.
template <FloatOrDouble ScalarType, ResidualLoss LossFunction>
class LossSample {
 public:
  using Scalar = ScalarType;
  using Design = typename RowSplit<Scalar>::Design;

  LossSample(RowSplit<Scalar> split, const LossFunction& loss)
      : split_(std::move(split)),
        loss_(loss),
        design_(split_.make_design(split_.get_training())),
        target_(load_target(split_.get_training())),
        initial_intercept_(find_intercept(target_)),
        target_scale_(get_standardization().get_standard_deviation(design_.column_count())) {
    target_.array() -= initial_intercept_;
    // 1 / Φ⁻¹(3/4) converts a median absolute deviation to a Gaussian standard deviation.
    const Vector<double> deviations = target_.cwiseAbs();
    const double robust_scale = 1.4826 * compute_weighted_median(deviations, get_weights());
    // That is near zero if most of y is constant, and far too small a step for the other rows.
    const double min_scale = deviations.dot(get_weights()) / 10;
    target_scale_ = std::min(target_scale_, std::max(robust_scale, min_scale));
  }

  [[nodiscard]] const LossFunction& get_loss() const { return loss_; }
  [[nodiscard]] const Design& get_design() const { return design_; }
  [[nodiscard]] const Vector<double>& get_target() const { return target_; }
  [[nodiscard]] const Vector<double>& get_weights() const { return split_.get_training().weights; }
  [[nodiscard]] double get_initial_intercept() const { return initial_intercept_; }
  [[nodiscard]] const Standardization<Scalar>& get_standardization() const {
    return split_.get_standardization();
  }

  /// The standard deviation of y, or a robust estimate of it if that is smaller.
  [[nodiscard]] double get_target_scale() const { return target_scale_; }

  /// The optimal intercept for `coefficients`, less the initial one.
  [[nodiscard]] double find_intercept_shift(const Vector<double>& coefficients) const {
    return find_intercept(target_ - design_.multiply(coefficients * target_scale_));
  }

  [[nodiscard]] Vector<double> fit_unpenalized() const {
    if (target_scale_ == 0) return Vector<double>::Zero(design_.column_count());
    const RowBlocks matrix = make_row_blocks(design_, get_standardization().has_intercept(),
                                             split_.find_aliased_columns());
    return minimize_residual_loss(matrix, target_, get_weights(), loss_)
               .tail(design_.column_count()) /
           target_scale_;
  }

  template <Precision Real>
  [[nodiscard]] ResidualValidator<Design, LossFunction> make_validator(double y_unit) const {
    const WeightedRows& validation = split_.get_validation();
    return {.design = split_.make_design(validation),
            .target = load_target(validation).array() - initial_intercept_,
            .weights = &validation.weights,
            .loss = loss_,
            .coefficient_unit = target_scale_,
            .error_unit = loss_.compute_value(y_unit)};
  }

 private:
  [[nodiscard]] Vector<double> load_target(const WeightedRows& subset) const {
    return Vector<double>::NullaryExpr(subset.weights.size(), [&](Index i) {
      return static_cast<double>(split_.get_rows().y(subset.indices[i]));
    });
  }

  [[nodiscard]] double find_intercept(const Vector<double>& residuals) const {
    if (!get_standardization().has_intercept()) return 0;
    return loss_.find_optimal_constant(residuals, get_weights(),
                                       std::numeric_limits<double>::infinity());
  }

  RowSplit<Scalar> split_;
  LossFunction loss_;
  Design design_;
  Vector<double> target_;
  double initial_intercept_;
  double target_scale_;
};

}  // namespace regress::detail
