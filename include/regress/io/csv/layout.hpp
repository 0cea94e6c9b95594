#pragma once

// Detects the columns and the header of the first table of a file. Only records before the first
// one that looks like data can be skipped, and their lines are reported.

#include <set>
#include <span>

#include "regress/io/csv/input_buffer.hpp"
#include "regress/io/csv/sample.hpp"

namespace regress::detail::csv {

/// For `scoring`, which requires a coding, the target is not read, no line that could be a data row
/// is skipped, and a row that cannot be encoded is dropped unless an option says to refuse it.
enum class ReadMode : std::uint8_t { dataset, scoring };

struct Layout {
  struct Column {
    std::string name;
    bool is_named = false;
    bool is_numeric = false;  ///< In the sample, it has numbers, and no more text cells.
    bool is_margin = true;    ///< In the sample, it has neither a name nor a value.
  };

  char separator = ',';
  bool has_header = false;
  bool has_coded_names = false;  ///< The first row names every feature of the `coding` option.
  Index row_name_count = 0;      ///< 1 if the first column has row names, which positions exclude.
  std::vector<Column> columns;
  std::vector<Index> title_lines;  ///< Of the records that are skipped, other than the header.

  [[nodiscard]] Index width() const { return std::ssize(columns); }
};

/// Locales with a decimal comma do not separate cells by commas or spaces. That is no evidence
/// against a coding's decimal comma if its points group thousands, or if there is one column.
inline bool implies_decimal_point(const Layout& layout, const CsvOptions& options) {
  const auto& coding = options.coding;
  if (coding && coding->decimal == ',' && (coding->has_digit_groups || layout.width() == 1))
    return false;
  return layout.separator == ',' || layout.separator == ' ';
}

/// Classifies the columns of the records that have `width` cells, and removes the right margin.
inline std::vector<Layout::Column> classify_columns(std::span<const Record> records, Index width,
                                                    const MissingMarkers& markers) {
  std::vector<Layout::Column> columns(width);
  for (Index j = 0; j < width; ++j) {
    Index number_count = 0;
    Index text_count = 0;
    for (const Record& record : records) {
      if (record.size() != width || is_padding(record.cells[j])) continue;
      columns[j].is_margin = false;
      if (!markers.matches_text(record.cells[j])) {
        ++(is_numeric(record.cells[j]) ? number_count : text_count);
      }
    }
    columns[j].is_numeric = number_count > 0 && number_count >= text_count;
  }
  while (columns.size() > 1 && columns.back().is_margin) columns.pop_back();
  return columns;
}

/// Recognizes the output of R's `write.table`: a quoted header that is one cell short, above rows
/// that start with distinct quoted names and whose numbers are not quoted.
inline bool has_row_names(const Record& header, std::span<const Record> rows) {
  std::set<std::string_view> names;
  return header.text.starts_with('"') && std::ranges::all_of(rows, [&](const Record& row) {
           return row.size() == header.size() + 1 && row.text.starts_with('"') &&
                  std::ranges::count(row.text, '"') < 2 * row.size() &&
                  names.insert(row.cells[0]).second;
         });
}

class LayoutDetector {
 public:
  LayoutDetector(InputBuffer& input, const CsvOptions& options, const MissingMarkers& markers,
                 ReadMode mode)
      : input_(input),
        options_(options),
        markers_(markers),
        is_scoring_(mode == ReadMode::scoring) {}

  /// Leaves the input at the first data row.
  Layout detect_layout() {
    const Sample sample = read_sample();
    const std::span<const Record> records = sample.records;
    // Without a record that looks like data, the table starts after the comments, or at 0.
    const Index first_uncommented = std::ranges::find_if_not(records, is_comment) - records.begin();
    const Index data_index =
        sample.first_data_index.value_or(first_uncommented % std::ssize(records));
    layout_.columns = classify_columns(records, records[data_index].size(), markers_);

    Index index = 0;
    while (index < data_index && !spans_table(records[index])) ++index;
    if (index > 0 && options_.header != false &&
        has_row_names(records[index - 1], records.subspan(index))) {
      layout_.row_name_count = 1;
      --index;
    }
    layout_.has_coded_names = has_coded_names(records[index]);
    layout_.has_header = layout_.row_name_count > 0 || is_header(records, index);
    if (is_scoring_) check_first_scored_row(records[index]);
    for (Index j = 0; j < layout_.width(); ++j) {
      Layout::Column& column = layout_.columns[j];
      const Index position = j - layout_.row_name_count;
      if (layout_.has_header && position >= 0) {
        column.name = unescape_cell(records[index].cells[position]);
      }
      column.is_named = !is_padding(column.name);
      if (!column.is_named) column.name = format_message("x", position);
    }

    Index skipped_count = layout_.has_header ? index + 1 : 0;
    while (!layout_.has_header && skipped_count < data_index && is_title(records[skipped_count])) {
      ++skipped_count;
    }
    for (Index i = 0; i < (layout_.has_header ? index : skipped_count); ++i) {
      layout_.title_lines.push_back(find_line(records[i]));
    }
    if (skipped_count > 0) input_.consume_through(records[skipped_count - 1]);
    return std::move(layout_);
  }

 private:
  /// Also sets the separator. The sample has at least one record.
  Sample read_sample() {
    for (Index line = 0; line < options_.skip_lines && !input_.is_at_end(); ++line) {
      input_.skip_lines(get_line_length(input_.get_text()), 1);
    }
    std::size_t length = 0;
    for (Index line = 0; line < sample_row_count && length < max_line_bytes / 4; ++line) {
      if (length == input_.get_text().size() && !input_.read_more()) break;
      length += get_line_length(input_.get_text().substr(length));
      if (line == 0) input_.check_utf8(input_.get_text().substr(0, length));
    }
    layout_.separator = options_.separator
                            ? *options_.separator
                            : detect_separator(input_.get_text(), options_, markers_);
    for (Record record;; input_.consume_through(record)) {
      if (input_.is_at_end()) throw_error(input_.get_path(), " is empty: it must contain a table");
      input_.peek_record(layout_.separator, record);
      if (record.count_nonempty() > 0) break;
      (record.is_blank_line() ? blank_line_ : empty_row_line_) = input_.get_line();
    }
    return {input_.get_text(), layout_.separator, options_, markers_};
  }

  [[nodiscard]] Index find_line(const Record& record) const {
    return input_.find_line_after(input_.get_text_before(record.text));
  }

  /// Whether the record has the name of every feature of the coding, and none of them is a level.
  [[nodiscard]] bool has_coded_names(const Record& record) const {
    if (!options_.coding) return false;
    std::set<std::string> names;
    for (const std::string_view cell : record.cells) names.insert(fold_case(unescape_cell(cell)));
    return std::ranges::all_of(options_.coding->features, [&](const CsvCoding::Column& column) {
      return names.contains(fold_case(column.name)) &&
             !std::ranges::contains(column.levels, column.name);
    });
  }

  /// Scores are matched to rows by index, so the first data row must be unambiguous.
  void check_first_scored_row(const Record& record) const {
    const bool expects_header = options_.header || layout_.has_coded_names ||
                                (options_.coding && options_.coding->has_header);
    if (layout_.has_header && !expects_header) {
      input_.throw_line_error(find_line(record), quote_text(record.text),
                              " could be column names or data, and the file of `coding` had no "
                              "header: set `header`, or correct the row");
    }
    const Index empty_line = std::max(empty_row_line_, layout_.width() == 1 ? blank_line_ : 0);
    if (!layout_.has_header && empty_line > 0) {
      input_.throw_line_error(empty_line,
                              "this row of empty cells could be data or a margin: add a header "
                              "above it, or skip it with `skip_lines`");
    }
  }

  /// Unlike a title, a header fills most columns, or all but the first.
  [[nodiscard]] bool spans_table(const Record& record) const {
    const Index used_count = std::ranges::count(layout_.columns, false, &Layout::Column::is_margin);
    const Index count = record.count_nonempty();
    return record.size() >= layout_.width() && count <= layout_.width() &&
           (2 * count > used_count || (record.cells[0].empty() && count == layout_.width() - 1));
  }

  [[nodiscard]] bool has_text_in_numeric_column(const Record& record) const {
    for (Index j = 0; j < std::min(record.size(), layout_.width()); ++j) {
      if (layout_.columns[j].is_numeric && is_text(record.cells[j], markers_)) return true;
    }
    return false;
  }

  /// A comment or a padded title, unless it could be a row of the table.
  [[nodiscard]] bool is_title(const Record& record) const {
    if (record.size() < layout_.width() || record.count_nonempty() > layout_.width()) {
      return is_comment(record);
    }
    // A spreadsheet's error values, such as #N/A and #DIV/0!, have no space after the #.
    const bool is_text_comment = is_comment(record) && record.count_cells(is_numeric) == 0;
    if (is_scoring_) return is_text_comment && record.cells[0].starts_with("# ");
    if (is_text_comment) return true;
    return layout_.width() > 1 && record.count_nonempty() == 1 &&
           has_text_in_numeric_column(record);
  }

  [[nodiscard]] bool is_header(std::span<const Record> records, Index index) const {
    const Record& record = records[index];
    const Index line = find_line(record);
    const bool has_names = has_text_in_numeric_column(record);
    const bool has_numbers = record.count_cells(is_numeric) > 0;
    // With `header` set, a data row must not replace a header that is too short.
    if (options_.header == true && !has_names && has_numbers && index > 0 &&
        !is_comment(records[index - 1]) &&
        records[index - 1].count_nonempty() >= std::min<Index>(2, layout_.width() - 1)) {
      input_.throw_line_error(line, "this row has ", layout_.width(), " columns, but ",
                              quote_text(records[index - 1].text),
                              " above it does not: name every column, or use `skip_lines`");
    }
    if (options_.header) return *options_.header;
    if (layout_.has_coded_names) return true;
    if (std::ranges::none_of(layout_.columns, &Layout::Column::is_numeric)) {
      return !options_.coding || options_.coding->has_header;
    }
    if ((has_names && has_numbers) || has_numeric_names(record)) {
      input_.throw_line_error(line, quote_text(record.text),
                              " could be column names or data: set `header`, or skip the line with "
                              "`skip_lines`");
    }
    return has_names;
  }

  /// Whether the record's numbers are 0, 1, 2, ..., the default names of pandas, or consecutive
  /// years.
  static bool has_numeric_names(const Record& record) {
    std::vector<double> numbers;
    for (const std::string_view cell : record.cells) {
      if (!is_numeric(cell)) continue;
      numbers.push_back(cell.contains('.') ? -1 : parse_number(cell, '.').value_or(-1));
      if (numbers.back() != numbers[0] + static_cast<double>(numbers.size() - 1)) return false;
    }
    return (numbers.size() >= 3 && numbers[0] == 0) ||
           (numbers.size() >= 2 && numbers[0] >= 1800 && numbers[0] <= 2100);
  }

  InputBuffer& input_;
  const CsvOptions& options_;
  const MissingMarkers& markers_;
  bool is_scoring_;
  Layout layout_;
  Index blank_line_ = 0;      ///< The last one before the first record, or 0.
  Index empty_row_line_ = 0;  ///< Likewise, of a row of empty cells.
};

}  // namespace regress::detail::csv
