#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "regress/kernels/platform.hpp"

namespace regress::detail {

/// The SplitMix64 generator. The standard distributions and `std::shuffle` differ between
/// libraries; these draws are the same everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next_bits() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31U);
  }

  /// Uniform on [0, 1).
  double next_uniform() { return static_cast<double>(next_bits() >> 11U) * 0x1p-53; }

  /// Uniform on 0 ... bound - 1.
  Index next_index(Index bound) {
    return static_cast<Index>(next_uniform() * static_cast<double>(bound));
  }

  /// 0 ... count - 1 in a random order.
  std::vector<Index> make_permutation(Index count) {
    std::vector<Index> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), Index{0});
    for (Index last = count - 1; last > 0; --last) {
      std::iter_swap(order.begin() + last, order.begin() + next_index(last + 1));
    }
    return order;
  }

 private:
  std::uint64_t state_;
};

}  // namespace regress::detail
