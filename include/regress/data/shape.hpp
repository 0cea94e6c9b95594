#pragma once

// The rules that depend only on the dimensions of X.

#include <algorithm>

#include "regress/data/observations.hpp"

namespace regress::detail {

/// Whether to work on the rows or their n x n products, instead of the p x p Gram matrix of the
/// columns. `row_count` counts the rows of positive weight. Within 16 columns of square both cost
/// the same, and the Gram matrix is the simpler route.
constexpr bool is_wide(Index row_count, Index feature_count) {
  return feature_count > row_count + 16;
}

/// The dimension of the largest Gram matrix, which takes 16 GB in double-double.
inline constexpr Index max_gram_size = 32'000;

/// Throws unless the Gram matrix of the columns of X, or that of its rows, is within the limit.
template <FloatOrDouble Scalar>
void require_gram_size(const Observations<Scalar>& rows) {
  if (std::min(rows.row_count(), rows.feature_count()) <= max_gram_size) return;
  throw_error("X is ", rows.row_count(), " x ", rows.feature_count(),
              ": this estimator needs at most ", max_gram_size, " rows or that many columns");
}

}  // namespace regress::detail
