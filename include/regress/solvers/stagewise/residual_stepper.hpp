#pragma once

// Stagewise moves under any `ResidualLoss`, evaluated on the residuals.
//
// A move lowers the loss by its first-order prediction less the Bregman divergence of each row,
// which is not negative because the loss is convex. So only moves whose prediction could win are
// evaluated, and only on the rows where the loss is not linear over the range of a move. For the
// absolute loss those are the few residuals near zero.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "regress/data/design_matrix.hpp"
#include "regress/loss/residual_loss.hpp"
#include "regress/solvers/stagewise/forward_stagewise.hpp"

namespace regress::detail {

template <DesignMatrix Design, ResidualLoss LossFunction>
class ResidualStepper {
 public:
  static constexpr const char* name = "residual_stagewise";
  static constexpr bool is_smooth = false;

  /// The rows of `design` are unweighted, and `weights` sum to 1. If `fit_intercept`, the optimal
  /// constant of `target` must be zero, and it is subtracted again after each move. `sizes` are the
  /// initial steps and `target_scale` is a typical residual, both in the units of `target`.
  ResidualStepper(const Design& design, const Vector<double>& target, const Vector<double>& weights,
                  const LossFunction& loss, bool fit_intercept, const Vector<double>& sizes,
                  double target_scale)
      : design_(&design),
        weights_(&weights),
        loss_(loss),
        fit_intercept_(fit_intercept),
        sizes_(sizes),
        gradient_tolerance_(stagewise_tie_tolerance * loss.compute_gradient(target_scale)),
        residuals_(target),
        row_gradients_(Vector<double>::Zero(target.size())),
        max_shifts_(Vector<double>::Zero(target.size())),
        column_bounds_(sizes.size()),
        column_(target.size()),
        rows_(target.size()) {
    for (Index j = 0; j < sizes.size(); ++j) {
      design.copy_column(j, column_.data());
      column_bounds_(j) = column_.cwiseAbs().maxCoeff();
      if (sizes(j) > 0) max_shifts_ = max_shifts_.cwiseMax(sizes(j) * column_.cwiseAbs());
    }
    update_gradients();
  }

  [[nodiscard]] BestMove find_best_move(double multiple) {
    find_nonlinear_rows(multiple);
    Move steepest;
    double max_prediction = -1;
    for (Index j = 0; j < sizes_.size(); ++j) {
      const Move move{j, std::copysign(multiple, descent_rates_(j))};
      if (sizes_(j) == 0 || predict_gain(move) <= max_prediction) continue;
      steepest = move;
      max_prediction = predict_gain(move);
    }
    const double steepest_gain = compute_gain(steepest);
    double best_gain = steepest_gain;
    const auto is_dominated = [&](const Candidate& candidate) {
      return candidate.gain + get_gain_tolerance(candidate.move) < best_gain;
    };
    candidates_.clear();
    for (Index j = 0; j < sizes_.size(); ++j) {
      for (const Move& move : {Move{j, -multiple}, Move{j, multiple}}) {
        const bool is_steepest = j == steepest.column && move.multiple == steepest.multiple;
        if (!is_steepest && (sizes_(j) == 0 || is_dominated({move, predict_gain(move)}))) continue;
        candidates_.push_back({move, is_steepest ? steepest_gain : compute_gain(move)});
        best_gain = std::max(best_gain, candidates_.back().gain);
      }
    }
    std::erase_if(candidates_, is_dominated);
    const auto& [move, gain] = candidates_.front();
    return {move, gain > get_gain_tolerance(move)};
  }

  [[nodiscard]] std::vector<Index> get_tied_columns() const {
    std::vector<Index> columns;
    for (const auto& [move, gain] : candidates_) {
      if (columns.empty() || columns.back() != move.column) columns.push_back(move.column);
    }
    return columns;
  }

  void apply(const Move& move) {
    const double change = move.multiple * sizes_(move.column);
    design_->copy_column(move.column, column_.data());
    residuals_ -= change * column_;
    if (fit_intercept_) {
      // The optimal constant moves no further than the residuals do.
      const double bound = std::abs(change) * column_bounds_(move.column);
      const double constant = loss_.find_optimal_constant(residuals_, *weights_, bound);
      residuals_.array() -= constant;
      intercept_shift_ += constant;
    }
    update_gradients();
  }

  [[nodiscard]] double get_intercept_shift() const { return intercept_shift_; }
  [[nodiscard]] double estimate_step_cost() const {
    return static_cast<double>(residuals_.size() * (64 + sizes_.size()));
  }
  void trim_cache(double /*fraction*/) {}

 private:
  struct Candidate {
    Move move;
    double gain = 0;
  };

  /// A full pass after this many updates discards their accumulated rounding error.
  static constexpr int recompute_period = 64;

  [[nodiscard]] double predict_gain(const Move& move) const {
    return move.multiple * sizes_(move.column) * descent_rates_(move.column);
  }
  [[nodiscard]] double get_gain_tolerance(const Move& move) const {
    return gradient_tolerance_ * std::abs(move.multiple) * sizes_(move.column);
  }

  /// Stores the indices of the rows that satisfy `predicate` at the start of `rows_`.
  template <std::predicate<Index> Predicate>
  void select_rows(const Predicate& predicate) {
    Index* const rows = rows_.data();
    Index count = 0;
    for (Index i = 0, size = residuals_.size(); i < size; ++i) {
      rows[count] = i;
      count += predicate(i);
    }
    selected_count_ = count;
  }
  [[nodiscard]] std::span<const Index> get_selected_rows() const {
    return std::span(rows_).first(selected_count_);
  }

  void find_nonlinear_rows(double multiple) {
    const double padded = multiple * rounding_padding;
    select_rows([&](Index i) {
      const double shift = padded * max_shifts_(i);
      return loss_.compute_gradient(residuals_(i) - shift) !=
             loss_.compute_gradient(residuals_(i) + shift);
    });
  }

  /// Σ w (ℓ(r) - ℓ(r - δ z)).
  [[nodiscard]] double compute_gain(const Move& move) {
    const std::span<const Index> rows = get_selected_rows();
    design_->copy_column(move.column, rows, column_.data());
    const double change = move.multiple * sizes_(move.column);
    double divergence = 0;
    for (Index k = 0; k < selected_count_; ++k) {
      const double residual = residuals_(rows[k]);
      const double shift = change * column_(k);
      divergence +=
          (*weights_)(rows[k]) * (loss_.compute_value(residual - shift) -
                                  loss_.compute_value(residual) + row_gradients_(rows[k]) * shift);
    }
    return predict_gain(move) - divergence;
  }

  /// Updates ℓ′(r) and Zᵀ W ℓ′(r), from the rows whose gradient changed if those are few.
  void update_gradients() {
    select_rows(
        [&](Index i) { return loss_.compute_gradient(residuals_(i)) != row_gradients_(i); });
    const std::span<const Index> rows = get_selected_rows();
    Vector<double> changes(selected_count_);
    for (Index k = 0; k < selected_count_; ++k) {
      const double gradient = loss_.compute_gradient(residuals_(rows[k]));
      changes(k) = (*weights_)(rows[k]) * (gradient - row_gradients_(rows[k]));
      row_gradients_(rows[k]) = gradient;
    }
    // Gathering an eighth of the rows costs as much as a sequential pass.
    if (update_count_++ % recompute_period == 0 || 8 * selected_count_ > residuals_.size()) {
      descent_rates_ = multiply_transposed(*design_, weights_->cwiseProduct(row_gradients_));
      return;
    }
    for (Index j = 0; j < sizes_.size() && !rows.empty(); ++j) {
      design_->copy_column(j, rows, column_.data());
      descent_rates_(j) += column_.head(selected_count_).dot(changes);
    }
  }

  const Design* design_;
  const Vector<double>* weights_;
  LossFunction loss_;
  bool fit_intercept_;
  Vector<double> sizes_;
  double gradient_tolerance_;
  Vector<double> residuals_;
  Vector<double> row_gradients_;  // ℓ′(r).
  Vector<double> descent_rates_;  // Zᵀ W ℓ′(r), the negative gradient of the loss.
  Vector<double> max_shifts_;     // The largest change of each residual by a move of multiple 1.
  Vector<double> column_bounds_;  // max |zⱼ|.
  double intercept_shift_ = 0;
  Index update_count_ = 0;
  std::vector<Candidate> candidates_;

  // Scratch space.
  Vector<double> column_;
  std::vector<Index> rows_;
  Index selected_count_ = 0;
};

}  // namespace regress::detail
