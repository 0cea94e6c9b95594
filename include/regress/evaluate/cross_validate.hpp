#pragma once

// The out-of-fold score of any `Regressor`.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "regress/core/progress.hpp"
#include "regress/core/regressor.hpp"
#include "regress/data/input_traits.hpp"
#include "regress/evaluate/metrics.hpp"
#include "regress/evaluate/split.hpp"
#include "regress/selection/folds.hpp"

namespace regress {

struct CrossValidationOptions {
  Folds folds = {};
  std::uint64_t seed = 0;  ///< Of random and grouped folds.
  Progress progress = {};
};

/// The out-of-fold scores and predictions of a model.
template <FloatOrDouble Scalar = double>
struct CrossValidation {
  Vector<double> scores;      ///< The metric on each fold.
  double mean = 0;            ///< Of the scores. With weights, a fold counts by its total weight.
  double standard_error = 0;  ///< Of that mean, as if the folds were independent.
  /// The fold that held each row out, or -1 for a row of weight zero or in the first time block.
  std::vector<Index> fold_of_row;
  Vector<Scalar> predictions;  ///< For each row, made while it was held out. NaN if it never was.
};

/// A function of `(truth, predicted)`, such as `mse`.
template <class Metric, class Scalar>
concept MetricOf = !detail::SupportedArray<Metric> &&
                   (std::is_invocable_r_v<double, const Metric&, Vector<Scalar>&, Vector<Scalar>&>);

/// A function of `(truth, predicted, weights)`, such as `mse`.
template <class Metric, class Scalar>
concept WeightedMetricOf = (std::is_invocable_r_v<double, const Metric&, Vector<Scalar>&,
                                                  Vector<Scalar>&, Vector<Scalar>&>);

namespace detail {

/// A copy of a subset of the rows. Page faults on a new allocation cost more than a linear fit, so
/// consecutive folds of equal size reuse the buffers.
template <FloatOrDouble Scalar>
struct RowSubset {
  std::vector<Index> indices;
  Matrix<Scalar> X;
  Vector<Scalar> y;
  Vector<Scalar> weights;

  template <std::predicate<Index> IsSelected>
  void select_rows(const Observations<Scalar>& rows, const IsSelected& is_selected) {
    indices.resize(rows.row_count());
    Index count = 0;
    for (Index row = 0; row < rows.row_count(); ++row) {
      indices[count] = row;
      count += is_selected(row) ? 1 : 0;
    }
    indices.resize(count);
    X = copy_rows(rows.X, indices, std::move(X));
    y = copy_rows(rows.y, indices, std::move(y));
    if (rows.is_weighted()) weights = copy_rows(rows.weights, indices, std::move(weights));
  }
};

/// Fits `model` to `training`, stores its `predictions` of `validation`, and returns their score.
template <bool IsWeighted, class Model, class Scalar, class Metric>
double score_fold(Model model, const RowSubset<Scalar>& training, RowSubset<Scalar>& validation,
                  const Metric& metric, Vector<Scalar>& predictions) {
  if constexpr (IsWeighted) {
    model.fit(training.X, training.y, training.weights);
  } else {
    model.fit(training.X, training.y);
  }
  Vector<Scalar> predicted = model.predict(validation.X);
  for (Index i = 0; i < predicted.size(); ++i) predictions(validation.indices[i]) = predicted(i);
  if constexpr (IsWeighted) {
    return metric(validation.y, predicted, validation.weights);
  } else {
    return metric(validation.y, predicted);
  }
}

template <bool IsWeighted, class Model, class Scalar, class Metric>
CrossValidation<Scalar> run_cross_validation(const Model& model, const Observations<Scalar>& rows,
                                             const Metric& metric,
                                             const CrossValidationOptions& options) {
  require_rows(rows);
  const FoldPlan plan = plan_folds(options.folds, options.seed, rows);
  require_finite(rows);  // Before the split, so that the message has the caller's row index.
  CrossValidation<Scalar> result{.scores = Vector<double>(plan.fold_count()),
                                 .fold_of_row = std::vector<Index>(rows.row_count(), -1),
                                 .predictions = Vector<Scalar>::Constant(
                                     rows.row_count(), std::numeric_limits<Scalar>::quiet_NaN())};
  const auto fold_count = static_cast<double>(plan.fold_count());
  const std::vector<Index> sizes = plan.count_partition_rows();
  std::vector<Index> folds_by_size(plan.fold_count());
  std::iota(folds_by_size.begin(), folds_by_size.end(), Index{0});
  std::ranges::stable_sort(folds_by_size, {},
                           [&](Index fold) { return sizes[plan.get_validation_partition(fold)]; });
  const double weight_scale = compute_unit_scale(check_weights(rows).max_weight);
  Vector<double> fold_weights = Vector<double>::Ones(plan.fold_count());
  RowSubset<Scalar> training;
  RowSubset<Scalar> validation;
  for (double completed_count = 0; const Index fold : folds_by_size) {
    report_progress(options.progress, completed_count++ / fold_count);
    training.select_rows(rows, [&](Index row) { return plan.is_training_row(fold, row); });
    validation.select_rows(rows, [&](Index row) { return plan.is_validation_row(fold, row); });
    for (const Index row : validation.indices) result.fold_of_row[row] = fold;
    if constexpr (IsWeighted) {
      fold_weights(fold) = (validation.weights.template cast<double>() * weight_scale).sum();
    }
    const double score =
        score_fold<IsWeighted>(model, training, validation, metric, result.predictions);
    if (!std::isfinite(score)) {
      throw_error("the metric is ", score, " on fold ", fold, ": it must be finite");
    }
    result.scores(fold) = score;
  }
  fold_weights /= fold_weights.sum();
  result.mean = fold_weights.dot(result.scores);
  for (Index fold = 0; fold < plan.fold_count(); ++fold) {
    result.standard_error =
        std::hypot(result.standard_error, std::sqrt(fold_weights(fold) / (fold_count - 1)) *
                                              (result.scores(fold) - result.mean));
  }
  report_progress(options.progress, 1);
  return result;
}

}  // namespace detail

/// Scores a copy of `model` on each fold. The copy receives only the fold's training rows, so
/// its scaling and tuning do not depend on the validation rows.
template <Regressor Model, ArrayArgument Features, ArrayArgument Target,
          MetricOf<typename Model::Scalar> Metric = decltype(mse)>
[[nodiscard]] CrossValidation<typename Model::Scalar> cross_validate(
    const Model& model, const Features& X, const Target& y, const Metric& metric = mse,
    const CrossValidationOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::run_cross_validation<false>(model,
                                             detail::make_observations<typename Model::Scalar>(
                                                 evaluate_if_needed(X), evaluate_if_needed(y)),
                                             metric, options);
}

/// The same with weights, which apply to the fit, the metric and the mean over folds.
template <Regressor Model, ArrayArgument Features, ArrayArgument Target,
          detail::SupportedArray Weights,
          WeightedMetricOf<typename Model::Scalar> Metric = decltype(mse)>
[[nodiscard]] CrossValidation<typename Model::Scalar> cross_validate(
    const Model& model, const Features& X, const Target& y, const Weights& weights,
    const Metric& metric = mse, const CrossValidationOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::run_cross_validation<true>(
      model,
      detail::make_observations<typename Model::Scalar>(
          evaluate_if_needed(X), evaluate_if_needed(y), evaluate_if_needed(weights)),
      metric, options);
}

/// The mean squared error, with options.
template <Regressor Model, ArrayArgument Features, ArrayArgument Target>
[[nodiscard]] CrossValidation<typename Model::Scalar> cross_validate(
    const Model& model, const Features& X, const Target& y, const CrossValidationOptions& options) {
  return cross_validate(model, X, y, mse, options);
}

}  // namespace regress
