#pragma once

// A design matrix and its intercept, as blocks of rows.

#include <algorithm>
#include <functional>
#include <vector>

#include "regress/data/design_matrix.hpp"

namespace regress::detail {

/// A matrix Z that is read one block of rows at a time. The storage type is erased, at the cost of
/// one indirect call for each block, so code that reads it is compiled once.
struct RowBlocks {
  Index row_count = 0;
  Index column_count = 0;
  /// Writes a range of rows to the top of a block, with zeros to the end of the last panel. It may
  /// be called concurrently.
  std::function<void(Range, PanelMatrix<double>&)> load_rows;
};

/// Z = [1 A] if `fit_intercept`, and otherwise A, with zeros in the `aliased` columns of A.
/// `design` must outlive the result.
template <DesignMatrix Design>
RowBlocks make_row_blocks(const Design& design, bool fit_intercept,
                          const std::vector<Index>& aliased = {}) {
  const Index first_slope = fit_intercept ? 1 : 0;
  return {design.row_count(), first_slope + design.column_count(),
          [&design, first_slope, aliased](Range rows, PanelMatrix<double>& block) {
            if (first_slope > 0) block.fill_column(0, rows.size(), 1.0);
            if (design.column_count() > 0) design.load_rows(rows, block, first_slope);
            for (const Index j : aliased) block.fill_column(first_slope + j, rows.size(), 0.0);
          }};
}

/// Z = `stored`, whose last panel is padded with zeros. A range must start at a panel, and `stored`
/// must outlive the result.
inline RowBlocks make_row_blocks(const PanelMatrix<double>& stored) {
  return {stored.rows(), stored.cols(), [&stored](Range rows, PanelMatrix<double>& block) {
            for (Index row = 0; row < rows.size(); row += panel_height) {
              std::copy_n(stored.get_address(rows.begin + row, 0), stored.cols() * panel_height,
                          block.get_address(row, 0));
            }
          }};
}

}  // namespace regress::detail
