#pragma once

// The options that `GradientDescent` and `minimize` share.

#include <optional>

#include "regress/core/progress.hpp"

namespace regress {

enum class Descent {
  accelerated,  ///< With momentum: O(√κ) steps for a condition number κ.
  plain,        ///< point ← point - rate · gradient: O(κ) steps.
  stochastic,   ///< Averaged steps on shuffled mini-batches of rows.
};

namespace detail {

/// The settings of any descent solver. Each solver chooses those that are unset.
struct DescentSettings {
  Descent method = Descent::accelerated;
  std::optional<double> learning_rate = {};
  std::optional<double> tolerance = {};
  std::optional<Index> max_iterations = {};
  bool allow_unconverged = false;
  const Progress& progress;  ///< Not a copy, since a callback may have state.
};

inline void check_descent_settings(const DescentSettings& settings) {
  require_between("method", static_cast<int>(settings.method), 0, 2);
  if (settings.learning_rate) require_positive("learning_rate", *settings.learning_rate);
  if (settings.tolerance) require_non_negative("tolerance", *settings.tolerance);
  if (settings.max_iterations) require_at_least_one("max_iterations", *settings.max_iterations);
}

/// Copies the fields of the same names. `options` must outlive the result.
template <class Options>
DescentSettings make_descent_settings(const Options& options) {
  return {options.method,         options.learning_rate,     options.tolerance,
          options.max_iterations, options.allow_unconverged, options.progress};
}

}  // namespace detail
}  // namespace regress
