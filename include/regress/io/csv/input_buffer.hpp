#pragma once

#include <cerrno>
#include <system_error>
#include <utility>

#include "regress/data/errors.hpp"
#include "regress/io/csv/records.hpp"
#include "regress/io/support/file_handle.hpp"

namespace regress::detail::csv {

inline constexpr std::size_t max_line_bytes = std::size_t{64} << 20U;

/// A buffer of the next whole lines of a file, with the line number of the first.
class InputBuffer {
 public:
  explicit InputBuffer(std::string path)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
    if (!file_) throw_read_error();
    read_more();
    if (get_text().starts_with(byte_order_mark)) begin_ += byte_order_mark.size();
  }

  [[nodiscard]] const std::string& get_path() const { return path_; }
  [[nodiscard]] Index get_line() const { return line_; }
  [[nodiscard]] bool is_open() const { return file_ != nullptr; }
  [[nodiscard]] bool is_seekable() const { return std::ftell(file_.get()) >= 0; }
  [[nodiscard]] bool is_at_end() { return get_text().empty() && !read_more(); }

  /// The unconsumed lines. Unless it is empty, it ends in a line terminator.
  [[nodiscard]] std::string_view get_text() const {
    return {buffer_.data() + begin_, end_ - begin_};
  }

  /// The text before `part`, which is a view into `get_text()`.
  [[nodiscard]] std::string_view get_text_before(std::string_view part) const {
    return get_text().substr(0, part.data() - get_text().data());
  }

  /// The line number that follows a prefix of `get_text()`.
  [[nodiscard]] Index find_line_after(std::string_view prefix) const {
    Index line = line_;
    char previous = 0;
    for (const char c : prefix) {
      line += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
      previous = c;
    }
    return line;
  }

  /// Extends `get_text()`, and invalidates views of it. Returns false at the end of the file.
  bool read_more() {
    constexpr std::size_t min_read_bytes = std::size_t{1} << 19U;
    buffer_.erase(0, begin_);
    const std::size_t old_end = end_ -= std::exchange(begin_, 0);
    while (end_ == old_end && std::feof(file_.get()) == 0) {
      const std::size_t size = buffer_.size();
      if (size >= max_line_bytes) {
        throw_line_error(line_, "the line exceeds 64 MiB, or a quote is not closed");
      }
      const std::size_t read_size = std::max(size, min_read_bytes);
      buffer_.resize(size + read_size);
      buffer_.resize(size + std::fread(buffer_.data() + size, 1, read_size, file_.get()));
      if (std::ferror(file_.get()) != 0) throw_read_error();
      if (std::feof(file_.get()) != 0) {
        if (!buffer_.empty() && !is_line_end(buffer_.back())) buffer_ += '\n';
        end_ = buffer_.size();
        break;
      }
      // The last byte is excluded from the search, since it may be the CR of a CR LF.
      end_ = buffer_.find_last_of("\r\n", buffer_.size() - 2) + 1;
      if (end_ > 0 && buffer_[end_ - 1] == '\r' && buffer_[end_] == '\n') ++end_;
    }
    return end_ > old_end;
  }

  /// Splits the next record without consuming it.
  void peek_record(char separator, Record& record) {
    while (!split_record(get_text(), separator, record)) {
      if (!read_more()) throw_line_error(line_, "a quote is not closed: close it, or remove it");
    }
    if (record.size() > max_column_count) {
      throw_line_error(line_, "there are more than ", max_column_count, " columns");
    }
  }

  void skip_lines(std::size_t byte_count, Index line_count) {
    begin_ += byte_count;
    line_ += line_count;
  }

  /// Validates and skips the text up to the end of `record`.
  void consume_through(const Record& record) {
    const std::string_view prefix =
        get_text().substr(0, get_text_before(record.text).size() + record.text.size());
    check_utf8(prefix);
    skip_lines(prefix.size(), find_line_after(prefix) - line_);
  }

  void check_utf8(std::string_view prefix) const {
    const std::size_t length = get_utf8_length(prefix);
    if (length == prefix.size()) return;
    throw_line_error(find_line_after(prefix.substr(0, length)),
                     "this is not UTF-8 text: save the file as CSV in UTF-8");
  }

  template <class... Parts>
  [[noreturn]] void throw_line_error(Index line, const Parts&... parts) const {
    throw_error(path_, ", line ", line, ": ", parts...);
  }

 private:
  [[noreturn]] void throw_read_error() const {
    throw_error("cannot read ", path_, ": ", std::generic_category().message(errno));
  }

  std::string path_;
  FileHandle file_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  Index line_ = 1;
};

}  // namespace regress::detail::csv
