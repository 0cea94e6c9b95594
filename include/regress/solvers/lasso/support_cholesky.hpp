#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "regress/kernels/vector_operations.hpp"
#include "regress/linalg/cholesky.hpp"

namespace regress::detail {

/// The Cholesky factor L of the Hessian of a set of coefficients, with O(size²) insertion and
/// removal.
template <Precision Real>
class SupportCholesky {
 public:
  [[nodiscard]] Index size() const { return std::ssize(slots_); }
  [[nodiscard]] const std::vector<Index>& get_slots() const { return slots_; }
  [[nodiscard]] const Real& get_diagonal(Index index) const { return columns_[index][0]; }

  /// x ← L⁻¹ x for each of `vectors`, in one pass over L.
  void solve_lower(std::span<Real* const> vectors) const {
    for (Index first = 0; first < size(); first += block_width) {
      const Index end = std::min(first + block_width, size());
      const auto block = get_subdiagonal_block(first, end);
      for (Real* const x : vectors) {
        for (Index k = first; k < end; ++k) {
          x[k] /= columns_[k][0];
          for (Index i = k + 1; i < end; ++i) x[i] -= x[k] * columns_[k][i - k];
        }
        if (end < size()) subtract_multiples<Real>(x + end, x + first, block, size() - end);
      }
    }
  }

  /// x ← L⁻ᵀ x.
  void solve_upper(Real* x) const {
    for (Index first = (size() - 1) / block_width * block_width; first >= 0; first -= block_width) {
      const Index end = std::min(first + block_width, size());
      std::array<Real, block_width> sums{};
      if (end < size()) {
        compute_dot_products<Real>(get_subdiagonal_block(first, end), x + end, size() - end,
                                   sums.data());
      }
      for (Index k = end - 1; k >= first; --k) {
        Real remainder = x[k] - sums[k - first];
        for (Index i = end - 1; i > k; --i) remainder -= x[i] * columns_[k][i - k];
        x[k] = remainder / columns_[k][0];
      }
    }
  }

  /// Appends a slot, given its off-diagonal `factor_row` of L and its squared diagonal `pivot`.
  /// `gram_row`, its row of ZᵀZ up to the diagonal, may be empty if `refactorize` is never called.
  void append(Index slot, std::vector<Real> gram_row, const std::vector<Real>& factor_row,
              const Real& pivot) {
    gram_rows_.push_back(std::move(gram_row));
    for (Index k = 0; k < size(); ++k) columns_[k].push_back(factor_row[k]);
    columns_.push_back({square_root(pivot)});
    slots_.push_back(slot);
  }

  /// Removes row and column `index`. Givens rotations fold its column into the later ones.
  void remove(Index index) {
    for (Index k = 0; k < index; ++k) columns_[k].erase(columns_[k].begin() + (index - k));
    for (Index k = index + 1; k < size(); ++k) {
      Real* const kept = columns_[k].data();
      Real* const removed = columns_[index].data() + (k - index);
      const Real norm = square_root(*kept * *kept + *removed * *removed);
      rotate_pair(kept, removed, *kept / norm, *removed / norm, size() - k);
    }
    columns_.erase(columns_.begin() + index);
    slots_.erase(slots_.begin() + index);
    gram_rows_.erase(gram_rows_.begin() + index);
    for (Index k = index; k < size(); ++k) {
      if (!gram_rows_[k].empty()) gram_rows_[k].erase(gram_rows_[k].begin() + index);
    }
  }

  /// Factorizes ZᵀZ + diag(l2[slot]) from scratch. Returns false, and changes nothing, if a pivot
  /// is below `min_pivot`.
  bool refactorize(const std::vector<double>& l2, double min_pivot) {
    PanelMatrix<Real> lower = PanelMatrix<Real>::zero(size(), size());
    for (Index i = 0; i < size(); ++i) {
      for (Index k = 0; k < i; ++k) lower.set(i, k, gram_rows_[i][k]);
      lower.set(i, i, gram_rows_[i][i] + l2[slots_[i]]);
    }
    bool is_valid = true;
    factorize_cholesky(lower, [&](Index, const Real& pivot) {
      return is_valid = is_valid && to_double(pivot) >= min_pivot;
    });
    for (Index k = 0; k < size() && is_valid; ++k) {
      for (Index i = k; i < size(); ++i) columns_[k][i - k] = lower(i, k);
    }
    return is_valid;
  }

 private:
  static constexpr Index block_width = 8;

  /// Pointers to row `end` of the columns [first, end).
  [[nodiscard]] std::array<const Real*, block_width> get_subdiagonal_block(Index first,
                                                                           Index end) const {
    std::array<const Real*, block_width> starts{};
    for (Index k = first; k < end; ++k) starts[k - first] = columns_[k].data() + (end - k);
    return starts;
  }

  std::vector<Index> slots_;
  std::vector<std::vector<Real>> columns_;  // Of L, each from the diagonal down.
  std::vector<std::vector<Real>> gram_rows_;
};

}  // namespace regress::detail
