#pragma once

// Tail probabilities of the t, F, normal and χ² distributions, to about 11 digits at up to 1e9
// degrees of freedom. Eigen's `betainc` has 6 at 1e8, as it subtracts large log-gammas and rounds
// its argument near 1.

#include <cmath>
#include <numbers>
#include <utility>

#include "regress/data/errors.hpp"

namespace regress::detail {
namespace beta {

/// From this argument up, `compute_stirling_remainder` has an absolute error near 1e-15.
inline constexpr double stirling_threshold = 20;

/// log Γ(x) - ((x - ½) log x - x + ½ log 2π).
inline double compute_stirling_remainder(double x) {
  const double s = 1 / (x * x);
  return (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s / 1680))) / x;
}

/// `std::lgamma` writes to a global, so it cannot be called from several threads.
inline double compute_log_gamma(double x) {
  if (x < stirling_threshold) return std::log(std::tgamma(x));
  return (x - 0.5) * std::log(x) - x + std::log(2 * std::numbers::pi) / 2 +
         compute_stirling_remainder(x);
}

/// log B(a, b), with the terms that are of order a log a cancelled analytically.
inline double compute_log_beta(double a, double b) {
  if (a < b) std::swap(a, b);
  if (a < stirling_threshold)
    return compute_log_gamma(a) + compute_log_gamma(b) - compute_log_gamma(a + b);
  return compute_log_gamma(b) - (a - 0.5) * std::log1p(b / a) - b * std::log(a + b) + b +
         compute_stirling_remainder(a) - compute_stirling_remainder(a + b);
}

/// xᵃ (1 - x)ᵇ / (B(a, b) Iₓ(a, b)) for odds = x / (1 - x) and x below the mean, by DiDonato and
/// Morris's continued fraction, which has no cancellation as x approaches 1. It is evaluated by
/// Lentz's method.
inline double evaluate_continued_fraction(double a, double b, double odds) {
  const double y = 1 / (1 + odds);
  const double x = odds * y;
  const double shift = a * y - b * x + 1;
  double fraction = a * shift / (a + 1);
  double c = fraction;
  double d = 0;
  double m = 0;
  do {
    m += 1;
    const double ratio = x / (a + 2 * m - 1);
    const double term = m * (b - m) * ratio;
    const double numerator = (a + m - 1) * (a + b + m - 1) * term * ratio;
    const double denominator = m + term + (a + m) * (shift + m * (1 + y)) / (a + 2 * m + 1);
    d = 1 / (denominator + numerator * d);
    c = denominator + numerator / c;
    fraction *= c * d;
  } while (std::abs(c * d - 1) > 1e-15);
  return fraction;
}

}  // namespace beta

namespace incomplete_gamma {

/// xᵃ e⁻ˣ / Γ(a), with the terms that are of order a log a cancelled analytically.
inline double compute_prefactor(double a, double x) {
  if (a < beta::stirling_threshold) return std::exp(a * std::log(x) - x) / std::tgamma(a);
  const double deviation = (x - a) / a;
  return std::sqrt(a / (2 * std::numbers::pi)) *
         std::exp(a * (std::log1p(deviation) - deviation) - beta::compute_stirling_remainder(a));
}

/// Γ(a, x) / Γ(a), by the power series of its complement below the mean, and by Legendre's
/// continued fraction above it. Either takes O(√a) terms.
inline double compute_upper_tail(double a, double x) {
  if (std::isnan(x)) return x;
  if (std::isinf(x)) return 0;
  const double prefactor = compute_prefactor(a, x);
  double m = 0;
  if (x < a + 1) {
    double sum = 0;
    for (double term = 1 / a; term > 1e-20 * sum; term *= x / (a + ++m)) sum += term;
    return 1 - prefactor * sum;
  }
  if (prefactor == 0) return 0;
  double fraction = x - a + 1;
  double c = fraction;
  double d = 0;
  do {
    m += 1;
    const double numerator = m * (a - m);
    const double denominator = x - a + 2 * m + 1;
    d = 1 / (denominator + numerator * d);
    c = denominator + numerator / c;
    fraction *= c * d;
  } while (std::abs(c * d - 1) > 1e-15);
  return prefactor / fraction;
}

}  // namespace incomplete_gamma

/// P(χ² > `chi_squared`).
inline double compute_chi_squared_p_value(double chi_squared, double df) {
  return incomplete_gamma::compute_upper_tail(df / 2, chi_squared / 2);
}

/// `denominator_df` may be infinite, and F is then χ² / `numerator_df`.
class FDistribution {
 public:
  FDistribution(double numerator_df, double denominator_df)
      : a_(numerator_df / 2),
        b_(denominator_df / 2),
        log_beta_(std::isinf(b_) ? 0 : beta::compute_log_beta(a_, b_)) {}

  /// P(F > f).
  [[nodiscard]] double compute_p_value(double f) const {
    if (std::isinf(b_)) return incomplete_gamma::compute_upper_tail(a_, a_ * f);
    const double odds = a_ * f / b_;
    if (std::isnan(odds)) return odds;
    if (std::isinf(odds)) return 0;
    const double density = compute_log_f_density(f);
    return odds * (b_ + 1) > a_ + 1 ? density / beta::evaluate_continued_fraction(b_, a_, 1 / odds)
                                    : 1 - density / beta::evaluate_continued_fraction(a_, b_, odds);
  }

  /// The density of log F at log f, which is xᵃ (1 - x)ᵇ / B(a, b) for x = a f / (a f + b).
  [[nodiscard]] double compute_log_f_density(double f) const {
    if (std::isinf(b_)) return incomplete_gamma::compute_prefactor(a_, a_ * f);
    const double odds = a_ * f / b_;
    return std::exp(-a_ * std::log1p(1 / odds) - b_ * std::log1p(odds) - log_beta_);
  }

 protected:
  double a_;
  double b_;
  double log_beta_;
};

/// Student's t, whose square has the F distribution with one numerator degree of freedom. With
/// infinite `df` it is the standard normal distribution.
class TDistribution : FDistribution {
 public:
  explicit TDistribution(double df) : FDistribution(1, df) {}

  /// P(|T| > |t|).
  [[nodiscard]] double compute_two_sided_p_value(double t) const { return compute_p_value(t * t); }

  /// The t for which P(|T| ≤ t) = level. The tail probability is convex, so Newton's method
  /// converges monotonically from t = 0, where its first step has a closed form.
  [[nodiscard]] double compute_critical_value(double level) const {
    double t = level * (std::isinf(b_) ? std::sqrt(std::numbers::pi / 2)
                                       : std::sqrt(b_ / 2) * std::exp(log_beta_));
    for (double step = t; step > 1e-9 * t; t += step) {
      const double density = 2 * compute_log_f_density(t * t) / t;
      step = density > 0 ? (compute_two_sided_p_value(t) - (1 - level)) / density : 0;
    }
    return t;
  }
};

inline void require_level(double level) {
  if (!(level > 0 && level < 1)) {
    throw_error("level is ", level, ": it must be above 0 and below 1");
  }
}

}  // namespace regress::detail
