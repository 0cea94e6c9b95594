#pragma once

// The automatic grid of lambdas, and the selection of one lambda from a sweep.

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/ridge/penalty.hpp"
#include "regress/solvers/ridge/sweep.hpp"

namespace regress::detail::ridge {

/// Eigenvalues of D⁻¹ Xᵀ W X. A lambda equal to one halves the slope along its eigenvector.
struct SpectrumBounds {
  double smallest = 0;  ///< The smallest that is not zero.
  double largest = 0;
  double dependent = 0;  ///< The largest diagonal entry of a linearly dependent row or column.
  bool can_interpolate = false;  ///< The rank leaves no degree of freedom to measure the noise.
};

/// In ascending order: four lambdas a decade from 1/100 of the smallest eigenvalue to 1000 times
/// the largest, where the fit changes. One a decade continues towards least squares, for data with
/// little noise. All are 10^(k/4) times the largest diagonal entry of D⁻¹ Xᵀ W X, so the error of
/// `bounds`, which depends on the order of the rows, does not change their values.
template <class Scalar>
std::vector<double> make_automatic_grid(const SpectrumBounds& bounds,
                                        const Penalty<Scalar>& penalty) {
  constexpr double min_lambda = 1e-307;
  constexpr double max_lambda = 1e308;
  constexpr Index max_dense_count = 200;
  if (!(bounds.smallest > 1e3 * min_lambda && bounds.largest < max_lambda)) {
    throw_error(
        "lambda would be out of the range of a double: standardize, or rescale X or the weights");
  }
  // Dependent columns differ by their rounding error, which a smaller lambda would fit.
  const double rounding_limit =
      std::clamp(1e-5 * bounds.smallest, min_ridge_grid_pivot_ratio * bounds.dependent,
                 std::max(1e-9, 100 * epsilon<Scalar>) * bounds.dependent);
  const double reference = penalty.get_lambda_for_shift(penalty.get_columns().total_weight.high);
  const auto find_exponent = [&](double lambda) -> Index {
    const double bounded = std::clamp(std::max(lambda, rounding_limit), min_lambda, max_lambda);
    return std::lround(4 * (std::log10(bounded) - std::log10(reference)));
  };
  const Index lowest = find_exponent((bounds.can_interpolate ? 1e-4 : 1e-12) * bounds.smallest);
  const Index lowest_dense = find_exponent(1e-2 * bounds.smallest);
  const Index highest = find_exponent(1e3 * bounds.largest);
  const Index dense_step = 1 + (highest - lowest_dense) / max_dense_count;

  std::vector<double> grid;
  for (Index k = highest; k >= lowest; k -= k > lowest_dense ? dense_step : 4) {
    const double half_power = std::pow(10.0, static_cast<double>(k) / 8);  // 10^(k/4) can overflow.
    grid.push_back(reference * half_power * half_power);
  }
  std::ranges::reverse(grid);
  return grid;
}

/// The factor v by which each fit's prediction error on pure noise exceeds the noise variance. With
/// m = `sample_dimension`, v = dκ/dλ for κ = λ / (1 - df / m); least squares has v = m / (m - p).
/// The derivative is a secant over the ascending grid.
template <class Scalar>
Vector<double> compute_variance_inflation(const Sweep<Scalar>& sweep, double sample_dimension) {
  // Below this m - df, v is within 1% of its limit and the secant is dominated by rounding error.
  constexpr double min_residual_degrees = 0.01;
  const auto get_residual_degrees = [&](Index l) {
    return sample_dimension - sweep.degrees_of_freedom(l);
  };
  Vector<double> inflation = Vector<double>::Ones(sweep.size());
  for (Index l = sweep.size() - 2; l >= 0; --l) {
    inflation(l) = inflation(l + 1);
    if (get_residual_degrees(l) < min_residual_degrees) continue;
    const double ratio = sweep.lambdas(l) / sweep.lambdas(l + 1);
    const double difference = 1 / get_residual_degrees(l + 1) - ratio / get_residual_degrees(l);
    inflation(l) = std::max(inflation(l), sample_dimension * difference / (1 - ratio));
  }
  return inflation;
}

/// The index of the smallest lambda that may be selected. At a large variance inflation v, the
/// criterion rests on about m / v degrees of freedom and can be small by chance. So a lambda with
/// v > 2 must be at least the maximizer of L / v, where L is the restricted marginal likelihood of
/// Gaussian slopes and noise: -2 log L = m log(objective) + log det(I + (λ D)⁻¹ Xᵀ W X) + constant.
/// L grows without bound as the noise vanishes and v does not, so exact data keeps a tiny lambda.
template <class Scalar>
Index find_min_lambda_index(const Sweep<Scalar>& sweep, const TargetSweep<Scalar>& target,
                            double sample_dimension) {
  constexpr double max_unrestricted_inflation = 2;
  constexpr double deviance_tolerance = 0.01;  // Statistically negligible, and far above rounding.
  const Vector<double> inflation = compute_variance_inflation(sweep, sample_dimension);
  Vector<double> deviances(sweep.size());
  for (Index l = 0; l < sweep.size(); ++l) {
    deviances(l) = sample_dimension * std::log(target.objectives(l)) + sweep.log_determinants(l) +
                   2 * std::log(inflation(l));
  }
  const double max_deviance = deviances.minCoeff() + deviance_tolerance;
  Index l = 0;
  while (inflation(l) > max_unrestricted_inflation && deviances(l) > max_deviance) ++l;
  return l;
}

/// Selects, for each target, the largest lambda that has the lowest score. On the automatic grid,
/// scores within their rounding error are tied, and the path is truncated so that the selected
/// lambda has its lowest score.
template <class Scalar>
void select_lambdas(Sweep<Scalar>& sweep, const Penalty<Scalar>& penalty,
                    const SweepSettings& settings) {
  const bool is_automatic = settings.lambdas.empty();
  const auto sample_dimension = static_cast<double>(penalty.get_sample_dimension());
  for (Index t = 0; t < std::ssize(sweep.targets); ++t) {
    TargetSweep<Scalar>& target = sweep.targets[t];
    const Index first =
        sweep.has_likelihood ? find_min_lambda_index(sweep, target, sample_dimension) : 0;
    Index& selected = target.selected_index;
    double max_score = target.scores.tail(sweep.size() - first).minCoeff(&selected);
    selected += first;
    if (is_automatic) {
      const double y_norm =
          std::sqrt(penalty.get_columns().squares(penalty.feature_count() + t).high);
      const double max_norm = std::sqrt(max_score) + ridge_residual_tolerance * y_norm;
      max_score = max_norm * max_norm * (1 + ridge_score_tolerance);
    }
    for (Index l = first; l < sweep.size(); ++l) {
      if (target.scores(l) <= max_score && sweep.lambdas(l) > sweep.lambdas(selected)) selected = l;
    }
    for (Index l = 0; is_automatic && l < selected; ++l) {
      if (target.scores(l) < target.scores(selected)) target.first_index = l + 1;
    }
  }
}

}  // namespace regress::detail::ridge
