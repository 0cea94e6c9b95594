#pragma once

// Adds rows of any magnitude to a centered Gram matrix, one at a time and without allocating.

#include <algorithm>
#include <cmath>

#include "regress/data/merge.hpp"

namespace regress::detail {

/// Marks `gram` as holding no rows. Its other fields are then unspecified.
inline void clear_gram(ExtendedGram& gram) { gram.columns.weights = {}; }
inline bool is_empty(const ExtendedGram& gram) { return gram.columns.weights.row_count == 0; }

/// Copies between summaries of one size, without allocating.
inline void copy_gram(ExtendedGram& target, const ExtendedGram& source) {
  if (&target == &source) return;
  target.columns = source.columns;
  for (Index row = 0; row < source.products.rows(); row += panel_height) {
    std::copy(source.products.get_address(row, 0),
              source.products.get_address(row, row + panel_height),
              target.products.get_address(row, 0));
  }
}

/// The approximate number of doubles that an `ExtendedGram` occupies.
constexpr Index estimate_gram_length(Index column_count) {
  const Index padded_size = pad_to_panel(column_count);
  return padded_size * (2 * padded_size + 6) + 32;
}

/// Each summary has its own scales, so an extreme value affects only the windows that contain it.
/// The scales change only when a column leaves a wide range, and are all 1 for ordinary data.
template <FloatOrDouble Scalar>
class RowAccumulator {
 public:
  /// Scaled values and total weights stay within this factor of 1.
  static constexpr double max_magnitude = 0x1p100;

  RowAccumulator(Index feature_count, Index target_count)
      : merger_(feature_count + target_count),
        row_(make_empty_statistics(feature_count, target_count)) {}

  /// Sets `result`, which may be `source`, to `source` plus the row `values` = [x y weight].
  void add_row(ExtendedGram& result, const ExtendedGram& source, const Scalar* values) {
    const double weight = values[row_.column_count()];
    if (weight == 0) return copy_gram(result, source);
    if (is_empty(source)) return initialize_gram(result, values);
    const ExtendedGram* operand = &source;
    if (!is_in_range(source.columns, values)) {
      copy_gram(result, source);
      choose_scales(result, values);
      operand = &result;
    }
    load_row(row_, operand->columns, values);
    merger_.merge_row(result, *operand, row_);
  }

 private:
  static constexpr int max_exponent = 1022;

  /// The power of 2¹²⁸ that brings `magnitude` nearest to 1.
  static double compute_coarse_scale(double magnitude) {
    const int exponent = std::clamp(std::ilogb(magnitude), -max_exponent, max_exponent);
    return std::ldexp(1.0, std::clamp(-((exponent + 64) & -128), -max_exponent, max_exponent));
  }

  /// Writes the statistics of one row, in the scales of `units`.
  static void load_row(ExtendedStatistics& row, const ExtendedStatistics& units,
                       const Scalar* values) {
    const double weight = values[row.column_count()];
    row.weights = {1, weight, weight};
    row.total_weight = weight * units.weight_scale;
    for (Index j = 0; j < row.column_count(); ++j) row.means(j) = values[j] * units.scales(j);
    for (Index j = 0; j < row.feature_count; ++j) row.is_exact[j] = is_exact_integer(values[j]);
  }

  static void initialize_gram(ExtendedGram& gram, const Scalar* values) {
    ExtendedStatistics& columns = gram.columns;
    columns.weight_scale = compute_coarse_scale(values[columns.column_count()]);
    for (Index j = 0; j < columns.column_count(); ++j) {
      columns.scales(j) = compute_coarse_scale(values[j]);
      columns.squares(j) = 0.0;
    }
    load_row(columns, columns, values);
    gram.products.set_zero();
  }

  static bool is_in_range(const ExtendedStatistics& columns, const Scalar* values) {
    const Index size = columns.column_count();
    const double total_weight = columns.total_weight.high + values[size] * columns.weight_scale;
    bool in_range = total_weight < max_magnitude && total_weight > 1 / max_magnitude;
    for (Index j = 0; j < size && in_range; ++j) {
      const double scale = columns.scales(j);
      const double magnitude =
          std::max(std::abs(values[j] * scale), std::abs(columns.means(j).high));
      in_range = magnitude < max_magnitude &&
                 (magnitude > 1 / max_magnitude || scale == 0x1p1022 ||
                  columns.squares(j).high * max_magnitude * max_magnitude > total_weight);
    }
    return in_range;
  }

  void choose_scales(ExtendedGram& gram, const Scalar* values) {
    const ExtendedStatistics& columns = gram.columns;
    for (Index j = 0; j < columns.column_count(); ++j) {
      const double magnitude =
          std::max(std::abs(columns.means(j).high), columns.get_standard_deviation(j));
      row_.scales(j) = std::min(compute_coarse_scale(values[j]),
                                compute_coarse_scale(magnitude / columns.scales(j)));
    }
    const double weight = std::max<double>(values[columns.column_count()],
                                           columns.total_weight.high / columns.weight_scale);
    rescale_summary(gram, [&](Index j) { return row_.scales(j); }, compute_coarse_scale(weight));
  }

  SummaryMerger merger_;
  ExtendedStatistics row_;
};

}  // namespace regress::detail
