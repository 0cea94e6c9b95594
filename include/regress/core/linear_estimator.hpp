#pragma once

#include <vector>

#include "regress/core/estimator.hpp"
#include "regress/core/linear_fit.hpp"

namespace regress::detail {

template <class Fit>
concept AliasingFit = requires(const Fit& fit) { fit.aliased; };

/// An estimator whose `Fit` has `coefficients` and an `intercept`, as a `LinearFit` has.
template <FloatOrDouble Scalar, class Options, class Fit>
class LinearEstimator : public Estimator<Scalar, Options, Fit> {
 public:
  /// One for each column of X, in the units of the data.
  template <class Self>
  [[nodiscard]] MemberResult<Self, Vector<Scalar>> coefficients(this Self&& self) {
    return self.LinearEstimator::get_fit().coefficients;
  }

  /// Zero if `fit_intercept` is false.
  [[nodiscard]] Scalar intercept() const { return this->get_fit().intercept; }

  /// The indices of the aliased columns, in order, for an estimator that aliases columns.
  template <class Self>
    requires AliasingFit<Fit>
  [[nodiscard]] MemberResult<Self, std::vector<Index>> aliased(this Self&& self) {
    return self.LinearEstimator::get_fit().aliased;
  }

  /// The number of columns that are not aliased. The intercept is not counted.
  [[nodiscard]] Index rank() const
    requires AliasingFit<Fit>
  {
    return this->features() - std::ssize(this->get_fit().aliased);
  }

 protected:
  using Estimator<Scalar, Options, Fit>::Estimator;
};

}  // namespace regress::detail
