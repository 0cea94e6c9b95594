#pragma once

// Least squares by orthogonalization at 113 bits. It shares no code with the library.

#include <algorithm>
#include <cfloat>
#include <vector>

#include "support/problems.hpp"

namespace regress::test {

#if LDBL_MANT_DIG >= 113
using Quad = long double;
#else
__extension__ using Quad = __float128;
#endif

struct ExactFit {
  std::vector<Quad> terms;  ///< The intercept, then the coefficients.
  double residual_squares = 0;

  [[nodiscard]] double intercept() const { return static_cast<double>(terms[0]); }
  [[nodiscard]] VectorXd coefficients() const {
    VectorXd result(std::ssize(terms) - 1);
    for (Index j = 0; j < result.size(); ++j) result(j) = static_cast<double>(terms[j + 1]);
    return result;
  }
  [[nodiscard]] VectorXd predict(const MatrixXd& X) const {
    VectorXd result(X.rows());
    for (Index i = 0; i < X.rows(); ++i) {
      Quad sum = terms[0];
      for (Index j = 0; j < X.cols(); ++j) sum += terms[j + 1] * X(i, j);
      result(i) = static_cast<double>(sum);
    }
    return result;
  }
};

/// Weighted Gram-Schmidt, with one reorthogonalization. X must have full rank.
inline ExactFit compute_exact_fit(const Problem& problem, bool intercept = true) {
  const Index n = problem.X.rows();
  const Index size = problem.X.cols() + 2;
  std::vector<std::vector<Quad>> columns(size, std::vector<Quad>(n, 1));
  for (Index i = 0; i < n; ++i) {
    for (Index j = 1; j < size; ++j)
      columns[j][i] = j + 1 < size ? problem.X(i, j - 1) : problem.y(i);
  }
  const auto dot = [&](Index a, Index b) {
    Quad sum = 0;
    for (Index i = 0; i < n; ++i) sum += columns[a][i] * columns[b][i] * problem.weights(i);
    return sum;
  };
  const Index first = intercept ? 0 : 1;
  std::vector<std::vector<Quad>> projections(size, std::vector<Quad>(size - 1, 0));
  std::vector<Quad> squares(size);
  for (Index j = first; j < size; ++j) {
    for (int pass = 0; pass < 2; ++pass) {
      for (Index k = first; k < j; ++k) {
        const Quad projection = dot(k, j) / squares[k];
        projections[j][k] += projection;
        for (Index i = 0; i < n; ++i) columns[j][i] -= projection * columns[k][i];
      }
    }
    squares[j] = dot(j, j);
  }
  ExactFit exact{projections.back(), static_cast<double>(squares.back())};
  for (Index j = size - 2; j >= first; --j) {
    for (Index k = first; k < j; ++k) exact.terms[k] -= projections[j][k] * exact.terms[j];
  }
  return exact;
}

/// The largest error in any entry, relative to that entry.
inline double compute_max_entry_error(const MatrixXd& actual, const MatrixXd& expected) {
  if (actual.size() != expected.size() || !actual.allFinite() || !expected.allFinite())
    return HUGE_VAL;
  double max_error = 0;
  for (Index i = 0; i < actual.size(); ++i) {
    if (actual(i) != expected(i))
      max_error = std::max(max_error, std::abs(actual(i) / expected(i) - 1));
  }
  return max_error;
}

}  // namespace regress::test
