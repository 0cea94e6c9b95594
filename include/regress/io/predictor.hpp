#pragma once

// A fitted model of any type, with the coding of its columns. `load_predictor` in io/json.hpp
// creates one from a file.

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "regress/data/input.hpp"
#include "regress/io/csv/encoding.hpp"

namespace regress {

/// One value of a record: a number, a `bool`, text, or `std::nullopt` if it is missing.
struct RecordField {
  template <detail::csv::Arithmetic Number>
  RecordField(std::string column_name, Number value)
      : name(std::move(column_name)), number(static_cast<double>(value)) {
    if constexpr (std::same_as<Number, bool>) {
      text = value ? "true" : "false";
    } else {
      text = detail::csv::format_shortest(value);
    }
  }
  /// A character would be converted to its code point: pass it as a string.
  template <detail::csv::Arithmetic Character>
    requires(std::same_as<Character, char> || std::same_as<Character, wchar_t> ||
             std::same_as<Character, char8_t> || std::same_as<Character, char16_t> ||
             std::same_as<Character, char32_t>)
  RecordField(std::string column_name, Character value) = delete;
  RecordField(std::string column_name, std::string_view value)
      : name(std::move(column_name)), text(value) {}
  RecordField(std::string column_name, std::nullopt_t) : name(std::move(column_name)) {}

  std::string name;
  std::string text;  ///< For a number, the shortest text that identifies it in its own type.
  std::optional<double> number;  ///< Set for a number or a `bool`.
};

namespace detail {

template <class Model>
concept Predicting =
    requires(const Model& model, const Matrix<typename Model::Scalar>& X) { model.predict(X); };

}  // namespace detail

namespace detail::csv {

/// Throws unless `coding` describes the X of a model of `feature_count` features, unambiguously.
inline void check_model_coding(const CsvCoding& coding, Index feature_count) {
  check_coding(coding);
  if (const Index count = std::ssize(list_features(coding)); count != feature_count) {
    throw_error("coding gives ", count, " features and the model has ", feature_count,
                ": use the coding of the Dataset on which it was fitted");
  }
  std::map<std::string_view, Index> positions;
  for (const CsvCoding::Column& column : coding.features) {
    if (positions.emplace(column.name, column.position).first->second == column.position) continue;
    throw_error("coding has several columns called ", quote_text(column.name), ": rename one");
  }
}

/// Parses text in the number format of `coding`, or with a decimal point if that is unambiguous.
inline std::optional<double> parse_field_number(std::string_view text, const CsvCoding& coding) {
  if (const auto value = parse_coded_number(text, coding)) return value;
  if (coding.decimal == ',' && parse_grouped_number(text, ',')) return {};
  return parse_number(text, '.');
}

/// The field as `RowReader` would parse its cell: a number, the index of a level, or NaN if it is
/// missing and can be imputed.
inline double parse_field(const RecordField& field, const CsvCoding::Column& column,
                          const CsvCoding& coding, const MissingMarkers& markers) {
  const std::string text(trim_blanks(replace_all(field.text, "\u00A0", " ")));
  const auto throw_field_error = [&](std::string_view reason) {
    throw_error("the record's column ", quote_text(column.name), ": ", quote_text(text), " ",
                reason);
  };
  const std::optional<double> number =
      field.number ? field.number : parse_field_number(text, coding);
  // Markers and levels are decimal text, so -999.9f is compared as -999.9.
  const std::optional<double> decimal_value = field.number ? parse_number(text, '.') : number;
  const auto matches_marker = [&](std::optional<double> value) {
    // A number has no decimal mark, so it matches a marker that was written with either.
    return value && (std::isnan(*value) || markers.matches_number(*value, ','));
  };
  if (markers.matches_text(text) || matches_marker(number) || matches_marker(decimal_value)) {
    if (!coding.imputes_missing || !is_imputable(column, coding.unseen_levels)) {
      throw_field_error("is a missing value, and the coding has no imputed value for the column");
    }
    return std::numeric_limits<double>::quiet_NaN();
  }
  const std::vector<std::string>& levels = column.levels;
  if (levels.empty()) {
    if (!number && is_numeric(text)) {
      throw_field_error("is not in the number format of the coding: pass it as a number");
    }
    if (!number || !std::isfinite(*number)) throw_field_error("is not a finite number");
    return number.value_or(0);
  }

  const bool is_bool = field.number && (text == "true" || text == "false");
  // From 2^53, distinct integers round to the same double, so they are compared as text.
  if (field.number && std::abs(*field.number) < 0x1p53) {
    const auto matches = [&](const std::string& level) {
      const std::optional<double> value = parse_field_number(level, coding);
      return value ? value == number || value == decimal_value
                   : is_bool && fold_case(level) == text;
    };
    if (const auto level = std::ranges::find_if(levels, matches); level != levels.end()) {
      if (std::any_of(level + 1, levels.end(), matches)) {
        throw_field_error("equals several levels: give it as text");
      }
      return static_cast<double>(level - levels.begin());
    }
  } else {
    auto level = std::ranges::find(levels, text);
    if (level == levels.end()) level = std::ranges::find(levels, toggle_zero_fraction(text));
    if (level != levels.end()) return static_cast<double>(level - levels.begin());
  }
  if (const auto reason = find_misspelling(index_spellings(levels), text))
    throw_field_error(*reason);
  if (is_bool || (field.number && std::ranges::none_of(levels, is_numeric))) {
    throw_field_error(format_message("is not text, and the column has levels such as ",
                                     quote_text(levels[0]), ": pass the level as text"));
  }
  if (coding.unseen_levels != UnseenLevels::baseline)
    throw_field_error(explain_unseen_level(column, text));
  return 0;
}

}  // namespace detail::csv

/// Scores files and records by the names of their columns. Its members are `const`, and may be
/// called from several threads. A copy shares the model.
class Predictor {
 public:
  /// `coding` is that of the `Dataset` on which `model` was fitted.
  template <detail::Predicting Model>
  Predictor(Model model, CsvCoding coding)
      : coding_(std::move(coding)),
        features_(detail::csv::list_features(coding_)),
        markers_(coding_.missing_values) {
    detail::csv::check_model_coding(coding_, model.features());
    predict_rows_ = [shared = std::make_shared<const Model>(std::move(model))](
                        const detail::MatrixView<double>& X) -> Eigen::VectorXd {
      if constexpr (std::same_as<typename Model::Scalar, double>) {
        return shared->predict(X.as_eigen());
      } else {
        return shared->predict(Matrix<float>(X.as_eigen().cast<float>())).template cast<double>();
      }
    };
  }

  [[nodiscard]] const CsvCoding& get_coding() const { return coding_; }

  /// The names of the columns of X that `predict` takes.
  [[nodiscard]] std::vector<std::string> get_feature_names() const {
    std::vector<std::string> names;
    names.reserve(features_.size());
    for (const auto& feature : features_) names.push_back(feature.name);
    return names;
  }

  /// One prediction for each row of an encoded X, of any scalar type.
  template <ArrayArgument Features>
  [[nodiscard]] Eigen::VectorXd predict(const Features& X) const {
    const auto& matrix = detail::evaluate_if_needed(X);
    return predict_rows_(detail::make_typed_view<double>(
        detail::evaluate_if_needed(matrix.template cast<double>())));
  }

  /// One value for each data row of the file, in order. It is NaN for a row with a missing value
  /// that is not imputed, with an unseen level, or at which the model has no finite prediction.
  /// `options.coding` is replaced by that of the model.
  [[nodiscard]] Eigen::VectorXd predict_csv(const std::string& path,
                                            CsvOptions options = {}) const {
    namespace csv = detail::csv;
    options.coding = coding_;
    csv::RowReader reader(path, options, csv::ReadMode::scoring);
    const Index chunk_size = csv::choose_chunk_size(std::ssize(features_) + 1);
    const std::vector<Index>& unscored_lines = reader.get_unscored_lines();
    std::size_t unscored_count = 0;
    std::vector<double> values;
    for (bool has_more = true; has_more;) {
      std::vector<csv::RowBlock> blocks;
      has_more = reader.read_rows(blocks, chunk_size);
      const Dataset chunk = csv::encode_rows(reader, blocks, /*includes_target=*/false);
      Eigen::VectorXd predictions(chunk.X.rows());
      predict_or_nan(detail::make_view(chunk.X), predictions.data());
      for (Index i = 0; i < predictions.size(); ++i) {
        for (; unscored_count < unscored_lines.size() &&
               unscored_lines[unscored_count] < chunk.lines[i];
             ++unscored_count) {
          values.push_back(unscored_value);
        }
        values.push_back(predictions(i));
      }
    }
    values.insert(values.end(), unscored_lines.size() - unscored_count, unscored_value);
    return Eigen::VectorXd::Map(values.data(), std::ssize(values));
  }

  /// The prediction for one record, which may have other fields too. Throws `InvalidInput` if it
  /// cannot be scored.
  ///
  ///   predictor.predict_record({{"area", 50.0}, {"region", "EU"}});
  [[nodiscard]] double predict_record(const std::vector<RecordField>& record) const {
    namespace csv = detail::csv;
    std::vector<std::string> names;
    names.reserve(record.size());
    for (const RecordField& field : record) names.emplace_back(csv::trim_blanks(field.name));
    const std::vector<Index> positions =
        csv::ColumnResolver(std::move(names), "the record").match_names(coding_);
    std::vector<double> values(coding_.features.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] = csv::parse_field(record[positions[k]], coding_.features[k], coding_, markers_);
    }
    Eigen::RowVectorXd x(std::ssize(features_));
    for (Index j = 0; j < x.size(); ++j) {
      x(j) = features_[j].encode_value(values[features_[j].source_index]);
    }
    return predict_rows_(detail::make_view(x))(0);
  }

 private:
  static constexpr double unscored_value = std::numeric_limits<double>::quiet_NaN();

  /// A model rejects a whole batch for one row, so a rejected batch is bisected.
  void predict_or_nan(const detail::MatrixView<double>& X, double* output) const {
    if (X.rows == 0) return;
    try {
      Eigen::VectorXd::Map(output, X.rows) = predict_rows_(X);
      return;
    } catch (const InvalidInput&) {
      *output = unscored_value;
    }
    const Index half = X.rows / 2;
    if (half == 0) return;
    predict_or_nan(X.slice_rows(0, half), output);
    predict_or_nan(X.slice_rows(half, X.rows - half), output + half);
  }

  CsvCoding coding_;
  std::vector<detail::csv::EncodedFeature> features_;
  detail::csv::MissingMarkers markers_;
  std::function<Eigen::VectorXd(const detail::MatrixView<double>&)> predict_rows_;
};

}  // namespace regress
