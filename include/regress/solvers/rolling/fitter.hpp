#pragma once

// A window and its solver: the state of a rolling fit.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <variant>

#include "regress/solvers/rolling/cumulative_window.hpp"
#include "regress/solvers/rolling/sliding_window.hpp"
#include "regress/solvers/rolling/solver.hpp"

namespace regress::detail {

template <FloatOrDouble Scalar>
class RollingFitter {
 public:
  using Window = std::variant<CumulativeWindow<Scalar>, SlidingWindow<Scalar>>;

  /// The first row to be added is row `first_index` of the stream. The index fixes the block
  /// boundaries of a sliding window, and so the rounding of its sums.
  RollingFitter(Index feature_count, const WindowSettings& settings, Index first_index = 0)
      : window_(make_window(feature_count, settings)),
        solver_(feature_count, settings),
        feature_count_(feature_count),
        row_(feature_count + settings.target_count + 1),
        next_index_(first_index) {}

  [[nodiscard]] Index get_feature_count() const { return feature_count_; }
  [[nodiscard]] Index get_next_index() const { return next_index_; }
  [[nodiscard]] auto& get_window(this auto& self) { return self.window_; }

  /// The results of the last `solve`: the window's rows of positive weight, and each target's fit.
  [[nodiscard]] Index get_row_count() const { return row_count_; }
  [[nodiscard]] std::span<const WindowFit<Scalar>> get_fits() const { return solver_.get_fits(); }

  /// Appends row i of `rows`, whose values have been validated, to the stream.
  void add_row(const Observations<Scalar>& rows, Index i) {
    const Index p = get_feature_count();
    for (Index j = 0; j < p; ++j) row_(j) = rows.X(i, j);
    for (Index j = 0; j < rows.target_count(); ++j) row_(p + j) = rows.y(i, j);
    row_(row_.size() - 1) = static_cast<Scalar>(rows.get_weight(i));
    if (rows.get_weight(i) == 0) row_.setZero();
    std::visit([&](auto& window) { window.add_row(row_.data(), next_index_); }, window_);
    ++next_index_;
  }

  /// Fits the window if it has at least `min_row_count` ≥ 1 rows of positive weight, and returns
  /// whether it has.
  bool solve(Index min_row_count) {
    const WindowSummary<Scalar> summary =
        std::visit([](auto& window) { return window.make_summary(); }, window_);
    row_count_ = summary.gram->columns.weights.row_count;
    if (row_count_ >= min_row_count) solver_.solve(summary);
    return row_count_ >= min_row_count;
  }

 private:
  static Window make_window(Index feature_count, const WindowSettings& settings) {
    constexpr double max_gigabytes = 16;
    require_between("features", feature_count, 1, 10'000);
    if (settings.length == 0) return CumulativeWindow<Scalar>(feature_count, settings);
    const double gigabytes = 1e-9 * SlidingWindow<Scalar>::estimate_bytes(
                                        feature_count + settings.target_count, settings.length);
    if (gigabytes > max_gigabytes) {
      throw_error("window is ", settings.length, ", which would take ", std::ceil(gigabytes),
                  " GB for ", feature_count, " features: the limit is ", max_gigabytes,
                  ". With no window, or with forgetting, no rows are stored");
    }
    return SlidingWindow<Scalar>(feature_count, settings.target_count, settings.length);
  }

  Window window_;
  WindowSolver<Scalar> solver_;
  Index feature_count_;
  Vector<Scalar> row_;  // [x y weight].
  Index next_index_;
  Index row_count_ = 0;
};

/// The most targets to put in one summary. The products among targets are never used, and their
/// cost for each target grows with this count, while that of X shrinks.
constexpr Index choose_target_group_size(Index feature_count) {
  return pad_to_panel(feature_count + std::max<Index>(6, feature_count / 2)) - feature_count;
}

/// Calls `visit(last_row, row_count, fits)` for the window that ends at each row from `first_row`
/// on, from several threads. `fits` is empty if the window has under `min_row_count` rows of
/// positive weight. The results do not depend on the number of threads.
template <FloatOrDouble Scalar,
          std::invocable<Index, Index, std::span<const WindowFit<Scalar>>> Visit>
void for_each_window_fit(const Observations<Scalar>& rows, const WindowSettings& settings,
                         Index first_row, Index min_row_count, const Visit& visit) {
  const Index window_count = rows.row_count() - first_row;
  const Index block_length = settings.length > 0 ? settings.length : rows.row_count();
  const auto size = static_cast<double>(pad_to_panel(rows.feature_count() + rows.target_count()));
  const double work = static_cast<double>(window_count) * size * size * (size + 64);
  parallel_for_ranges(window_count, work, 1, [&](Range range) {
    if (range.size() == 0) return;
    const Index begin = first_row + range.begin;
    // The start of the block that contains the first row of the first window.
    const Index start = std::max<Index>(0, begin + 1 - block_length) / block_length * block_length;
    RollingFitter<Scalar> fitter(rows.feature_count(), settings);
    for (Index i = start; i < begin; ++i) fitter.add_row(rows, i);
    for (Index i = begin; i < first_row + range.end; ++i) {
      fitter.add_row(rows, i);
      try {
        const bool has_fit = fitter.solve(min_row_count);
        visit(i, fitter.get_row_count(),
              fitter.get_fits().first(has_fit ? rows.target_count() : 0));
      } catch (const InvalidInput& error) {
        throw_error("in the window that ends at row ", i, ", ", error.what());
      }
    }
  });
}

}  // namespace regress::detail
