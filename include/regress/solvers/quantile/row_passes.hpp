#pragma once

// The passes of quantile regression over all the rows of a matrix A.

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "regress/data/row_blocks.hpp"
#include "regress/solvers/quantile/subproblem.hpp"

namespace regress::detail::quantile {

inline constexpr Index block_height = 256;

/// One value for each row of a block.
using BlockValues = std::array<double, block_height>;

/// values(i) = `get_value(i)` for each i, in parallel.
template <std::invocable<Index> GetValue>
void assign_values(Vector<double>& values, const GetValue& get_value) {
  const double cost = 16 * static_cast<double>(values.size());
  parallel_for_ranges(values.size(), cost, max_lanes, [&](Range range) {
    for (Index i = range.begin; i < range.end; ++i) values(i) = get_value(i);
  });
}

template <std::invocable<Index> GetValue>
Vector<double> generate_values(Index count, const GetValue& get_value) {
  auto values = allocate_large_matrix<Vector<double>>(count, 1);
  assign_values(values, get_value);
  return values;
}

inline Index choose_pass_partition_count(const RowBlocks& A) {
  return choose_partition_count(8 * static_cast<double>(A.row_count * (A.column_count + 4)));
}

/// Calls `visit(partition, rows, block)` on every block. Partitions run concurrently.
template <std::invocable<Index, Range, const PanelMatrix<double>&> Visit>
void for_each_loaded_block(const RowBlocks& A, const Visit& visit) {
  const Index partition_count = choose_pass_partition_count(A);
  parallel_for(partition_count, [&](Index partition) {
    const Range range = get_partition(A.row_count, partition, partition_count, block_height);
    auto block = PanelMatrix<double>::zero(std::min(block_height, A.row_count), A.column_count);
    for (Index first = range.begin; first < range.end; first += block_height) {
      const Range rows{first, std::min(first + block_height, range.end)};
      A.load_rows(rows, block);
      visit(partition, rows, block);
    }
  });
}

/// ‖aᵢ‖ for each row. A row of zeros gets a tiny positive value, so that it can be a divisor.
inline Vector<double> compute_row_norms(const RowBlocks& A) {
  auto norms = allocate_large_matrix<Vector<double>>(A.row_count, 1);
  for_each_loaded_block(A, [&](Index, Range rows, const PanelMatrix<double>& block) {
    BlockValues values;
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index i = 0; i < rows.size(); i += Lanes) {
        auto squares = broadcast<Lanes>(std::numeric_limits<double>::min());
        for (Index j = 0; j < block.cols(); ++j) {
          const auto x = Pack<Lanes>::load(block.get_address(i, j));
          accumulate_product(squares, x, x);
        }
        square_root(squares).store(&values[i]);
      }
    });
    std::copy_n(values.begin(), rows.size(), &norms(rows.begin));
  });
  return norms;
}

/// residuals = target - A β. The two vectors may be the same.
inline void compute_residuals(const RowBlocks& A, const Vector<double>& target,
                              const Vector<double>& coefficients, Vector<double>& residuals) {
  for_each_loaded_block(A, [&](Index, Range rows, const PanelMatrix<double>& block) {
    BlockValues values;
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index i = 0; i < rows.size(); i += Lanes) {
        Pack<Lanes> sum{};
        for (Index j = 0; j < block.cols(); ++j) {
          accumulate_product(sum, Pack<Lanes>::load(block.get_address(i, j)),
                             broadcast<Lanes>(coefficients.data()[j]));
        }
        sum.store(&values[i]);
      }
    });
    residuals.segment(rows.begin, rows.size()) =
        target.segment(rows.begin, rows.size()) - Vector<double>::Map(values.data(), rows.size());
  });
}

/// Copies the `selected` rows, which are ascending, to the top of `terms`. Returns Σ sᵢ aᵢ over the
/// other rows, where sᵢ is `get_score(i)`.
template <std::invocable<Index> GetScore>
Vector<double> split_rows(const RowBlocks& A, const std::vector<Index>& selected,
                          const GetScore& get_score, Matrix<double>& terms) {
  // The padding keeps the sums of different threads in different cache lines.
  Matrix<double> sums =
      Matrix<double>::Zero(A.column_count + max_lanes, choose_pass_partition_count(A));
  for_each_loaded_block(A, [&](Index partition, Range rows, const PanelMatrix<double>& block) {
    BlockValues scores{};
    for (Index i = 0; i < rows.size(); ++i) scores[i] = get_score(rows.begin + i);
    for (Index k = std::ranges::lower_bound(selected, rows.begin) - selected.begin();
         k < std::ssize(selected) && selected[k] < rows.end; ++k) {
      const Index i = selected[k] - rows.begin;
      scores[i] = 0;
      for (Index j = 0; j < block.cols(); ++j) terms(k, j) = block(i, j);
    }
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index j = 0; j < block.cols(); ++j) {
        std::array<Pack<Lanes>, panel_height / Lanes> partial_sums{};
        for (Index i = 0; i < rows.size(); i += panel_height) {
          REGRESS_UNROLL
          for (int k = 0; k < panel_height / Lanes; ++k) {
            accumulate_product(partial_sums[k],
                               Pack<Lanes>::load(block.get_address(i, j) + k * Lanes),
                               Pack<Lanes>::load(&scores[i + k * Lanes]));
          }
        }
        for (const Pack<Lanes>& sum : partial_sums) sums(j, partition) += sum.sum();
      }
    });
  });
  return sums.topRows(A.column_count).rowwise().sum();
}

/// The ascending indices of the `count` smallest `keys`, in one pass.
inline std::vector<Index> select_smallest(const Vector<double>& keys, Index count) {
  const Index size = keys.size();
  std::vector<Index> indices(std::min(size, count));
  std::iota(indices.begin(), indices.end(), Index{0});
  if (count >= size) return indices;
  std::vector<std::pair<double, Index>> candidates;
  double threshold = std::numeric_limits<double>::infinity();
  const auto keep_smallest = [&] {
    std::ranges::nth_element(candidates, candidates.begin() + count, {},
                             &std::pair<double, Index>::first);
    threshold = candidates[count].first;
    candidates.resize(count);
  };
  for (Index i = 0; i < size; ++i) {
    const double key = keys(i);
    if (!(key < threshold) && i > count) continue;
    candidates.emplace_back(key, i);
    if (std::ssize(candidates) == 2 * count) keep_smallest();
  }
  if (std::ssize(candidates) > count) keep_smallest();
  for (Index k = 0; k < count; ++k) indices[k] = candidates[k].second;
  std::ranges::sort(indices);
  return indices;
}

}  // namespace regress::detail::quantile
