#pragma once

// The fast path: parses in one pass a line of plain numbers, known levels and unselected text. It
// declines any other line, so every error comes from the general parser in row_reader.hpp.

#include <array>
#include <cstdint>

#include "regress/io/csv/column_checks.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail::csv {

/// Rows in row-major order, with one value for each selected column: a number, the index of a
/// level, or NaN if it is missing.
struct RowBlock {
  std::vector<double> values;
  std::vector<Index> lines;
};

/// The state of the general parser, which the fast path only reads.
struct ParseContext {
  const ColumnSelection& selection;
  const MissingMarkers& markers;
  std::optional<char> decimal;
};

class FastParser {
 public:
  FastParser(const Layout& layout, const ColumnSelection& selection)
      : separator_(layout.separator), cells_(layout.width()) {
    for (Index j = 0; j < layout.width(); ++j) cells_[j].is_margin = layout.columns[j].is_margin;
    for (const SelectedColumn& column : selection.columns) {
      cells_[column.cell_index].is_numeric = !column.is_categorical();
      cells_[column.cell_index].keeps_missing = column.keeps_missing;
    }
  }

  /// Appends the values of the first line of `text` and returns its length, or returns 0.
  std::size_t parse_line(std::string_view text, const ParseContext& context,
                         std::vector<double>& values) {
    const std::size_t length = context.decimal == separator_ ? 0 : scan_line(text, context);
    if (length == 0) return 0;
    const std::size_t old_size = values.size();
    for (const SelectedColumn& column : context.selection.columns) {
      const Cell& cell = cells_[column.cell_index];
      if (cell.is_numeric) {
        values.push_back(cell.value);
      } else if (context.markers.matches_text(cell.text)) {
        if (!cell.keeps_missing) break;
        values.push_back(std::numeric_limits<double>::quiet_NaN());
      } else {
        const auto level = column.levels.find(cell.text);
        if (level == column.levels.end()) break;
        values.push_back(static_cast<double>(level->second.index));
      }
    }
    // A line without any value may be blank, which the general parser decides.
    const std::span<const double> row = std::span(values).subspan(old_size);
    if (row.size() == context.selection.columns.size() &&
        !std::ranges::all_of(row, [](double value) { return std::isnan(value); })) {
      return length;
    }
    values.resize(old_size);
    return 0;
  }

  /// The rows parsed from the start of one partition. The caller assigns their line numbers.
  struct PartitionResult {
    RowBlock block;
    std::size_t byte_count = 0;
    bool is_complete = false;
  };

  /// Partitions `text`, which ends in a line feed, among threads. A result is valid only if all
  /// before it are complete: otherwise its partition may start inside a quoted cell.
  [[nodiscard]] std::vector<PartitionResult> parse_in_parallel(std::string_view text,
                                                               const ParseContext& context) const {
    constexpr double operations_per_byte = 30;
    std::vector<PartitionResult> results(
        choose_partition_count(operations_per_byte * static_cast<double>(text.size())));
    const auto find_line_start = [&](Index i) { return i == 0 ? 0 : text.find('\n', i - 1) + 1; };
    parallel_for(std::ssize(results), [&](Index partition) {
      const Range range = get_partition(std::ssize(text), partition, std::ssize(results));
      const std::size_t begin = find_line_start(range.begin);
      results[partition] = FastParser(*this).parse_partition(
          text.substr(begin, find_line_start(range.end) - begin), context);
    });
    return results;
  }

 private:
  struct Cell {
    bool is_numeric = false;
    bool is_margin = false;
    bool keeps_missing = false;
    bool is_long = false;  ///< The column's last number was probably too long for `scan_digits`.
    double value = 0;
    std::string_view text;
  };

  PartitionResult parse_partition(std::string_view text, const ParseContext& context) {
    PartitionResult result;
    std::vector<double>& values = result.block.values;
    while (result.byte_count < text.size()) {
      const std::size_t length = parse_line(text.substr(result.byte_count), context, values);
      if (length == 0) break;
      if (result.byte_count == 0) values.reserve(text.size() / 4 * 5 / length * values.size());
      result.byte_count += length;
    }
    result.block.lines.resize(values.size() / context.selection.columns.size());
    result.is_complete = result.byte_count == text.size();
    return result;
  }

  /// Fills `cells_`, and returns the length of the line or 0.
  std::size_t scan_line(std::string_view text, const ParseContext& context) {
    const std::optional<char> decimal = context.decimal;
    std::size_t offset = 0;
    for (Cell& cell : cells_) {
      while (text[offset] == ' ') ++offset;
      const std::size_t begin = offset;
      offset = cell.is_numeric ? scan_number(text, begin, decimal, cell) : npos;
      if (offset == npos) {
        if (cell.is_numeric && !cell.keeps_missing) return 0;
        offset = scan_text(text, begin, cell);
        if (offset == npos || (cell.is_numeric && !context.markers.matches_text(cell.text)))
          return 0;
        cell.value = std::numeric_limits<double>::quiet_NaN();
      }
      if (&cell != &cells_.back() && text[offset++] != separator_) return 0;
    }
    const auto is_marker = [&](const Cell& cell) {
      return context.markers.matches_number(cell.value, decimal);
    };
    if (context.markers.has_numbers() && std::ranges::any_of(cells_, is_marker)) return 0;
    while (text[offset] == separator_ || text[offset] == ' ') ++offset;
    return is_line_end(text[offset]) ? offset + get_line_length(text.substr(offset)) : 0;
  }

  // Each of the functions below returns the offset after what it has scanned, or `npos`.

  std::size_t scan_number(std::string_view text, std::size_t offset, std::optional<char> decimal,
                          Cell& cell) {
    const bool is_quoted = text[offset] == '"';
    const std::size_t begin = offset + (is_quoted ? 1 : 0);
    if (text[begin] == '0' && is_digit(text[begin + 1])) return npos;
    offset = cell.is_long && decimal == '.'
                 ? scan_long_number(text.substr(begin), begin, cell.value)
                 : scan_digits(text, begin, decimal, cell.value);
    cell.is_long = offset - begin > 11;
    if (offset == npos || !is_quoted) return offset;
    return text[offset] == '"' ? offset + 1 : npos;
  }

  /// `number` is the text from offset `begin`.
  static std::size_t scan_long_number(std::string_view number, std::size_t begin, double& value) {
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
    return error == std::errc() && std::isfinite(value) ? begin + (end - number.data()) : npos;
  }

  /// Clinger's fast path: an integer of up to 15 digits and a power of ten up to 1e15 are exact, so
  /// their quotient is correctly rounded.
  std::size_t scan_digits(std::string_view text, std::size_t begin, std::optional<char> decimal,
                          double& value) {
    static constexpr std::array powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const bool is_negative = text[begin] == '-';
    std::size_t offset = begin + (is_negative ? 1 : 0);
    std::uint64_t significand = 0;
    const auto accumulate_digits = [&] {
      const std::size_t first = offset;
      for (; is_digit(text[offset]); ++offset)
        significand = 10 * significand + (text[offset] - '0');
      return offset - first;
    };
    const std::size_t integer_length = accumulate_digits();
    const std::size_t mark_offset = offset;
    const bool has_mark = text[offset] == decimal;
    if (!has_mark && text[offset] == '.') return npos;
    offset += has_mark ? 1 : 0;
    const std::size_t fraction_length = accumulate_digits();
    if (integer_length + fraction_length == 0) return npos;
    if (integer_length + fraction_length < powers.size() && (text[offset] | 0x20) != 'e') {
      value = static_cast<double>(static_cast<std::int64_t>(significand)) /
              powers[fraction_length] * (is_negative ? -1 : 1);
      return offset;
    }
    if (!has_mark || decimal == '.') return scan_long_number(text.substr(begin), begin, value);
    constexpr std::size_t exponent_length =
        8;  // A longer one is truncated, so its line is declined.
    scratch_.assign(text.substr(begin, offset - begin + exponent_length))[mark_offset - begin] =
        '.';
    return scan_long_number(scratch_, begin, value);
  }

  std::size_t scan_text(std::string_view text, std::size_t offset, Cell& cell) const {
    const bool is_quoted = text[offset] == '"';
    const std::size_t begin = offset += is_quoted ? 1 : 0;
    const char terminator = is_quoted ? '"' : separator_;
    while (static_cast<unsigned char>(text[offset]) >= ' ' && text[offset] != '"' &&
           text[offset] != terminator) {
      ++offset;
    }
    cell.text = trim_blanks(text.substr(begin, offset - begin));
    if (get_utf8_length(cell.text) != cell.text.size()) return npos;
    if (is_quoted ? text[offset++] != '"' : separator_ == ' ' && offset == begin) return npos;
    return (cell.is_margin && !is_padding(cell.text)) || is_total_label(cell.text) ? npos : offset;
  }

  char separator_;
  std::vector<Cell> cells_;
  std::string scratch_;
};

}  // namespace regress::detail::csv
