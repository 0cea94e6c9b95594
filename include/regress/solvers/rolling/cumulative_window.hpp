#pragma once

// The centered Gram matrix of all rows of a stream, with optional exponential forgetting.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "regress/solvers/rolling/window_summary.hpp"

namespace regress::detail {

/// With λ the forgetting factor, the age k of a row is counted from the latest row of positive
/// weight. Scaling all weights changes no fit, so the decay over later rows is deferred.
struct CumulativeState {
  ExtendedGram gram;                               ///< With weights λᵏ w.
  std::optional<ExtendedGram> squared_decay_gram;  ///< With weights λ²ᵏ w, if λ < 1.
  double effective_row_count = 0;                  ///< Σ λᵏ over the rows of positive weight.
  double pending_decay = 1;    ///< λ to the number of rows since the latest of positive weight.
  Vector<double> last_values;  ///< The latest value in each column of [X y].
  Vector<double> run_decays;   ///< λ to the number of rows since that value changed.
};

/// Multiplies every weight by `factor`.
inline void multiply_weights(ExtendedGram& gram, double factor) {
  ExtendedStatistics& columns = gram.columns;
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    using Layout = PanelMatrix<DoubleDouble>;
    const Index size = columns.column_count();
    const auto factors = broadcast<Lanes>(DoubleDouble(factor));
    for (Index i = 0; i < size; i += Lanes) {
      for (Index j = 0; j < std::min(i + Lanes, size); ++j) {
        double* element = gram.products.get_address(i, j);
        Layout::store<Lanes>(element, Layout::load<Lanes>(element) * factors);
      }
    }
    for (Index j = 0; j < size; ++j) columns.squares(j) = gram.products(j, j);
    columns.total_weight *= factor;
  });
}

/// Only the constructor allocates.
template <FloatOrDouble Scalar>
class CumulativeWindow {
 public:
  CumulativeWindow(Index feature_count, const WindowSettings& settings)
      : forgetting_(settings.forgetting),
        resolved_age_(std::log(min_extended_residual_fraction) /
                      -std::abs(std::log(settings.forgetting))),
        state_{.gram = make_empty_gram(feature_count, settings.target_count),
               .squared_decay_gram = {},
               .last_values = Vector<double>::Zero(feature_count + settings.target_count),
               .run_decays = Vector<double>::Zero(feature_count + settings.target_count)},
        accumulator_(feature_count, settings.target_count) {
    if (settings.has_forgetting()) state_.squared_decay_gram = state_.gram;
  }

  [[nodiscard]] const CumulativeState& get_state() const { return state_; }

  /// `state` comes from a window with the same settings, after `row_count` rows of the stream.
  void set_state(CumulativeState state, Index row_count) {
    state_ = std::move(state);
    age_ = row_count;
    // A saved summary may have no flags. `add_row` needs their storage.
    const Index feature_count = state_.gram.columns.feature_count;
    state_.gram.columns.is_exact.resize(feature_count);
    if (auto& squared = state_.squared_decay_gram) squared->columns.is_exact.resize(feature_count);
  }

  /// Adds `values` = [x y weight] as row `index` of the stream.
  void add_row(const Scalar* values, Index index) {
    age_ = index + 1;
    state_.pending_decay *= forgetting_;
    if (state_.pending_decay < min_decay) discard_rows();
    ExtendedStatistics& columns = state_.gram.columns;
    const double weight = values[columns.column_count()];
    if (weight == 0) return;

    if (forgetting_ < 1) apply_decay(values);
    // After a gap, the earlier rows may be below the rounding of this one. They stay in the sums,
    // but no longer count as rows, nor widen the range of the weights.
    const bool restarts_count =
        state_.effective_row_count < epsilon<Scalar> &&
        columns.total_weight.high < epsilon<Scalar> * weight * columns.weight_scale;
    accumulator_.add_row(state_.gram, state_.gram, values);
    if (auto& squared = state_.squared_decay_gram) accumulator_.add_row(*squared, *squared, values);
    if (restarts_count) columns.weights = {1, weight, weight};
    state_.effective_row_count += 1;
  }

  /// In a stream long enough for rows to decay below the resolution of the sums, a pivot that small
  /// is taken to rest on those rows.
  [[nodiscard]] WindowSummary<Scalar> make_summary() const {
    const auto& squared = state_.squared_decay_gram;
    return {.gram = &state_.gram,
            .min_relative_pivot =
                static_cast<double>(age_) > resolved_age_ ? min_extended_residual_fraction : 0,
            .squared_decay_gram = squared ? &*squared : nullptr,
            .effective_row_count = state_.effective_row_count};
  }

 private:
  /// Rows that have decayed by this factor are discarded. With scaled values and weights of at
  /// least 2⁻¹⁰⁰, their products and the low parts of those are then still normal numbers.
  static constexpr double min_decay = 0x1p-300;

  void discard_rows() {
    clear_gram(state_.gram);
    if (state_.squared_decay_gram) clear_gram(*state_.squared_decay_gram);
    state_.effective_row_count = 0;
    state_.pending_decay = 1;
    state_.last_values.setZero();
    state_.run_decays.setZero();
  }

  static void decay_gram(ExtendedGram& gram, double factor) {
    constexpr double min_total_weight = min_decay / RowAccumulator<Scalar>::max_magnitude;
    if (gram.columns.total_weight.high * factor < min_total_weight) clear_gram(gram);
    if (is_empty(gram)) return;
    multiply_weights(gram, factor);
    // An extreme weight matters less as its row decays, so the range contracts from both ends. A
    // ratio of 1e-40 is beyond every threshold on weights, so a wider one need not be tracked.
    WeightRange& weights = gram.columns.weights;
    weights.min_weight =
        std::clamp(weights.min_weight / factor, 1e-40 * weights.max_weight, weights.max_weight);
    weights.max_weight *= factor;
  }

  /// As if every row had `value` in column j.
  static void make_column_constant(ExtendedGram& gram, Index j, double value) {
    for (Index k = 0; k < gram.columns.column_count(); ++k) {
      gram.products.set(std::max(j, k), std::min(j, k), 0.0);
    }
    gram.columns.squares(j) = 0.0;
    gram.columns.means(j) = value * gram.columns.scales(j);
  }

  /// Applies the pending decay before the row `values` is added. A column that has been constant
  /// for longer than `min_decay` allows becomes exactly constant, before its squares underflow.
  void apply_decay(const Scalar* values) {
    const double factor = std::exchange(state_.pending_decay, 1);
    auto& squared = state_.squared_decay_gram;
    decay_gram(state_.gram, factor);
    if (squared) decay_gram(*squared, factor * factor);
    state_.effective_row_count *= factor;
    for (Index j = 0; j < state_.last_values.size(); ++j) {
      double& run_decay = state_.run_decays(j);
      run_decay *= factor;
      if (std::exchange(state_.last_values(j), values[j]) != values[j]) {
        run_decay = 1;
      } else if (run_decay > 0 && run_decay < min_decay) {
        make_column_constant(state_.gram, j, values[j]);
        if (squared) make_column_constant(*squared, j, values[j]);
        run_decay = 0;
      }
    }
  }

  double forgetting_;
  double resolved_age_;  // The age at which a row decays below the resolution of the sums.
  Index age_ = 0;        // Of the first row of the stream.
  CumulativeState state_;
  RowAccumulator<Scalar> accumulator_;
};

}  // namespace regress::detail
