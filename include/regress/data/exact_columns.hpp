#pragma once

// Integers that the scalar type represents exactly have no rounding error, however large their
// offset. The rank rule therefore treats a column of them as exact.

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "regress/data/observations.hpp"

namespace regress::detail {

/// Whether `value` is an integer in the range where `Scalar` represents every integer.
template <FloatOrDouble Scalar>
bool is_exact_integer(Scalar value) {
  constexpr auto limit =
      static_cast<Scalar>(std::int64_t{1} << std::numeric_limits<Scalar>::digits);
  return std::abs(value) <= limit && static_cast<Scalar>(static_cast<std::int64_t>(value)) == value;
}

/// For each column of X, whether all its values in rows of positive weight are exact integers. The
/// scan of a column ends at its first other value.
template <FloatOrDouble Scalar>
std::vector<bool> find_exact_columns(const Observations<Scalar>& rows) {
  constexpr Index block_height = 256;  // Keeps a block of row-major X in cache.
  std::vector<bool> is_exact(rows.feature_count(), true);
  Index exact_count = rows.feature_count();
  for (Index first = 0; first < rows.row_count() && exact_count > 0; first += block_height) {
    const Index end = std::min(first + block_height, rows.row_count());
    for (Index j = 0; j < rows.feature_count(); ++j) {
      if (!is_exact[j]) continue;
      Index i = first;
      while (i < end && (is_exact_integer(rows.X(i, j)) || rows.get_weight(i) == 0)) ++i;
      if (i == end) continue;
      is_exact[j] = false;
      --exact_count;
    }
  }
  return is_exact;
}

}  // namespace regress::detail
