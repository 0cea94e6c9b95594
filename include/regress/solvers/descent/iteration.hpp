#pragma once

// The iteration loop and the momentum step that `GradientDescent` and `minimize` share.

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <utility>

#include "regress/core/descent.hpp"

namespace regress::detail {

/// A number to three significant digits, for a message.
inline std::string format_rounded(double value) {
  std::array<char, 16> digits{};
  char* first = digits.data();
  return {first,
          std::to_chars(first, first + digits.size(), value, std::chars_format::general, 3).ptr};
}

[[noreturn]] inline void throw_divergence(double learning_rate) {
  throw_error<NotConverged>("descent diverged at a learning_rate of ", learning_rate,
                            ": lower it, or leave it unset");
}

/// Nesterov's momentum after `step_count` steps, for an unknown condition number.
inline double compute_momentum(Index step_count) {
  return static_cast<double>(step_count) / static_cast<double>(step_count + 3);
}

/// The iterate of Nesterov's method, which with momentum 0 is plain descent. The velocity is stored
/// apart from the point, so that steps below the rounding of the point still accumulate.
class MomentumIterate {
 public:
  explicit MomentumIterate(Vector<double> start)
      : point_(std::move(start)),
        velocity_(Vector<double>::Zero(point_.size())),
        next_point_(point_.size()),
        next_velocity_(point_.size()) {}

  [[nodiscard]] const Vector<double>& get_point() const { return point_; }
  [[nodiscard]] const Vector<double>& get_velocity() const { return velocity_; }

  /// Returns the next point, which replaces the current one on `accept_step`.
  const Vector<double>& propose_step(const Vector<double>& gradient, double rate, double momentum) {
    next_velocity_ = momentum * velocity_ - rate * gradient;
    next_point_ = point_ + (momentum * next_velocity_ - rate * gradient);
    return next_point_;
  }

  void accept_step() {
    point_.swap(next_point_);
    velocity_.swap(next_velocity_);
  }

 private:
  Vector<double> point_;
  Vector<double> velocity_;
  Vector<double> next_point_;
  Vector<double> next_velocity_;
};

/// `estimate_progress` is the fraction of the work that is done, and need not be monotonic.
template <class Criterion>
concept StoppingCriterion = requires(const Criterion& criterion) {
  { criterion.has_converged() } -> std::same_as<bool>;
  { criterion.estimate_progress() } -> std::same_as<double>;
};

/// Calls `take_step` until `criterion` is met, at most `max_step_count` times. Returns the count.
template <StoppingCriterion Criterion, std::invocable TakeStep>
Index run_iterations(const Criterion& criterion, const TakeStep& take_step, Index max_step_count,
                     const Progress& progress) {
  constexpr Index report_interval = 16;
  double fraction_done = 0;
  Index step_count = 0;
  for (; step_count < max_step_count && !criterion.has_converged(); ++step_count) {
    if (progress && step_count % report_interval == 0) {
      const double step_fraction =
          static_cast<double>(step_count) / static_cast<double>(max_step_count);
      fraction_done =
          std::min(1.0, std::max({fraction_done, step_fraction, criterion.estimate_progress()}));
      report_progress(progress, fraction_done);
    }
    take_step();
  }
  report_progress(progress, 1);
  return step_count;
}

}  // namespace regress::detail
