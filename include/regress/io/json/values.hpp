#pragma once

// Numbers and lists, to and from JSON. `decode` returns false for a value of the wrong type.

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "regress/io/json/document.hpp"
#include "regress/kernels/platform.hpp"

namespace regress::detail::json {

/// A `std::vector` or an Eigen vector.
template <class T>
concept List = !std::same_as<T, std::string> && requires(T list) {
  list.resize(1);
  list.begin();
};

inline Json encode(bool value) { return value; }
inline bool decode(const Json& json, bool& value) {
  if (json.is_boolean()) value = json.get<bool>();
  return json.is_boolean();
}

inline Json encode(const std::string& value) { return value; }
inline bool decode(const Json& json, std::string& value) {
  if (json.is_string()) value = json.get<std::string>();
  return json.is_string();
}

template <std::signed_integral Integer>
Json encode(Integer value) {
  return value;
}

template <std::signed_integral Integer>
bool decode(const Json& json, Integer& value) {
  const bool is_in_range =
      json.is_number_unsigned()
          ? std::in_range<Integer>(json.get<std::uint64_t>())
          : json.is_number_integer() && std::in_range<Integer>(json.get<std::int64_t>());
  if (is_in_range) value = json.get<Integer>();
  return is_in_range;
}

/// A seed is a string, since many JSON parsers round a number to 53 bits.
inline Json encode(std::uint64_t seed) { return format_message(seed); }
inline bool decode(const Json& json, std::uint64_t& seed) {
  std::string digits;
  if (!decode(json, digits)) return false;
  std::from_chars(digits.data(), digits.data() + digits.size(), seed);
  return digits == format_message(seed);
}

/// A float is written as the double that it equals, which avoids double rounding on load.
template <FloatOrDouble Real>
Json encode(Real value) {
  if (std::isfinite(value)) return static_cast<double>(value);
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

template <FloatOrDouble Real>
bool decode(const Json& json, Real& value) {
  using Limits = std::numeric_limits<Real>;
  if (json.is_number()) {
    const auto number = json.get<double>();
    if (std::abs(number) > Limits::max()) return false;
    value = static_cast<Real>(number);
    return true;
  }
  value = json == "inf"    ? Limits::infinity()
          : json == "-inf" ? -Limits::infinity()
                           : Limits::quiet_NaN();
  return !std::isnan(value) || json == "nan";
}

template <class T>
Json encode(const std::optional<T>& value) {
  return value ? encode(*value) : Json();
}

template <class T>
bool decode(const Json& json, std::optional<T>& value) {
  value.reset();
  return json.is_null() || decode(json, value.emplace());
}

template <List Values>
Json encode(const Values& values) {
  check_value_count(std::ssize(values));
  Json::array_t items;
  items.reserve(values.size());
  for (const auto& value : values) items.push_back(encode(value));
  return items;
}

template <List Values>
bool decode(const Json& json, Values& values) {
  if (!json.is_array()) return false;
  values.resize(json.size());
  auto value = values.begin();
  for (const Json& item : json) {
    if (!decode(item, *value++)) return false;
  }
  return true;
}

}  // namespace regress::detail::json
