#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "regress/data/design_matrix.hpp"
#include "regress/kernels/matrix/centered_product.hpp"
#include "regress/kernels/memory.hpp"
#include "regress/solvers/stagewise/gram_stepper.hpp"

namespace regress::detail {

/// A least-recently-used cache of columns of ZᵀZ. A miss costs a pass over Z, so the same pass
/// prefetches the columns that are predicted to move next.
template <DesignMatrix Design>
class GramColumnCache {
 public:
  static constexpr const char* solver_name = "cached_gram_stagewise";

  /// The cache holds at most about `max_bytes`.
  GramColumnCache(const Design& design, double max_bytes)
      : design_(&design),
        capacity_(std::max(2 * batch_size, static_cast<Index>(max_bytes / sizeof(double)) /
                                               design.column_count())) {}

  /// Computes and keeps all of ZᵀZ, which is much faster than a pass for each batch of columns.
  void load_all() { gram_ = design_->compute_gram(Vector<double>::Ones(design_->row_count())); }

  [[nodiscard]] const double* get_column(Index column, const StagewiseState& state) {
    if (gram_.size() > 0) return &gram_(0, column);
    if (find_entry(column) == entries_.end()) load(predict_misses(column, state));
    const auto entry = find_entry(column);
    std::rotate(entries_.begin(), entry, entry + 1);
    return entries_.front().products.data();
  }

  [[nodiscard]] double estimate_column_cost() const {
    return gram_.size() > 0 ? 0
                            : static_cast<double>(design_->row_count() * design_->column_count());
  }

  void trim(double fraction) {
    const auto count = static_cast<Index>(fraction * static_cast<double>(capacity_));
    entries_.resize(std::min(std::ssize(entries_), count));
    candidate_values_ = AlignedVector();
    products_ = {};
  }

 private:
  static constexpr Index batch_size = max_vector_batch;

  struct Entry {
    Index column = 0;
    Vector<double> products;
  };

  [[nodiscard]] auto find_entry(Index column) {
    return std::ranges::find(entries_, column, &Entry::column);
  }

  /// `column`, then those with the most positive and the most negative correlations. Both ends are
  /// needed because one move can shift the correlations of all columns in the same direction.
  [[nodiscard]] std::vector<Index> select_candidates(Index column,
                                                     const StagewiseState& state) const {
    std::vector<Index> columns(design_->column_count());
    std::ranges::iota(columns, Index{0});
    std::swap(columns[0], columns[column]);
    const Index count = std::min(32 + std::ssize(columns) / 128, (std::ssize(columns) - 1) / 2);
    auto next = columns.begin() + 1;
    for (const double sign : {-1, 1}) {
      std::ranges::partial_sort(next, next + count, columns.end(), {}, [&](Index j) {
        return sign * state.correlations[j] * state.sizes[j];
      });
      next += count;
    }
    columns.erase(next, columns.end());
    return columns;
  }

  /// `column` and the next uncached columns to move, found by simulating the coming steps on the
  /// candidates alone. A wrong prediction costs only time.
  [[nodiscard]] std::vector<Index> predict_misses(Index column, const StagewiseState& state) {
    constexpr int max_simulated_steps = 256;
    const std::vector<Index> candidates = select_candidates(column, state);
    const Index count = std::ssize(candidates);
    const Index height = pad_to_panel(design_->row_count());
    candidate_values_.resize(height * count);
    std::vector<const double*> values(count);
    Vector<double> correlations(count);
    Vector<double> sizes(count);
    parallel_for_ranges(count, 8 * static_cast<double>(height * count), 1, [&](Range range) {
      for (Index k = range.begin; k < range.end; ++k) {
        design_->copy_column(candidates[k], &candidate_values_[k * height]);
        values[k] = &candidate_values_[k * height];
        correlations(k) = state.correlations[candidates[k]];
        sizes(k) = state.multiple * state.sizes[candidates[k]];
      }
    });

    std::vector<Index> misses;
    std::vector<Vector<double>> products(count);  // With the candidates, once a column has moved.
    Index moved = 0;
    for (int step = 0; step < max_simulated_steps && std::ssize(misses) < batch_size; ++step) {
      if (products[moved].size() == 0) {
        products[moved] = Vector<double>(count);
        if (const auto entry = find_entry(candidates[moved]); entry != entries_.end()) {
          for (Index k = 0; k < count; ++k) products[moved](k) = entry->products(candidates[k]);
        } else {
          misses.push_back(candidates[moved]);
          compute_dot_products<double>(values, values[moved], height, products[moved].data());
        }
      }
      correlations -= std::copysign(sizes(moved), correlations(moved)) * products[moved];
      if (sizes.cwiseProduct(2 * correlations.cwiseAbs() - sizes).maxCoeff(&moved) <= 0) sizes /= 2;
    }
    return misses;
  }

  void load(const std::vector<Index>& columns) {
    Matrix<double> values(design_->row_count(), std::ssize(columns));
    for (Index k = 0; k < values.cols(); ++k) design_->copy_column(columns[k], &values(0, k));
    design_->multiply_transposed(make_view(values), products_);
    for (Index k = values.cols() - 1; k >= 0; --k) {
      if (std::ssize(entries_) < capacity_) entries_.emplace_back();
      std::rotate(entries_.begin(), entries_.end() - 1, entries_.end());
      entries_.front().column = columns[k];
      entries_.front().products = products_.col(k);
    }
  }

  const Design* design_;
  Index capacity_;
  Matrix<double> gram_;             // Empty unless `load_all` was called.
  std::vector<Entry> entries_;      // The most recently used first.
  AlignedVector candidate_values_;  // Zero-padded columns of Z.
  Matrix<double> products_;
};

}  // namespace regress::detail
