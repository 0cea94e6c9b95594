#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "regress/kernels/random.hpp"
#include "regress/selection/bandwidth/held_out_error.hpp"

namespace regress::detail::local {

/// The leave-one-out error of successive windows, and its gradient.
///
/// With several features the windows race: a subsample of the sites is scored in batches, and a
/// window is abandoned once it trails the incumbent by a standard error.
class WindowScorer {
 public:
  explicit WindowScorer(const TrainingData& data)
      : data_(data),
        copy_count_(count_copies_per_observation(data)),
        // With many rows for each feature the bias is small, and needs a larger sample to detect.
        batch_size_(
            std::clamp<Index>(data.sites.size() / (20 * data.sample.feature_count), 100, 400)) {
    const bool is_univariate = data.sample.feature_count == 1;
    const std::vector<Index> sites = subsample_sites(
        data.sites, is_univariate ? data.sites.size() : max_batch_count * batch_size_);
    is_subsampled_ = std::ssize(sites) < data.sites.size();
    batches_.resize(
        is_univariate ? 1
                      : std::clamp<Index>(std::ssize(sites) / min_batch_size, 1, max_batch_count));
    for (std::size_t i = 0; i < sites.size(); ++i) {
      batches_[i % batches_.size()].push_back(sites[i]);
      total_weight_ += data.sites.get_sums().weights[sites[i]];
    }
    if (!is_univariate) permutation_ = Random(0).make_permutation(data.sites.size());
  }

  /// Σ w e² / Σ w, or nothing if that is unlikely to be `min_gain` below the incumbent's.
  std::optional<double> compute_error(Window window, double min_gain) {
    prepare_window(window, is_subsampled_);
    losses_.clear();
    for (const std::vector<Index>& batch : batches_) {
      if (is_trailing(min_gain)) return std::nullopt;
      losses_.append_range(compute_leave_one_out_losses(data_, window, batch, copy_count_));
    }
    return std::accumulate(losses_.begin(), losses_.end(), 0.0) / total_weight_;
  }

  /// Makes the last window that was scored in full the incumbent.
  void accept_window() { incumbent_losses_ = losses_; }

  /// Σ w e² at each site, for the last window and the incumbent. With one feature, in site order.
  [[nodiscard]] std::span<const double> get_losses() const { return losses_; }
  [[nodiscard]] std::span<const double> get_incumbent_losses() const { return incumbent_losses_; }

  /// The gradient of Σ w e² in the logarithms of the bandwidths, with one column for each site of a
  /// mini-batch. Successive calls cycle through a permutation of the sites.
  Eigen::MatrixXd compute_gradients(Window window) {
    prepare_window(window, true);
    std::vector<Index> batch(std::min(data_.sites.size(), batch_size_));
    for (Index& site : batch) site = permutation_[draw_count_++ % permutation_.size()];
    Eigen::MatrixXd gradients(data_.sample.feature_count, std::ssize(batch));
    solve_with_leverage(
        data_, window, batch, [&](QuerySolver& solver, Index i, const Estimate& fit) {
          // A row that needs a refit has no derivative, so the refit is skipped.
          const SiteLoss loss =
              compute_site_loss(data_, batch[i], fit, copy_count_, [](Range) { return 0.0; });
          solver.compute_bandwidth_gradient(loss.value_derivative, loss.leverage_derivative,
                                            &gradients(0, i));
        });
    return gradients;
  }

 private:
  static constexpr Index min_batch_size = 50;
  static constexpr Index max_batch_count = 8;

  /// The truncation error of an approximate fit is far below the sampling error of a subsample.
  void prepare_window(Window& window, bool is_approximate) const {
    window.is_trial = true;
    window.is_approximate = is_approximate;
    // A row that is left out with all its duplicates is not its own neighbor.
    Index& neighbor_count = window.settings.neighbor_count;
    if (copy_count_ == 0) ++neighbor_count;
    neighbor_count = std::min(neighbor_count, data_.sites.get_tree().get_total_item_count());
  }

  /// A paired test, site by site, with the finite population correction.
  [[nodiscard]] bool is_trailing(double min_gain) const {
    if (losses_.empty() || incumbent_losses_.empty()) return false;
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < losses_.size(); ++i) {
      const double gain = (incumbent_losses_[i] - losses_[i]) / total_weight_;
      sum += gain;
      squares += gain * gain;
    }
    const auto count = static_cast<double>(losses_.size());
    const double fraction = count / static_cast<double>(incumbent_losses_.size());
    const double variance = std::max(squares - sum * sum / count, 0.0) * (1 - fraction);
    return sum + std::sqrt(variance) < min_gain * fraction;
  }

  TrainingData data_;
  Index copy_count_;
  Index batch_size_;
  bool is_subsampled_ = false;
  std::vector<std::vector<Index>> batches_;
  double total_weight_ = 0;
  std::vector<double> losses_;
  std::vector<double> incumbent_losses_;
  std::vector<Index> permutation_;
  std::size_t draw_count_ = 0;
};

}  // namespace regress::detail::local
