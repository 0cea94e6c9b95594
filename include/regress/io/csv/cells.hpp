#pragma once

// Classifies and parses one cell: a number, a missing value or text.

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "regress/io/csv/dataset.hpp"
#include "regress/io/csv/text.hpp"

namespace regress::detail::csv {

inline char get_group_separator(char decimal) { return decimal == '.' ? ',' : '.'; }

/// Parses a whole cell with the given decimal mark. A value outside the range of double is
/// infinite.
inline std::optional<double> parse_number(std::string_view cell, char decimal) {
  if (cell.empty() || cell.contains(get_group_separator(decimal))) return {};
  if (cell.contains(',')) return parse_number(replace_all(cell, ",", "."), '.');
  if (cell.contains("\u2212")) return parse_number(replace_all(cell, "\u2212", "-"), '.');
  if (cell.size() > 1 && cell[0] == '+' && cell[1] != '-') cell.remove_prefix(1);
  double value = std::numeric_limits<double>::infinity();
  const char* end = std::from_chars(cell.data(), cell.data() + cell.size(), value).ptr;
  if (end != cell.data() + cell.size() || std::isnan(value)) return {};
  return value;
}

/// Parses a cell that has thousands separators, such as 1,234,567.8.
inline std::optional<double> parse_grouped_number(std::string_view cell, char decimal) {
  const char separator = get_group_separator(decimal);
  const std::size_t end = std::min(cell.find(decimal), cell.size());
  if (cell.rfind(separator) >= end) return {};
  const std::size_t begin = cell.find_first_of("0123456789.,");
  if (cell[begin] == '0' || (end - begin) % 4 == 0) return {};
  for (std::size_t i = begin; i < end; ++i) {
    if ((end - i) % 4 == 0 ? cell[i] != separator : !is_digit(cell[i])) return {};
  }
  return parse_number(replace_all(cell, {&separator, 1}, ""), decimal);
}

/// Whether the cell is a number in any supported format.
inline bool is_numeric(std::string_view cell) {
  return parse_number(cell, '.') || parse_number(cell, ',') || parse_grouped_number(cell, '.') ||
         parse_grouped_number(cell, ',');
}

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

/// The shortest text that parses to `number` in its own type.
template <Arithmetic Number>
std::string format_shortest(Number number) {
  std::array<char, 64> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number).ptr};
}

/// Parses a cell in the number format of `coding`.
inline std::optional<double> parse_coded_number(std::string_view cell, const CsvCoding& coding) {
  const char decimal = coding.decimal.value_or('.');
  if (const auto value = parse_number(cell, decimal)) return value;
  return coding.has_digit_groups ? parse_grouped_number(cell, decimal) : std::nullopt;
}

/// The number format of one file. 1,234 and 1.234 each have two readings, so they are parsed only
/// after the `decimal` option or an unambiguous cell has determined the format.
class NumberFormat {
 public:
  /// With `implies_point`, 1.234 is not ambiguous.
  NumberFormat(std::optional<char> decimal, bool implies_point)
      : decimal_(decimal), has_groups_(decimal.has_value()), implies_point_(implies_point) {}

  [[nodiscard]] std::optional<char> get_decimal() const { return decimal_; }
  [[nodiscard]] bool has_digit_groups() const { return has_groups_; }

  /// Parses an ambiguous cell in the format of `coding`, and adopts that format, unless an earlier
  /// cell has determined another decimal mark.
  std::optional<double> resolve_ambiguous_cell(std::string_view cell, const CsvCoding& coding) {
    if (!coding.decimal || (decimal_ && decimal_ != coding.decimal)) return {};
    decimal_ = coding.decimal;
    has_groups_ = has_groups_ || coding.has_digit_groups;
    return parse_coded_number(cell, coding);
  }

  /// Updates the format from `cell`, and returns its value unless it is ambiguous or not a number.
  std::optional<double> parse_cell(std::string_view cell) {
    for (const char mark : {'.', ','}) {
      if (!decimal_ && (implies_digit_grouping(cell, mark) || implies_decimal_mark(cell, mark)))
        decimal_ = mark;
    }
    if (!decimal_) return cell.contains('.') ? std::nullopt : parse_number(cell, '.');
    if (const auto value = parse_number(cell, *decimal_)) return value;
    has_groups_ = has_groups_ || implies_digit_grouping(cell, *decimal_);
    return has_groups_ ? parse_grouped_number(cell, *decimal_) : std::nullopt;
  }

 private:
  static bool implies_digit_grouping(std::string_view cell, char decimal) {
    return parse_grouped_number(cell, decimal) && !parse_number(cell, get_group_separator(decimal));
  }

  [[nodiscard]] bool implies_decimal_mark(std::string_view cell, char decimal) const {
    if (!cell.contains(decimal) || !parse_number(cell, decimal)) return false;
    return (decimal == '.' && implies_point_) ||
           !parse_grouped_number(cell, get_group_separator(decimal));
  }

  std::optional<char> decimal_;
  bool has_groups_;
  bool implies_point_;
};

/// `markers`, or the default ones if it is empty.
inline std::vector<std::string> resolve_markers(std::vector<std::string> markers) {
  if (markers.empty()) return {"?", "NA", "NaN", "-NaN", "N/A", "#N/A", "NULL"};
  return markers;
}

/// The markers of a missing value. An empty cell is always missing.
class MissingMarkers {
 public:
  explicit MissingMarkers(std::vector<std::string> markers)
      : markers_(resolve_markers(std::move(markers))) {
    for (std::string& marker : markers_) {
      marker = fold_case(trim_blanks(marker));
      max_length_ = std::max(max_length_, marker.size());
      const char decimal = marker.contains(',') ? ',' : '.';
      if (const auto value = parse_number(marker, decimal)) numbers_.emplace_back(*value, decimal);
    }
  }

  [[nodiscard]] bool has_numbers() const { return !numbers_.empty(); }

  /// A marker with a comma is a number only in a file with decimal commas.
  [[nodiscard]] bool matches_number(double value, std::optional<char> decimal) const {
    return std::ranges::any_of(numbers_, [&](const auto& number) {
      return number.first == value && (number.second == '.' || decimal == ',');
    });
  }

  [[nodiscard]] bool matches_text(std::string_view cell) const {
    return cell.empty() ||
           (cell.size() <= max_length_ && std::ranges::contains(markers_, fold_case(cell)));
  }

 private:
  std::vector<std::string> markers_;
  std::vector<std::pair<double, char>> numbers_;  ///< Each with its decimal mark.
  std::size_t max_length_ = 0;
};

}  // namespace regress::detail::csv
