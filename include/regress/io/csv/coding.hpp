#pragma once

// The columns of X that a `CsvCoding` defines, and the validation of a coding and of the options.

#include <cmath>
#include <set>

#include "regress/data/errors.hpp"
#include "regress/io/csv/cells.hpp"

namespace regress::detail::csv {

/// One column of X, as a function of a parsed value: a number, the index of a level, or NaN if the
/// cell is missing.
struct EncodedFeature {
  enum class Type : std::uint8_t { number, dummy, missing_indicator };

  std::string name;
  Index source_index;  ///< In `CsvCoding::features`.
  Type type;
  double parameter;  ///< The imputed value of a number, or the level index of a dummy.

  [[nodiscard]] double encode_value(double value) const {
    if (type == Type::number) return std::isnan(value) ? parameter : value;
    return (type == Type::dummy ? value == parameter : std::isnan(value)) ? 1 : 0;
  }
};

/// A level's index is its position in `CsvCoding::Column::levels`.
inline std::vector<EncodedFeature> list_features(const CsvCoding& coding) {
  using enum EncodedFeature::Type;
  std::vector<EncodedFeature> features;
  for (Index k = 0; k < std::ssize(coding.features); ++k) {
    const CsvCoding::Column& column = coding.features[k];
    if (column.levels.empty()) features.push_back({column.name, k, number, column.imputed_value});
    for (Index i = 1; i < std::ssize(column.levels); ++i) {
      features.push_back({column.name + "=" + column.levels[i], k, dummy, static_cast<double>(i)});
    }
    if (column.has_indicator) {
      features.push_back({column.name + "=(missing)", k, missing_indicator, 0});
    }
  }
  return features;
}

/// Whether imputation can encode a missing value of the column. In a category that had none, the
/// missing level is an unseen one.
inline bool is_imputable(const CsvCoding::Column& column,
                         std::optional<UnseenLevels> unseen_levels) {
  return column.levels.empty() || column.has_indicator || unseen_levels == UnseenLevels::baseline;
}

/// The end of an error message about a `level` that the column does not have.
inline std::string explain_unseen_level(const CsvCoding::Column& column, const std::string& level) {
  return format_message(
      std::ranges::contains(column.dropped_levels, level)
          ? "has no dummy, since every training row with this level was dropped for a missing "
            "value: train with `missing` set to Missing::impute"
          : "is not a level of `coding`: correct it",
      ", or set `unseen_levels` to UnseenLevels::baseline");
}

inline void check_decimal(std::string_view name, std::optional<char> decimal) {
  if (!decimal || *decimal == '.' || *decimal == ',') return;
  throw_error(name, " is ", quote_text({&*decimal, 1}), ": it must be a point or a comma");
}

/// A coding is a public aggregate, so it may have been edited.
inline void check_coding(const CsvCoding& coding) {
  if (coding.features.empty()) {
    throw_error("coding has no features: take it from the Dataset of an earlier file");
  }
  const auto check_column = [&](const CsvCoding::Column& column) {
    const std::set<std::string_view> levels(column.levels.begin(), column.levels.end());
    if (levels.size() != column.levels.size()) {
      throw_error("coding repeats a level of column ", quote_text(column.name));
    }
    if (!std::isfinite(column.imputed_value)) {
      throw_error("coding has the imputed_value ", column.imputed_value, " for column ",
                  quote_text(column.name), ": it must be finite");
    }
  };
  std::ranges::for_each(coding.features, check_column);
  check_column(coding.target);
  check_decimal("coding.decimal", coding.decimal);
  if (const std::size_t level_count = coding.target.levels.size();
      level_count != 0 && level_count != 2) {
    throw_error("coding has ", level_count, " levels for its target: it must have 0 or 2");
  }
}

/// Validates the options, and takes from `coding` the policies that are not given.
inline CsvOptions resolve_options(CsvOptions options) {
  if (const auto c = options.separator; c && !std::string_view(",;\t |:").contains(*c)) {
    throw_error("separator is ", quote_text({&*c, 1}),
                ": it must be a comma, semicolon, tab, space, bar or colon");
  }
  check_decimal("decimal", options.decimal);
  require_non_negative("skip_lines", static_cast<double>(options.skip_lines));
  if (options.max_rows) require_positive("max_rows", static_cast<double>(*options.max_rows));
  if (!options.coding) return options;
  const CsvCoding& coding = *options.coding;
  check_coding(coding);
  if (options.missing == Missing::impute && !coding.imputes_missing) {
    throw_error(
        "missing is Missing::impute, but `coding` has no imputed values: read the first "
        "file with Missing::impute too");
  }
  if (!options.missing && coding.imputes_missing) options.missing = Missing::impute;
  if (!options.unseen_levels) options.unseen_levels = coding.unseen_levels;
  for (const std::string& marker : resolve_markers(coding.missing_values)) {
    options.missing_values.push_back(marker);
  }
  return options;
}

}  // namespace regress::detail::csv
