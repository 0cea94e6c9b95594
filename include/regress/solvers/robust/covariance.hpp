#pragma once

// The asymptotic covariance of a robust fit. It is formed in the coordinates θ = Lᵀβ, where L is
// the factor of the weighted rows, so that ill-conditioned columns cost no more digits than in L.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "regress/linalg/triangular.hpp"
#include "regress/solvers/robust/scale.hpp"

namespace regress::detail::robust {

/// The covariance of the terms that are not aliased, the intercept first, as D T M Tᵀ D. The
/// matrices are empty if it is undefined.
struct Inference {
  Matrix<double> inverse;           ///< T, which maps θ to the standardized terms.
  Matrix<double> meat;              ///< M, the covariance of θ.
  Vector<double> effects;           ///< θ.
  std::vector<int> unit_exponents;  ///< log₂ of the diagonal matrix D.
  double r_squared = std::numeric_limits<double>::quiet_NaN();
};

inline Matrix<double> copy_to_matrix(const PanelMatrix<double>& source) {
  return Matrix<double>::NullaryExpr(source.rows(), source.cols(),
                                     [&](Index i, Index j) { return source(i, j); });
}

/// The inference for `coefficients`, given the `covariance` of θ. The intercept is reported where
/// the columns equal `origin`, which is empty if there is no intercept.
inline Inference make_inference(const CurvatureFactor& factor, Matrix<double> covariance,
                                const Vector<double>& coefficients, const Vector<double>& origin) {
  const Index size = coefficients.size();
  if (factor.is_singular || size == 0) return {};
  Inference inference{copy_to_matrix(invert_transposed(factor.lower, size)),
                      std::move(covariance),
                      Vector<double>::Zero(size),
                      {}};
  if (origin.size() > 0) {
    inference.inverse.row(0) = origin.transpose().lazyProduct(inference.inverse).eval();
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = j; i < size; ++i) inference.effects(j) += factor.lower(i, j) * coefficients(i);
  }
  return inference;
}

/// Huber's (1981) covariance, κ² Σ ψ² / (n - p) / mean(ψ′)² · (Σ w z zᵀ)⁻¹, as in `summary.rlm`.
inline Inference compute_huber_inference(const Problem& problem, const Estimate& estimate,
                                         double tuning_constant, const RowValues& residuals,
                                         const CurvatureFactor& factor,
                                         const Vector<double>& origin) {
  const double threshold = tuning_constant * estimate.scale;
  double squares = 0;
  Index inner_count = 0;
  for (Index i = 0; i < problem.row_count(); ++i) {
    const double clipped = std::min(std::abs(residuals[i]), threshold);
    squares += clipped * clipped;
    inner_count += std::abs(residuals[i]) <= threshold;
  }
  const Index size = problem.column_count();
  const auto n = static_cast<double>(problem.row_count());
  const auto p = static_cast<double>(size);
  const double mean_slope = static_cast<double>(inner_count) / n;
  const double correction = 1 + p * (1 - mean_slope) / ((n - 1) * mean_slope);
  const double variance = squares / (n - p) * std::pow(correction / mean_slope, 2);
  return make_inference(factor, variance * Matrix<double>::Identity(size, size),
                        estimate.coefficients, origin);
}

/// A `RowLoss` that only supplies given coefficients of the sums Σ g z and Σ c z zᵀ.
struct GivenTerms {
  const RowValues* gradients;
  const RowValues* curvatures;

  double evaluate_rows(Range rows, const double* /*predictors*/, double* gradient_output,
                       double* curvature_output) const {
    std::copy_n(gradients->data() + rows.begin, rows.size(), gradient_output);
    std::copy_n(curvatures->data() + rows.begin, rows.size(), curvature_output);
    return 0;
  }
};

/// E[w] / E[x ψ] for a standard normal x and the bisquare of constant c. With the truncated moments
/// Mₖ = E[xᵏ; |x| < c], both expectations are polynomials, and Mₖ = (k - 1) Mₖ₋₂ - 2 cᵏ⁻¹ φ(c).
inline double compute_r_squared_correction(double c) {
  const double density = std::exp(-c * c / 2) * std::numbers::inv_sqrtpi * std::numbers::sqrt2;
  const double m0 = std::erf(c / std::numbers::sqrt2);
  const double m2 = m0 - c * density;
  const double m4 = 3 * m2 - std::pow(c, 3) * density;
  const double m6 = 5 * m4 - std::pow(c, 5) * density;
  const double t = 1 / (c * c);
  return (m0 - 2 * t * m2 + t * t * m4) / (m2 - 2 * t * m4 + t * t * m6);
}

/// Renaud and Victoria-Feser's robust R², as in `summary.lmrob`.
inline double compute_robust_r_squared(const Problem& problem, const RowValues& residuals,
                                       double tuning_constant, double scale, bool has_intercept) {
  const auto get_robustness_weight = [&](Index i) {
    const double ratio = std::min(1.0, std::abs(residuals[i]) / (tuning_constant * scale));
    return (1 - ratio * ratio) * (1 - ratio * ratio);
  };
  double total_weight = 0;
  double target_sum = 0;
  for (Index i = 0; i < problem.row_count(); ++i) {
    const double weight = get_robustness_weight(i) * std::pow(problem.get_sqrt_weight(i), 2);
    total_weight += weight;
    target_sum += weight * problem.target[i];
  }
  const double mean = has_intercept ? target_sum / total_weight : 0;
  double total_squares = 0;
  double residual_squares = 0;
  for (Index i = 0; i < problem.row_count(); ++i) {
    const double weight = get_robustness_weight(i);
    if (weight == 0) continue;
    total_squares += weight * std::pow(problem.get_sqrt_weight(i) * (problem.target[i] - mean), 2);
    residual_squares += weight * residuals[i] * residuals[i];
  }
  const double correction = compute_r_squared_correction(tuning_constant);
  return (total_squares - residual_squares) / (total_squares + residual_squares * (correction - 1));
}

/// Croux, Dhaene and Hoorelbeke's sandwich covariance of an MM-estimate, `lmrob`'s default. With
/// u = √w L⁻¹z, and ψ and χ at the standardized residuals of the M-step and of the S-estimate, it
/// is
///
///   A M A - (a bᵀ + b aᵀ) / n + mean(χ² - 1/4) a aᵀ / n,
///
/// where A = s (Σ ψ′ u uᵀ)⁻¹, M = Σ ψ² u uᵀ, a = A Σ ψ′ r u / mean(χ′ r) and b = A Σ ψ χ u.
/// `factor` is that of the robustness weights ψ / r.
inline Inference compute_mm_inference(const Problem& problem, const Estimate& estimate,
                                      double tuning_constant, const RowValues& residuals,
                                      const RowValues& s_residuals, const CurvatureFactor& factor,
                                      const Vector<double>& origin) {
  const Index size = problem.column_count();
  const Index row_count = problem.row_count();
  const auto n = static_cast<double>(row_count);
  const RowBlocks whitened{row_count, size, [&](Range rows, PanelMatrix<double>& block) {
                             problem.matrix.load_rows(rows, block);
                             solve_lower_rows(block, factor.lower, {0, pad_to_panel(rows.size())});
                           }};
  RowValues gradients = allocate_row_values(row_count);
  RowValues curvatures = allocate_row_values(row_count);
  // `get_terms(row, r, t)` gives the terms at the clipped standardized residual r, with t = r² /
  // c².
  const auto sum_terms = [&](const auto& get_terms) {
    for (Index i = 0; i < row_count; ++i) {
      const double ratio = std::clamp(residuals[i] / (tuning_constant * estimate.scale), -1.0, 1.0);
      const auto [gradient, curvature] = get_terms(i, ratio * tuning_constant, ratio * ratio);
      gradients[i] = gradient * problem.get_sqrt_weight(i);
      curvatures[i] = curvature * problem.get_sqrt_weight(i) * problem.get_sqrt_weight(i);
    }
    return compute_irls_sums(whitened, GivenTerms{&gradients, &curvatures}, estimate.coefficients,
                             GramRequest::in_double);
  };
  // ψ′ = (1 - t)² - 4 t (1 - t), and the first term sums to the identity.
  const IrlsSums slope_sums = sum_terms([](Index, double r, double t) {
    return std::pair((1 - t) * (1 - 5 * t) * r, 4 * t * (1 - t));
  });
  double chi_squares = 0;
  const IrlsSums score_sums = sum_terms([&](Index i, double r, double t) {
    const double ratio =
        std::min(1.0, std::abs(s_residuals[i]) / (s_tuning_constant * estimate.scale));
    const double complement = 1 - ratio * ratio;
    const double chi = 1 - complement * complement * complement;
    const double psi = r * (1 - t) * (1 - t);
    chi_squares += chi * chi;
    return std::pair(psi * chi, psi * psi);
  });

  auto lower = PanelMatrix<double>::from(
      Matrix<double>(Matrix<double>::Identity(size, size) - make_symmetric(slope_sums.gram, size)));
  bool is_definite = true;
  factorize_cholesky(
      lower, [&](Index, double pivot) { return is_definite &= pivot > 1 / max_irls_error_growth; });
  if (!is_definite) return {};
  const PanelMatrix<double> inverse = invert_transposed(lower, size);
  const Matrix<double> bread =
      estimate.scale * copy_to_matrix(multiply_transposed(inverse, inverse));
  const double mean_chi_slope = compute_chi_sums(s_residuals, estimate.scale).slope / n;
  const Vector<double> a = bread.lazyProduct(slope_sums.gradient) / mean_chi_slope;
  const Vector<double> b = bread.lazyProduct(score_sums.gradient);
  const Vector<double> c = ((chi_squares / n - 0.25) / 2 * a - b) / n;
  const auto bread_panels = PanelMatrix<double>::from(bread);
  const auto meat = PanelMatrix<double>::from(make_symmetric(score_sums.gram, size));
  Matrix<double> covariance =
      copy_to_matrix(multiply_transposed(multiply_transposed(bread_panels, meat), bread_panels));
  for (Index j = 0; j < size; ++j) covariance.col(j) += a * c(j) + c * a(j);
  return make_inference(factor, std::move(covariance), estimate.coefficients, origin);
}

}  // namespace regress::detail::robust
