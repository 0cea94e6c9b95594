#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/selection/bandwidth/held_out_error.hpp"

namespace regress::detail::local {

/// One for each feature: log₂ of its bandwidth over its trimmed deviation. Levels do not depend on
/// the units.
using Levels = std::vector<double>;

/// At this level the kernel is constant over the data, so the fit is global.
inline constexpr double global_level = 10;
/// At this level the fit is nearly global, but the error still has a gradient.
inline constexpr double wide_level = 2;

/// Converts levels to windows. A constant feature has no level: its bandwidth is 1.
class LevelSpace {
 public:
  LevelSpace(const TrainingData& data, const Window& window) : data_(data), window_(&window) {
    for (Index j = 0; j < std::ssize(window.features); ++j) {
      if (window.features[j].trimmed_deviation > 0) active_features_.push_back(j);
    }
  }

  /// The features that are not constant.
  [[nodiscard]] const std::vector<Index>& get_active_features() const { return active_features_; }

  [[nodiscard]] Levels make_uniform_levels(double level) const {
    return shift_levels(Levels(window_->features.size()), level);
  }

  [[nodiscard]] Levels shift_levels(Levels levels, double shift) const {
    for (const Index j : active_features_) levels[j] = std::min(levels[j] + shift, global_level);
    return levels;
  }

  [[nodiscard]] double get_min_level(const Levels& levels) const {
    double min_level = global_level;
    for (const Index j : active_features_) min_level = std::min(min_level, levels[j]);
    return min_level;
  }

  [[nodiscard]] std::vector<double> get_bandwidths(const Levels& levels) const {
    std::vector<double> bandwidths(levels.size(), 1);
    for (const Index j : active_features_) {
      bandwidths[j] = window_->features[j].trimmed_deviation * std::exp2(levels[j]);
    }
    return bandwidths;
  }

  [[nodiscard]] Window make_window(const Levels& levels, Index neighbor_count) const {
    Settings settings = window_->settings;
    settings.neighbor_count =
        std::min(neighbor_count, data_.sites.get_tree().get_total_item_count());
    return {settings, window_->features, get_bandwidths(levels)};
  }

  /// The shifts of `levels` below which widening sets the width, at a subsample of the sites. A
  /// site with ties can be fitted alone, so its shift is one at which its neighbors have no weight.
  [[nodiscard]] std::vector<double> measure_widening_shifts(const Levels& levels,
                                                            Index neighbor_count) const {
    const KdTree& tree = data_.sites.get_tree();
    const Window window = make_window(levels, neighbor_count);
    NeighborSearch search(tree, window.scales);
    std::vector<double> shifts;
    for (const Index site : subsample_sites(data_.sites, 64)) {
      const Index tie_count = tree.get_item_count(site);
      const Index k = std::max(window.settings.neighbor_count, tie_count + 1);
      const double radius =
          search.find_neighbors(data_.sample.get_x(tree.get_source_index(site)), k).radius;
      const double width =
          window.settings.get_radius_factor() * radius * (tie_count > 1 ? 0.25 : 1);
      shifts.push_back(std::clamp(std::log2(width / window.bandwidth), -60.0, 60.0));
    }
    return shifts;
  }

 private:
  TrainingData data_;
  const Window* window_;
  std::vector<Index> active_features_;
};

}  // namespace regress::detail::local
