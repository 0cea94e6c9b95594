#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/member_result.hpp"
#include "regress/data/errors.hpp"
#include "regress/kernels/platform.hpp"

namespace regress {

/// A linear model at each value of a tuning parameter.
template <FloatOrDouble Scalar = double>
class Path {
 public:
  Path() = default;
  Path(Vector<double> parameters, Matrix<Scalar> coefficients, Vector<Scalar> intercepts,
       Vector<double> errors = {})
      : parameters_(std::move(parameters)),
        coefficients_(std::move(coefficients)),
        intercepts_(std::move(intercepts)),
        errors_(std::move(errors)) {}

  [[nodiscard]] Index size() const { return parameters_.size(); }

  /// The lambdas in the order given, or the step counts.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Vector<double>> parameters(this Self&& self) {
    return self.parameters_;
  }

  /// One column for each parameter, in the data's own units.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Matrix<Scalar>> coefficients(this Self&& self) {
    return self.coefficients_;
  }

  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Vector<Scalar>> intercepts(this Self&& self) {
    return self.intercepts_;
  }

  /// The held-out error at each parameter. Empty if the path was not scored.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Vector<double>> errors(this Self&& self) {
    return self.errors_;
  }

 private:
  Vector<double> parameters_;
  Matrix<Scalar> coefficients_;
  Vector<Scalar> intercepts_;
  Vector<double> errors_;
};

namespace detail {

inline void check_lambdas(const std::optional<double>& lambda, const std::vector<double>& lambdas) {
  if (lambda) require_non_negative("lambda", *lambda);
  require_between("the number of lambdas", lambdas.size(), 0, 100'000);
  for (std::size_t i = 0; i < lambdas.size(); ++i) {
    require_non_negative(format_message("lambdas[", i, "]"), lambdas[i]);
  }
}

}  // namespace detail

/// `count` values from `low` to `high`, evenly spaced in the logarithm.
[[nodiscard]] inline std::vector<double> log_grid(double low, double high, Index count) {
  detail::require_positive("low", low);
  detail::require_positive("high", high);
  detail::require_between("count", count, 1, 1'000'000);
  std::vector<double> grid(static_cast<std::size_t>(count), low);
  for (Index i = 1; i < count; ++i) {
    const double fraction = static_cast<double>(i) / static_cast<double>(count - 1);
    grid[i] = i + 1 == count ? high : std::exp(std::lerp(std::log(low), std::log(high), fraction));
  }
  return grid;
}

}  // namespace regress
