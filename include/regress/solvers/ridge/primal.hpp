#pragma once

// A ridge sweep from the p x p system (G + λ D) β = Xᵀ W y. One orthogonal reduction solves every
// lambda at which the system is well conditioned, which on most data is all of them. The smallest
// remaining lambda then gets a Cholesky factor, which may precondition a reduction for the next.

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "regress/data/weight_range_check.hpp"
#include "regress/solvers/ridge/lambda_selection.hpp"
#include "regress/solvers/ridge/primal/leave_one_out.hpp"

namespace regress::detail::ridge {

template <FloatOrDouble Scalar>
class PrimalSolver {
 public:
  /// `rows` is null in a fit from `Moments`.
  PrimalSolver(CenteredGram<DoubleDouble> gram, const Observations<Scalar>* rows,
               const SweepSettings& settings)
      : settings_(settings), system_(make_system(std::move(gram), rows, settings)) {
    check_constant_columns(penalty_.get_standardization(), rows);
  }

  std::vector<RidgeFit<Scalar>> solve() {
    const std::optional<Pencil> orthogonal = try_make_orthogonal_pencil();
    if (!settings_.lambdas.empty()) return solve_grid(settings_.lambdas, orthogonal);
    // The system, or a refit without one row, can be singular at the low end of the automatic grid.
    for (std::vector<double> grid = make_grid(orthogonal);; grid.erase(grid.begin())) {
      try {
        return solve_grid(grid, orthogonal);
      } catch (const SingularSystem&) {
        if (grid.size() == 1) throw;
      }
    }
  }

 private:
  std::vector<RidgeFit<Scalar>> solve_grid(const std::vector<double>& grid,
                                           const std::optional<Pencil>& orthogonal) {
    Sweep<Scalar> sweep(grid, columns_, settings_);
    pending_ = sweep.sort_indices();
    if (orthogonal) solve_with_pencil(*orthogonal, sweep);
    while (!pending_.empty()) {
      settings_.report_pending(std::ssize(pending_), sweep.size());
      const Index l = pending_.back();
      const double lambda = sweep.lambdas(l);
      GramFactorization<DoubleDouble> factorization = system_.factorize(lambda);
      // Without leverages to compute, a factor for each lambda costs little more than a pencil.
      if (orthogonal && is_leave_one_out()) {
        const auto pencil = Pencil::try_precondition(
            factorization.lower, system_.get_gram_diagonal(), system_.get_penalty_diagonal(lambda),
            lambda, std::ssize(pending_));
        if (pencil) solve_with_pencil(*pencil, sweep);
      }
      if (std::erase(pending_, l) > 0) {
        record_solution({system_, std::move(factorization), lambda}, l, sweep);
      }
    }
    select_lambdas(sweep, penalty_, settings_);
    refine_selected_fits(sweep);
    return make_fits(std::move(sweep), columns_, settings_.criterion, "primal_normal_equations");
  }

  static PrimalSystem<Scalar> make_system(CenteredGram<DoubleDouble> gram,
                                          const Observations<Scalar>* rows,
                                          const SweepSettings& settings) {
    if (!settings.fit_intercept) gram.remove_centering();
    Penalty<Scalar> penalty(gram.columns, settings.fit_intercept, settings.standardize);
    return {std::move(gram), std::move(penalty), rows};
  }

  [[nodiscard]] bool is_leave_one_out() const {
    return settings_.criterion == Criterion::leave_one_out;
  }

  /// Empty if there is only one lambda, or no active column.
  [[nodiscard]] std::optional<Pencil> try_make_orthogonal_pencil() const {
    if (settings_.lambdas.size() == 1) return {};
    const std::vector<Index> active = penalty_.list_active_columns();
    const Index size = std::ssize(active);
    if (size == 0) return {};
    auto scaled_gram = PanelMatrix<double>::zero(size, size);
    auto scaling = PanelMatrix<double>::zero(columns_.feature_count, size);
    Vector<double> factors(size);
    for (Index a = 0; a < size; ++a) {
      factors(a) = penalty_.get_column_factor(active[a]);
      scaling.set(active[a], a, factors(a));
      for (Index b = 0; b <= a; ++b) {
        const double product = system_.gram.products(active[a], active[b]).high;
        scaled_gram.set(a, b, product * factors(b) * factors(a));
      }
    }
    return Pencil(scaled_gram, std::move(scaling));
  }

  /// If double cannot resolve the smallest eigenvalue, the pivots of least squares estimate it.
  [[nodiscard]] std::vector<double> make_grid(const std::optional<Pencil>& pencil) const {
    if (!pencil) return {1};
    const double largest = penalty_.get_lambda_for_shift(pencil->get_max_eigenvalue());
    SpectrumBounds bounds{largest, largest};
    const std::vector<Index> active = penalty_.list_active_columns();
    Index dependent_count = 0;
    if (!pencil->find_eigenvalue(0)) {
      // A pivot that is small only because its rows have low weight does not show dependence.
      const double weight_ratio = columns_.weights.min_weight / columns_.weights.max_weight;
      const double min_ratio = min_ridge_grid_pivot_ratio * std::min(1.0, 1e4 * weight_ratio);
      const PanelMatrix<DoubleDouble> lower = system_.factorize(0).lower;
      for (const Index j : active) {
        const double pivot = lower(j, j).high * lower(j, j).high;
        const double squares = columns_.squares(j).high;
        if (pivot > min_ratio * squares) {
          bounds.smallest = std::min(bounds.smallest, penalty_.get_lambda_for_diagonal(j, pivot));

        } else {
          bounds.dependent =
              std::max(bounds.dependent, penalty_.get_lambda_for_diagonal(j, squares));
          ++dependent_count;
        }
      }
    }
    bounds.can_interpolate =
        std::ssize(active) - dependent_count == penalty_.get_sample_dimension();
    if (const auto smallest = pencil->find_eigenvalue(dependent_count)) {
      bounds.smallest = penalty_.get_lambda_for_shift(*smallest);
    }
    return make_automatic_grid(bounds, penalty_);
  }

  /// 1 minus the mean leverage.
  [[nodiscard]] double compute_mean_complement(const DoubleDouble& degrees_of_freedom) const {
    return (static_cast<double>(penalty_.get_sample_dimension()) - degrees_of_freedom).high /
           static_cast<double>(columns_.weights.row_count);
  }

  /// Infinite for a fit that has no residual degree of freedom.
  [[nodiscard]] double compute_gcv(double residual_squares,
                                   const DoubleDouble& degrees_of_freedom) const {
    const double complement = compute_mean_complement(degrees_of_freedom);
    return complement > min_gcv_complement ? residual_squares / (complement * complement)
                                           : std::numeric_limits<double>::infinity();
  }

  /// Solves and removes the pending lambdas at which `pencil` is accurate.
  void solve_with_pencil(const Pencil& pencil, Sweep<Scalar>& sweep) {
    std::vector<Index> indices;
    std::vector<TridiagonalFactor> factors;
    std::vector<double> error_growths;
    ModelBatch<double> models{&columns_, settings_.fit_intercept};
    for (const Index l : pending_) {
      const double lambda = sweep.lambdas(l);
      const double t = pencil.is_preconditioned() ? lambda : penalty_.get_shift(lambda);
      const double error_growth = pencil.estimate_error_growth(t);
      if (!(lambda > 0 && error_growth < max_ridge_error_growth)) continue;
      TridiagonalFactor factor = pencil.factorize(t);
      sweep.degrees_of_freedom(l) = pencil.compute_degrees_of_freedom(factor);
      // If many rows would be skipped, a preconditioned pencil is faster than rescoring them.
      const double min_complement = compute_min_complement(epsilon<double> * error_growth);
      const double complement = compute_mean_complement(sweep.degrees_of_freedom(l));
      if (is_leave_one_out() && !pencil.is_preconditioned() &&
          !(min_complement < complement * complement)) {
        continue;
      }
      if (sweep.has_likelihood)
        sweep.log_determinants(l) = pencil.compute_log_determinant(factor, t);
      indices.push_back(l);
      factors.push_back(std::move(factor));
      error_growths.push_back(error_growth);
      models.min_complements.push_back(min_complement);
    }
    if (indices.empty()) return;

    const Matrix<double> residual_squares = solve_targets(pencil, factors, indices, models, sweep);
    LeaveOneOutScores pass;
    if (is_leave_one_out()) {
      compress_paths(models, residual_squares);
      const PanelMatrix<double>& basis = pencil.get_transposed_basis();
      pass = run_leverage_pass(
          models, *system_.rows, [&](const auto& block, auto& reduced, auto& leverages) {
            reduced.set_zero();
            add_product(reduced, block, basis,
                        {{0, block.rows()}, {0, basis.rows()}, {0, basis.cols()}});
            compute_quadratic_forms(reduced, factors, leverages);
          });
    }
    for (Index k = 0; k < std::ssize(indices); ++k) {
      const Index l = indices[k];
      Vector<double> scores = residual_squares.row(k);
      if (!are_sums_accurate(scores, error_growths[k], l, sweep)) continue;
      std::erase(pending_, l);
      if (is_leave_one_out()) {
        scores = pass.scores.row(k);
        scorer_.add_skipped_rows(pass.skipped_rows[k], sweep.lambdas(l), scores);
      } else {
        for (double& score : scores) score = compute_gcv(score, sweep.degrees_of_freedom(l));
      }
      for (Index t = 0; t < scores.size(); ++t) sweep.targets[t].scores(l) = scores(t);
    }
  }

  /// Writes the slopes to `models` and `sweep`, and returns Σ w r² for each factor and target.
  Matrix<double> solve_targets(const Pencil& pencil, const std::vector<TridiagonalFactor>& factors,
                               const std::vector<Index>& indices, ModelBatch<double>& models,
                               Sweep<Scalar>& sweep) const {
    const Index feature_count = columns_.feature_count;
    Matrix<double> residual_squares(indices.size(), columns_.target_count());
    for (Index t = 0; t < columns_.target_count(); ++t) {
      const Vector<double> right_side = Vector<double>::NullaryExpr(
          feature_count, [&](Index j) { return system_.gram.products(feature_count + t, j).high; });
      const PanelMatrix<double>& slopes = models.slopes.emplace_back(pencil.solve(
          PanelMatrix<double>::from(right_side.transpose().replicate(std::ssize(indices), 1)),
          factors));
      for (Index k = 0; k < std::ssize(indices); ++k) {
        const Index l = indices[k];
        double objective = columns_.squares(feature_count + t).high;
        double penalty = 0;
        for (Index j = 0; j < feature_count; ++j) {
          const double slope = sweep.targets[t].slopes(j, l) = slopes(k, j);
          objective -= slope * right_side(j);
          penalty += slope * penalty_.get_diagonal(j, sweep.lambdas(l)) * slope;
        }
        sweep.targets[t].objectives(l) = objective;
        residual_squares(k, t) = objective - penalty;
      }
    }
    return residual_squares;
  }

  /// Σ w r² and the objective are differences from Σ w y². GCV needs 10 digits of the first, and
  /// the likelihood 4 digits of the second.
  [[nodiscard]] bool are_sums_accurate(const Vector<double>& residual_squares, double error_growth,
                                       Index l, const Sweep<Scalar>& sweep) const {
    for (Index t = 0; t < residual_squares.size(); ++t) {
      const double error =
          error_growth * columns_.squares(columns_.feature_count + t).high / max_ridge_error_growth;
      if (settings_.criterion == Criterion::gcv && !(error <= residual_squares(t))) return false;
      if (sweep.has_likelihood && !(error <= 1e6 * sweep.targets[t].objectives(l))) return false;
    }
    return true;
  }

  void record_solution(const CholeskySolution& solution, Index l, Sweep<Scalar>& sweep) {
    const GramFactorization<DoubleDouble>& factorization = solution.factorization;
    sweep.degrees_of_freedom(l) = solution.degrees_of_freedom.high;
    if (sweep.has_likelihood) {
      sweep.log_determinants(l) = compute_log_determinant(
          factorization.lower, system_.get_penalty_diagonal(solution.lambda));
    }
    const Vector<double> scores =
        is_leave_one_out() ? scorer_.compute_scores(solution) : Vector<double>();
    for (Index t = 0; t < columns_.target_count(); ++t) {
      TargetSweep<Scalar>& target = sweep.targets[t];
      target.fits[l] = make_linear_fit<Scalar>(factorization.columns, solution.slopes[t], t);
      target.objectives(l) = factorization.residual_squares(t);
      if (is_leave_one_out()) target.scores(l) = scores(t);
      if (settings_.criterion != Criterion::gcv) continue;
      target.scores(l) =
          compute_gcv(solution.compute_residual_squares(penalty_, t), solution.degrees_of_freedom);
    }
  }

  /// A pencil is accurate normwise. A Cholesky factor makes each selected coefficient accurate.
  void refine_selected_fits(Sweep<Scalar>& sweep) const {
    std::map<Index, std::vector<Index>> targets_by_lambda;
    for (Index t = 0; t < columns_.target_count(); ++t) {
      const Index l = sweep.targets[t].selected_index;
      if (!sweep.targets[t].fits[l]) targets_by_lambda[l].push_back(t);
    }
    for (const auto& [l, targets] : targets_by_lambda) {
      const auto factor = system_.factorize(sweep.lambdas(l));
      for (const Index t : targets) {
        sweep.targets[t].fits[l] = make_linear_fit<Scalar>(columns_, solve_slopes(factor, t), t);
      }
    }
  }

  const SweepSettings& settings_;
  PrimalSystem<Scalar> system_;
  const Penalty<Scalar>& penalty_ = system_.penalty;
  const ColumnStatistics<DoubleDouble>& columns_ = system_.gram.columns;
  LeaveOneOutScorer<Scalar> scorer_{system_};
  std::vector<Index> pending_;  // The indices of unsolved lambdas, in descending order of lambda.
};

}  // namespace regress::detail::ridge
