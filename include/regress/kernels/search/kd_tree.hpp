#pragma once

#include <algorithm>
#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include "regress/kernels/memory.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail {

/// A k-d tree over points that each represent a number of items. The points are stored in tree
/// order, one array for each axis. Every leaf holds `leaf_size` of them: the last leaf is padded
/// with copies of the last point, of zero items. Distances multiply each axis by its `scales`
/// entry.
class KdTree {
 public:
  static constexpr Index leaf_size = 32;

  /// Nodes are stored in preorder, so the left child of node `id` is `id + 1`.
  struct Node {
    Range points;
    Index subtree_end = 0;  ///< The first node that is not a descendant.
    Index item_count = 0;

    [[nodiscard]] bool is_leaf() const { return points.size() <= leaf_size; }
  };

  KdTree() = default;

  /// Indexes the rows `source_indices` of the row-major matrix `points`. With one axis they must be
  /// sorted, and keep their order.
  template <std::invocable<Index> CountItems>
  KdTree(std::span<const double> points, UninitializedVector<Index> source_indices,
         const CountItems& count_items, std::span<const double> scales)
      : axis_count_(std::ssize(scales)),
        padded_size_((std::ssize(source_indices) + leaf_size - 1) / leaf_size * leaf_size),
        source_indices_(std::move(source_indices)),
        item_counts_(padded_size_),
        coordinates_(padded_size_ * axis_count_),
        nodes_(2 * padded_size_ / leaf_size - 1),
        boxes_(nodes_.size() * axis_count_) {
    nodes_[0] = {{0, size()}, std::ssize(nodes_)};
    const TaskPartition tasks = partition_into_tasks(
        axis_count_ == 1 ? 20 : 500, [&](Index id) { split_node(id, points, scales); });
    parallel_for(std::ssize(tasks.subtrees), [&](Index task) {
      const Index root = tasks.subtrees[task];
      for (Index id = root; id < nodes_[root].subtree_end; ++id) {
        split_node(id, points, scales);
        if (nodes_[id].is_leaf()) fill_leaf(id, points, count_items);
      }
    });
    for (Index id = std::ssize(nodes_) - 1; id >= 0; --id) {
      if (nodes_[id].is_leaf()) continue;
      nodes_[id].item_count = nodes_[id + 1].item_count + nodes_[get_right_child(id)].item_count;
    }
    if (axis_count_ > 1 || get_total_item_count() == size()) return;
    sorted_items_.resize(get_total_item_count());
    auto output = sorted_items_.begin();
    for (Index i = 0; i < size(); ++i) {
      output = std::fill_n(output, get_item_count(i), coordinates_[i]);
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(source_indices_); }
  [[nodiscard]] Index get_padded_size() const { return padded_size_; }
  [[nodiscard]] Index get_axis_count() const { return axis_count_; }
  [[nodiscard]] Index get_source_index(Index point) const { return source_indices_[point]; }
  [[nodiscard]] Index get_total_item_count() const { return nodes_[0].item_count; }
  [[nodiscard]] const double* get_item_counts() const { return item_counts_.data(); }
  [[nodiscard]] Index get_item_count(Index point) const {
    return static_cast<Index>(item_counts_[point]);
  }
  [[nodiscard]] const double& get_coordinate(Index point, Index axis = 0) const {
    return coordinates_[axis * padded_size_ + point];
  }
  /// With one axis, the coordinate of every item, in ascending order.
  [[nodiscard]] std::span<const double> get_sorted_items() const {
    return sorted_items_.empty() ? std::span(coordinates_).first(size()) : sorted_items_;
  }

  [[nodiscard]] const Node& get_node(Index id) const { return nodes_[id]; }
  [[nodiscard]] Index get_right_child(Index id) const { return nodes_[id + 1].subtree_end; }
  [[nodiscard]] double get_lower(Index id, Index axis = 0) const {
    return boxes_[id * axis_count_ + axis].lower;
  }
  [[nodiscard]] double get_upper(Index id, Index axis = 0) const {
    return boxes_[id * axis_count_ + axis].upper;
  }
  [[nodiscard]] double clamp_to_box(Index id, Index axis, double x) const {
    return std::min(std::max(x, get_lower(id, axis)), get_upper(id, axis));
  }

  /// The squared distance to a node's bounding box from the point with the coordinates `x(j)`.
  template <std::invocable<Index> Point>
  [[nodiscard]] double compute_box_distance(Index id, const Point& x,
                                            std::span<const double> scales) const {
    double squared_distance = 0;
    for (Index j = 0; j < axis_count_; ++j) {
      const double offset = (clamp_to_box(id, j, x(j)) - x(j)) * scales[j];
      squared_distance += offset * offset;
    }
    return squared_distance;
  }

  /// Descends to the nearer child while that has at least `min_item_count` items.
  template <std::invocable<Index> Point>
  [[nodiscard]] Index find_nearby_node(const Point& x, std::span<const double> scales,
                                       Index min_item_count) const {
    Index id = 0;
    while (!nodes_[id].is_leaf()) {
      const Index right = get_right_child(id);
      const bool is_left_nearer =
          compute_box_distance(id + 1, x, scales) <= compute_box_distance(right, x, scales);
      const Index child = is_left_nearer ? id + 1 : right;
      if (nodes_[child].item_count < min_item_count) break;
      id = child;
    }
    return id;
  }

  /// Calls `visit(id)` on the root, and on the children of each node for which it returns true.
  template <std::predicate<Index> Visitor>
  void visit_top_down(const Visitor& visit) const {
    const Index end = std::ssize(nodes_);
    for (Index id = 0; id < end;) id = visit(id) ? id + 1 : nodes_[id].subtree_end;
  }

  /// Calls `visit(id)` on every node after its children, in parallel over subtrees.
  template <std::invocable<Index> Visitor>
  void visit_bottom_up(double operations_per_point, const Visitor& visit) const {
    const TaskPartition tasks = partition_into_tasks(operations_per_point, [](Index) {});
    parallel_for(std::ssize(tasks.subtrees), [&](Index task) {
      const Index root = tasks.subtrees[task];
      for (Index id = nodes_[root].subtree_end; id-- > root;) visit(id);
    });
    std::for_each(tasks.ancestors.rbegin(), tasks.ancestors.rend(), visit);
  }

 private:
  struct Interval {
    double lower;
    double upper;
  };

  /// The root of each parallel task, and the nodes above those.
  struct TaskPartition {
    std::vector<Index> subtrees;
    std::vector<Index> ancestors;
  };

  /// Calls `expand(id)` on each ancestor before it reads the children.
  template <std::invocable<Index> Expand>
  [[nodiscard]] TaskPartition partition_into_tasks(double operations_per_point,
                                                   const Expand& expand) const {
    const Index part_count =
        choose_partition_count(operations_per_point * static_cast<double>(size()));
    const Index max_size =
        part_count == 1 ? size() : std::max(leaf_size, size() / (4 * part_count));
    TaskPartition tasks;
    visit_top_down([&](Index id) {
      const bool is_ancestor = nodes_[id].points.size() > max_size;
      (is_ancestor ? tasks.ancestors : tasks.subtrees).push_back(id);
      if (is_ancestor) expand(id);
      return is_ancestor;
    });
    return tasks;
  }

  /// Computes a node's bounding box, and divides its leaves in half along the longest side.
  void split_node(Index id, std::span<const double> points, std::span<const double> scales) {
    const Range range = nodes_[id].points;
    const auto first = source_indices_.begin() + range.begin;
    const auto last = source_indices_.begin() + range.end;
    const auto get_value = [&](Index source, Index j) { return points[source * axis_count_ + j]; };
    const auto get_side = [&](Index j) {
      return (get_upper(id, j) - get_lower(id, j)) * scales[j];
    };
    Index split_axis = 0;
    for (Index j = 0; j < axis_count_; ++j) {
      Interval extent{get_value(*first, j), get_value(*(last - 1), j)};  // Final with one axis.
      for (auto source = first; source != last && axis_count_ > 1; ++source) {
        extent.lower = std::min(extent.lower, get_value(*source, j));
        extent.upper = std::max(extent.upper, get_value(*source, j));
      }
      boxes_[id * axis_count_ + j] = extent;
      if (get_side(j) > get_side(split_axis)) split_axis = j;
    }
    if (nodes_[id].is_leaf()) return;
    const Index left_leaf_count = (range.size() + leaf_size - 1) / leaf_size / 2;
    const Index middle = range.begin + left_leaf_count * leaf_size;
    if (axis_count_ > 1) {
      std::nth_element(first, source_indices_.begin() + middle, last, [&](Index a, Index b) {
        return get_value(a, split_axis) < get_value(b, split_axis);
      });
    }
    nodes_[id + 1] = {{range.begin, middle}, id + 2 * left_leaf_count};
    nodes_[get_right_child(id)] = {{middle, range.end}, nodes_[id].subtree_end};
  }

  template <std::invocable<Index> CountItems>
  void fill_leaf(Index id, std::span<const double> points, const CountItems& count_items) {
    const Range range = nodes_[id].points;
    Index total = 0;
    for (Index i = range.begin; i < range.begin + leaf_size; ++i) {
      const Index source = source_indices_[std::min(i, range.end - 1)];
      for (Index j = 0; j < axis_count_; ++j) {
        coordinates_[j * padded_size_ + i] = points[source * axis_count_ + j];
      }
      const Index item_count = i < range.end ? count_items(source) : 0;
      item_counts_[i] = static_cast<double>(item_count);
      total += item_count;
    }
    nodes_[id].item_count = total;
  }

  Index axis_count_ = 0;
  Index padded_size_ = 0;
  UninitializedVector<Index> source_indices_;
  UninitializedVector<double> item_counts_;
  UninitializedVector<double> coordinates_;
  UninitializedVector<double> sorted_items_;  ///< Empty if every point is one item.
  std::vector<Node> nodes_;
  UninitializedVector<Interval> boxes_;
};

}  // namespace regress::detail
