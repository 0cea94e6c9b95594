#pragma once

// The result of `Stagewise`: the model, and the record from which its path is rebuilt.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "regress/core/linear_fit.hpp"
#include "regress/core/path.hpp"
#include "regress/solvers/stagewise/forward_stagewise.hpp"
#include "regress/solvers/stagewise/step_sizes.hpp"

namespace regress::detail {

/// The final segment of a path is divided into this many equal steps. Saved files depend on it.
inline constexpr Index final_segment_step_count = 16;

/// A path of `moves`, then optionally a straight final segment, at whose end it stays. Coefficients
/// are in multiples of their initial steps, so summing the moves has no rounding error.
struct StagewiseHistory {
  Index step_count = 0;
  std::vector<Move> moves;
  Vector<double> final_segment;  ///< The change of each coefficient over it, or empty.
  /// The intercept on centered columns less its initial value, after each move and each step of the
  /// final segment. Empty if it never changes.
  std::vector<double> intercept_shifts;

  /// The fraction of the final segment that the first `count` steps cover.
  [[nodiscard]] double get_final_fraction(Index count) const {
    const Index steps = std::clamp<Index>(count - std::ssize(moves), 0, final_segment_step_count);
    return static_cast<double>(steps) / final_segment_step_count;
  }

  [[nodiscard]] double get_intercept_shift(Index count) const {
    const Index recorded_count = std::min(count, std::ssize(intercept_shifts));
    return recorded_count == 0 ? 0 : intercept_shifts[recorded_count - 1];
  }

  /// Adds the moves among the steps [first, last) to `multiples`, and returns the coefficients
  /// after step `last`.
  [[nodiscard]] Vector<double> replay_moves(Index first, Index last,
                                            Vector<double>& multiples) const {
    for (Index k = first; k < std::min(last, std::ssize(moves)); ++k) {
      multiples(moves[k].column) += moves[k].multiple;
    }
    if (last <= std::ssize(moves)) return multiples;
    return multiples + get_final_fraction(last) * final_segment;
  }
};

template <FloatOrDouble Scalar>
struct StagewiseFit : LinearFit<Scalar> {
  double step = 0;       ///< The size of the model's last single-coefficient move.
  Index step_count = 0;  ///< The model's position in `history`.
  StagewiseHistory history;
  std::vector<double> errors;    ///< Held out, after each step. Empty without cross-validation.
  Vector<double> initial_steps;  ///< In the units of the coefficients.
  Vector<double> centers;        ///< The means of X, then the initial intercept.

  /// The model after every `stride`-th step.
  [[nodiscard]] Path<Scalar> make_path(Index stride) const {
    const Index feature_count = this->features();
    require_at_least_one("every", stride);
    const Index point_count = history.step_count / stride;
    if (static_cast<double>(point_count) * static_cast<double>(feature_count) > 1e9) {
      throw_error("the path has ", point_count, " steps of ", feature_count,
                  " coefficients, which is over 1e9 values: call path(every) for fewer steps");
    }
    Vector<double> counts(point_count);
    Matrix<Scalar> coefficients(feature_count, point_count);
    Vector<Scalar> intercepts(point_count);
    Vector<double> path_errors(errors.empty() ? 0 : point_count);
    Vector<double> multiples = Vector<double>::Zero(feature_count);
    for (Index point = 0; point < point_count; ++point) {
      const Index count = (point + 1) * stride;
      const Vector<double> slopes =
          history.replay_moves(count - stride, count, multiples).cwiseProduct(initial_steps);
      DoubleDouble intercept = centers(feature_count);
      intercept += history.get_intercept_shift(count);
      for (Index j = 0; j < feature_count; ++j) {
        if (slopes(j) != 0) intercept -= DoubleDouble(slopes(j)) * centers(j);
      }
      counts(point) = static_cast<double>(count);
      coefficients.col(point) = slopes.cast<Scalar>();
      intercepts(point) =
          count == step_count ? this->intercept : static_cast<Scalar>(intercept.high);
      if (!errors.empty()) path_errors(point) = errors[count - 1];
    }
    return {std::move(counts), std::move(coefficients), std::move(intercepts),
            std::move(path_errors)};
  }
};

/// The model after `step_count` steps of `history`. The mean of y in `statistics` must be the
/// initial intercept.
template <FloatOrDouble Scalar>
StagewiseFit<Scalar> make_stagewise_fit(ColumnStatistics<DoubleDouble> statistics,
                                        const StepSizes<Scalar>& sizes, StagewiseHistory history,
                                        Index step_count, std::vector<double> errors) {
  const Index target = statistics.feature_count;
  const Vector<double> centers = statistics.means.cast<double>().cwiseQuotient(statistics.scales);
  Vector<double> slopes = Vector<double>::Zero(target);
  slopes = history.replay_moves(0, step_count, slopes);
  Vector<double> initial_steps(target);
  for (Index j = 0; j < target; ++j) {
    slopes(j) *= sizes.get_scaled(j);
    initial_steps(j) =
        rescale_by_ratio(sizes.get_scaled(j), statistics.scales(j), statistics.scales(target));
  }
  statistics.means(target) += history.get_intercept_shift(step_count) * statistics.scales(target);
  const Index move_count = std::min(step_count, std::ssize(history.moves));
  const double multiple = move_count == 0 ? 1 : std::abs(history.moves[move_count - 1].multiple);
  return {make_linear_fit<Scalar>(statistics, slopes),
          sizes.get_step() * multiple,
          step_count,
          std::move(history),
          std::move(errors),
          std::move(initial_steps),
          centers};
}

}  // namespace regress::detail
