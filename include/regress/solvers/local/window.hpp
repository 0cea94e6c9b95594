#pragma once

// The window of a local fit: which rows a query uses, and with what weights.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "regress/core/smoothing_kernel.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail::local {

/// A compact kernel is 0 where 1 - u² or 1 - u³ is below this, so that a row on the boundary of its
/// support has no weight, however its distance rounds.
inline constexpr double support_tolerance = 1e-14;

enum class WidthRule : std::uint8_t {
  fixed,    ///< The bandwidths.
  widened,  ///< The bandwidths, widened until `neighbor_count` distinct rows have weight.
  span      ///< The distance to the last of `neighbor_count` rows.
};

struct Settings {
  Kernel kernel = Kernel::gaussian;
  WidthRule width_rule = WidthRule::fixed;
  Index neighbor_count = 1;
  int degree = 1;
  bool fit_intercept = true;
  double epsilon = std::numeric_limits<double>::epsilon();  ///< Of the data's scalar type.

  [[nodiscard]] bool is_gaussian() const { return kernel == Kernel::gaussian; }
  [[nodiscard]] bool counts_duplicates() const { return width_rule == WidthRule::span; }

  /// The minimum width, as a multiple of the distance to the last neighbor. Widening gives that row
  /// about an eighth of full weight. A Gaussian span follows locfit.
  [[nodiscard]] double get_radius_factor() const {
    if (width_rule == WidthRule::fixed) return 0;
    if (width_rule == WidthRule::span) return is_gaussian() ? 0.4 : 1;
    return is_gaussian() ? 0.5 : 1.25;
  }
};

struct FeatureStatistics {
  double trimmed_deviation = 0;  ///< The trimmed standard deviation, or 0 for a constant.
  double epsilon = 0;            ///< The relative rounding error of the values.
};

/// The settings, and the metric that the bandwidths define. Distances are in units near the trimmed
/// deviation of the data, not in bandwidths, so that their squares are finite for any bandwidth.
struct Window {
  Settings settings;
  std::vector<FeatureStatistics> features;
  std::vector<double> scales;   ///< Convert each feature's offset to a distance.
  double bandwidth = 0;         ///< As a distance.
  bool is_trial = false;        ///< Whether it is a candidate of a bandwidth search.
  bool is_approximate = false;  ///< Whether fits at the sites need only about three digits.

  /// `bandwidths` is empty for a span.
  Window(const Settings& window_settings, std::vector<FeatureStatistics> statistics,
         std::span<const double> bandwidths)
      : settings(window_settings), features(std::move(statistics)) {
    // Outside these limits the weights are all 1, or all but the nearest 0, to the last bit.
    const auto get_ratio = [&](Index j) {
      if (bandwidths.empty() || features[j].trimmed_deviation == 0) return 1.0;
      return std::clamp(bandwidths[j] / features[j].trimmed_deviation, min_width, 1 / min_width);
    };
    double min_ratio = get_ratio(0);
    for (Index j = 1; j < std::ssize(features); ++j) min_ratio = std::min(min_ratio, get_ratio(j));
    for (Index j = 0; j < std::ssize(features); ++j) {
      if (features[j].trimmed_deviation > 0) {
        scales.push_back(min_ratio / get_ratio(j) / features[j].trimmed_deviation);
      } else {
        scales.push_back(settings.width_rule == WidthRule::fixed ? min_ratio / bandwidths[j] : 0);
      }
    }
    bandwidth = bandwidths.empty() ? 0 : min_ratio;
  }

  /// The bandwidth of a query whose last neighbor is at the distance `radius`.
  [[nodiscard]] double get_width(double radius) const {
    return std::max({bandwidth, settings.get_radius_factor() * radius, min_width});
  }

 private:
  static constexpr double min_width = 1e-140;
};

/// Σ w and Σ w y over a set of rows.
struct RowSums {
  double weight = 0;
  double response = 0;
};

/// The rows that a fit at a site leaves out, for cross-validation.
struct Holdout {
  Range sites;             ///< Includes the site of the query. Empty if no rows are left out.
  RowSums remainder = {};  ///< The rows of the query's site that stay in the fit.
};

/// The window around one query.
///
/// Offsets are measured from the anchor, the site nearest to the query. A site at offset t has the
/// excess t (t + 2 anchor_offset): its squared distance from the query, less the anchor's. That
/// form does not cancel, however distant the query is.
struct Neighborhood {
  Index anchor = 0;
  Index kth_neighbor = 0;  ///< With several features, the site that sets a widened width.
  std::vector<double> query;
  std::vector<double> anchor_x;
  std::vector<double> anchor_offset;  ///< From the query to the anchor, scaled.
  double anchor_square = 0;           ///< The squared norm of `anchor_offset`.
  double width = 0;                   ///< The bandwidth at this query, as a distance.
  double reference_excess = 0;        ///< The excess at which the Gaussian is normalized to 1.
  Holdout holdout;

  /// The excess of the point with the coordinates `x(j)`.
  template <std::invocable<Index> Point>
  [[nodiscard]] double compute_excess(const Window& window, const Point& x) const {
    double excess = 0;
    for (Index j = 0; j < std::ssize(query); ++j) {
      const double offset = (x(j) - anchor_x[j]) * window.scales[j];
      excess += offset * (offset + 2 * anchor_offset[j]);
    }
    return excess;
  }

  /// The Gaussian kernel is exp(-rate × excess).
  [[nodiscard]] double get_decay_rate() const { return 0.5 / (width * width); }

  /// What remains of a site in `holdout.sites`.
  [[nodiscard]] RowSums get_remainder(Index site) const {
    return site == anchor ? holdout.remainder : RowSums{};
  }
};

/// The result of a query, in scaled units. The fit is linear in y: value = Σ lᵢ yᵢ.
struct Estimate {
  double value = std::numeric_limits<double>::quiet_NaN();  ///< NaN if the window has no rows.
  double leverage = 0;  ///< l / w of the anchor, for a query at the anchor.
  double variance = 0;  ///< Σ lᵢ² / wᵢ
};

/// What a query computes besides the value. `variance` includes the leverage.
enum class Output : std::uint8_t { value, leverage, variance, slopes };

}  // namespace regress::detail::local
