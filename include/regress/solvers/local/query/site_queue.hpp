#pragma once

#include <cmath>
#include <optional>
#include <queue>

#include "regress/solvers/local/site_index.hpp"

namespace regress::detail::local {

/// A best-first traversal that yields the sites of a window by descending weight. Weights are held
/// as logarithms, so none underflows.
class SiteQueue {
 public:
  struct Site {
    Index index;
    double weight;  ///< Without the kernel.
    double y;
    double log_ratio;  ///< The logarithm of the previous site's full weight over this one's.
  };

  SiteQueue(const SiteIndex& sites, const PointSums& sums, const Window& window,
            const Neighborhood& neighborhood)
      : tree_(&sites.get_tree()),
        sums_(&sums),
        window_(&window),
        neighborhood_(&neighborhood),
        max_log_weight_(std::log(sites.get_max_weight())) {
    push_node(0);
  }

  std::optional<Site> pop_site() {
    while (!queue_.empty()) {
      const Entry entry = queue_.top();
      queue_.pop();
      if (entry.is_node) {
        expand_node(entry.index);
        continue;
      }
      const Entry previous = previous_.value_or(entry);
      previous_ = entry;
      const RowSums sums = get_sums(entry.index);
      return Site{
          entry.index, sums.weight, sums.response / sums.weight,
          (previous.log_kernel - entry.log_kernel) + (previous.log_weight - entry.log_weight)};
    }
    return std::nullopt;
  }

 private:
  /// A site, or an upper bound on the sites of a node. The logarithms are stored separately, since
  /// the kernel's can be large enough to absorb the other.
  struct Entry {
    double log_kernel;
    double log_weight;
    Index index;
    bool is_node;

    bool operator<(const Entry& other) const {
      return log_kernel + log_weight < other.log_kernel + other.log_weight;
    }
  };

  [[nodiscard]] RowSums get_sums(Index site) const {
    const Range held_out = neighborhood_->holdout.sites;
    if (held_out.begin <= site && site < held_out.end) return neighborhood_->get_remainder(site);
    return {sums_->weights[site], sums_->responses[site]};
  }

  [[nodiscard]] double compute_log_kernel(double excess) const {
    const Kernel kernel = window_->settings.kernel;
    if (kernel == Kernel::gaussian) return -excess * neighborhood_->get_decay_rate();
    const double u =
        std::sqrt(std::abs(excess + neighborhood_->anchor_square)) / neighborhood_->width;
    const double base = kernel == Kernel::tricube ? 1 - u * u * u : 1 - u * u;
    return std::log(base > support_tolerance ? base : 0) * (kernel == Kernel::tricube ? 3 : 1);
  }

  template <std::invocable<Index> Point>
  void push_entry(const Point& x, double log_weight, Index index, bool is_node) {
    const double log_kernel = compute_log_kernel(neighborhood_->compute_excess(*window_, x));
    if (std::isfinite(log_kernel + log_weight))
      queue_.push({log_kernel, log_weight, index, is_node});
  }

  void push_node(Index id) {
    push_entry([&](Index j) { return tree_->clamp_to_box(id, j, neighborhood_->query[j]); },
               max_log_weight_, id, true);
  }

  void expand_node(Index id) {
    if (!tree_->get_node(id).is_leaf()) {
      push_node(id + 1);
      push_node(tree_->get_right_child(id));
      return;
    }
    const Range points = tree_->get_node(id).points;
    for (Index site = points.begin; site < points.end; ++site) {
      push_entry([&](Index j) { return tree_->get_coordinate(site, j); },
                 std::log(get_sums(site).weight), site, false);
    }
  }

  const KdTree* tree_;
  const PointSums* sums_;
  const Window* window_;
  const Neighborhood* neighborhood_;
  double max_log_weight_;
  std::priority_queue<Entry> queue_;
  std::optional<Entry> previous_;
};

}  // namespace regress::detail::local
