#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/linear_estimator.hpp"
#include "regress/core/path.hpp"
#include "regress/core/progress.hpp"
#include "regress/data/moments.hpp"
#include "regress/selection/folds.hpp"
#include "regress/selection/lasso_path.hpp"
#include "regress/solvers/lasso/fit.hpp"
#include "regress/solvers/least_squares/least_squares.hpp"

namespace regress {

struct LassoOptions {
  /// The strength of the penalty. Unset, it is chosen by cross-validation.
  std::optional<double> lambda = {};
  /// The lambdas of the path, in any order. With `lambda` unset they are the ones to choose from,
  /// and if there are none, a grid is made from the data.
  std::vector<double> lambdas = {};
  double l1_ratio = 1;    ///< From 0, which is ridge, to 1, which is the lasso.
  bool positive = false;  ///< Allows no negative coefficient.
  /// Whether the penalty acts on columns divided by their standard deviation, or on raw columns.
  bool standardize = true;
  bool fit_intercept = true;
  Folds folds = {};
  /// Takes the largest lambda whose held-out error is within one standard error of the least.
  bool one_standard_error = false;
  std::uint64_t seed = 0;          ///< Of the folds.
  double tolerance = 1e-12;        ///< On the duality gap, relative to the objective.
  Index max_iterations = 100'000;  ///< Sweeps of the coefficients at each lambda.
  Progress progress = {};
};

/// The lasso and the elastic net: with a = `l1_ratio`, minimizes
///
///   Σ w (y - intercept - x·β)² / 2Σ w + λ (a ‖β‖₁ + (1 - a) ‖β‖² / 2)
///
/// by coordinate descent. It stops when the duality gap is within `tolerance`, or throws
/// `NotConverged`.
template <FloatOrDouble Scalar = double>
class Lasso : public detail::LinearEstimator<Scalar, LassoOptions, detail::LassoFit<Scalar>> {
  using Fit = detail::LassoFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, LassoOptions, Fit>;

 public:
  Lasso() = default;
  explicit Lasso(LassoOptions initial_options) : Base(std::move(initial_options)) {
    const LassoOptions& options = this->get_options();
    detail::check_lambdas(options.lambda, options.lambdas);
    detail::require_between("l1_ratio", options.l1_ratio, 0, 1);
    detail::require_positive("tolerance", options.tolerance);
    detail::require_between("max_iterations", options.max_iterations, 1, 1'000'000'000);
  }

  [[nodiscard]] double lambda() const { return this->get_fit().lambda; }

  /// An upper bound on the objective's excess over its minimum.
  [[nodiscard]] double duality_gap() const { return this->get_fit().duality_gap; }

  /// The model at each lambda, with the held-out mean squared error if lambda was chosen.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Path<Scalar>> path(this Self&& self) {
    return self.get_fit().path;
  }

 private:
  friend typename Base::Estimator;

  using GramSamples = detail::Samples<detail::GramSample<Scalar>>;

  /// Chooses the route.
  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    const LassoOptions& options = this->get_options();
    const bool fit_intercept = options.fit_intercept;
    if (is_least_squares()) {
      return make_unpenalized_fit(detail::solve_least_squares(rows, fit_intercept).front());
    }
    const detail::FoldPlan plan =
        options.lambda
            ? detail::FoldPlan{}
            : detail::plan_selection(rows, options.folds, options.seed, fit_intercept, "lambda");
    const auto make_row_samples = [&] {
      return detail::make_split_samples<detail::RowSample<Scalar>>(rows, plan, fit_intercept);
    };
    detail::ProgressRange progress(options.progress);
    const Index feature_count = rows.feature_count();
    if (!detail::prefers_gram_samples(rows, plan)) {
      // The folds can still compute their Gram matrices in turn, if each is well below X in size.
      auto samples = make_row_samples();
      const bool uses_gram = samples.full.get_design().row_count() >= 2 * feature_count;
      return fit_samples(std::move(samples), uses_gram, progress);
    }

    // From about 200 columns the Gram matrix is much of the work, so a fit without folds first
    // tries to skip it, and then to compute it in double whatever the condition of X.
    if (options.lambda && feature_count >= 200) {
      const detail::WeightRange weights = detail::check_weights(rows);
      if (weights.get_ratio() >= detail::max_rejected_weight_ratio<Scalar>) {
        if (options.lambdas.empty() && feature_count >= 400 &&
            rows.row_count() <= 10 * feature_count) {
          if (auto fit = try_fit_samples(make_row_samples(), false, progress.slice(0, 1, 4)))
            return *fit;
        }
        auto gram = detail::extend_precision(detail::compute_centered_gram<double>(
            detail::compute_column_scaling(rows, weights), rows, weights));
        gram.columns.is_exact = detail::find_exact_columns(rows);
        GramSamples samples({std::move(gram), fit_intercept}, rows);
        if (auto fit = try_fit_samples(std::move(samples), true, progress.slice(1, 2, 4)))
          return *fit;
        progress = progress.slice(2, 4, 4);
      }
    }
    return fit_samples(detail::make_gram_samples(rows, plan, fit_intercept), true, progress);
  }

  [[nodiscard]] Fit solve(const Moments<Scalar>& moments) const {
    const LassoOptions& options = this->get_options();
    if (!options.lambda) {
      detail::throw_error(
          "lambda is unset, and choosing it needs the rows: give lambda, or fit on X and y");
    }
    if (is_least_squares()) {
      auto factor = detail::factorize_summary<Scalar>(moments.get_gram(), options.fit_intercept);
      return make_unpenalized_fit(
          detail::make_least_squares_fits<Scalar>(std::move(factor)).front());
    }
    return fit_samples(detail::make_gram_samples<Scalar>(moments.get_gram(), options.fit_intercept),
                       true, detail::ProgressRange(options.progress));
  }

  [[nodiscard]] bool is_least_squares() const {
    const LassoOptions& options = this->get_options();
    return options.lambda == 0 && options.lambdas.empty() && !options.positive;
  }

  [[nodiscard]] static Fit make_unpenalized_fit(const detail::LinearFit<Scalar>& fit) {
    return {
        fit,
        0,
        0,
        {Vector<double>::Zero(1), fit.coefficients, Vector<Scalar>::Constant(1, fit.intercept)}};
  }

  template <class Sample>
  [[nodiscard]] Fit fit_samples(detail::Samples<Sample> samples, bool uses_gram,
                                const detail::ProgressRange& progress) const {
    detail::PathSearch<detail::LassoPath<Sample>> search(samples, make_settings(uses_gram, false));
    if (const std::vector<double> lambdas = get_given_lambdas(); lambdas.empty()) {
      search.run(progress);
    } else {
      search.extend(lambdas, progress);
    }
    return make_fit(samples, search.get_full_path(), search.get_scores());
  }

  /// Fits the given lambdas by a route that may return no fit. See `LassoSettings::is_speculative`.
  template <class Sample>
  [[nodiscard]] std::optional<Fit> try_fit_samples(detail::Samples<Sample> samples, bool uses_gram,
                                                   const detail::ProgressRange& progress) const {
    detail::LassoPath<Sample> path(samples, samples.full, make_settings(uses_gram, true));
    const std::vector<double> lambdas = get_given_lambdas();
    path.extend(lambdas, progress);
    if (path.get_solutions().size() < lambdas.size()) return {};
    return make_fit(samples, path, {});
  }

  [[nodiscard]] detail::LassoSettings make_settings(bool uses_gram, bool is_speculative) const {
    const LassoOptions& options = this->get_options();
    return {options.l1_ratio,    options.positive,
            options.standardize, {options.tolerance, options.max_iterations},
            uses_gram,           is_speculative};
  }

  /// `lambda` and `lambdas` together, distinct and descending.
  [[nodiscard]] std::vector<double> get_given_lambdas() const {
    const LassoOptions& options = this->get_options();
    std::vector<double> lambdas = options.lambdas;
    if (options.lambda) lambdas.push_back(*options.lambda);
    std::ranges::sort(lambdas, std::greater{});
    lambdas.erase(std::ranges::unique(lambdas).begin(), lambdas.end());
    return lambdas;
  }

  template <class Sample>
  [[nodiscard]] Fit make_fit(const detail::Samples<Sample>& samples,
                             const detail::LassoPath<Sample>& path,
                             const detail::Scores& scores) const {
    const LassoOptions& options = this->get_options();
    const auto& standardization = samples.full.get_standardization();
    const std::vector<detail::LassoSolution>& solutions = path.get_solutions();
    Index chosen = options.lambda ? detail::find_solution(solutions, *options.lambda) : 0;
    if (scores.size() > 0) chosen = scores.select_point(options.one_standard_error);
    std::vector<double> lambdas = options.lambdas;
    if (lambdas.empty()) {
      for (const detail::LassoSolution& solution : solutions) lambdas.push_back(solution.lambda);
    }
    std::vector<double> errors = scores.get_means();
    for (double& error : errors) error = error * samples.get_y_unit() * samples.get_y_unit();
    Fit fit = detail::make_lasso_fit(
        standardization, solutions[chosen],
        detail::make_lasso_path(standardization, solutions, lambdas, errors));
    fit.report = path.get_report();
    detail::report_progress(options.progress, 1);
    return fit;
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(Lasso);

}  // namespace regress
