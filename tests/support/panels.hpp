#pragma once

#include "regress/kernels/matrix/panel_matrix.hpp"
#include "support/problems.hpp"

namespace regress::test {

template <class Real>
MatrixXd to_dense(const detail::PanelMatrix<Real>& panels) {
  return MatrixXd::NullaryExpr(panels.rows(), panels.cols(),
                               [&](Index i, Index j) { return detail::to_double(panels(i, j)); });
}

}  // namespace regress::test
