#pragma once

// The cross-validated error along a path, from the simplest model on, and the choice of a point.

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/data/errors.hpp"
#include "regress/linalg/tolerances.hpp"

namespace regress::detail {

class Scores {
 public:
  [[nodiscard]] Index size() const { return std::ssize(means_); }
  [[nodiscard]] const std::vector<double>& get_means() const { return means_; }

  /// Appends points. `errors[fold]` has that fold's error at each, and `fold_weights` sum to 1.
  void append(const std::vector<std::vector<double>>& errors,
              const std::vector<double>& fold_weights) {
    const std::size_t fold_count = fold_weights.size();
    for (std::size_t point = 0; point < errors.front().size(); ++point) {
      double mean = 0;
      double variance = 0;
      for (std::size_t k = 0; k < fold_count; ++k) mean += fold_weights[k] * errors[k][point];
      for (std::size_t k = 0; k < fold_count; ++k) {
        variance += fold_weights[k] * (errors[k][point] - mean) * (errors[k][point] - mean);
      }
      if (!std::isfinite(mean)) {
        throw_error("a held-out error overflows: look for an extreme value in X or y");
      }
      means_.push_back(mean);
      standard_errors_.push_back(std::sqrt(variance / static_cast<double>(fold_count - 1)));
    }
  }

  /// Whether the last error is too small to rank further points.
  [[nodiscard]] bool is_exact() const { return means_.back() < negligible_validation_error; }

  /// The first point of least error, or with `one_standard_error` the first point within one
  /// standard error of it. Among negligible errors the last point has the least bias.
  [[nodiscard]] Index select_point(bool one_standard_error) const {
    Index best = size() - 1;
    while (best >= 0 && means_[best] >= negligible_validation_error) --best;
    if (best < 0) best = std::ranges::min_element(means_) - means_.begin();
    if (!one_standard_error) return best;
    Index point = 0;
    while (point < best && means_[point] > means_[best] + standard_errors_[best]) ++point;
    return point;
  }

 private:
  std::vector<double> means_;
  std::vector<double> standard_errors_;
};

}  // namespace regress::detail
