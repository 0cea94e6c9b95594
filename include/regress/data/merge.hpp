#pragma once

// The merge of two centered summaries (Chan, Golub and LeVeque). With weights u and v and a
// difference d between the means, the products of the union are those of both parts plus
// u v / (u + v) · d dᵀ. Nothing is subtracted, so nothing cancels.

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <vector>

#include "regress/data/centered_gram.hpp"

namespace regress::detail {

using ExtendedStatistics = ColumnStatistics<DoubleDouble>;
using ExtendedGram = CenteredGram<DoubleDouble>;

/// The statistics of zero rows of [X y].
inline ExtendedStatistics make_empty_statistics(Index feature_count, Index target_count = 1) {
  const Index size = feature_count + target_count;
  return {.feature_count = feature_count,
          .weights = {},
          .scales = Vector<double>::Ones(size),
          .means = Vector<DoubleDouble>(size),
          .squares = Vector<DoubleDouble>(size),
          .is_exact = std::vector<bool>(feature_count)};
}

inline ExtendedGram make_empty_gram(Index feature_count, Index target_count = 1) {
  const Index size = feature_count + target_count;
  return {make_empty_statistics(feature_count, target_count),
          PanelMatrix<DoubleDouble>::zero(size, size)};
}

inline const ExtendedStatistics& get_statistics(const ExtendedStatistics& columns) {
  return columns;  // NOLINT(*-const-ref-from-parameter)
}
inline const ExtendedStatistics& get_statistics(const ExtendedGram& gram) { return gram.columns; }

/// A centered summary of rows, with or without the products of different columns.
template <class Summary>
concept CenteredSummary =
    std::same_as<Summary, ExtendedStatistics> || std::same_as<Summary, ExtendedGram>;

/// log₂(to / from) for normal powers of two, whose ratio may be out of range.
inline int get_exponent_difference(double to, double from) {
  return static_cast<int>((std::bit_cast<std::int64_t>(to) - std::bit_cast<std::int64_t>(from)) >>
                          52);
}

/// value · 2^exponent.
inline DoubleDouble shift_exponent(const DoubleDouble& value, int exponent) {
  if (std::abs(exponent) > 1022) {
    return {std::ldexp(value.high, exponent), std::ldexp(value.low, exponent)};
  }
  const auto factor = std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52U);
  return {value.high * factor, value.low * factor};
}

/// Converts `columns` to the scales `get_scale(j)` and `weight_scale`, all powers of two.
template <std::invocable<Index> GetScale>
void rescale_summary(ExtendedStatistics& columns, const GetScale& get_scale, double weight_scale) {
  const int weight_shift = get_exponent_difference(weight_scale, columns.weight_scale);
  for (Index j = 0; j < columns.column_count(); ++j) {
    const double scale = get_scale(j);
    const int shift = get_exponent_difference(scale, columns.scales(j));
    columns.means(j) = shift_exponent(columns.means(j), shift);
    columns.squares(j) = shift_exponent(columns.squares(j), 2 * shift + weight_shift);
    columns.scales(j) = scale;
  }
  columns.total_weight = shift_exponent(columns.total_weight, weight_shift);
  columns.weight_scale = weight_scale;
}

template <std::invocable<Index> GetScale>
void rescale_summary(ExtendedGram& gram, const GetScale& get_scale, double weight_scale) {
  const ExtendedStatistics& columns = gram.columns;
  const int weight_shift = get_exponent_difference(weight_scale, columns.weight_scale);
  const auto get_shift = [&](Index j) {
    return get_exponent_difference(get_scale(j), columns.scales(j));
  };
  for (Index i = 0; i < columns.column_count(); ++i) {
    const int row_shift = weight_shift + get_shift(i);
    for (Index j = 0; j <= i; ++j) {
      gram.products.set(i, j, shift_exponent(gram.products(i, j), row_shift + get_shift(j)));
    }
  }
  rescale_summary(gram.columns, get_scale, weight_scale);
}

inline bool have_equal_scales(const ExtendedStatistics& a, const ExtendedStatistics& b) {
  return a.weight_scale == b.weight_scale &&
         std::equal(a.scales.data(), a.scales.data() + a.scales.size(), b.scales.data());
}

/// Converts both summaries to the smaller of each pair of scales, in which neither overflows.
template <CenteredSummary Summary>
void match_scales(Summary& a, Summary& b) {
  const ExtendedStatistics& a_columns = get_statistics(a);
  const ExtendedStatistics& b_columns = get_statistics(b);
  const auto get_scale = [&](Index j) {
    return std::min(a_columns.scales(j), b_columns.scales(j));
  };
  const double weight_scale = std::min(a_columns.weight_scale, b_columns.weight_scale);
  if (!have_equal_scales(a_columns, b_columns)) rescale_summary(a, get_scale, weight_scale);
  if (!have_equal_scales(a_columns, b_columns)) rescale_summary(b, get_scale, weight_scale);
}

/// Merges summaries that are not empty and have equal scales. `result` has their size, and may be
/// the first operand. Only the constructor allocates.
class SummaryMerger {
 public:
  explicit SummaryMerger(Index column_count = 0)
      : vectors_(PanelMatrix<DoubleDouble>::zero(column_count, 3)) {}

  void merge(ExtendedGram& result, const ExtendedGram& a, const ExtendedGram& b) {
    merge_products<true>(result, a, b.columns, &b.products);
  }

  /// `row` describes one row, whose centered products are zero. Its scales and squares are unused.
  void merge_row(ExtendedGram& result, const ExtendedGram& a, const ExtendedStatistics& row) {
    merge_products<false>(result, a, row, nullptr);
  }

  void merge(ExtendedStatistics& result, const ExtendedStatistics& a, const ExtendedStatistics& b) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      merge_means<Lanes>(result, a, b);
      for (Index j = 0; j < vectors_.rows(); ++j) {
        result.squares(j) = a.squares(j) + b.squares(j) +
                            vectors_(j, difference) * vectors_(j, weighted_difference);
      }
    });
  }

 private:
  using Layout = PanelMatrix<DoubleDouble>;
  enum Column : Index { mean, difference, weighted_difference };

  /// Sets all of `result` but its squares. The mean moves from that of the larger weight, so the
  /// update is at most half of d.
  template <int Lanes>
  REGRESS_INLINE void merge_means(ExtendedStatistics& result, const ExtendedStatistics& a,
                                  const ExtendedStatistics& b) {
    const Index size = vectors_.rows();
    const bool a_is_larger = a.total_weight.high >= b.total_weight.high;
    const ExtendedStatistics& larger = a_is_larger ? a : b;
    const ExtendedStatistics& smaller = a_is_larger ? b : a;
    for (Index j = 0; j < size; ++j) {
      vectors_.set(j, mean, larger.means(j));
      vectors_.set(j, difference, smaller.means(j));
    }
    const DoubleDouble total_weight = a.total_weight + b.total_weight;
    const DoubleDouble fraction = smaller.total_weight / total_weight;
    const auto difference_weight = broadcast<Lanes>(larger.total_weight * fraction);
    for (Index j = 0; j < size; j += Lanes) {
      const auto origin = Layout::load<Lanes>(vectors_.get_address(j, mean));
      const auto d = Layout::load<Lanes>(vectors_.get_address(j, difference)) - origin;
      Layout::store<Lanes>(vectors_.get_address(j, mean), origin + d * broadcast<Lanes>(fraction));
      Layout::store<Lanes>(vectors_.get_address(j, difference), d);
      Layout::store<Lanes>(vectors_.get_address(j, weighted_difference), d * difference_weight);
    }
    for (Index j = 0; j < size; ++j) {
      result.means(j) = vectors_(j, mean);
      result.scales(j) = a.scales(j);
    }
    for (Index j = 0; j < std::ssize(result.is_exact); ++j) {
      result.is_exact[j] = a.is_exact_column(j) && b.is_exact_column(j);
    }
    result.weights = a.weights;
    result.weights += b.weights;
    result.weight_scale = a.weight_scale;
    result.total_weight = total_weight;
  }

  template <bool HasSecondProducts>
  void merge_products(ExtendedGram& result, const ExtendedGram& a, const ExtendedStatistics& b,
                      const Layout* b_products) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      merge_means<Lanes>(result.columns, a.columns, b);
      const Index size = vectors_.rows();
      for (Index i = 0; i < size; i += Lanes) {
        const auto left = Layout::load<Lanes>(vectors_.get_address(i, weighted_difference));
        const double* first = a.products.get_address(i, 0);
        const double* second = HasSecondProducts ? b_products->get_address(i, 0) : nullptr;
        double* target = result.products.get_address(i, 0);
        for (Index j = 0; j < std::min(i + Lanes, size); ++j) {
          const Index offset = j * Layout::column_stride;
          auto sum = Layout::load<Lanes>(first + offset);
          if constexpr (HasSecondProducts) {
            const auto addend = Layout::load<Lanes>(second + offset);
            const auto highs = decltype(sum)::two_sum(sum.high, addend.high);
            sum = {highs.high, highs.low + (sum.low + addend.low)};
          }
          accumulate_product(sum, left, broadcast<Lanes>(vectors_(j, difference)));
          Layout::store<Lanes>(target + offset, renormalize(sum));
        }
      }
      for (Index j = 0; j < size; ++j) {
        const DoubleDouble squares = result.products(j, j);
        result.columns.squares(j) = squares.high < 0 ? DoubleDouble{} : squares;
      }
    });
  }

  Layout vectors_;
};

/// The summary of both sets of rows, in any scales. Neither may be empty.
template <CenteredSummary Summary>
Summary merge_summaries(Summary a, Summary b) {
  match_scales(a, b);
  SummaryMerger(get_statistics(a).column_count()).merge(a, a, b);
  return a;
}

/// Merges one row in place. Returns false instead if the row is not finite, is out of range for the
/// scales of `gram`, or outweighs all the rows before it. If it throws, nothing has changed.
template <FloatOrDouble Scalar>
bool try_add_row(ExtendedGram& gram, const Observations<Scalar>& row, const WeightRange& weights) {
  constexpr double max_scaled_value = 1e30;
  const ExtendedStatistics& columns = gram.columns;
  const double weight = row.get_weight(0) * columns.weight_scale;
  if (!(weight < 2 && weight <= columns.total_weight.high)) return false;
  ExtendedStatistics statistics{.weights = weights,
                                .total_weight = weight,
                                .scales = {},
                                .means = Vector<DoubleDouble>(columns.column_count()),
                                .squares = {},
                                .is_exact = find_exact_columns(row)};
  for (Index j = 0; j < columns.column_count(); ++j) {
    const double value = (j < row.feature_count() ? row.X(0, j) : row.y(0)) * columns.scales(j);
    if (!(std::abs(value) < max_scaled_value)) return false;
    statistics.means(j) = value;
  }
  SummaryMerger(columns.column_count()).merge_row(gram, gram, statistics);
  return true;
}

}  // namespace regress::detail
