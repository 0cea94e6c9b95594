#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "regress/kernels/memory.hpp"

namespace regress::detail {

struct WeightedValue {
  double value;
  double weight;
};

/// The midpoint of the values that minimize Σ w |value - m|, by quickselect. Reorders `items`,
/// whose weights must have a positive sum.
inline double select_weighted_median(std::span<WeightedValue> items) {
  double total = 0;
  for (const WeightedValue& item : items) total += item.weight;
  // Cumulative weights that equal half the total in exact arithmetic differ from it by rounding.
  constexpr double tie_tolerance = 1e-10;
  double deficit = total * (0.5 - tie_tolerance);  // The weight still needed to reach the median.
  auto first = items.begin();
  for (auto last = items.end(); last - first > 1;) {
    const auto middle = first + (last - first) / 2;
    std::ranges::nth_element(first, middle, last, {}, &WeightedValue::value);
    double lower_weight = 0;
    for (auto item = first; item != middle; ++item) lower_weight += item->weight;
    if (lower_weight >= deficit) {
      last = middle;
    } else {
      deficit -= lower_weight;
      first = middle;
    }
  }
  const bool is_tied = first->weight - deficit < 2 * tie_tolerance * total;
  if (!is_tied || first + 1 == items.end()) return first->value;
  const auto next = std::ranges::min_element(first + 1, items.end(), {}, &WeightedValue::value);
  return first->value / 2 + next->value / 2;
}

/// The weighted median of `values`. If its magnitude is known to be at most `bound`, the values
/// beyond that on each side are merged into the nearest one, which shortens the selection.
inline double compute_weighted_median(const Vector<double>& values, const Vector<double>& weights,
                                      double bound = std::numeric_limits<double>::infinity()) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  UninitializedVector<WeightedValue> items(values.size() + 2);
  WeightedValue below{};
  WeightedValue above{};
  const Index vector_end = values.size() / max_lanes * max_lanes;  // Later values are not merged.
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    using Number = Pack<Lanes>;
    const Number limit = Number::broadcast(bound);
    Number lower = Number::broadcast(-infinity);
    Number upper = Number::broadcast(infinity);
    Number lower_weight{};
    Number upper_weight{};
    for (Index i = 0; i < vector_end; i += Lanes) {
      const Number value = Number::load(values.data() + i);
      const Number weight = Number::load(weights.data() + i);
      lower = select_if_less(value, -limit, maximum(lower, value), lower);
      upper = select_if_less(limit, value, minimum(upper, value), upper);
      lower_weight += select_if_less(value, -limit, weight, Number{});
      upper_weight += select_if_less(limit, value, weight, Number{});
    }
    below = {reduce_max(lower), lower_weight.sum()};
    above = {reduce_min(upper), upper_weight.sum()};
  });
  Index count = 0;
  for (Index i = 0; i < vector_end; ++i) {
    const double value = values(i);
    items[count] = {value, weights(i)};
    count += std::abs(value) <= bound;
  }
  for (Index i = vector_end; i < values.size(); ++i) items[count++] = {values(i), weights(i)};
  if (below.weight > 0) items[count++] = below;
  if (above.weight > 0) items[count++] = above;
  return select_weighted_median(std::span(items).first(count));
}

}  // namespace regress::detail
