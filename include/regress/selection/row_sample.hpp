#pragma once

// A `TrainingSample` for the squared loss that reads the rows in place.

#include <utility>

#include "regress/loss/squared_loss.hpp"
#include "regress/selection/gram_sample.hpp"
#include "regress/selection/row_split.hpp"

namespace regress::detail {

/// The rows of the design and the target are multiplied by the square roots of their weights, so
/// each column has norm 1, or 0 if it is constant.
template <FloatOrDouble ScalarType>
class RowSample {
 public:
  using Scalar = ScalarType;
  using Design = typename RowSplit<Scalar>::Design;

  explicit RowSample(RowSplit<Scalar> split)
      : split_(std::move(split)),
        design_(make_standardized_design(split_.get_rows().X, split_.get_training().indices,
                                         split_.get_training().weights.cwiseSqrt(),
                                         get_standardization())),
        target_(load_centered_target(split_.get_training())
                    .cwiseProduct(split_.get_training().weights.cwiseSqrt()) *
                get_standardization().get_factors()(design_.column_count())) {}

  [[nodiscard]] const Design& get_design() const { return design_; }
  [[nodiscard]] const Vector<double>& get_target() const { return target_; }
  [[nodiscard]] const Standardization<Scalar>& get_standardization() const {
    return split_.get_standardization();
  }
  [[nodiscard]] double get_target_scale() const {
    return get_standardization().get_standard_deviation(design_.column_count());
  }

  /// The Gram matrix of the standardized training [Z y].
  template <Precision Real>
  [[nodiscard]] Matrix<Real> compute_gram() const {
    if constexpr (is_double_double<Real>) {
      return GramSample<Scalar>(split_.compute_training_gram(),
                                get_standardization().has_intercept())
          .template compute_gram<Real>();
    } else {
      const Index y = design_.column_count();
      const Vector<double> correlations = compute_target_correlations();
      Matrix<double> gram(y + 1, y + 1);
      gram << design_.compute_gram(Vector<double>::Ones(design_.row_count())), correlations,
          correlations.transpose(), target_.squaredNorm();
      return gram;
    }
  }

  /// Zᵀy.
  [[nodiscard]] Vector<double> compute_target_correlations() const {
    return multiply_transposed(design_, target_);
  }

  [[nodiscard]] Vector<double> fit_unpenalized() const {
    if (get_target_scale() == 0) return Vector<double>::Zero(design_.column_count());
    return split_.solve_weighted_least_squares(split_.get_training().weights) / get_target_scale();
  }

  /// Residuals in double suffice for any `Real`, since they are not squared before they cancel.
  template <Precision Real>
  [[nodiscard]] ResidualValidator<Design, SquaredLoss> make_validator(double y_unit) const {
    const WeightedRows& validation = split_.get_validation();
    const double y_scale = get_standardization().get_columns().scales(design_.column_count());
    return {.design = split_.make_design(validation),
            .target = load_centered_target(validation) / (y_unit * y_scale),
            .weights = &validation.weights,
            .loss = {},
            .coefficient_unit = get_target_scale() / y_unit,
            .error_unit = 1};
  }

 private:
  /// In the scaled units of the column statistics.
  [[nodiscard]] Vector<double> load_centered_target(const WeightedRows& subset) const {
    const Observations<Scalar>& rows = split_.get_rows();
    Vector<double> target(subset.weights.size());
    DenseDesign(rows.y, subset.indices, get_standardization().get_columns(), rows.feature_count())
        .copy_column(0, target.data());
    return target;
  }

  RowSplit<Scalar> split_;
  Design design_;
  Vector<double> target_;
};

}  // namespace regress::detail
