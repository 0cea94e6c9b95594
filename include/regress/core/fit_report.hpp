#pragma once

#include <string>

#include "regress/kernels/platform.hpp"

namespace regress {

/// How a model was fitted. `get_report()` returns it on every estimator.
struct FitReport {
  std::string solver = {};  ///< The method that ran. Each estimator's manual page lists its values.
  Index iteration_count = 0;  ///< Zero for a direct method.
  bool converged = true;      ///< Whether the solver met its stopping criterion.

  friend bool operator==(const FitReport&, const FitReport&) = default;
};

}  // namespace regress
