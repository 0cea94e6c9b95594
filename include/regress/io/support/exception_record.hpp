#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "regress/data/errors.hpp"

namespace regress::detail {

/// An exception as plain data, to send to another process or to save. Creating one allocates
/// nothing, so it can record `std::bad_alloc`.
class ExceptionRecord {
 public:
  enum class Kind : std::uint8_t { none, invalid_input, other };

  ExceptionRecord() = default;

  /// A long `message` is truncated.
  ExceptionRecord(Kind kind, std::string_view message) : kind_(kind) {
    message.copy(message_.data(), message_.size() - 1);
  }

  static ExceptionRecord from_exception(const std::exception_ptr& exception) {
    try {
      if (exception) std::rethrow_exception(exception);
      return {};
    } catch (const InvalidInput& error) {
      return {Kind::invalid_input, error.what()};
    } catch (const std::exception& error) {
      return {Kind::other, error.what()};
    } catch (...) {
      return {Kind::other, "an exception that is not a std::exception"};
    }
  }

  [[nodiscard]] Kind get_kind() const { return kind_; }
  [[nodiscard]] std::string_view get_message() const { return message_.data(); }

  /// `InvalidInput` if the recorded exception was one, else `Error`, with `prefix` before its
  /// message.
  [[nodiscard]] std::exception_ptr make_exception(std::string_view prefix = "") const {
    const std::string message = format_message(prefix, get_message());
    return kind_ == Kind::invalid_input ? std::make_exception_ptr(InvalidInput(message))
                                        : std::make_exception_ptr(Error(message));
  }

 private:
  Kind kind_ = Kind::none;
  std::array<char, 1023> message_{};
};

}  // namespace regress::detail
