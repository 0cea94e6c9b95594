#pragma once

// Splits text into records of cells.

#include <concepts>
#include <vector>

#include "regress/io/csv/text.hpp"
#include "regress/kernels/platform.hpp"

namespace regress::detail::csv {

inline constexpr Index max_column_count = 1'000'000;

/// Whether a cell is empty, or has only the separators left by a conversion from another dialect.
inline bool is_padding(std::string_view cell) { return cell.find_first_not_of(",;") == npos; }

/// A view of one row of the file. A quoted cell may extend it over several lines.
struct Record {
  std::vector<std::string_view> cells;  ///< Trimmed, and without their enclosing quotes.
  std::string_view text;                ///< Includes the line terminator.

  [[nodiscard]] Index size() const { return std::ssize(cells); }
  [[nodiscard]] Index count_nonempty() const { return size() - count_cells(is_padding); }

  /// Whether the line has only spaces, and no separator or quote.
  [[nodiscard]] bool is_blank_line() const {
    return size() == 1 && text.find_first_not_of(" \t\r\n") == npos;
  }

  template <std::predicate<std::string_view> Predicate>
  [[nodiscard]] Index count_cells(const Predicate& predicate) const {
    return std::ranges::count_if(cells, predicate);
  }
};

/// Splits the first record of `text`, which ends in a line terminator. Returns false if `text` ends
/// inside quotes. A quote is special only around a whole cell. It stops past `max_column_count`.
inline bool split_record(std::string_view text, char separator, Record& record) {
  const bool is_space_separated = separator == ' ';
  const auto ends_cell = [&](std::size_t i) {
    return text[i] == separator || is_line_end(text[i]) ||
           (is_space_separated && is_blank(text[i]));
  };
  const auto skip_blanks = [&](std::size_t i) {
    while (is_blank(text[i]) && (is_space_separated || text[i] != separator)) ++i;
    return i;
  };
  record.cells.clear();
  std::size_t offset = 0;
  while (true) {
    const std::size_t begin = offset = skip_blanks(offset);
    bool is_quoted = false;
    if (text[begin] == '"') {
      do {
        offset = text.find('"', offset + 1);
        if (offset++ == npos) return false;
      } while (text[offset] == '"');
      is_quoted = ends_cell(offset) || ends_cell(skip_blanks(offset));
      if (!is_quoted) offset = begin;
    }
    while (!is_quoted && !ends_cell(offset)) ++offset;
    const std::string_view cell = text.substr(begin, offset - begin);
    record.cells.push_back(trim_blanks(is_quoted ? cell.substr(1, cell.size() - 2) : cell));
    offset = skip_blanks(offset);
    if (is_line_end(text[offset]) || record.size() > max_column_count) break;
    if (!is_space_separated) ++offset;
  }
  record.text = text.substr(0, offset + get_line_length(text.substr(offset)));
  return true;
}

/// Splits the next record that is not blank, and removes it from `text`. Returns false at the end.
inline bool pop_record(std::string_view& text, char separator, Record& record) {
  while (!text.empty() && split_record(text, separator, record)) {
    text.remove_prefix(record.text.size());
    if (record.count_nonempty() > 0 || record.size() > max_column_count) return true;
  }
  return false;
}

}  // namespace regress::detail::csv
