#pragma once

// Quantile regression from the data to the fits.

#include <span>
#include <utility>
#include <vector>

#include "regress/solvers/quantile/coordinates.hpp"
#include "regress/solvers/quantile/working_set.hpp"

namespace regress::detail {

template <FloatOrDouble Scalar>
struct QuantileFit : LinearFit<Scalar> {
  std::vector<Index> aliased;
};

/// One fit for each of `quantiles`, in order. They share the validation, the factorization, the
/// transformed design and the sample, and run concurrently.
template <FloatOrDouble Scalar>
std::vector<QuantileFit<Scalar>> solve_quantiles(const Observations<Scalar>& rows,
                                                 std::span<const double> quantiles,
                                                 bool fit_intercept) {
  const quantile::Coordinates<Scalar> coordinates(rows, fit_intercept);
  std::vector<QuantileFit<Scalar>> fits(quantiles.size());
  const auto solve_on = [&](RowBlocks terms) {
    const quantile::WorkingSetSolver solver(std::move(terms), coordinates.copy_weights());
    parallel_for(std::ssize(quantiles), [&](Index k) {
      const PinballLoss loss{quantiles[k]};
      const double center = coordinates.estimate_target_center(loss);
      auto [vertex, report] = solver.solve(coordinates.copy_target(center), loss);
      const WeightRange& weights = coordinates.get_weight_range();
      if (vertex.multiplier_error > max_simplex_multiplier_error &&
          weights.get_ratio() < max_rejected_weight_ratio<double>) {
        throw_weight_range_error(weights,
                                 ", and the fit depends on rows of negligible weight: narrow the "
                                 "range of the weights");
      }
      fits[k] = {coordinates.interpolate(vertex, center), coordinates.get_aliased()};
      fits[k].report = std::move(report);
    });
  };
  if (coordinates.is_orthogonalized()) {
    const Matrix<double> columns = coordinates.compute_orthogonalized_columns();
    solve_on(make_row_blocks(DenseDesign<double>(make_view(columns)), fit_intercept));
  } else {
    solve_on(make_row_blocks(coordinates.make_design(), fit_intercept));
  }
  return fits;
}
REGRESS_PRECOMPILE_FUNCTION(solve_quantiles);

}  // namespace regress::detail
