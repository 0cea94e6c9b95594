#pragma once

// The saved fields that the linear estimators share.

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "regress/core/linear_fit.hpp"
#include "regress/core/path.hpp"
#include "regress/io/json/summaries.hpp"

namespace regress::detail::json {

template <class Scalar>
void serialize_linear_fit(Archive& archive, LinearFit<Scalar>& fit,
                          bool allows_intercept_only = false) {
  archive.transfer_field("coefficients", fit.coefficients);
  const Index feature_count = fit.features();
  if (feature_count == 0 && !allows_intercept_only) {
    archive.throw_field_error("coefficients", "is empty");
  }
  archive.transfer_field("intercept", fit.intercept);
  serialize_report(archive, fit.report);
  archive.transfer_object("predictor", [&](Archive& predictor) {
    predictor.transfer_field("level", fit.function.offset);
    predictor.transfer_list("centres", fit.function.centers, feature_count);
    predictor.transfer_list("slopes", fit.function.slopes, feature_count);
    predictor.transfer_optional_list("slopes_low", fit.function.slope_low_parts, feature_count);
  });
}

inline void check_aliased(Archive& archive, const std::vector<Index>& aliased,
                          Index feature_count) {
  if (std::adjacent_find(aliased.begin(), aliased.end(), std::greater_equal<>()) != aliased.end() ||
      (!aliased.empty() && aliased.back() >= feature_count)) {
    archive.throw_field_error("aliased", "must list columns of the model, in increasing order");
  }
}

template <class Scalar>
void serialize_path(Archive& archive, Path<Scalar>& path, Index feature_count) {
  Vector<double> parameters = path.parameters();
  Vector<Scalar> coefficients = path.coefficients().reshaped();
  Vector<Scalar> intercepts = path.intercepts();
  Vector<double> errors = path.errors();
  const Index point_count = archive.transfer_nonempty_list("parameters", parameters, any_number);
  archive.transfer_list("coefficients", coefficients, feature_count * point_count, any_number);
  archive.transfer_list("intercepts", intercepts, point_count, any_number);
  archive.transfer_optional_list("errors", errors, point_count, any_number);
  path = {std::move(parameters), coefficients.reshaped(feature_count, point_count),
          std::move(intercepts), std::move(errors)};
}

}  // namespace regress::detail::json
