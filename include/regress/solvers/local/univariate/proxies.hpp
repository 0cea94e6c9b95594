#pragma once

// With one feature, a few proxy points replace all the sites under a node of the tree, as in the
// Chebyshev-based fast multipole method.
//
// Let Lₖ be the Lagrange polynomials of the node's Chebyshev points cₖ. For any f that is smooth on
// the node, Σ wᵢ f(xᵢ) = Σ Wₖ f(cₖ), with Wₖ = Σ wᵢ Lₖ(xᵢ). This is exact if f is a polynomial of
// degree under 24, such as a squared tricube times a quartic, and exact to rounding for a Gaussian
// on a short node. The Wₖ do not depend on the query or the bandwidth, and some are negative.

#include <array>

#include "regress/kernels/chebyshev.hpp"
#include "regress/kernels/search/kd_tree.hpp"

namespace regress::detail::local {

/// w and w y for each of a set of points.
struct PointSums {
  UninitializedVector<double> weights;
  UninitializedVector<double> responses;

  PointSums() = default;
  explicit PointSums(Index size) : weights(size), responses(size) {}
};

/// The sites of a leaf, or the proxies of an internal node. Coordinate j of point i is
/// `base + factor * x[i + j * stride]`, so that its offset from a nearby value does not cancel.
struct PointBlock {
  const double* x;
  const double* weights;
  const double* responses;
  double base;
  double factor;
  Index size;

  void remove_prefix(Index count) {
    x += count;
    weights += count;
    responses += count;
    size -= count;
  }
};

/// The index of a node's first proxy. Exactly one node separates each pair of adjacent leaves.
inline Index get_proxy_offset(const KdTree& tree, Index id) {
  return (tree.get_node(id + 1).points.end / KdTree::leaf_size - 1) * Chebyshev::size;
}

inline PointBlock get_point_block(const KdTree& tree, Index id, const PointSums& sites,
                                  const PointSums& proxies) {
  if (tree.get_node(id).is_leaf()) {
    const Index first = tree.get_node(id).points.begin;
    return {&tree.get_coordinate(first),
            &sites.weights[first],
            &sites.responses[first],
            0,
            1,
            KdTree::leaf_size};
  }
  const Index first = get_proxy_offset(tree, id);
  return {Chebyshev::get_instance().points.data(),
          &proxies.weights[first],
          &proxies.responses[first],
          tree.get_lower(id),
          tree.get_upper(id) - tree.get_lower(id),
          Chebyshev::size};
}

/// Computes the proxies of node `id` from the points of its children.
inline void merge_children(const KdTree& tree, Index id, const PointSums& sites,
                           PointSums& proxies) {
  const std::array children{get_point_block(tree, id + 1, sites, proxies),
                            get_point_block(tree, tree.get_right_child(id), sites, proxies)};
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    using P = Pack<Lanes>;
    constexpr Index packs_per_child = KdTree::leaf_size / Lanes;
    std::array<P, 2 * packs_per_child> x;
    std::array<P, 2 * packs_per_child> weights;
    std::array<P, 2 * packs_per_child> responses;
    for (Index pack = 0; pack < 2 * packs_per_child; ++pack) {
      const PointBlock& child = children[pack / packs_per_child];
      const Index i = pack % packs_per_child * Lanes;
      x[pack] = weights[pack] = responses[pack] = P{};
      if (i >= child.size) continue;
      x[pack] = multiply_add(P::load(child.x + i), P::broadcast(child.factor),
                             P::broadcast(child.base - tree.get_lower(id))) /
                P::broadcast(tree.get_upper(id) - tree.get_lower(id));
      weights[pack] = P::load(child.weights + i);
      responses[pack] = P::load(child.responses + i);
    }
    const Index first = get_proxy_offset(tree, id);
    Chebyshev::get_instance().accumulate_lagrange_sums(
        x, weights, responses, &proxies.weights[first], &proxies.responses[first]);
  });
}

/// The proxies of every internal node.
inline PointSums make_proxies(const KdTree& tree, const PointSums& sites) {
  PointSums proxies((tree.get_padded_size() / KdTree::leaf_size - 1) * Chebyshev::size);
  tree.visit_bottom_up(100, [&](Index id) {
    if (!tree.get_node(id).is_leaf()) merge_children(tree, id, sites, proxies);
  });
  return proxies;
}

/// The maximum change of the Gaussian's exponent across a node that uses proxies, and the maximum
/// length of that node in bandwidths. Within both, each weight has a relative error under 1e-12.
inline constexpr double max_proxy_exponent_change = 7;
inline constexpr double max_proxy_length = 1.5;

/// Whether proxies can replace a node's sites. The arguments are in bandwidths: the node's length,
/// the distance from the anchor to its near end, and that from the query to its far end.
inline bool can_use_proxies(bool is_gaussian, double length, double inner, double outer) {
  // The terms vanish at the anchor and a compact kernel at 1, so the node must be separated from
  // both for its sums to have a small relative error.
  constexpr double max_length_ratio = 16;
  if (length > max_length_ratio * inner) return false;
  if (!is_gaussian) return length <= max_length_ratio * (1 - outer);
  return length <= max_proxy_length && length * (outer - length / 2) <= max_proxy_exponent_change;
}

}  // namespace regress::detail::local
