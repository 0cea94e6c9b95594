#pragma once

// The saved options and fit of `Quantile`.

#include "regress/io/json/linear_fit.hpp"
#include "regress/io/json/saved_model.hpp"
#include "regress/quantile.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<Quantile<Scalar>> = "Quantile";

inline void serialize(Archive& archive, QuantileOptions& options) {
  archive.transfer_field("quantile", options.quantile);
  archive.transfer_field("fit_intercept", options.fit_intercept);
}

template <class Scalar>
void serialize(Archive& archive, QuantileFit<Scalar>& fit, const QuantileOptions&) {
  serialize_linear_fit(archive, fit);
  archive.transfer_field("aliased", fit.aliased, count_range);
  check_aliased(archive, fit.aliased, fit.features());
}

}  // namespace regress::detail::json
