#pragma once

// Solves with a Cholesky factor for all the rows of a block at once, in either precision.

#include <algorithm>

#include "regress/linalg/cholesky.hpp"

namespace regress::detail {

/// B ← B L⁻ᵀ in `rows` of B, which are zero before `first_column`. Both start on a panel boundary.
/// Only as many columns of L are used as B has, and the aliased ones become zero.
template <class Real>
void solve_lower_rows(PanelMatrix<Real>& b, const PanelMatrix<Real>& lower, Range rows,
                      Index first_column = 0) {
  for (Index first = first_column; first < b.cols(); first += panel_height) {
    const Range panel{first, std::min(first + panel_height, b.cols())};
    if (first > first_column)
      add_product(b, b, lower, {rows, panel, {first_column, first}, false, true});
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Layout = PanelMatrix<Real>;
      for (Index j = panel.begin; j < panel.end; ++j) {
        const Real reciprocal = is_aliased(lower, j) ? Real{} : Real(1.0) / lower(j, j);
        for (Index row = rows.begin; row < rows.end; row += Lanes) {
          auto x = Layout::template load<Lanes>(b.get_address(row, j));
          for (Index k = panel.begin; k < j; ++k) {
            accumulate_product(x, Layout::template load<Lanes>(b.get_address(row, k)),
                               broadcast<Lanes>(-lower(j, k)));
          }
          Layout::template store<Lanes>(b.get_address(row, j),
                                        renormalize(x) * broadcast<Lanes>(reciprocal));
        }
      }
    });
  }
}

/// The squared norm of each row of B, as the first column of `squares`.
template <class Real>
void compute_row_squares(const PanelMatrix<Real>& b, PanelMatrix<Real>& squares) {
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    for (Index row = 0; row < b.rows(); row += Lanes) {
      PackOf<Real, Lanes> sum{};
      for (Index j = 0; j < b.cols(); ++j) {
        const auto x = PanelMatrix<Real>::template load<Lanes>(b.get_address(row, j));
        accumulate_product(sum, x, x);
      }
      PanelMatrix<Real>::template store<Lanes>(squares.get_address(row, 0), renormalize(sum));
    }
  });
}

/// L⁻ᵀ for the leading `size` columns of L. Its `compute_row_squares` are the diagonal of (L Lᵀ)⁻¹.
template <class Real>
PanelMatrix<Real> invert_transposed(const PanelMatrix<Real>& lower, Index size) {
  constexpr Index rows_per_task = 6 * panel_height;
  auto result = PanelMatrix<Real>::identity(size);
  parallel_for((size + rows_per_task - 1) / rows_per_task, [&](Index task) {
    const Index first = task * rows_per_task;
    solve_lower_rows(result, lower, {first, std::min(first + rows_per_task, size)}, first);
  });
  return result;
}

}  // namespace regress::detail
