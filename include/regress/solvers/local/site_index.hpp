#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "regress/kernels/search/kd_tree.hpp"
#include "regress/solvers/local/statistics.hpp"
#include "regress/solvers/local/univariate/proxies.hpp"

namespace regress::detail::local {

/// A sample, indexed for queries. The rows with one value of x form a site, which has their total
/// weight and mean y. Least squares on the sites equals that on the rows, so ties cost nothing.
///
/// The solvers see y centered and scaled into [-1, 1], and weights scaled to be near 1.
class SiteIndex {
 public:
  /// `window` gives the metric of the tree, and says whether duplicate rows count as neighbors.
  SiteIndex(const Sample& sample, const Window& window) {
    const auto count_neighbors = [&](Index first_row) {
      if (window.settings.width_rule == WidthRule::fixed) return Index{1};  // Never read.
      Index count = 1;
      for (Index row = first_row + 1; row < sample.size() && sample.is_tie(row); ++row) {
        if (window.settings.counts_duplicates() || !sample.is_duplicate(row)) ++count;
      }
      return count;
    };
    const auto is_first_row = [&](Index row) { return !sample.is_tie(row); };
    tree_ = KdTree(sample.X, filter_values(sample.size(), is_first_row, std::identity()),
                   count_neighbors, window.scales);
    choose_scales(sample, window.settings.fit_intercept);
    set_robustness(sample, {});
  }

  /// Multiplies each row's weight by its entry of `robustness`, or by 1 if that is empty.
  void set_robustness(const Sample& sample, std::span<const double> robustness) {
    PointSums sums(tree_.get_padded_size());
    const auto sum_sites = [&](Range range) {
      for (Index site = range.begin; site < range.end; ++site) {
        RowSums total;
        for (auto [row, end] = site < size() ? get_rows(sample, site) : Range{}; row < end; ++row) {
          const double weight = get_scaled_weight(sample, robustness, row);
          total.weight += weight;
          total.response += weight * get_scaled_y(sample, row);
        }
        sums.weights[site] = total.weight;
        sums.responses[site] = total.response;
      }
    };
    parallel_for_ranges(tree_.get_padded_size(), 20 * static_cast<double>(sample.size()), 1,
                        sum_sites);
    total_weight_ = std::reduce(sums.weights.begin(), sums.weights.end());
    max_weight_ = std::max(max_weight_, map_array(sums.weights).maxCoeff());
    if (tree_.get_axis_count() == 1) proxies_ = make_proxies(tree_, sums);
    robust_sums_ = {};
    (robustness.empty() ? sample_sums_ : robust_sums_) = std::move(sums);
  }

  [[nodiscard]] Index size() const { return tree_.size(); }
  [[nodiscard]] const KdTree& get_tree() const { return tree_; }
  [[nodiscard]] Range get_rows(const Sample& sample, Index site) const {
    Range rows{tree_.get_source_index(site), tree_.get_source_index(site) + 1};
    while (rows.end < sample.size() && sample.is_tie(rows.end)) ++rows.end;
    return rows;
  }

  /// The sums of each site, with and without the robustness weights.
  [[nodiscard]] const PointSums& get_sums() const {
    return robust_sums_.weights.empty() ? sample_sums_ : robust_sums_;
  }
  [[nodiscard]] const PointSums& get_sample_sums() const { return sample_sums_; }
  [[nodiscard]] double get_total_weight() const { return total_weight_; }
  [[nodiscard]] double get_max_weight() const { return max_weight_; }  ///< Without robustness.
  [[nodiscard]] PointBlock get_block(Index id) const {
    return get_point_block(tree_, id, get_sums(), proxies_);
  }

  [[nodiscard]] double get_y_scale() const { return y_scale_; }
  [[nodiscard]] double unscale_y(double scaled_y) const { return y_center_ + scaled_y * y_scale_; }
  [[nodiscard]] double get_scaled_y(const Sample& sample, Index row) const {
    return (sample.y[row] - y_center_) / y_scale_;
  }
  [[nodiscard]] double get_scaled_weight(const Sample& sample, std::span<const double> robustness,
                                         Index row) const {
    return sample.weights[row] / weight_scale_ * (robustness.empty() ? 1 : robustness[row]);
  }
  /// The minimum and maximum of the scaled y. Without an intercept the range includes 0.
  [[nodiscard]] std::pair<double, double> get_y_range() const { return {min_y_, max_y_}; }

 private:
  void choose_scales(const Sample& sample, bool is_centered) {
    // The center is a median, since an outlier could move a mean far enough to cause cancellation.
    constexpr Index max_subsample_size = 255;
    std::vector<double> subsample;
    for (Index row = 0; row < sample.size(); row += sample.size() / max_subsample_size + 1) {
      subsample.push_back(sample.y[row]);
    }
    y_center_ = is_centered ? compute_median(subsample) : 0;
    min_y_ = std::min(map_array(sample.y).minCoeff() - y_center_, 0.0);
    max_y_ = std::max(map_array(sample.y).maxCoeff() - y_center_, 0.0);
    const double max_deviation = std::max(-min_y_, max_y_);
    if (!std::isfinite(max_deviation)) {
      throw_error("y spans more than 1e308: its differences must be finite");
    }
    y_scale_ = max_deviation > 0 ? max_deviation : 1;
    min_y_ /= y_scale_;
    max_y_ /= y_scale_;
    const auto weights = map_array(sample.weights);
    weight_scale_ = std::sqrt(weights.minCoeff()) * std::sqrt(weights.maxCoeff());
  }

  KdTree tree_;  ///< The source index of a site is its first row.
  PointSums sample_sums_;
  PointSums robust_sums_;
  PointSums proxies_;
  double total_weight_ = 0;
  double max_weight_ = 0;
  double y_center_ = 0;
  double y_scale_ = 1;
  double min_y_ = 0;
  double max_y_ = 0;
  double weight_scale_ = 1;
};

}  // namespace regress::detail::local
