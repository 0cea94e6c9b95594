#pragma once

// Selects the columns to read, from the options or from the coding of an earlier file.

#include <cstdint>
#include <map>

#include "regress/io/csv/column_resolver.hpp"
#include "regress/io/csv/layout.hpp"

namespace regress::detail::csv {

/// A feature or the target, with the state accumulated from its cells.
struct SelectedColumn {
  enum class Type : std::uint8_t { unknown, numeric, categorical };

  struct Level {
    Index index = 0;  ///< In order of first appearance. It is the value stored for a cell.
    Index first_line = 0;
  };

  std::string name;
  Index cell_index = 0;
  Type type = Type::unknown;
  bool is_type_declared = false;  ///< By the caller, and not inferred from the first value.
  bool is_explicit = false;       ///< The caller selected it, so it may look like identifiers.
  bool keeps_missing = false;     ///< A missing value is stored as NaN, and its row is kept.
  bool is_target = false;
  std::optional<std::string> baseline = {};
  std::map<std::string, Level, std::less<>> levels = {};          ///< Of kept rows.
  std::map<std::string, Level, std::less<>> dropped_levels = {};  ///< Of dropped rows.
  std::map<std::string, std::string> spellings = {};              ///< A cache of `index_spellings`.
  std::string first_cell = {};  ///< The first value that is not missing.
  Index first_line = 0;
  long double sum = 0;      ///< For imputation: of the values in kept rows.
  Index imputed_count = 0;  ///< Of the missing values in kept rows.
  std::string error = {};   ///< The first one found in the column.

  [[nodiscard]] bool is_categorical() const { return type == Type::categorical; }
  [[nodiscard]] bool has_error() const { return !error.empty(); }
};

struct ColumnSelection {
  std::vector<SelectedColumn> columns;  ///< The features, then the target if the file has one.
  bool has_target = true;
  std::vector<bool> is_listed_category = {};  ///< By cell index: whether it is in `categories`.

  [[nodiscard]] Index feature_count() const { return std::ssize(columns) - (has_target ? 1 : 0); }
};

inline ColumnResolver make_resolver(const Layout& layout, const std::string& path) {
  std::vector<std::string> names;
  for (Index j = layout.row_name_count; j < layout.width(); ++j) {
    names.push_back(layout.columns[j].name);
  }
  return {std::move(names), path};
}

inline ColumnSelection select_by_options(const Layout& layout, const CsvOptions& options,
                                         const std::string& path) {
  using enum SelectedColumn::Type;
  const ColumnResolver resolver = make_resolver(layout, path);
  const auto find_cell_index = [&](const CsvColumn& column, std::string_view option) {
    return layout.row_name_count + resolver.find_position(column, option);
  };
  const auto make_mask = [&](const std::vector<CsvColumn>& columns, std::string_view option) {
    std::vector<bool> mask(layout.width());
    for (const CsvColumn& column : columns) mask[find_cell_index(column, option)] = true;
    return mask;
  };
  const Index target = find_cell_index(options.target.value_or(-1), "target");
  const std::vector<bool> is_ignored = make_mask(options.ignore, "ignore");
  ColumnSelection selection{{}, true, make_mask(options.categories, "categories")};
  const auto throw_target_conflict = [&](std::string_view option) {
    throw_error(path, ": ", quote_text(layout.columns[target].name),
                " is the target, and is also in `", option, "`: choose another `target`");
  };
  if (is_ignored[target]) throw_target_conflict("ignore");

  const auto add_column = [&](Index j) {
    if (is_ignored[j]) return;
    const bool is_category = selection.is_listed_category[j];
    selection.columns.push_back({.name = layout.columns[j].name,
                                 .cell_index = j,
                                 .type = is_category ? categorical : unknown,
                                 .is_type_declared = is_category,
                                 .is_explicit = j == target || !options.features.empty(),
                                 .keeps_missing = j != target && options.missing == Missing::impute,
                                 .is_target = j == target});
  };
  for (const CsvColumn& column : options.features) {
    const Index j = find_cell_index(column, "features");
    if (j == target) throw_target_conflict("features");
    add_column(j);
  }
  for (Index j = layout.row_name_count; j < layout.width() && options.features.empty(); ++j) {
    if (j != target && !layout.columns[j].is_margin) add_column(j);
  }
  add_column(target);

  for (const auto& [name, level] : options.baseline_levels) {
    const Index j = find_cell_index(name, "baseline_levels");
    const auto column = std::ranges::find(selection.columns, j, &SelectedColumn::cell_index);
    if (column == selection.columns.end() || column->baseline) {
      throw_error(path, ": `baseline_levels` lists column ", quote_text(layout.columns[j].name),
                  column == selection.columns.end() ? ", which is not selected" : " twice");
    }
    column->baseline = level;
  }
  return selection;
}

/// The position of each feature of `coding`, then that of the target if the file has one. Columns
/// are matched by name if both files have a header, or if the header has the default names x0, x1,
/// ... of every column that is read. Otherwise they are matched by position.
inline std::vector<Index> match_columns(const Layout& layout, const CsvCoding& coding,
                                        const std::string& path, bool selects_target) {
  const ColumnResolver resolver = make_resolver(layout, path);
  const Index width = layout.width() - layout.row_name_count;
  const bool is_target_unnamed =
      selects_target && width == coding.file_columns && !resolver.has_name(coding.target.name);
  if (layout.has_header && (coding.has_header || (layout.has_coded_names && !is_target_unnamed))) {
    return resolver.match_names(coding);
  }
  const bool has_target = width == coding.file_columns;
  if (!has_target && width + 1 != coding.file_columns) {
    throw_error(path, " has ", width, " columns and the file of `coding` had ", coding.file_columns,
                ": without a header in both, only the target may be omitted");
  }
  std::vector<Index> positions;
  for (const CsvCoding::Column& feature : coding.features) {
    const Index shift = !has_target && feature.position > coding.target.position ? 1 : 0;
    positions.push_back(resolver.find_position(feature.position - shift, "coding"));
  }
  if (has_target) positions.push_back(resolver.find_position(coding.target.position, "coding"));
  return positions;
}

inline ColumnSelection select_by_coding(const Layout& layout, const CsvOptions& options,
                                        const CsvCoding& coding, const std::string& path,
                                        bool selects_target) {
  using enum SelectedColumn::Type;
  const std::vector<Index> positions = match_columns(layout, coding, path, selects_target);
  ColumnSelection selection{{}, selects_target && positions.size() > coding.features.size()};
  const auto add_column = [&](const CsvCoding::Column& coded, bool is_target) {
    const bool is_imputed =
        options.missing == Missing::impute && is_imputable(coded, options.unseen_levels);
    SelectedColumn column{.name = coded.name,
                          .cell_index = layout.row_name_count + positions[selection.columns.size()],
                          .type = coded.levels.empty() ? numeric : categorical,
                          .is_type_declared = true,
                          .is_explicit = true,
                          .keeps_missing = is_target || is_imputed,
                          .is_target = is_target};
    for (const std::string& level : coded.levels) {
      column.levels.insert({level, {std::ssize(column.levels)}});
    }
    selection.columns.push_back(std::move(column));
  };
  for (const CsvCoding::Column& feature : coding.features) add_column(feature, false);
  if (selection.has_target) add_column(coding.target, true);
  return selection;
}

/// The coding of a table of `row_count` kept rows.
inline CsvCoding make_coding(const ColumnSelection& selection, const Layout& layout,
                             const CsvOptions& options, const NumberFormat& number_format,
                             Index row_count) {
  std::vector<CsvCoding::Column> columns;
  for (const SelectedColumn& column : selection.columns) {
    CsvCoding::Column coded{column.name, column.cell_index - layout.row_name_count, {}};
    for (const auto& [name, level] : column.levels) {
      coded.levels.insert(name == column.baseline ? coded.levels.begin() : coded.levels.end(),
                          name);
    }
    for (const auto& [name, level] : column.dropped_levels) {
      if (!column.levels.contains(name)) coded.dropped_levels.push_back(name);
    }
    if (column.keeps_missing && !column.is_categorical()) {
      coded.imputed_value = static_cast<double>(column.sum / (row_count - column.imputed_count));
    }
    coded.has_indicator = column.imputed_count > 0;
    columns.push_back(std::move(coded));
  }
  return {.features = {columns.begin(), columns.end() - 1},
          .target = columns.back(),
          .file_columns = layout.width() - layout.row_name_count,
          .has_header = layout.has_header,
          .missing_values = options.missing_values,
          .imputes_missing = options.missing == Missing::impute,
          .unseen_levels = options.unseen_levels,
          .decimal = number_format.get_decimal(),
          .has_digit_groups = number_format.has_digit_groups()};
}

}  // namespace regress::detail::csv
