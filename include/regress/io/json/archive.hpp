#pragma once

// A bidirectional archive: one `serialize` function for each struct both saves and loads it.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "regress/io/json/values.hpp"
#include "regress/kernels/double_double.hpp"

namespace regress::detail::json {

/// A condition on each number of a field. Saving checks it too, so every saved file loads.
struct NumberConstraint {
  bool (*is_satisfied)(double);
  const char* description;
};

/// For values that are only reported, such as a loss, which may have overflowed.
inline constexpr NumberConstraint any_number{[](double) { return true; }, ""};
inline constexpr NumberConstraint finite{[](double x) { return std::isfinite(x); }, "finite"};
inline constexpr NumberConstraint positive{[](double x) { return x > 0 && std::isfinite(x); },
                                           "positive and finite"};
inline constexpr NumberConstraint non_negative{[](double x) { return x >= 0 && std::isfinite(x); },
                                               "finite and not negative"};
inline constexpr NumberConstraint unit_interval{[](double x) { return x >= 0 && x <= 1; },
                                                "from 0 to 1"};
inline constexpr NumberConstraint count_range{[](double x) { return x >= 0 && x <= 0x1p53; },
                                              "from 0 to 2^53"};
inline constexpr NumberConstraint power_of_two{
    [](double x) { return std::isnormal(x) && x == std::ldexp(1.0, std::ilogb(x)); },
    "a power of two"};

/// One JSON object that is being saved or loaded. Each `transfer_` function copies a field in that
/// direction and validates it. A loaded list is sized by the values that the file contains, never
/// by a count that it states. The functions have hundreds of callers, so inlining them would only
/// slow compilation.
class Archive {
 public:
  enum class Direction : std::uint8_t { save, load };

  /// Loading consumes `json`.
  Archive(Direction direction, int version, Json& json, std::string key_prefix = "")
      : direction_(direction),
        version_(version),
        json_(&json),
        key_prefix_(std::move(key_prefix)) {}

  /// After loading, a remaining key is an error.
  void check_consumed() const {
    if (is_loading() && !json_->empty()) throw_field_error(json_->begin().key(), "is not known");
  }

  [[nodiscard]] bool is_loading() const { return direction_ == Direction::load; }

  /// The format version of the file. A field is transferred only if that version has it.
  [[nodiscard]] int get_version() const { return version_; }

  template <class... Parts>
  [[noreturn]] void throw_field_error(std::string_view key, const Parts&... parts) const {
    throw_error(key_prefix_, key, " ", parts...);
  }

  template <class T>
  [[gnu::noinline]] void transfer_field(const char* key, T& value,
                                        NumberConstraint constraint = finite) {
    if (!is_loading()) {
      (*json_)[key] = encode(value);
    } else if (!decode(extract_field(key), value)) {
      throw_field_error(key, "has the wrong type, or is out of range");
    }
    if constexpr (List<T>) {
      if constexpr (!std::same_as<typename T::value_type, std::string>) {
        for (const auto item : value) check_number(key, static_cast<double>(item), constraint);
      }
    } else if constexpr (std::is_arithmetic_v<T>) {
      check_number(key, static_cast<double>(value), constraint);
    }
  }

  /// The high part is under `key`, and the low part under `key_low`.
  [[gnu::noinline]] void transfer_field(const char* key, DoubleDouble& value,
                                        NumberConstraint constraint = finite) {
    transfer_field(key, value.high, constraint);
    transfer_field(make_low_key(key).c_str(), value.low);
    check_number(key, value.high + value.low, constraint);
  }

  [[gnu::noinline]] void transfer_field(const char* key, Vector<DoubleDouble>& values,
                                        NumberConstraint constraint = finite) {
    Vector<double> high_parts = values.cast<double>();
    Vector<double> low_parts(values.size());
    for (Index i = 0; i < values.size(); ++i) low_parts(i) = values(i).low;
    transfer_field(key, high_parts, constraint);
    transfer_list(make_low_key(key).c_str(), low_parts, high_parts.size());
    values.resize(high_parts.size());
    for (Index i = 0; i < values.size(); ++i) values(i) = {high_parts(i), low_parts(i)};
  }

  /// A list of exactly `length` values.
  template <List Values>
  void transfer_list(const char* key, Values& values, Index length,
                     NumberConstraint constraint = finite) {
    transfer_field(key, values, constraint);
    check_length(key, std::ssize(values), length);
  }

  /// A list of `length` values, or an empty one.
  template <List Values>
  void transfer_optional_list(const char* key, Values& values, Index length,
                              NumberConstraint constraint = finite) {
    transfer_field(key, values, constraint);
    if (std::ssize(values) > 0) check_length(key, std::ssize(values), length);
  }

  /// A list that defines a dimension, such as the number of features. Returns its length.
  template <List Values>
  Index transfer_nonempty_list(const char* key, Values& values,
                               NumberConstraint constraint = finite) {
    transfer_field(key, values, constraint);
    if (std::ssize(values) == 0) throw_field_error(key, "is empty");
    return std::ssize(values);
  }

  /// An enumerator, stored as its name.
  template <class Enum>
  [[gnu::noinline]] void transfer_enum(const char* key, Enum& value,
                                       std::initializer_list<std::pair<Enum, const char*>> names) {
    std::string stored_name;
    for (const auto& [enumerator, name] : names) {
      if (enumerator == value) stored_name = name;
    }
    transfer_field(key, stored_name);
    for (const auto& [enumerator, name] : names) {
      if (stored_name != name) continue;
      value = enumerator;
      return;
    }
    throw_field_error(key, "is \"", stored_name, "\", which is not one of its choices");
  }

  [[gnu::noinline]] void transfer_object(const char* key,
                                         const std::function<void(Archive&)>& serialize) {
    Json json = is_loading() ? extract_field(key) : Json::object();
    if (!json.is_object()) throw_field_error(key, "has the wrong type: it must be an object");
    Archive members(direction_, version_, json, key_prefix_ + key + ".");
    serialize(members);
    members.check_consumed();
    if (!is_loading()) (*json_)[key] = std::move(json);
  }

  /// Returns whether a value must be transferred under `key`. An absent value is stored as null.
  [[gnu::noinline]] bool transfer_presence(const char* key, bool is_present) {
    if (!is_loading()) {
      if (!is_present) (*json_)[key] = nullptr;
      return is_present;
    }
    if (!json_->contains(key) || !(*json_)[key].is_null()) return true;
    json_->erase(key);
    return false;
  }

 private:
  static std::string make_low_key(const char* key) { return format_message(key, "_low"); }

  Json extract_field(const char* key) {
    const auto found = json_->find(key);
    if (found == json_->end()) throw_field_error(key, "is missing");
    Json value = std::move(*found);
    json_->erase(found);
    return value;
  }

  void check_number(const char* key, double value, NumberConstraint constraint) const {
    if (constraint.is_satisfied(value)) return;
    throw_field_error(key, "holds ", value, ": it must be ", constraint.description);
  }

  void check_length(const char* key, Index length, Index expected_length) const {
    if (length == expected_length) return;
    throw_field_error(key, "has ", length, " values: it must have ", expected_length);
  }

  Direction direction_;
  int version_;
  Json* json_;
  std::string key_prefix_;  ///< The dotted path of this object, for error messages.
};

}  // namespace regress::detail::json
