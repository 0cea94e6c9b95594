#pragma once

// The saved options and fit of `Robust`.

#include <cmath>

#include "regress/io/json/linear_fit.hpp"
#include "regress/io/json/saved_model.hpp"
#include "regress/robust.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<Robust<Scalar>> = "Robust";

inline void serialize(Archive& archive, RobustOptions& options) {
  archive.transfer_enum("method", options.method,
                        {{RobustMethod::mm, "mm"}, {RobustMethod::huber, "huber"}});
  archive.transfer_field("tuning_constant", options.tuning_constant);
  archive.transfer_field("seed", options.seed);
  archive.transfer_field("fit_intercept", options.fit_intercept);
}

inline void serialize(Archive& archive, robust::Inference& inference, Index term_count) {
  constexpr NumberConstraint exponent_range{[](double x) { return std::abs(x) <= 2100; },
                                            "from -2100 to 2100"};
  archive.transfer_optional_list("effects", inference.effects, term_count, any_number);
  const Index size = inference.effects.size();
  archive.transfer_list("unit_exponents", inference.unit_exponents, size, exponent_range);
  const auto transfer_matrix = [&](const char* key, Matrix<double>& matrix) {
    Vector<double> values = matrix.reshaped();
    archive.transfer_list(key, values, size * size, any_number);
    matrix = values.reshaped(size, size);
  };
  transfer_matrix("inverse", inference.inverse);
  transfer_matrix("meat", inference.meat);
  archive.transfer_field("r_squared", inference.r_squared, any_number);
}

template <class Scalar>
void serialize(Archive& archive, RobustFit<Scalar>& fit, const RobustOptions& options) {
  serialize_linear_fit(archive, fit);
  archive.transfer_field("aliased", fit.aliased, count_range);
  check_aliased(archive, fit.aliased, fit.features());
  const Index term_count =
      fit.features() - std::ssize(fit.aliased) + (options.fit_intercept ? 1 : 0);
  archive.transfer_field("scale", fit.scale, any_number);
  archive.transfer_field("row_count", fit.row_count, count_range);
  if (fit.row_count < term_count + (fit.scale == 0 ? 0 : 1))
    archive.throw_field_error("row_count", "is too small for ", term_count, " terms");
  archive.transfer_field("tuning_constant", fit.tuning_constant, positive);
  archive.transfer_field("residual_rounding", fit.residual_rounding, any_number);
  archive.transfer_object("inference",
                          [&](Archive& fields) { serialize(fields, fit.inference, term_count); });
}

}  // namespace regress::detail::json
