#include "regress/linalg/tridiagonalize.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>

#include "support/catch.hpp"
#include "support/oracle.hpp"

namespace regress::test::tridiagonalize_test {

using detail::PanelMatrix;

MatrixXd make_dense(const detail::Tridiagonal& tridiagonal) {
  MatrixXd result = tridiagonal.diagonal.asDiagonal();
  for (Index k = 1; k < tridiagonal.size(); ++k) {
    result(k, k - 1) = result(k - 1, k) = tridiagonal.subdiagonal(k);
  }
  return result;
}

/// A random matrix of rank min(size, rank).
MatrixXd make_semidefinite(Index size, Index rank) {
  Random random(static_cast<std::uint64_t>(size));
  const MatrixXd factor = draw_normal_matrix(random, size, rank);
  return factor * factor.transpose();
}

/// Fills the upper triangle with NaN, which must not be read.
detail::Tridiagonalization tridiagonalize_lower(MatrixXd symmetric) {
  symmetric.triangularView<Eigen::StrictlyUpper>().setConstant(NAN);
  return tridiagonalize(PanelMatrix<double>::from(symmetric));
}

TEST_CASE("Tridiagonalization is an orthogonal similarity at any size and scale") {
  const Index size = GENERATE(1, 2, 3, 8, 9, 51, 509);  // 509 is large enough to use threads.
  const double scale = GENERATE(1e-200, 1e200);
  CAPTURE(size, scale);
  const MatrixXd A = make_semidefinite(size, std::min<Index>(size, 20));
  const detail::Tridiagonalization reduction = tridiagonalize_lower(A * scale);
  const PanelMatrix<double> basis =
      apply_reflectors(PanelMatrix<double>::identity(size), reduction);
  const VectorXd x = VectorXd::LinSpaced(size, 1, 2);
  MatrixXd Q(size, size);
  for (Index i = 0; i < size; ++i) Q.row(i) = basis.copy_row(i);
  const VectorXd rotated = Q.transpose() * x;
  CHECK(compute_relative_error(Q * rotated, x) < 1e-14);
  CHECK(compute_relative_error(Q * (make_dense(reduction.tridiagonal) / scale * rotated), A * x) <
        1e-13);
}

TEST_CASE("Tridiagonal eigenvalues equal those of Eigen's solver") {
  const MatrixXd A =
      GENERATE(make_semidefinite(1, 1), make_semidefinite(13, 30), make_semidefinite(13, 4),
               MatrixXd(VectorXd{{3, 0, 1, 3}}.asDiagonal()), MatrixXd(MatrixXd::Zero(3, 3)));
  const VectorXd expected = Eigen::SelfAdjointEigenSolver<MatrixXd>(A).eigenvalues();
  const detail::Tridiagonal tridiagonal = tridiagonalize_lower(A).tridiagonal;
  for (Index k = 0; k < A.rows(); ++k) {
    CHECK_THAT(tridiagonal.compute_eigenvalue(k),
               WithinAbs(expected(k), 1e-14 * expected.maxCoeff()));
  }
}

TEST_CASE("Tridiagonal traces and determinants are accurate at any shift") {
  const MatrixXd A = make_semidefinite(9, 30);
  const detail::Tridiagonal tridiagonal = tridiagonalize_lower(A).tridiagonal;
  for (const double shift : {0.0, 2.0, 1e30}) {
    const MatrixXd shifted = shift * MatrixXd::Identity(9, 9) + 3 * A;
    const MatrixXd inverse = shifted.inverse();
    const detail::TridiagonalFactor factor = tridiagonal.factorize(shift, 3);
    CHECK_THAT(tridiagonal.compute_inverse_trace(factor, 0, 1),
               WithinRel((inverse * A).trace(), 1e-13));
    CHECK_THAT(tridiagonal.compute_inverse_trace(factor, 1, 0), WithinRel(inverse.trace(), 1e-13));
    CHECK_THAT(factor.compute_log_determinant(), WithinRel(std::log(shifted.determinant()), 1e-13));
  }
}

}  // namespace regress::test::tridiagonalize_test
