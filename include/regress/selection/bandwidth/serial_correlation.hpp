#pragma once

// Modified cross-validation (Chu and Marron, 1991), for one feature.
//
// If the errors of adjacent rows are correlated, as with autoregressive noise or quantization, the
// neighbors of a held-out row predict its error, and leave-one-out chooses to interpolate. Leaving
// out a block of sites around the row removes that effect. As the block grows, the minimum error
// rises at most linearly, and levels off at the noise variance once the block exceeds the
// correlation length. For a smooth signal it rises faster.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "regress/selection/bandwidth/levels.hpp"

namespace regress::detail::local {

struct BlockMinimum {
  double error;
  double level;
  double widest_level;  ///< The highest level whose error is statistically equivalent.
};

/// Scans the levels upward, with `gap` sites left out on each side, until the error has doubled.
inline BlockMinimum minimize_leave_block_out_error(const TrainingData& data,
                                                   const LevelSpace& space, Index neighbor_count,
                                                   Index gap) {
  // About the relative standard error of a mean of 2,048 squares, √(2 / 2048).
  constexpr double equivalence_tolerance = 0.03;
  const std::vector<Index> sites = subsample_sites(data.sites, 2048);
  const Index rows_per_site = data.sites.get_tree().get_total_item_count() / data.sites.size();
  neighbor_count += (2 * gap + 1) * rows_per_site;
  const double first = compute_median(space.measure_widening_shifts({0}, neighbor_count));
  BlockMinimum minimum{HUGE_VAL, first, first};
  for (int i = 0; first + i / 2.0 <= wide_level + 1; ++i) {
    const double level = first + i / 2.0;
    const double error =
        compute_leave_block_out_error(data, space.make_window({level}, neighbor_count), sites, gap);
    if (error > 2 * minimum.error) break;
    if (error < minimum.error) minimum = {error, level, level};
    if (error <= (1 + equivalence_tolerance) * minimum.error) minimum.widest_level = level;
  }
  return minimum;
}

/// Triples the block until its minimum error levels off. Returns the level that this block selects,
/// if that at least doubles the bandwidth of leave-one-out, which has `level` and `error`.
inline std::optional<double> find_leave_block_out_level(const TrainingData& data,
                                                        const LevelSpace& space,
                                                        Index neighbor_count, double level,
                                                        double error) {
  // The factor by which the error grows in one step: 3 for a random walk, and 1 on the plateau.
  constexpr double max_noise_growth = 4;
  constexpr double max_plateau_growth = 1.5;
  for (Index distance = 3; 10 * distance <= data.sites.size(); distance *= 3) {
    const BlockMinimum minimum =
        minimize_leave_block_out_error(data, space, neighbor_count, distance - 1);
    const double growth = minimum.error / error;
    if (!(growth <= max_noise_growth)) break;
    if (growth <= max_plateau_growth) {
      if (minimum.level < level + 1) break;
      return minimum.widest_level;
    }
    error = minimum.error;
  }
  return std::nullopt;
}

/// Whether the detail that a wider window discards is small everywhere, as noise is and a peak is
/// not. The arguments are Σ w e² at each site. In each tenth of the sites, the mean loss may grow
/// by a quarter of itself plus a quarter of the variance of y.
inline bool is_loss_increase_small(const TrainingData& data, std::span<const double> narrow_losses,
                                   std::span<const double> wide_losses) {
  constexpr Index segment_count = 10;
  constexpr double tolerance = 0.25;
  double mean = 0;
  double mean_square = 0;
  for (Index row = 0; row < data.sample.size(); ++row) {
    const double term = data.get_weight(row) / data.sites.get_total_weight() * data.get_y(row);
    mean += term;
    mean_square += term * data.get_y(row);
  }
  const double variance = mean_square - mean * mean;
  for (Index segment = 0; segment < segment_count; ++segment) {
    double excess = 0;
    for (auto [site, end] = get_partition(data.sites.size(), segment, segment_count); site < end;
         ++site) {
      const double weight = data.sites.get_sums().weights[site];
      excess += wide_losses[site] - narrow_losses[site] -
                tolerance * (narrow_losses[site] + weight * variance);
    }
    if (excess > 0) return false;
  }
  return true;
}

}  // namespace regress::detail::local
