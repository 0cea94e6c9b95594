#pragma once

// Leave-one-out errors of the primal solver. A row is scored by r / (1 - h) in double. If 1 - h
// cancels, the same formula is repeated in double-double, and if it cancels again, the model is
// refitted without the row.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "regress/solvers/ridge/primal/cholesky.hpp"
#include "regress/solvers/ridge/primal/leverage_pass.hpp"

namespace regress::detail::ridge {

template <FloatOrDouble Scalar>
class LeaveOneOutScorer {
 public:
  /// `system.rows` must not be null, unless nothing is scored.
  explicit LeaveOneOutScorer(const PrimalSystem<Scalar>& system) : system_(system) {}

  /// Σ w e² for each target.
  Vector<double> compute_scores(const CholeskySolution& solution) {
    // The error of a substitution grows as the square root of `error_growth`.
    const bool in_double = 3 * std::sqrt(solution.error_growth) < max_ridge_error_growth;
    const LeaveOneOutScores result = in_double ? run_pass<double>(solution, get_rows())
                                               : run_pass<DoubleDouble>(solution, get_rows());
    Vector<double> scores = result.scores.transpose();
    const std::vector<Index>& skipped_rows = result.skipped_rows.front();
    if (is_interpolant(solution)) {
      for (const Index row : skipped_rows) scores += score_interpolated_row(row, solution);
    } else if (in_double) {
      add_skipped_rows(skipped_rows, solution.lambda, scores);
    } else {
      for (const Index row : skipped_rows) scores += score_by_refit(row, solution.lambda);
    }
    return scores;
  }

  /// Adds to `scores` the rows that a pass in double skipped.
  void add_skipped_rows(const std::vector<Index>& indices, double lambda, Vector<double>& scores) {
    if (indices.empty()) return;
    if (!extended_) extended_ = system_.recompute_extended(get_rows());
    Matrix<Scalar> X(indices.size(), get_rows().feature_count());
    Matrix<Scalar> y(indices.size(), get_rows().target_count());
    Vector<Scalar> weights(indices.size());
    for (Index k = 0; k < X.rows(); ++k) {
      X.row(k) = get_rows().X.as_eigen().row(indices[k]);
      y.row(k) = get_rows().y.as_eigen().row(indices[k]);
      weights(k) = static_cast<Scalar>(get_rows().get_weight(indices[k]));
    }
    const LeaveOneOutScores result =
        run_pass<DoubleDouble>({*extended_, extended_->factorize(lambda), lambda},
                               {make_view(X), make_view(y), make_view(weights)});
    for (Index t = 0; t < scores.size(); ++t) {
      const Index column = X.cols() + t;
      const double ratio =
          system_.gram.columns.scales(column) / extended_->gram.columns.scales(column);
      scores(t) += result.scores(0, t) * ratio * ratio;
    }
    for (const Index k : result.skipped_rows.front()) scores += score_by_refit(indices[k], lambda);
  }

 private:
  [[nodiscard]] const Observations<Scalar>& get_rows() const { return *system_.rows; }

  /// One pass with the leverages ‖L⁻¹ z‖².
  template <Precision Real>
  [[nodiscard]] LeaveOneOutScores run_pass(const CholeskySolution& solution,
                                           const Observations<Scalar>& rows) const {
    // The Gram matrix is in double only up to `max_error_growth`. Above that, the substitution is
    // the only step in double.
    const double growth = solution.error_growth;
    const double error =
        is_double_double<Real>
            ? std::min(1e-13, extended_epsilon * growth)
            : epsilon<double> * std::max(std::sqrt(growth), std::min(growth, max_error_growth));
    ModelBatch<Real> models{&solution.factorization.columns, system_.penalty.has_intercept()};
    models.min_complements = {compute_min_complement(error)};
    for (const Vector<DoubleDouble>& slopes : solution.slopes) {
      models.slopes.push_back(PanelMatrix<Real>::from(slopes.transpose().cast<Real>()));
    }
    const auto lower =
        copy_lower_triangle<Real>(solution.factorization.lower, rows.feature_count());
    return run_leverage_pass(models, rows, [&](const auto& block, auto& solved, auto& leverages) {
      for (Index row = 0; row < block.rows(); row += panel_height) {
        std::copy_n(block.get_address(row, 0), pad_to_panel(solved.cols()) * block.column_stride,
                    solved.get_address(row, 0));
      }
      solve_lower_rows(solved, lower, {0, solved.rows()});
      compute_row_squares(solved, leverages);
    });
  }

  /// w e² at `row` for each target, from a fit in which its weight is 0.
  [[nodiscard]] Vector<double> score_by_refit(Index row, double lambda) const {
    const Observations<Scalar>& rows = get_rows();
    const ColumnStatistics<DoubleDouble>& columns = system_.gram.columns;
    Vector<Scalar> weights(rows.row_count());
    for (Index i = 0; i < rows.row_count(); ++i) {
      weights(i) = i == row ? 0 : static_cast<Scalar>(rows.get_weight(i));
    }
    const Observations<Scalar> other_rows{rows.X, rows.y, make_view(weights)};
    std::vector<AffineFunction> functions;
    if (weights.maxCoeff() == 0) {
      const Vector<double> zeros = Vector<double>::Zero(rows.feature_count());
      functions.resize(rows.target_count(), {{}, zeros, zeros, {}});
    } else if (lambda == 0) {
      for (const auto& fit : solve_least_squares(other_rows, system_.penalty.has_intercept())) {
        functions.push_back(fit.function);
      }
    } else {
      const auto factor = system_.recompute_extended(other_rows).factorize(lambda);
      for (Index t = 0; t < rows.target_count(); ++t) {
        functions.push_back(
            make_linear_fit<double>(factor.columns, solve_slopes(factor, t), t).function);
      }
    }

    Vector<double> scores(rows.target_count());
    for (Index t = 0; t < rows.target_count(); ++t) {
      for_each_affine_value(
          functions[t], rows.X, {row, row + 1}, [&](Index, double high, double low) {
            const double error =
                ((rows.y(row, t) - high) - low) * columns.scales(columns.feature_count + t);
            scores(t) = rows.get_weight(row) * columns.weight_scale * error * error;
          });
    }
    return scores;
  }

  /// Whether `solution` is least squares with as many parameters as rows. Graded weights are
  /// excluded, because they invalidate the absolute threshold in `score_interpolated_row`.
  [[nodiscard]] bool is_interpolant(const CholeskySolution& solution) const {
    const auto dimension = static_cast<double>(system_.penalty.get_sample_dimension());
    return solution.lambda == 0 && solution.degrees_of_freedom.high == dimension &&
           !is_graded<double>(system_.gram.columns.weights);
  }

  /// The result of `score_by_refit` for an interpolant, in O(p²). With u = L⁻¹ z, the fits through
  /// the other rows are β - e L⁻ᵀ u, and least squares selects the e that zeroes the last slope
  /// that depends on e.
  [[nodiscard]] Vector<double> score_interpolated_row(Index row,
                                                      const CholeskySolution& solution) const {
    const ColumnStatistics<DoubleDouble>& columns = solution.factorization.columns;
    const PanelMatrix<DoubleDouble>& lower = solution.factorization.lower;
    const DoubleDouble sqrt_weight =
        square_root(DoubleDouble(get_rows().get_weight(row) * columns.weight_scale));
    Vector<DoubleDouble> u(columns.feature_count);
    for (Index j = 0; j < u.size(); ++j) {
      u(j) = (get_rows().X(row, j) * columns.scales(j) - columns.means(j)) * sqrt_weight;
    }
    solve_lower(lower, u.data(), u.size());
    Index last = u.size() - 1;
    while (last > 0 && std::abs(u(last).high) < 1e-14) --last;  // ‖u‖ is about 1.
    Vector<double> scores(columns.target_count());
    for (Index t = 0; t < scores.size(); ++t) {
      const double error = (solution.slopes[t](last) * lower(last, last) / u(last)).high;
      scores(t) = error * error;
    }
    return scores;
  }

  const PrimalSystem<Scalar>& system_;
  std::optional<PrimalSystem<Scalar>> extended_;
};

}  // namespace regress::detail::ridge
