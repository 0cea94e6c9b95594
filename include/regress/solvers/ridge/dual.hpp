#pragma once

// A ridge sweep from the n x n system, with the same factorizations as the primal solver. Let P be
// the inverse of Z Zᵀ + shift · I on the complement of q. The residuals are shift · α and
// 1 - hᵢ = shift · Pᵢᵢ, so the leave-one-out residual is αᵢ / Pᵢᵢ, which has no cancellation.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "regress/data/weight_range_check.hpp"
#include "regress/solvers/ridge/dual_system.hpp"
#include "regress/solvers/ridge/lambda_selection.hpp"
#include "regress/solvers/ridge/pencil.hpp"

namespace regress::detail::ridge {

template <FloatOrDouble Scalar>
class DualSolver {
 public:
  DualSolver(const Observations<Scalar>& rows, const SweepSettings& settings)
      : rows_(rows),
        settings_(settings),
        penalty_(compute_column_statistics(rows), settings.fit_intercept, settings.standardize),
        system_(rows, penalty_) {
    check_constant_columns(penalty_.get_standardization(), &rows);
    report_progress(settings.progress, 0.3);
  }

  [[nodiscard]] const Penalty<Scalar>& get_penalty() const { return penalty_; }

  /// Solves every lambda except 0.
  Sweep<Scalar> solve() {
    constexpr std::size_t min_pencil_lambda_count = 5;  // Fewer are faster with a factor each.
    std::optional<Pencil> orthogonal;
    if (settings_.lambdas.empty() || settings_.lambdas.size() >= min_pencil_lambda_count) {
      orthogonal.emplace(system_.gram, PanelMatrix<double>::identity(size()));
    }
    Sweep<Scalar> sweep(
        orthogonal && settings_.lambdas.empty() ? make_grid(*orthogonal) : settings_.lambdas,
        penalty_.get_columns(), settings_);
    pending_ = sweep.sort_indices();
    std::erase_if(pending_, [&](Index l) { return sweep.lambdas(l) == 0; });
    if (orthogonal) {
      solve_with_pencil(*orthogonal, sweep);
    } else {
      std::erase_if(pending_, [&](Index l) {
        const auto lower = try_factorize(system_, get_shift(sweep.lambdas(l)));
        return lower && try_solve_with_factor(system_, *lower, l, sweep);
      });
    }
    const WeightRange& weights = penalty_.get_columns().weights;
    while (!pending_.empty()) {
      settings_.report_pending(std::ssize(pending_), sweep.size());
      const Index l = pending_.back();
      const double shift = get_shift(sweep.lambdas(l));
      const auto lower = try_factorize(get_extended_system(), shift);
      if (!lower) throw_singular_system(sweep.lambdas(l), weights);
      const auto pencil = Pencil::try_precondition(*lower, system_.get_gram_diagonal(),
                                                   Vector<double>::Constant(size(), shift), shift,
                                                   std::ssize(pending_));
      if (pencil) solve_with_pencil(*pencil, sweep);
      if (std::erase(pending_, l) > 0 &&
          !try_solve_with_factor(get_extended_system(), *lower, l, sweep)) {
        throw_singular_system(sweep.lambdas(l), weights);
      }
    }
    write_slopes(system_);
    if (extended_system_) write_slopes(*extended_system_);
    for (Index l = 0; l < sweep.size(); ++l) {
      const double shift = penalty_.get_shift(sweep.lambdas(l));
      if (!(shift > max_shift)) continue;
      for (TargetSweep<Scalar>& target : sweep.targets) target.slopes.col(l) *= max_shift / shift;
    }
    return sweep;
  }

 private:
  /// Above this shift, Z Zᵀ is negligible and the slopes are inversely proportional to the shift.
  static constexpr double max_shift = 1e100;

  /// Solutions α, and the column of slopes that each determines. One pass over X converts them all.
  template <Precision Real>
  struct SolutionQueue {
    std::vector<Vector<Real>> solutions;
    std::vector<double*> outputs;
  };

  [[nodiscard]] Index size() const { return system_.size(); }

  [[nodiscard]] double get_shift(double lambda) const {
    return std::min(penalty_.get_shift(lambda), max_shift);
  }

  const DualSystem<DoubleDouble>& get_extended_system() {
    if (!extended_system_) extended_system_.emplace(rows_, penalty_);
    return *extended_system_;
  }

  /// If double cannot resolve the smallest eigenvalue, pivots in double-double estimate it. The
  /// rows are sorted by norm, so that the pivots do not depend on their order in X.
  std::vector<double> make_grid(const Pencil& pencil) {
    if (pencil.get_max_eigenvalue() == 0) return {1};
    double smallest = pencil.get_max_eigenvalue();
    double dependent = 0;
    Index dependent_count = 0;
    if (!pencil.find_eigenvalue(0)) {
      const PanelMatrix<DoubleDouble>& gram = get_extended_system().gram;
      std::vector<Index> order(size());
      std::iota(order.begin(), order.end(), Index{0});
      std::ranges::sort(order, [&](Index a, Index b) { return gram(a, a).high > gram(b, b).high; });
      auto lower = PanelMatrix<DoubleDouble>::zero(size(), size());
      for (Index i = 0; i < size(); ++i) {
        for (Index j = 0; j <= i; ++j) {
          lower.set(i, j, gram(std::max(order[i], order[j]), std::min(order[i], order[j])));
        }
      }
      factorize_cholesky(lower, [&](Index i, const DoubleDouble& pivot) {
        const double diagonal = gram(order[i], order[i]).high;
        if (pivot.high > min_ridge_grid_pivot_ratio * diagonal) {
          smallest = std::min(smallest, pivot.high);
          return true;
        }
        dependent = std::max(dependent, diagonal);
        ++dependent_count;
        return false;
      });
    }
    // Rows that are numerically dependent may still differ in columns of much smaller scale.
    for (const Index j : penalty_.list_active_columns()) {
      const double factor = penalty_.get_column_factor(j);
      if (factor * factor * penalty_.get_columns().squares(j).high <
          1e4 * min_ridge_grid_pivot_ratio * dependent) {
        throw_error<SingularSystem>("column ", j,
                                    " is too small relative to the others to choose lambda for "
                                    "wide data: set standardize, or rescale the columns");
      }
    }
    return make_automatic_grid(
        {penalty_.get_lambda_for_shift(pencil.find_eigenvalue(dependent_count).value_or(smallest)),
         penalty_.get_lambda_for_shift(pencil.get_max_eigenvalue()),
         penalty_.get_lambda_for_shift(dependent), dependent_count == 0},
        penalty_);
  }

  /// Solves and removes the pending lambdas at which `pencil` is accurate.
  void solve_with_pencil(const Pencil& pencil, Sweep<Scalar>& sweep) {
    std::vector<Index> indices;
    std::vector<double> shifts;
    std::vector<TridiagonalFactor> factors;
    std::erase_if(pending_, [&](Index l) {
      const double shift = get_shift(sweep.lambdas(l));
      if (!(pencil.estimate_error_growth(shift) < max_ridge_error_growth)) return false;
      indices.push_back(l);
      shifts.push_back(shift);
      factors.push_back(pencil.factorize(shift));
      return true;
    });
    if (indices.empty()) return;

    PanelMatrix<double> diagonals(size(), std::ssize(indices));
    compute_quadratic_forms(system_.project_out_null_vector(pencil.get_basis()), factors,
                            diagonals);
    const auto record_all = [&](const auto& solutions) {
      for (Index k = 0; k < std::ssize(indices); ++k) {
        const double log_determinant =
            sweep.has_likelihood ? pencil.compute_log_determinant(factors[k], shifts[k]) : 0;
        record_solutions(solutions, diagonals, k, log_determinant, indices[k], sweep);
      }
    };
    const auto solutions = pencil.solve(system_.repeat_targets(std::ssize(indices)), factors);
    if (!pencil.is_preconditioned()) return record_all(solutions);

    // Zᵀ α cancels in an ill-conditioned system, so α gets one step of iterative refinement.
    auto refined = PanelMatrix<DoubleDouble>::from(solutions);
    const PanelMatrix<double> corrections =
        pencil.solve(compute_residuals(refined, shifts), factors);
    for (Index k = 0; k < refined.rows(); ++k) {
      for (Index i = 0; i < size(); ++i) refined.set(k, i, refined(k, i) + corrections(k, i));
    }
    record_all(refined);
  }

  /// y - (Z Zᵀ + shift · I) α for each row α of `solutions`, accumulated in double-double.
  PanelMatrix<double> compute_residuals(const PanelMatrix<DoubleDouble>& solutions,
                                        const std::vector<double>& shifts) {
    PanelMatrix<DoubleDouble> gram = get_extended_system().gram;
    for (Index i = 0; i < size(); ++i) {
      for (Index j = 0; j < i; ++j) gram.set(j, i, gram(i, j));
    }
    PanelMatrix<DoubleDouble> sums = get_extended_system().repeat_targets(std::ssize(shifts));
    add_product(sums, solutions, gram, {{0, sums.rows()}, {0, size()}, {0, size()}, false, true});
    auto residuals = PanelMatrix<double>::zero(sums.rows(), size());
    for (Index k = 0; k < sums.rows(); ++k) {
      const double shift = shifts[k / rows_.target_count()];
      for (Index i = 0; i < size(); ++i) {
        residuals.set(k, i, (sums(k, i) - solutions(k, i) * shift).high);
      }
    }
    return residuals;
  }

  /// The Cholesky factor of the shifted system. Empty if a pivot is not positive.
  template <class Real>
  static std::optional<PanelMatrix<Real>> try_factorize(const DualSystem<Real>& system,
                                                        double shift) {
    PanelMatrix<Real> lower = system.gram;
    for (Index i = 0; i < system.size(); ++i) lower.set(i, i, lower(i, i) + shift);
    bool is_definite = true;
    factorize_cholesky(lower, [&](Index, const Real& pivot) {
      return is_definite = is_definite && to_double(pivot) > 0;
    });
    if (!is_definite) return {};
    return lower;
  }

  /// Solves lambda l from its factor. Returns false if that needs more precision than `Real`.
  template <class Real>
  bool try_solve_with_factor(const DualSystem<Real>& system, const PanelMatrix<Real>& lower,
                             Index l, Sweep<Scalar>& sweep) {
    InverseFactor<Real> inverse(lower, system.get_gram_diagonal());
    const double max_growth =
        is_double_double<Real> ? max_extended_ridge_error_growth : max_ridge_error_growth;
    if (!(inverse.error_growth < max_growth)) return false;
    compute_row_squares(system.project_out_null_vector(std::move(inverse.matrix)),
                        inverse.diagonal);
    PanelMatrix<Real> solutions = system.repeat_targets(1);
    for (Index t = 0; t < solutions.rows(); ++t) {
      Vector<Real> solution = solutions.copy_row(t);
      solve_lower(lower, solution.data(), size());
      solve_upper(lower, solution.data(), size());
      for (Index i = 0; i < size(); ++i) solutions.set(t, i, solution(i));
    }
    const Vector<double> penalties = Vector<double>::Constant(size(), get_shift(sweep.lambdas(l)));
    record_solutions(solutions, inverse.diagonal, 0, compute_log_determinant(lower, penalties), l,
                     sweep);
    return true;
  }

  /// Scores lambda l. Column k of `diagonals` is the diagonal of its P, and group k of the rows of
  /// `solutions` has its α for each target.
  template <class Real, class DiagonalReal>
  void record_solutions(const PanelMatrix<Real>& solutions,
                        const PanelMatrix<DiagonalReal>& diagonals, Index k, double log_determinant,
                        Index l, Sweep<Scalar>& sweep) {
    const double shift = get_shift(sweep.lambdas(l));
    double trace = 0;
    for (Index i = 0; i < size(); ++i) trace += to_double(diagonals(i, k));
    const auto sample_dimension = static_cast<double>(size() - (settings_.fit_intercept ? 1 : 0));
    sweep.degrees_of_freedom(l) = std::max(0.0, sample_dimension - shift * trace);
    sweep.log_determinants(l) = log_determinant - std::log1p(system_.null_eigenvalue / shift);
    auto& queue = std::get<SolutionQueue<Real>>(queues_);
    for (Index t = 0; t < rows_.target_count(); ++t) {
      TargetSweep<Scalar>& target = sweep.targets[t];
      queue.outputs.push_back(target.slopes.col(l).data());
      const Vector<Real>& solution =
          queue.solutions.emplace_back(solutions.copy_row(k * rows_.target_count() + t));
      for (Index i = 0; i < size(); ++i) {
        const double diagonal = settings_.criterion == Criterion::gcv
                                    ? trace / static_cast<double>(size())
                                    : to_double(diagonals(i, k));
        const double error = to_double(solution(i)) / diagonal;
        target.scores(l) += error * error;
        target.objectives(l) += shift * to_double(solution(i)) * system_.targets(i, t);
      }
    }
  }

  template <class Real>
  void write_slopes(const DualSystem<Real>& system) const {
    const auto& [solutions, outputs] = std::get<SolutionQueue<Real>>(queues_);
    if (!solutions.empty()) system.compute_slopes(rows_, penalty_, solutions, outputs);
  }

  const Observations<Scalar>& rows_;
  const SweepSettings& settings_;
  Penalty<Scalar> penalty_;
  DualSystem<double> system_;
  std::optional<DualSystem<DoubleDouble>> extended_system_;
  std::vector<Index> pending_;  // The indices of unsolved lambdas, in descending order of lambda.
  std::tuple<SolutionQueue<double>, SolutionQueue<DoubleDouble>> queues_;
};

}  // namespace regress::detail::ridge
