#pragma once

#include <algorithm>
#include <concepts>
#include <iterator>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "regress/core/descent.hpp"
#include "regress/data/input_traits.hpp"
#include "regress/data/observations.hpp"
#include "regress/solvers/descent/function_minimizer.hpp"

namespace regress {

struct MinimizeOptions {
  /// `Descent::accelerated` or `Descent::plain`.
  Descent method = Descent::accelerated;
  /// Unset, it adapts to the curvature along each step.
  std::optional<double> learning_rate = {};
  /// The norm of the gradient to stop at. Unset, 1e-9 for double and 1e-4 for float: less for
  /// a function of small scale, and more if the rounding error of the gradient is larger.
  std::optional<double> tolerance = {};
  /// 100,000 if unset.
  std::optional<Index> max_iterations = {};
  /// Returns the last point at `max_iterations`, instead of throwing. Divergence still throws.
  bool allow_unconverged = false;
  Progress progress = {};
};

/// The result of `minimize`. It converts to the point.
template <class Point>
struct Minimum {
  Point point;
  double gradient_norm = 0;
  double learning_rate = 0;  ///< The last one used.
  Index iterations = 0;
  bool converged = false;

  operator Point() const { return point; }  // NOLINT(*-explicit-*)
};

namespace detail {

/// `evaluate(point, gradient)` writes the gradient. `Scalar` is the precision that it works in.
template <FloatOrDouble Scalar, class Evaluate>
Minimum<Vector<double>> find_minimum(const Evaluate& evaluate, Vector<double> point,
                                     const MinimizeOptions& options) {
  const DescentSettings settings = make_descent_settings(options);
  check_descent_settings(settings);
  if (options.method == Descent::stochastic) {
    throw_error(
        "method is Descent::stochastic: minimize has no rows to sample, so use accelerated or "
        "plain");
  }
  if (point.size() == 0) throw_error("start has no values: it needs at least one");
  require_finite("start", make_view(point));
  FunctionMinimizer<Scalar, Evaluate> minimizer(evaluate, std::move(point), settings);
  const Index step_count = run_iterations(
      minimizer, [&] { minimizer.take_step(); }, options.max_iterations.value_or(100'000),
      options.progress);
  if (!minimizer.has_converged() && !options.allow_unconverged) {
    throw_error<NotConverged>("the gradient's norm is ",
                              format_rounded(minimizer.get_gradient_norm()), " after ", step_count,
                              " iterations, and the tolerance is ", minimizer.get_target_norm(),
                              ": raise max_iterations or tolerance, or set allow_unconverged");
  }
  return {minimizer.get_point(), minimizer.get_gradient_norm(), minimizer.get_learning_rate(),
          step_count, minimizer.has_converged()};
}

template <class Point>
Minimum<Point> replace_point(Point point, const Minimum<Vector<double>>& minimum) {
  return {std::move(point), minimum.gradient_norm, minimum.learning_rate, minimum.iterations,
          minimum.converged};
}

/// A range that owns its numbers: they are writable, but not through a const reference.
template <class T>
concept NumberContainer =
    NumberRange<T> && std::copyable<T> && !std::output_iterator<IteratorOf<T>, ElementOf<T>> &&
    std::output_iterator<decltype(std::ranges::begin(std::declval<T&>())), ElementOf<T>>;

/// A copy of `start`, in the type that `gradient` is called with. A range of numbers gives its own
/// type, or `std::vector` for a view, if `gradient` accepts that. All else gives an Eigen object.
template <class Gradient, ArrayArgument Start>
auto make_point(const Start& start) {
  if constexpr (EigenDense<Start>) {
    return typename Start::PlainObject(make_evaluable(start.derived()));
  } else if constexpr (requires {
                         requires NumberContainer<Start> && std::invocable<Gradient&, const Start&>;
                       }) {
    return start;
  } else if constexpr (requires {
                         requires NumberRange<Start> &&
                                      std::invocable<Gradient&,
                                                     const std::vector<ElementOf<Start>>&>;
                       }) {
    const auto values = evaluate_if_needed(start);
    return std::vector<ElementOf<Start>>(values.begin(), values.end());
  } else {
    return make_point<Gradient>(evaluate_if_needed(start));
  }
}

/// Copies `values` to `result` in column-major order.
template <Strided Values>
void copy_flattened(const Values& values, Vector<double>& result) {
  result.resize(values.size());
  Matrix<double>::Map(result.data(), values.rows(), values.cols()) = values.template cast<double>();
}

template <FloatOrDouble Scalar, class Point>
void assign_point(Point& point, const Vector<double>& values) {
  if constexpr (EigenDense<Point>) {
    point.reshaped() = values.cast<Scalar>();
  } else {
    std::ranges::transform(values, std::ranges::begin(point),
                           [](double value) { return static_cast<Scalar>(value); });
  }
}

}  // namespace detail

/// Finds a local minimum of a differentiable function of a number, by gradient descent from
/// `start`. It stops when the derivative is within the tolerance of zero.
///
///   double w = minimize([](double w) { return 2 * (w - 3.5) - 4.5; }, 50000.0);
template <class Gradient, class Number,
          class Scalar = std::conditional_t<std::same_as<Number, float>, float, double>>
  requires std::is_arithmetic_v<Number> && std::is_invocable_r_v<double, Gradient&, Scalar>
Minimum<Scalar> minimize(Gradient&& gradient, Number start, const MinimizeOptions& options = {}) {
  const auto evaluate = [&](const Vector<double>& point, Vector<double>& result) {
    result.setConstant(1, gradient(static_cast<Scalar>(point(0))));
  };
  const auto minimum = detail::find_minimum<Scalar>(
      evaluate, Vector<double>::Constant(1, static_cast<double>(start)), options);
  return detail::replace_point(static_cast<Scalar>(minimum.point(0)), minimum);
}

/// The same for a function of a vector, which is an Eigen object or a standard container.
/// `gradient` returns as many values as it is given.
template <class Gradient, ArrayArgument Start,
          FloatOrDouble Scalar = std::remove_const_t<typename detail::EvaluatedType<Start>::Scalar>,
          class Point = decltype(detail::make_point<Gradient>(std::declval<const Start&>()))>
  requires std::invocable<Gradient&, const Point&>
Minimum<Point> minimize(Gradient&& gradient, const Start& start,
                        const MinimizeOptions& options = {}) {
  Point argument = detail::make_point<Gradient>(start);
  const auto evaluate = [&](const Vector<double>& point, Vector<double>& result) {
    detail::assign_point<Scalar>(argument, point);
    detail::copy_flattened(detail::evaluate_if_needed(gradient(std::as_const(argument))), result);
    if (result.size() != point.size()) {
      detail::throw_error("the gradient has ", result.size(), " values and start has ",
                          point.size(), ": they must match");
    }
  };
  Vector<double> initial_point;
  detail::copy_flattened(detail::evaluate_if_needed(argument), initial_point);
  const auto minimum = detail::find_minimum<Scalar>(evaluate, std::move(initial_point), options);
  detail::assign_point<Scalar>(argument, minimum.point);
  return detail::replace_point(std::move(argument), minimum);
}

}  // namespace regress
