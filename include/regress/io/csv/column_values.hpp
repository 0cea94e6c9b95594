#pragma once

// Infers a column's type and levels from its cells. An error is recorded in the column and not
// thrown, so that one exception can list every bad column.

#include "regress/io/csv/column_checks.hpp"

namespace regress::detail::csv {

/// A cell of the current row.
struct LocatedCell {
  std::string_view text;
  Index line;
};

/// Only the first error of a column is kept.
template <class... Parts>
void record_column_error(SelectedColumn& column, const Parts&... parts) {
  if (!column.has_error()) column.error = format_message(parts...);
}

template <class... Parts>
void record_cell_error(SelectedColumn& column, LocatedCell cell, const Parts&... parts) {
  if (column.has_error()) return;
  record_column_error(column, "line ", cell.line, ", column ", quote_text(column.name), ": ",
                      quote_text(cell.text), " ", parts...);
}

/// Checks a cell that is not missing against the column's type, which the first such cell sets.
/// `value` is the cell's number, unless it is ambiguous or text.
inline void check_cell(SelectedColumn& column, LocatedCell cell, std::optional<double> value,
                       const Layout& layout) {
  using enum SelectedColumn::Type;
  const bool is_first = column.first_line == 0;
  if (is_first) {
    column.first_line = cell.line;
    column.first_cell = cell.text;
    if (column.type == unknown) column.type = is_numeric(cell.text) ? numeric : categorical;
  }
  if (column.is_categorical()) {
    if (column.is_type_declared || !is_numeric(cell.text)) return;
    record_cell_error(column, {column.first_cell, column.first_line}, "is not a number, though ",
                      quote_text(cell.text), " on line ", cell.line,
                      " is: correct it, list it in `missing_values`, remove the line if it is a "
                      "second header, or ",
                      get_remedy(column));
  } else if (!column.is_explicit &&
             (is_zero_padded(cell.text) ||
              (is_first && has_identifier_name(layout, column.cell_index)))) {
    record_cell_error(column, cell,
                      "looks like an identifier or a date, not a quantity: ", get_remedy(column),
                      ", or in `features` to use it as a number");
  } else if (!value && is_numeric(cell.text)) {
    record_cell_error(column, cell,
                      "is ambiguous: set `decimal` to '.' or ',', use that mark throughout the "
                      "file, and use the other only to group thousands");
  } else if (!value) {
    record_cell_error(column, cell,
                      "is not a number: write it in plain digits, list it in `missing_values`, or ",
                      column.is_type_declared ? "remove the line" : get_remedy(column));
  } else if (!std::isfinite(*value)) {
    record_cell_error(column, cell,
                      "is outside the range of double: correct it, or mark it as missing");
  }
}

/// Checks that inferred levels are a category, in a column with `value_count` values.
inline void check_category(SelectedColumn& column, Index value_count) {
  if (!column.is_categorical() || column.is_type_declared) return;
  if (const auto error = find_category_error(column, value_count)) {
    record_cell_error(column, {error->cell, error->line}, error->reason);
  }
}

inline Index get_max_level_count(const SelectedColumn& column) {
  if (column.is_target) return 2;
  return column.is_type_declared ? 20'000 : 1'000;
}

/// Returns the index of the new level. The column has `value_count` values so far.
inline Index add_level(SelectedColumn& column, LocatedCell cell, Index value_count) {
  const Index index = std::ssize(column.levels);
  if (index < get_max_level_count(column)) {
    column.levels.insert({unescape_cell(cell.text), {index, cell.line}});
    return index;
  }
  check_category(column, value_count);
  if (column.is_target) {
    record_cell_error(
        column, cell, "is a third level, after ", quote_text(column.levels.begin()->first), " and ",
        quote_text(column.levels.rbegin()->first),
        ", and a target must have numbers or two levels: correct it, or ", get_remedy(column));
  }
  record_cell_error(column, cell, "makes more than ", index,
                    " levels, so the column looks like identifiers: ",
                    column.is_type_declared ? "exclude it with `ignore`" : get_remedy(column));
  return index;
}

/// Applies `policy` to a level that `coded` does not have. A misspelled level is always an error,
/// since it would be mistaken for the baseline. Returns false if there is no policy and no error.
inline bool resolve_unseen_level(SelectedColumn& column, LocatedCell cell,
                                 const CsvCoding::Column& coded,
                                 std::optional<UnseenLevels> policy) {
  const std::string name = unescape_cell(cell.text);
  if (column.spellings.empty()) column.spellings = index_spellings(coded.levels);
  if (const auto reason = find_misspelling(column.spellings, name)) {
    record_cell_error(column, cell, *reason);
  } else if (policy == UnseenLevels::refuse) {
    record_cell_error(column, cell, explain_unseen_level(coded, name));
  }
  return policy.has_value() || column.has_error();
}

/// The checks that need all `row_count` kept rows of the table.
inline void check_complete_column(SelectedColumn& column, Index row_count,
                                  bool is_header_inferred) {
  const auto record_error = [&](const auto&... parts) {
    record_column_error(column, "column ", quote_text(column.name), ": ", parts...);
  };
  if (column.imputed_count == row_count) {
    record_error("every value is missing, so none can be imputed: exclude it with `ignore`");
  } else if (column.is_target && is_header_inferred && column.levels.contains(column.name)) {
    record_error("its name is also one of its levels, so the first row may be data: set `header`");
  } else if (column.is_target && column.levels.size() == 1) {
    record_cell_error(column,
                      {column.levels.begin()->first, column.levels.begin()->second.first_line},
                      "is not a number, and is the only level of the target: ", get_remedy(column));
  } else if (column.baseline && !column.levels.contains(*column.baseline)) {
    record_error("`baseline_levels` gives ", quote_text(*column.baseline),
                 !column.is_categorical() ? ", but the column is numeric: list it in `categories`"
                 : column.dropped_levels.contains(*column.baseline)
                     ? ", but every row with this level was dropped for a missing value"
                     : ", which is not one of its levels");
  }
}

/// Throws one error for all the columns that have one, and for `table_error` unless it is empty.
inline void throw_recorded_errors(const std::string& path, const ColumnSelection& selection,
                                  const std::string& table_error = "") {
  constexpr Index max_explained_count = 20;  // Further columns are only named.
  std::vector<std::string> errors;
  for (const SelectedColumn& column : selection.columns) {
    if (!column.has_error()) continue;
    if (std::ssize(errors) < max_explained_count) {
      errors.push_back(column.error);
    } else if (std::ssize(errors) == max_explained_count) {
      errors.push_back("there are also errors in the columns " + quote_text(column.name));
    } else {
      errors.back() += ", " + quote_text(column.name);
    }
  }
  if (errors.empty() && table_error.empty()) return;
  if (errors.empty()) throw_error(path, ": ", table_error);
  if (!table_error.empty()) errors.push_back(table_error);
  if (errors.size() == 1) throw_error(path, ", ", errors[0]);
  std::string message = path + " has several errors:";
  for (const std::string& error : errors) message += "\n  " + error;
  throw_error(message);
}

}  // namespace regress::detail::csv
