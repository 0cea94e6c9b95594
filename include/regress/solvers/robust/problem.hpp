#pragma once

// A regression problem in robustly standardized units, and its objectives.

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "regress/kernels/memory.hpp"
#include "regress/kernels/random.hpp"
#include "regress/solvers/irls.hpp"

namespace regress::detail::robust {

/// One value for each row, and zeros up to a multiple of `max_lanes`.
using RowValues = UninitializedVector<double>;

inline RowValues allocate_row_values(Index row_count) {
  RowValues values(pad_to_panel(row_count));
  if (!values.empty()) std::fill_n(values.end() - panel_height, panel_height, 0.0);
  return values;
}

/// The residual of a row is r = √w (target - z·β). The columns and the target are centered on their
/// medians, and their median deviations and the median weight are about 1.
struct Problem {
  RowBlocks matrix;  ///< Of full rank, with the intercept first.
  RowValues target;
  RowValues sqrt_weights;  ///< Empty if every weight is 1.
  /// Bounds on the rounding error of a typical row: in each column, and in the target.
  Vector<double> column_rounding;
  double target_rounding = 0;
  std::unique_ptr<PanelMatrix<double>> storage = {};  ///< Of `matrix`, if the problem owns it.

  [[nodiscard]] Index row_count() const { return matrix.row_count; }
  [[nodiscard]] Index column_count() const { return matrix.column_count; }
  [[nodiscard]] double get_sqrt_weight(Index row) const {
    return sqrt_weights.empty() ? 1 : sqrt_weights[row];
  }

  /// The rounding error of a typical residual. It is the lower bound of every scale, and a scale at
  /// that bound means an exact fit.
  [[nodiscard]] double compute_min_scale(const Vector<double>& coefficients) const {
    return target_rounding + column_rounding.dot(coefficients.cwiseAbs());
  }

  [[nodiscard]] bool is_exact_fit(const Vector<double>& coefficients, double scale) const {
    // The bound moves slightly with the coefficients after the scale was set to it.
    return scale <= 1.01 * compute_min_scale(coefficients);
  }

  /// The IRLS settings for a root-mean-square step of `tolerance` · `scale`.
  [[nodiscard]] IrlsSettings make_settings(double scale, double tolerance,
                                           int max_iteration_count = 1000) const {
    return {.tolerance = tolerance * scale * std::sqrt(static_cast<double>(row_count())),
            .max_iteration_count = max_iteration_count,
            .secant_count = 6};
  }

  void compute_residuals(const Vector<double>& coefficients, RowValues& residuals) const {
    compute_predictors(matrix, coefficients, residuals.data());
    auto values = Vector<double>::Map(residuals.data(), row_count());
    values = Vector<double>::Map(target.data(), row_count()) - values;
    if (!sqrt_weights.empty())
      values.array() *= Vector<double>::Map(sqrt_weights.data(), row_count()).array();
  }

  /// A problem that owns a copy of `rows`.
  [[nodiscard]] Problem copy_rows(std::span<const Index> rows) const {
    const Index count = std::ssize(rows);
    auto stored =
        std::make_unique<PanelMatrix<double>>(PanelMatrix<double>::zero(count, column_count()));
    Problem subset{make_row_blocks(*stored), allocate_row_values(count),
                   allocate_row_values(sqrt_weights.empty() ? 0 : count), column_rounding,
                   target_rounding};
    PanelMatrix<double> panel(panel_height, column_count());
    Index loaded_row = -1;
    for (Index k = 0; k < count; ++k) {
      const Index first = rows[k] / panel_height * panel_height;
      if (first != loaded_row)
        matrix.load_rows({first, std::min(first + panel_height, row_count())}, panel);
      loaded_row = first;
      for (Index j = 0; j < column_count(); ++j) stored->set(k, j, panel(rows[k] - first, j));
      subset.target[k] = target[rows[k]];
      if (!sqrt_weights.empty()) subset.sqrt_weights[k] = sqrt_weights[rows[k]];
    }
    subset.storage = std::move(stored);
    return subset;
  }
};

/// Σ ρ(r) as a `RowLoss`. It records the residuals.
template <RobustLoss LossFunction>
struct Objective {
  const Problem* problem;
  LossFunction loss;
  double* residuals;

  double evaluate_rows(Range rows, const double* predictors, double* gradients,
                       double* curvatures) const {
    return dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Number = Pack<Lanes>;
      const LossFunction local_loss = loss;
      const double* target = problem->target.data() + rows.begin;
      const double* sqrt_weights =
          problem->sqrt_weights.empty() ? nullptr : problem->sqrt_weights.data() + rows.begin;
      double* output = residuals + rows.begin;
      Number total{};
      for (Index i = 0; i < rows.size(); i += Lanes) {
        const Number sqrt_weight =
            sqrt_weights == nullptr ? Number::broadcast(1) : Number::load(sqrt_weights + i);
        const Number residual =
            sqrt_weight * (Number::load(target + i) - Number::load(predictors + i));
        const LossTerms<Lanes> terms = local_loss.evaluate(residual);
        residual.store(output + i);
        total += terms.value;
        (-sqrt_weight * terms.gradient).store(gradients + i);
        (sqrt_weight * sqrt_weight * terms.weight).store(curvatures + i);
      }
      return total.sum();
    });
  }
};

template <RobustLoss LossFunction>
IrlsPass make_pass(const Problem& problem, LossFunction loss, RowValues& residuals) {
  return make_irls_pass(problem.matrix, Objective<LossFunction>{&problem, loss, residuals.data()});
}

/// Coefficients, and the scale of their residuals.
struct Estimate {
  Vector<double> coefficients;
  double scale = 0;
  Index iteration_count = 0;
  bool converged = false;
};

/// One random index from each of `count` equal parts of [0, size), or every index if there are no
/// more than `count`.
inline std::vector<Index> draw_stratified_sample(Index size, Index count, Random& random) {
  count = std::min(count, size);
  std::vector<Index> indices(count);
  for (Index k = 0; k < count; ++k) {
    const Range part = get_partition(size, k, count);
    indices[k] = part.begin + random.next_index(part.size());
  }
  return indices;
}

/// The lower median, which is one of the `values`. It reorders them.
inline double select_lower_median(std::span<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace regress::detail::robust
