#pragma once

// Descent on the full gradient, until a bound on the distance to the optimum meets the tolerance.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "regress/solvers/descent/conjugate_gradient.hpp"
#include "regress/solvers/descent/descent_fit.hpp"
#include "regress/solvers/descent/iteration.hpp"

namespace regress::detail {

/// Evaluates each iterate, and records its loss. Since A b* = t, the distance from b to the nearest
/// optimum b* is at most ‖A b - t‖ / √min_eigenvalue. A small gradient or step gives no such bound.
class DistanceMonitor {
 public:
  /// Starts at zero.
  DistanceMonitor(const Quadratic& quadratic, double tolerance)
      : quadratic_(quadratic), tolerance_(tolerance) {
    quadratic.evaluate(Vector<double>::Zero(quadratic.equations.rows()), value_);
    initial_excess_ = value_.excess_loss;
  }

  void record_iterate(const Vector<double>& point) {
    quadratic_.evaluate(point, value_);
    losses_.push_back(unscale_loss(quadratic_.columns, quadratic_.min_loss + value_.excess_loss));
  }

  [[nodiscard]] const QuadraticValue& get_value() const { return value_; }
  [[nodiscard]] std::vector<double>& get_losses() { return losses_; }

  /// The excess loss over its initial value.
  [[nodiscard]] double get_loss_growth() const {
    return initial_excess_ > 0 ? value_.excess_loss / initial_excess_ : 0;
  }

  /// A bound on ‖b - b*‖ / ‖b‖. In the dual form it includes the rounding error of A Aᵀ.
  [[nodiscard]] double compute_distance_bound() const {
    if (initial_excess_ == 0) return 0;
    const double eigenvalue = quadratic_.min_eigenvalue;
    if (!(eigenvalue * value_.squared_norm > 0)) return std::numeric_limits<double>::infinity();
    const double gram_error =
        quadratic_.is_dual ? epsilon<double> * quadratic_.max_eigenvalue / eigenvalue : 0;
    return std::sqrt(value_.excess_loss / value_.squared_norm / eigenvalue) + gram_error;
  }

  [[nodiscard]] bool has_converged() const { return compute_distance_bound() <= tolerance_; }
  [[nodiscard]] double estimate_progress() const {
    return std::log(std::min(1.0, compute_distance_bound())) / std::log(tolerance_);
  }

 private:
  const Quadratic& quadratic_;
  double tolerance_;
  QuadraticValue value_;
  double initial_excess_ = 0;
  std::vector<double> losses_;
};

/// Chooses the route. A fixed rate is preferred, because passing it back repeats the fit.
/// Nesterov's method takes about ln(1e13) √κ steps, and is used while those are at most 1,000 and
/// read at most 1e7 matrix entries, which takes about a millisecond.
inline bool uses_conjugate_gradient(const Quadratic& quadratic, const DescentSettings& settings) {
  if (settings.method != Descent::accelerated || settings.learning_rate) return false;
  if (quadratic.is_dual || quadratic.min_eigenvalue == 0) return false;
  const double step_count = 30 * std::sqrt(quadratic.max_eigenvalue / quadratic.min_eigenvalue);
  return step_count > 1000 || step_count * static_cast<double>(quadratic.equations.size()) > 1e7;
}

[[noreturn]] inline void throw_not_converged(const Quadratic& quadratic, Index step_count,
                                             double distance, double tolerance) {
  const bool is_standardized = quadratic.units.is_standardized;
  const WeightRange& weights = quadratic.columns.weights;
  const std::string weight_note =
      weights.get_ratio() < iterative_resolution
          ? format_message(". The weights range from ", weights.min_weight, " to ",
                           weights.max_weight, ", which can be the cause")
          : "";
  if (quadratic.min_eigenvalue == 0) {
    throw_error<NotConverged>(
        "the columns are too nearly collinear for descent to find the optimum: ",
        is_standardized ? "" : "set standardize, ",
        "center them before taking powers or products, or use Ols", weight_note);
  }
  throw_error<NotConverged>(
      "after ", step_count, " iterations the bound on the relative distance to the optimum is ",
      format_rounded(distance), " and the tolerance is ", tolerance, " (the condition number is ",
      format_rounded(quadratic.max_eigenvalue / quadratic.min_eigenvalue),
      "): raise max_iterations", is_standardized ? "" : ", set standardize",
      ", set allow_unconverged, or use Ols", weight_note);
}

/// Descends from zero. `to_primal(point)` maps the last iterate to b, and matters in the dual form.
template <FloatOrDouble Scalar, std::invocable<const Vector<double>&> ToPrimal>
DescentFit<Scalar> solve_full_batch(const Quadratic& quadratic, const DescentSettings& settings,
                                    const ToPrimal& to_primal) {
  // By default descent aims for the first distance, and accepts the second if it stops short.
  constexpr double target_distance = std::same_as<Scalar, float> ? 1e-7 : 1e-13;
  constexpr double accepted_distance = std::same_as<Scalar, float> ? 1e-4 : 1e-7;
  constexpr double max_loss_growth = 1e6;  // Momentum alone causes far less.

  const double rate = settings.learning_rate ? quadratic.units.to_step_rate(*settings.learning_rate)
                                             : 0.5 / quadratic.max_eigenvalue;
  const double learning_rate =
      settings.learning_rate.value_or(quadratic.units.to_learning_rate(rate));
  // The fraction of the error that a step removes along the smallest eigenvalue.
  const bool is_plain = settings.method == Descent::plain;
  const double plain_contraction = std::min(1.0, 2 * rate * quadratic.min_eigenvalue);
  const double contraction = is_plain ? plain_contraction : std::sqrt(plain_contraction);
  // A step below the rounding of the point is lost. The dual form squares the condition number.
  const double attainable_distance =
      16 * epsilon<double> / (quadratic.is_dual ? plain_contraction : contraction);
  DistanceMonitor monitor(quadratic, settings.tolerance.value_or(std::clamp(
                                         attainable_distance, target_distance, accepted_distance)));

  // If all the steps cannot shrink the error along the smallest eigenvalue, only targets without
  // that component can be fitted, and they converge early.
  Index max_step_count = settings.max_iterations.value_or(1'000'000);
  if (contraction * static_cast<double>(max_step_count) < 1 && !settings.allow_unconverged) {
    max_step_count = std::min<Index>(max_step_count, 10'000);
  }

  FitReport report;
  Vector<double> point;
  const auto run = [&](const char* solver, const auto& iterate, const auto& take_step) {
    const auto advance = [&] {
      take_step();
      monitor.record_iterate(iterate.get_point());
      if (!(monitor.get_loss_growth() < max_loss_growth)) throw_divergence(learning_rate);
    };
    report = {solver, run_iterations(monitor, advance, max_step_count, settings.progress)};
    point = iterate.get_point();
  };
  if (uses_conjugate_gradient(quadratic, settings)) {
    ConjugateGradientIterate iterate(quadratic);
    run("conjugate_gradient", iterate, [&] { iterate.take_step(monitor.get_value().excess_loss); });
  } else {
    const double max_momentum = is_plain ? 0 : (1 - contraction) / (1 + contraction);
    MomentumIterate iterate(Vector<double>::Zero(quadratic.equations.rows()));
    run(is_plain ? "gradient_descent" : "nesterov", iterate, [&] {
      const double momentum = compute_momentum(std::ssize(monitor.get_losses()));
      iterate.propose_step(monitor.get_value().gradient, rate, std::min(max_momentum, momentum));
      iterate.accept_step();
    });
  }

  if (monitor.get_loss_growth() > 1 + 1e-9) throw_divergence(learning_rate);  // Beyond rounding.
  const double distance = monitor.compute_distance_bound();
  const double tolerance = settings.tolerance.value_or(accepted_distance);
  report.converged = distance <= tolerance;
  if (!report.converged && !settings.allow_unconverged) {
    throw_not_converged(quadratic, report.iteration_count, distance, tolerance);
  }
  const Vector<double>& factors = quadratic.units.factors;
  const Vector<double> slopes = to_primal(point).head(factors.size()).cwiseProduct(factors);
  DescentFit<Scalar> fit{make_linear_fit<Scalar>(quadratic.columns, slopes), learning_rate,
                         std::move(monitor.get_losses())};
  fit.report = std::move(report);
  return fit;
}

}  // namespace regress::detail
