#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/descent.hpp"
#include "regress/core/linear_estimator.hpp"
#include "regress/data/moments.hpp"
#include "regress/data/shape.hpp"
#include "regress/solvers/descent/dual_form.hpp"
#include "regress/solvers/descent/full_batch.hpp"
#include "regress/solvers/descent/primal_form.hpp"
#include "regress/solvers/descent/stochastic.hpp"

namespace regress {

struct GradientDescentOptions {
  Descent method = Descent::accelerated;
  /// Multiplies the gradient of Σ w r² / Σ w. Unset, it is computed from the curvature.
  std::optional<double> learning_rate = {};
  /// Full-batch: the bound on the distance to the optimum, relative to ‖β‖. Unset, descent aims for
  /// 1e-13 and accepts 1e-7 (for float, 1e-7 and 1e-4).
  /// Stochastic: the fraction by which the loss may exceed its minimum, 1e-3 if unset.
  std::optional<double> tolerance = {};
  /// Full-batch: steps, a million if unset. Stochastic: epochs, from 200 on large data to 100,000.
  std::optional<Index> max_iterations = {};
  /// Keeps the last iterate at `max_iterations`, instead of throwing. Divergence still throws.
  bool allow_unconverged = false;
  /// The rows in a stochastic step.
  Index batch_size = 32;
  /// Seeds the order of the rows in stochastic descent.
  std::uint64_t seed = 0;
  /// Divides each column by its standard deviation. With false the columns are only centered.
  bool standardize = true;
  bool fit_intercept = true;
  Progress progress = {};
};

/// Minimizes Σ w (y - intercept - x·β)² / Σ w by gradient steps from β = 0, on centered columns.
///
/// Full-batch descent stops on a bound on the distance to the optimum, and stochastic descent on
/// the excess loss. If it cannot meet that criterion it throws `NotConverged`. Redundant columns
/// share their coefficient.
template <FloatOrDouble Scalar = double>
class GradientDescent
    : public detail::LinearEstimator<Scalar, GradientDescentOptions, detail::DescentFit<Scalar>> {
  using Fit = detail::DescentFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, GradientDescentOptions, Fit>;

 public:
  GradientDescent() = default;
  explicit GradientDescent(GradientDescentOptions options) : Base(std::move(options)) {
    detail::check_descent_settings(make_settings());
    detail::require_at_least_one("batch_size", this->get_options().batch_size);
  }

  /// Runs one epoch of `Descent::stochastic` on these rows, continuing from all earlier calls and
  /// from `fit`. If it throws, the model is unchanged.
  template <ArrayArgument Features, ArrayArgument Target, ArrayArgument... Weights>
    requires(sizeof...(Weights) <= 1)
  GradientDescent& partial_fit(const Features& X, const Target& y, const Weights&... weights) {
    using detail::evaluate_if_needed;
    return partial_fit_rows(detail::make_observations<Scalar>(
        evaluate_if_needed(X), evaluate_if_needed(y), evaluate_if_needed(weights)...));
  }

  /// The rate that was given or chosen. Conjugate gradients use none, and report the rate that
  /// Nesterov's method would use.
  [[nodiscard]] double learning_rate() const { return this->get_fit().learning_rate; }

  /// Whether the stopping criterion was met. Always false after `partial_fit`.
  [[nodiscard]] bool converged() const { return this->get_fit().report.converged; }

  /// Steps, or epochs of stochastic descent.
  [[nodiscard]] Index iterations() const { return this->get_fit().report.iteration_count; }

  /// Σ w r² / Σ w after each iteration. `partial_fit` appends the loss on its own rows, and keeps
  /// the last thousand values.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, std::vector<double>> loss_history(this Self&& self) {
    return self.get_fit().loss_history;
  }

 private:
  friend typename Base::Estimator;

  [[nodiscard]] bool is_stochastic() const {
    return this->get_options().method == Descent::stochastic;
  }
  [[nodiscard]] detail::DescentSettings make_settings() const {
    return detail::make_descent_settings(this->get_options());
  }
  [[nodiscard]] detail::BatchSettings make_batch_settings() const {
    const GradientDescentOptions& options = this->get_options();
    return {options.batch_size, options.seed, options.standardize};
  }

  [[nodiscard]] detail::Quadratic make_quadratic(const detail::Observations<Scalar>& rows) const {
    const GradientDescentOptions& options = this->get_options();
    detail::require_gram_size(rows);
    const detail::WeightRange weights = detail::check_weights(rows);
    if (detail::is_wide(weights.row_count, rows.feature_count())) {
      return detail::make_dual_quadratic(rows, options.fit_intercept, options.standardize);
    }
    // Only the stochastic stopping criterion uses the minimum loss, of which it needs 8 digits.
    const double max_cancellation = is_stochastic() ? 1e8 : std::numeric_limits<double>::infinity();
    return detail::make_primal_quadratic<Scalar>(
        detail::factorize_tall(rows, weights, options.fit_intercept, max_cancellation),
        options.standardize);
  }

  [[nodiscard]] Fit solve_primal(detail::Quadratic quadratic) const {
    detail::compute_primal_eigenvalues(quadratic);
    return detail::solve_full_batch<Scalar>(quadratic, make_settings(), std::identity());
  }

  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    detail::Quadratic quadratic = make_quadratic(rows);
    const detail::DescentSettings settings = make_settings();
    if (is_stochastic()) {
      const double margin = detail::compute_loss_margin(quadratic, settings, [&] {
        if (!quadratic.is_dual) detail::compute_primal_eigenvalues(quadratic);
      });
      return detail::solve_stochastic(quadratic, rows, margin, settings, make_batch_settings());
    }
    if (!quadratic.is_dual) return solve_primal(std::move(quadratic));
    return detail::solve_full_batch<Scalar>(quadratic, settings, [&](const Vector<double>& dual) {
      const auto design = detail::make_dual_design(rows, quadratic);
      return detail::multiply_transposed(design, dual.head(design.row_count()));
    });
  }

  [[nodiscard]] Fit solve(const Moments<Scalar>& moments) const {
    if (is_stochastic()) {
      detail::throw_error(
          "method is Descent::stochastic, which needs rows and not their moments: "
          "pass the chunks to partial_fit, or use Descent::accelerated");
    }
    const GradientDescentOptions& options = this->get_options();
    return solve_primal(detail::make_primal_quadratic<Scalar>(
        detail::factorize_summary<Scalar>(moments.get_gram(), options.fit_intercept),
        options.standardize));
  }

  GradientDescent& partial_fit_rows(const detail::Observations<Scalar>& rows) {
    if (!is_stochastic()) {
      detail::throw_error("partial_fit takes stochastic steps: set method to Descent::stochastic");
    }
    const Fit* previous = this->is_fitted() ? &this->get_fit() : nullptr;
    if (previous) {
      if (rows.row_count() == 0 && rows.feature_count() == 0) return *this;  // An empty range.
      this->require_width("X", rows.feature_count(), " columns");
      if (detail::check_weights(rows).row_count == 0) return *this;
    }
    detail::require_observations(rows);
    this->set_fit(detail::run_partial_epoch(previous, rows, this->get_options().fit_intercept,
                                            make_settings(), make_batch_settings()));
    return *this;
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(GradientDescent);

}  // namespace regress
