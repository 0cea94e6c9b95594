#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "regress/selection/bandwidth/levels.hpp"

namespace regress::detail::local {

/// Stochastic gradient descent on the levels: RMSProp with momentum, clipping and iterate
/// averaging. `compute_gradients(levels)` returns one column for each site of a mini-batch.
///
/// A level moves by its gradient over that gradient's standard error, so the step does not depend
/// on the size of the feature's effect.
template <std::invocable<const Levels&> ComputeGradients>
Levels descend_levels(Levels levels, const ComputeGradients& compute_gradients) {
  constexpr int step_count = 40;
  constexpr int averaged_count = 10;
  constexpr double initial_rate = 0.5;  // In levels. It halves twice over the steps.
  constexpr double max_normalized_gradient = 1.5;
  Levels variances(levels.size());
  Levels velocities(levels.size());
  Levels mean(levels.size());
  for (int step = 0; step < step_count; ++step) {
    const Eigen::MatrixXd gradients = compute_gradients(levels);
    const double rate = initial_rate * std::exp2(-2.0 * step / step_count);
    for (Index j = 0; j < gradients.rows(); ++j) {
      const double squares = gradients.row(j).squaredNorm();
      variances[j] = step == 0 ? squares : 0.8 * variances[j] + 0.2 * squares;
      const double normalized = gradients.row(j).sum() / std::sqrt(variances[j]);
      velocities[j] /= 2;
      if (std::isfinite(normalized)) {
        velocities[j] -= std::clamp(normalized, -max_normalized_gradient, max_normalized_gradient);
      }
      // Quantized steps keep rounding errors, such as those of a change of units, from growing.
      levels[j] = std::min(levels[j] + std::round(64 * rate * velocities[j]) / 64, global_level);
      if (step >= step_count - averaged_count) mean[j] += levels[j] / averaged_count;
    }
  }
  return mean;
}

}  // namespace regress::detail::local
