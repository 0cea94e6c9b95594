#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "regress/data/errors.hpp"
#include "regress/solvers/local/window.hpp"

namespace regress::detail::local {

/// The number of terms in a polynomial. Each query factorizes a matrix of that many columns, so
/// this throws above a limit.
inline Index count_terms(Index feature_count, int degree, bool fit_intercept) {
  constexpr Index max_term_count = 5000;
  const Index term_count = (fit_intercept ? 1 : 0) + (degree > 0 ? feature_count : 0) +
                           (degree > 1 ? feature_count * (feature_count + 1) / 2 : 0);
  if (term_count > max_term_count) {
    throw_error("degree ", degree, " in ", feature_count, " features gives ", term_count,
                " terms: a local polynomial may have at most ", max_term_count);
  }
  return term_count;
}

/// The terms of the local polynomial, by ascending degree, in u = (x - center) / trimmed_deviation.
///
/// With an intercept the center is the anchor. A locally constant feature is then exactly 0, and so
/// is every term but the first at the anchor, whose weight may dominate. Without an intercept the
/// center is 0, unless a constant feature c acts as one: x - anchor x_c / c spans the same fits.
class Basis {
 public:
  static constexpr Index none = -1;

  /// The product of up to two features.
  struct Term {
    Index first = none;
    Index second = none;

    [[nodiscard]] int get_degree() const { return int{first != none} + int{second != none}; }
  };

  explicit Basis(const Window& window)
      : features_(window.features),
        has_intercept_(window.settings.fit_intercept),
        centers_(features_.size()),
        roots_(centers_),
        typical_x_(centers_) {
    if (has_intercept_) terms_.emplace_back();
    const Index linear_begin = size();
    for (Index j = 0; j < std::ssize(features_); ++j) {
      const bool is_constant = features_[j].trimmed_deviation == 0;
      scales_.push_back(is_constant ? 1 : 1 / features_[j].trimmed_deviation);
      if (is_constant && !has_intercept_) constant_features_.push_back(j);
      const bool is_term = window.settings.degree > 0 && !(is_constant && has_intercept_);
      linear_terms_.push_back(is_term ? size() : none);
      if (is_term) terms_.push_back({j});
    }
    const Index linear_end = size();
    for (Index a = linear_begin; a < linear_end && window.settings.degree > 1; ++a) {
      for (Index b = a; b < linear_end; ++b) terms_.push_back({terms_[a].first, terms_[b].first});
    }
  }

  void set_anchor(std::span<const double> anchor) {
    const auto found =
        std::ranges::find_if(constant_features_, [&](Index j) { return anchor[j] != 0; });
    intercept_feature_ = found == constant_features_.end() ? none : *found;
    for (Index j = 0; j < std::ssize(centers_); ++j) {
      const bool is_centered =
          has_intercept_ || (intercept_feature_ != none && j != intercept_feature_);
      centers_[j] = roots_[j] = is_centered ? anchor[j] : 0;
      typical_x_[j] = anchor[j];
    }
  }

  /// Whether the basis is 1, u, u² in one feature, so that `set_root` does not change its span.
  [[nodiscard]] bool has_free_root() const {
    return has_intercept_ && centers_.size() == 1 && size() == 3;
  }
  /// Makes the last term u (u - u(root)), which also vanishes at a second site of high weight.
  void set_root(double root) { typical_x_[0] = roots_[0] = root; }

  [[nodiscard]] Index size() const { return std::ssize(terms_); }
  [[nodiscard]] const Term& get_term(Index k) const { return terms_[k]; }
  [[nodiscard]] int get_degree(Index k) const { return terms_[k].get_degree(); }
  [[nodiscard]] Index get_linear_term(Index j) const { return linear_terms_[j]; }  ///< Or `none`.
  [[nodiscard]] double get_center(Index j) const { return centers_[j]; }
  [[nodiscard]] double get_scale(Index j) const { return scales_[j]; }
  [[nodiscard]] double get_root(Index j) const { return roots_[j]; }

  [[nodiscard]] double evaluate_term(Index k, const double* x) const {
    return get_first_factor(k, x) * get_second_factor(k, x);
  }

  /// The derivative of term k with respect to feature j.
  [[nodiscard]] double differentiate_term(Index k, const double* x, Index j) const {
    const auto differentiate_factor = [&](Index feature) {
      if (feature == none) return 0.0;
      if (feature == j) return scales_[feature];
      return j == intercept_feature_ ? scales_[feature] * (-centers_[feature] / typical_x_[j]) : 0;
    };
    return differentiate_factor(terms_[k].first) * get_second_factor(k, x) +
           differentiate_factor(terms_[k].second) * get_first_factor(k, x);
  }

  /// A bound on the error in term k that the rounding of the data causes, at x or in the window.
  [[nodiscard]] double get_rounding_error(Index k, const double* x) const {
    const auto get_factor_error = [&](Index j) {
      if (j == none) return 0.0;
      return features_[j].epsilon * (std::abs(x[j]) + std::abs(centers_[j])) * scales_[j];
    };
    return get_factor_error(terms_[k].first) * std::abs(get_second_factor(k, x)) +
           get_factor_error(terms_[k].second) * std::abs(get_first_factor(k, x));
  }
  [[nodiscard]] double get_rounding_error(Index k) const {
    return get_rounding_error(k, typical_x_.data());
  }

 private:
  [[nodiscard]] double get_factor(Index j, const double* x, std::span<const double> zeros) const {
    if (j == none) return 1;
    const Index constant = intercept_feature_;
    const double intercept = constant == none ? 1 : x[constant] / typical_x_[constant];
    return (x[j] - zeros[j] * intercept) * scales_[j];
  }
  [[nodiscard]] double get_first_factor(Index k, const double* x) const {
    return get_factor(terms_[k].first, x, centers_);
  }
  [[nodiscard]] double get_second_factor(Index k, const double* x) const {
    return get_factor(terms_[k].second, x, roots_);
  }

  std::span<const FeatureStatistics> features_;
  bool has_intercept_;
  std::vector<double> centers_;
  std::vector<double> roots_;      ///< The center of a quadratic term's second factor.
  std::vector<double> typical_x_;  ///< A point in the window.
  std::vector<double> scales_;
  std::vector<Term> terms_;
  std::vector<Index> linear_terms_;
  std::vector<Index> constant_features_;  ///< Empty with an intercept.
  Index intercept_feature_ = none;        ///< The constant feature that acts as an intercept.
};

}  // namespace regress::detail::local
