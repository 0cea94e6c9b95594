#pragma once

#include "regress/loss/row_loss.hpp"

namespace regress::detail {

/// ρ(r) = r² / 2 for |r| ≤ k, and k |r| - k² / 2 beyond, a `RobustLoss`.
struct HuberLoss {
  double threshold;  ///< k.

  template <int Lanes>
  [[nodiscard]] REGRESS_INLINE LossTerms<Lanes> evaluate(const Pack<Lanes>& residuals) const {
    const auto limit = Pack<Lanes>::broadcast(threshold);
    const Pack<Lanes> clipped = maximum(-limit, minimum(residuals, limit));
    return {clipped * (residuals - clipped * Pack<Lanes>::broadcast(0.5)), clipped,
            limit / maximum(absolute_value(residuals), limit)};
  }
};

}  // namespace regress::detail
