#pragma once

// The saved fields of a local regression: its rows and bandwidths. Loading rebuilds the index.

#include <algorithm>
#include <utility>

#include "regress/io/json/saved_model.hpp"
#include "regress/locally_weighted.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<LocallyWeighted<Scalar>> = "LocallyWeighted";

inline void serialize(Archive& archive, Kernel& kernel) {
  archive.transfer_enum("kernel", kernel,
                        {{Kernel::gaussian, "gaussian"},
                         {Kernel::tricube, "tricube"},
                         {Kernel::epanechnikov, "epanechnikov"}});
}

inline void serialize(Archive& archive, LocallyWeightedOptions& options) {
  archive.transfer_field("bandwidth", options.bandwidth);
  archive.transfer_field("bandwidths", options.bandwidths);
  archive.transfer_field("span", options.span);
  if (archive.transfer_presence("kernel", options.kernel.has_value())) {
    serialize(archive, options.kernel ? *options.kernel : options.kernel.emplace());
  }
  archive.transfer_field("degree", options.degree);
  archive.transfer_field("robust_iterations", options.robust_iterations);
  archive.transfer_field("min_neighbors", options.min_neighbors);
  archive.transfer_field("fit_intercept", options.fit_intercept);
}

inline void serialize(Archive& archive, local::Sample& sample) {
  const Index row_count = archive.transfer_nonempty_list("y", sample.y);
  const Index feature_count = archive.transfer_nonempty_list("X", sample.X) / row_count;
  sample.feature_count = feature_count;
  if (feature_count * row_count != std::ssize(sample.X)) {
    archive.throw_field_error("X", "has ", sample.X.size(), " values: it must have ", row_count,
                              " whole rows");
  }
  archive.transfer_list("weights", sample.weights, row_count, positive);
  for (Index row = 1; row < row_count; ++row) {
    const double* x = sample.get_x(row);
    const bool is_unsorted = sample.is_tie(row) ? sample.y[row] < sample.y[row - 1]
                                                : std::lexicographical_compare(
                                                      x, x + feature_count, x - feature_count, x);
    if (is_unsorted) archive.throw_field_error("X", "is out of order at row ", row);
  }
}

/// The kernel and the neighbor count are saved as resolved, since their defaults may change.
inline void serialize(Archive& archive, local::FitState& state,
                      const LocallyWeightedOptions& options) {
  using local::WidthRule;
  serialize(archive, state.sample);
  const Index feature_count = state.sample.feature_count;
  local::count_terms(feature_count, options.degree, options.fit_intercept);

  local::Settings& settings = state.settings;
  settings.degree = options.degree;
  settings.fit_intercept = options.fit_intercept;
  serialize(archive, settings.kernel);
  archive.transfer_enum(
      "width", settings.width_rule,
      {{WidthRule::fixed, "given"}, {WidthRule::widened, "automatic"}, {WidthRule::span, "span"}});
  archive.transfer_field("neighbors", settings.neighbor_count, positive);
  archive.transfer_list("bandwidths", state.bandwidths,
                        settings.width_rule == WidthRule::span ? 0 : feature_count, positive);
  archive.transfer_optional_list("robustness", state.robustness, state.sample.size(),
                                 unit_interval);
  archive.transfer_object("trials", [&](Archive& trials) {
    trials.transfer_field("errors", state.trials.errors, any_number);
    trials.transfer_list("bandwidths", state.trials.bandwidths,
                         std::ssize(state.trials.errors) * feature_count, any_number);
  });
}

template <class Scalar>
struct SavedModel<LocallyWeighted<Scalar>> {
  LocallyWeightedOptions options;
  local::FitState state;
  FitReport report;

  static SavedModel from_model(const LocallyWeighted<Scalar>& model) {
    return {model.options(), EstimatorAccess::get_fit(model).get_state(), model.get_report()};
  }
  void serialize_fit(Archive& archive) {
    serialize(archive, state, options);
    serialize_report(archive, report);
  }
  void restore_fit(LocallyWeighted<Scalar>& model) {
    state.settings.epsilon = epsilon<Scalar>;
    EstimatorAccess::set_fit(model, local::Fit(std::move(state), std::move(report)));
  }
};

}  // namespace regress::detail::json
