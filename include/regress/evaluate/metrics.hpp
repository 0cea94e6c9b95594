#pragma once

// Measures of fit. Each is an object, so it can be passed to generic code, and is called as
// `metric(truth, predicted)` or `metric(truth, predicted, weights)`. The result is a double.

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "regress/data/input_traits.hpp"
#include "regress/data/observations.hpp"
#include "regress/kernels/double_double.hpp"
#include "regress/kernels/threads.hpp"

namespace regress {
namespace detail {

/// The mean square of a series that was multiplied by `scale`, a power of two, to keep it in range.
struct MeanSquare {
  double value;
  double scale;
};

/// Pairwise summation, whose rounding error grows with the logarithm of the count.
template <class Series>
double sum_series_pairwise(Range range, const Series& values) {
  if (range.size() > 256) {
    const Index middle = range.begin + range.size() / 2;
    return sum_series_pairwise({range.begin, middle}, values) +
           sum_series_pairwise({middle, range.end}, values);
  }
  std::array<double, 4> sums{};  // Independent accumulators hide the latency of addition.
  Index row = range.begin;
  for (; row + 4 <= range.end; row += 4) {
    REGRESS_UNROLL
    for (int k = 0; k < 4; ++k) sums[k] += values(row + k);
  }
  for (; row < range.end; ++row) sums[0] += values(row);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class Series>
double sum_series(Index count, const Series& values) {
  const Index partition_count = choose_partition_count(16 * static_cast<double>(count));
  if (partition_count == 1) return sum_series_pairwise({0, count}, values);
  Vector<double> sums(partition_count);
  parallel_for(partition_count, [&](Index partition) {
    sums(partition) = sum_series_pairwise(get_partition(count, partition, partition_count), values);
  });
  return sums.sum();
}

/// True values, their predictions and optional weights. A row of weight zero is ignored.
template <FloatOrDouble Scalar>
class MetricInput {
 public:
  template <std::same_as<MatrixView<Scalar>>... Weights>
  MetricInput(const MatrixView<Scalar>& truth, const MatrixView<Scalar>& predicted,
              const Weights&... weights)
      : row_count_(truth.rows * truth.cols),
        rows_{require_column("predicted", predicted), require_column("truth", truth),
              MatrixView<Scalar>{require_column("weights", weights)...}} {
    const WeightRange range = check_weights(rows_);
    if (range.row_count == 0) throw_error("weights are all 0: at least one must be positive");
    while (rows_.get_weight(max_weight_row_) != range.max_weight) ++max_weight_row_;
    weight_scale_ = compute_unit_scale(range.max_weight);
    total_weight_ = rows_.is_weighted() ? compute_sum([](Index) { return 1.0; })
                                        : static_cast<double>(row_count_);
  }

  // Each of these is a series: a function from a row to a double.
  [[nodiscard]] auto get_truth() const { return make_series(rows_.y); }
  [[nodiscard]] auto get_predicted() const { return make_series(rows_.X); }
  [[nodiscard]] auto get_errors() const {
    return [a = get_truth(), b = get_predicted()](Index row) { return a(row) - b(row); };
  }

  /// A series minus its mean. Shifting by one of its values first cancels a common offset exactly.
  template <class Series>
  [[nodiscard]] auto center_series(const Series& values) const {
    const auto shifted = [values, origin = values(max_weight_row_)](Index i) {
      return values(i) - origin;
    };
    return [shifted, offset = compute_mean(shifted)](Index row) { return shifted(row) - offset; };
  }

  template <class Series>
  [[nodiscard]] double compute_mean(const Series& values) const {
    const double scale = compute_unit_scale(total_weight_) / 2;  // So that the sum cannot overflow.
    return check_finite(compute_sum([&](Index row) { return values(row) * scale; }) /
                        (total_weight_ * scale));
  }

  template <class Series>
  [[nodiscard]] MeanSquare compute_mean_square(const Series& values) const {
    const auto compute_scaled = [&](double scale) {
      const auto square = [&](Index row) { return (values(row) * scale) * (values(row) * scale); };
      return MeanSquare{compute_sum(square) / total_weight_, scale};
    };
    // Rescaling costs two more passes, so it is used only near overflow or underflow.
    const MeanSquare unscaled = compute_scaled(1);
    if (unscaled.value > 1e-280 && unscaled.value < 1e280) return unscaled;
    double max_magnitude = 0;
    for (Index row = 0; row < row_count_; ++row) {
      if (rows_.get_weight(row) != 0)
        max_magnitude = std::max(max_magnitude, check_finite(std::abs(values(row))));
    }
    return compute_scaled(compute_unit_scale(max_magnitude));
  }

  /// Σ w e², divided by Σ w if `averaged`.
  [[nodiscard]] double compute_squared_error(bool averaged) const {
    const MeanSquare error = compute_mean_square(get_errors());
    const int exponent = 2 * std::ilogb(error.scale) + (averaged ? 0 : std::ilogb(weight_scale_));
    return check_finite(std::ldexp(error.value * (averaged ? 1 : total_weight_), -exponent));
  }

  /// The mean square of a centered series, which must not be zero.
  template <class Series>
  [[nodiscard]] MeanSquare compute_variance(std::string_view name, const Series& deviations) const {
    const MeanSquare result = compute_mean_square(deviations);
    if (result.value == 0) throw_error(name, " is constant: this metric needs values that vary");
    return result;
  }

  /// Returns `result`, or throws an error that names the cause if it is not finite.
  [[nodiscard]] double check_finite(double result) const {
    if (std::isfinite(result)) return result;
    require_finite("truth", rows_.y, rows_.weights);
    require_finite("predicted", rows_.X, rows_.weights);
    throw_error("the metric is too large for a double: rescale truth and predicted");
  }

 private:
  static auto make_series(const MatrixView<Scalar>& values) {
    return [values](Index row) -> double { return values(row); };
  }

  [[nodiscard]] MatrixView<Scalar> require_column(std::string_view name,
                                                  const MatrixView<Scalar>& values) const {
    if (row_count_ == 0) throw_error("truth has no values: a metric needs at least one");
    const Index size = values.rows * values.cols;
    if (size != row_count_)
      throw_error(name, " has ", size, " values and truth has ", row_count_, ": they must match");
    return require_vector(name, values, row_count_);
  }

  /// Σ w · value.
  template <class Series>
  [[nodiscard]] double compute_sum(const Series& values) const {
    if (!rows_.is_weighted()) return sum_series(row_count_, values);
    return sum_series(row_count_,
                      [values, weights = rows_.weights, scale = weight_scale_](Index row) {
                        return weights(row) != 0 ? weights(row) * scale * values(row) : 0;
                      });
  }

  Index row_count_;
  Observations<Scalar> rows_;  // X holds the predictions.
  Index max_weight_row_ = 0;
  double weight_scale_ = 1;
  double total_weight_ = 0;
};

/// Gives a formula on a `MetricInput` the interface of a metric.
template <class Formula>
struct Metric {
  Formula formula;

  template <ArrayArgument Truth, ArrayArgument Predicted, ArrayArgument... Weights>
    requires(sizeof...(Weights) <= 1)
  [[nodiscard]] double operator()(const Truth& truth, const Predicted& predicted,
                                  const Weights&... weights) const {
    using Scalar = ScalarTypeOf<Truth>;
    return formula(MetricInput<Scalar>(make_typed_view<Scalar>(evaluate_if_needed(truth)),
                                       make_typed_view<Scalar>(evaluate_if_needed(predicted)),
                                       make_typed_view<Scalar>(evaluate_if_needed(weights))...));
  }
};

namespace formulas {

struct SquaredError {
  bool averaged;

  template <class Scalar>
  double operator()(const MetricInput<Scalar>& input) const {
    return input.compute_squared_error(averaged);
  }
};

struct RootMeanSquaredError {
  template <class Scalar>
  double operator()(const MetricInput<Scalar>& input) const {
    const MeanSquare error = input.compute_mean_square(input.get_errors());
    return std::sqrt(error.value) / error.scale;
  }
};

struct MeanAbsoluteError {
  template <class Scalar>
  double operator()(const MetricInput<Scalar>& input) const {
    return input.compute_mean(
        [errors = input.get_errors()](Index row) { return std::abs(errors(row)); });
  }
};

struct RSquared {
  template <class Scalar>
  double operator()(const MetricInput<Scalar>& input) const {
    const MeanSquare error = input.compute_mean_square(input.get_errors());
    const MeanSquare variance =
        input.compute_variance("truth", input.center_series(input.get_truth()));
    const double ratio = std::ldexp(std::sqrt(error.value) / std::sqrt(variance.value),
                                    std::ilogb(variance.scale) - std::ilogb(error.scale));
    return input.check_finite(1 - ratio * ratio);
  }
};

struct Correlation {
  template <class Scalar>
  double operator()(const MetricInput<Scalar>& input) const {
    const auto a = input.center_series(input.get_truth());
    const auto b = input.center_series(input.get_predicted());
    const MeanSquare a_variance = input.compute_variance("truth", a);
    const MeanSquare b_variance = input.compute_variance("predicted", b);
    const double covariance = input.compute_mean(
        [&](Index row) { return (a(row) * a_variance.scale) * (b(row) * b_variance.scale); });
    return std::clamp(covariance / std::sqrt(a_variance.value) / std::sqrt(b_variance.value), -1.0,
                      1.0);
  }
};

}  // namespace formulas
}  // namespace detail

/// The residual sum of squares, Σ w e².
inline constexpr detail::Metric<detail::formulas::SquaredError> rss{{.averaged = false}};

/// The mean squared error, Σ w e² / Σ w.
inline constexpr detail::Metric<detail::formulas::SquaredError> mse{{.averaged = true}};

/// The square root of `mse`, in the units of the target.
inline constexpr detail::Metric<detail::formulas::RootMeanSquaredError> rmse{};

/// The mean absolute error, Σ w |e| / Σ w.
inline constexpr detail::Metric<detail::formulas::MeanAbsoluteError> mae{};

/// 1 - Σ w e² / Σ w (truth - its mean)². Throws if the truth is constant.
inline constexpr detail::Metric<detail::formulas::RSquared> r_squared{};

/// Pearson's correlation. Throws if either side is constant.
inline constexpr detail::Metric<detail::formulas::Correlation> correlation{};

}  // namespace regress
