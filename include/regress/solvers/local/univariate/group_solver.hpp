#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "regress/solvers/local/query/query_solver.hpp"

namespace regress::detail::local {

/// Solves queries on one feature, given in ascending or descending order.
///
/// Nearby queries use nearly the same points, so a group of them shares one traversal of the tree,
/// and fits one line in each SIMD lane. A query whose line would lose accuracy goes to the
/// `QuerySolver`, as does every fit that is not a line with an intercept.
class GroupSolver {
 public:
  static constexpr Index group_size = Index{2} * max_lanes;

  GroupSolver(const SiteIndex& sites, const Window& window, QuerySolver& solver, Output output)
      : sites_(&sites),
        window_(&window),
        solver_(&solver),
        output_(output),
        // The omitted weights sum to at most e⁻³², where a typical row has weight 1.
        cutoff_(32 + std::clamp(std::log(sites.get_total_weight()), 0.0, 100.0)) {}

  void solve(std::span<const double> x, std::span<Estimate> estimates) {
    const bool is_linear = window_->settings.degree == 1 && window_->settings.fit_intercept &&
                           (output_ == Output::value || output_ == Output::leverage);
    for (Index first = 0; first < std::ssize(x); first += group_size) {
      const Index size = std::min(group_size, std::ssize(x) - first);
      const bool is_grouped =
          is_linear && size > 1 && locate_windows(x.subspan(first, size)) && select_blocks();
      if (is_grouped) fit_lines(size);
      for (Index i = 0; i < size; ++i) {
        estimates[first + i] = is_grouped && std::isfinite(values_[i])
                                   ? Estimate{values_[i], leverages_[i]}
                                   : solver_->solve(&x[first + i], output_);
      }
    }
  }

 private:
  using GroupValues = std::array<double, group_size>;

  /// Beyond these, the windows overlap too little for a group to be faster.
  static constexpr Index max_anchor_range = 256;
  static constexpr Index max_point_count = 2048;

  [[nodiscard]] bool is_gaussian() const { return window_->settings.is_gaussian(); }
  /// In bandwidths: the maximum distance from a query to its anchor, and the radius of a window.
  [[nodiscard]] double get_max_anchor_distance() const { return is_gaussian() ? 2 : 0.99; }
  [[nodiscard]] double get_radius() const { return is_gaussian() ? std::sqrt(2 * cutoff_) : 1; }

  /// Returns whether the windows overlap enough. A Gaussian can use proxies between the queries, so
  /// two bandwidths suffice for it. The last query pads the group.
  bool locate_windows(std::span<const double> x) {
    Range anchors{sites_->size(), 0};
    for (Index i = 0; i < group_size; ++i) {
      queries_[i] = x[std::min(i, std::ssize(x) - 1)];
      const Neighbors found = solver_->find_neighbors(&queries_[i]);
      anchors_[i] = sites_->get_tree().get_coordinate(found.nearest);
      widths_[i] = window_->get_width(found.radius) / window_->scales[0];
      anchors = {std::min(anchors.begin, found.nearest), std::max(anchors.end, found.nearest)};
    }
    const double length = std::abs(x.back() - x.front());
    return anchors.size() <= max_anchor_range || (is_gaussian() && length <= 2 * widths_[0]);
  }

  /// Covers the union of the windows, with proxies where they are accurate for every query. Returns
  /// false if that takes too many points.
  bool select_blocks() {
    const KdTree& tree = sites_->get_tree();
    const double first =
        std::min({queries_.front(), queries_.back(), anchors_.front(), anchors_.back()});
    const double last =
        std::max({queries_.front(), queries_.back(), anchors_.front(), anchors_.back()});
    const double radius = std::ranges::max(widths_) * get_radius();
    const double scale = 1 / std::ranges::min(widths_);
    const auto is_below = [&](double x) { return first - x > radius; };
    const auto is_above = [&](double x) { return x - last > radius; };
    blocks_.clear();
    Index point_count = 0;
    tree.visit_top_down([&](Index id) {
      const double lower = tree.get_lower(id);
      const double upper = tree.get_upper(id);
      if (is_below(upper) || is_above(lower) || point_count > max_point_count) return false;
      const bool is_leaf = tree.get_node(id).is_leaf();
      // A Gaussian is smooth at the query, and `fit_pack` detects any cancellation there.
      const double inner =
          is_gaussian() ? max_proxy_length : std::max(lower - last, first - upper) * scale;
      const double outer = std::max(upper - first, last - lower) * scale;
      if (!is_leaf && !can_use_proxies(is_gaussian(), (upper - lower) * scale, inner, outer)) {
        return true;
      }
      PointBlock block = sites_->get_block(id);
      const std::span x(block.x, block.size);
      if (is_leaf && is_above(upper)) block.size -= std::ranges::count_if(x, is_above);
      if (is_leaf && is_below(lower)) block.remove_prefix(std::ranges::count_if(x, is_below));
      blocks_.push_back(block);
      point_count += block.size;
      return false;
    });
    return point_count <= max_point_count;
  }

  void fit_lines(Index count) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index i = 0; i < count; i += Lanes) {
        is_gaussian() ? fit_pack<Lanes, true>(i) : fit_pack<Lanes, false>(i);
      }
    });
  }

  /// Regresses y on t, the offset from the anchor in bandwidths. The value is NaN where
  /// `GramSchmidt` would need more than one pass.
  template <int Lanes, bool IsGaussian>
  REGRESS_INLINE void fit_pack(Index first) {
    using P = Pack<Lanes>;
    const auto broadcast = [](double x) REGRESS_KERNEL { return P::broadcast(x); };
    const Kernel kernel = window_->settings.kernel;
    const P anchor = P::load(&anchors_[first]);
    const P scale = broadcast(1) / P::load(&widths_[first]);
    const P anchor_offset = (anchor - P::load(&queries_[first])) * scale;
    const P min_exponent = broadcast(-cutoff_ - max_proxy_exponent_change);

    std::array<P, 3> moments{};     // Σ K w tᵏ
    std::array<P, 2> responses{};   // Σ K w y tᵏ
    std::array<P, 2> magnitudes{};  // Σ K |w| and Σ K |w| t²
    P total_weight{};               // Σ |w|
    for (const PointBlock& block : blocks_) {
      const P base = broadcast(block.base) - anchor;
      const P factor = broadcast(block.factor);
      for (Index i = 0; i < block.size; ++i) {
        const P t = multiply_add(broadcast(block.x[i]), factor, base) * scale;
        const P u = t + anchor_offset;
        const P constant = IsGaussian ? evaluate_gaussian(u * u * broadcast(-0.5), min_exponent)
                                      : evaluate_compact_kernel(kernel, absolute_value(u));
        const P linear = constant * t;
        const P square = linear * t;
        const P weight = broadcast(block.weights[i]);
        const P magnitude = broadcast(std::abs(block.weights[i]));
        const P response = broadcast(block.responses[i]);
        moments[0] = multiply_add(constant, weight, moments[0]);
        moments[1] = multiply_add(linear, weight, moments[1]);
        moments[2] = multiply_add(square, weight, moments[2]);
        responses[0] = multiply_add(constant, response, responses[0]);
        responses[1] = multiply_add(linear, response, responses[1]);
        magnitudes[0] = multiply_add(constant, magnitude, magnitudes[0]);
        magnitudes[1] = multiply_add(square, magnitude, magnitudes[1]);
        total_weight += magnitude;
      }
    }

    const P inverse_weight = broadcast(1) / moments[0];
    const P mean = moments[1] * inverse_weight;
    const P norm = moments[2] - mean * moments[1];
    const P query_value = -anchor_offset - mean;
    const P influence = query_value / norm;
    multiply_add(influence, query_value, inverse_weight).store(&leverages_[first]);
    P value = responses[0] * inverse_weight + influence * (responses[1] - mean * responses[0]);

    const auto require_less = [&](const P& a, const P& b) REGRESS_KERNEL {
      value = select_if_less(a, b, value, broadcast(Estimate{}.value));
    };
    const P rounding = broadcast(2 * window_->features[0].epsilon) * anchor * scale;
    // Near the boundary of its support, a compact kernel has the absolute rounding error of 1.
    const P omitted = IsGaussian ? broadcast(omitted_squares_) : broadcast(1e-15) * total_weight;
    require_less(absolute_value(anchor_offset), broadcast(get_max_anchor_distance()));
    require_less(magnitudes[0], broadcast(max_error_growth) * moments[0]);
    require_less(magnitudes[1], broadcast(max_error_growth) * norm);
    require_less(rounding * rounding * moments[0], broadcast(max_rounding_fraction) * norm);
    require_less(omitted, broadcast(max_omitted_fraction) * norm);
    require_less(broadcast(min_local_norm), norm);
    value.store(&values_[first]);
  }

  const SiteIndex* sites_;
  const Window* window_;
  QuerySolver* solver_;
  Output output_;
  double cutoff_;  ///< Gaussian weights under exp(-cutoff) are omitted.
  /// A bound on Σ K w t² over the omitted sites.
  double omitted_squares_ =
      sites_->get_total_weight() * std::exp(-cutoff_) * std::pow(get_radius() + 2, 2);
  GroupValues queries_{};
  GroupValues anchors_{};  ///< The x of the site nearest to each query.
  GroupValues widths_{};   ///< In the units of x.
  GroupValues values_{};
  GroupValues leverages_{};
  std::vector<PointBlock> blocks_;
};

}  // namespace regress::detail::local
