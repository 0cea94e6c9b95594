#pragma once

// Polynomial least squares in the polynomials that are orthogonal on the data (Forsythe 1957). The
// three-term recurrence is evaluated again in each pass, so the storage does not depend on the
// number of points. It uses no heap, exceptions or Eigen.

#include <array>
#include <cstddef>

namespace regress::detail {

/// The values of two points. It is one register on x86-64 and aarch64, and two scalars elsewhere.
using PointPair [[gnu::vector_size(2 * sizeof(double))]] = double;

constexpr double add_lanes(PointPair pair) noexcept { return pair[0] + pair[1]; }

/// p₀ = 1, and pₖ₊₁ = (t - alphaₖ) pₖ - betaₖ pₖ₋₁. The fit is Σ coefficientsₖ pₖ(t).
template <std::size_t Degree>
struct OrthogonalSeries {
  using Values = std::array<double, Degree + 1>;

  Values alphas = {};
  Values betas = {};
  Values coefficients = {};
  Values squared_norms = {};  ///< Σ w pₖ².

  /// p₀(t) to p_Last(t). The rest are zero.
  template <std::size_t Last = Degree, class Number>
  [[nodiscard]] constexpr std::array<Number, Degree + 1> evaluate_basis(Number t) const noexcept {
    std::array<Number, Degree + 1> basis{Number{} + 1};
#pragma GCC unroll 16
    for (std::size_t k = 0; k != Last; ++k) {
      basis[k + 1] = (t - alphas[k]) * basis[k];
      if (k > 0) basis[k + 1] -= betas[k] * basis[k - 1];
    }
    return basis;
  }

  /// The sum of the first `Count` terms.
  template <std::size_t Count = Degree + 1, class Number>
  [[nodiscard]] constexpr Number sum_terms(
      const std::array<Number, Degree + 1>& basis) const noexcept {
    Number sum = coefficients[0] * basis[0];
#pragma GCC unroll 16
    for (std::size_t k = 1; k < Count; ++k) sum += coefficients[k] * basis[k];
    return sum;
  }

  /// Whether every pₖ has six digits. From p₂ on, the recurrence cancels by a factor of √betaₖ.
  [[nodiscard]] constexpr bool is_well_conditioned() const noexcept {
    constexpr double min_beta = 1e-10;
    for (std::size_t k = 2; k <= Degree; ++k) {
      if (!(squared_norms[k] > min_beta * squared_norms[k - 1])) return false;
    }
    return __builtin_isnormal(squared_norms[Degree]);
  }

  /// Row k holds the coefficients of pₖ in the powers of x, where t = x + `shift`.
  [[nodiscard]] constexpr std::array<Values, Degree + 1> expand_in_powers(
      double shift) const noexcept {
    std::array<Values, Degree + 1> powers{{{1}}};
    for (std::size_t k = 0; k < Degree; ++k) {
      for (std::size_t j = 0; j <= k; ++j) {
        powers[k + 1][j] += (shift - alphas[k]) * powers[k][j];
        if (k > 0) powers[k + 1][j] -= betas[k] * powers[k - 1][j];
        powers[k + 1][j + 1] = powers[k][j];
      }
    }
    return powers;
  }
};

/// Computes the terms from `Term` on, given the earlier ones. `for_each_point(visit)` calls
/// `visit(t, y, weight)` on pairs of points. Projecting the residuals, not y, is modified
/// Gram-Schmidt.
template <std::size_t Term, std::size_t Degree, class ForEachPoint>
constexpr void add_orthogonal_terms(OrthogonalSeries<Degree>& series,
                                    const ForEachPoint& for_each_point) noexcept {
  PointPair squares{};
  PointPair first_moment{};
  PointPair projection{};
  for_each_point([&](PointPair t, PointPair y, PointPair weight) {
    const auto basis = series.template evaluate_basis<Term>(t);
    const PointPair weighted = weight * basis[Term];
    squares += weighted * basis[Term];
    if constexpr (Term < Degree) first_moment += weighted * basis[Term] * t;
    projection += weighted * (y - series.template sum_terms<Term>(basis));
  });
  const double squared_norm = add_lanes(squares);
  series.squared_norms[Term] = squared_norm;
  series.coefficients[Term] = add_lanes(projection) / squared_norm;
  if constexpr (Term < Degree) {
    series.alphas[Term] = add_lanes(first_moment) / squared_norm;
    series.betas[Term] = squared_norm / series.squared_norms[Term - 1];
    add_orthogonal_terms<Term + 1>(series, for_each_point);
  }
}

struct RefinementStep {
  double residual_squares = 0;    ///< Σ w r² before the step.
  double correction_squares = 0;  ///< Σ w (change of the fitted value)².
};

/// Adds the projection of the residuals to the fit, which corrects for lost orthogonality.
template <std::size_t Degree, class ForEachPoint>
constexpr RefinementStep refine_series(OrthogonalSeries<Degree>& series,
                                       const ForEachPoint& for_each_point) noexcept {
  PointPair squares{};
  std::array<PointPair, Degree + 1> projections{};
  for_each_point([&](PointPair t, PointPair y, PointPair weight) {
    const auto basis = series.evaluate_basis(t);
    const PointPair residual = y - series.sum_terms(basis);
    squares += weight * residual * residual;
#pragma GCC unroll 16
    for (std::size_t k = 0; k <= Degree; ++k) projections[k] += weight * residual * basis[k];
  });
  RefinementStep step{add_lanes(squares)};
  for (std::size_t k = 0; k <= Degree; ++k) {
    const double projection = add_lanes(projections[k]);
    const double correction = projection / series.squared_norms[k];
    series.coefficients[k] += correction;
    step.correction_squares += correction * projection;
  }
  return step;
}

}  // namespace regress::detail
