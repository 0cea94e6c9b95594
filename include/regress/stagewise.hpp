#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/linear_estimator.hpp"
#include "regress/core/path.hpp"
#include "regress/core/progress.hpp"
#include "regress/data/moments.hpp"
#include "regress/loss/absolute_loss.hpp"
#include "regress/loss/squared_loss.hpp"
#include "regress/selection/folds.hpp"
#include "regress/selection/stagewise_path.hpp"

namespace regress {

enum class Loss {
  squared,   ///< Σ w r².
  absolute,  ///< Σ w |r|.
};

namespace detail {

/// Calls `visit` with the `ResidualLoss` that `loss` names.
auto visit_loss(Loss loss, const auto& visit) {
  switch (loss) {
    case Loss::squared:
      return visit(SquaredLoss{});
    case Loss::absolute:
      return visit(AbsoluteLoss{});
  }
  throw_error("loss is ", static_cast<int>(loss), ": it must be an enumerator of Loss");
}

}  // namespace detail

struct StagewiseOptions {
  /// The size of a move. Unset, it starts at 1% of the scale of y and is halved whenever no move
  /// would lower the loss, and the path ends with a straight segment to the minimum of the loss.
  std::optional<double> step = {};
  /// The number of steps. Unset, it is chosen by cross-validation.
  std::optional<Index> steps = {};
  Loss loss = Loss::squared;
  /// Whether a move acts on a column divided by its standard deviation, or on the raw column.
  bool standardize = true;
  bool fit_intercept = true;
  Folds folds = {};
  /// Takes the fewest steps whose held-out error is within one standard error of the least.
  bool one_standard_error = false;
  std::uint64_t seed = 0;  ///< Of the folds.
  Progress progress = {};
};

/// Forward stagewise regression. From β = 0, each step tries ±`step` on every coefficient and takes
/// the move with the lowest loss, even if the loss rises. Ties go to the first column, minus before
/// plus, and a constant column is never a candidate. After each step the intercept minimizes
/// the loss.
template <FloatOrDouble Scalar = double>
class Stagewise
    : public detail::LinearEstimator<Scalar, StagewiseOptions, detail::StagewiseFit<Scalar>> {
  using Fit = detail::StagewiseFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, StagewiseOptions, Fit>;

 public:
  Stagewise() = default;
  explicit Stagewise(StagewiseOptions initial_options) : Base(std::move(initial_options)) {
    const StagewiseOptions& options = this->get_options();
    if (options.step) detail::require_positive("step", *options.step);
    if (options.steps) detail::require_between("steps", *options.steps, 0, detail::max_step_count);
    detail::visit_loss(options.loss, [](const auto&) {});
  }

  /// The size of the model's last single-coefficient move.
  [[nodiscard]] double step() const { return this->get_fit().step; }

  /// The number of steps that the model took. Zero if y or every column is constant. Passing it as
  /// `steps`, with the other options unchanged, reproduces the fit.
  [[nodiscard]] Index steps() const { return this->get_fit().step_count; }

  /// The model after every step, or after each `every` of them. Where the steps were chosen, the
  /// path extends as far as the search did, and has the held-out mean of the loss.
  [[nodiscard]] Path<Scalar> path(Index every = 1) const {
    return this->get_fit().make_path(every);
  }

 private:
  friend typename Base::Estimator;

  /// Chooses the route.
  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    const StagewiseOptions& options = this->get_options();
    const bool fit_intercept = options.fit_intercept;
    const detail::FoldPlan plan =
        options.steps
            ? detail::FoldPlan{}
            : detail::plan_selection(rows, options.folds, options.seed, fit_intercept, "steps");
    return detail::visit_loss(options.loss, [&]<class LossFunction>(const LossFunction& loss) {
      if constexpr (!std::same_as<LossFunction, detail::SquaredLoss>) {
        using Sample = detail::LossSample<Scalar, LossFunction>;
        return fit_samples(detail::make_split_samples<Sample>(rows, plan, fit_intercept, loss),
                           loss);
      } else if (detail::prefers_gram_samples(rows, plan)) {
        return fit_samples(detail::make_gram_samples(rows, plan, fit_intercept), loss);
      } else {
        using Sample = detail::RowSample<Scalar>;
        return fit_samples(detail::make_split_samples<Sample>(rows, plan, fit_intercept), loss);
      }
    });
  }

  [[nodiscard]] Fit solve(const Moments<Scalar>& moments) const {
    const StagewiseOptions& options = this->get_options();
    if (options.loss != Loss::squared) {
      detail::throw_error(
          "loss is not Loss::squared, so it needs the rows: use Loss::squared, or fit on X and y");
    }
    if (!options.steps) {
      detail::throw_error(
          "steps is unset, and choosing it needs the rows: give steps, or fit on X and y");
    }
    return fit_samples(detail::make_gram_samples<Scalar>(moments.get_gram(), options.fit_intercept),
                       detail::SquaredLoss{});
  }

  template <class Sample, detail::ResidualLoss LossFunction>
  [[nodiscard]] Fit fit_samples(detail::Samples<Sample> samples, const LossFunction& loss) const {
    const StagewiseOptions& options = this->get_options();
    detail::PathSearch<detail::StagewisePath<Sample>> search(
        samples, detail::StagewiseSettings{options.step, options.standardize});
    const detail::ProgressRange progress(options.progress);
    Index step_count = 0;
    if (search.get_full_path().can_move() && options.steps) {
      step_count = *options.steps;
      search.extend(step_count, progress);
    } else if (search.get_full_path().can_move()) {
      search.run(progress);
      step_count = search.get_scores().select_point(options.one_standard_error) + 1;
    }
    std::vector<double> errors = search.get_scores().get_means();
    for (double& error : errors) error *= loss.compute_value(samples.get_y_unit());
    Fit fit = std::move(search.get_full_path()).make_fit(step_count, std::move(errors));
    detail::report_progress(options.progress, 1);
    return fit;
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(Stagewise);

}  // namespace regress
