#pragma once

// The saved options and fit of `GradientDescent`.

#include "regress/gradient_descent.hpp"
#include "regress/io/json/linear_fit.hpp"
#include "regress/io/json/saved_model.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<GradientDescent<Scalar>> = "GradientDescent";

inline void serialize(Archive& archive, GradientDescentOptions& options) {
  archive.transfer_enum("method", options.method,
                        {{Descent::accelerated, "accelerated"},
                         {Descent::plain, "plain"},
                         {Descent::stochastic, "stochastic"}});
  archive.transfer_field("learning_rate", options.learning_rate);
  archive.transfer_field("tolerance", options.tolerance);
  archive.transfer_field("max_iterations", options.max_iterations);
  archive.transfer_field("allow_unconverged", options.allow_unconverged);
  archive.transfer_field("batch_size", options.batch_size);
  archive.transfer_field("seed", options.seed);
  archive.transfer_field("standardize", options.standardize);
  archive.transfer_field("fit_intercept", options.fit_intercept);
}

inline void serialize(Archive& archive, StochasticState& state, Index feature_count) {
  serialize(archive, state.columns);
  check_feature_count(archive, state.columns, feature_count);
  archive.transfer_list("slopes", state.slopes, feature_count);
  archive.transfer_list("average", state.average_slopes, feature_count);
  archive.transfer_field("averaged_rows", state.averaged_row_count, non_negative);
  archive.transfer_field("pair_squares", state.pair_squares, non_negative);
  archive.transfer_field("pairs", state.pair_count, non_negative);
  archive.transfer_field("rate_share", state.rate_factor, unit_interval);
  archive.transfer_field("seed", state.seed);
}

template <class Scalar>
void serialize(Archive& archive, DescentFit<Scalar>& fit, const GradientDescentOptions& options) {
  serialize_linear_fit(archive, fit);
  archive.transfer_field("learning_rate", fit.learning_rate, any_number);
  archive.transfer_field("converged", fit.report.converged);
  archive.transfer_field("iterations", fit.report.iteration_count, count_range);
  archive.transfer_field("loss_history", fit.loss_history, any_number);
  if (options.method != Descent::stochastic) return;
  archive.transfer_object(
      "stochastic", [&](Archive& state) { serialize(state, fit.stochastic, fit.features()); });
}

}  // namespace regress::detail::json
