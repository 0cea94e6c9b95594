#pragma once

// Stagewise moves under the squared loss. With c = Zᵀr, a step of ±s on coefficient j lowers the
// loss by s (±2cⱼ - s) and changes c by ∓s Zᵀzⱼ, so it costs O(p).

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "regress/kernels/matrix/panel_matrix.hpp"
#include "regress/kernels/threads.hpp"
#include "regress/kernels/vector_operations.hpp"
#include "regress/solvers/stagewise/forward_stagewise.hpp"

namespace regress::detail {

/// The state before a move, from which a cache can predict the next moves.
struct StagewiseState {
  const double* correlations;
  const double* sizes;  ///< The initial steps.
  double multiple;
};

/// Supplies the columns of ZᵀZ from a stored matrix. `GramColumnCache` computes them on demand.
struct StoredGram {
  static constexpr const char* solver_name = "gram_stagewise";

  Matrix<double> gram;

  [[nodiscard]] const double* get_column(Index column, const StagewiseState& /*state*/) const {
    return &gram(0, column);
  }
  [[nodiscard]] double estimate_column_cost() const { return 0; }
  void trim(double /*fraction*/) {}
};

template <class Gram>
  requires requires(Gram& gram, Index column, StagewiseState state) {
    { gram.get_column(column, state) } -> std::same_as<const double*>;
  }
class GramStepper {
 public:
  static constexpr const char* name = Gram::solver_name;
  static constexpr bool is_smooth = true;

  /// `target_correlations` is Zᵀy. A column whose initial step in `sizes` is zero never moves.
  GramStepper(Gram gram, const Vector<double>& target_correlations, const Vector<double>& sizes)
      : gram_(std::move(gram)),
        column_count_(sizes.size()),
        table_(Matrix<double>::Zero(pad_to_panel(column_count_), 3)),
        block_maxima_((column_count_ + block_size - 1) / block_size),
        max_size_(sizes.maxCoeff()) {
    table_.col(correlation).head(column_count_) = target_correlations;
    table_.col(step_size).head(column_count_) = sizes;
  }

  [[nodiscard]] BestMove find_best_move(double multiple) {
    for_each_range([&](Range columns) { compute_gains(multiple, columns); });
    const Index j = find_tied_column(0, block_maxima_.maxCoeff());
    return {{j, table_(j, correlation) > stagewise_tie_tolerance ? multiple : -multiple},
            table_(j, gain) > get_gain_tolerance(j)};
  }

  [[nodiscard]] std::vector<Index> get_tied_columns() const {
    const double best = block_maxima_.maxCoeff();
    std::vector<Index> columns;
    for (Index j = 0; (j = find_tied_column(j, best)) < column_count_; ++j) columns.push_back(j);
    return columns;
  }

  void apply(const Move& move) {
    const double change = move.multiple * table_(move.column, step_size);
    const double* const products = gram_.get_column(
        move.column, {&table_(0, correlation), &table_(0, step_size), std::abs(move.multiple)});
    for_each_range([&](Range columns) {
      const Index first = columns.begin;
      const Index count = std::min(columns.end, column_count_) - first;
      subtract_multiple(table_.col(correlation).data() + first, change, products + first, count);
    });
  }

  /// Centering keeps the mean residual at zero.
  [[nodiscard]] double get_intercept_shift() const { return 0; }

  [[nodiscard]] double estimate_step_cost() const {
    return 16 * static_cast<double>(column_count_) + gram_.estimate_column_cost();
  }
  void trim_cache(double fraction) { gram_.trim(fraction); }

 private:
  enum TableColumn : Index { correlation, step_size, gain };

  /// The search skips a block of this many columns if its maximum gain is not tied with the best.
  static constexpr Index block_size = 256;

  [[nodiscard]] double get_gain_tolerance(Index j) const {
    return stagewise_tie_tolerance / max_size_ * table_(j, step_size);
  }

  /// The first column from j on whose gain ties with `best`, or else the column count.
  [[nodiscard]] Index find_tied_column(Index j, double best) const {
    while (j < column_count_ &&
           block_maxima_(j / block_size) + 2 * stagewise_tie_tolerance < best) {
      j += block_size - j % block_size;
    }
    while (j < column_count_ && table_(j, gain) + get_gain_tolerance(j) < best) ++j;
    return std::min(j, column_count_);
  }

  template <std::invocable<Range> Body>
  void for_each_range(const Body& body) const {
    parallel_for_ranges(table_.rows(), 16 * static_cast<double>(column_count_), block_size, body);
  }

  /// Stores each column's decrease in loss, divided by the largest step, and each block's maximum.
  void compute_gains(double multiple, Range columns) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Number = Pack<Lanes>;
      double* const table = table_.data();
      const Index height = table_.rows();
      const Number multiples = Number::broadcast(multiple);
      const Number scale = Number::broadcast(1 / max_size_);
      const Number excluded = Number::broadcast(-std::numeric_limits<double>::infinity());
      for (Index first = columns.begin; first < columns.end; first += block_size) {
        Number best = excluded;
        for (Index j = first; j < std::min(first + block_size, height); j += Lanes) {
          const Number size = Number::load(table + step_size * height + j);
          const Number rate = absolute_value(Number::load(table + correlation * height + j));
          const Number gains = select_if_less(
              Number{}, size, size * scale * (rate + rate - size * multiples), excluded);
          gains.store(table + gain * height + j);
          best = maximum(best, gains);
        }
        block_maxima_(first / block_size) = reduce_max(best);
      }
    });
  }

  Gram gram_;
  Index column_count_;
  Matrix<double> table_;  // A row for each column of Z, padded with rows of step size zero.
  Vector<double> block_maxima_;
  double max_size_;
};

}  // namespace regress::detail
