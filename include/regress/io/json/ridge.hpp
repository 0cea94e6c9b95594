#pragma once

// The saved options and fit of `Ridge`.

#include <utility>

#include "regress/io/json/linear_fit.hpp"
#include "regress/io/json/saved_model.hpp"
#include "regress/ridge.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<Ridge<Scalar>> = "Ridge";

inline void serialize(Archive& archive, RidgeOptions& options) {
  archive.transfer_field("lambda", options.lambda);
  archive.transfer_field("lambdas", options.lambdas);
  archive.transfer_field("standardize", options.standardize);
  archive.transfer_field("fit_intercept", options.fit_intercept);
  archive.transfer_enum(
      "criterion", options.criterion,
      {{RidgeCriterion::leave_one_out, "leave_one_out"}, {RidgeCriterion::gcv, "gcv"}});
}

template <class Scalar>
void serialize(Archive& archive, RidgeFit<Scalar>& fit, const RidgeOptions&) {
  serialize_linear_fit(archive, fit);
  archive.transfer_field("lambda", fit.lambda, any_number);
  archive.transfer_object("path", [&](Archive& path) {
    Vector<double> degrees_of_freedom = fit.path.degrees_of_freedom();
    serialize_path(path, fit.path, fit.features());
    path.transfer_list("degrees_of_freedom", degrees_of_freedom, fit.path.size(), any_number);
    fit.path = {std::move(fit.path), std::move(degrees_of_freedom)};
  });
}

}  // namespace regress::detail::json
