#pragma once

#include <algorithm>
#include <cmath>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "regress/core/fit_report.hpp"
#include "regress/core/progress.hpp"
#include "regress/solvers/local/residuals.hpp"

namespace regress::detail::local {

/// The bandwidths that a search scored in full, in ascending order, and their leave-one-out errors.
struct SearchTrials {
  std::vector<double> bandwidths;  ///< Row-major, with one row for each trial.
  std::vector<double> errors;
};

/// The serializable part of a local regression.
struct FitState {
  Settings settings;
  Sample sample;
  std::vector<double> bandwidths;       ///< One for each feature. Empty with a span.
  std::vector<double> robustness = {};  ///< One weight for each row of the sample, or none.
  SearchTrials trials = {};
};

/// A state and its index. Equal states give bitwise equal predictions.
class Fit {
 public:
  FitReport report;

  Fit(FitState state, FitReport fit_report)
      : report(std::move(fit_report)),
        state_(std::move(state)),
        window_(state_.settings, compute_feature_statistics(state_.sample, state_.settings),
                state_.bandwidths),
        sites_(state_.sample, window_) {
    Index& neighbor_count = window_.settings.neighbor_count;
    neighbor_count = std::min(neighbor_count, sites_.get_tree().get_total_item_count());
    if (!state_.robustness.empty()) sites_.set_robustness(state_.sample, state_.robustness);
  }

  /// Cleveland's robustness iterations. They stop early once the weights are final.
  void iterate_robustness(int max_iterations, const Progress& progress) {
    for (int iteration = 0; iteration < max_iterations; ++iteration) {
      report_progress(progress, static_cast<double>(iteration) / max_iterations);
      std::vector<double> weights = compute_bisquare_weights(get_training_data(), window_);
      if (weights.empty() || weights == state_.robustness) break;
      state_.robustness = std::move(weights);
      sites_.set_robustness(state_.sample, state_.robustness);
      ++report.iteration_count;
    }
    report_progress(progress, 1);
  }

  [[nodiscard]] Index features() const { return state_.sample.feature_count; }
  [[nodiscard]] const FitState& get_state() const { return state_; }
  [[nodiscard]] FitState release_state() && { return std::move(state_); }
  [[nodiscard]] const Window& get_window() const { return window_; }
  [[nodiscard]] TrainingData get_training_data() const {
    return {state_.sample, sites_, state_.robustness};
  }

  template <FloatOrDouble Scalar>
  void predict(const MatrixView<Scalar>& X, Scalar* output) const {
    solve_rows(X, Output::value, [&](QuerySolver&, Index row, const Estimate& estimate) {
      return store_result(sites_.unscale_y(estimate.value), output[row]);
    });
  }

  template <FloatOrDouble Scalar>
  void compute_standard_errors(const MatrixView<Scalar>& X, Scalar* output) const {
    const double noise_variance = estimate_noise_variance(get_training_data(), window_);
    solve_rows(X, Output::variance, [&](QuerySolver&, Index row, const Estimate& estimate) {
      const double variance = noise_variance * std::max(estimate.variance, 0.0);
      return store_result(sites_.get_y_scale() * std::sqrt(variance), output[row]);
    });
  }

  /// `output` is column-major, with the shape of X.
  template <FloatOrDouble Scalar>
  void compute_slopes(const MatrixView<Scalar>& X, Scalar* output) const {
    solve_rows(X, Output::slopes, [&](QuerySolver& solver, Index row, const Estimate&) {
      bool is_finite = true;
      for (Index j = 0; j < X.cols; ++j) {
        is_finite &=
            store_result(sites_.get_y_scale() * solver.get_slope(j), output[j * X.rows + row]);
      }
      return is_finite;
    });
  }

 private:
  /// Returns whether the stored value is finite.
  template <FloatOrDouble Scalar>
  static bool store_result(double result, Scalar& output) {
    output = static_cast<Scalar>(result);
    return std::isfinite(output);
  }

  /// The rows of X by their only feature, or for cache locality by their leaf of the tree.
  template <FloatOrDouble Scalar>
  [[nodiscard]] UninitializedVector<IndexedKey> sort_queries(const MatrixView<Scalar>& X) const {
    UninitializedVector<double> leaves(X.cols == 1 ? 0 : X.rows);
    for (Index row = 0; row < std::ssize(leaves); ++row) {
      const auto x = [&](Index j) -> double { return X(row, j); };
      leaves[row] = static_cast<double>(sites_.get_tree().find_nearby_node(x, window_.scales, 1));
    }
    return sort_indices_by_key(
        X.rows, [&](Index row) -> double { return X.cols == 1 ? X(row, 0) : leaves[row]; });
  }

  /// Calls `store(solver, row, estimate)` for each row of X. Throws for the first row whose window
  /// is empty, or if `store` returns false.
  template <FloatOrDouble Scalar, std::predicate<QuerySolver&, Index, Estimate> Store>
  void solve_rows(const MatrixView<Scalar>& X, Output output, const Store& store) const {
    require_finite("X", X);
    const UninitializedVector<IndexedKey> order = sort_queries(X);
    std::mutex failure_mutex;
    Index first_empty_row = X.rows;
    bool has_failed = false;
    solve_queries(
        sites_, window_, X.rows, output,
        [&](Index i, Index j) -> double {
          return X.cols == 1 ? order[i].key : X(order[i].index, j);
        },
        [&](QuerySolver& solver, Index i, const Estimate& estimate) {
          const Index row = order[i].index;
          if (!std::isnan(estimate.value) && store(solver, row, estimate)) return;
          const std::scoped_lock lock(failure_mutex);
          if (std::isnan(estimate.value)) first_empty_row = std::min(first_empty_row, row);
          has_failed = true;
        });
    if (first_empty_row < X.rows) throw_empty_window(X, first_empty_row);
    if (has_failed) throw_non_finite_prediction(X);
  }

  template <FloatOrDouble Scalar>
  [[noreturn]] void throw_empty_window(const MatrixView<Scalar>& X, Index row) const {
    std::string point;
    for (Index j = 0; j < X.cols; ++j) point += format_message(j == 0 ? "" : ", ", X(row, j));
    const Settings& settings = state_.settings;
    const bool is_bounded = !settings.is_gaussian() && settings.width_rule == WidthRule::fixed;
    throw_error("the query in row ", row, " of X, (", point,
                "), has no training rows in its window: ",
                is_bounded ? "increase the bandwidth, or use a span or the Gaussian kernel"
                           : "its distance from them overflows");
  }

  FitState state_;
  Window window_;
  SiteIndex sites_;
};

}  // namespace regress::detail::local
