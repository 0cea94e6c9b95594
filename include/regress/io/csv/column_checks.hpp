#pragma once

// Recognizes columns and rows that parse but would give a wrong fit: dates, quantities with units,
// identifiers, misspelled levels and totals.

#include <array>
#include <bit>
#include <initializer_list>

#include "regress/io/csv/columns.hpp"

namespace regress::detail::csv {

/// The remedy for a column that cannot be used as it is.
inline std::string_view get_remedy(const SelectedColumn& column) {
  return column.is_target ? "choose another column with `target`"
                          : "exclude the column with `ignore`, or list it in `categories`";
}

/// A cell that is the cause of an error.
struct CellError {
  Index line;
  std::string cell;
  std::string reason;
};

/// The text in lower case, with each digit replaced by 9.
inline std::string mask_digits(std::string_view text) {
  std::string pattern = fold_case(text);
  std::ranges::replace_if(pattern, is_digit, '9');
  return pattern;
}

inline bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.contains(part); });
}

/// 2024-01-31, 1/2/24, 31.01.2024, 2024-01, 12:30, 2024Q1, Jan 2024, 3 March and similar.
inline bool is_date(std::string_view cell) {
  const std::string pattern = mask_digits(cell);
  for (const std::string_view month :
       {"january", "february", "march", "april", "may", "june", "july", "august", "september",
        "october", "november", "december"}) {
    const std::size_t begin = pattern.find(month.substr(0, 3));
    if (begin == npos || (begin > 0 && is_letter(pattern[begin - 1]))) continue;
    const std::string word = pattern.substr(begin, pattern.find_first_of(" ,.-/9", begin) - begin);
    if (month.starts_with(word) && pattern.contains('9')) return true;
  }
  return pattern == "9999-99" ||
         contains_any(pattern, {"9-9-9", "9-99-9", "9/9/9", "9/99/9", "9.9.99", "9.99.99", "9:99",
                                "9999q9", "9999-q9", "9999 q9", "q9 9999", "9/9999", "9999/9"});
}

/// A number with a unit or a symbol: 12 kg, $5, 5%, (5), USD 1.5. Not 18-24, 2nd or Q1.
inline bool is_quantity(std::string_view cell) {
  const std::string pattern = mask_digits(cell);
  if (!pattern.contains('9') ||
      contains_any(pattern, {"9-9", "9 - 9", "9–9", "9 to 9", "9st", "9nd", "9rd", "9th"})) {
    return false;
  }
  return contains_any(pattern, {"9.9", "9,9"}) ||
         std::ranges::none_of(pattern.substr(0, pattern.find('9')), is_letter);
}

/// The label of a spreadsheet's summary row.
inline bool is_total_label(std::string_view cell) {
  static constexpr std::array<std::string_view, 6> labels{
      "total", "totals", "total:", "subtotal", "sum", "grand total"};
  if (cell.empty() || cell.size() > labels.back().size()) return false;
  const char initial = static_cast<char>(cell[0] | 0x20);  // Spares most cells the case folding.
  return (initial == 't' || initial == 's' || initial == 'g') &&
         std::ranges::contains(labels, fold_case(cell));
}

/// Digits with a leading zero, such as a postal code.
inline bool is_zero_padded(std::string_view cell) {
  return cell.size() >= 4 && cell[0] == '0' && std::ranges::all_of(cell, is_digit);
}

/// Whether the header marks a column of numbers as identifiers or dates.
inline bool has_identifier_name(const Layout& layout, Index cell_index) {
  const Layout::Column& column = layout.columns[cell_index];
  if (!column.is_named) return layout.has_header && cell_index == 0;
  const std::string name = fold_case(column.name);
  if (!name.ends_with("id")) return name == "date" || name == "unnamed: 0" || name == "rownames";
  const std::size_t suffix = name.size() - 2;
  return suffix == 0 || !is_letter(name[suffix - 1]) ||
         (column.name[suffix - 1] == name[suffix - 1] && column.name[suffix] == 'I');
}

/// Removes letter case and width, Latin-1 accents, spaces, enclosing quotes and trailing periods,
/// and unifies dashes and quotes. Signs, primes and a space after a digit are significant: A+ is
/// not A-.
inline std::string normalize_spelling(std::string_view level) {
  constexpr std::string_view unaccented = "aaaaaa?ceeeeiiii?nooooo??uuuuy?y";  // From U+00E0.
  const std::string text = fold_case(level);
  std::string result;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    const auto lead_byte = static_cast<unsigned char>(text[end++]);
    int code = lead_byte & (0xFF >> std::countl_one(lead_byte));
    while (is_continuation_byte(text[end])) code = code << 6 | (text[end++] & 0x3F);
    const auto is_in = [&](int low, int high) { return code >= low && code <= high; };
    if (is_in(0x300, 0x327)) continue;  // Combining accents.
    if (code <= ' ' || is_in(0x2000, 0x200F) || code == 0x202F || code == 0xFEFF) {
      if (!result.empty() && is_digit(result.back())) result += ' ';
    } else if (code == '"' || is_in(0x2018, 0x201F)) {
      result += '\'';
    } else if (is_in(0x2010, 0x2015) || code == 0x2212) {
      result += '-';
    } else if (is_in(0xFF01, 0xFF5E)) {  // The full-width forms of ASCII.
      result += fold_case(std::string(1, static_cast<char>(code - 0xFEE0)));
    } else if (is_in(0xE0, 0xFF) && unaccented[code - 0xE0] != '?') {
      result += unaccented[code - 0xE0];
    } else {
      result.append(text, begin, end - begin);
    }
  }
  result.erase(result.find_last_not_of(". ") + 1);
  const bool is_quoted = result.size() > 2 && result.front() == '\'' && result.back() == '\'';
  return is_quoted ? result.substr(1, result.size() - 2) : result;
}

/// Digits with an optional minus sign.
inline bool is_integer_text(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

/// Converts 2 to 2.0 and back: a writer that stores integers as floating point, as pandas does in a
/// column with a missing value, appends .0. Other text is unchanged.
inline std::string toggle_zero_fraction(const std::string& text) {
  if (is_integer_text(text)) return text + ".0";
  const std::string stem = text.substr(0, text.size() - (text.ends_with(".0") ? 2 : 0));
  return is_integer_text(stem) ? stem : text;
}

/// A key for the value of the text in each number format, with false and true as 0 and 1. The keys
/// start with a space, which a normalized spelling does not.
inline std::vector<std::string> list_value_keys(std::string_view text) {
  if (fold_case(text) == "false") return {" 0"};
  if (fold_case(text) == "true") return {" 1"};
  std::vector<std::string> keys;
  for (const auto value : {parse_number(text, '.'), parse_number(text, ','),
                           parse_grouped_number(text, '.'), parse_grouped_number(text, ',')}) {
    if (value && std::isfinite(*value))
      keys.push_back(" " + format_shortest(*value == 0 ? 0 : *value));
  }
  return keys;
}

/// The levels by their normalized spelling and by their value keys.
inline std::map<std::string, std::string> index_spellings(const std::vector<std::string>& levels) {
  std::map<std::string, std::string> spellings;
  for (const std::string& level : levels) {
    spellings.emplace(normalize_spelling(level), level);
    for (const std::string& key : list_value_keys(level)) spellings.emplace(key, level);
  }
  return spellings;
}

/// The end of an error message about a misspelling of `level`.
inline std::string explain_misspelling(std::string_view level) {
  return format_message(
      "differs from ", quote_text(level),
      " only in letter case, width, accents, spaces or punctuation: spell them alike");
}

/// The end of an error message if `text`, which is not a level, is another spelling of one.
inline std::optional<std::string> find_misspelling(
    const std::map<std::string, std::string>& spellings, std::string_view text) {
  if (const auto found = spellings.find(normalize_spelling(text)); found != spellings.end()) {
    return explain_misspelling(found->second);
  }
  // Distinct integers above 2^53 may round to the same double.
  const auto is_canonical_integer = [](std::string_view number) {
    return is_integer_text(number) && number[number.find_first_not_of('-')] != '0';
  };
  for (const std::string& key : list_value_keys(text)) {
    const auto found = spellings.find(key);
    if (found == spellings.end()) continue;
    if (is_canonical_integer(text) && is_canonical_integer(found->second)) continue;
    return format_message("has the value of the level ", quote_text(found->second),
                          " in another notation: spell them alike");
  }
  return {};
}

/// Why a column of text with `row_count` values must not become dummies by default, if it must not.
inline std::optional<CellError> find_category_error(const SelectedColumn& column, Index row_count) {
  const Index level_count = std::ssize(column.levels);
  const auto holds_for_majority = [&](bool (*predicate)(std::string_view)) {
    const auto matches = [&](const auto& entry) { return predicate(entry.first); };
    return 2 * std::ranges::count_if(column.levels, matches) > level_count;
  };
  const auto make_error = [&](const auto&... parts) {
    return CellError{column.first_line, column.first_cell,
                     format_message(parts..., get_remedy(column))};
  };
  if (holds_for_majority(is_date)) {
    return make_error("looks like a date or a time: convert it to a number, ");
  }
  if (holds_for_majority(is_quantity)) {
    return make_error("is not a plain number: write it without units and symbols, ");
  }
  constexpr Index max_sparse_levels = 20;  // More levels than this need two rows each on average.
  if ((level_count == row_count && level_count > 2) ||
      (level_count > max_sparse_levels && 2 * level_count > row_count)) {
    return make_error("looks like an identifier, with ", level_count, " different values: ");
  }
  std::map<std::string, std::pair<Index, std::string>> spellings;
  for (const auto& [name, level] : column.levels) {
    const std::pair occurrence(level.first_line, name);
    const auto [entry, is_new] = spellings.try_emplace(normalize_spelling(name), occurrence);
    if (is_new) continue;
    const auto [earlier, later] = std::minmax(entry->second, occurrence);
    return CellError{later.first, later.second,
                     format_message(explain_misspelling(earlier.second), ", ", get_remedy(column),
                                    column.is_target ? "" : " to keep both")};
  }
  return {};
}

}  // namespace regress::detail::csv
