#pragma once

// Lines and low-degree polynomials for real-time code: no heap, exceptions, RTTI, threads or Eigen.

#include "regress/kernels/toolchain.hpp"

// The toolchain check comes first, since an older standard library lacks <expected>.
#include <array>
#include <concepts>
#include <cstddef>
#include <expected>
#include <limits>
#include <type_traits>

#include "regress/solvers/orthogonal_polynomials.hpp"

namespace regress {

enum class FitError {
  size_mismatch,       ///< x, y and weights differ in length.
  non_finite_value,    ///< A weight, or x or y at a positive weight, is NaN or infinite.
  negative_weight,     ///< A weight is below zero.
  too_few_points,      ///< The points of positive weight have fewer than degree + 1 distinct x.
  ill_conditioned,     ///< The spacing of x or the range of the weights costs too many digits.
  result_out_of_range  ///< A coefficient, or the range of x or y, does not fit a double.
};

[[nodiscard]] constexpr const char* get_error_message(FitError error) noexcept {
  switch (error) {
    case FitError::size_mismatch:
      return "x, y and weights must have the same length";
    case FitError::non_finite_value:
      return "x, y and weights must be finite";
    case FitError::negative_weight:
      return "weights must not be negative";
    case FitError::too_few_points:
      return "x must have degree + 1 distinct values of positive weight";
    case FitError::ill_conditioned:
      return "the spacing of x or the range of weights makes this degree ill-conditioned";
    case FitError::result_out_of_range:
      break;
  }
  return "a result is out of the range of double: rescale x or y";
}

/// An integer or floating-point type.
template <class T>
concept Arithmetic = std::is_arithmetic_v<std::remove_cvref_t<T>>;

/// An array, a `std::span` or any other indexable sequence of numbers.
template <class T>
concept NumberSequence = requires(const T& values) {
  { std::size(values) } -> std::integral;
  { values[0] } -> Arithmetic;
};

namespace detail {

/// `value` - `origin`. The halves of a 64-bit integer are converted separately, so nanosecond
/// timestamps keep every digit.
template <Arithmetic Number>
constexpr double subtract_origin(Number value, double origin) noexcept {
  if constexpr (std::integral<Number> && sizeof(Number) == 8) {
    const Number low_half = value & Number{0xFFFF'FFFF};
    return (static_cast<double>(value - low_half) - origin) + static_cast<double>(low_half);
  } else {
    return static_cast<double>(static_cast<std::common_type_t<Number, double>>(value) - origin);
  }
}

constexpr PointPair get_max_magnitude(PointPair magnitude, PointPair value) noexcept {
  const PointPair absolute = value > -value ? value : -value;
  return absolute > magnitude ? absolute : magnitude;
}

constexpr double get_max_lane(PointPair pair) noexcept {
  return pair[0] > pair[1] ? pair[0] : pair[1];
}

/// A fit in the variables t = (x - x_origin) · x_scale and (y - y_origin) / y_range.
template <std::size_t Degree>
struct ScaledSeries {
  double x_origin = 0;
  double x_scale = 1;
  double y_origin = 0;
  double y_range = 1;
  OrthogonalSeries<Degree> series = {};

  template <Arithmetic Number>
  [[nodiscard]] constexpr double evaluate(Number x) const noexcept {
    const double t = subtract_origin(x, x_origin) * x_scale;
    return y_origin + y_range * series.sum_terms(series.evaluate_basis(t));
  }
};

/// The weights of an unweighted fit.
struct UnitWeights {
  std::size_t count;

  [[nodiscard]] constexpr std::size_t size() const noexcept { return count; }
  constexpr double operator[](std::size_t /*index*/) const noexcept { return 1; }
};

/// Whether the points of positive weight have `Count` values of x that differ by more than the
/// rounding error of a double.
template <std::size_t Count, NumberSequence Xs, NumberSequence Weights>
constexpr bool has_distinct_values(const Xs& x, const Weights& weights, double origin) noexcept {
  constexpr double relative_rounding = std::is_integral_v<std::remove_cvref_t<decltype(x[0])>>
                                           ? 0
                                           : std::numeric_limits<double>::epsilon();
  std::array<double, Count> found{};
  std::size_t found_count = 0;
  for (decltype(std::size(x)) i = 0; i < std::size(x) && found_count < Count; ++i) {
    const double offset = subtract_origin(x[i], origin);
    const double tolerance = relative_rounding * __builtin_fabs(static_cast<double>(x[i]));
    bool is_new = weights[i] > 0;
    for (std::size_t k = 0; k < found_count; ++k) {
      is_new = is_new && __builtin_fabs(offset - found[k]) > tolerance;
    }
    if (is_new) found[found_count++] = offset;
  }
  return found_count == Count;
}

}  // namespace detail

/// A least-squares polynomial. `residual_sd` and `standard_errors` are NaN if it has as many
/// coefficients as points.
template <std::size_t Degree>
struct FixedPolynomial {
  std::array<double, Degree + 1> coefficients = {};  ///< Of 1, x, x², ...
  std::array<double, Degree + 1> standard_errors = {};
  double residual_sd = 0;
  detail::ScaledSeries<Degree> predictor = {};

  /// The value at x. It keeps its digits at any offset, unlike a sum over `coefficients`.
  template <Arithmetic Number>
  [[nodiscard]] constexpr double evaluate(Number x) const noexcept {
    return predictor.evaluate(x);
  }
};

/// A least-squares line. `standard_errors` are those of the intercept and of the slope.
struct Line : FixedPolynomial<1> {
  double slope = 0;
  double intercept = 0;
};

/// Minimizes Σ w (y - p(x))² over the polynomials p of degree `Degree`, in double arithmetic.
/// Weights are relative precisions, and a point of weight zero is ignored.
template <std::size_t Degree, NumberSequence Xs, NumberSequence Ys, NumberSequence Weights>
  requires(Degree >= 1 && Degree <= 10)
[[nodiscard, gnu::flatten]] std::expected<FixedPolynomial<Degree>, FitError> fit_polynomial(
    const Xs& x, const Ys& y, const Weights& weights) noexcept {
  using Size = decltype(std::size(x));
  const Size size = std::size(x);
  if (static_cast<Size>(std::size(y)) != size || static_cast<Size>(std::size(weights)) != size) {
    return std::unexpected(FitError::size_mismatch);
  }
  const auto get_weight = [&](Size i) { return static_cast<double>(weights[i]); };

  // The origin is the point of highest weight, which is near the weighted mean.
  Size origin = 0;
  Size point_count = 0;
  for (Size i = 0; i < size; ++i) {
    if (!__builtin_isfinite(get_weight(i))) return std::unexpected(FitError::non_finite_value);
    if (get_weight(i) < 0) return std::unexpected(FitError::negative_weight);
    if (get_weight(i) > get_weight(origin)) origin = i;
    point_count += get_weight(i) > 0 ? 1 : 0;
  }
  if (point_count == 0) return std::unexpected(FitError::too_few_points);
  const double max_weight = get_weight(origin);
  FixedPolynomial<Degree> fit;
  auto& [x_origin, x_scale, y_origin, y_range, series] = fit.predictor;
  x_origin = static_cast<double>(x[origin]);
  y_origin = static_cast<double>(y[origin]);
  using detail::add_lanes;
  using detail::PointPair;
  const auto for_each_offset = [&](const auto& visit) {
    // A point of weight zero is all zeros. An odd last point is paired with a copy of weight zero.
    const auto get_offset = [&](const auto& values, double values_origin, Size i) {
      return get_weight(i) == 0 ? 0 : detail::subtract_origin(values[i], values_origin);
    };
    const auto visit_pair = [&](Size i, Size j, double second_weight) {
      visit(PointPair{get_offset(x, x_origin, i), get_offset(x, x_origin, j)},
            PointPair{get_offset(y, y_origin, i), get_offset(y, y_origin, j)},
            PointPair{get_weight(i), second_weight} / max_weight);
    };
    for (Size i = 0; i + 1 < size; i += 2) visit_pair(i, i + 1, get_weight(i + 1));
    if (size % 2 != 0) visit_pair(size - 1, size - 1, 0);
  };

  PointPair x_extents{};
  PointPair y_extents{};
  PointPair x_sums{};
  PointPair y_sums{};
  PointPair weight_sums{};
  for_each_offset([&](PointPair x_offset, PointPair y_offset, PointPair weight) {
    x_extents = detail::get_max_magnitude(x_extents, x_offset);
    y_extents = detail::get_max_magnitude(y_extents, y_offset);
    x_sums += weight * x_offset;
    y_sums += weight * y_offset;
    weight_sums += weight;
  });
  const double x_sum = add_lanes(x_sums);
  const double y_sum = add_lanes(y_sums);
  const double total_weight = add_lanes(weight_sums);
  const double y_extent = detail::get_max_lane(y_extents);
  if (!__builtin_isfinite(x_sum + y_sum)) {
    for (Size i = 0; i < size; ++i) {
      if (get_weight(i) > 0 && !(__builtin_isfinite(static_cast<double>(x[i])) &&
                                 __builtin_isfinite(static_cast<double>(y[i])))) {
        return std::unexpected(FitError::non_finite_value);
      }
    }
    return std::unexpected(FitError::result_out_of_range);
  }
  if (!detail::has_distinct_values<Degree + 1>(x, weights, x_origin)) {
    return std::unexpected(FitError::too_few_points);
  }
  x_scale = 1 / detail::get_max_lane(x_extents);
  y_range = y_extent > 0 ? y_extent : 1;
  const double y_scale = 1 / y_range;
  if (!__builtin_isfinite(x_scale + y_scale)) return std::unexpected(FitError::result_out_of_range);
  const auto for_each_point = [&, scale = x_scale](const auto& visit) {
    for_each_offset([&](PointPair x_offset, PointPair y_offset, PointPair weight) {
      visit(x_offset * scale, y_offset * y_scale, weight);
    });
  };
  series.alphas[0] = x_sum / total_weight * x_scale;
  series.coefficients[0] = y_sum / total_weight * y_scale;
  series.squared_norms[0] = total_weight;
  detail::add_orthogonal_terms<1>(series, for_each_point);
  if (!series.is_well_conditioned()) return std::unexpected(FitError::ill_conditioned);

  // A step that moves the fit by under 1e-10 of the range of y leaves an error of about its square.
  constexpr double max_correction_squares = 1e-20;
  constexpr int max_step_count = 4;
  detail::RefinementStep step;
  int step_count = 0;
  do {
    if (step_count++ == max_step_count) return std::unexpected(FitError::ill_conditioned);
    step = detail::refine_series(series, for_each_point);
  } while (!(step.correction_squares <= max_correction_squares * total_weight));

  const double degrees_of_freedom = static_cast<double>(point_count) - (Degree + 1);
  const double scaled_sd =
      degrees_of_freedom > 0 ? y_range * __builtin_sqrt(step.residual_squares / degrees_of_freedom)
                             : std::numeric_limits<double>::quiet_NaN();
  fit.residual_sd = scaled_sd * __builtin_sqrt(max_weight);
  const auto powers = series.expand_in_powers(-x_origin * x_scale);
  double unit = 1;  // x_scale to the power j.
  for (std::size_t j = 0; j <= Degree; ++j, unit *= x_scale) {
    double coefficient = 0;
    double variance = 0;
    for (std::size_t k = j; k <= Degree; ++k) {
      coefficient += powers[k][j] * series.coefficients[k];
      variance += powers[k][j] * powers[k][j] / series.squared_norms[k];
    }
    fit.coefficients[j] = coefficient * y_range * unit + (j == 0 ? y_origin : 0);
    fit.standard_errors[j] = scaled_sd * __builtin_sqrt(variance) * unit;
    if (!__builtin_isfinite(fit.coefficients[j]) || !__builtin_isnormal(unit)) {
      return std::unexpected(FitError::result_out_of_range);
    }
  }
  return fit;
}

template <std::size_t Degree, NumberSequence Xs, NumberSequence Ys>
[[nodiscard]] std::expected<FixedPolynomial<Degree>, FitError> fit_polynomial(
    const Xs& x, const Ys& y) noexcept {
  return fit_polynomial<Degree>(x, y, detail::UnitWeights{static_cast<std::size_t>(std::size(x))});
}

/// `fit_polynomial<1>`, with the coefficients named.
template <NumberSequence Xs, NumberSequence Ys, NumberSequence... Weights>
  requires(sizeof...(Weights) <= 1)
[[nodiscard]] std::expected<Line, FitError> fit_line(const Xs& x, const Ys& y,
                                                     const Weights&... weights) noexcept {
  const auto fit = fit_polynomial<1>(x, y, weights...);
  if (!fit) return std::unexpected(fit.error());
  return Line{*fit, fit->coefficients[1], fit->coefficients[0]};
}

}  // namespace regress
