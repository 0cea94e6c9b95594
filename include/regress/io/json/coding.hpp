#pragma once

// The saved `CsvCoding`. Each field of its columns is one flat list, since a file may have few
// objects and keys.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "regress/io/csv/dataset.hpp"
#include "regress/io/json/archive.hpp"

namespace regress::detail::json {

/// Transfers one field of every column, as a list of `Stored`.
template <class Stored, class Field>
void serialize_column_field(Archive& archive, const char* key,
                            std::vector<CsvCoding::Column>& columns,
                            Field CsvCoding::Column::* field, NumberConstraint constraint) {
  std::vector<Stored> values;
  values.reserve(columns.size());
  for (const CsvCoding::Column& column : columns) values.push_back(column.*field);
  archive.transfer_list(key, values, std::ssize(columns), constraint);
  for (std::size_t k = 0; k < columns.size(); ++k)
    columns[k].*field = static_cast<Field>(values[k]);
}

/// Transfers a list of levels for every column, concatenated under `key`.
inline void serialize_levels(Archive& archive, const char* key, const char* count_key,
                             std::vector<CsvCoding::Column>& columns,
                             std::vector<std::string> CsvCoding::Column::* field) {
  std::vector<std::string> levels;
  std::vector<Index> counts;
  for (const CsvCoding::Column& column : columns) {
    levels.insert(levels.end(), (column.*field).begin(), (column.*field).end());
    counts.push_back(std::ssize(column.*field));
  }
  archive.transfer_field(key, levels);
  archive.transfer_list(count_key, counts, std::ssize(columns), count_range);
  auto next = levels.begin();
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const Index remaining_count = levels.end() - next;
    if (k + 1 == columns.size() ? counts[k] != remaining_count : counts[k] > remaining_count) {
      archive.throw_field_error(count_key, "must add up to the ", levels.size(), " values of ",
                                key);
    }
    (columns[k].*field).assign(next, next + counts[k]);
    next += counts[k];
  }
}

/// The lists describe the features, and then the target.
inline void serialize(Archive& archive, CsvCoding& coding) {
  using Column = CsvCoding::Column;
  std::vector<Column> columns = std::move(coding.features);
  columns.push_back(std::move(coding.target));
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  columns.resize(archive.transfer_nonempty_list("names", names));
  for (std::size_t k = 0; k < columns.size(); ++k) columns[k].name = names[k];
  serialize_column_field<Index>(archive, "positions", columns, &Column::position, count_range);
  serialize_levels(archive, "levels", "level_counts", columns, &Column::levels);
  serialize_levels(archive, "dropped_levels", "dropped_level_counts", columns,
                   &Column::dropped_levels);
  serialize_column_field<double>(archive, "imputed_values", columns, &Column::imputed_value,
                                 finite);
  serialize_column_field<int>(archive, "has_indicator", columns, &Column::has_indicator,
                              unit_interval);
  coding.target = std::move(columns.back());
  columns.pop_back();
  coding.features = std::move(columns);

  archive.transfer_field("file_columns", coding.file_columns, count_range);
  archive.transfer_field("has_header", coding.has_header);
  archive.transfer_field("missing_values", coding.missing_values);
  archive.transfer_field("imputes_missing", coding.imputes_missing);
  auto& policy = coding.unseen_levels;
  if (archive.transfer_presence("unseen_levels", policy.has_value())) {
    archive.transfer_enum("unseen_levels", policy ? *policy : policy.emplace(),
                          {{UnseenLevels::refuse, "refuse"}, {UnseenLevels::baseline, "baseline"}});
  }
  auto& decimal = coding.decimal;
  if (archive.transfer_presence("decimal", decimal.has_value())) {
    archive.transfer_enum("decimal", decimal ? *decimal : decimal.emplace(),
                          {{'.', "."}, {',', ","}});
  }
  archive.transfer_field("has_digit_groups", coding.has_digit_groups);
}

/// The `coding` key of a file.
inline void serialize(Archive& archive, std::optional<CsvCoding>& coding) {
  if (archive.get_version() < 2 || !archive.transfer_presence("coding", coding.has_value())) return;
  archive.transfer_object(
      "coding", [&](Archive& fields) { serialize(fields, coding ? *coding : coding.emplace()); });
}

}  // namespace regress::detail::json
