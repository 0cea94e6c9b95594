#pragma once

// Training and held-out rows that are read in place: what `RowSample` and `LossSample` share.

#include <algorithm>
#include <utility>
#include <vector>

#include "regress/data/standardized_design.hpp"
#include "regress/loss/residual_loss.hpp"
#include "regress/selection/sample.hpp"
#include "regress/solvers/least_squares/least_squares.hpp"

namespace regress::detail {

/// Ascending row indices, and their weights normalized to sum to 1.
struct WeightedRows {
  std::vector<Index> indices;
  Vector<double> weights;
};

template <FloatOrDouble Scalar, std::predicate<Index> Predicate>
WeightedRows select_weighted_rows(const Observations<Scalar>& rows, const Predicate& is_selected) {
  WeightedRows subset;
  double max_weight = 0;
  for (Index row = 0; row < rows.row_count(); ++row) {
    if (!is_selected(row)) continue;
    subset.indices.push_back(row);
    max_weight = std::max(max_weight, rows.get_weight(row));
  }
  subset.weights.resize(std::ssize(subset.indices));
  DoubleDouble total;
  for (Index i = 0; i < subset.weights.size(); ++i) {
    total += subset.weights(i) = rows.get_weight(subset.indices[i]) / max_weight;
  }
  subset.weights /= total.high;
  return subset;
}

template <FloatOrDouble Scalar>
class RowSplit {
 public:
  using Design = StandardizedDesign<DenseDesign<Scalar>>;

  /// Trains on all rows.
  RowSplit(const Observations<Scalar>& rows, bool fit_intercept)
      : rows_(rows),
        training_(select_weighted_rows(rows, [&](Index row) { return rows.get_weight(row) > 0; })),
        standardization_(compute_column_statistics(rows), fit_intercept) {}

  RowSplit(const Observations<Scalar>& rows, bool fit_intercept, const FoldPlan& plan, Index fold)
      : rows_(rows),
        training_(
            select_weighted_rows(rows, [&](Index i) { return plan.is_training_row(fold, i); })),
        validation_(
            select_weighted_rows(rows, [&](Index i) { return plan.is_validation_row(fold, i); })),
        standardization_(make_fold_standardization<Scalar>(compute_statistics(), fit_intercept)) {}

  [[nodiscard]] const Observations<Scalar>& get_rows() const { return rows_; }
  [[nodiscard]] const WeightedRows& get_training() const { return training_; }
  [[nodiscard]] const WeightedRows& get_validation() const { return validation_; }
  [[nodiscard]] const Standardization<Scalar>& get_standardization() const {
    return standardization_;
  }

  /// The standardized features of `subset`, with unweighted rows.
  [[nodiscard]] Design make_design(const WeightedRows& subset) const {
    return make_standardized_design(rows_.X, subset.indices,
                                    Vector<double>::Ones(subset.weights.size()), standardization_);
  }

  /// Least squares on the training rows under `weights`. The coefficients are those of the
  /// standardized columns, in the units of y.
  [[nodiscard]] Vector<double> solve_weighted_least_squares(const Vector<double>& weights) const {
    Vector<Scalar> row_weights = Vector<Scalar>::Zero(rows_.row_count());
    for (Index i = 0; i < weights.size(); ++i) {
      row_weights(training_.indices[i]) = static_cast<Scalar>(weights(i));
    }
    const auto fits = solve_least_squares<Scalar>({rows_.X, rows_.y, make_view(row_weights)},
                                                  standardization_.has_intercept());
    return Vector<double>::NullaryExpr(rows_.feature_count(), [&](Index j) {
      return fits.front().function.slopes(j) * standardization_.get_standard_deviation(j);
    });
  }

  /// The columns that least squares on the training rows aliases.
  [[nodiscard]] std::vector<Index> find_aliased_columns() const {
    const Vector<Scalar> weights = mask_weights();
    const Observations<Scalar> training{rows_.X, rows_.y, make_view(weights)};
    return solve_least_squares(training, standardization_.has_intercept()).front().aliased;
  }

  /// The Gram matrix of the training rows, in double-double.
  [[nodiscard]] CenteredGram<DoubleDouble> compute_training_gram() const {
    const Vector<Scalar> weights = mask_weights();
    const Observations<Scalar> training{rows_.X, rows_.y, make_view(weights)};
    return compute_extended_gram(training, check_weights(training));
  }

 private:
  /// The weights of all rows, with zeros outside the training rows.
  [[nodiscard]] Vector<Scalar> mask_weights() const {
    Vector<Scalar> weights = Vector<Scalar>::Zero(rows_.row_count());
    for (const Index i : training_.indices) weights(i) = static_cast<Scalar>(rows_.get_weight(i));
    return weights;
  }

  [[nodiscard]] ColumnStatistics<DoubleDouble> compute_statistics() const {
    const Vector<Scalar> weights = mask_weights();
    return compute_column_statistics<Scalar>({rows_.X, rows_.y, make_view(weights)});
  }

  Observations<Scalar> rows_;
  WeightedRows training_;
  WeightedRows validation_;
  Standardization<Scalar> standardization_;
};

/// The mean held-out loss of `target` - `coefficient_unit` · Zβ, divided by `error_unit`.
template <DesignMatrix Design, ResidualLoss LossFunction>
struct ResidualValidator {
  Design design;
  Vector<double> target;
  const Vector<double>* weights;
  LossFunction loss;
  double coefficient_unit;
  double error_unit;
  Vector<double> residuals = target;

  void reset() { residuals = target; }
  void add(Index column, const DoubleDouble& change) {
    design.add_column(column, -change.high * coefficient_unit, residuals);
  }
  [[nodiscard]] double compute_error(double intercept_shift) const {
    return compute_total_loss(loss, residuals, *weights, intercept_shift) / error_unit;
  }
};

/// The samples `Sample(split, arguments...)` of all rows and of each fold.
template <TrainingSample Sample, FloatOrDouble Scalar>
Samples<Sample> make_split_samples(const Observations<Scalar>& rows, const FoldPlan& plan,
                                   bool fit_intercept, const auto&... arguments) {
  Samples<Sample> samples(Sample({rows, fit_intercept}, arguments...), rows);
  samples.fold_weights = compute_fold_weights(rows, plan);
  samples.folds.reserve(plan.fold_count());
  for (Index fold = 0; fold < plan.fold_count(); ++fold) {
    samples.folds.emplace_back(RowSplit<Scalar>(rows, fit_intercept, plan, fold), arguments...);
  }
  return samples;
}

}  // namespace regress::detail
