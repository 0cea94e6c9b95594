#pragma once

// Robust estimates of the scale of residuals.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "regress/solvers/robust/problem.hpp"

namespace regress::detail::robust {

/// The bisquare constant at which the M-scale has a breakdown point of 1/2 and estimates the
/// standard deviation of normal errors.
inline constexpr double s_tuning_constant = 1.54764;

/// The bisquare constant that has 95% of the efficiency of least squares under normal errors.
inline constexpr double bisquare_tuning_constant = 4.685061;

/// The median of |x| for a standard normal x, rounded as in `MASS::rlm`.
inline constexpr double normal_median_magnitude = 0.6745;

/// The median of |r| over `count` residuals, of which a NaN counts as infinite. If it is within
/// `relative_width` of `guess`, only the values in that interval are copied and selected from.
inline double compute_median_magnitude(const RowValues& residuals, Index count, double guess = 0,
                                       double relative_width = 0) {
  const Index lower_rank = (count - 1) / 2;
  const Index upper_rank = count / 2;
  std::vector<double> selected;
  Index below_count = 0;
  const double low = guess * (1 - relative_width);
  const double high = guess * (1 + relative_width);
  for (Index i = 0; guess > 0 && i < count; ++i) {
    const double magnitude = std::abs(residuals[i]);
    const int is_below = magnitude < low;
    below_count += is_below;
    if (is_below != static_cast<int>(magnitude < high)) selected.push_back(magnitude);
  }
  if (below_count > lower_rank || below_count + std::ssize(selected) <= upper_rank) {
    below_count = 0;
    selected.resize(count);
    for (Index i = 0; i < count; ++i) {
      selected[i] = std::isnan(residuals[i]) ? HUGE_VAL : std::abs(residuals[i]);
    }
  }
  const auto lower = selected.begin() + (lower_rank - below_count);
  std::nth_element(selected.begin(), lower, selected.end());
  if (lower_rank == upper_rank) return *lower;
  return *lower / 2 + *std::min_element(lower + 1, selected.end()) / 2;
}

/// The median of |r| over about 4,000 evenly spaced residuals, which has an error of about 2%.
inline double estimate_median_magnitude(const RowValues& residuals, Index count) {
  const Index stride = (count / 4000) | 1;
  RowValues sample(count / stride);
  for (Index k = 0; k < std::ssize(sample); ++k) sample[k] = residuals[k * stride];
  return compute_median_magnitude(sample, std::ssize(sample));
}

/// Sums over the residuals of χ = 1 - (1 - t)³, with t = min(r² / (c s)², 1).
struct ChiSums {
  double value = 0;
  double slope = 0;          ///< -d value / d log s.
  double nonzero_count = 0;  ///< The number of residuals of at least `min_residual`.
};

inline ChiSums compute_chi_sums(const RowValues& residuals, double scale, double min_residual = 0) {
  return dispatch([&]<int Lanes>() REGRESS_KERNEL {
    using Number = Pack<Lanes>;
    const Number one = Number::broadcast(1);
    const Number factor = Number::broadcast(1 / (s_tuning_constant * scale));
    const Number limit = Number::broadcast(min_residual);
    Number value{};
    Number slope{};
    Number nonzero_count{};
    for (std::size_t i = 0; i < residuals.size(); i += Lanes) {
      const Number magnitude = absolute_value(Number::load(residuals.data() + i));
      const Number ratio = minimum(one, magnitude * factor);  // It is 1 for a NaN.
      const Number t = ratio * ratio;
      const Number weight = (one - t) * (one - t);
      value += one - weight * (one - t);
      accumulate_product(slope, t, weight);
      nonzero_count += select_if_less(magnitude, limit, Number{}, one);
    }
    return ChiSums{value.sum(), 6 * slope.sum(), nonzero_count.sum()};
  });
}

/// The value of Σ χ at the M-scale: half the residual degrees of freedom.
inline double get_chi_target(const Problem& problem) {
  return static_cast<double>(problem.row_count() - problem.column_count()) / 2;
}

/// The s ≥ `min_scale` at which Σ χ(r / s) equals `target`, to a relative `tolerance`, by Newton's
/// method on log s within a bracket.
inline double solve_m_scale(const RowValues& residuals, double target, double min_scale,
                            double guess, double tolerance) {
  constexpr double max_scale = 1e150;  // Its square is in range.
  if (!(min_scale < max_scale)) return max_scale;
  double low = std::log(min_scale);
  double high = std::log(max_scale);
  double position = std::log(std::clamp(guess, min_scale, max_scale));
  double max_step = 1;
  for (int iteration = 0; iteration < 200; ++iteration) {
    const ChiSums sums =
        compute_chi_sums(residuals, std::exp(position), normal_median_magnitude * min_scale);
    if (sums.nonzero_count <= target) return min_scale;
    const double excess = sums.value - target;
    (excess > 0 ? low : high) = position;
    double step = sums.slope > 0 ? excess / sums.slope : (excess > 0 ? HUGE_VAL : -HUGE_VAL);
    if (std::abs(step) <= tolerance) return std::max(min_scale, std::exp(position + step));
    if (high - low <= tolerance) break;
    if (std::abs(step) > max_step) {
      step = std::copysign(max_step, step);
      max_step *= 2;
    }
    position = position + step > low && position + step < high ? position + step : (low + high) / 2;
  }
  return low == std::log(min_scale) && high - low <= tolerance ? min_scale : std::exp(position);
}

}  // namespace regress::detail::robust
