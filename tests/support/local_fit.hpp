#pragma once

// Test curves, and an oracle for local regression that evaluates its definition in long double.

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/locally_weighted.hpp"
#include "support/problems.hpp"

namespace regress::test {

inline VectorXd make_grid(Index count, double lower, double upper) {
  return VectorXd::LinSpaced(count, lower, upper);
}

/// sin x with noise, for x uniform on [0, 10).
inline Problem make_noisy_sine(Index row_count, double noise, Index feature_count = 1) {
  Random random(8);
  Problem data{MatrixXd(row_count, feature_count), VectorXd(row_count), VectorXd::Ones(row_count)};
  for (double& x : data.X.reshaped()) x = 10 * random.next_uniform();
  data.y = data.X.col(0).array().sin() + noise * draw_normal_matrix(random, row_count).array();
  return data;
}

using Extended = long double;
using ExtendedVector = std::vector<Extended>;

/// The distance of each row from the query, in bandwidths.
inline ExtendedVector compute_distances(const MatrixXd& X, const VectorXd& query,
                                        const VectorXd& bandwidths) {
  ExtendedVector result(X.rows());
  for (Index i = 0; i < X.rows(); ++i) {
    for (Index j = 0; j < X.cols(); ++j) {
      const Extended offset = (Extended{X(i, j)} - query(j)) / bandwidths(j);
      result[i] += offset * offset;
    }
    result[i] = std::sqrt(result[i]);
  }
  return result;
}

inline Extended select_kth_smallest(ExtendedVector values, Index k) {
  std::nth_element(values.begin(), values.begin() + k - 1, values.end());
  return values[k - 1];
}

inline Extended compute_log_kernel(Kernel kernel, Extended u) {
  if (kernel == Kernel::gaussian) return -u * u / 2;
  if (u >= 1 - 1e-15L) return -HUGE_VALL;
  return kernel == Kernel::tricube ? 3 * std::log(1 - u * u * u) : std::log(1 - u * u);
}

/// 1, then the offsets of x from `center`, then their products.
inline ExtendedVector compute_monomials(const VectorXd& x, const VectorXd& center, int degree) {
  ExtendedVector terms{1};
  for (Index a = 0; a < x.size() && degree > 0; ++a) terms.push_back(Extended{x(a)} - center(a));
  for (Index a = 1; a <= x.size() && degree > 1; ++a) {
    for (Index b = a; b <= x.size(); ++b) terms.push_back(terms[a] * terms[b]);
  }
  return terms;
}

/// The fit at `query` of rows at `u` bandwidths from it, by Givens rotations in order of
/// descending weight. The rows must be in general position. It is NaN if too few have weight.
inline double solve_local_fit(const Problem& data, const VectorXd& query, const ExtendedVector& u,
                              Kernel kernel, int degree) {
  std::vector<std::pair<Extended, Index>> rows;
  for (Index i = 0; i < data.X.rows(); ++i) {
    const Extended negative_log_weight =
        -compute_log_kernel(kernel, u[i]) - std::log(data.weights(i));
    if (std::isfinite(negative_log_weight)) rows.emplace_back(negative_log_weight, i);
  }
  std::sort(rows.begin(), rows.end());
  const std::size_t terms = compute_monomials(query, query, degree).size();
  if (rows.size() < terms) return NAN;
  const VectorXd center = data.X.row(rows[0].second);

  std::vector<ExtendedVector> factor(terms);
  for (ExtendedVector& row : factor) row.resize(terms + 1);
  Extended sqrt_weight = 1;
  for (std::size_t r = 0; r < rows.size() && rows[r].first < rows[terms - 1].first + 150; ++r) {
    if (r > 0) sqrt_weight *= std::exp(-std::min(rows[r].first - rows[r - 1].first, 200.0L) / 2);
    ExtendedVector row = compute_monomials(data.X.row(rows[r].second), center, degree);
    row.push_back(data.y(rows[r].second));
    for (Extended& entry : row) entry *= sqrt_weight;
    for (std::size_t k = 0; k < terms; ++k) {
      const Extended length = std::sqrt(factor[k][k] * factor[k][k] + row[k] * row[k]);
      if (length == 0) continue;
      const Extended cosine = factor[k][k] / length;
      const Extended sine = row[k] / length;
      for (std::size_t j = k; j <= terms; ++j) {
        const Extended previous =
            std::exchange(factor[k][j], cosine * factor[k][j] + sine * row[j]);
        row[j] = cosine * row[j] - sine * previous;
      }
    }
  }
  ExtendedVector query_terms = compute_monomials(query, center, degree);
  query_terms.push_back(0);
  for (std::size_t k = 0; k < terms; ++k) {
    const Extended multiple = query_terms[k] / factor[k][k];
    for (std::size_t j = k; j <= terms; ++j) query_terms[j] -= multiple * factor[k][j];
  }
  return static_cast<double>(-query_terms[terms]);
}

}  // namespace regress::test
