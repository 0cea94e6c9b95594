#pragma once

// The forward stagewise iteration, and the interface of the types that evaluate its moves.

#include <algorithm>
#include <concepts>
#include <utility>
#include <vector>

#include "regress/linalg/tolerances.hpp"

namespace regress::detail {

/// Adds `multiple` times its initial step to the coefficient of `column`.
struct Move {
  Index column = 0;
  double multiple = 0;
};

struct BestMove {
  Move move;
  bool lowers_loss = false;
};

/// Holds the state of the loss. `GramStepper` and `ResidualStepper` model it.
///
///   find_best_move(multiple)   The move of ±multiple with the lowest loss. Ties go to the first
///                              column, and to minus before plus.
///   get_tied_columns()         The columns that tied in the last search, with the one chosen.
///   apply(move)                Takes the move that the last search returned.
///   get_intercept_shift()      The optimal intercept on centered columns, less its initial value.
///   estimate_step_cost()       In multiply-adds.
///   trim_cache(fraction)       Releases all but this fraction of any cache.
template <class Stepper>
concept StagewiseStepper = requires(Stepper& stepper, double number, Move move) {
  { Stepper::name } -> std::convertible_to<const char*>;
  { Stepper::is_smooth } -> std::convertible_to<bool>;
  { stepper.find_best_move(number) } -> std::same_as<BestMove>;
  { stepper.get_tied_columns() } -> std::same_as<std::vector<Index>>;
  stepper.apply(move);
  { stepper.get_intercept_shift() } -> std::same_as<double>;
  { stepper.estimate_step_cost() } -> std::same_as<double>;
  stepper.trim_cache(number);
};

/// An adaptive step follows compass search: it is halved whenever no move lowers the loss. A kink
/// can force that far from the minimum, so a loss that is not smooth also doubles it periodically.
template <StagewiseStepper Stepper>
class ForwardStagewise {
 public:
  /// `max_size` is the largest initial step, in standardized units.
  ForwardStagewise(Stepper stepper, double max_size, bool is_adaptive)
      : stepper_(std::move(stepper)), max_size_(max_size), is_adaptive_(is_adaptive) {}

  [[nodiscard]] auto& get_stepper(this auto& self) { return self.stepper_; }

  /// The current step on the column where it is largest, in standardized units.
  [[nodiscard]] double get_step_size() const { return multiple_ * max_size_; }

  /// Halving stops just above the rounding error of the gradients.
  [[nodiscard]] bool can_halve_step() const {
    return is_adaptive_ && get_step_size() > 10 * stagewise_tie_tolerance;
  }

  /// Takes the best move, even if it raises the loss.
  Move take_step() {
    if (!Stepper::is_smooth && ++step_count_ % doubling_period == 0) {
      multiple_ = std::min(1.0, 2 * multiple_);
    }
    BestMove best = stepper_.find_best_move(multiple_);
    while (!best.lowers_loss && can_halve_step()) best = stepper_.find_best_move(multiple_ /= 2);
    stepper_.apply(best.move);
    return best.move;
  }

 private:
  /// A failed doubling costs one more search, so this adds at most an eighth to the time.
  static constexpr Index doubling_period = 8;

  Stepper stepper_;
  double max_size_;
  bool is_adaptive_;
  double multiple_ = 1;
  Index step_count_ = 0;
};

}  // namespace regress::detail
