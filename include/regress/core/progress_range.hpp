#pragma once

#include <cmath>

#include "regress/core/progress.hpp"

namespace regress::detail {

/// The subinterval of a `Progress` callback's range [0, 1] that one task reports into.
class ProgressRange {
 public:
  /// Reports nothing.
  ProgressRange() = default;
  explicit ProgressRange(const Progress& callback, double begin = 0, double end = 1)
      : callback_(&callback), begin_(begin), end_(end) {}

  [[nodiscard]] bool has_callback() const { return callback_ != nullptr && *callback_; }

  /// Throws `Cancelled` if the callback returns false.
  void report(Index completed, Index total) const {
    if (has_callback()) report_progress(*callback_, interpolate(completed, total));
  }

  /// The range of the subtasks [first, last) out of `total`.
  [[nodiscard]] ProgressRange slice(Index first, Index last, Index total) const {
    ProgressRange range = *this;
    range.begin_ = interpolate(first, total);
    range.end_ = interpolate(last, total);
    return range;
  }

 private:
  [[nodiscard]] double interpolate(Index completed, Index total) const {
    return std::lerp(begin_, end_, static_cast<double>(completed) / static_cast<double>(total));
  }

  const Progress* callback_ = nullptr;
  double begin_ = 0;
  double end_ = 1;
};

}  // namespace regress::detail
