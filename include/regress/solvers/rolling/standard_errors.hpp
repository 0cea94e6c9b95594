#pragma once

// The residual degrees of freedom and the standard errors of a window's fit, for errors of variance
// σ² / w. Apart from σ, they depend on X alone.
//
// Without forgetting, Cov β = σ² A⁻¹, where A is the centered Gram matrix. Forgetting gives a row
// the weight λᵏ w but leaves its variance as it is, so Cov β = σ² A⁻¹ B A⁻¹, where B has weights
// λ²ᵏ w, and the expected residual sum of squares is σ² (Σ λᵏ - tr A⁻¹ B).
// W and V are the total weights of A and B, m is the center of A, and d is the mean of B minus m.

#include <cmath>
#include <limits>

#include "regress/core/linear_fit.hpp"
#include "regress/linalg/triangular.hpp"
#include "regress/solvers/rolling/window_summary.hpp"

namespace regress::detail {

/// Works in the precision `Real` of the Cholesky factor. Only the constructor allocates.
template <Precision Real>
class StandardErrorSolver {
 public:
  StandardErrorSolver(Index feature_count, const WindowSettings& settings)
      : fit_intercept_(settings.fit_intercept), needs_variances_(settings.standard_errors) {
    if (!settings.standard_errors && !settings.has_forgetting()) return;
    variances_.resize(feature_count + 1);
    whitened_ = PanelMatrix<Real>::zero(feature_count + 1, feature_count);
    if (!settings.has_forgetting()) return;
    squared_decay_gram_ = make_empty_gram(feature_count, settings.target_count);
    mean_differences_.resize(feature_count);
    inverse_ = middle_ = product_ = PanelMatrix<Real>::zero(feature_count + 1, feature_count + 1);
  }

  /// Returns the residual degrees of freedom, or 0 if there are none, and prepares `write_errors`.
  /// `lower` is the factor of A.
  template <FloatOrDouble Scalar>
  double analyze_window(const WindowSummary<Scalar>& window, const ExtendedStatistics& columns,
                        const PanelMatrix<Real>& lower, Index rank) {
    const Index p = columns.feature_count;
    const Index residual_count = columns.weights.row_count - rank - (fit_intercept_ ? 1 : 0);
    if (residual_count <= 0) return 0;
    if (!needs_variances_ && window.squared_decay_gram == nullptr)
      return static_cast<double>(residual_count);

    whitened_.set_zero();
    for (Index j = 0; j < p; ++j) {
      whitened_.set(j, j, 1.0);
      whitened_.set(p, j, static_cast<Real>(columns.means(j)));
    }
    solve_lower_rows(whitened_, lower, {0, p + 1});
    if (window.squared_decay_gram == nullptr) {
      compute_classical_variances(columns);
      return static_cast<double>(residual_count);
    }
    const ExtendedGram& b = convert_scales(*window.squared_decay_gram, columns);
    for (Index j = 0; j < p; ++j) {
      mean_differences_(j) = static_cast<Real>(b.columns.means(j) - columns.means(j));
    }
    inverse_.set_zero();
    add_product(inverse_, whitened_, whitened_, {{0, p + 1}, {0, p}, {0, p}, !needs_variances_});
    if (needs_variances_) compute_sandwich_variances(columns, b);
    // The trace has a relative error of up to ε · `max_error_growth`, so a difference of this
    // fraction keeps three digits.
    constexpr double min_fraction = 1e3 * epsilon<double> * max_error_growth;
    const double difference = window.effective_row_count - compute_trace(columns, b);
    return difference > min_fraction * window.effective_row_count ? difference : 0;
  }

  /// Writes the standard errors for column `y` of [X y], with the intercept's first. `sigma` is in
  /// scaled units. They are infinite for an aliased column, and all are if `sigma` is NaN.
  template <FloatOrDouble Scalar>
  void write_errors(Vector<Scalar>& errors, const ExtendedStatistics& columns,
                    const PanelMatrix<Real>& lower, Index y, double sigma) const {
    errors.setConstant(std::numeric_limits<Scalar>::infinity());
    if (std::isnan(sigma)) return;
    const Index p = columns.feature_count;
    const auto get_error = [&](Index j, double scale) {
      const double error = sigma * std::sqrt(std::max(0.0, variances_(j)));
      return static_cast<Scalar>(rescale_by_ratio(error, scale, columns.scales(y)));
    };
    if (fit_intercept_) errors(0) = get_error(p, 1);
    for (Index j = 0; j < p; ++j) {
      if (!is_aliased(lower, j)) errors(errors.size() - p + j) = get_error(j, columns.scales(j));
    }
  }

 private:
  void compute_classical_variances(const ExtendedStatistics& columns) {
    const Index p = columns.feature_count;
    for (Index j = 0; j <= p; ++j) {
      double variance = j < p ? 0 : 1 / columns.total_weight.high;
      for (Index k = j < p ? j : 0; k < p; ++k) {
        variance += to_double(whitened_(j, k)) * to_double(whitened_(j, k));
      }
      variances_(j) = variance;
    }
  }

  /// `source`, or a copy of it, in the scales of `columns`.
  const ExtendedGram& convert_scales(const ExtendedGram& source,
                                     const ExtendedStatistics& columns) {
    // NOLINTNEXTLINE(*-const-ref-from-parameter): the caller owns `source`.
    if (have_equal_scales(source.columns, columns)) return source;
    copy_gram(squared_decay_gram_, source);
    rescale_summary(
        squared_decay_gram_, [&](Index j) { return columns.scales(j); }, columns.weight_scale);
    return squared_decay_gram_;
  }

  /// Element (i, j ≤ i) of B about m, which is its centered products plus V d dᵀ.
  [[nodiscard]] REGRESS_INLINE Real get_middle_element(const ExtendedGram& b, Index i,
                                                       Index j) const {
    return static_cast<Real>(b.products(i, j)) +
           mean_differences_(i) * static_cast<Real>(b.columns.total_weight) * mean_differences_(j);
  }

  /// tr A⁻¹ B, with the intercept's term V / W. It reads the lower triangle of `inverse_`.
  [[nodiscard]] double compute_trace(const ExtendedStatistics& columns,
                                     const ExtendedGram& b) const {
    Real trace = fit_intercept_ ? b.columns.total_weight.high / columns.total_weight.high : 0;
    dispatch([&]<int>() REGRESS_KERNEL {
      for (Index i = 0; i < columns.feature_count; ++i) {
        Real sum{};
        for (Index j = 0; j < i; ++j)
          accumulate_product(sum, inverse_(i, j), get_middle_element(b, i, j));
        sum = renormalize(sum);
        trace += sum + sum + inverse_(i, i) * get_middle_element(b, i, i);
      }
    });
    return to_double(trace);
  }

  /// The intercept is Σ λᵏ w y (1 / W - tᵀ (x - m)) with t = A⁻¹ m, so its variance over σ² is
  /// V / W² - 2 (V / W) tᵀ d + tᵀ B t.
  void compute_sandwich_variances(const ExtendedStatistics& columns, const ExtendedGram& b) {
    const Index p = columns.feature_count;
    for (Index i = 0; i < p; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Real value = get_middle_element(b, i, j);
        middle_.set(i, j, value);
        middle_.set(j, i, value);
      }
    }
    product_.set_zero();
    add_product(product_, inverse_, middle_, {{0, p + 1}, {0, p}, {0, p}});

    Real cross_term{};
    for (Index j = 0; j <= p; ++j) {
      Real variance{};
      for (Index k = 0; k < p; ++k) accumulate_product(variance, product_(j, k), inverse_(j, k));
      variances_(j) = to_double(renormalize(variance));
      if (j < p) cross_term += inverse_(p, j) * mean_differences_(j);
    }
    const double weight_ratio = b.columns.total_weight.high / columns.total_weight.high;
    variances_(p) += weight_ratio * (1 / columns.total_weight.high - 2 * to_double(cross_term));
  }

  bool fit_intercept_;
  bool needs_variances_;
  Vector<double> variances_;         // Over σ²: those of the slopes, then that of the intercept.
  PanelMatrix<Real> whitened_;       // [I m]ᵀ L⁻ᵀ.
  PanelMatrix<Real> inverse_;        // [I m]ᵀ A⁻¹.
  PanelMatrix<Real> middle_;         // B about m.
  PanelMatrix<Real> product_;        // [I m]ᵀ A⁻¹ B.
  ExtendedGram squared_decay_gram_;  // B in the scales of A.
  Vector<Real> mean_differences_;
};

}  // namespace regress::detail
