#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "regress/solvers/local/query/basis.hpp"
#include "regress/solvers/local/query/cover.hpp"
#include "regress/solvers/local/query/kernel_weights.hpp"
#include "regress/solvers/local/site_index.hpp"

namespace regress::detail::local {

/// The weighted least-squares problem of one query, as columns over the points in its window.
class Design {
 public:
  Design(const SiteIndex& sites, const Window& window, const Basis& basis)
      : sites_(&sites), window_(&window), basis_(&basis), axes_(window.features.size()) {}

  /// Omits the sites whose Gaussian weights are under exp(-`cutoff`).
  void gather_points(const Neighborhood& neighborhood, double cutoff) {
    cover_.select_nodes(sites_->get_tree(), *window_, neighborhood, cutoff);
    resize_columns();
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      const bool is_gaussian = window_->settings.is_gaussian();
      if (axes_.size() == 1) {
        is_gaussian ? fill_linear_columns<Lanes, true, true>(neighborhood, cutoff)
                    : fill_linear_columns<Lanes, true, false>(neighborhood, cutoff);
        if (window_->settings.degree == 2 && basis_->size() > 1) fill_univariate_square<Lanes>();
      } else {
        is_gaussian ? fill_linear_columns<Lanes, false, true>(neighborhood, cutoff)
                    : fill_linear_columns<Lanes, false, false>(neighborhood, cutoff);
        fill_quadratic_columns<Lanes>();
      }
    });
    if (neighborhood.holdout.sites.size() > 0) apply_holdout(neighborhood);
  }

  /// With one feature, the x of the point that contributes most to Σ |w| u².
  double find_dominant_point() {
    const double* u = get_coordinates(0);
    const auto get_moment = [&](Index i) { return std::abs(get_weights()[i]) * u[i] * u[i]; };
    Index dominant = 0;
    for (Index i = 1; i < size_; ++i)
      dominant = get_moment(i) > get_moment(dominant) ? i : dominant;
    return basis_->get_center(0) + u[dominant] / basis_->get_scale(0);
  }

  /// Writes a linear combination of the leading terms to `output`, which may be one of them.
  void combine_terms(std::span<const double> coefficients, double* output) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using P = Pack<Lanes>;
      const double* terms = get_term(0);
      const Index stride = stride_;
      for (Index i = 0, end = size_; i < end; i += Lanes) {
        P sum{};
        for (Index k = 0; k < std::ssize(coefficients); ++k) {
          sum = multiply_add(P::broadcast(coefficients[k]), P::load(terms + k * stride + i), sum);
        }
        sum.store(output + i);
      }
    });
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] const Cover& get_cover() const { return cover_; }

  double* get_kernel() { return get_column(0); }                      ///< K
  double* get_weights() { return get_column(1); }                     ///< K w
  double* get_responses() { return get_column(2); }                   ///< K w y
  double* get_scratch(Index index) { return get_column(3 + index); }  ///< `index` is 0 or 1.
  double* get_term(Index k) { return get_column(first_term_column + k); }

 private:
  static constexpr Index first_term_column = 5;
  /// A site whose weight exceeds the reference's by e¹⁵⁰ is interpolated exactly, so weights can
  /// saturate there.
  static constexpr double max_exponent = 150;

  /// The maps from a feature's x to its offset from the anchor, and to its coordinate in the basis.
  struct Axis {
    double anchor_x;
    double distance_scale;
    double twice_anchor_offset;
    double center;
    double basis_scale;
    double* coordinates;
  };

  double* get_column(Index index) { return storage_.data() + index * stride_; }
  double* get_coordinates(Index j) {
    const Index term = basis_->get_linear_term(j);
    return term == Basis::none ? get_scratch(0) : get_term(term);
  }

  void resize_columns() {
    size_ = cover_.get_point_count();
    if (size_ <= stride_) return;
    // A stride of an odd number of cache lines avoids conflict misses between the columns.
    stride_ = ((size_ + size_ / 4) / max_lanes | 1) * max_lanes;
    storage_.assign((first_term_column + basis_->size()) * stride_, 0);
    if (window_->settings.fit_intercept) std::fill_n(get_term(0), stride_, 1);
  }

  /// Fills the kernel, the weights, the responses and the linear terms.
  template <int Lanes, bool IsUnivariate, bool IsGaussian>
  REGRESS_INLINE void fill_linear_columns(const Neighborhood& neighborhood, double cutoff) {
    using P = Pack<Lanes>;
    const Index feature_count = IsUnivariate ? 1 : std::ssize(axes_);
    const Index source_stride = sites_->get_tree().get_padded_size();
    const Index stride = stride_;
    const Kernel kernel = window_->settings.kernel;
    const P rate = P::broadcast(neighborhood.get_decay_rate());
    const P inverse_width = P::broadcast(1 / neighborhood.width);
    const P reference = P::broadcast(neighborhood.reference_excess);
    const P anchor_square = P::broadcast(neighborhood.anchor_square);
    const P min_exponent = P::broadcast(-cutoff - max_proxy_exponent_change);
    for (Index j = 0; j < feature_count; ++j) {
      axes_[j] = {neighborhood.anchor_x[j], window_->scales[j],   2 * neighborhood.anchor_offset[j],
                  basis_->get_center(j),    basis_->get_scale(j), get_coordinates(j)};
    }
    const Axis first_axis = axes_[0];  // A local copy stays in registers.
    const Axis* axes = IsUnivariate ? &first_axis : axes_.data();

    double* const output = storage_.data();
    Index index = 0;
    for (const Index id : cover_.get_nodes()) {
      const PointBlock block = sites_->get_block(id);
      for (Index i = 0; i < block.size; i += Lanes, index += Lanes) {
        P excess{};
        P offset{};
        for (Index j = 0; j < feature_count; ++j) {
          const Axis axis = axes[j];
          const P x = P::load(block.x + i + j * source_stride);
          const auto subtract_origin = [&](double origin) REGRESS_KERNEL {
            if constexpr (!IsUnivariate) return x - P::broadcast(origin);
            return x * P::broadcast(block.factor) + P::broadcast(block.base - origin);
          };
          offset = subtract_origin(axis.anchor_x) * P::broadcast(axis.distance_scale);
          excess = multiply_add(offset, offset + P::broadcast(axis.twice_anchor_offset), excess);
          (subtract_origin(axis.center) * P::broadcast(axis.basis_scale))
              .store(axis.coordinates + index);
        }
        P weight;
        if constexpr (IsGaussian) {
          const P exponent = minimum((reference - excess) * rate, P::broadcast(max_exponent));
          weight = evaluate_gaussian(exponent, min_exponent);
        } else {
          const P distance =
              IsUnivariate
                  ? absolute_value(offset + P::broadcast(first_axis.twice_anchor_offset / 2))
                  : square_root(absolute_value(excess + anchor_square));
          weight = evaluate_compact_kernel(kernel, inverse_width * distance);
        }
        weight.store(output + index);
        (weight * P::load(block.weights + i)).store(output + stride + index);
        (weight * P::load(block.responses + i)).store(output + 2 * stride + index);
      }
    }
  }

  /// The second factor is computed from the points themselves, so it does not cancel near the root.
  template <int Lanes>
  REGRESS_INLINE void fill_univariate_square() {
    using P = Pack<Lanes>;
    const double* first_factor = get_coordinates(0);
    double* output = get_term(basis_->size() - 1);
    const P scale = P::broadcast(basis_->get_scale(0));
    Index index = 0;
    for (const Index id : cover_.get_nodes()) {
      const PointBlock block = sites_->get_block(id);
      const P base = P::broadcast(block.base - basis_->get_root(0));
      for (Index i = 0; i < block.size; i += Lanes, index += Lanes) {
        const P offset = multiply_add(P::load(block.x + i), P::broadcast(block.factor), base);
        (P::load(first_factor + index) * (offset * scale)).store(output + index);
      }
    }
  }

  template <int Lanes>
  REGRESS_INLINE void fill_quadratic_columns() {
    using P = Pack<Lanes>;
    const Index size = size_;
    for (Index k = 0; k < basis_->size(); ++k) {
      if (basis_->get_degree(k) < 2) continue;
      double* output = get_term(k);
      const double* a = get_coordinates(basis_->get_term(k).first);
      const double* b = get_coordinates(basis_->get_term(k).second);
      for (Index i = 0; i < size; i += Lanes) (P::load(a + i) * P::load(b + i)).store(output + i);
    }
  }

  /// The held-out sites are consecutive and have no proxies, so their points are consecutive too.
  void apply_holdout(const Neighborhood& neighborhood) {
    const KdTree& tree = sites_->get_tree();
    const Range held_out = neighborhood.holdout.sites;
    const Index end = std::min(held_out.end, tree.get_node(cover_.get_nodes().back()).points.end);
    const Index begin = std::max(held_out.begin, tree.get_node(cover_.get_nodes()[0]).points.begin);
    for (Index site = begin; site < end; ++site) {
      const Index i = cover_.get_anchor_index() + site - neighborhood.anchor;
      const RowSums remainder = neighborhood.get_remainder(site);
      get_weights()[i] = get_kernel()[i] * remainder.weight;
      get_responses()[i] = get_kernel()[i] * remainder.response;
    }
  }

  const SiteIndex* sites_;
  const Window* window_;
  const Basis* basis_;
  std::vector<Axis> axes_;
  Cover cover_;
  AlignedVector storage_;
  Index stride_ = 0;
  Index size_ = 0;
};

}  // namespace regress::detail::local
