#pragma once

#include <cstdint>

namespace regress {

/// The weight of a row at u bandwidths from the query.
enum class Kernel : std::uint8_t {
  gaussian,     ///< exp(-u^2 / 2)
  tricube,      ///< (1 - u^3)^3 for u < 1
  epanechnikov  ///< 1 - u^2 for u < 1
};

}  // namespace regress
