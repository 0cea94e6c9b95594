#pragma once

// The statistics of the training residuals: robustness weights and the noise variance.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "regress/solvers/local/batch.hpp"

namespace regress::detail::local {

/// A view of the training rows and their index, in scaled units.
struct TrainingData {
  const Sample& sample;
  const SiteIndex& sites;
  std::span<const double> robustness;  ///< The weights that `sites` was last given.

  [[nodiscard]] Range get_rows(Index site) const { return sites.get_rows(sample, site); }
  [[nodiscard]] double get_y(Index row) const { return sites.get_scaled_y(sample, row); }
  [[nodiscard]] double get_weight(Index row) const {
    return sites.get_scaled_weight(sample, robustness, row);
  }

  [[nodiscard]] std::vector<Estimate> solve_at_sites(const Window& window, Output output) const {
    std::vector<Estimate> estimates(sites.size());
    solve_queries(
        sites, window, sites.size(), output,
        [&](Index site, Index j) { return sites.get_tree().get_coordinate(site, j); },
        [&](QuerySolver&, Index site, const Estimate& estimate) { estimates[site] = estimate; });
    return estimates;
  }
};

/// Each row's weight (1 - u²)², where u is its absolute residual over 6 times the median one. Empty
/// if that median is within rounding error of 0.
inline std::vector<double> compute_bisquare_weights(const TrainingData& data,
                                                    const Window& window) {
  const std::vector<Estimate> estimates = data.solve_at_sites(window, Output::value);
  std::vector<double> residuals(data.sample.size());
  double mean_magnitude = 0;
  for (Index site = 0; site < data.sites.size(); ++site) {
    for (auto [row, end] = data.get_rows(site); row < end; ++row) {
      residuals[row] = std::abs(data.get_y(row) - estimates[site].value);
      mean_magnitude += std::abs(data.get_y(row)) / static_cast<double>(data.sample.size());
    }
  }
  const double median = compute_median(residuals);
  const double center = std::abs(data.sites.unscale_y(0)) / data.sites.get_y_scale();
  const double rounding = get_relative_rounding(data.sample.y, window.settings.epsilon);
  if (median <= local_cancellation_limit * mean_magnitude + rounding * center) return {};
  for (double& residual : residuals) {
    const double u = std::min(residual / (6 * median), 1.0);
    residual = (1 - u * u) * (1 - u * u);
  }
  return residuals;
}

/// The factor that converts `Estimate::variance` to the variance of the fit: Σ w e² over its
/// expectation when Var yᵢ = 1 / wᵢ, which is Σ (1 - 2 lᵢᵢ + wᵢ Σⱼ lᵢⱼ² / wⱼ).
///
/// After robustness iterations it is Huber's estimate for an M-estimator: each residual is
/// multiplied by its robustness weight r, and divided by the mean of ψ' = 5 r - 4 √r.
inline double estimate_noise_variance(const TrainingData& data, const Window& window) {
  const std::vector<Estimate> estimates = data.solve_at_sites(window, Output::variance);
  const auto row_count = static_cast<double>(data.sample.size());
  double squares = 0;
  double degrees_of_freedom = 0;
  double mean_robustness = 0;
  double mean_derivative = 0;
  for (Index site = 0; site < data.sites.size(); ++site) {
    const Estimate& estimate = estimates[site];
    for (auto [row, end] = data.get_rows(site); row < end; ++row) {
      const double robustness = data.robustness.empty() ? 1 : data.robustness[row];
      const double residual = data.get_y(row) - estimate.value;
      squares += data.get_weight(row) * robustness * residual * residual;
      degrees_of_freedom += 1 + data.get_weight(row) * (estimate.variance - 2 * estimate.leverage);
      mean_robustness += robustness / row_count;
      mean_derivative += (5 * robustness - 4 * std::sqrt(robustness)) / row_count;
    }
  }
  if (!(degrees_of_freedom > 1e-9 * row_count)) {
    throw_error("the fit interpolates every row, so it has no residual degrees of freedom: ",
                "standard errors need a larger bandwidth, span or min_neighbors");
  }
  return squares / degrees_of_freedom * mean_robustness / (mean_derivative * mean_derivative);
}

}  // namespace regress::detail::local
