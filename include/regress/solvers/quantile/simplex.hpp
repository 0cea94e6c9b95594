#pragma once

// The simplex method of Barrodale and Roberts, whose line search passes many vertices at once.

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "regress/kernels/random.hpp"
#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/quantile/subproblem.hpp"

namespace regress::detail::quantile {

/// A fit that interpolates one row for each term.
struct Vertex {
  std::vector<Index> basis;  ///< The interpolated rows.
  Matrix<double> inverse;    ///< The inverse of the matrix of those rows.
  Vector<double> coefficients = {};
  /// The largest error bound of a basis row's multiplier, relative to the row's weight.
  double multiplier_error = 0;
};

/// Starts at any β, with an artificial basis that fixes each coefficient. The first pivots replace
/// it by rows.
///
/// Ties cannot cause cycling: each update of a residual adds a random term of the size of its
/// rounding error, so every step has positive length. The vertex is therefore optimal for a target
/// that differs from the given one by rounding error.
class Simplex {
 public:
  Simplex(Subproblem problem, const Vector<double>& initial_coefficients)
      : problem_(std::move(problem)),
        magnitudes_(problem_.terms.cwiseAbs()),
        row_norms_(Vector<double>::Zero(problem_.row_count())),
        residuals_(problem_.target),
        free_weights_(problem_.weights),
        transposed_basis_(Matrix<double>::Identity(problem_.term_count(), problem_.term_count())),
        vertex_{std::vector<Index>(problem_.term_count(), artificial), transposed_basis_} {
    for (const auto& column : magnitudes_.colwise()) row_norms_ = row_norms_.cwiseMax(column);
    subtract_product(residuals_, problem_.terms, initial_coefficients);
    const double magnitude = estimate_typical_magnitude(residuals_);
    for (double& residual : residuals_) {
      if (residual == 0) residual = draw_rounding_error() * (magnitude > 0 ? magnitude : 1);
    }
  }

  /// The optimal vertex. Returns nothing if the problem is unbounded or its rank is deficient.
  std::optional<Vertex> solve(Index max_pivot_count, Index& pivot_count) {
    for (Index pivot = 0; pivot < max_pivot_count; ++pivot, ++pivot_count) {
      std::optional<Edge> edge = choose_edge();
      if (!edge && verify_residuals()) return std::move(vertex_);
      if (!edge) continue;
      if (follow_edge(*edge)) continue;
      // An edge on which the objective is constant may end in the opposite direction.
      edge->sign = -edge->sign;
      if (edge->descent_rate > 0 || !follow_edge(*edge)) return {};
    }
    throw_error<NotConverged>("quantile ", problem_.loss.quantile,
                              ": the simplex method did not converge in ", max_pivot_count,
                              " pivots");
  }

 private:
  static constexpr Index artificial = -1;

  /// The direction that changes the fitted value of one basis row by `sign`, and of no other.
  struct Edge {
    Index position;  ///< In the basis.
    double sign;
    double descent_rate;  ///< The decrease of the objective per unit step, less its error bound.
  };

  /// The step at which the residual of a row changes sign.
  struct Breakpoint {
    double step;
    Index row;
  };

  double draw_rounding_error() { return (random_.next_uniform() - 0.5) * epsilon<double>; }

  /// Bounds on the errors of A x, where x is a refined solution of a system in the basis matrix B.
  /// Skeel's bound |A| |B⁻¹| |B| |x| does not depend on the scales of the rows or the columns.
  [[nodiscard]] Vector<double> bound_product_errors(const Vector<double>& x) const {
    Vector<double> errors = Vector<double>::Zero(x.size());
    for (Index k = 0; k < x.size(); ++k) {
      errors +=
          vertex_.inverse.col(k).cwiseAbs() * transposed_basis_.col(k).cwiseAbs().dot(x.cwiseAbs());
    }
    Vector<double> bounds = min_simplex_product_fraction * x.lpNorm<Eigen::Infinity>() * row_norms_;
    subtract_product(bounds, magnitudes_, -simplex_product_rounding * errors);
    return bounds;
  }

  /// Solves for the coefficients, and returns whether their residuals have the signs of the updated
  /// ones, which a long step past an outlier can corrupt. If not, they replace them.
  bool verify_residuals() {
    vertex_.coefficients.setZero(problem_.term_count());
    for (int pass = 0; pass < 2; ++pass) {  // The second is iterative refinement.
      Vector<double> excess = compute_column_products(transposed_basis_, vertex_.coefficients);
      for (Index k = 0; const Index row : vertex_.basis) excess(k++) -= problem_.target(row);
      subtract_product(vertex_.coefficients, vertex_.inverse, excess);
    }
    Vector<double> residuals = problem_.target;
    subtract_product(residuals, problem_.terms, vertex_.coefficients);
    const Vector<double> bounds = bound_product_errors(vertex_.coefficients);
    bool has_same_signs = true;
    for (Index i = 0; i < residuals.size(); ++i) {
      if (free_weights_(i) > 0 && std::abs(residuals(i)) > bounds(i)) {
        has_same_signs &= (residuals(i) < 0) == (residuals_(i) < 0);
        residuals_(i) = residuals(i);
      }
    }
    return has_same_signs;
  }

  /// The steepest edge, or nothing at the optimum. Artificial positions take priority.
  std::optional<Edge> choose_edge() {
    const Vector<double> scores = free_weights_.cwiseProduct(
        residuals_.unaryExpr([&](double r) { return problem_.loss.compute_gradient(r); }));
    const Vector<double> gradient =
        compute_column_products(problem_.terms, scores) + problem_.omitted_gradient;
    const Vector<double> gradient_bounds = compute_column_products(magnitudes_, scores.cwiseAbs()) +
                                           problem_.omitted_gradient.cwiseAbs();
    // One step of iterative refinement removes the error that updates leave in the inverse.
    Vector<double> multipliers = compute_column_products(vertex_.inverse, gradient);
    Vector<double> remainder = gradient;
    subtract_product(remainder, transposed_basis_, multipliers);
    multipliers += compute_column_products(vertex_.inverse, remainder);

    std::optional<Edge> best;
    std::pair best_priority(false, 0.0);
    vertex_.multiplier_error = 0;
    for (Index k = 0; k < multipliers.size(); ++k) {
      const Index row = vertex_.basis[k];
      const double weight = row == artificial ? 0 : problem_.weights(row);
      const double sign = std::copysign(1.0, multipliers(k));
      const double error =
          simplex_multiplier_rounding * vertex_.inverse.col(k).cwiseAbs().dot(gradient_bounds);
      if (weight > 0) vertex_.multiplier_error = std::max(vertex_.multiplier_error, error / weight);
      const double descent_rate =
          std::abs(multipliers(k)) - weight * problem_.loss.compute_value(-sign) - error;
      if (row != artificial && descent_rate <= 0) continue;
      const std::pair priority(row == artificial, descent_rate / vertex_.inverse.col(k).norm());
      if (!best || priority > best_priority) {
        best = Edge{k, sign, descent_rate};
        best_priority = priority;
      }
    }
    return best;
  }

  /// Moves to the minimum along `edge`, and pivots. Returns false if there is no minimum.
  bool follow_edge(const Edge& edge) {
    Vector<double> direction = vertex_.inverse.col(edge.position);
    Vector<double> excess = compute_column_products(transposed_basis_, direction);
    excess(edge.position) -= 1;
    subtract_product(direction, vertex_.inverse, excess);
    vertex_.inverse.col(edge.position) = direction;

    Vector<double> rates = Vector<double>::Zero(problem_.row_count());  // Of the fitted values.
    subtract_product(rates, problem_.terms, -edge.sign * direction);
    const Vector<double> min_rates = bound_product_errors(direction);
    breakpoints_.resize(rates.size());
    Index count = 0;
    for (Index i = 0; i < rates.size(); ++i) {
      if (free_weights_(i) == 0 || std::abs(rates(i)) <= min_rates(i)) continue;
      breakpoints_[count] = {residuals_(i) / rates(i), i};
      count += (residuals_(i) < 0) == (rates(i) < 0) ? 1 : 0;
    }
    breakpoints_.resize(count);

    // Each breakpoint raises the slope of the objective by w |rate|.
    std::ranges::make_heap(breakpoints_, std::greater{}, &Breakpoint::step);
    for (double descent_rate = edge.descent_rate; !breakpoints_.empty(); breakpoints_.pop_back()) {
      std::ranges::pop_heap(breakpoints_, std::greater{}, &Breakpoint::step);
      const auto [step, row] = breakpoints_.back();
      descent_rate -= problem_.weights(row) * std::abs(rates(row));
      if (descent_rate > 0) continue;
      for (Index i = 0; i < rates.size(); ++i) {
        const double change = step * rates(i);
        residuals_(i) = (residuals_(i) - change) + change * draw_rounding_error();
      }
      replace_basis_row(edge.position, row, -edge.sign * step);
      return true;
    }
    return false;
  }

  void replace_basis_row(Index position, Index entering_row, double leaving_residual) {
    if (const Index leaving_row = vertex_.basis[position]; leaving_row != artificial) {
      free_weights_(leaving_row) = problem_.weights(leaving_row);
      residuals_(leaving_row) = leaving_residual;
    }
    vertex_.basis[position] = entering_row;
    free_weights_(entering_row) = 0;
    const Vector<double> terms = problem_.terms.row(entering_row);
    transposed_basis_.col(position) = terms;

    Matrix<double>& inverse = vertex_.inverse;
    const Vector<double> factors = compute_column_products(inverse, terms);
    inverse.col(position) /= factors(position);
    for (Index k = 0; k < inverse.cols(); ++k) {
      if (k == position) continue;
      subtract_multiple(&inverse(0, k), factors(k), &inverse(0, position), inverse.rows());
    }
  }

  Subproblem problem_;
  Matrix<double> magnitudes_;    // |A|, for error bounds.
  Vector<double> row_norms_;     // In the maximum norm.
  Vector<double> residuals_;     // Those of basis rows are not read.
  Vector<double> free_weights_;  // Zero for a basis row.
  Matrix<double> transposed_basis_;
  Vertex vertex_;
  std::vector<Breakpoint> breakpoints_;
  Random random_{0};
};

}  // namespace regress::detail::quantile
