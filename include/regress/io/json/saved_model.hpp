#pragma once

// The conversion between a model and the plain options and fit that are serialized.

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "regress/core/estimator.hpp"
#include "regress/io/json/summaries.hpp"

namespace regress::detail::json {

/// The `type` key of a saved file. Each saveable type specializes it.
template <class Model>
inline constexpr std::string_view type_name = {};

/// The `scalar` key of a saved file.
template <FloatOrDouble Scalar>
inline constexpr std::string_view scalar_name = std::same_as<Scalar, float> ? "float" : "double";

/// The primary template serves an estimator whose fit is plain data.
template <class Model>
struct SavedModel {
  typename Model::Options options;
  std::remove_cvref_t<decltype(EstimatorAccess::get_fit(std::declval<Model>()))> fit;

  static SavedModel from_model(const Model& model) {
    return {model.options(), EstimatorAccess::get_fit(model)};
  }
  void serialize_fit(Archive& archive) { serialize(archive, fit, options); }
  void restore_fit(Model& model) { EstimatorAccess::set_fit(model, std::move(fit)); }
};

/// The options of a type that is constructed from its number of features.
inline void serialize(Archive& archive, Index& feature_count) {
  archive.transfer_field("features", feature_count);
}

/// Transfers the type, the scalar, the options and the fit. Returns an unfitted model,
/// whose constructor has validated the options before the fit's constraints depend on them.
template <class Model>
Model serialize_model(Archive& archive, SavedModel<Model>& saved) {
  const std::string_view expected_scalar = scalar_name<typename Model::Scalar>;
  std::string type(type_name<Model>);
  std::string scalar(expected_scalar);
  archive.transfer_field("type", type);
  archive.transfer_field("scalar", scalar);
  if (type != type_name<Model> || scalar != expected_scalar) {
    throw_error("its type is ", type, "<", scalar, ">, not ", type_name<Model>, "<",
                expected_scalar, ">");
  }
  archive.transfer_object("options", [&](Archive& options) { serialize(options, saved.options); });
  Model model(saved.options);
  archive.transfer_object("fit", [&](Archive& fit) { saved.serialize_fit(fit); });
  return model;
}

}  // namespace regress::detail::json
