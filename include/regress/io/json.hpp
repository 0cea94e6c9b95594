#pragma once

// Saves and loads every estimator and `Moments`. Needs nlohmann-json. The format is in
// docs/saving.md.

#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "regress/io/json/coding.hpp"
#include "regress/io/json/gradient_descent.hpp"
#include "regress/io/json/lasso.hpp"
#include "regress/io/json/least_squares.hpp"
#include "regress/io/json/locally_weighted.hpp"
#include "regress/io/json/moments.hpp"
#include "regress/io/json/quantile.hpp"
#include "regress/io/json/ridge.hpp"
#include "regress/io/json/robust.hpp"
#include "regress/io/json/rolling_ols.hpp"
#include "regress/io/json/stagewise.hpp"
#include "regress/io/predictor.hpp"

namespace regress {
namespace detail::json {

template <template <class> class... Models>
struct ModelList {
  template <class Model>
  static constexpr bool contains =
      ((std::same_as<Model, Models<double>> || std::same_as<Model, Models<float>>) || ...);

  /// Calls `visit.operator()<Model>()` for each type.
  template <class Visitor>
  static void visit_types(const Visitor& visit) {
    ((visit.template operator()<Models<double>>(), visit.template operator()<Models<float>>()),
     ...);
  }
};

/// The types that `save`, `load` and `load_predictor` accept. Each has a header in io/json/.
// clang-format off
using SaveableModels = ModelList<
    GradientDescent,
    Lasso,
    LocallyWeighted,
    Ols,
    Polynomial,
    Quantile,
    Ridge,
    Robust,
    RollingOls,
    Stagewise,
    Moments>;
// clang-format on

template <class Model>
void save_model(const Model& model, std::optional<CsvCoding> coding, const fs::path& path) {
  try {
    auto saved = SavedModel<Model>::from_model(model);
    if (coding) csv::check_model_coding(*coding, model.features());
    Json content = Json::object();
    Archive archive(Archive::Direction::save, format_version, content);
    serialize_model(archive, saved);
    serialize(archive, coding);
    write_document(path, content);
  } catch (const InvalidInput& error) {
    throw_error("cannot save ", path.string(), ": ", error.what());
  } catch (const std::system_error& error) {
    throw_error<Error>("cannot save ", path.string(), ": ", error.code().message());
  }
}

/// Consumes `document`, and sets `coding` if it has one.
template <class Model>
Model restore_model(Document& document, std::optional<CsvCoding>& coding) {
  SavedModel<Model> saved{};
  Archive archive(Archive::Direction::load, document.version, document.content);
  Model model = serialize_model(archive, saved);
  serialize(archive, coding);
  archive.check_consumed();
  saved.restore_fit(model);
  return model;
}

/// Returns `restore(document)`, and adds the path to any error.
template <std::invocable<Document&> Restore>
auto load_document(const fs::path& path, const Restore& restore) {
  try {
    Document document = read_document(path);
    return restore(document);
  } catch (const InvalidInput& error) {
    throw_error("cannot load ", path.string(), ": ", error.what());
  } catch (const std::system_error& error) {
    throw_error("cannot load ", path.string(), ": ", error.code().message());
  }
}

template <class Models>
Predictor restore_predictor(Document& document) {
  std::string type;
  std::string scalar;
  if (!decode(document.content["type"], type) || !decode(document.content["scalar"], scalar)) {
    throw_error("its type and scalar must be strings");
  }
  std::optional<Predictor> predictor;
  Models::visit_types([&]<class Model> {
    if (type != type_name<Model> || scalar != scalar_name<typename Model::Scalar>) return;
    if constexpr (Predicting<Model>) {
      std::optional<CsvCoding> coding;
      auto model = restore_model<Model>(document, coding);
      if (!coding) {
        throw_error(
            "it has no coding: write it with save(model, coding, path), or open it with "
            "load<",
            type, "<", scalar, ">>");
      }
      predictor.emplace(std::move(model), std::move(*coding));
    } else {
      throw_error("its type is ", type, ", which does not predict: save a model fitted from it");
    }
  });
  if (!predictor) {
    throw_error("its type is ", type, "<", scalar, ">, which is not known: upgrade regress");
  }
  return std::move(*predictor);
}

}  // namespace detail::json

/// An estimator of this library, or `Moments`.
template <class Model>
concept Saveable = detail::json::SaveableModels::contains<Model>;

/// Writes a fitted model with its options. The file is replaced atomically: if this throws or the
/// process is killed, an existing file is unchanged. A read-only file is an error.
template <Saveable Model>
void save(const Model& model, const std::filesystem::path& path) {
  detail::json::save_model(model, std::nullopt, path);
}

/// Also writes the `coding` of the `Dataset` on which the model was fitted, for `load_predictor`.
template <Saveable Model>
  requires detail::Predicting<Model>
void save(const Model& model, const CsvCoding& coding, const std::filesystem::path& path) {
  detail::json::save_model(model, coding, path);
}

/// Returns the saved model, which predicts the same bits and can resume incremental fitting. Throws
/// `InvalidInput` unless the file is an unmodified save of this type.
///
///   const auto model = load<Ridge<>>("model.json");
template <Saveable Model>
[[nodiscard]] Model load(const std::filesystem::path& path) {
  return detail::json::load_document(path, [](detail::json::Document& document) {
    std::optional<CsvCoding> coding;
    return detail::json::restore_model<Model>(document, coding);
  });
}

/// Opens a file of `save(model, coding, path)`, whatever the model's type. It is a template so that
/// only a program that calls it compiles the loader of every estimator.
template <class Models = detail::json::SaveableModels>
[[nodiscard]] Predictor load_predictor(const std::filesystem::path& path) {
  return detail::json::load_document(path, detail::json::restore_predictor<Models>);
}

}  // namespace regress
