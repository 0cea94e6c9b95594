#pragma once

// The saved fields of `RollingOls`. A sliding window is saved as its rows, and rebuilt by adding
// them again. A cumulative window is saved as its summary.

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include "regress/io/json/saved_model.hpp"
#include "regress/io/json/summaries.hpp"
#include "regress/rolling_ols.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<RollingOls<Scalar>> = "RollingOls";

inline void serialize(Archive& archive, RollingOptions& options) {
  archive.transfer_field("window", options.window);
  archive.transfer_field("forgetting", options.forgetting);
  archive.transfer_field("fit_intercept", options.fit_intercept);
  archive.transfer_field("standard_errors", options.standard_errors);
  archive.transfer_field("min_rows", options.min_rows);
  if (archive.get_version() >= 2) archive.transfer_field("half_life", options.half_life);
}

/// A window allocates all its storage at once, so a few bytes of options could request gigabytes.
template <class Scalar>
void check_window_size(const Archive& archive, Index feature_count, Index length,
                       Index saved_value_count) {
  const double bytes = SlidingWindow<Scalar>::estimate_bytes(feature_count + 1, length);
  if (bytes <= 0x1p27 + 1024 * static_cast<double>(saved_value_count)) return;
  archive.throw_field_error("rows_seen", "is too few for a model that takes ",
                            std::ceil(bytes / 0x1p20),
                            " MiB: the limit is 128 MiB, and 1 KiB more for each saved number");
}

/// Version 1 has no summary with weights λ²ᵏ w. If the rows are identically distributed, its
/// expectation is `gram` times Σ λ²ᵏ / Σ λᵏ, which for n consecutive rows is (1 + λⁿ) / (1 + λ) and
/// never exceeds Σ λᵏ. The error of this estimate decays as λ²ᵏ with further rows.
inline ExtendedGram estimate_squared_decay_gram(const CumulativeState& state, double forgetting) {
  const double count = state.effective_row_count;
  const double oldest_decay = std::max(0.0, 1 - count * (1 - forgetting));
  ExtendedGram gram = state.gram;
  multiply_weights(gram, std::min((1 + oldest_decay) / (1 + forgetting), count));
  return gram;
}

inline void serialize(Archive& archive, CumulativeState& state, Index feature_count,
                      const WindowSettings& settings) {
  if (archive.transfer_presence("summary", !is_empty(state.gram))) {
    archive.transfer_object("summary", [&](Archive& summary) {
      serialize(summary, state.gram, feature_count);
      summary.transfer_field("effective_rows", state.effective_row_count, count_range);
      if (summary.get_version() >= 2) {
        summary.transfer_field("pending_decay", state.pending_decay, unit_interval);
      }
      if (!settings.has_forgetting()) return;
      auto& squared = state.squared_decay_gram;
      if (summary.get_version() < 2) {
        squared = estimate_squared_decay_gram(state, settings.forgetting);
        return;
      }
      summary.transfer_object("squared_decay", [&](Archive& fields) {
        serialize(fields, squared ? *squared : squared.emplace(), feature_count);
      });
    });
  }
  archive.transfer_list("last_values", state.last_values, feature_count + 1);
  archive.transfer_list("earlier_shares", state.run_decays, feature_count + 1, unit_interval);
}

template <class Scalar>
struct SavedModel<RollingOls<Scalar>> {
  RollingOptions options;
  Index feature_count = 0;
  Index stream_length = 0;
  Vector<Scalar> rows = {};  ///< [x y weight] for each row of a sliding window, oldest first.
  CumulativeState cumulative = {};

  static SavedModel from_model(const RollingOls<Scalar>& model) {
    SavedModel saved{model.options(), model.features(), model.rows()};
    const auto& fitter = RollingAccess::get_fitter(model);
    if (!fitter) return saved;
    if (!saved.options.window) {
      saved.cumulative = std::get<CumulativeWindow<Scalar>>(fitter->get_window()).get_state();
      return saved;
    }
    const auto& window = std::get<SlidingWindow<Scalar>>(fitter->get_window());
    const Index width = saved.feature_count + 2;
    const Index count = saved.count_stored_rows();
    saved.rows.resize(count * width);
    for (Index k = 0; k < count; ++k) {
      std::copy_n(window.get_row(saved.stream_length - count + k), width, &saved.rows(k * width));
    }
    return saved;
  }

  [[nodiscard]] Index count_stored_rows() const {
    return std::min(stream_length, options.window.value_or(0));
  }

  void serialize_fit(Archive& archive) {
    archive.transfer_field("features", feature_count, count_range);
    archive.transfer_field("rows_seen", stream_length, count_range);
    check_value_count(feature_count);
    if (feature_count == 0) {
      if (stream_length > 0) archive.throw_field_error("features", "is 0, though there are rows");
    } else if (options.window) {
      check_value_count(count_stored_rows());
      archive.transfer_list("rows", rows, count_stored_rows() * (feature_count + 2));
      check_window_size<Scalar>(archive, feature_count, *options.window, rows.size());
    } else {
      serialize(archive, cumulative, feature_count, make_window_settings(options));
      check_window_size<Scalar>(archive, feature_count, 1,
                                is_empty(cumulative.gram) ? 0 : feature_count * feature_count);
    }
  }

  void restore_fit(RollingOls<Scalar>& model) {
    if (feature_count == 0) return;
    const Index p = feature_count;
    RollingFitter<Scalar> fitter(p, make_window_settings(options),
                                 stream_length - count_stored_rows());
    if (auto* window = std::get_if<CumulativeWindow<Scalar>>(&fitter.get_window())) {
      window->set_state(is_empty(cumulative.gram) ? window->get_state() : std::move(cumulative),
                        stream_length);
    }
    for (Index k = 0; k < count_stored_rows(); ++k) {
      const Scalar* row = &rows(k * (p + 2));
      require_non_negative("the weight of a row in fit.rows", row[p + 1]);
      const auto x = Vector<Scalar>::Map(row, p);
      fitter.add_row({make_view(x).transpose(), {row + p, 1, 1}, {row + p + 1, 1, 1}}, 0);
    }
    RollingAccess::set_fitter(model, std::move(fitter));
  }
};

}  // namespace regress::detail::json
