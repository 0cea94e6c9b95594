#pragma once

// Allocators for large uninitialized arrays and for cache-aligned arrays.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <vector>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include "regress/kernels/simd.hpp"

namespace regress::detail {

/// The page fault of a 4 KiB page costs several times as much as filling it, so a large allocation
/// requests huge pages.
template <class T>
void advise_huge_pages([[maybe_unused]] T* block, [[maybe_unused]] std::size_t count) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t huge_page_size = std::size_t{1} << 21U;
  const std::size_t bytes = count * sizeof(T);
  if (bytes < 2 * huge_page_size) return;
  const std::size_t alignment_offset = -reinterpret_cast<std::uintptr_t>(block) % huge_page_size;
  madvise(reinterpret_cast<char*>(block) + alignment_offset,
          (bytes - alignment_offset) / huge_page_size * huge_page_size, MADV_HUGEPAGE);
#endif
}

/// An uninitialized Eigen matrix or vector.
template <class Result>
Result allocate_large_matrix(Index rows, Index cols) {
  Result result(rows, cols);
  advise_huge_pages(result.data(), result.size());
  return result;
}

/// Default-initializes elements, so that the threads that fill them take the page faults.
template <class T>
struct UninitializedAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard sets this name.

  UninitializedAllocator() = default;
  template <class Other>
  explicit UninitializedAllocator(const UninitializedAllocator<Other>&) {}
  bool operator==(const UninitializedAllocator&) const = default;

  T* allocate(std::size_t count) {
    T* block = std::allocator<T>().allocate(count);
    advise_huge_pages(block, count);
    return block;
  }
  void deallocate(T* block, std::size_t count) { std::allocator<T>().deallocate(block, count); }
  void construct(T* pointer) { ::new (static_cast<void*>(pointer)) T; }
};

template <class T>
using UninitializedVector = std::vector<T, UninitializedAllocator<T>>;

/// Aligns each allocation to a cache line, so that no vector load spans two.
template <class T>
struct CacheAlignedAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard sets this name.
  static constexpr std::align_val_t alignment{max_lanes * sizeof(double)};

  CacheAlignedAllocator() = default;
  template <class Other>
  explicit CacheAlignedAllocator(const CacheAlignedAllocator<Other>&) {}
  bool operator==(const CacheAlignedAllocator&) const = default;

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), alignment));
  }
  void deallocate(T* block, std::size_t /*count*/) { ::operator delete(block, alignment); }
};

using AlignedVector = std::vector<double, CacheAlignedAllocator<double>>;

}  // namespace regress::detail
