#pragma once

#include <cmath>
#include <concepts>

#include "regress/linalg/cholesky.hpp"

namespace regress::detail {

/// Decides which columns a Cholesky factorization in double-double keeps.
///
/// Let eⱼ bound the norm of the rounding error in column j, and c be the coefficients of column j
/// on the columns kept before it. Column j is aliased if the norm of its residual is at most
/// eⱼ + Σ |cₖ| eₖ, the most that rounding error alone can leave. The rule has no units. Only the
/// constructor allocates.
class RankRule {
 public:
  explicit RankRule(Index column_count = 0)
      : error_norms_(column_count), coefficients_(column_count) {}

  /// Starts on a matrix whose rank is at most `max_rank`, with eⱼ = `get_error_norm(j)`.
  void reset(Index max_rank, const std::invocable<Index> auto& get_error_norm) {
    remaining_rank_ = max_rank;
    for (Index j = 0; j < error_norms_.size(); ++j) error_norms_(j) = get_error_norm(j);
  }

  /// Call it for each column in order, once row j of `lower` is complete.
  bool accept_column(const PanelMatrix<DoubleDouble>& lower, Index j, double pivot) {
    double bound = error_norms_(j);
    if (remaining_rank_ == 0 || !(pivot > bound * bound)) return false;
    for (Index k = 0; k < j; ++k) coefficients_(k) = lower(j, k).high;
    solve_upper(lower, coefficients_.data(), j);
    for (Index k = 0; k < j; ++k) bound += std::abs(coefficients_(k)) * error_norms_(k);
    if (!(pivot > bound * bound)) return false;
    --remaining_rank_;
    return true;
  }

 private:
  Vector<double> error_norms_;
  Vector<double> coefficients_;
  Index remaining_rank_ = 0;
};

}  // namespace regress::detail
