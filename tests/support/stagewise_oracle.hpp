#pragma once

// Forward stagewise by its definition, with every move evaluated on every row.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <vector>

#include "regress/stagewise.hpp"
#include "support/problems.hpp"

namespace regress::test {

/// The weighted mean, or the weighted median by sorting.
inline double find_best_constant(const VectorXd& values, const VectorXd& weights, Loss loss) {
  if (loss == Loss::squared) return values.dot(weights) / weights.sum();
  std::vector<Index> order(values.size());
  std::ranges::iota(order, Index{0});
  std::ranges::sort(order, {}, [&](Index i) { return values(i); });
  double excess = -weights.sum() / 2;
  auto row = order.begin();
  while ((excess += weights(*row)) < 0) ++row;
  return excess == 0 ? (values(row[0]) + values(row[1])) / 2 : values(*row);
}

/// The coefficients after each step, one column for each. `step` and `steps` must be given.
inline MatrixXd compute_reference_path(const Problem& data, const StagewiseOptions& options) {
  const VectorXd weights = data.weights / data.weights.sum();
  MatrixXd X = data.X;
  VectorXd residuals = data.y;
  VectorXd sizes = VectorXd::Constant(X.cols(), options.step.value());
  for (Index j = 0; j < X.cols(); ++j) {
    if (options.fit_intercept) X.col(j).array() -= weights.dot(data.X.col(j));
    if (options.standardize) sizes(j) /= std::sqrt(weights.dot(X.col(j).cwiseAbs2()));
  }
  MatrixXd path = MatrixXd::Zero(X.cols(), options.steps.value());
  for (Index step = 0; step < path.cols(); ++step) {
    if (options.fit_intercept) {
      residuals.array() -= find_best_constant(residuals, data.weights, options.loss);
    }
    double min_loss = HUGE_VAL;
    Index column = 0;
    double change = 0;
    for (Index j = 0; j < X.cols(); ++j) {
      for (const double trial : {-sizes(j), sizes(j)}) {
        const VectorXd errors = (residuals - trial * X.col(j)).cwiseAbs();
        const double loss =
            options.loss == Loss::squared ? weights.dot(errors.cwiseAbs2()) : weights.dot(errors);
        if (loss < min_loss) std::tie(min_loss, column, change) = std::tuple(loss, j, trial);
      }
    }
    residuals -= change * X.col(column);
    path.row(column).tail(path.cols() - step).array() += change;
  }
  return path;
}

}  // namespace regress::test
