#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "regress/kernels/search/neighbors.hpp"
#include "regress/solvers/local/query/givens_solver.hpp"
#include "regress/solvers/local/query/gram_schmidt.hpp"

namespace regress::detail::local {

/// Solves one query at a time: by Gram-Schmidt, or by Givens rotations if that fails a check. Each
/// thread needs its own instance.
class QuerySolver {
 public:
  QuerySolver(const SiteIndex& sites, const Window& window)
      : sites_(sites),
        tree_(sites.get_tree()),
        window_(window),
        feature_count_(tree_.get_axis_count()),
        search_(tree_, window.scales),
        basis_(window),
        design_(sites, window, basis_),
        gram_schmidt_(design_, basis_),
        omitted_squares_(basis_.size()) {
    neighborhood_.query.resize(feature_count_);
    neighborhood_.anchor_x.resize(feature_count_);
    neighborhood_.anchor_offset.resize(feature_count_);
  }
  QuerySolver(const QuerySolver&) = delete;
  QuerySolver& operator=(const QuerySolver&) = delete;
  ~QuerySolver() = default;

  /// The fit at x. With a `holdout`, x must be a site.
  Estimate solve(const double* x, Output output, const Holdout& holdout = {}) {
    neighborhood_.holdout = holdout;
    results_.resize(output == Output::slopes ? 1 + feature_count_ : 1);
    has_design_ = false;
    if (!locate_window(x)) return {};
    has_design_ = solve_with_gram_schmidt();
    if (!has_design_) return solve_with_givens_qr();
    if (output == Output::value || output == Output::slopes) return {results_[0]};
    // Between sites, this factor keeps the leverage a smooth function of the query.
    const double factor = is_gaussian() ? std::exp(get_anchor_exponent()) : 1;
    return {results_[0], factor * gram_schmidt_.compute_leverage(),
            output == Output::variance ? gram_schmidt_.compute_variance() : 0};
  }

  /// After a solve with `Output::slopes`.
  [[nodiscard]] double get_slope(Index feature) const { return results_[1 + feature]; }

  /// After a solve at a site, with several features: the gradient, in the logarithms of the
  /// bandwidths, of a loss with the given derivatives in the value and the leverage.
  ///
  /// Adding t to a point's log weight changes the value by t w K p r, for its residual r, and the
  /// leverage by -t w K p². The Gaussian's log weight has the derivative uⱼ², which also serves as
  /// an approximation for the other kernels. After a Givens solve the gradient is 0.
  void compute_bandwidth_gradient(double value_derivative, double leverage_derivative,
                                  double* gradient) {
    std::fill_n(gradient, feature_count_, 0);
    if (!has_design_) return;
    const std::vector<double>& query = neighborhood_.query;
    const double width = neighborhood_.width;
    double* sensitivities = design_.get_scratch(0);
    double* fitted = design_.get_scratch(1);
    gram_schmidt_.compute_influence(sensitivities);
    gram_schmidt_.compute_fitted(fitted);
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using P = Pack<Lanes>;
      for (Index i = 0; i < design_.size(); i += Lanes) {
        const P p = P::load(sensitivities + i);
        const P weight = P::load(design_.get_weights() + i);
        const P residual = P::load(design_.get_responses() + i) - weight * P::load(fitted + i);
        const P leverage_part = P::broadcast(leverage_derivative) * weight * p;
        (p * (P::broadcast(value_derivative) * residual - leverage_part)).store(sensitivities + i);
      }
      for (Index j = 0; j < feature_count_; ++j) {
        const P center = P::broadcast(query[j]);
        const P scale = P::broadcast(window_.scales[j] / width);
        const double* sensitivity = sensitivities;
        P sum{};
        for (const Index id : design_.get_cover().get_nodes()) {
          const double* x = &tree_.get_coordinate(tree_.get_node(id).points.begin, j);
          for (Index i = 0; i < KdTree::leaf_size; i += Lanes, sensitivity += Lanes) {
            const P u = (P::load(x + i) - center) * scale;
            sum = multiply_add(P::load(sensitivity) * u, u, sum);
          }
        }
        gradient[j] = sum.sum();
      }
    });
    if (width <= window_.bandwidth) return;
    // A widened width is proportional to the distance to the last neighbor.
    const double total = std::reduce(gradient, gradient + feature_count_);
    for (Index j = 0; j < feature_count_; ++j) {
      const double offset = tree_.get_coordinate(neighborhood_.kth_neighbor, j) - query[j];
      const double u = offset * window_.scales[j] / width;
      gradient[j] -= total * std::pow(u * window_.settings.get_radius_factor(), 2);
    }
  }

  Neighbors find_neighbors(const double* x) {
    return search_.find_neighbors(x, window_.settings.neighbor_count);
  }

 private:
  /// Gaussian weights under exp(-cutoff) are omitted. e⁻⁴⁴ is below rounding error, even in a sum
  /// over a million sites. The cutoff triples while the omitted sites may matter.
  static constexpr double initial_cutoff = 44;
  static constexpr double approximate_cutoff = 10;
  static constexpr double max_cutoff = 400;

  [[nodiscard]] bool is_gaussian() const { return window_.settings.is_gaussian(); }
  [[nodiscard]] double get_anchor_exponent() const {
    return neighborhood_.anchor_square * neighborhood_.get_decay_rate();
  }

  /// Centers the window on x. Returns false if it contains no site.
  bool locate_window(const double* x) {
    const Neighbors neighbors = find_neighbors(x);
    neighborhood_.anchor = neighbors.nearest;
    neighborhood_.kth_neighbor = neighbors.kth;
    double square = 0;
    for (Index j = 0; j < feature_count_; ++j) {
      neighborhood_.query[j] = x[j];
      neighborhood_.anchor_x[j] = tree_.get_coordinate(neighbors.nearest, j);
      const double offset = (neighborhood_.anchor_x[j] - x[j]) * window_.scales[j];
      neighborhood_.anchor_offset[j] = offset;
      square += offset * offset;
    }
    const double distance = std::sqrt(square);
    double width = window_.get_width(neighbors.radius);
    // If ties put every row of a span on the boundary of the support, extend it to include them.
    if (window_.settings.width_rule == WidthRule::span && !is_gaussian() &&
        width <= distance * rounding_padding) {
      width = distance * (1 + 1e-7);
    }
    neighborhood_.anchor_square = square;
    neighborhood_.width = width;
    basis_.set_anchor(neighborhood_.anchor_x);
    if (feature_count_ == 1 && (is_gaussian() || basis_.has_free_root())) set_reference_sites();
    return square < 1e300 && (is_gaussian() || distance < width * (1 - support_tolerance));
  }

  /// With one feature, the m nearest sites determine a fit of m terms, however unequal their
  /// weights. The last of them sets the reference excess, and the second the root of the basis.
  void set_reference_sites() {
    const auto get_excess = [&](Index site) {
      if (site < 0 || site >= tree_.size()) return std::numeric_limits<double>::infinity();
      return neighborhood_.compute_excess(window_,
                                          [&](Index) { return tree_.get_coordinate(site); });
    };
    double reference = 0;
    Range nearest{neighborhood_.anchor, neighborhood_.anchor + 1};
    while (nearest.size() < std::min(basis_.size(), tree_.size())) {
      const bool is_left =
          nearest.end == tree_.size() || get_excess(nearest.begin - 1) < get_excess(nearest.end);
      const Index site = is_left ? --nearest.begin : nearest.end++;
      reference = std::max(reference, get_excess(site));
      if (nearest.size() == 2 && basis_.has_free_root())
        basis_.set_root(tree_.get_coordinate(site));
    }
    neighborhood_.reference_excess = reference;
  }

  /// Bounds each term's Σ w t² beyond the cutoff, as if all of the weight lay at the cutoff.
  /// Farther out, the kernel decays faster than a term grows.
  void bound_omitted_squares(double cutoff) {
    if (!is_gaussian() || window_.is_approximate) return;
    const double weight = sites_.get_total_weight() * std::exp(-cutoff);
    const double radius = std::sqrt(neighborhood_.anchor_square + neighborhood_.reference_excess +
                                    cutoff / neighborhood_.get_decay_rate());
    const auto get_max_square = [&](Index j) {
      if (j == Basis::none) return 1.0;
      const double query = neighborhood_.query[j];
      const double lower = std::max(tree_.get_lower(0, j), query - radius / window_.scales[j]);
      const double upper = std::min(tree_.get_upper(0, j), query + radius / window_.scales[j]);
      const double center = basis_.get_center(j);
      const double u = std::max(center - lower, upper - center) * basis_.get_scale(j);
      return u * u;
    };
    for (Index k = 0; k < basis_.size(); ++k) {
      const Basis::Term& term = basis_.get_term(k);
      omitted_squares_[k] = weight * get_max_square(term.first) * get_max_square(term.second);
    }
  }

  /// Each term's value at the query, then its derivatives if slopes were requested.
  void set_functionals() {
    const Index term_count = basis_.size();
    const double* query = neighborhood_.query.data();
    functionals_.resize(results_.size() * term_count);
    for (Index k = 0; k < term_count; ++k) {
      functionals_[k] = basis_.evaluate_term(k, query);
      for (Index j = 0; j + 1 < std::ssize(results_); ++j) {
        functionals_[(j + 1) * term_count + k] = basis_.differentiate_term(k, query, j);
      }
    }
  }

  bool solve_with_gram_schmidt() {
    // With several features, rounding can hide which site is nearest to a query this distant.
    if (feature_count_ > 1 && !(get_anchor_exponent() < 1e12)) return false;
    bool can_move_root = basis_.has_free_root();
    for (double cutoff = window_.is_approximate ? approximate_cutoff : initial_cutoff;;) {
      design_.gather_points(neighborhood_, cutoff);
      bound_omitted_squares(cutoff);
      set_functionals();
      const SolveStatus status = gram_schmidt_.solve(omitted_squares_, functionals_, results_);
      if (status == SolveStatus::solved) return std::isfinite(results_[0]);
      if (status == SolveStatus::truncated) {
        cutoff *= 3;
        if (!is_gaussian() || cutoff > max_cutoff) return false;
      } else {
        if (!std::exchange(can_move_root, false)) return false;
        // On two tight clusters, u² cancels against u unless it has a root in each.
        design_.gather_points(neighborhood_, cutoff);
        basis_.set_root(design_.find_dominant_point());
      }
    }
  }

  Estimate solve_with_givens_qr() {
    const auto factorize = [&](const PointSums& sums) {
      return GivensSolver(tree_, basis_, SiteQueue(sites_, sums, window_, neighborhood_));
    };
    GivensSolver solver = factorize(sites_.get_sums());
    // If every row in the window has robustness weight 0, use their sample weights.
    if (solver.empty()) solver = factorize(sites_.get_sample_sums());
    if (solver.empty()) return {};
    set_functionals();
    const auto compute_estimate = [&](Index row) {
      return solver.compute_estimate(std::span(functionals_).subspan(row * basis_.size()),
                                     neighborhood_.anchor);
    };
    for (Index row = 1; row < std::ssize(results_); ++row)
      results_[row] = compute_estimate(row).value;
    return compute_estimate(0);
  }

  const SiteIndex& sites_;
  const KdTree& tree_;
  const Window& window_;
  Index feature_count_;
  NeighborSearch search_;
  Basis basis_;
  Design design_;
  GramSchmidt gram_schmidt_;
  Neighborhood neighborhood_;
  std::vector<double> omitted_squares_;
  std::vector<double> functionals_;
  std::vector<double> results_;
  bool has_design_ = false;  ///< Whether `design_` and `gram_schmidt_` hold the last fit.
};

}  // namespace regress::detail::local
