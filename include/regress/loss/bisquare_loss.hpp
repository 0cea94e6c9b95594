#pragma once

#include "regress/loss/row_loss.hpp"

namespace regress::detail {

/// Tukey's ρ(r) = c² / 6 · (1 - (1 - t)³) with t = min(r² / c², 1), a `RobustLoss`. It is not
/// convex.
struct BisquareLoss {
  double threshold;  ///< c.

  template <int Lanes>
  [[nodiscard]] REGRESS_INLINE LossTerms<Lanes> evaluate(const Pack<Lanes>& residuals) const {
    using Number = Pack<Lanes>;
    const Number one = Number::broadcast(1);
    const Number ratio = maximum(-one, minimum(residuals * Number::broadcast(1 / threshold), one));
    const Number clipped = ratio * Number::broadcast(threshold);
    const Number complement = one - ratio * ratio;
    const Number weight = complement * complement;
    return {clipped * clipped * (one + complement + weight) * Number::broadcast(1.0 / 6),
            clipped * weight, weight};
  }
};

}  // namespace regress::detail
