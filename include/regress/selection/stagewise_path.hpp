#pragma once

// Forward stagewise as a `RegularizationPath`.
//
// On nearly collinear columns the minimum of the loss can be over 10¹⁰ moves away, and under a loss
// with kinks single-coefficient moves can stall before it. So with an adaptive step the moves are
// limited in number, and the path then goes to the unpenalized fit in a straight line, as the last
// segment of least angle regression does. The path depends only on the training rows, never on the
// folds, so a given number of steps reproduces the fit that cross-validation chose.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "regress/selection/gram_sample.hpp"
#include "regress/selection/loss_sample.hpp"
#include "regress/selection/path_search.hpp"
#include "regress/selection/row_sample.hpp"
#include "regress/solvers/stagewise/fit.hpp"
#include "regress/solvers/stagewise/gram_column_cache.hpp"
#include "regress/solvers/stagewise/gram_stepper.hpp"
#include "regress/solvers/stagewise/residual_stepper.hpp"

namespace regress::detail {

/// The moves of a path this long take 1.6 GB.
inline constexpr Index max_step_count = 100'000'000;

struct StagewiseSettings {
  std::optional<double> step;  ///< Adaptive if unset.
  bool standardize = true;
};

template <FloatOrDouble Scalar>
auto make_stepper(const GramSample<Scalar>& sample, const Vector<double>& sizes,
                  Index /*path_count*/) {
  return GramStepper(StoredGram{sample.template compute_gram<double>()},
                     sample.compute_target_correlations(), sizes);
}

template <FloatOrDouble Scalar>
auto make_stepper(const RowSample<Scalar>& sample, const Vector<double>& sizes, Index path_count) {
  const auto& design = sample.get_design();
  // A running path gets an eighth of the budget, since several threads may each run one.
  const auto p = static_cast<double>(sizes.size());
  const double budget = get_memory_budget(design.row_count(), sizes.size());
  GramColumnCache cache(design, std::max(budget / 8, small_memory_bytes));
  if (static_cast<double>(path_count) * p * p * sizeof(double) <= budget) cache.load_all();
  return GramStepper(std::move(cache), sample.compute_target_correlations(), sizes);
}

template <FloatOrDouble Scalar, ResidualLoss LossFunction>
auto make_stepper(const LossSample<Scalar, LossFunction>& sample, const Vector<double>& sizes,
                  Index /*path_count*/) {
  const double scale = sample.get_target_scale();
  return ResidualStepper(sample.get_design(), sample.get_target(), sample.get_weights(),
                         sample.get_loss(), sample.get_standardization().has_intercept(),
                         sizes * scale, scale);
}

/// Aligned to a cache line to avoid false sharing between folds.
template <TrainingSample Sample>
class alignas(64) StagewisePath {
  using Scalar = typename Sample::Scalar;
  using Stepper = decltype(make_stepper(std::declval<const Sample&>(), {}, 1));
  using Validator = decltype(std::declval<Sample>().template make_validator<double>(1));

  /// Otherwise centering keeps the intercept optimal.
  static constexpr bool shifts_intercept =
      requires(Sample sample) { sample.get_initial_intercept(); };

 public:
  using Segment = Index;  ///< A number of steps.

  StagewisePath(Samples<Sample>& samples, const Sample& sample, const StagewiseSettings& settings)
      : samples_(&samples),
        sample_(&sample),
        sizes_(sample.get_standardization(), sample.get_target_scale(), settings.step,
               settings.standardize),
        max_size_(sizes_.get_relative().maxCoeff()),
        solver_(make_stepper(sample, sizes_.get_relative(), std::ssize(samples.folds) + 1),
                max_size_, !settings.step),
        has_limit_(!settings.step && is_overdetermined(samples.full.get_standardization()) &&
                   !samples.weight_check.has_unresolved_columns()),
        multiples_(Vector<double>::Zero(sizes_.get_relative().size())) {
    if (&sample != &samples.full) {
      validator_.emplace(sample.template make_validator<double>(samples.get_y_unit()));
    }
  }

  /// False if y or every column is constant.
  [[nodiscard]] bool can_move() const { return max_size_ > 0; }

  /// A segment that reaches the final segment of the path must be the last.
  std::vector<double> extend(Index step_count, const ProgressRange& progress) {
    std::vector<double> errors;
    if (can_move()) {
      const Index move_count = std::min(step_count, get_max_move_count() - history_.step_count);
      if (!validator_) history_.moves.reserve(history_.step_count + move_count);
      for (Index step = 0; step < move_count; ++step) {
        if (step % 256 == 0) progress.report(step, step_count);
        take_move(errors);
      }
      solver_.get_stepper().trim_cache(1 / static_cast<double>(samples_->folds.size() + 1));
      if (move_count < step_count) take_final_segment(errors);
      history_.step_count += step_count - move_count;
    } else if (validator_) {
      errors.assign(step_count, validator_->compute_error(0));
    }
    return errors;
  }

  [[nodiscard]] double estimate_cost(Index step_count) const {
    return solver_.get_stepper().estimate_step_cost() * static_cast<double>(step_count);
  }

  /// Each segment doubles the length of the path. The first can explain y twice over.
  [[nodiscard]] std::optional<Index> plan_segment(bool is_exact) const {
    if (!can_move()) return {};
    const Index length = history_.step_count;
    const double first_length = std::max(256.0, 2 / max_size_);
    if (first_length > max_step_count / 16.0) {
      throw_error("step is ", sizes_.get_step(), ", so a search would take over ",
                  std::round(first_length),
                  " steps: give a larger step, leave it unset, or give steps");
    }
    if (length == 0) return static_cast<Index>(first_length);
    if (has_limit_) {
      const Index remaining_count = get_max_move_count() - length;
      if (remaining_count < 0) return {};
      return remaining_count == 0 ? final_segment_step_count : std::min(length, remaining_count);
    }
    const bool is_too_long = static_cast<double>(length) >= std::max(4 * first_length, 1e6);
    if (is_too_long || (is_exact && !solver_.can_halve_step())) return {};
    return length;
  }

  [[nodiscard]] EarlyStopping get_early_stopping() const { return {history_.step_count / 4, 1e-3}; }
  [[nodiscard]] bool has_limit() const { return has_limit_; }

  [[nodiscard]] double compute_limit_error() {
    if (!is_overdetermined(sample_->get_standardization())) {
      return std::numeric_limits<double>::infinity();
    }
    return compute_validation_error(*sample_, samples_->get_y_unit(), get_limit(),
                                    find_intercept_shift(get_limit()));
  }

  /// The model after `step_count` steps, which the path must have taken. Throws if rows of
  /// negligible weight would have broken a tie among them.
  [[nodiscard]] StagewiseFit<Scalar> make_fit(Index step_count, std::vector<double> errors) && {
    for (const auto& [columns, step] : ties_) {
      if (step <= step_count) samples_->weight_check.check_tie_resolvable(columns);
    }
    ColumnStatistics<DoubleDouble> statistics = sample_->get_standardization().get_columns();
    const Index y = statistics.feature_count;
    if constexpr (shifts_intercept) {
      statistics.means(y) = sample_->get_initial_intercept() * statistics.scales(y);
    }
    const bool is_past_moves = step_count > std::ssize(history_.moves);
    const Index path_length = history_.step_count;
    auto fit = make_stagewise_fit(std::move(statistics), sizes_, std::move(history_), step_count,
                                  std::move(errors));
    fit.report = {std::string(Stepper::name) + (is_past_moves ? "_with_final_segment" : ""),
                  path_length};
    return fit;
  }

 private:
  /// On well-conditioned columns, this many moves bring the loss close to its minimum.
  [[nodiscard]] Index get_max_move_count() const {
    return has_limit_ ? 1024 + 16 * multiples_.size() : std::numeric_limits<Index>::max();
  }

  [[nodiscard]] const Vector<double>& get_limit() {
    if (limit_.size() == 0) limit_ = sample_->fit_unpenalized();
    return limit_;
  }

  [[nodiscard]] double find_intercept_shift(const Vector<double>& coefficients) const {
    if constexpr (shifts_intercept) return sample_->find_intercept_shift(coefficients);
    return 0;
  }

  void take_move(std::vector<double>& errors) {
    const Move move = solver_.take_step();
    const double intercept_shift = solver_.get_stepper().get_intercept_shift();
    multiples_(move.column) += move.multiple;
    ++history_.step_count;
    if (validator_) {
      validator_->add(move.column, move.multiple * sizes_.get_relative()(move.column));
      errors.push_back(validator_->compute_error(intercept_shift));
      return;
    }
    history_.moves.push_back(move);
    if (shifts_intercept) history_.intercept_shifts.push_back(intercept_shift);
    // Steps below the resolution tie through rounding, and their sum is negligible.
    if (samples_->weight_check.has_negligible_rows() &&
        solver_.get_step_size() >= iterative_resolution) {
      std::vector<Index> columns = solver_.get_stepper().get_tied_columns();
      if (columns.size() > 1) ties_.emplace(std::move(columns), history_.step_count);
    }
  }

  void take_final_segment(std::vector<double>& errors) {
    const Vector<double>& sizes = sizes_.get_relative();
    const Vector<double> start = multiples_.cwiseProduct(sizes);
    const Vector<double> change = get_limit() - start;
    history_.final_segment = (sizes.array() > 0).select(change.cwiseQuotient(sizes), 0);
    for (Index step = 1; step <= final_segment_step_count; ++step) {
      const Vector<double> coefficients =
          start + change * (static_cast<double>(step) / final_segment_step_count);
      const double shift = find_intercept_shift(coefficients);
      if (validator_) {
        errors.push_back(
            compute_validation_error(*sample_, samples_->get_y_unit(), coefficients, shift));
      } else if (shifts_intercept) {
        history_.intercept_shifts.push_back(shift);
      }
    }
  }

  Samples<Sample>* samples_;
  const Sample* sample_;
  StepSizes<Scalar> sizes_;
  double max_size_;
  ForwardStagewise<Stepper> solver_;
  bool has_limit_;
  Vector<double> multiples_;            // The coefficients, in multiples of their initial steps.
  Vector<double> limit_;                // The unpenalized fit, once it is needed.
  std::optional<Validator> validator_;  // On a fold, which records no moves.
  StagewiseHistory history_;
  std::map<std::vector<Index>, Index> ties_;  // Each with the first step at which it occurred.
};

}  // namespace regress::detail
