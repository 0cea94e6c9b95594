#pragma once

// Decides whether a gradient that has stopped shrinking is only rounding error.

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/kernels/random.hpp"

namespace regress::detail {

/// Evaluates the gradient on both sides of a point, within `radii` in each coordinate. The first
/// difference measures curvature. The second measures the rounding error of the arithmetic and of
/// the point, since one side is also perturbed by 2ε.
template <class Evaluate, class Point>
struct GradientProbe {
  /// The factor by which the effect of curvature must exceed the gradient and its rounding error.
  static constexpr double min_curvature_ratio = 16;

  Evaluate& evaluate;
  const Point& point;
  const Point& gradient;
  double epsilon;
  Point radii;
  Point max_first_differences = Point::Zero(point.size());
  Point max_second_differences = max_first_differences;

  /// The change in `radii` ∘ gradient over the step `radii` ∘ `direction`.
  Point measure_change(const Point& direction) {
    Point forward;
    Point backward;
    evaluate(point * (1 + 2 * epsilon) + radii.cwiseProduct(direction), forward);
    evaluate(point - radii.cwiseProduct(direction), backward);
    max_first_differences = max_first_differences.cwiseMax((forward - backward).cwiseAbs());
    max_second_differences =
        max_second_differences.cwiseMax((forward + backward - 2 * gradient).cwiseAbs());
    return radii.cwiseProduct(forward - backward) / 2;
  }

  /// Whether the gradient changes sign within `radii`: in each coordinate, along itself, and along
  /// its remainder after projecting out the directions of high curvature, whose rounding error can
  /// mask one of low curvature.
  bool brackets_minimum() {
    constexpr Index max_deflation_count = 8;
    constexpr int random_direction_count = 4;
    Point remainder = radii.cwiseProduct(gradient);
    std::vector<Point> basis;
    for (Index k = 0; k < std::min(point.size(), max_deflation_count) && !remainder.isZero(0);
         ++k) {
      const Point direction = remainder / remainder.cwiseAbs().maxCoeff();
      Point change = measure_change(direction);
      if (!((change - remainder).dot(direction) > 0)) return false;
      for (const Point& unit : basis) change -= unit.dot(change) * unit;
      basis.push_back(change.stableNormalized());
      remainder -= basis.back().dot(remainder) * basis.back();
    }
    Random random(0);
    Point direction(point.size());
    for (int k = 0; k < random_direction_count; ++k) {
      for (double& value : direction) value = 2 * random.next_uniform() - 1;
      if (!measure_change(direction).allFinite()) return false;
    }
    return (min_curvature_ratio * gradient.cwiseAbs() - max_first_differences).maxCoeff() <= 0;
  }

  /// False at a discontinuity of the gradient, whose jump resembles rounding error.
  [[nodiscard]] bool is_smooth() const {
    return min_curvature_ratio * max_second_differences.stableNorm() <
           max_first_differences.stableNorm();
  }
};

/// Probes within √ε of each coordinate. If that is inconclusive, a coordinate near zero may be lost
/// in a sum with terms of order 1, so it probes again with radii of at least √ε.
template <class Evaluate, class Point>
bool is_minimum_to_rounding(Evaluate& evaluate, const Point& point, const Point& gradient,
                            double epsilon) {
  for (const double min_magnitude : {0.0, 1.0}) {
    GradientProbe<Evaluate, Point> probe{
        evaluate, point, gradient, epsilon,
        std::sqrt(epsilon) * point.cwiseAbs().cwiseMax(min_magnitude)};
    const bool is_bracketed = probe.brackets_minimum();
    if (!probe.is_smooth()) continue;
    if (gradient.stableNorm() > 4 * probe.max_second_differences.stableNorm()) return false;
    if (is_bracketed) return true;
  }
  return false;
}

}  // namespace regress::detail
