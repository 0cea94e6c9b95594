#pragma once

// Starting points for the S-estimate, whose objective has many local minima.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "regress/solvers/robust/huber.hpp"

namespace regress::detail::robust {

/// Fits through random subsets of as many rows as there are columns. A row that depends on those
/// before it is skipped, so no subset is singular (Koller and Stahel's nonsingular subsampling).
class ElementalSampler {
 public:
  /// `sample` must own its rows. A coefficient that they do not determine is taken from `fallback`.
  ElementalSampler(const Problem& sample, Vector<double> fallback)
      : size_(sample.column_count()),
        rank_(size_),
        rows_(size_ + 1, sample.row_count()),
        echelon_(size_ + 1, size_),
        order_(sample.row_count()),
        fallback_(std::move(fallback)) {
    std::ranges::iota(order_, Index{0});
    for (Index i = 0; i < sample.row_count(); ++i) {
      for (Index j = 0; j < size_; ++j) rows_(j, i) = (*sample.storage)(i, j);
      rows_(size_, i) = sample.target[i];
    }
  }

  [[nodiscard]] Vector<double> draw_fit(Random& random) {
    pivots_.clear();
    const Index row_count = std::ssize(order_);
    for (Index k = 0; k < row_count && std::ssize(pivots_) < rank_; ++k) {
      std::swap(order_[k], order_[k + random.next_index(row_count - k)]);
      eliminate_row(order_[k]);
    }
    // Every row is scanned only if the rank is below the column count, and then only once.
    if (std::exchange(is_first_draw_, false)) rank_ = std::ssize(pivots_);
    Vector<double> coefficients = fallback_;
    for (Index k = std::ssize(pivots_) - 1; k >= 0; --k) {
      coefficients(pivots_[k]) = 0;
      coefficients(pivots_[k]) = echelon_(size_, k) - echelon_.col(k).head(size_).dot(coefficients);
    }
    return coefficients;
  }

 private:
  /// Appends a row to the echelon form, unless it depends on the rows there.
  void eliminate_row(Index index) {
    const Index count = std::ssize(pivots_);
    auto row = echelon_.col(count);
    row = rows_.col(index);
    double magnitude = row.head(size_).cwiseAbs().maxCoeff();
    for (Index k = 0; k < count; ++k) {
      const double factor = row(pivots_[k]);
      if (factor == 0) continue;
      row -= factor * echelon_.col(k);
      magnitude = std::max(magnitude, std::abs(factor));
    }
    Index pivot = 0;
    if (!(row.head(size_).cwiseAbs().maxCoeff(&pivot) > min_elemental_pivot_ratio * magnitude))
      return;
    row /= static_cast<double>(row(pivot));
    pivots_.push_back(pivot);
  }

  Index size_;
  Index rank_;
  bool is_first_draw_ = true;
  Matrix<double> rows_;     // Each row of [Z target], as a column.
  Matrix<double> echelon_;  // The reduced rows. Each is 1 at its pivot and 0 at earlier pivots.
  std::vector<Index> pivots_;
  std::vector<Index> order_;
  Vector<double> fallback_;
};

/// With half the rows contaminated, a subset of p rows is clean with probability 2⁻ᵖ, so 14 · 2ᵖ
/// subsets all fail with probability 1e-6. The upper limit is that of `lmrob`. It is lower for many
/// columns, where subsets cost more and are rarely clean.
inline Index choose_subset_count(Index column_count) {
  const auto size = static_cast<double>(column_count);
  const double limit = std::clamp(500 * 32 * 32 / (size * size), 20.0, 500.0);
  return static_cast<Index>(std::min(14 * std::exp2(size), limit));
}

/// The squared distance of each value from the median, over that of the median deviation. It is 0
/// throughout if most values are equal.
inline Vector<double> compute_outlyingness(const Vector<double>& values) {
  std::vector<double> scratch(values.begin(), values.end());
  const Vector<double> deviations = (values.array() - select_lower_median(scratch)).abs();
  scratch.assign(deviations.begin(), deviations.end());
  const double spread = select_lower_median(scratch);
  if (spread == 0) return Vector<double>::Zero(values.size());
  return (deviations / spread).cwiseAbs2();
}

/// Median fits to the half of `sample` that is nearest to the coordinatewise median: of the
/// features, of the target, and of both. They need no clean subset, which becomes unlikely beyond
/// about ten columns.
inline std::vector<Vector<double>> compute_central_fits(const Problem& sample) {
  const Index row_count = sample.row_count();
  Vector<double> feature_distances = Vector<double>::Zero(row_count);
  Vector<double> column(row_count);
  for (Index j = 0; j < sample.column_count(); ++j) {
    for (Index i = 0; i < row_count; ++i) column(i) = (*sample.storage)(i, j);
    feature_distances += compute_outlyingness(column);
  }
  const Vector<double> target_distances =
      compute_outlyingness(Vector<double>::Map(sample.target.data(), row_count));
  std::vector<Vector<double>> fits;
  for (const Vector<double>& distances : {feature_distances, target_distances,
                                          Vector<double>(feature_distances + target_distances)}) {
    std::vector<double> scratch(distances.begin(), distances.end());
    const Index half = (row_count + sample.column_count()) / 2;
    std::nth_element(scratch.begin(), scratch.begin() + half, scratch.end());
    const double max_distance = scratch[half] * (1 + robust_tolerance);  // Includes its ties.
    std::vector<Index> rows;
    for (Index i = 0; i < row_count; ++i) {
      if (distances(i) <= max_distance) rows.push_back(i);
    }
    if (!rows.empty()) fits.push_back(approximate_median_fit(sample.copy_rows(rows)));
  }
  return fits;
}

}  // namespace regress::detail::robust
