#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "regress/kernels/platform.hpp"

namespace regress {

/// The base of everything that the library throws.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An argument or an option violates a precondition. The message names it, its value and the rule.
struct InvalidInput : Error {
  using Error::Error;
};

/// A result was requested from a model that has not been fitted.
struct NotFitted : Error {
  using Error::Error;
};

/// An iteration diverged, or reached its limit before converging.
struct NotConverged : Error {
  using Error::Error;
};

/// A `progress` callback returned false.
struct Cancelled : Error {
  using Error::Error;
};

namespace detail {

inline void append_text(std::string& text, std::string_view part) { text += part; }

template <class Number>
  requires std::is_arithmetic_v<Number>
void append_text(std::string& text, Number number) {
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  text += std::isnan(number) ? "NaN" : std::string(digits.data(), end);
}

/// Concatenates strings and numbers, independently of the locale.
template <class... Parts>
std::string format_message(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

template <class Exception = InvalidInput, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(const Parts&... parts) {
  throw Exception(format_message(parts...));
}

// Option validation. Each condition is false for NaN.

inline void require_positive(std::string_view name, double value) {
  if (!(value > 0 && std::isfinite(value))) {
    throw_error(name, " is ", value, ": it must be positive and finite");
  }
}

inline void require_non_negative(std::string_view name, double value) {
  if (!(value >= 0 && std::isfinite(value))) {
    throw_error(name, " is ", value, ": it must be finite and not negative");
  }
}

inline void require_at_least_one(std::string_view name, Index value) {
  if (value < 1) throw_error(name, " is ", value, ": it must be at least 1");
}

inline void require_fraction(std::string_view name, double value) {
  if (!(value > 0 && value <= 1))
    throw_error(name, " is ", value, ": it must be above 0 and at most 1");
}

template <class Number>
void require_between(std::string_view name, Number value, std::type_identity_t<Number> low,
                     std::type_identity_t<Number> high) {
  if (!(value >= low && value <= high)) {
    throw_error(name, " is ", value, ": it must be from ", low, " to ", high);
  }
}

}  // namespace detail
}  // namespace regress
