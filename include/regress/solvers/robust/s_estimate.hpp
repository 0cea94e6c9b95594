#pragma once

// The S-estimate: the coefficients whose residuals have the smallest bisquare M-scale. The search
// is Salibián-Barrera and Yohai's fast-S, with deterministic starts added.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "regress/loss/bisquare_loss.hpp"
#include "regress/solvers/robust/starts.hpp"

namespace regress::detail::robust {

/// The tolerance to which local minima are compared. The scale is stationary at a minimum, so its
/// error is of the order of the square of this.
inline constexpr double search_tolerance = 1e-5;

/// Scales that differ by less than this fraction are tied, and the earlier estimate is kept.
inline constexpr double scale_tie_tolerance = 1e-7;

/// Descends to a local minimum of the scale. Any decrease of Σ χ at a fixed scale decreases the
/// scale, and alternating the two converges quadratically (Dinkelbach's method).
inline Estimate refine_s_estimate(const Problem& problem, Estimate estimate, double tolerance,
                                  RowValues& residuals) {
  constexpr int max_stage_count = 200;
  constexpr int steps_per_stage = 5;
  IrlsSolver solver(std::move(estimate.coefficients));
  const auto update_scale = [&] {
    estimate.scale = solve_m_scale(residuals, get_chi_target(problem),
                                   problem.compute_min_scale(solver.get_coefficients()),
                                   estimate.scale, tolerance);
  };
  problem.compute_residuals(solver.get_coefficients(), residuals);
  update_scale();
  estimate.converged = false;
  for (int stage = 0; stage < max_stage_count && !estimate.converged; ++stage) {
    const Index first_iteration = solver.get_iteration_count();
    const bool is_stationary = solver.minimize(
        make_pass(problem, BisquareLoss{s_tuning_constant * estimate.scale}, residuals),
        problem.make_settings(estimate.scale, tolerance, steps_per_stage));
    if (solver.get_iteration_count() == first_iteration) {
      estimate.converged = is_stationary;
      break;
    }
    update_scale();
  }
  estimate.coefficients = solver.get_coefficients();
  estimate.iteration_count += solver.get_iteration_count();
  return estimate;
}

/// Inserts `estimate` into a list of at most `capacity`, in ascending order of scale, unless one
/// there is tied with it.
inline void insert_if_best(std::vector<Estimate>& best, Estimate estimate, Index capacity) {
  const auto is_tied = [&](const Estimate& other) {
    return std::abs(other.scale - estimate.scale) <= scale_tie_tolerance * other.scale;
  };
  if (std::ranges::any_of(best, is_tied)) return;
  const auto position = std::ranges::upper_bound(best, estimate.scale, {}, &Estimate::scale);
  best.insert(position, std::move(estimate));
  if (std::ssize(best) > capacity) best.pop_back();
}

/// The best elemental fits, each after one reweighted step.
inline std::vector<Estimate> search_elemental_fits(const Problem& sample,
                                                   const Vector<double>& fallback, Random& random) {
  constexpr Index capacity = 5;
  constexpr double step_scale_tolerance = 0.1;  // Newton's last step leaves about its square.
  const double target = get_chi_target(sample);
  ElementalSampler sampler(sample, fallback);
  RowValues residuals = allocate_row_values(sample.row_count());
  std::vector<Estimate> best;
  double scale = 1;
  for (Index count = choose_subset_count(sample.column_count()); count > 0; --count) {
    Vector<double> coefficients = sampler.draw_fit(random);
    sample.compute_residuals(coefficients, residuals);
    // This guess is equivariant, so the approximate scale is too.
    if (best.empty()) scale = compute_median_magnitude(residuals, sample.row_count());
    scale = solve_m_scale(residuals, target, sample.compute_min_scale(coefficients), scale,
                          best.empty() ? robust_tolerance : step_scale_tolerance);
    const Objective<BisquareLoss> objective{&sample, {s_tuning_constant * scale}, residuals.data()};
    IrlsSums sums =
        compute_irls_sums(sample.matrix, objective, coefficients, GramRequest::in_double);
    coefficients -= CurvatureFactor(sums).solve(sums.gradient);
    sample.compute_residuals(coefficients, residuals);
    if (std::ssize(best) == capacity &&
        !(compute_chi_sums(residuals, best.back().scale).value < target)) {
      continue;
    }
    const double new_scale = solve_m_scale(
        residuals, target, sample.compute_min_scale(coefficients), scale, search_tolerance);
    insert_if_best(best, {std::move(coefficients), new_scale}, capacity);
  }
  return best;
}

/// Moves along `direction`, which changes the predictors of few rows by `column`, to the median of
/// those rows, if that decreases Σ χ. Reweighting cannot make this move, since it sees only the
/// rows that the fit is already near.
inline bool try_median_move(const Problem& problem, const Vector<double>& direction,
                            const RowValues& column, Estimate& estimate, RowValues& residuals) {
  constexpr double negligible_entry = 1e-8;  // Entries are about 1, or rounding error.
  std::vector<Index> rows;
  std::vector<double> shifts;
  for (Index i = 0; i < problem.row_count(); ++i) {
    if (!(std::abs(column[i]) > negligible_entry) || std::isnan(residuals[i])) continue;
    rows.push_back(i);
    shifts.push_back(residuals[i] / (column[i] * problem.get_sqrt_weight(i)));
  }
  if (rows.empty()) return false;
  const double shift = select_lower_median(shifts);
  RowValues before = allocate_row_values(std::ssize(rows));
  RowValues after = before;
  for (Index k = 0; k < std::ssize(rows); ++k) {
    before[k] = residuals[rows[k]];
    after[k] = before[k] - shift * column[rows[k]] * problem.get_sqrt_weight(rows[k]);
  }
  constexpr double min_decrease = 0.01;  // A rejected row that becomes fitted gives 1.
  if (!(compute_chi_sums(after, estimate.scale).value <
        compute_chi_sums(before, estimate.scale).value - min_decrease)) {
    return false;
  }
  estimate.coefficients += shift * direction;
  for (Index k = 0; k < std::ssize(rows); ++k) residuals[rows[k]] = after[k];
  return true;
}

/// The columns in which most rows are 0, such as the dummies of a category.
struct SparseColumns {
  std::vector<Index> indices;
  std::function<void(Index column, double* output)> copy_column;
};

/// Tries a median move along each sparse column, and along each direction in which every row is
/// rejected. Returns whether any was made.
inline bool repair_rare_levels(const Problem& problem, const SparseColumns& sparse_columns,
                               Estimate& estimate, RowValues& residuals) {
  if (sparse_columns.indices.empty()) return false;
  const Index size = problem.column_count();
  RowValues column = allocate_row_values(problem.row_count());
  problem.compute_residuals(estimate.coefficients, residuals);
  bool has_moved = false;
  for (const Index j : sparse_columns.indices) {
    sparse_columns.copy_column(j, column.data());
    has_moved |=
        try_median_move(problem, Vector<double>::Unit(size, j), column, estimate, residuals);
  }
  IrlsSolver solver(estimate.coefficients);
  const CurvatureFactor& factor = solver.compute_factor(
      make_pass(problem, BisquareLoss{s_tuning_constant * estimate.scale}, residuals));
  for (Index j = 0; j < size; ++j) {
    if (!is_aliased(factor.lower, j)) continue;
    Vector<double> direction = Vector<double>::Unit(size, j);
    direction.head(j) = -solve_column_coefficients<double>(factor.lower, j, j);
    compute_predictors(problem.matrix, direction, column.data());
    has_moved |= try_median_move(problem, direction, column, estimate, residuals);
  }
  return has_moved;
}

/// Searches a sample of the rows, and refines its best minima on all of them. `residuals` become
/// those of the result.
inline Estimate solve_s_estimate(const Problem& problem, const SparseColumns& sparse_columns,
                                 std::uint64_t seed, RowValues& residuals) {
  constexpr Index finalist_count = 3;
  // The scale of a sample has a relative standard error of about 3%.
  constexpr double max_finalist_ratio = 1.15;
  constexpr int max_repair_count = 10;
  Random random(seed);
  const Index sample_size = std::max<Index>(2000, 20 * problem.column_count());
  const Problem sample =
      problem.copy_rows(draw_stratified_sample(problem.row_count(), sample_size, random));
  const bool is_complete = sample.row_count() == problem.row_count();
  const Problem& full = is_complete ? sample : problem;

  const Vector<double> median_fit = approximate_median_fit(full);
  std::vector<Estimate> starts{{median_fit, 1}};
  for (Vector<double>& fit : compute_central_fits(sample)) starts.push_back({std::move(fit), 1});
  for (Estimate& fit : search_elemental_fits(sample, median_fit, random)) {
    starts.push_back(std::move(fit));
  }
  std::vector<Estimate> finalists;
  RowValues sample_residuals = allocate_row_values(sample.row_count());
  for (Estimate& start : starts) {
    insert_if_best(finalists,
                   refine_s_estimate(sample, std::move(start), search_tolerance, sample_residuals),
                   finalist_count);
  }

  std::vector<Estimate> best;
  const double max_scale = max_finalist_ratio * finalists.front().scale;
  for (Estimate& estimate : finalists) {
    if (estimate.scale > max_scale) break;
    bool needs_refinement = !is_complete;
    for (int count = 0; count < max_repair_count; ++count) {
      if (needs_refinement)
        estimate = refine_s_estimate(full, std::move(estimate), search_tolerance, residuals);
      needs_refinement = repair_rare_levels(full, sparse_columns, estimate, residuals);
      if (!needs_refinement) break;
    }
    insert_if_best(best, std::move(estimate), 1);
  }
  return refine_s_estimate(full, std::move(best.front()), robust_tolerance, residuals);
}

}  // namespace regress::detail::robust
