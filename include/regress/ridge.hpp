#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "regress/core/linear_estimator.hpp"
#include "regress/core/ridge_path.hpp"
#include "regress/data/moments.hpp"
#include "regress/solvers/ridge/solve.hpp"

namespace regress {

/// How `Ridge` scores a lambda.
enum class RidgeCriterion {
  leave_one_out,  ///< The error of each row in the fit without that row.
  gcv,            ///< Generalized cross-validation, which gives every row the mean leverage.
};

struct RidgeOptions {
  /// The penalty. If neither it nor `lambdas` is set, it is chosen from a grid that spans the
  /// spectrum of X, and that the marginal likelihood bounds below.
  std::optional<double> lambda = std::nullopt;
  /// Penalties to choose from, in any order.
  std::vector<double> lambdas = {};
  /// Penalize each coefficient times the standard deviation of its column.
  bool standardize = true;
  bool fit_intercept = true;
  /// A fit from `Moments` has no rows to leave out, and always uses `gcv`.
  RidgeCriterion criterion = RidgeCriterion::leave_one_out;
  Progress progress = {};
};

/// Ridge regression: minimizes Σ w (y - intercept - x·β)² + λ ‖β‖², on tall or wide data.
///
/// A sweep of lambdas shares one decomposition, and keeps the lambda with the lowest leave-one-out
/// error. Lambda 0 is `Ols`.
template <FloatOrDouble Scalar = double>
class Ridge : public detail::LinearEstimator<Scalar, RidgeOptions, detail::RidgeFit<Scalar>> {
  using Fit = detail::RidgeFit<Scalar>;
  using Base = detail::LinearEstimator<Scalar, RidgeOptions, Fit>;

 public:
  Ridge() = default;
  explicit Ridge(RidgeOptions options) : Base(std::move(options)) {
    const RidgeOptions& stored = this->get_options();
    if (stored.lambda && !stored.lambdas.empty()) {
      detail::throw_error("lambda and lambdas are both set: set at most one");
    }
    detail::check_lambdas(stored.lambda, stored.lambdas);
    if (stored.criterion != RidgeCriterion::leave_one_out &&
        stored.criterion != RidgeCriterion::gcv) {
      detail::throw_error("criterion is ", static_cast<int>(stored.criterion),
                          ": it must be leave_one_out or gcv");
    }
  }

  /// The penalty that was given or chosen.
  [[nodiscard]] double lambda() const { return this->get_fit().lambda; }

  /// The fit at every lambda. It has `errors()` unless `lambda` was given.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, RidgePath<Scalar>> path(this Self&& self) {
    return self.get_fit().path;
  }

 private:
  friend typename Base::Estimator;
  friend detail::EstimatorAccess;

  [[nodiscard]] detail::ridge::SweepSettings make_sweep_settings() const {
    using enum detail::ridge::Criterion;
    const RidgeOptions& options = this->get_options();
    const auto criterion = options.criterion == RidgeCriterion::gcv ? gcv : leave_one_out;
    return {options.lambda ? std::vector{*options.lambda} : options.lambdas,
            options.lambda ? none : criterion, options.standardize, options.fit_intercept,
            options.progress};
  }

  template <class Data>
  [[nodiscard]] std::vector<Fit> solve_with_progress(const Data& data) const {
    detail::report_progress(this->get_options().progress, 0);
    std::vector<Fit> fits = detail::ridge::solve_ridge<Scalar>(data, make_sweep_settings());
    detail::report_progress(this->get_options().progress, 1);
    return fits;
  }

  [[nodiscard]] std::vector<Fit> solve_each(const detail::Observations<Scalar>& rows) const {
    return solve_with_progress(rows);
  }

  [[nodiscard]] Fit solve(const detail::Observations<Scalar>& rows) const {
    return std::move(solve_each(rows).front());
  }

  [[nodiscard]] Fit solve(const Moments<Scalar>& moments) const {
    return std::move(solve_with_progress(moments.get_gram()).front());
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(Ridge);

}  // namespace regress
