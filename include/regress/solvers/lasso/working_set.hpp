#pragma once

// The elastic net from a `DesignMatrix`. A batch of lambdas is solved on a working set of columns,
// and one pass over Z then checks the optimality conditions of the whole batch on every column.

#include <algorithm>
#include <utility>
#include <vector>

#include "regress/kernels/matrix/centered_product.hpp"
#include "regress/solvers/lasso/coordinate_descent.hpp"
#include "regress/solvers/lasso/working_set_columns.hpp"

namespace regress::detail {

template <DesignMatrix Design>
class WorkingSetSolver {
 public:
  /// Starts from the solution of `cursor`, and advances it. `target_correlations` is Zᵀy.
  WorkingSetSolver(const Design& design, const Vector<double>& target,
                   const Vector<double>& target_correlations, const ElasticNetPenalty& penalty,
                   const DualityGapCriterion& criterion, LassoPathCursor& cursor)
      : design_(&design),
        penalty_(&penalty),
        cursor_(&cursor),
        descent_({design, target}, penalty, criterion),
        correlations_(target_correlations),
        entry_lambdas_(design.column_count()),
        max_support_size_(penalty.has_l2() ? 2 * design.row_count() : design.column_count()) {
    const LassoSolution& start = cursor.get_solution();
    if (!start.support.empty() && !is_too_dense(start)) {
      descent_.get_columns().load(start.support, {});
      descent_.set_solution(start);
      design.multiply_transposed(descent_.get_columns().get_residuals(), correlations_);
    }
    predict_entry_lambdas(0, 0, 0);
  }

  [[nodiscard]] bool needs_extended_precision() const {
    return descent_.needs_extended_precision();
  }

  /// Solves a batch on an updated working set, and accepts the solutions that are optimal on all
  /// columns. Returns false if the next lambda does not converge or has too large a support.
  bool solve_next_batch(const LassoCallback& on_solution) {
    if (is_too_dense(cursor_->get_solution())) return false;
    update_working_set();
    std::vector<LassoSolution> batch = solve_on_working_set();
    if (batch.empty()) return false;
    const Index last = std::ssize(batch) - 1;
    const Index optimal_count = count_optimal_solutions(last + 1);
    for (Index k = 0; k < optimal_count; ++k) {
      cursor_->advance(std::move(batch[k]), make_view(correlations_.col(k)), on_solution);
    }
    had_violation_ = optimal_count <= last;
    predict_entry_lambdas(std::min(optimal_count, last), last, had_violation_ ? 0 : 1);
    return true;
  }

 private:
  /// The predicted entry order is reliable over about a halving of lambda.
  static constexpr double min_batch_ratio = 0.45;

  [[nodiscard]] bool is_too_dense(const LassoSolution& solution) const {
    return std::ssize(solution.support) > max_support_size_;
  }

  /// Loads the columns with the largest entry lambdas. After a violation nothing is evicted, so the
  /// same violation cannot recur.
  void update_working_set() {
    WorkingSetColumns<Design>& working_set = descent_.get_columns();
    std::vector<bool> is_pinned(entry_lambdas_.size());
    Index used_count = 0;
    for (Index slot = 0; slot < working_set.size(); ++slot) {
      is_pinned[working_set.get_column(slot)] = had_violation_ || descent_.is_in_use(slot);
      used_count += descent_.is_in_use(slot);
    }
    std::vector<std::pair<double, Index>> ranking;
    ranking.reserve(entry_lambdas_.size());
    for (Index j = 0; j < entry_lambdas_.size(); ++j) {
      if (!is_pinned[j]) ranking.emplace_back(-entry_lambdas_(j), j);
    }
    const Index spare_count = std::clamp<Index>(entry_lambdas_.size() / 16, 32, 256);
    const Index count = std::min(std::ssize(ranking), spare_count + used_count);
    std::ranges::nth_element(ranking, ranking.begin() + count);
    std::vector<Index> columns(count);
    for (Index k = 0; k < count; ++k) is_pinned[columns[k] = ranking[k].second] = true;
    working_set.load(std::move(columns), is_pinned);
  }

  /// Solves the next lambdas, and leaves Zᵀr for each in a column of `correlations_`.
  std::vector<LassoSolution> solve_on_working_set() {
    std::vector<LassoSolution> batch;
    const Index max_count = std::min<Index>(max_vector_batch, cursor_->get_remaining_count());
    Matrix<double> residuals(design_->row_count(), max_count);
    for (Index k = 0; k < max_count; ++k) {
      const double lambda = cursor_->get_next_lambda(k);
      if (lambda < min_batch_ratio * cursor_->get_next_lambda()) break;
      auto solution = descent_.solve(lambda, max_support_size_);
      if (!solution || is_too_dense(*solution)) break;
      residuals.col(k) = descent_.get_columns().get_residuals().as_eigen();
      batch.push_back(std::move(*solution));
    }
    if (batch.empty()) return batch;
    design_->multiply_transposed(make_view(residuals.leftCols(std::ssize(batch))), correlations_);
    return batch;
  }

  /// The number of leading solutions, out of `count`, that no column outside the working set
  /// violates.
  [[nodiscard]] Index count_optimal_solutions(Index count) {
    const double rounding = descent_.estimate_rounding();
    const Index column_count = design_->column_count();
    const Index part_count = choose_partition_count(16 * static_cast<double>(count * column_count));
    std::vector<Index> counts(part_count, count);
    parallel_for(part_count, [&](Index part) {
      const Range columns = get_partition(column_count, part, part_count);
      for (Index k = 0; k < counts[part]; ++k) {
        const double lambda = cursor_->get_next_lambda(k);
        for (Index j = columns.begin; j < columns.end; ++j) {
          const double rate = penalty_->get_descent_rate(correlations_(j, k));
          if (rate > penalty_->get_l1(j, lambda) + rounding &&
              !descent_.get_columns().contains(j)) {
            counts[part] = k;
          }
        }
      }
    });
    return std::ranges::min(counts);
  }

  /// Takes the larger of the entry lambdas at solution `index` of the batch, and `horizon` batches
  /// past its solution `last`. Correlations are piecewise linear in lambda, so they extrapolate.
  void predict_entry_lambdas(Index index, Index last, double horizon) {
    const double cost = 64 * static_cast<double>(entry_lambdas_.size());
    parallel_for_ranges(entry_lambdas_.size(), cost, 1, [&](Range columns) {
      for (Index j = columns.begin; j < columns.end; ++j) {
        const double later = (1 + horizon) * correlations_(j, last) - horizon * correlations_(j, 0);
        const double rate = std::max(penalty_->get_descent_rate(correlations_(j, index)),
                                     penalty_->get_descent_rate(later));
        entry_lambdas_(j) = penalty_->get_entry_lambda(j, rate);
      }
    });
  }

  const Design* design_;
  const ElasticNetPenalty* penalty_;
  LassoPathCursor* cursor_;
  CoordinateDescent<WorkingSetColumns<Design>> descent_;
  Matrix<double> correlations_;
  Vector<double> entry_lambdas_;
  Index max_support_size_;  // Above it, `DualNewtonSolver` has the smaller problem.
  bool had_violation_ = false;
};

}  // namespace regress::detail
