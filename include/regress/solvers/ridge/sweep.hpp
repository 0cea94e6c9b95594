#pragma once

// The input and output of a ridge solver, and the conversion of its output to fits.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/linear_fit.hpp"
#include "regress/core/progress.hpp"
#include "regress/core/ridge_path.hpp"

namespace regress::detail {

template <FloatOrDouble Scalar>
struct RidgeFit : LinearFit<Scalar> {
  double lambda = 0;
  RidgePath<Scalar> path;
};

namespace ridge {

enum class Criterion { none, leave_one_out, gcv };

struct SweepSettings {
  std::vector<double> lambdas;  ///< Empty for the automatic grid.
  Criterion criterion = Criterion::none;
  bool standardize = true;
  bool fit_intercept = true;
  Progress progress;

  /// Whether the marginal likelihood can bound the grid: see `find_min_lambda_index`. With at
  /// least two rows for each feature, no lambda has a variance inflation above 2.
  [[nodiscard]] bool needs_likelihood(Index row_count, Index feature_count) const {
    return lambdas.empty() && criterion != Criterion::none && row_count <= 2 * feature_count;
  }

  /// Reports the second half of the work, in which `pending_count` lambdas remain.
  void report_pending(Index pending_count, Index lambda_count) const {
    report_progress(
        progress, 1 - 0.5 * static_cast<double>(pending_count) / static_cast<double>(lambda_count));
  }
};

/// The results for one target, in scaled units.
template <FloatOrDouble Scalar>
struct TargetSweep {
  Matrix<double> slopes;      ///< One column for each lambda.
  Vector<double> scores;      ///< The criterion's estimate of Σ w e².
  Vector<double> objectives;  ///< Σ w r² + λ βᵀ D β.
  /// A fit computed in double-double takes precedence over its column of `slopes`.
  std::vector<std::optional<LinearFit<Scalar>>> fits;
  Index selected_index = 0;
  Index first_index = 0;  ///< The path omits the lambdas before this index.
};

template <FloatOrDouble Scalar>
struct Sweep {
  Vector<double> lambdas;
  Vector<double> degrees_of_freedom;
  Vector<double> log_determinants;  ///< log det(I + (λ D)⁻¹ Xᵀ W X), if `has_likelihood`.
  std::vector<TargetSweep<Scalar>> targets;
  bool has_likelihood;

  Sweep(const std::vector<double>& grid, const ColumnStatistics<DoubleDouble>& columns,
        const SweepSettings& settings)
      : lambdas(Eigen::Map<const Vector<double>>(grid.data(), std::ssize(grid))),
        degrees_of_freedom(size()),
        log_determinants(size()),
        targets(columns.target_count()),
        has_likelihood(
            settings.needs_likelihood(columns.weights.row_count, columns.feature_count)) {
    for (TargetSweep<Scalar>& target : targets) {
      target.slopes.setZero(columns.feature_count, size());
      target.scores.setZero(size());
      target.objectives.setZero(size());
      target.fits.resize(grid.size());
    }
  }

  [[nodiscard]] Index size() const { return lambdas.size(); }

  /// The indices in descending order of lambda.
  [[nodiscard]] std::vector<Index> sort_indices() const {
    std::vector<Index> indices(size());
    std::iota(indices.begin(), indices.end(), Index{0});
    std::ranges::sort(indices, [&](Index a, Index b) { return lambdas(a) > lambdas(b); });
    return indices;
  }
};

/// The path of target t, in the units of the data.
template <class Scalar>
RidgePath<Scalar> make_path(const Sweep<Scalar>& sweep,
                            const ColumnStatistics<DoubleDouble>& columns, Index t,
                            bool is_scored) {
  const TargetSweep<Scalar>& target = sweep.targets[t];
  const Index feature_count = columns.feature_count;
  const Index size = sweep.size() - target.first_index;
  const double y_scale = columns.scales(feature_count + t);
  const Vector<double> means = columns.means.head(feature_count).template cast<double>();
  Matrix<Scalar> coefficients(feature_count, size);
  Vector<Scalar> intercepts(size);
  for (Index k = 0, l = target.first_index; k < size; ++k, ++l) {
    if (const auto& fit = target.fits[l]) {
      coefficients.col(k) = fit->coefficients;
      intercepts(k) = fit->intercept;
      continue;
    }
    const auto slopes = target.slopes.col(l);
    coefficients.col(k) = (slopes.cwiseProduct(columns.scales.head(feature_count)) * (1 / y_scale))
                              .template cast<Scalar>();
    intercepts(k) =
        static_cast<Scalar>((columns.means(feature_count + t).high - slopes.dot(means)) / y_scale);
    if (!std::isfinite(intercepts(k) + (coefficients.col(k) * Scalar{0}).sum())) {
      throw_error("the coefficients at lambda ", sweep.lambdas(l),
                  " are too large for the model's scalar type: rescale X or y");
    }
  }
  Vector<double> errors;
  if (is_scored) errors = target.scores.tail(size) / columns.total_weight.high / y_scale / y_scale;
  return {
      {sweep.lambdas.tail(size), std::move(coefficients), std::move(intercepts), std::move(errors)},
      sweep.degrees_of_freedom.tail(size)};
}

/// The fit of each target at its `selected_index`.
template <class Scalar>
std::vector<RidgeFit<Scalar>> make_fits(Sweep<Scalar> sweep,
                                        const ColumnStatistics<DoubleDouble>& columns,
                                        Criterion criterion, const char* solver_name) {
  std::vector<RidgeFit<Scalar>> fits;
  for (Index t = 0; t < columns.target_count(); ++t) {
    TargetSweep<Scalar>& target = sweep.targets[t];
    const Index l = target.selected_index;
    auto& fit = target.fits[l];
    if (!fit) fit = make_linear_fit<Scalar>(columns, target.slopes.col(l).eval(), t);
    fit->report = {solver_name};
    RidgePath<Scalar> path = make_path(sweep, columns, t, criterion != Criterion::none);
    fits.push_back({std::move(*fit), sweep.lambdas(l), std::move(path)});
    target = {};
  }
  return fits;
}

}  // namespace ridge
}  // namespace regress::detail
