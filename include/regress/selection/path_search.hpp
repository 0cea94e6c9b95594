#pragma once

// K-fold cross-validation along a regularization path, with early stopping.

#include <algorithm>
#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include "regress/core/progress_range.hpp"
#include "regress/kernels/threads.hpp"
#include "regress/selection/sample.hpp"
#include "regress/selection/scores.hpp"

namespace regress::detail {

/// A path goes on while its last `window_size` points lower the least error by more than the
/// fraction `min_improvement`.
struct EarlyStopping {
  Index window_size = 0;
  double min_improvement = 0;
};

/// The models of one sample, from the simplest on. `LassoPath` and `StagewisePath` model it.
///
///   extend(segment, progress)   Fits more points. Returns their held-out errors on a fold.
///   estimate_cost(segment)      In multiply-adds.
///
/// The path of all rows also plans the search:
///
///   plan_segment(is_exact)      The next points, or nothing at the end of the path. `is_exact`
///                               says that the errors have become too small to stop it.
///   get_early_stopping()
///   has_limit()                 Whether the path ends at the unpenalized fit.
///
/// and `compute_limit_error()` is the held-out error of that fit on a fold.
template <class Path>
concept RegularizationPath =
    requires(Path& path, const typename Path::Segment& segment, const ProgressRange& progress) {
      { path.extend(segment, progress) } -> std::same_as<std::vector<double>>;
      { path.estimate_cost(segment) } -> std::same_as<double>;
      { path.plan_segment(true) } -> std::same_as<std::optional<typename Path::Segment>>;
      { path.get_early_stopping() } -> std::same_as<EarlyStopping>;
      { path.has_limit() } -> std::same_as<bool>;
      { path.compute_limit_error() } -> std::same_as<double>;
    };

/// Extends the paths of all rows and of each fold together, and scores them.
template <RegularizationPath Path>
class PathSearch {
 public:
  /// Constructs `Path(samples, sample, settings)` for each sample. `samples` must outlive this.
  template <TrainingSample Sample>
  PathSearch(Samples<Sample>& samples, const auto& settings)
      : full_path_(samples, samples.full, settings), fold_weights_(&samples.fold_weights) {
    if (samples.get_y_unit() == 0) return;  // Every model fits a constant y.
    fold_paths_.reserve(samples.folds.size());
    for (const Sample& fold : samples.folds) fold_paths_.emplace_back(samples, fold, settings);
  }

  [[nodiscard]] Path& get_full_path() { return full_path_; }

  /// Empty if there are no folds.
  [[nodiscard]] const Scores& get_scores() const { return scores_; }

  void extend(const typename Path::Segment& segment, const ProgressRange& progress) {
    const Index fold_count = std::ssize(fold_paths_);
    full_path_.extend(segment, progress.slice(0, 1, fold_count + 1));
    if (fold_count == 0) return;
    // Only the caller's thread may report progress, so under a callback the folds run in batches.
    const double cost = full_path_.estimate_cost(segment) * static_cast<double>(fold_count);
    const Index thread_count = choose_partition_count(cost);
    const Index batch_size =
        progress.has_callback() || thread_count == 1 ? thread_count : fold_count;
    std::vector<std::vector<double>> errors(fold_count);
    for (Index first = 0; first < fold_count; first += batch_size) {
      const ProgressRange range = progress.slice(first + 1, first + 2, fold_count + 1);
      range.report(0, 1);
      parallel_for(std::min(batch_size, fold_count - first), [&](Index k) {
        errors[first + k] =
            fold_paths_[first + k].extend(segment, batch_size == 1 ? range : ProgressRange{});
      });
    }
    scores_.append(errors, *fold_weights_);
  }

  /// Extends the paths until they end, or can no longer lower the error.
  void run(ProgressRange progress) {
    for (auto segment = full_path_.plan_segment(false); segment;) {
      // The number of segments is unknown, so each reports half of the remaining progress.
      extend(*segment, progress.slice(0, 1, 2));
      progress = progress.slice(1, 2, 2);
      if (fold_paths_.empty()) return;
      segment = full_path_.plan_segment(scores_.is_exact());
      if (segment && !scores_.is_exact() && !can_improve()) return;
    }
  }

 private:
  /// Early stopping alone would stop on the plateau that nearly collinear columns cause, where the
  /// error is flat or even rises for a long stretch. So the end of the path is scored too.
  [[nodiscard]] bool can_improve() {
    const auto [window_size, min_improvement] = full_path_.get_early_stopping();
    const std::span<const double> errors = scores_.get_means();
    const double best = std::ranges::min(errors);
    // Outliers add a constant to every error, which the total decrease excludes.
    const double margin = min_improvement * std::min(best, errors.front() - best);
    if (best < std::ranges::min(errors.first(errors.size() - window_size)) - margin) return true;
    return full_path_.has_limit() && is_limit_error_below(best - margin);
  }

  /// Errors are not negative, so it stops at the first fold that takes the sum past `threshold`.
  [[nodiscard]] bool is_limit_error_below(double threshold) {
    double error = 0;
    for (std::size_t fold = 0; fold < fold_paths_.size() && error < threshold; ++fold) {
      if (fold == limit_errors_.size()) {
        limit_errors_.push_back(fold_paths_[fold].compute_limit_error());
      }
      error += (*fold_weights_)[fold] * limit_errors_[fold];
    }
    return error < threshold;
  }

  Path full_path_;
  std::vector<Path> fold_paths_;
  const std::vector<double>* fold_weights_;
  std::vector<double> limit_errors_;
  Scores scores_;
};

}  // namespace regress::detail
