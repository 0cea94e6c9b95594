#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "regress/kernels/memory.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail {

struct IndexedKey {
  double key;
  Index index;
};

/// Sorts by key, in linear time for keys of a smooth density. A bucket that is still large after
/// `max_depth` levels of recursion goes to `std::sort`.
inline void bucket_sort(std::span<IndexedKey> items, int max_depth = 4) {
  constexpr std::size_t small_bucket_size = 24;
  constexpr std::size_t max_bucket_count = 1U << 16U;
  const auto is_less = [](const IndexedKey& a, const IndexedKey& b) { return a.key < b.key; };
  if (std::is_sorted(items.begin(), items.end(), is_less)) return;

  double min_key = items[0].key;
  double max_key = min_key;
  for (const IndexedKey& item : items) {
    min_key = std::min(min_key, item.key);
    max_key = std::max(max_key, item.key);
  }
  const std::size_t bucket_count = std::min(2 * items.size(), max_bucket_count);
  const double density = static_cast<double>(bucket_count - 1) / (max_key - min_key);
  if (items.size() <= small_bucket_size || max_depth == 0 || !std::isnormal(density)) {
    std::sort(items.begin(), items.end(), is_less);
    return;
  }

  const auto get_bucket = [&](const IndexedKey& item) {
    return static_cast<Index>((item.key - min_key) * density);
  };
  std::vector<std::size_t> offsets(bucket_count + 1);
  for (const IndexedKey& item : items) ++offsets[get_bucket(item) + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (const IndexedKey& item : UninitializedVector<IndexedKey>(items.begin(), items.end())) {
    items[offsets[get_bucket(item)]++] = item;
  }

  std::size_t begin = 0;
  for (const std::size_t end : offsets) {
    if (end - begin > small_bucket_size) {
      bucket_sort(items.subspan(begin, end - begin), max_depth - 1);
    }
    begin = end;
  }
  // Each item is within `small_bucket_size` of its final index, so insertion sort is linear.
  for (std::size_t i = 1; i < items.size(); ++i) {
    const IndexedKey item = items[i];
    std::size_t j = i;
    for (; j > 0 && is_less(item, items[j - 1]); --j) items[j] = items[j - 1];
    items[j] = item;
  }
}

/// The first pass of a parallel sort of `get_key(i)` for i in [0, `count`). Threads call
/// `store(i, key, destination)` to scatter the keys into ascending, cache-sized buckets, and then
/// `sort_bucket(destinations)` on each. Equal keys share a bucket. `get_key` is called twice for
/// each i, and must return the same value.
template <std::invocable<Index> GetKey, std::invocable<Index, double, Index> Store,
          std::invocable<Range> SortBucket>
void partition_into_buckets(Index count, const GetKey& get_key, const Store& store,
                            const SortBucket& sort_bucket) {
  // The buckets divide the central keys evenly. The first and the last also hold the tails.
  const Index bucket_count = std::clamp<Index>(count / 2048, 1, 1024);
  std::vector<double> sampled_keys(bucket_count);
  for (Index k = 0; k < bucket_count && count > 0; ++k) {
    sampled_keys[k] = get_key(k * count / bucket_count);
  }
  std::ranges::sort(sampled_keys);
  const double lower = sampled_keys[bucket_count / 32];
  const double upper = sampled_keys[bucket_count - 1 - bucket_count / 32];
  const double density = static_cast<double>(bucket_count - 1) / (upper - lower);
  const auto get_bucket = [=, has_range = std::isnormal(density)](double key) {
    return has_range ? static_cast<Index>((std::clamp(key, lower, upper) - lower) * density) : 0;
  };

  const Index part_count = choose_partition_count(50 * static_cast<double>(count));
  std::vector<Index> offsets(part_count * bucket_count);  // One row of buckets for each part.
  const auto scatter = [&](const auto& visit) {
    parallel_for(part_count, [&](Index part) {
      const Range range = get_partition(count, part, part_count);
      for (Index i = range.begin; i < range.end; ++i) {
        const double key = get_key(i);
        visit(i, key, offsets[part * bucket_count + get_bucket(key)]++);
      }
    });
  };
  scatter([](Index, double, Index) {});
  std::vector<Index> starts(bucket_count + 1);
  for (Index bucket = 0, total = 0; bucket < bucket_count; starts[++bucket] = total) {
    for (Index part = 0; part < part_count; ++part) {
      total += std::exchange(offsets[part * bucket_count + bucket], total);
    }
  }
  scatter(store);

  const Index task_count = part_count == 1 ? 1 : 4 * part_count;
  parallel_for(task_count, [&](Index task) {
    const Range range = get_partition(bucket_count, task, task_count);
    for (Index k = range.begin; k < range.end; ++k) sort_bucket(Range{starts[k], starts[k + 1]});
  });
}

/// The pairs (`get_key(i)`, i) for i in [0, `count`), sorted by key.
template <std::invocable<Index> GetKey>
UninitializedVector<IndexedKey> sort_indices_by_key(Index count, const GetKey& get_key) {
  UninitializedVector<IndexedKey> items(count);
  partition_into_buckets(
      count, get_key,
      [&](Index i, double key, Index destination) { items[destination] = {key, i}; },
      [&](Range bucket) { bucket_sort(std::span(items).subspan(bucket.begin, bucket.size())); });
  return items;
}

}  // namespace regress::detail
