#pragma once

// The saved options and fit of `Lasso`.

#include "regress/io/json/linear_fit.hpp"
#include "regress/io/json/saved_model.hpp"
#include "regress/io/json/selection.hpp"
#include "regress/lasso.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<Lasso<Scalar>> = "Lasso";

inline void serialize(Archive& archive, LassoOptions& options) {
  archive.transfer_field("lambda", options.lambda);
  archive.transfer_field("lambdas", options.lambdas);
  archive.transfer_field("l1_ratio", options.l1_ratio);
  archive.transfer_field("positive", options.positive);
  serialize_selection(archive, options);
  archive.transfer_field("tolerance", options.tolerance);
  archive.transfer_field("max_iterations", options.max_iterations);
}

template <class Scalar>
void serialize(Archive& archive, LassoFit<Scalar>& fit, const LassoOptions&) {
  serialize_linear_fit(archive, fit);
  archive.transfer_field("lambda", fit.lambda, any_number);
  archive.transfer_field("duality_gap", fit.duality_gap, any_number);
  archive.transfer_object("path",
                          [&](Archive& path) { serialize_path(path, fit.path, fit.features()); });
}

}  // namespace regress::detail::json
