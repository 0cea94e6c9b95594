#pragma once

// The interface between the two kinds of window and the solver.

#include "regress/solvers/rolling/row_accumulator.hpp"

namespace regress::detail {

struct WindowSettings {
  Index length = 0;  ///< The rows in a sliding window, or 0 for a cumulative one.
  double forgetting = 1;
  bool fit_intercept = true;
  bool standard_errors = false;
  Index target_count = 1;  ///< The columns of y.

  [[nodiscard]] bool has_forgetting() const { return forgetting < 1; }
};

/// A view of a window, valid until the window changes. With λ the forgetting factor, a row that is
/// k rows old has the weight λᵏ w in `gram`.
template <FloatOrDouble Scalar>
struct WindowSummary {
  const ExtendedGram* gram = nullptr;
  Observations<Scalar> rows = {};  ///< In any order. Empty for a cumulative window.
  /// A column whose pivot is at most this fraction of its squares is aliased.
  double min_relative_pivot = 0;
  /// The summary with weights λ²ᵏ w, and Σ λᵏ. Set only under forgetting.
  const ExtendedGram* squared_decay_gram = nullptr;
  double effective_row_count = 0;
};

}  // namespace regress::detail
