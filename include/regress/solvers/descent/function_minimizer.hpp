#pragma once

// Descent on a function that is known only by its gradient.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>

#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/descent/gradient_probe.hpp"
#include "regress/solvers/descent/iteration.hpp"

namespace regress::detail {

/// `evaluate(point, gradient)` writes the gradient at a point, and works in the precision `Scalar`.
///
/// With no learning rate given, a step is accepted if 1 / rate is a Lipschitz constant of the
/// gradient along it. Otherwise the rate is halved. It grows while half of 1 / rate would do. A
/// rejected step can reset the momentum, so growth then pauses until the step count has doubled.
template <FloatOrDouble Scalar, std::invocable<const Vector<double>&, Vector<double>&> Evaluate>
class FunctionMinimizer {
 public:
  FunctionMinimizer(Evaluate evaluate, Vector<double> start, const DescentSettings& settings)
      : evaluate_(std::move(evaluate)),
        iterate_(std::move(start)),
        settings_(settings),
        tolerance_(settings.tolerance.value_or(std::same_as<Scalar, float> ? 1e-4 : 1e-9)) {
    evaluate_(get_point(), gradient_);
    if (!gradient_.allFinite()) throw_error("the gradient at start is not finite: start elsewhere");
    norm_ = initial_norm_ = checkpoint_norm_ = gradient_.stableNorm();
    const double first_step_length = 1e-6 * get_point_scale();
    rate_ = settings.learning_rate.value_or(
        std::min(max_rate, first_step_length / (norm_ > 0 ? norm_ : 1)));
  }

  [[nodiscard]] const Vector<double>& get_point() const { return iterate_.get_point(); }
  [[nodiscard]] double get_gradient_norm() const { return norm_; }
  [[nodiscard]] double get_learning_rate() const { return rate_; }

  /// The gradient of a function of small scale is small everywhere, so by default it must also have
  /// shrunk from the start, or give a negligible step. That of a function of large scale is small
  /// nowhere, so it is enough that only rounding error is left.
  [[nodiscard]] bool has_converged() const {
    constexpr double negligible_step = std::max(1e-9, 4 * epsilon<Scalar>);
    return is_rounding_error_ || norm_ <= get_target_norm() ||
           (norm_ <= tolerance_ && rate_ * norm_ <= negligible_step * get_point_scale());
  }

  /// A gradient norm that is always sufficient.
  [[nodiscard]] double get_target_norm() const {
    return settings_.tolerance ? tolerance_ : tolerance_ * std::min(1.0, initial_norm_);
  }

  [[nodiscard]] double estimate_progress() const {
    return std::log(initial_norm_ / norm_) / std::log(initial_norm_ / get_target_norm());
  }

  void take_step() {
    // Momentum restarts when it opposes the gradient (O'Donoghue and Candès).
    if (settings_.method == Descent::plain || gradient_.dot(iterate_.get_velocity()) > 0) {
      momentum_step_count_ = 0;
    }
    // After two rejections the momentum, and not the rate, may be the cause.
    for (int attempt = 1; !try_step(); ++attempt) {
      if (attempt >= 2) momentum_step_count_ = 0;
    }
    iterate_.accept_step();
    gradient_.swap(next_gradient_);
    norm_ = gradient_.stableNorm();
    // The gradient near a saddle point is small, so only extreme growth indicates divergence.
    if (settings_.learning_rate && !(gradient_.allFinite() && norm_ < 1e15 * initial_norm_)) {
      throw_divergence(rate_);
    }
    ++momentum_step_count_;
    if (++step_count_ == next_checkpoint_ && !settings_.tolerance) check_for_rounding_error();
  }

 private:
  static constexpr double max_rate = 1e300;

  [[nodiscard]] double get_point_scale() const { return std::max(1.0, get_point().stableNorm()); }

  /// Evaluates the next point, adapts the rate, and returns whether the step is acceptable.
  bool try_step() {
    const Vector<double>& next =
        iterate_.propose_step(gradient_, rate_, compute_momentum(momentum_step_count_));
    if (!next.allFinite() || rate_ == 0) {
      if (settings_.learning_rate) throw_divergence(rate_);
      throw_error<NotConverged>(
          "descent diverged: the function has no smooth minimum that descent reaches from start");
    }
    evaluate_(next, next_gradient_);
    if (settings_.learning_rate) return true;
    const double length = (next - get_point()).stableNorm();
    const double change = rate_ * (next_gradient_ - gradient_).stableNorm();
    if (next_gradient_.allFinite() && change <= length) {
      if (2 * change <= length && step_count_ >= first_growth_step_) {
        rate_ = std::min(max_rate, rate_ * growth_factor_);
      }
      return true;
    }
    rate_ /= 2;
    growth_factor_ = 1.1;
    first_growth_step_ = 2 * step_count_;
    return false;
  }

  /// At geometrically growing intervals, probes a gradient that has not halved.
  void check_for_rounding_error() {
    next_checkpoint_ += 16 + step_count_ / 4;
    if (2 * norm_ <= std::exchange(checkpoint_norm_, norm_) || norm_ == 0) return;
    is_rounding_error_ = is_minimum_to_rounding(evaluate_, get_point(), gradient_, epsilon<Scalar>);
  }

  Evaluate evaluate_;
  MomentumIterate iterate_;
  const DescentSettings& settings_;
  Vector<double> gradient_;
  Vector<double> next_gradient_;
  double tolerance_;
  double rate_ = 0;
  double growth_factor_ = 2;  // Large until the first rejection, because the first step is tiny.
  double norm_ = 0;
  double initial_norm_ = 0;
  double checkpoint_norm_ = 0;
  bool is_rounding_error_ = false;
  Index step_count_ = 0;
  Index next_checkpoint_ = 16;
  Index first_growth_step_ = 0;
  Index momentum_step_count_ = 0;  // Since the momentum last restarted.
};

}  // namespace regress::detail
