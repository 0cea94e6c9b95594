#pragma once

#include <utility>
#include <vector>

#include "regress/core/linear_estimator.hpp"
#include "regress/data/moments.hpp"
#include "regress/solvers/least_squares/least_squares.hpp"

namespace regress {

struct OlsOptions {
  bool fit_intercept = true;
};

template <>
inline constexpr bool detail::supports_intercept_only<OlsOptions> = true;

/// Ordinary least squares: minimizes Σ w (y - intercept - x·β)² by the normal equations.
///
/// The working precision follows the condition number. A column that the earlier ones explain, to
/// within the rounding error of the data, is aliased and gets coefficient 0. If X has no
/// columns, the fit is the intercept alone: the weighted mean of y.
template <FloatOrDouble Scalar = double>
class Ols : public detail::LinearEstimator<Scalar, OlsOptions, detail::LeastSquaresFit<Scalar>> {
  using Fit = detail::LeastSquaresFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, OlsOptions, Fit>;

 public:
  Ols() = default;
  explicit Ols(OlsOptions options) : Base(options) {}

 private:
  friend typename Base::Estimator;
  friend detail::EstimatorAccess;

  [[nodiscard]] std::vector<Fit> solve_each(const detail::Observations<Scalar>& rows) const {
    return detail::solve_least_squares(rows, this->get_options().fit_intercept);
  }

  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    return std::move(solve_each(rows).front());
  }

  [[nodiscard]] Fit solve(const Moments<Scalar>& moments) const {
    auto factorization =
        detail::factorize_summary<Scalar>(moments.get_gram(), this->get_options().fit_intercept);
    return std::move(detail::make_least_squares_fits<Scalar>(std::move(factorization)).front());
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(Ols);

}  // namespace regress
