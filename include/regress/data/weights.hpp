#pragma once

// The validation of sample weights, and their summary.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>

#include "regress/data/errors.hpp"
#include "regress/kernels/matrix_view.hpp"
#include "regress/kernels/simd.hpp"

namespace regress::detail {

/// The number of positive weights, and their extremes.
struct WeightRange {
  Index row_count = 0;
  double min_weight = std::numeric_limits<double>::max();
  double max_weight = 0;
  double log_sum = 0;  ///< Σ log w, which a likelihood needs.

  [[nodiscard]] double get_ratio() const { return min_weight / max_weight; }

  WeightRange& operator+=(const WeightRange& other) {
    row_count += other.row_count;
    min_weight = std::min(min_weight, other.min_weight);
    max_weight = std::max(max_weight, other.max_weight);
    log_sum += other.log_sum;
    return *this;
  }
};

/// Throws for weights of too wide a range. `suffix` completes the message.
template <class... Parts>
[[noreturn]] void throw_weight_range_error(const WeightRange& weights, const Parts&... suffix) {
  throw_error("weights range from ", weights.min_weight, " to ", weights.max_weight, suffix...);
}

namespace weight_scan {

inline constexpr Index block_size = 512;  // The product of this many numbers in [1, 2) is in range.

/// Returns the mantissa of each positive x, in [1, 2), and adds its biased exponent to `total`.
template <int Lanes>
REGRESS_INLINE Pack<Lanes> extract_mantissa(const Pack<Lanes>& x,
                                            NativeVector<std::uint64_t, Lanes>& total) {
  NativeVector<std::uint64_t, Lanes> bits;
  std::memcpy(&bits, &x.lanes, sizeof bits);
  total += bits >> 52U;
  bits = (bits & 0x000F'FFFF'FFFF'FFFFU) | 0x3FF0'0000'0000'0000U;
  Pack<Lanes> mantissa;
  std::memcpy(&mantissa.lanes, &bits, sizeof bits);
  return mantissa;
}

/// The range of up to `block_size` weights. `count` is a multiple of the vector width. `log_sum` is
/// NaN if a weight is negative or not finite.
template <class Scalar>
WeightRange scan_block(const Scalar* weights, Index count) {
  return dispatch([&]<int Lanes>() REGRESS_KERNEL {
    using Number = Pack<Lanes>;
    const Number zero{};
    const Number one = Number::broadcast(1);
    Number rows{};
    Number min_weights = Number::broadcast(std::numeric_limits<double>::max());
    Number max_weights{};
    Number invalid_count{};
    Number product = one;
    NativeVector<std::uint64_t, Lanes> exponents{};
    for (Index i = 0; i < count; i += Lanes) {
      const Number weight = Number::load(weights + i);
      rows += select_if_less(zero, weight, one, zero);
      min_weights = minimum(min_weights, select_if_less(zero, weight, weight, min_weights));
      max_weights = maximum(max_weights, weight);
      invalid_count += select_if_less(weight, zero, one, weight * zero);
      product *= extract_mantissa(select_if_less(zero, weight, weight, one), exponents);
    }
    WeightRange range{static_cast<Index>(rows.sum())};
    double mantissa_product = 1;
    Index exponent = -1023 * count;
    for (int lane = 0; lane < Lanes; ++lane) {
      range += {0, min_weights[lane], max_weights[lane]};
      mantissa_product *= product[lane];
      exponent += static_cast<Index>(exponents[lane]);
    }
    range.log_sum = invalid_count.sum() == 0 ? std::log(mantissa_product) +
                                                   std::numbers::ln2 * static_cast<double>(exponent)
                                             : std::numeric_limits<double>::quiet_NaN();
    return range;
  });
}

/// Σ log w, in scalar code. Throws for the first invalid weight.
template <class Scalar>
double compute_checked_log_sum(const MatrixView<Scalar>& weights) {
  double sum = 0;
  for (Index row = 0; row < weights.rows; ++row) {
    const double weight = weights(row);
    if (!(weight >= 0 && weight <= std::numeric_limits<double>::max())) {
      throw_error("weights(", row, ") is ", weights(row),
                  ": every weight must be finite and not negative");
    }
    if (weight > 0) sum += std::log(weight);
  }
  return sum;
}

}  // namespace weight_scan

/// Throws unless every weight is finite and not negative.
template <class Scalar>
WeightRange check_weights(const MatrixView<Scalar>& weights) {
  WeightRange range;
  std::array<Scalar, weight_scan::block_size> buffer;
  for (Index first = 0; first < weights.rows; first += weight_scan::block_size) {
    const Index count = std::min(weight_scan::block_size, weights.rows - first);
    const Index padded_count = (count + max_lanes - 1) / max_lanes * max_lanes;
    const bool in_place = weights.row_stride == 1 && count == padded_count;
    for (Index i = 0; i < padded_count && !in_place; ++i)
      buffer[i] = i < count ? weights(first + i) : 0;
    range += weight_scan::scan_block(in_place ? &weights(first) : buffer.data(), padded_count);
  }
  // The exponent field of a subnormal weight is not its exponent.
  if (std::isnan(range.log_sum) || range.min_weight < std::numeric_limits<double>::min()) {
    range.log_sum = weight_scan::compute_checked_log_sum(weights);
  }
  return range;
}

}  // namespace regress::detail
