#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "regress/kernels/search/kd_tree.hpp"
#include "regress/kernels/simd.hpp"

namespace regress::detail {

struct Neighbors {
  Index nearest = 0;  ///< The point nearest to the query.
  double radius = 0;  ///< The distance to the k-th nearest item.
  Index kth = 0;      ///< With several axes, the point of that item.
};

/// k-nearest-neighbor search in a tree, which must outlive it. Each thread needs its own instance.
class NeighborSearch {
 public:
  NeighborSearch(const KdTree& tree, std::span<const double> scales)
      : tree_(&tree), scales_(scales) {}

  /// k is from 1 to the number of items.
  Neighbors find_neighbors(const double* query, Index k) {
    if (tree_->get_axis_count() == 1) return find_univariate_neighbors(*query, k);

    // The previous query bounds the search if it was close. Otherwise one nearby subtree does.
    const auto x = [&](Index j) { return query[j]; };
    leaves_.clear();
    double bound = get_warm_start_bound(query, k);
    const Index start = bound < max_square ? -1 : tree_->find_nearby_node(x, scales_, 2 * k);
    for (Index id = start; start >= 0 && id < tree_->get_node(start).subtree_end; ++id) {
      collect_leaf(id, query, max_square);
    }
    if (start > 0) bound = select_kth_square(k, bound);
    bound = std::min(bound * (1 + 1e-12), max_square);  // Boxes and points round differently.
    tree_->visit_top_down([&](Index id) {
      if (id == start) return false;
      if (std::min(tree_->compute_box_distance(id, x, scales_), max_square) > bound) return false;
      collect_leaf(id, query, bound);
      return true;
    });

    const double square = select_kth_square(k, bound);
    previous_query_.assign(query, query + tree_->get_axis_count());
    previous_k_ = k;
    previous_radius_ = std::sqrt(square);
    return {find_point(get_min_square()), previous_radius_, find_point(square)};
  }

 private:
  /// Squared distances saturate here, to stay finite.
  static constexpr double max_square = 1e300;

  /// The squared distances to the points of a leaf.
  struct LeafDistances {
    std::array<double, KdTree::leaf_size> squares;
    double min_square;
    Index first_point;
  };

  /// The squared distances on either side of a threshold.
  struct ThresholdCount {
    double item_count;  ///< At or below the threshold.
    double max_below;
    double min_above;
  };

  /// The start of the k consecutive values that are nearest to x. Queries often arrive in order, so
  /// the indices just after `hint` are tried before a binary search.
  static Index find_nearest_range(std::span<const double> sorted, double x, Index k, Index hint) {
    constexpr Index lookahead = 4;
    const Index max_start = std::ssize(sorted) - k;
    const auto is_too_low = [&](const double& first) { return x - first > (&first)[k] - x; };
    if (hint > 0 && hint + lookahead < max_start && is_too_low(sorted[hint - 1]) &&
        !is_too_low(sorted[hint + lookahead])) {
      return hint + std::count_if(&sorted[hint], &sorted[hint + lookahead], is_too_low);
    }
    return std::partition_point(sorted.begin(), sorted.begin() + max_start, is_too_low) -
           sorted.begin();
  }

  Neighbors find_univariate_neighbors(double x, Index k) {
    const std::span<const double> points(&tree_->get_coordinate(0), tree_->size());
    const Index nearest = nearest_hint_ = find_nearest_range(points, x, 1, nearest_hint_);
    if (k == 1) return {nearest, std::abs(points[nearest] - x) * scales_[0]};
    const std::span<const double> items = tree_->get_sorted_items();
    const Index first = range_hint_ = find_nearest_range(items, x, k, range_hint_);
    return {nearest, std::max(x - items[first], items[first + k - 1] - x) * scales_[0]};
  }

  /// A squared radius from the triangle inequality, or `max_square` if that would be loose.
  [[nodiscard]] double get_warm_start_bound(const double* query, Index k) const {
    if (k != previous_k_) return max_square;
    double square = 0;
    for (Index j = 0; j < tree_->get_axis_count(); ++j) {
      square += std::pow((query[j] - previous_query_[j]) * scales_[j], 2);
    }
    const double radius = previous_radius_ + std::sqrt(square);
    const bool is_tight = radius < 1.5 * previous_radius_ && radius > 1e-140;
    return is_tight ? std::min(radius * radius, max_square) : max_square;
  }

  /// Keeps node `id` if it is a leaf with a squared distance of at most `bound`.
  void collect_leaf(Index id, const double* query, double bound) {
    if (!tree_->get_node(id).is_leaf()) return;
    LeafDistances& leaf = leaves_.emplace_back();
    leaf.first_point = tree_->get_node(id).points.begin;
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using P = Pack<Lanes>;
      constexpr int pack_count = KdTree::leaf_size / Lanes;
      std::array<P, pack_count> squares{};
      for (Index j = 0; j < tree_->get_axis_count(); ++j) {
        const double* x = &tree_->get_coordinate(leaf.first_point, j);
        REGRESS_UNROLL
        for (Index i = 0; i < pack_count; ++i) {
          const P offset =
              (P::load(x + i * Lanes) - P::broadcast(query[j])) * P::broadcast(scales_[j]);
          squares[i] = multiply_add(offset, offset, squares[i]);
        }
      }
      P min_square = P::broadcast(max_square);
      REGRESS_UNROLL
      for (Index i = 0; i < pack_count; ++i) {
        minimum(P::broadcast(max_square), squares[i]).store(&leaf.squares[i * Lanes]);
        min_square = minimum(min_square, squares[i]);
      }
      leaf.min_square = reduce_min(min_square);
    });
    if (leaf.min_square > bound) leaves_.pop_back();
  }

  [[nodiscard]] double get_min_square() const {
    double min_square = max_square;
    for (const LeafDistances& leaf : leaves_) min_square = std::min(min_square, leaf.min_square);
    return min_square;
  }

  /// The first point in tree order with this squared distance.
  [[nodiscard]] Index find_point(double square) const {
    Index point = tree_->size();
    for (const LeafDistances& leaf : leaves_) {
      if (leaf.min_square > square || leaf.first_point > point) continue;
      const Index offset = std::ranges::find(leaf.squares, square) - leaf.squares.begin();
      if (offset < KdTree::leaf_size) point = leaf.first_point + offset;
    }
    return point;
  }

  [[nodiscard]] ThresholdCount count_items_below(double threshold) const {
    return dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using P = Pack<Lanes>;
      const P limit = P::broadcast(threshold);
      const P saturated = P::broadcast(max_square);
      P count{};
      P below{};
      P above = saturated;
      for (const LeafDistances& leaf : leaves_) {
        const double* item_counts = tree_->get_item_counts() + leaf.first_point;
        P leaf_count{};
        P leaf_below{};
        P leaf_above = saturated;
        REGRESS_UNROLL
        for (Index i = 0; i < KdTree::leaf_size; i += Lanes) {
          const P square = P::load(&leaf.squares[i]);
          leaf_count += select_if_less(limit, square, P{}, P::load(item_counts + i));
          leaf_below = maximum(leaf_below, select_if_less(limit, square, P{}, square));
          leaf_above = minimum(leaf_above, select_if_less(limit, square, square, saturated));
        }
        count += leaf_count;
        below = maximum(below, leaf_below);
        above = minimum(above, leaf_above);
      }
      return ThresholdCount{count.sum(), reduce_max(below), reduce_min(above)};
    });
  }

  /// The squared distance to the k-th nearest collected item, which is at most `bound`. This is an
  /// interpolation search on branch-free counts. Every third step bisects the range of exponents,
  /// which bounds the step count for skewed distances.
  [[nodiscard]] double select_kth_square(Index k, double bound) const {
    const auto rank = static_cast<double>(k);
    ThresholdCount lower{0, 0, get_min_square()};
    if (k == 1) return lower.min_above;
    ThresholdCount upper = count_items_below(bound);
    for (int step = 1; lower.min_above < upper.max_below && upper.item_count > rank; ++step) {
      const double first = lower.min_above;
      const double last = upper.max_below;
      if (lower.item_count + 1 == rank) return first;
      const double fraction =
          (rank - 0.5 - lower.item_count) / (upper.item_count - lower.item_count);
      const double threshold =
          step % 3 == 0 ? std::sqrt(first) * std::sqrt(last) : first + fraction * (last - first);
      const ThresholdCount middle =
          count_items_below(threshold >= first && threshold < last ? threshold : first);
      (middle.item_count < rank ? lower : upper) = middle;
    }
    return upper.max_below;
  }

  const KdTree* tree_;
  std::span<const double> scales_;
  UninitializedVector<LeafDistances> leaves_;
  std::vector<double> previous_query_;
  Index previous_k_ = 0;
  double previous_radius_ = 0;
  Index nearest_hint_ = 0;
  Index range_hint_ = 0;
};

}  // namespace regress::detail
