#pragma once

// The saved options and fit of `Moments`.

#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "regress/data/moments.hpp"
#include "regress/io/json/saved_model.hpp"
#include "regress/io/json/summaries.hpp"
#include "regress/io/support/exception_record.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<Moments<Scalar>> = "Moments";

inline void serialize(Archive& archive, std::exception_ptr& exception) {
  using Kind = ExceptionRecord::Kind;
  const ExceptionRecord record = ExceptionRecord::from_exception(exception);
  Kind kind = record.get_kind();
  std::string message(record.get_message());
  archive.transfer_enum("type", kind,
                        {{Kind::invalid_input, "InvalidInput"}, {Kind::other, "Error"}});
  archive.transfer_field("message", message);
  exception = ExceptionRecord(kind, message).make_exception();
}

template <class Scalar>
struct SavedModel<Moments<Scalar>> {
  Index options = 0;  ///< The number of features.
  std::optional<CenteredGram<DoubleDouble>> gram;
  std::exception_ptr add_error;

  static SavedModel from_model(const Moments<Scalar>& moments) {
    return {moments.features(),
            moments.rows() > 0 ? std::optional(moments.get_gram()) : std::nullopt,
            moments.refusal()};
  }

  void serialize_fit(Archive& archive) {
    if (archive.transfer_presence("summary", gram.has_value())) {
      archive.transfer_object("summary", [&](Archive& summary) {
        serialize(summary, gram ? *gram : gram.emplace(), options);
      });
    }
    if (archive.get_version() >= 2 && archive.transfer_presence("refusal", add_error != nullptr)) {
      archive.transfer_object("refusal", [&](Archive& error) { serialize(error, add_error); });
    }
  }

  void restore_fit(Moments<Scalar>& moments) {
    if (gram) moments = Moments<Scalar>(std::move(*gram));
    MomentsAccess::set_add_error(moments, add_error);
  }
};

}  // namespace regress::detail::json
