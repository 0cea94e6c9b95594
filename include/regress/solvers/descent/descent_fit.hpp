#pragma once

#include <cstdint>
#include <vector>

#include "regress/core/linear_fit.hpp"

namespace regress::detail {

/// The state from which stochastic descent continues on more rows.
struct StochasticState {
  ColumnStatistics<DoubleDouble> columns;  ///< Of all rows so far. Slopes are in its scaled units.
  Vector<double> slopes;                   ///< The last iterate.
  Vector<double> average_slopes;  ///< The model: a mean of the iterates that favors the latest.
  double averaged_row_count = 0;
  /// Σ (zᵢ·zₖ / trace)² over `pair_count` pairs of rows, which estimates the curvature.
  double pair_squares = 0;
  double pair_count = 0;
  double rate_factor = 1;  ///< Multiplies the automatic rate.
  std::uint64_t seed = 0;  ///< For the next shuffle.
};

template <FloatOrDouble Scalar>
struct DescentFit : LinearFit<Scalar> {
  double learning_rate = 0;
  std::vector<double> loss_history = {};
  StochasticState stochastic = {};  ///< Empty after full-batch descent.
};

}  // namespace regress::detail
