#pragma once

// The iterate of coordinate descent: coefficients, optimality conditions and duality gap.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>
#include <vector>

#include "regress/kernels/vector_operations.hpp"
#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/lasso/path_cursor.hpp"
#include "regress/solvers/lasso/penalty.hpp"

namespace regress::detail {

/// The columns of Z that coordinate descent works on, indexed by slot, together with the residuals
/// r = y - Zβ in some representation. `GramColumns` and `WorkingSetColumns` model it.
template <class Columns, class Real = typename Columns::Real>
concept CoordinateColumns = requires(Columns& columns, Index slot, const std::vector<Index>& slots,
                                     Real change, const std::vector<Real>& coefficients) {
  { columns.size() } -> std::same_as<Index>;
  { columns.get_column(slot) } -> std::same_as<Index>;  // Its index in Z.
  { columns.get_slot(slot) } -> std::same_as<Index>;    // The inverse of `get_column`.
  { columns.get_squared_norm(slot) } -> std::same_as<Real>;
  { columns.get_rounding_bound(slot) } -> std::same_as<double>;  // On ‖error of zⱼ‖.
  { columns.compute_product(slot, slot) } -> std::same_as<Real>;
  { columns.compute_products(slots, slots) } -> std::same_as<Matrix<Real>>;
  { columns.get_correlation(slot) } -> std::same_as<Real>;  // zⱼᵀr.
  columns.cache_correlations(slots);
  columns.update_residuals(slot, change);
  columns.recompute_residuals(coefficients);
  { columns.compute_residual_squares(coefficients) } -> std::same_as<double>;
};

/// target -= Σ coefficients[slot] · get_values(slot), over the non-zero coefficients.
template <Precision Real, std::invocable<Index> GetValues>
void subtract_support(Real* target, Index size, const std::vector<Real>& coefficients,
                      const GetValues& get_values) {
  std::vector<const Real*> columns;
  std::vector<Real> factors;
  columns.reserve(coefficients.size());
  factors.reserve(coefficients.size());
  for (Index slot = 0; slot < std::ssize(coefficients); ++slot) {
    if (to_double(coefficients[slot]) == 0) continue;
    columns.push_back(get_values(slot));
    factors.push_back(coefficients[slot]);
  }
  const double cost = 8 * static_cast<double>(std::ssize(columns) * size);
  parallel_for_ranges(size, cost, max_lanes, [&](Range rows) {
    std::vector<const Real*> starts = columns;
    for (const Real*& start : starts) start += rows.begin;
    subtract_multiples<Real>(target + rows.begin, factors.data(), starts, rows.size());
  });
}

struct DualityGapCheck {
  double gap = 0;
  bool is_converged = false;
  std::vector<Index> entering;  ///< The zero coefficients that violate the optimality conditions.
};

template <CoordinateColumns Columns>
struct CoordinateState {
  using Real = typename Columns::Real;

  /// The rounding error of a correlation, for each unit of 1 + ‖β‖₁: about ten unit roundoffs.
  static constexpr double unit_rounding = is_double_double<Real> ? 1e-29 : 2e-15;

  Columns columns;
  const ElasticNetPenalty* penalty;
  // The vectors below have one element for each slot.
  std::vector<Index> slots = {};  ///< 0, 1, 2, ...
  std::vector<Real> beta = {};
  std::vector<double> l1 = {};
  std::vector<double> l2 = {};
  /// The support spans the column to within rounding, at no higher penalty.
  std::vector<bool> is_redundant = {};

  void set_lambda(double lambda) {
    const Index size = columns.size();
    while (std::ssize(slots) < size) slots.push_back(std::ssize(slots));
    beta.resize(size);
    l1.resize(size);
    l2.resize(size);
    is_redundant.assign(size, false);
    for (Index j = 0; j < size; ++j) {
      l1[j] = penalty->get_l1(columns.get_column(j), lambda);
      l2[j] = penalty->get_l2(columns.get_column(j), lambda);
    }
  }

  [[nodiscard]] bool is_in_support(Index j) const { return to_double(beta[j]) != 0; }
  [[nodiscard]] Index count_support() const {
    return std::ranges::count_if(slots, [&](Index j) { return is_in_support(j); });
  }

  /// The derivative of the ℓ₁ penalty at a non-zero βⱼ.
  [[nodiscard]] double get_l1_gradient(Index j) const {
    return std::copysign(l1[j], to_double(beta[j]));
  }

  /// The negative gradient of the smooth part of the objective.
  [[nodiscard]] Real get_negative_gradient(Index j) const {
    return columns.get_correlation(j) - beta[j] * l2[j];
  }

  /// A bound on the rounding error of a correlation.
  [[nodiscard]] double estimate_rounding() const {
    double norm = 1;
    for (const Real& value : beta) norm += std::abs(to_double(value));
    return unit_rounding * norm;
  }

  /// Discards the rounding error that incremental updates have accumulated.
  void recompute_residuals() { columns.recompute_residuals(beta); }

  /// Minimizes over βⱼ alone, by soft thresholding.
  void update_coordinate(Index j) {
    const Real partial = columns.get_correlation(j) + columns.get_squared_norm(j) * beta[j];
    const Real shrunk = partial - std::copysign(l1[j], to_double(partial));
    const bool is_active = penalty->get_descent_rate(to_double(partial)) > l1[j];
    const Real next = is_active ? shrunk / (columns.get_squared_norm(j) + l2[j]) : Real{};
    if (next != beta[j]) columns.update_residuals(j, next - beta[j]);
    beta[j] = next;
  }

  /// The gap is to the better of two dual points: r, which is feasible under an ℓ₂ penalty, and r
  /// scaled down until no gradient exceeds its l1. Both gaps are sums of terms that vanish at the
  /// optimum, so nothing cancels. A violation within the rounding error counts as zero.
  [[nodiscard]] DualityGapCheck check_duality_gap(const DualityGapCriterion& criterion) {
    columns.cache_correlations(slots);
    const double rounding = estimate_rounding();
    double squares = columns.compute_residual_squares(beta) + rounding;
    double l1_total = 0;
    double scale = 1;
    double slack = 0;  // βᵀ times the gradient of the objective.
    double l2_gap = 0;
    DualityGapCheck check;
    for (Index j = 0; j < columns.size(); ++j) {
      const double value = to_double(beta[j]);
      const Real negative_gradient = get_negative_gradient(j);
      const double rate = penalty->get_descent_rate(to_double(negative_gradient));
      // The rate at which the objective falls as |βⱼ| grows.
      const double violation = value == 0 ? rate - l1[j]
                                          : to_double(negative_gradient - get_l1_gradient(j)) *
                                                std::copysign(1.0, value);
      squares += l2[j] * value * value;
      l1_total += l1[j] * std::abs(value);
      if (is_redundant[j] || (value == 0 ? violation : std::abs(violation)) <= rounding) continue;
      if (value == 0) check.entering.push_back(j);
      if (rate > l1[j]) scale = std::min(scale, l1[j] / rate);
      slack -= std::abs(value) * violation;
      l2_gap += violation * violation / (2 * l2[j]);
    }
    const double scaled_gap = (1 - scale) * ((1 - scale) * squares / 2 + l1_total) + scale * slack;
    const double objective = squares / 2 + l1_total;
    check.gap = std::max(0.0, std::min(scaled_gap, l2_gap)) + rounding;
    check.is_converged = scaled_gap <= criterion.tolerance * objective ||
                         l2_gap <= criterion.get_l2_tolerance() * objective;
    return check;
  }

  [[nodiscard]] LassoSolution make_solution(double lambda, double gap, Index sweep_count) const {
    LassoSolution solution{.lambda = lambda, .duality_gap = gap, .iteration_count = sweep_count};
    for (Index j = 0; j < columns.size(); ++j) {
      if (!is_in_support(j)) continue;
      solution.support.push_back(columns.get_column(j));
      solution.values.emplace_back(beta[j]);
    }
    return solution;
  }
};

}  // namespace regress::detail
