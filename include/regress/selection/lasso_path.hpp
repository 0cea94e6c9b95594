#pragma once

// The elastic net as a `RegularizationPath`.

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "regress/core/path.hpp"
#include "regress/selection/gram_sample.hpp"
#include "regress/selection/path_search.hpp"
#include "regress/selection/row_sample.hpp"
#include "regress/solvers/lasso/covariance.hpp"
#include "regress/solvers/lasso/dual_newton.hpp"
#include "regress/solvers/lasso/working_set.hpp"

namespace regress::detail {

struct LassoSettings {
  double l1_ratio = 1;
  bool positive = false;
  bool standardize = true;
  DualityGapCriterion criterion;
  /// Whether to solve from the Gram matrix, or from the design matrix, which needs a `RowSample`.
  bool uses_gram = true;
  /// The caller has a slower route to fall back on. The path then stops short, instead of changing
  /// solver or throwing, if double is too imprecise or a working set grows large.
  bool is_speculative = false;
};

/// Throws if rows of negligible weight could change `solution`. That needs a column with no
/// appreciable ℓ₂ penalty that either nearly enters the support or has a negligible ℓ₁ penalty. In
/// the second case the solver's own `resolution` applies.
template <FloatOrDouble Scalar>
void check_lasso_ties(WeightRangeCheck<Scalar>& check,
                      const Standardization<Scalar>& standardization,
                      const ElasticNetPenalty& penalty, const LassoSolution& solution,
                      MatrixView<double> correlations, double resolution) {
  if (!check.has_negligible_rows()) return;
  std::vector<bool> is_in_support(standardization.feature_count());
  for (const Index j : solution.support) is_in_support[j] = true;
  std::vector<Index> tied;
  std::vector<Index> selected;
  double tie_resolution = iterative_resolution;
  for (Index j = 0; j < standardization.feature_count(); ++j) {
    const double l1 = penalty.get_l1(j, solution.lambda);
    const bool is_constant = standardization.is_constant(j);
    if (!is_constant && penalty.get_l2(j, solution.lambda) >= iterative_resolution) continue;
    // A column that is constant only to within rounding has a true correlation of about ε.
    const bool nearly_enters =
        is_constant ? l1 < epsilon<Scalar>
                    : penalty.get_descent_rate(correlations(j)) > l1 - iterative_resolution / 10;
    if (l1 < iterative_resolution) tie_resolution = resolution;
    if (l1 < iterative_resolution || (nearly_enters && !is_in_support[j])) {
      tied.push_back(j);
    } else if (is_in_support[j]) {
      selected.push_back(j);
    }
  }
  if (!tied.empty()) check.check_tie_resolvable(tied, std::move(selected), tie_resolution);
}

/// `Sample` is a `GramSample` or a `RowSample`.
template <TrainingSample Sample>
class LassoPath {
  using Scalar = typename Sample::Scalar;

 public:
  using Segment = std::vector<double>;  ///< Descending lambdas.

  LassoPath(Samples<Sample>& samples, const Sample& sample, const LassoSettings& settings)
      : samples_(&samples),
        sample_(&sample),
        settings_(settings),
        penalty_(sample.get_standardization(), settings.l1_ratio, settings.positive,
                 settings.standardize),
        target_correlations_(sample.compute_target_correlations()),
        max_lambda_(penalty_.compute_max_lambda(target_correlations_)) {}

  /// One for each lambda so far. A fold keeps none.
  [[nodiscard]] const std::vector<LassoSolution>& get_solutions() const { return solutions_; }
  [[nodiscard]] FitReport get_report() const {
    return {std::string(solver_name_), last_solution_.iteration_count};
  }

  std::vector<double> extend(const Segment& lambdas, const ProgressRange& progress) {
    std::vector<double> errors;
    if (sample_->get_target_scale() == 0) {
      const LassoCallback record = make_recorder<double>(iterative_resolution, errors);
      for (const double lambda : lambdas)
        record({.lambda = lambda}, make_view(target_correlations_));
    } else if (settings_.uses_gram) {
      solve_from_gram(lambdas, progress, errors);
    } else if constexpr (requires { sample_->get_design(); }) {
      solve_from_design(lambdas, progress, errors);
    }
    return errors;
  }

  [[nodiscard]] double estimate_cost(const Segment& /*lambdas*/) const {
    return 1e4 * static_cast<double>(target_correlations_.size());
  }

  /// Starts with glmnet's grid of 100 lambdas over four decades, or two unless there are more rows
  /// than columns. Each later segment adds two decades.
  [[nodiscard]] std::optional<Segment> plan_segment(bool is_exact) const {
    if (solutions_.empty()) {
      const Index row_count = sample_->get_standardization().get_columns().weights.row_count;
      const double first = max_lambda_ > 0 ? max_lambda_ : 1;
      return log_grid(first, first * (target_correlations_.size() < row_count ? 1e-4 : 1e-2), 100);
    }
    // An exact fit ends once its bias is below 1e-11. Otherwise the limit is that of double-double
    // on columns whose Gram matrix has a condition number of 1e20.
    const double last = solutions_.back().lambda;
    const double min_lambda =
        std::max((is_exact ? 2e-12 : 1e-20) * max_lambda_, min_safe_magnitude);
    if (max_lambda_ == 0 || last < min_lambda) return {};
    // The grid also ends before rows of negligible weight would outweigh the penalty.
    const double min_strength = 10 * std::max(iterative_resolution, epsilon<Scalar>);
    if (penalty_.compute_strengths(last / 100).minCoeff() < min_strength &&
        samples_->weight_check.has_unresolved_columns()) {
      return {};
    }
    Segment lambdas = log_grid(last, last / 100, 21);
    lambdas.erase(lambdas.begin());
    return lambdas;
  }

  [[nodiscard]] EarlyStopping get_early_stopping() const { return {10, 1e-2}; }
  [[nodiscard]] bool has_limit() const {
    return !settings_.positive && is_overdetermined(sample_->get_standardization());
  }

  [[nodiscard]] double compute_limit_error() const {
    if (!has_limit()) return std::numeric_limits<double>::infinity();
    return compute_validation_error(*sample_, samples_->get_y_unit(), sample_->fit_unpenalized(),
                                    0);
  }

 private:
  /// The callback that stores solutions for all rows, or appends held-out `errors` for a fold.
  template <Precision Real>
  [[nodiscard]] LassoCallback make_recorder(double resolution, std::vector<double>& errors) {
    if (sample_ == &samples_->full) {
      return [this, resolution](const LassoSolution& solution, MatrixView<double> correlations) {
        if (sample_->get_target_scale() > 0) {
          check_lasso_ties(samples_->weight_check, sample_->get_standardization(), penalty_,
                           solution, correlations, resolution);
        }
        solutions_.push_back(solution);
      };
    }
    return [&errors, validator = sample_->template make_validator<Real>(samples_->get_y_unit())](
               const LassoSolution& solution, MatrixView<double>) mutable {
      validator.reset();
      for (std::size_t k = 0; k < solution.support.size(); ++k) {
        validator.add(solution.support[k], solution.values[k]);
      }
      errors.push_back(validator.compute_error(0));
    };
  }

  /// Covariance updates in double, and in double-double from where that fails.
  void solve_from_gram(const Segment& lambdas, const ProgressRange& progress,
                       std::vector<double>& errors) {
    const Sample& sample = *sample_;
    solver_name_ = "covariance_coordinate_descent";
    LassoPathCursor cursor(lambdas, last_solution_, max_lambda_, 0.25, progress);
    const auto solve_in = [&]<Precision Real>() {
      solve_covariance_path<Real>(
          {sample.template compute_gram<Real>(), sample.get_standardization()}, penalty_,
          settings_.criterion, cursor, make_recorder<Real>(extended_resolution, errors));
    };
    solve_in.template operator()<double>();
    if (!cursor.is_done() && !settings_.is_speculative)
      solve_in.template operator()<DoubleDouble>();
    store_last_solution(cursor);
  }

  /// Working sets, and the dual from where an elastic net has too many coefficients for them.
  void solve_from_design(const Segment& lambdas, const ProgressRange& progress,
                         std::vector<double>& errors) {
    const Sample& sample = *sample_;
    solver_name_ = "working_set_coordinate_descent";
    LassoPathCursor cursor(lambdas, last_solution_, max_lambda_, 0.5, progress);
    const LassoCallback record = make_recorder<double>(iterative_resolution, errors);
    {
      WorkingSetSolver solver(sample.get_design(), sample.get_target(), target_correlations_,
                              penalty_, settings_.criterion, cursor);
      while (!cursor.is_done() && solver.solve_next_batch(record)) {
        if (!settings_.is_speculative) continue;
        if (solver.needs_extended_precision()) return solutions_.clear();
        if (is_projected_dense(cursor)) break;
      }
    }
    if (!cursor.is_done() && penalty_.has_l2() && !settings_.is_speculative) {
      solver_name_ = "dual_newton";
      DualNewtonSolver solver(sample.get_design(), sample.get_target(), penalty_,
                              settings_.criterion, cursor.get_solution());
      while (!cursor.is_done()) {
        LassoSolution solution = solver.solve(cursor.get_next_lambda());
        cursor.advance(std::move(solution), make_view(solver.get_correlations()), record);
      }
    }
    store_last_solution(cursor);
  }

  /// Whether the support, extrapolated linearly to the last lambda, exceeds a sixth of the columns.
  /// The Gram matrix is then cheaper than working sets.
  [[nodiscard]] bool is_projected_dense(const LassoPathCursor& cursor) const {
    const Index total_count = cursor.get_solved_count() + cursor.get_remaining_count();
    return 6 * std::ssize(cursor.get_solution().support) * total_count >
           target_correlations_.size() * cursor.get_solved_count();
  }

  void store_last_solution(const LassoPathCursor& cursor) {
    last_solution_ = cursor.get_solution();
    if (cursor.is_done() || settings_.is_speculative) return;
    settings_.criterion.throw_not_converged(cursor.get_next_lambda());
  }

  Samples<Sample>* samples_;
  const Sample* sample_;
  LassoSettings settings_;
  ElasticNetPenalty penalty_;
  Vector<double> target_correlations_;
  double max_lambda_;
  LassoSolution last_solution_;
  std::vector<LassoSolution> solutions_;
  std::string_view solver_name_ = "constant";
};

}  // namespace regress::detail
