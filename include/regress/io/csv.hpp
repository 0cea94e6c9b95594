#pragma once

// Reads delimited text. The stages are in io/csv/, in this order: input_buffer, records, sample,
// layout, columns, row_reader (with column_values and fast_parser) and encoding.

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "regress/io/csv/dataset.hpp"
#include "regress/io/csv/encoding.hpp"

namespace regress {

/// Reads a table of UTF-8 text. Categories become dummies, and rows with a missing value are
/// dropped and counted unless it is imputed. Ambiguous input throws `InvalidInput` with the line,
/// the column and the remedy for each bad column.
inline Dataset read_csv(const std::string& path, const CsvOptions& options = {}) {
  namespace csv = detail::csv;
  csv::RowReader reader(path, options);
  std::vector<csv::RowBlock> blocks;
  reader.read_rows(blocks, std::numeric_limits<Index>::max());
  return csv::encode_rows(reader, blocks, csv::has_target_value(reader.get_selection(), blocks));
}

/// Reads the rows that `read_csv` would, in chunks and in constant memory:
///
///   CsvReader reader(path);
///   Moments<double> moments(reader.features());
///   while (const auto chunk = reader.next()) moments.add(chunk->X, chunk->y);
///
/// Without a `coding`, a first pass finds any levels and imputed values. With one, a first pass
/// over leading rows with a missing target finds whether any row has a target.
class CsvReader {
 public:
  explicit CsvReader(const std::string& path, const CsvOptions& options = {})
      : reader_(path, options) {
    reader_.read_rows(blocks_, 1);
    const detail::csv::ColumnSelection& selection = reader_.get_selection();
    const bool needs_coding =
        !options.coding &&
        (options.missing == Missing::impute ||
         std::ranges::any_of(selection.columns, &detail::csv::SelectedColumn::is_categorical));
    if (needs_coding && !reader_.is_seekable()) {
      detail::throw_error(
          path, " cannot be read twice, to find its levels or imputed values: give a `coding`");
    }
    includes_target_ = selection.has_target && (!reader_.is_seekable() ||
                                                detail::csv::has_target_value(selection, blocks_));
    if (needs_coding || includes_target_ != selection.has_target) run_first_pass(needs_coding);
    metadata_ = detail::csv::encode_rows(reader_, {}, includes_target_);
  }

  [[nodiscard]] Index features() const { return std::ssize(metadata_.feature_names); }
  [[nodiscard]] std::vector<std::string> feature_names() const { return metadata_.feature_names; }
  [[nodiscard]] std::string target_name() const { return metadata_.target_name; }
  /// A detected number format is that of the rows read so far.
  [[nodiscard]] CsvCoding coding() const { return metadata_.coding; }
  [[nodiscard]] std::vector<Index> get_title_lines() const { return metadata_.title_lines; }

  /// How many rows have been dropped so far.
  [[nodiscard]] Index dropped_rows() const { return reader_.get_dropped_count(); }
  [[nodiscard]] std::map<std::string, Index> get_dropped_rows_by_column() const {
    return reader_.get_dropped_counts_by_column();
  }

  /// The next `rows` rows, fewer at the end of the table, and then nothing.
  std::optional<Dataset> next(Index rows) {
    detail::require_positive("rows", static_cast<double>(rows));
    reader_.read_rows(blocks_, rows);
    Dataset chunk = detail::csv::encode_rows(reader_, blocks_, includes_target_);
    blocks_.clear();
    metadata_.coding.decimal = chunk.coding.decimal;
    metadata_.coding.has_digit_groups = chunk.coding.has_digit_groups;
    return chunk.lines.empty() ? std::nullopt : std::optional(std::move(chunk));
  }

  /// The next chunk of about 8 MB.
  std::optional<Dataset> next() { return next(detail::csv::choose_chunk_size(features() + 1)); }

 private:
  void run_first_pass(bool needs_coding) {
    const detail::csv::ColumnSelection& selection = reader_.get_selection();
    for (bool has_more = true; has_more && (needs_coding || !includes_target_); blocks_.clear()) {
      has_more =
          reader_.read_rows(blocks_, detail::csv::choose_chunk_size(std::ssize(selection.columns)));
      includes_target_ = includes_target_ || detail::csv::has_target_value(selection, blocks_);
    }
    reader_.rewind();
  }

  detail::csv::RowReader reader_;
  std::vector<detail::csv::RowBlock> blocks_;  ///< Rows that are parsed and not yet returned.
  bool includes_target_ = true;
  Dataset metadata_;  ///< The names and the coding, with no rows.
};

}  // namespace regress
