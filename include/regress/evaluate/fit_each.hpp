#pragma once

// Fits of several targets to the same features.

#include <utility>
#include <vector>

#include "regress/core/estimator.hpp"

namespace regress {
namespace detail {

template <Regressor Model, class Features, class Targets, class... Weights>
std::vector<Model> fit_targets(const Model& model, const Features& X, const Targets& Y,
                               const Weights&... weights) {
  using Scalar = typename Model::Scalar;
  if (Y.rows() != X.rows()) {
    throw_error("Y has ", Y.rows(), " rows and X has ", X.rows(), ": they must match");
  }
  if (Y.cols() == 0) throw_error("Y has no columns: there must be at least one target");
  Observations<Scalar> rows = make_observations<Scalar>(X, Y.col(0), weights...);
  rows.y = make_typed_view<Scalar>(Y);
  require_rows(rows);

  std::vector<Model> models(static_cast<std::size_t>(Y.cols()), model);
  if constexpr (requires { EstimatorAccess::solve_each(model, rows); }) {
    require_features(rows, supports_intercept_only<typename Model::Options>);
    auto fits = EstimatorAccess::solve_each(model, rows);
    for (std::size_t target = 0; target < fits.size(); ++target)
      EstimatorAccess::set_fit(models[target], std::move(fits[target]));
  } else {
    require_finite("y", rows.y, rows.weights);
    for (Index target = 0; target < Y.cols(); ++target)
      models[target].fit(X, Y.col(target), weights...);
  }
  return models;
}

}  // namespace detail

/// A copy of `model` fitted to each column of Y, with optional row `weights`. `Ols` and `Ridge`
/// read and factorize X once for all the targets.
template <Regressor Model, ArrayArgument Features, ArrayArgument Targets, ArrayArgument... Weights>
  requires(sizeof...(Weights) <= 1)
[[nodiscard]] std::vector<Model> fit_each(const Model& model, const Features& X, const Targets& Y,
                                          const Weights&... weights) {
  using detail::evaluate_if_needed;
  return detail::fit_targets(model, evaluate_if_needed(X), evaluate_if_needed(Y),
                             evaluate_if_needed(weights)...);
}

}  // namespace regress
