#pragma once

// The linear program of quantile regression on a subset of the rows.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "regress/kernels/random.hpp"
#include "regress/kernels/vector_operations.hpp"
#include "regress/loss/pinball_loss.hpp"

namespace regress::detail::quantile {

/// Minimize Σ wᵢ ℓ(targetᵢ - aᵢ·β) - g·β, where aᵢ is a row of `terms`. The loss of an omitted row
/// is linear while its residual keeps its sign, and g = Σ w ℓ′(r) a sums those rows.
struct Subproblem {
  PinballLoss loss;
  Matrix<double> terms;
  Vector<double> target;
  Vector<double> weights;
  Vector<double> omitted_gradient;  ///< g.

  [[nodiscard]] Index row_count() const { return terms.rows(); }
  [[nodiscard]] Index term_count() const { return terms.cols(); }
};

inline std::vector<const double*> get_column_pointers(const Matrix<double>& matrix) {
  std::vector<const double*> columns(matrix.cols());
  for (Index j = 0; j < matrix.cols(); ++j) columns[j] = matrix.col(j).data();
  return columns;
}

/// accumulator -= A x.
inline void subtract_product(Vector<double>& accumulator, const Matrix<double>& A,
                             const Vector<double>& x) {
  subtract_multiples<double>(accumulator.data(), x.data(), get_column_pointers(A), A.rows());
}

/// Aᵀ v.
inline Vector<double> compute_column_products(const Matrix<double>& A, const Vector<double>& v) {
  Vector<double> products(A.cols());
  compute_dot_products<double>(get_column_pointers(A), v.data(), A.rows(), products.data());
  return products;
}

/// About 256 indices in [0, count), which suffice for a center or a scale. The gaps are random, so
/// that periodic data does not bias them.
inline std::vector<Index> choose_probe_indices(Index count) {
  std::vector<Index> indices;
  indices.reserve(std::min<Index>(count, 512));
  Random random(0);
  for (Index i = 0; i < count; i += 1 + random.next_index(count / 128)) indices.push_back(i);
  return indices;
}

/// The lower median of `values`, or 0 if there are none.
inline double select_lower_median(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// A median of the nonzero magnitudes, which neither outliers nor ties affect. It is 0 only if all
/// the values are.
inline double estimate_typical_magnitude(const Vector<double>& values) {
  std::vector<double> magnitudes;
  for (Index next = 0; const Index probe : choose_probe_indices(values.size())) {
    next = std::max(next, probe);
    while (next < values.size() && values(next) == 0) ++next;
    if (next < values.size()) magnitudes.push_back(std::abs(values(next++)));
  }
  return select_lower_median(std::move(magnitudes));
}

}  // namespace regress::detail::quantile
