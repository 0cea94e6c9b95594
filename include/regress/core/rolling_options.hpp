#pragma once

// The options of a rolling fit, and the values derived from them.

#include <algorithm>
#include <cmath>
#include <optional>

#include "regress/data/errors.hpp"

namespace regress {

/// With no `window`, `forgetting` or `half_life`, the window expands to hold every row so far.
struct RollingOptions {
  /// The number of latest rows to fit, including those of weight zero.
  std::optional<Index> window = {};
  /// Each new row multiplies the weight of every earlier one by this, above 0 and at most 1.
  std::optional<double> forgetting = {};
  bool fit_intercept = true;
  /// Also computes the standard errors, for independent errors of variance σ² / weight.
  bool standard_errors = false;
  /// The rows of positive weight that a window needs, and the length of the first window. Unset, a
  /// window needs one for each parameter, at most `window`, and the first has the length `window`.
  std::optional<Index> min_rows = {};
  /// The number of rows over which a weight halves: `forgetting` = 2^(-1 / half_life).
  std::optional<double> half_life = {};
};

namespace detail {

inline void check_rolling_options(const RollingOptions& options) {
  if (options.window) require_at_least_one("window", *options.window);
  if (options.forgetting) require_fraction("forgetting", *options.forgetting);
  if (options.window && options.forgetting) {
    throw_error("window and forgetting are both set: give only one");
  }
  if (options.half_life && !(*options.half_life > 0 && std::isfinite(*options.half_life))) {
    throw_error("half_life is ", *options.half_life, ": it must be finite and above 0");
  }
  if (options.half_life && (options.window || options.forgetting)) {
    throw_error(options.window ? "window" : "forgetting",
                " and half_life are both set: give only one");
  }
  if (options.min_rows) require_at_least_one("min_rows", *options.min_rows);
  if (options.min_rows && options.window) {
    require_between("min_rows", *options.min_rows, 1, *options.window);
  }
}

inline double get_forgetting_factor(const RollingOptions& options) {
  return options.half_life ? std::exp2(-1 / *options.half_life) : options.forgetting.value_or(1);
}

inline Index count_parameters(const RollingOptions& options, Index feature_count) {
  return feature_count + (options.fit_intercept ? 1 : 0);
}

/// The rows of the stream, of any weight, up to the end of the first full window.
inline Index get_first_window_length(const RollingOptions& options, Index feature_count) {
  return options.min_rows.value_or(
      options.window.value_or(count_parameters(options, feature_count)));
}

/// The rows of positive weight in a full window.
inline Index get_min_row_count(const RollingOptions& options, Index feature_count) {
  return options.min_rows.value_or(std::min(get_first_window_length(options, feature_count),
                                            count_parameters(options, feature_count)));
}

}  // namespace detail
}  // namespace regress
