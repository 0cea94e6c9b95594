#pragma once

// QR by Gentleman's square-root-free Givens rotations: Uᵀ D U = Σ w z zᵀ, with U unit upper
// triangular. Rows that are added in order of decreasing weight keep their relative accuracy,
// whatever the range of the weights.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "regress/kernels/double_double.hpp"
#include "regress/linalg/tolerances.hpp"

namespace regress::detail {

/// Maps a row u of U to `cosine` u + `sine` z, and the new row z to z - `entry` u.
template <Precision Real>
struct GivensRotation {
  Real entry;
  Real cosine;
  Real sine;
};

/// Eliminates `entry`, the leading value of a new row of weight `weight`, against the row of U
/// whose element of D is `diagonal`. `factor_row` and `new_row` hold the later columns. Updates all
/// four. `diagonal` + `weight` `entry`² must be positive.
template <Precision Real>
GivensRotation<Real> apply_givens_rotation(Real entry, Real& diagonal, Real& weight,
                                           std::span<Real> factor_row, std::span<Real> new_row) {
  const Real updated_diagonal = diagonal + weight * entry * entry;
  const GivensRotation<Real> rotation{entry, diagonal / updated_diagonal,
                                      weight * entry / updated_diagonal};
  for (std::size_t k = 0; k < new_row.size(); ++k) {
    const Real value = new_row[k];
    new_row[k] -= entry * factor_row[k];
    factor_row[k] = rotation.cosine * factor_row[k] + rotation.sine * value;
  }
  diagonal = updated_diagonal;
  weight *= rotation.cosine;
  return rotation;
}

/// The factorization in double-double, for a known set of pivot columns.
class GivensQr {
 public:
  explicit GivensQr(std::vector<bool> is_pivot)
      : is_pivot_(std::move(is_pivot)),
        transposed_(std::ssize(is_pivot_), std::ssize(is_pivot_)),
        diagonal_(std::ssize(is_pivot_)),
        magnitudes_(std::ssize(is_pivot_)) {}

  /// Adds the row z, and overwrites it.
  void add_row(Vector<DoubleDouble>& z, DoubleDouble weight) {
    const Index size = z.size();
    magnitudes_ = z.cast<double>().cwiseAbs();
    for (Index j = 0; j < size && weight.high > 0; ++j) {
      // The rounding error of a row of high weight must not outweigh the rows of low weight.
      if (std::abs(z(j).high) <= extended_cancellation_limit * magnitudes_(j)) continue;
      const DoubleDouble squares = weight * z(j) * z(j);
      if (!is_pivot_[j] || !(squares.high + diagonal_(j).high > 0)) {
        diagonal_(j) += squares;
        continue;
      }
      for (Index k = j + 1; k < size; ++k) {
        magnitudes_(k) =
            std::max(magnitudes_(k), magnitudes_(j) * std::abs(transposed_(k, j).high));
      }
      apply_givens_rotation<DoubleDouble>(z(j), diagonal_(j), weight,
                                          std::span(&transposed_(0, j), size).subspan(j + 1),
                                          std::span(z.data(), size).subspan(j + 1));
    }
  }

  /// U(row, column), for row < column.
  [[nodiscard]] DoubleDouble get_upper(Index row, Index column) const {
    return transposed_(column, row);
  }

  /// D(j). For a column that is not a pivot, Σ w r² on the pivots before it.
  [[nodiscard]] DoubleDouble get_diagonal(Index j) const { return diagonal_(j); }

 private:
  std::vector<bool> is_pivot_;
  Matrix<DoubleDouble> transposed_;
  Vector<DoubleDouble> diagonal_;
  Vector<double> magnitudes_;  // The largest operand behind each value of the current row.
};

}  // namespace regress::detail
