#pragma once

// String functions on UTF-8 text. None depends on the locale.

#include <algorithm>
#include <locale>
#include <string>
#include <string_view>

namespace regress::detail::csv {

inline constexpr auto npos = std::string_view::npos;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }
inline bool is_continuation_byte(char c) { return (c & 0xC0) == 0x80; }

inline std::string_view trim_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string replace_all(std::string_view text, std::string_view pattern,
                               std::string_view replacement) {
  std::string result;
  for (auto offset = text.find(pattern); offset != npos; offset = text.find(pattern)) {
    result.append(text.substr(0, offset)).append(replacement);
    text.remove_prefix(offset + pattern.size());
  }
  return result.append(text);
}

/// A cell as a name or a level: doubled quotes are unescaped, and no-break spaces become spaces.
inline std::string unescape_cell(std::string_view cell) {
  return std::string(trim_blanks(replace_all(replace_all(cell, "\"\"", "\""), "\u00A0", " ")));
}

/// Converts the Latin-1, Greek and Cyrillic letters to lower case.
inline std::string fold_case(std::string_view text) {
  std::string result(text);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (is_letter(result[i])) result[i] |= 0x20;
    if ((result[i] & 0xE0) != 0xC0 || i + 1 == result.size()) continue;
    int code_point = (result[i] & 0x1F) << 6 | (result[i + 1] & 0x3F);
    const auto is_in = [&](int low, int high) { return code_point >= low && code_point <= high; };
    if (is_in(0xC0, 0xDE) || is_in(0x391, 0x3A9) || is_in(0x410, 0x42F)) code_point += 0x20;
    if (is_in(0x400, 0x40F)) code_point += 0x50;
    result[i] = static_cast<char>(0xC0 | code_point >> 6);
    result[++i] = static_cast<char>(0x80 | (code_point & 0x3F));
  }
  return result;
}

/// The text for an error message: quoted, truncated, and without control characters.
inline std::string quote_text(std::string_view text) {
  while (text.size() > 1 && is_line_end(text.back())) text.remove_suffix(1);
  std::size_t length = std::min<std::size_t>(text.size(), 60);
  while (length < text.size() && is_continuation_byte(text[length])) ++length;
  std::string result(text.substr(0, length));
  for (char& c : result) c = (c & 0xE0) == 0 ? ' ' : c;
  return '"' + result + (length < text.size() ? "...\"" : "\"");
}

/// The length of the longest prefix that is valid UTF-8 and has no null character.
inline std::size_t get_utf8_length(std::string_view text) {
  if (std::ranges::all_of(text, [](signed char c) { return c > 0; })) return text.size();
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const std::u8string bytes(text.begin(), text.end());
  std::mbstate_t state{};
  const int length = std::use_facet<Utf8>(std::locale::classic())
                         .length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size());
  return std::min<std::size_t>(length, text.find('\0'));
}

/// The length of the first line, with its terminator, which `text` must contain.
inline std::size_t get_line_length(std::string_view text) {
  std::size_t length = 0;
  while (!is_line_end(text[length])) ++length;
  return length + (text.substr(length).starts_with("\r\n") ? 2 : 1);
}

}  // namespace regress::detail::csv
