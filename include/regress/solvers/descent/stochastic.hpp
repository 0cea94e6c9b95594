#pragma once

// Stochastic descent: to a given loss on rows that are all in memory, or for one epoch on a chunk.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "regress/data/merge.hpp"
#include "regress/loss/squared_loss.hpp"
#include "regress/solvers/descent/mini_batches.hpp"

namespace regress::detail {

/// Σ w r² / Σ w over the rows, in the scaled units of `columns`.
template <FloatOrDouble Scalar>
double compute_mean_loss(const Observations<Scalar>& rows, const ExtendedStatistics& columns,
                         const AffineFunction& function) {
  const double y_scale = columns.scales(columns.feature_count);
  const Index part_count = choose_partition_count(8 * static_cast<double>(rows.row_count()) *
                                                  static_cast<double>(rows.feature_count()));
  std::vector<double> sums(part_count);
  parallel_for(part_count, [&](Index part) {
    double sum = 0;
    const Range range = get_partition(rows.row_count(), part, part_count, panel_height);
    for_each_affine_value(function, rows.X, range, [&](Index i, double high, double low) {
      if (rows.get_weight(i) == 0) return;
      const double residual = ((rows.y(i) - high) - low) * y_scale;
      sum += rows.get_weight(i) * columns.weight_scale * SquaredLoss::compute_value(residual);
    });
    sums[part] = sum;
  });
  const double total_weight = sum_weights(rows, columns.weight_scale).high;
  return total_weight > 0 ? std::accumulate(sums.begin(), sums.end(), 0.0) / total_weight : 0;
}

/// The same for `slopes` in scaled units. It reads the rows only if `quadratic` lacks a feature.
template <FloatOrDouble Scalar>
double compute_mean_loss(const Observations<Scalar>& rows, const Quadratic& quadratic,
                         const Vector<double>& slopes) {
  const ExtendedStatistics& columns = quadratic.columns;
  if (quadratic.is_dual || quadratic.equations.cols() < slopes.size()) {
    return compute_mean_loss(rows, columns, make_linear_fit<double>(columns, slopes).function);
  }
  Vector<double> point = Vector<double>::Zero(quadratic.equations.rows());
  point.head(slopes.size()) = slopes.cwiseQuotient(quadratic.units.factors);
  QuadraticValue value;
  quadratic.evaluate(point, value);
  return quadratic.min_loss + value.excess_loss;
}

/// Throws if the terms of the model exceed a million standard deviations of y.
inline void check_divergence(const StochasticState& state, double learning_rate) {
  const double y_squares = state.columns.squares(state.columns.feature_count).high;
  if (!(sum_term_squares(state.columns, state.slopes) <= 1e12 * y_squares)) {
    throw_divergence(learning_rate);
  }
}

inline StochasticState make_stochastic_state(ExtendedStatistics columns, std::uint64_t seed) {
  const Vector<double> zeros = Vector<double>::Zero(columns.feature_count);
  return {.columns = std::move(columns), .slopes = zeros, .average_slopes = zeros, .seed = seed};
}

template <FloatOrDouble Scalar>
LinearFit<Scalar> make_stochastic_fit(const StochasticState& state, Index epoch_count,
                                      bool converged) {
  LinearFit<Scalar> fit = make_linear_fit<Scalar>(state.columns, state.average_slopes);
  fit.report = {"stochastic_gradient", epoch_count, converged};
  return fit;
}

/// The loss at β = 0.
inline double get_initial_loss(const ExtendedStatistics& columns) {
  return columns.squares(columns.feature_count).high / columns.total_weight.high;
}

/// The loss may exceed its minimum by this much. An exact fit leaves no relative margin, so it is
/// also enough that the loss bounds the relative error of b by 1e-6: ‖b‖² is at least the explained
/// loss over `max_eigenvalue`. `compute_eigenvalues` is called only if that can add 1% to the
/// margin.
template <std::invocable ComputeEigenvalues>
double compute_loss_margin(const Quadratic& quadratic, const DescentSettings& settings,
                           const ComputeEigenvalues& compute_eigenvalues) {
  const double tolerance = settings.tolerance.value_or(1e-3);
  const double margin = tolerance * quadratic.min_loss;
  const double max_exact_margin = 1e-12 * get_initial_loss(quadratic.columns);
  if (tolerance == 0 || margin >= 100 * max_exact_margin) return margin;
  compute_eigenvalues();
  return margin + max_exact_margin * quadratic.min_eigenvalue / quadratic.max_eigenvalue;
}

/// Runs epochs until the loss is within `margin` of the minimum of `quadratic`.
template <FloatOrDouble Scalar>
DescentFit<Scalar> solve_stochastic(const Quadratic& quadratic, const Observations<Scalar>& rows,
                                    double margin, const DescentSettings& settings,
                                    const BatchSettings& batching) {
  constexpr Index last_iterate_interval = 256;
  const ExtendedStatistics& columns = quadratic.columns;
  // About 1e9 multiply-adds by default.
  const Index max_epoch_count = settings.max_iterations.value_or(std::clamp<Index>(
      1'000'000'000 / rows.row_count() / (rows.feature_count() + 8), 200, 100'000));
  const auto compute_loss = [&](const Vector<double>& slopes) {
    return compute_mean_loss(rows, quadratic, slopes);
  };

  StochasticState state = make_stochastic_state(columns, batching.seed);
  MiniBatches<Scalar> batches(rows, columns.weights.row_count, state, settings.learning_rate,
                              batching);
  std::vector<double> losses;
  double excess_loss = 0;
  double checkpoint_excess = std::numeric_limits<double>::infinity();
  do {
    report_progress(settings.progress,
                    static_cast<double>(losses.size()) / static_cast<double>(max_epoch_count));
    batches.run_epoch();
    check_divergence(state, batches.get_learning_rate());
    // The steps of an exact fit have no noise, so the average only lags behind the last iterate.
    if ((std::ssize(losses) + 1) % last_iterate_interval == 0 &&
        compute_loss(state.slopes) - quadratic.min_loss <= margin) {
      state.average_slopes = state.slopes;
    }
    const double loss = compute_loss(state.average_slopes);
    losses.push_back(unscale_loss(columns, loss));
    excess_loss = loss - quadratic.min_loss;
    if (settings.learning_rate || !std::has_single_bit(losses.size())) continue;
    // A constant rate leaves a bias: doubling the epochs then does not halve the excess loss, while
    // the average is better than the last iterate, unlike during slow convergence.
    const bool has_stalled = excess_loss > std::exchange(checkpoint_excess, excess_loss) / 2;
    if (has_stalled && loss < compute_loss(state.slopes)) state.rate_factor /= 2;
  } while (excess_loss > margin && std::ssize(losses) < max_epoch_count);
  report_progress(settings.progress, 1);

  if (settings.learning_rate && excess_loss > 10 * get_initial_loss(columns)) {
    throw_divergence(*settings.learning_rate);
  }
  if (excess_loss > margin && !settings.allow_unconverged) {
    throw_error<NotConverged>(
        "after ", max_epoch_count, " epochs the loss is ", losses.back(), " and the minimum is ",
        unscale_loss(columns, quadratic.min_loss),
        ": raise max_iterations or tolerance, set allow_unconverged, or use Ols");
  }
  return {make_stochastic_fit<Scalar>(state, std::ssize(losses), excess_loss <= margin),
          batches.get_learning_rate(), std::move(losses), std::move(state)};
}

/// The state `previous` with the statistics of `chunk` merged in, and its slopes in the new scales.
inline StochasticState merge_chunk(const StochasticState& previous, ExtendedStatistics chunk) {
  StochasticState state = previous;
  state.columns = merge_summaries(std::move(state.columns), std::move(chunk));
  const ExtendedStatistics& before = previous.columns;
  const ExtendedStatistics& after = state.columns;
  const Index p = after.feature_count;
  for (Index j = 0; j < p; ++j) {
    // A slope that was learned while its column barely varied is mostly noise, and must not be
    // extrapolated to a far wider range: the deviation of its term may at most double.
    const double scale_ratio = before.scales(j) / after.scales(j);
    const double max_factor =
        2 * before.get_standard_deviation(j) / after.get_standard_deviation(j);
    const double factor = max_factor < scale_ratio ? max_factor : scale_ratio;
    for (double* slope : {&state.slopes(j), &state.average_slopes(j)}) {
      if (*slope != 0)
        *slope = rescale_by_ratio(*slope * factor, after.scales(p), before.scales(p));
    }
  }
  return state;
}

/// One epoch on a chunk of rows, continuing from `previous` unless that is null.
template <FloatOrDouble Scalar>
DescentFit<Scalar> run_partial_epoch(const DescentFit<Scalar>* previous,
                                     const Observations<Scalar>& rows, bool fit_intercept,
                                     const DescentSettings& settings,
                                     const BatchSettings& batching) {
  constexpr Index max_history_length = 1000;  // An endless stream takes constant memory.
  ExtendedStatistics columns = compute_column_statistics(rows);
  const Index row_count = columns.weights.row_count;
  if (!fit_intercept) columns.remove_centering();
  StochasticState state = previous ? merge_chunk(previous->stochastic, std::move(columns))
                                   : make_stochastic_state(std::move(columns), batching.seed);
  std::vector<double> losses;
  if (previous) {
    const std::vector<double>& history = previous->loss_history;
    const Index kept_count = std::min(std::ssize(history), max_history_length - 1);
    losses.reserve(kept_count + 1);
    losses.assign(history.end() - kept_count, history.end());
  }

  MiniBatches<Scalar> batches(rows, row_count, state, settings.learning_rate, batching);
  batches.run_epoch();
  if (settings.learning_rate) check_divergence(state, *settings.learning_rate);
  LinearFit<Scalar> fit = make_stochastic_fit<Scalar>(
      state, previous ? previous->report.iteration_count + 1 : 1, false);
  losses.push_back(
      unscale_loss(state.columns, compute_mean_loss(rows, state.columns, fit.function)));
  return {std::move(fit), batches.get_learning_rate(), std::move(losses), std::move(state)};
}

}  // namespace regress::detail
