#pragma once

// The elastic net through its dual, for a support with far more columns than there are rows. The n
// residuals θ minimize the smooth, convex ½‖θ - y‖² + Σ (|zⱼᵀθ| - l1ⱼ)₊² / 2 l2ⱼ. The coefficients
// follow by soft thresholding, and the duality gap is ½‖y - Zβ - θ‖².

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "regress/data/design_matrix.hpp"
#include "regress/kernels/matrix/gram.hpp"
#include "regress/kernels/matrix/pack.hpp"
#include "regress/linalg/cholesky.hpp"
#include "regress/solvers/lasso/path_cursor.hpp"
#include "regress/solvers/lasso/penalty.hpp"

namespace regress::detail {

/// Semismooth Newton iteration with a line search. The penalty must have an ℓ₂ term.
template <DesignMatrix Design>
class DualNewtonSolver {
 public:
  DualNewtonSolver(const Design& design, const Vector<double>& target,
                   const ElasticNetPenalty& penalty, const DualityGapCriterion& criterion,
                   const LassoSolution& start)
      : design_(&design),
        target_(&target),
        penalty_(&penalty),
        criterion_(criterion),
        curvature_(PanelMatrix<double>::zero(design.row_count(), design.row_count())),
        is_in_curvature_(design.column_count()),
        min_lambda_(min_strength / penalty.compute_strengths(1).maxCoeff()) {
    Vector<double> theta = compute_residuals(start);
    Vector<double> correlations = multiply_transposed(design, theta);
    previous_ = current_ = {start.lambda, std::move(theta), std::move(correlations)};
  }

  /// Zᵀθ.
  [[nodiscard]] const Vector<double>& get_correlations() const { return current_.correlations; }

  /// Starts from the last solution. Throws `NotConverged`.
  [[nodiscard]] LassoSolution solve(double requested_lambda) {
    const double lambda = std::max(requested_lambda, min_lambda_);
    extrapolate(lambda);
    for (Index step = 0; step <= std::min(criterion_.max_iterations, max_step_count); ++step) {
      LassoSolution solution{.lambda = requested_lambda, .iteration_count = step + 1};
      double penalty_value = 0;
      for (Index j = 0; j < design_->column_count(); ++j) {
        const double value = compute_coefficient(j, current_.correlations(j));
        if (value == 0) continue;
        solution.support.push_back(j);
        solution.values.emplace_back(value);
        penalty_value += penalty_->get_l1(j, lambda) * std::abs(value) +
                         penalty_->get_l2(j, lambda) * value * value / 2;
      }
      Vector<double> direction = compute_residuals(solution);
      const double objective = direction.squaredNorm() / 2 + penalty_value;
      direction -= current_.theta;
      solution.duality_gap = direction.squaredNorm() / 2;
      if (solution.duality_gap <=
          criterion_.get_l2_tolerance() * objective + min_strength * min_strength) {
        solution.duality_gap += (1 - requested_lambda / lambda) * penalty_value;
        return solution;
      }
      update_curvature(solution.support);
      apply_inverse_hessian(direction);
      search_line(direction);
    }
    criterion_.throw_not_converged(requested_lambda);
  }

 private:
  /// The dual is undefined without a penalty. One of this strength changes the fit only by rounding
  /// error, so it replaces any weaker one and gives the limit of the path.
  static constexpr double min_strength = 1e-14;

  /// Newton's method needs a few steps. This many mean that rounding error prevents convergence.
  static constexpr Index max_step_count = 200;

  struct DualPoint {
    double lambda = 0;
    Vector<double> theta;
    Vector<double> correlations;
  };

  /// y - Zβ.
  [[nodiscard]] Vector<double> compute_residuals(const LassoSolution& solution) const {
    Vector<double> coefficients = Vector<double>::Zero(design_->column_count());
    for (std::size_t k = 0; k < solution.support.size(); ++k) {
      coefficients(solution.support[k]) = solution.values[k].high;
    }
    return *target_ - design_->multiply(coefficients);
  }

  /// Extrapolates linearly from the last two solutions, which predicts most of the new support.
  /// Near the end of the path θ is proportional to lambda, and scaling also shrinks its rounding
  /// error.
  void extrapolate(double lambda) {
    const double spacing = previous_.lambda - current_.lambda;
    const double fraction = spacing > 0 ? std::min(1.0, (current_.lambda - lambda) / spacing) : 0;
    const DualPoint older = std::exchange(previous_, current_);
    if (lambda < current_.lambda / 10 && current_.lambda < 1e10 * min_lambda_) {
      current_.theta *= lambda / current_.lambda;
      current_.correlations *= lambda / current_.lambda;
    } else {
      current_.theta += fraction * (current_.theta - older.theta);
      current_.correlations += fraction * (current_.correlations - older.correlations);
    }
    current_.lambda = lambda;
  }

  [[nodiscard]] double compute_coefficient(Index j, double correlation) const {
    const double lambda = current_.lambda;
    const double excess = penalty_->get_descent_rate(correlation) - penalty_->get_l1(j, lambda);
    return excess > 0 ? std::copysign(excess, correlation) / penalty_->get_l2(j, lambda) : 0;
  }

  /// Sets `curvature_` to Σ zⱼzⱼᵀ / l2ⱼ over `support`, at a lambda of 1.
  void update_curvature(const std::vector<Index>& support) {
    std::vector<bool> is_in_support(is_in_curvature_.size());
    for (const Index j : support) is_in_support[j] = true;
    for (const bool is_added : {true, false}) {
      std::vector<Index> changed;
      for (Index j = 0; j < design_->column_count(); ++j) {
        if (is_in_support[j] == is_added && is_in_curvature_[j] != is_added) changed.push_back(j);
      }
      if (!changed.empty()) add_outer_products(changed, is_added ? 1 : -1);
    }
    is_in_curvature_ = std::move(is_in_support);
  }

  void add_outer_products(const std::vector<Index>& columns, double sign) {
    const Index row_count = design_->row_count();
    const auto fill = [&](Range range, PanelMatrix<double>& block) {
      Matrix<double> values(row_count, range.size());
      for (Index k = 0; k < range.size(); ++k) {
        const Index j = columns[range.begin + k];
        design_->copy_column(j, &values(0, k));
        values.col(k) *= 1 / std::sqrt(penalty_->get_l2(j, 1));
      }
      pack_panels(make_view(values), block);
    };
    const PanelMatrix<double> sums = compute_gram<double>(row_count, std::ssize(columns), fill);
    for (Index i = 0; i < row_count; ++i) {
      for (Index k = 0; k <= i; ++k) curvature_.set(i, k, curvature_(i, k) + sign * sums(i, k));
    }
  }

  /// The Hessian is I + curvature / λ.
  void apply_inverse_hessian(Vector<double>& x) const {
    const double lambda = current_.lambda;
    PanelMatrix<double> lower = curvature_;
    for (Index i = 0; i < x.size(); ++i) lower.set(i, i, lower(i, i) + lambda);
    factorize_cholesky(lower, [&](Index, double pivot) { return pivot > lambda / 2; });
    x *= lambda;
    solve_lower(lower, x.data(), x.size());
    solve_upper(lower, x.data(), x.size());
  }

  /// Takes the full step, or shortens it by safeguarded secant steps on the directional derivative.
  void search_line(const Vector<double>& direction) {
    const Vector<double> changes = multiply_transposed(*design_, direction);
    const auto compute_slope = [&](double length) {
      double slope = direction.dot(current_.theta - *target_) + length * direction.squaredNorm();
      for (Index j = 0; j < changes.size(); ++j) {
        slope +=
            changes(j) * compute_coefficient(j, current_.correlations(j) + length * changes(j));
      }
      return slope;
    };
    const double initial_slope = compute_slope(0);
    double length = 1;
    for (int trial = 0; trial < 40 && initial_slope < 0; ++trial) {
      const double slope = compute_slope(length);
      if (slope <= -1e-3 * initial_slope) break;
      length *= std::clamp(initial_slope / (initial_slope - slope), 0.1, 0.9);
    }
    current_.theta += length * direction;
    current_.correlations += length * changes;
  }

  const Design* design_;
  const Vector<double>* target_;
  const ElasticNetPenalty* penalty_;
  DualityGapCriterion criterion_;
  DualPoint current_;
  DualPoint previous_;
  PanelMatrix<double> curvature_;
  std::vector<bool> is_in_curvature_;
  double min_lambda_;
};

}  // namespace regress::detail
