#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "regress/solvers/local/univariate/proxies.hpp"
#include "regress/solvers/local/window.hpp"

namespace regress::detail::local {

/// The nodes of the tree that cover a query's window: leaves, and with one feature also internal
/// nodes, which contribute their proxies.
class Cover {
 public:
  /// Omits the nodes whose Gaussian weights are under exp(-`cutoff`).
  void select_nodes(const KdTree& tree, const Window& window, const Neighborhood& neighborhood,
                    double cutoff) {
    const bool is_gaussian = window.settings.is_gaussian();
    const double width = neighborhood.width;
    const double max_excess =
        is_gaussian ? neighborhood.reference_excess + cutoff / neighborhood.get_decay_rate()
                    : width * width - neighborhood.anchor_square;
    const Index anchor = neighborhood.anchor;
    nodes_.clear();
    point_count_ = 0;
    if (tree.get_axis_count() > 1) {
      tree.visit_top_down([&](Index id) {
        const auto closest = [&](Index j) {
          return tree.clamp_to_box(id, j, neighborhood.query[j]);
        };
        return neighborhood.compute_excess(window, closest) <= max_excess &&
               !try_add_node(tree, id, anchor, false);
      });
      return;
    }

    const double anchor_x = neighborhood.anchor_x[0];
    const double scale = window.scales[0];
    const double anchor_offset = neighborhood.anchor_offset[0];
    const double inverse_width = 1 / width;
    const Range held_out = neighborhood.holdout.sites;
    tree.visit_top_down([&](Index id) REGRESS_KERNEL {
      const double lower = (tree.get_lower(id) - anchor_x) * scale;
      const double upper = (tree.get_upper(id) - anchor_x) * scale;
      if (lower <= 0 && upper >= 0) return !try_add_node(tree, id, anchor, false);
      const double inner = lower > 0 ? lower : upper;
      const double outer = lower > 0 ? upper : lower;
      if (inner * (inner + 2 * anchor_offset) > max_excess) return false;
      const Range points = tree.get_node(id).points;
      const bool uses_proxies = (points.begin >= held_out.end || points.end <= held_out.begin) &&
                                can_use_proxies(is_gaussian, (upper - lower) * inverse_width,
                                                std::abs(inner) * inverse_width,
                                                std::abs(outer + anchor_offset) * inverse_width);
      return !try_add_node(tree, id, anchor, uses_proxies);
    });
  }

  [[nodiscard]] std::span<const Index> get_nodes() const { return nodes_; }
  [[nodiscard]] Index get_point_count() const { return point_count_; }
  /// The index of the anchor among the points.
  [[nodiscard]] Index get_anchor_index() const { return anchor_index_; }

 private:
  /// Returns false if the node must be replaced by its children.
  REGRESS_INLINE bool try_add_node(const KdTree& tree, Index id, Index anchor, bool uses_proxies) {
    const KdTree::Node& node = tree.get_node(id);
    if (!uses_proxies && !node.is_leaf()) return false;
    if (node.points.begin <= anchor && anchor < node.points.end) {
      anchor_index_ = point_count_ + anchor - node.points.begin;
    }
    nodes_.push_back(id);
    point_count_ += node.is_leaf() ? KdTree::leaf_size : Chebyshev::size;
    return true;
  }

  std::vector<Index> nodes_;
  Index point_count_ = 0;
  Index anchor_index_ = 0;
};

}  // namespace regress::detail::local
