#pragma once

#include <utility>

#include "regress/core/path.hpp"

namespace regress {

/// A `Path` over ridge penalties, with the effective degrees of freedom at each.
template <FloatOrDouble Scalar = double>
class RidgePath : public Path<Scalar> {
 public:
  RidgePath() = default;
  RidgePath(Path<Scalar> path, Vector<double> degrees_of_freedom)
      : Path<Scalar>(std::move(path)), degrees_of_freedom_(std::move(degrees_of_freedom)) {}

  /// The trace of the hat matrix at each lambda. The intercept is not counted.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Vector<double>> degrees_of_freedom(this Self&& self) {
    return self.degrees_of_freedom_;
  }

 private:
  Vector<double> degrees_of_freedom_;
};

}  // namespace regress
