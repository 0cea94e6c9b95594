#pragma once

// The text of a saved file: its limits, its version and its checksum.

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "regress/io/json/file.hpp"

namespace regress::detail::json {

using Json = nlohmann::json;

inline constexpr int format_version = 2;

inline constexpr std::size_t max_file_bytes = std::size_t{1} << 30U;
inline constexpr std::ptrdiff_t max_value_count = 50'000'000;
inline constexpr int max_nesting_depth = 16;
inline constexpr int max_node_count = 1000;   ///< Objects, lists and keys.
inline constexpr int max_value_bytes = 4096;  ///< From one comma to the next.

inline void check_file_size(std::uintmax_t byte_count) {
  if (byte_count > max_file_bytes)
    throw_error("it is too large: a saved model takes at most 1 GiB");
}

inline void check_value_count(std::ptrdiff_t value_count) {
  if (value_count <= max_value_count) return;
  throw_error("it is too large: a saved model has at most ", max_value_count, " values");
}

/// Scans the text before it is parsed, to bound the parser's memory and to compute the checksum.
class DocumentScanner {
 public:
  void scan_text(std::string_view text) {
    check_file_size(byte_count_ += text.size());
    for (const char byte : text) {
      if (++bytes_since_comma_ > max_value_bytes) {
        throw_format_error("a value is over ", max_value_bytes, " bytes long");
      }
      if (is_in_string_) {
        is_in_string_ = is_escaped_ || byte != '"';
        is_escaped_ = !is_escaped_ && byte == '\\';
      } else if (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t') {
        continue;
      } else if (byte == '"') {
        is_in_string_ = true;
      } else if (byte == ',') {
        check_value_count(++comma_count_);
        hash_before_comma_ = hash_;
        bytes_since_comma_ = 0;
      } else if (byte > '9' || byte < ' ') {
        count_nodes(byte);
      }
      hash_ = (hash_ ^ static_cast<unsigned char>(byte)) * 0x100000001B3U;
    }
  }

  /// The 64-bit FNV-1a hash, in hexadecimal, of the bytes before the last comma, without the
  /// whitespace between tokens. Each step of the hash is a bijection, so it detects any change of a
  /// single byte.
  [[nodiscard]] std::string get_checksum() const {
    std::string digits;
    for (int shift = 60; shift >= 0; shift -= 4) {
      digits += "0123456789abcdef"[(hash_before_comma_ >> shift) & 15U];
    }
    return digits;
  }

 private:
  template <class... Parts>
  [[noreturn]] static void throw_format_error(const Parts&... parts) {
    throw_error("it is not a saved model: ", parts...);
  }

  void count_nodes(char byte) {
    // The parser would treat a null byte as the end of the input.
    if (byte == '\0') throw_format_error("it is not text");
    const bool is_opening = byte == '{' || byte == '[';
    if (is_opening && ++depth_ > max_nesting_depth) {
      throw_format_error("it is nested over ", max_nesting_depth, " deep");
    }
    if (byte == '}' || byte == ']') --depth_;
    if ((is_opening || byte == ':') && ++node_count_ > max_node_count) {
      throw_format_error("it has over ", max_node_count, " objects, lists and keys");
    }
  }

  std::uint64_t hash_ = 0xCBF29CE484222325U;
  std::uint64_t hash_before_comma_ = 0;
  std::size_t byte_count_ = 0;
  std::ptrdiff_t comma_count_ = 0;
  int bytes_since_comma_ = 0;
  int depth_ = 0;
  int node_count_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;  ///< The previous byte started an escape sequence.
};

/// Appends `"key": value`, with one key a line and each list on the line of its key.
inline void append_member(std::string& text, std::string_view key, const Json& value,
                          const std::string& indent) {
  text += format_message(indent, "\"", key, "\": ");
  if (!value.is_object()) {
    text += value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
    return;
  }
  text += '{';
  for (auto member = value.begin(); member != value.end(); ++member) {
    text += member == value.begin() ? "\n" : ",\n";
    append_member(text, member.key(), member.value(), indent + "  ");
  }
  text += "\n" + indent + "}";
}

/// Writes the version, the members of `content`, and last the checksum.
inline void write_document(const fs::path& path, const Json& content) {
  std::string text =
      format_message("{\n  \"format\": \"regress\",\n  \"version\": ", format_version, ",\n");
  for (const char* key : {"type", "scalar", "coding", "options", "fit"}) {
    append_member(text, key, content.at(key), "  ");
    text += ",\n";
  }
  DocumentScanner scanner;
  scanner.scan_text(text);
  const std::string trailer =
      format_message(R"(  "checksum": ")", scanner.get_checksum(), "\"\n}\n");
  scanner.scan_text(trailer);
  replace_file(path, text += trailer);
}

struct Document {
  int version;
  Json content;
};

/// Throws unless the file is complete, unmodified and of a known version.
inline Document read_document(const fs::path& path) {
  check_regular_file(fs::status(path));
  check_file_size(fs::file_size(path));
  DocumentScanner scanner;
  Json document =
      Json::parse(read_file(path, [&](std::string_view chunk) { scanner.scan_text(chunk); }),
                  nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) throw_error("it is truncated, or it is not valid JSON");
  if (!document.is_object() || document["format"] != "regress") {
    throw_error(R"(it is not a saved model: it has no "format": "regress")");
  }
  const Json version = document["version"];
  if (!version.is_number_unsigned() || version == 0) {
    throw_error("version must be a positive integer");
  }
  if (version > format_version) {
    throw_error("its format is version ", version.get<std::uint64_t>(),
                ", which is newer than version ", format_version,
                " that this regress reads: upgrade regress");
  }
  if (document["checksum"] != scanner.get_checksum()) {
    throw_error("its checksum does not match: it was edited or corrupted after it was saved");
  }
  for (const char* key : {"format", "version", "checksum"}) document.erase(key);
  return {version.get<int>(), std::move(document)};
}

}  // namespace regress::detail::json
