#pragma once

#include <functional>

#include "regress/data/errors.hpp"

namespace regress {

/// Called during a long computation, on the calling thread, with the fraction done, from 0 to 1.
/// Returning false cancels it, which throws `Cancelled` and leaves the model unchanged.
using Progress = std::function<bool(double fraction_done)>;

namespace detail {

inline void report_progress(const Progress& progress, double fraction_done) {
  if (progress && !progress(fraction_done))
    throw_error<Cancelled>("the progress callback returned false: the computation was cancelled");
}

}  // namespace detail
}  // namespace regress
