#pragma once

// Gram matrices of any number of vectors, in parallel and with pairwise summation.

#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "regress/kernels/matrix/product.hpp"

namespace regress::detail {

/// The maximum number of columns of Z in a block. It is lower in double-double, whose error grows
/// with the count.
template <class Real>
inline constexpr Index max_block_width = is_double_double<Real> ? 128 : 256;

/// A short Z is memory-bound, and a block of about 100 cache lines overlaps with the prefetch of
/// the next. A tall Z is compute-bound, and wide blocks amortize the update of the sums.
template <class Real>
constexpr Index choose_block_width(Index size) {
  const Index memory_bound_width = size <= 8 ? 128 : (size <= 16 ? 64 : 32);
  return std::min(max_block_width<Real>, std::max(memory_bound_width, pad_to_panel(size)));
}

/// The approximate cost, in multiply-adds, of adding one vector of `size` values to a Gram matrix.
template <class Real>
double estimate_gram_cost(Index size) {
  const auto dimension = static_cast<double>(size);
  return dimension * (dimension / 2 + 16) * (is_double_double<Real> ? 6 : 1);
}

/// Pairwise summation: the rounding error grows with the logarithm of the count.
template <class Sum>
auto sum_pairwise(Range range, Index max_leaf_size, const Sum& sum) -> decltype(sum(range)) {
  if (range.size() <= max_leaf_size) return sum(range);
  const Index middle =
      range.begin + (range.size() + max_leaf_size) / (2 * max_leaf_size) * max_leaf_size;
  auto total = sum_pairwise({range.begin, middle}, max_leaf_size, sum);
  total.add_lower_triangle(sum_pairwise({middle, range.end}, max_leaf_size, sum));
  return total;
}

/// Sums the lower triangles `sum(range)` over ranges of [0, count) of at most `max_leaf_size`
/// items. `cost` is in multiply-adds per item, and determines the thread count.
template <std::invocable<Range> Sum>
auto sum_in_parallel(Index count, Index max_leaf_size, double cost, const Sum& sum) {
  const Index partition_count =
      std::min(choose_partition_count(cost * static_cast<double>(count)), count / panel_height);
  if (partition_count <= 1) return sum_pairwise({0, count}, max_leaf_size, sum);
  std::vector<std::invoke_result_t<Sum, Range>> sums(partition_count);
  parallel_for(partition_count, [&](Index partition) {
    sums[partition] = sum_pairwise(get_partition(count, partition, partition_count, panel_height),
                                   max_leaf_size, sum);
  });
  for (Index partition = 1; partition < partition_count; ++partition)
    sums[0].add_lower_triangle(sums[partition]);
  return std::move(sums[0]);
}

/// The lower triangle of Z Zᵀ, for a `size` x `count` matrix Z that is never held whole:
/// `load_block(range, block)` writes those columns of Z to the start of `block`, and may be called
/// from several threads. Only the rows from `first_row` down are computed.
template <Precision Real, std::invocable<Range, PanelMatrix<Real>&> LoadBlock>
PanelMatrix<Real> compute_gram(Index size, Index count, const LoadBlock& load_block,
                               Index first_row = 0) {
  const Index block_width = choose_block_width<Real>(size);
  const Range rows{first_row / panel_height * panel_height, size};
  const auto sum = [&](Range range) {
    PanelMatrix<Real> block(size, std::min(block_width, range.size()));
    PanelMatrix<Real> total = PanelMatrix<Real>::zero(size, size);
    for (Index first = range.begin; first < range.end; first += block_width) {
      const Range columns{first, std::min(first + block_width, range.end)};
      load_block(columns, block);
      add_product(total, block, block, {rows, {0, size}, {0, columns.size()}, true});
    }
    return total;
  };
  return sum_in_parallel(count, 128 * block_width, estimate_gram_cost<Real>(pad_to_panel(size)),
                         sum);
}

}  // namespace regress::detail
