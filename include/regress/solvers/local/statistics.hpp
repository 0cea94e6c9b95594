#pragma once

// The location, scale and rounding error of a sample's columns.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "regress/data/exact_columns.hpp"
#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/local/sample.hpp"
#include "regress/solvers/local/window.hpp"

namespace regress::detail::local {

inline Eigen::Map<const Eigen::ArrayXd> map_array(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

inline double compute_median(std::vector<double> values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), upper, values.end());
  if (values.size() % 2 == 1) return *upper;
  return *upper / 2 + *std::max_element(values.begin(), upper) / 2;
}

/// The relative rounding error of `values`: 0 for integers that the scalar type holds exactly.
inline double get_relative_rounding(std::span<const double> values, double scalar_epsilon) {
  const auto is_exact = [&](double x) {
    return scalar_epsilon == epsilon<float> ? is_exact_integer(static_cast<float>(x))
                                            : is_exact_integer(x);
  };
  return std::ranges::all_of(values, is_exact) ? 0 : scalar_epsilon;
}

/// The standard deviation, or 0 if the values differ by no more than their rounding error.
inline double compute_deviation(std::span<const double> values, double rounding) {
  const auto x = map_array(values);
  const double lower = x.minCoeff();
  const double range = x.maxCoeff() - lower;
  if (range <= 2 * rounding * std::abs(lower) || range < min_safe_magnitude) return 0;
  const auto count = static_cast<double>(values.size());
  const double scale = 1 / range;
  const double mean = ((x - lower) * scale).sum() / count;
  return range * std::sqrt(((x - lower) * scale - mean).square().sum() / (count - 1));
}

/// A feature's `trimmed_deviation` is its 10%-trimmed standard deviation, as in R's `loess`, or the
/// untrimmed one where that is 0.
inline std::vector<FeatureStatistics> compute_feature_statistics(const Sample& sample,
                                                                 const Settings& settings) {
  std::vector<FeatureStatistics> features;
  const bool counts_duplicates = settings.counts_duplicates();
  const auto is_counted = [&](Index row) { return counts_duplicates || !sample.is_duplicate(row); };
  for (Index j = 0; j < sample.feature_count; ++j) {
    UninitializedVector<double> values =
        filter_values(sample.size(), is_counted, [&](Index row) { return sample.get_x(row)[j]; });
    const Index trim_count = values.size() < 3 ? 0 : (std::ssize(values) + 9) / 10;
    const auto first = values.begin() + trim_count;
    const auto last = values.end() - trim_count;
    if (j > 0) {  // The first feature is already sorted.
      std::nth_element(values.begin(), first, values.end());
      std::nth_element(first, last, values.end());
    }
    const double lower = *std::min_element(values.begin(), first + 1);
    const double upper = *std::max_element(last - 1, values.end());
    if (!std::isfinite(upper - lower)) {
      throw_error("column ", j, " of X ranges from ", lower, " to ", upper,
                  ": the difference must be finite");
    }
    const double rounding = get_relative_rounding(values, settings.epsilon);
    const double trimmed = compute_deviation({first, last}, rounding);
    features.push_back({trimmed > 0 ? trimmed : compute_deviation(values, rounding), rounding});
  }
  return features;
}

}  // namespace regress::detail::local
