#pragma once

// Iteratively reweighted least squares: minimizes any `RowLoss` of a linear predictor.
//
// Each step solves H δ = -g, for the gradient g and the Gram matrix H of the rows weighted by their
// curvatures. The gradient alone determines the solution, so H is recomputed only when progress
// slows, and its precision affects only the rate of convergence.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "regress/solvers/irls/curvature_factor.hpp"

namespace regress::detail {

/// The sums over all rows at some coefficients. It may read memory, a file, or other machines.
using IrlsPass = std::function<IrlsSums(const Vector<double>& coefficients, GramRequest)>;

/// The fused pass over `matrix`, which must outlive the result.
template <RowLoss Objective>
IrlsPass make_irls_pass(const RowBlocks& matrix, Objective loss) {
  return
      [&matrix, loss = std::move(loss)](const Vector<double>& coefficients, GramRequest request) {
        return compute_irls_sums(matrix, loss, coefficients, request);
      };
}

struct IrlsSettings {
  /// On the Newton decrement √(gᵀ H⁻¹ g), which is the curvature-weighted norm of the change that
  /// the next step makes to the predictors. The iteration also stops at its rounding error.
  double tolerance = 0;
  int max_iteration_count = 100;
  /// The number of L-BFGS pairs that correct H. A curvature that is only an upper bound gives
  /// linear convergence without them. Use 0 if it is the second derivative.
  int secant_count = 0;
};

/// The state persists between calls of `minimize`, so that a sequence of similar objectives shares
/// the factor and the secants.
class IrlsSolver {
 public:
  explicit IrlsSolver(Vector<double> start) : coefficients_(std::move(start)) {}

  /// Starts with an approximate `factor`, such as that of least squares.
  IrlsSolver(Vector<double> start, CurvatureFactor factor)
      : coefficients_(std::move(start)), factor_(std::move(factor)), has_factor_(true) {}

  [[nodiscard]] const Vector<double>& get_coefficients() const { return coefficients_; }
  [[nodiscard]] Index get_iteration_count() const { return iteration_count_; }

  /// Returns whether it converged. The last call of `pass` is at the final coefficients.
  bool minimize(const IrlsPass& pass, const IrlsSettings& settings) {
    // A new H is requested when a step reduces the decrement by less than this factor.
    constexpr double slow_progress_ratio = 0.25;
    IrlsSums current = has_factor_ ? pass(coefficients_, GramRequest::none) : refactorize(pass);
    double previous_decrement = std::numeric_limits<double>::infinity();
    bool is_fresh = !std::exchange(has_factor_, true);
    for (int step_count = 0;;) {
      const double decrement = factor_.whiten(current.gradient).norm();
      const double predictor_error = estimate_predictor_error(current);
      const double tolerance =
          std::max(settings.tolerance, predictor_error + estimate_gradient_error(current));
      const bool is_converged = decrement <= tolerance;
      if (is_fresh || !(factor_.is_stale(current) || (is_converged && factor_.is_singular))) {
        if (!std::isfinite(decrement + current.diagonal.sum())) return false;
        if (is_converged) return true;
        if (step_count++ == settings.max_iteration_count) return false;
        ++iteration_count_;
        const bool is_slow = decrement > slow_progress_ratio * previous_decrement;
        previous_decrement = decrement;
        const bool was_plain_step = is_fresh && secants_.empty() && step_scale_ == 1;
        if (take_step(pass, current, is_slow, predictor_error, settings.secant_count)) {
          is_fresh = current.gram.rows() + current.extended_gram.rows() > 0;
          if (is_fresh) update_factor(pass, current);
          continue;
        }
        if (was_plain_step) {
          pass(coefficients_, GramRequest::none);
          return false;
        }
      }
      secants_.clear();
      step_scale_ = 1;
      current = refactorize(pass);
      is_fresh = true;
    }
  }

  /// The factor at the current coefficients.
  const CurvatureFactor& compute_factor(const IrlsPass& pass) {
    refactorize(pass);
    has_factor_ = true;
    return factor_;
  }

 private:
  struct Secant {
    Vector<double> step;
    Vector<double> gradient_change;
    double curvature;  ///< Their dot product, which is positive.
  };

  IrlsSums refactorize(const IrlsPass& pass) {
    IrlsSums sums = pass(coefficients_, precision_);
    update_factor(pass, sums);
    return sums;
  }

  void update_factor(const IrlsPass& pass, IrlsSums& sums) {
    factor_ = CurvatureFactor(sums);
    if (factor_.is_accurate) return;
    precision_ = GramRequest::in_double_double;
    sums = pass(coefficients_, precision_);
    factor_ = CurvatureFactor(sums);
  }

  /// A bound on the curvature-weighted norm of the rounding errors in the predictors.
  [[nodiscard]] double estimate_predictor_error(const IrlsSums& sums) const {
    return 2 * epsilon<double> * coefficients_.cwiseAbs().dot(sums.diagonal.cwiseSqrt());
  }

  /// The decrement that the rounding errors in the sums of the gradient can cause.
  [[nodiscard]] double estimate_gradient_error(const IrlsSums& sums) const {
    if (sums.gradient_squares == 0) return 0;
    const double mean_curvature = sums.curvature_sum / sums.row_count;
    return 4 * epsilon<double> * std::sqrt(factor_.growth * sums.gradient_squares / mean_curvature);
  }

  /// The two-loop recursion of L-BFGS, on the initial inverse `step_scale_` · H⁻¹.
  [[nodiscard]] Vector<double> compute_direction(Vector<double> gradient) const {
    const Index count = std::ssize(secants_);
    Vector<double> projections(count);
    for (Index k = count - 1; k >= 0; --k) {
      projections(k) = secants_[k].step.dot(gradient) / secants_[k].curvature;
      gradient -= projections(k) * secants_[k].gradient_change;
    }
    Vector<double> direction = step_scale_ * factor_.solve(gradient);
    for (Index k = 0; k < count; ++k) {
      const Secant& secant = secants_[k];
      direction +=
          (projections(k) - secant.gradient_change.dot(direction) / secant.curvature) * secant.step;
    }
    return -direction;
  }

  /// Halves the step until the objective decreases, and then replaces `current`. Where the change
  /// is within the rounding error of the objective, the slope decides instead (Hager and Zhang's
  /// approximate Wolfe condition). Returns false if no step is accepted.
  bool take_step(const IrlsPass& pass, IrlsSums& current, bool needs_gram, double predictor_error,
                 int secant_count) {
    constexpr int max_halving_count = 50;
    constexpr double min_decrease = 1e-4;  // Armijo's constant.
    constexpr double max_overshoot = 0.8;
    const double magnitude = std::abs(current.objective);
    const double noise =
        objective_rounding * magnitude + predictor_error * std::sqrt(2 * magnitude);
    Vector<double> step = compute_direction(current.gradient);
    for (int halving_count = 0; halving_count < max_halving_count; ++halving_count, step /= 2) {
      const double slope = current.gradient.dot(step);
      if (!(slope < 0)) return false;
      Vector<double> trial = coefficients_ + step;
      IrlsSums next = pass(trial, needs_gram ? precision_ : GramRequest::none);
      const double change = next.objective - current.objective;
      const bool is_accepted = std::abs(change) <= noise
                                   ? next.gradient.dot(step) <= -max_overshoot * slope
                                   : change <= min_decrease * slope;
      if (!is_accepted) continue;
      if (secant_count > 0) {
        add_secant(std::move(step), next.gradient - current.gradient, slope, halving_count,
                   secant_count);
      }
      coefficients_ = std::move(trial);
      current = std::move(next);
      return true;
    }
    return false;
  }

  void add_secant(Vector<double> step, Vector<double> gradient_change, double slope,
                  int halving_count, int secant_count) {
    // Where the slope changes by less than this fraction, the objective is linear or concave along
    // the step. It then has no usable curvature, and the steps double instead.
    constexpr double min_slope_change = 1e-3;
    const double curvature = step.dot(gradient_change);
    if (!(curvature > -min_slope_change * slope)) {
      secants_.clear();
      step_scale_ = std::max(1.0, std::ldexp(step_scale_, 1 - halving_count));
      return;
    }
    step_scale_ = std::clamp(curvature / factor_.whiten(gradient_change).squaredNorm(), 1.0,
                             1 / min_slope_change);
    if (std::ssize(secants_) >= secant_count) secants_.erase(secants_.begin());
    secants_.push_back({std::move(step), std::move(gradient_change), curvature});
  }

  Vector<double> coefficients_;
  CurvatureFactor factor_;
  bool has_factor_ = false;
  GramRequest precision_ = GramRequest::in_double;
  std::vector<Secant> secants_;
  double step_scale_ = 1;
  Index iteration_count_ = 0;
};

}  // namespace regress::detail
