#pragma once

// The choice of bandwidths by cross-validation.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/progress.hpp"
#include "regress/selection/bandwidth/descent.hpp"
#include "regress/selection/bandwidth/scorer.hpp"
#include "regress/selection/bandwidth/serial_correlation.hpp"
#include "regress/solvers/local/fit.hpp"

namespace regress::detail::local {

struct BandwidthChoice {
  std::vector<double> bandwidths;
  Index neighbor_count = 1;
  SearchTrials trials = {};
  const char* criterion = "leave_one_out";
};

/// Minimizes the leave-one-out error: a grid search over one scale for all bandwidths, and with
/// several features a gradient descent on each bandwidth.
class BandwidthSearch {
 public:
  BandwidthSearch(const TrainingData& data, const Window& window, const Progress& progress)
      : data_(data),
        window_(window),
        progress_(progress),
        space_(data, window),
        scorer_(data),
        grid_step_(data.sample.feature_count == 1 && data.sites.size() <= 2000 ? 0.5 : 1),
        best_{window.settings.neighbor_count, space_.make_uniform_levels(0)} {}

  /// With `selects_neighbor_count`, the search may replace the window's neighbor count by 1.
  BandwidthChoice select_bandwidths(bool selects_neighbor_count) {
    const Index neighbor_count = window_.settings.neighbor_count;
    const Index active_count = std::ssize(space_.get_active_features());
    const bool is_univariate = data_.sample.feature_count == 1;
    if (active_count == 0) return make_choice();

    try_candidate({neighbor_count, space_.make_uniform_levels(global_level)});
    search_scale(neighbor_count, wide_level + 0.5);
    // With under three rows for each term, separate bandwidths would fit the noise.
    const Index row_count = data_.sites.get_tree().get_total_item_count();
    if (active_count > 1 && row_count >= 3 * Basis(window_).size()) {
      search_each_feature(static_cast<double>(neighbor_count) / static_cast<double>(row_count));
    } else if (!is_univariate && !try_shift(0.5)) {
      try_shift(-0.5);
    }

    // The number of doublings by which the best window exceeds a typical widened one.
    const double headroom =
        -compute_median(space_.measure_widening_shifts(best_.levels, neighbor_count + 1));
    if (selects_neighbor_count && headroom < 1) {
      // A wider window cannot gain from it, but completes the error curve of one feature.
      search_scale(1, is_univariate ? wide_level : space_.get_min_level(best_.levels));
    }
    // Correlated errors matter only if leave-one-out chose a window of a few rows.
    if (is_univariate && headroom < 3 && correct_for_serial_correlation()) {
      return make_choice("leave_block_out");
    }
    return make_choice();
  }

 private:
  struct Candidate {
    Index neighbor_count;
    Levels levels;

    auto operator<=>(const Candidate&) const = default;
  };

  /// Of an error, with y in [-1, 1].
  static constexpr double absolute_tolerance = local_cancellation_limit * local_cancellation_limit;
  static constexpr double relative_tolerance = 1e-9;
  /// Widening protects predictions between and beyond the rows, which leave-one-out hardly samples.
  /// So it is dropped only if that lowers the error by this fraction.
  static constexpr double min_unwidened_gain = 0.1;

  /// Scores `candidate`, and makes it the best one if its error is lower.
  bool try_candidate(const Candidate& candidate) {
    const auto [entry, is_new] = errors_.try_emplace(candidate);
    if (!is_new) return false;
    advance_progress();
    const bool changes_widening = candidate.neighbor_count != best_.neighbor_count;
    const double min_gain =
        (changes_widening ? min_unwidened_gain : relative_tolerance) * best_error_ +
        absolute_tolerance;
    const std::optional<double> error = entry->second = scorer_.compute_error(
        space_.make_window(candidate.levels, candidate.neighbor_count), min_gain);
    if (!error || !(*error < best_error_ - min_gain)) return false;
    scorer_.accept_window();
    best_ = candidate;
    best_error_ = *error;
    return true;
  }

  /// Scales all the best bandwidths together, over a grid, since the error can have several local
  /// minima. The grid starts where widening sets every width. With one feature, bisection follows.
  void search_scale(Index neighbor_count, double max_level) {
    const Levels ratios = space_.shift_levels(best_.levels, -space_.get_min_level(best_.levels));
    const double lowest =
        std::ranges::min(space_.measure_widening_shifts(ratios, neighbor_count + 1));
    const double first = std::round(8 * std::min(lowest, 0.0)) / 8 - 0.5;
    for (int i = 0; first + i * grid_step_ <= max_level; ++i) {
      try_candidate({neighbor_count, space_.shift_levels(ratios, first + i * grid_step_)});
    }
    if (best_.neighbor_count != neighbor_count) return;
    for (int i = 1; i <= 7 && data_.sample.feature_count == 1; ++i) {
      if (!try_shift(std::ldexp(grid_step_, -i))) try_shift(-std::ldexp(grid_step_, -i));
    }
  }

  bool try_shift(double shift) {
    return try_candidate({best_.neighbor_count, space_.shift_levels(best_.levels, shift)});
  }

  /// `neighbor_fraction` is the fraction of the rows in the narrowest window.
  void search_each_feature(double neighbor_fraction) {
    const Index neighbor_count = best_.neighbor_count;
    // High-frequency structure in one feature has no gradient until its bandwidth resolves it, so
    // each feature is also tried alone at the narrowest level.
    const Levels wide = space_.make_uniform_levels(wide_level);
    for (const Index j : space_.get_active_features()) {
      Levels levels = wide;
      levels[j] = std::round(std::log2(2 * neighbor_fraction));
      try_candidate({neighbor_count, levels});
    }
    const bool is_global = space_.get_min_level(best_.levels) > wide_level;
    const Levels levels =
        descend_levels(is_global ? wide : best_.levels, [&](const Levels& current) {
          advance_progress();
          return scorer_.compute_gradients(space_.make_window(current, neighbor_count));
        });
    try_candidate({neighbor_count, levels});
    // Where widening sets the widths, the error has no gradient in their common scale.
    const Levels reached = best_.levels;
    for (const int shift : {1, 2, 3})
      try_candidate({neighbor_count, space_.shift_levels(reached, shift)});
  }

  bool correct_for_serial_correlation() {
    const Index neighbor_count = window_.settings.neighbor_count;
    const std::optional<double> level =
        find_leave_block_out_level(data_, space_, neighbor_count, best_.levels[0], best_error_);
    if (!level) return false;
    const Candidate candidate{neighbor_count, {*level}};
    errors_[candidate] = scorer_.compute_error(space_.make_window({*level}, neighbor_count), 0);
    if (!is_loss_increase_small(data_, scorer_.get_incumbent_losses(), scorer_.get_losses())) {
      return false;
    }
    best_ = candidate;
    return true;
  }

  /// The number of evaluations is not known in advance, so each covers a fixed fraction of the
  /// rest.
  void advance_progress() {
    report_progress(progress_, completed_fraction_);
    completed_fraction_ += (1 - completed_fraction_) / 32;
  }

  [[nodiscard]] BandwidthChoice make_choice(const char* criterion = "leave_one_out") const {
    BandwidthChoice choice{
        space_.get_bandwidths(best_.levels), best_.neighbor_count, {}, criterion};
    const double y_scale = data_.sites.get_y_scale();
    for (const auto& [candidate, error] : errors_) {
      if (!error || candidate.neighbor_count != best_.neighbor_count) continue;
      choice.trials.bandwidths.append_range(space_.get_bandwidths(candidate.levels));
      choice.trials.errors.push_back(*error * y_scale * y_scale);
    }
    report_progress(progress_, 1);
    return choice;
  }

  TrainingData data_;
  const Window& window_;
  const Progress& progress_;
  LevelSpace space_;
  WindowScorer scorer_;
  double grid_step_;
  std::map<Candidate, std::optional<double>> errors_;  ///< Empty for an abandoned candidate.
  Candidate best_;
  double best_error_ = std::numeric_limits<double>::max();
  double completed_fraction_ = 0;
};

/// Refits with the selected bandwidths, and no robustness weights.
inline Fit select_bandwidths(Fit fit, Index neighbor_count, bool selects_neighbor_count,
                             const Progress& progress) {
  Window window = fit.get_window();
  window.settings.neighbor_count = neighbor_count;
  BandwidthChoice choice = BandwidthSearch(fit.get_training_data(), window, progress)
                               .select_bandwidths(selects_neighbor_count);
  FitState state = std::move(fit).release_state();
  state.settings.neighbor_count = choice.neighbor_count;
  state.bandwidths = std::move(choice.bandwidths);
  state.trials = std::move(choice.trials);
  state.robustness.clear();
  return {std::move(state), {.solver = choice.criterion}};
}

}  // namespace regress::detail::local
