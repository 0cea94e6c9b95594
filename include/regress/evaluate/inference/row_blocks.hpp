#pragma once

// A pass over rows, a block at a time, in the coordinates of an `OrthonormalFit`.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "regress/evaluate/inference/orthonormal_fit.hpp"
#include "regress/linalg/tolerances.hpp"

namespace regress::detail {

/// Up to `OrthonormalFit::max_block_rows` consecutive rows.
struct OrthonormalBlock {
  Range range;
  PanelMatrix<double> coordinates;  ///< u for each row, as a column.
  std::vector<double> residuals;    ///< √w r.
  std::vector<double> leverages;    ///< ‖u‖².
};

/// Σ h and Σ w r², which serve as a checksum of the training rows.
struct RowChecksum {
  double leverage_sum = 0;
  double residual_squares = 0;
};

/// Calls `visit` on the rows of `range`, in order.
template <FloatOrDouble Scalar, std::invocable<OrthonormalBlock&> Visit>
RowChecksum for_each_block(const OrthonormalFit<Scalar>& fit, const Observations<Scalar>& rows,
                           Range range, const Visit& visit) {
  constexpr Index block_rows = OrthonormalFit<Scalar>::max_block_rows;
  const Index rank = fit.get_rank();
  OrthonormalBlock block{{},
                         PanelMatrix<double>(rank + 1, block_rows),
                         std::vector<double>(block_rows),
                         std::vector<double>(block_rows)};
  RowChecksum checksum;
  for (Index first = range.begin; first < range.end; first += block_rows) {
    block.range = {first, std::min(first + block_rows, range.end)};
    const Index count = block.range.size();
    fit.transform_rows(rows.slice_rows(first, count), block.coordinates);
    for (Index i = 0; i < count; ++i) {
      block.residuals[i] = std::exchange(*block.coordinates.get_address(rank, i), 0);
    }
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index i = 0; i < count; ++i) {
        Pack<Lanes> squares{};
        for (Index j = 0; j < rank; j += Lanes) {
          const auto u = Pack<Lanes>::load(block.coordinates.get_address(j, i));
          accumulate_product(squares, u, u);
        }
        block.leverages[i] = squares.sum();
      }
    });
    for (Index i = 0; i < count; ++i) {
      checksum.leverage_sum += block.leverages[i];
      checksum.residual_squares += block.residuals[i] * block.residuals[i];
    }
    visit(block);
  }
  return checksum;
}

/// The number of threads for a pass over `rows`.
template <FloatOrDouble Scalar>
Index choose_block_partition_count(const OrthonormalFit<Scalar>& fit,
                                   const Observations<Scalar>& rows) {
  const auto padded_rank = static_cast<double>(fit.get_rank() + panel_height);
  return choose_partition_count(static_cast<double>(rows.row_count()) * padded_rank * padded_rank);
}

/// Calls `visit(partition, block)` on the training rows, whose partitions may run concurrently.
/// Throws if `rows` are not those that the model was fitted on.
template <FloatOrDouble Scalar, std::invocable<Index, OrthonormalBlock&> Visit>
void for_each_training_block(const OrthonormalFit<Scalar>& fit, const Observations<Scalar>& rows,
                             Index partition_count, const Visit& visit) {
  if (rows.feature_count() != fit.feature_count) {
    throw_width_mismatch("X", rows.feature_count(), " columns", fit.feature_count);
  }
  const Index row_count = check_weights(rows).row_count;
  std::vector<RowChecksum> checksums(partition_count);
  if (row_count == fit.weights.row_count) {
    parallel_for(partition_count, [&](Index partition) {
      checksums[partition] =
          for_each_block(fit, rows, get_partition(rows.row_count(), partition, partition_count),
                         [&](OrthonormalBlock& block) { visit(partition, block); });
    });
  }
  auto leverage_error = static_cast<double>(fit.get_rank());
  double squares_error = fit.residual_squares;
  for (const RowChecksum& checksum : checksums) {
    leverage_error -= checksum.leverage_sum;
    squares_error -= checksum.residual_squares;
  }
  // The absolute terms admit the residuals of an exact fit, and those of a constant y.
  const double squares_tolerance =
      row_checksum_tolerance * fit.residual_squares + 1e-20 * fit.get_total_squares() + 1e-50;
  if (!(std::abs(leverage_error) < row_checksum_tolerance &&
        std::abs(squares_error) <= squares_tolerance)) {
    require_finite(rows);
    throw_error("X, y and weights are not those that the model was fitted on (", row_count,
                " rows have positive weight, and ", fit.weights.row_count,
                " had in the fit): pass the training data");
  }
}

}  // namespace regress::detail
