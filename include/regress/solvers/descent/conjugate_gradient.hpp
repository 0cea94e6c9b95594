#pragma once

// Conjugate gradients for least squares (Hestenes and Stiefel). The number of steps depends on the
// number of eigenvalue clusters, and not on the condition number alone.

#include "regress/kernels/vector_operations.hpp"
#include "regress/solvers/descent/quadratic.hpp"

namespace regress::detail {

/// The iterate for a primal `Quadratic`, from zero.
///
/// The residual A b - t is updated by recurrence. A recomputed one has new rounding errors, whose
/// gradient along the large eigenvalues would exceed the true gradient along the small ones.
class ConjugateGradientIterate {
 public:
  explicit ConjugateGradientIterate(const Quadratic& quadratic)
      : quadratic_(quadratic),
        point_(Vector<double>::Zero(quadratic.equations.rows())),
        direction_(point_),
        residual_(-quadratic.targets) {}

  [[nodiscard]] const Vector<double>& get_point() const { return point_; }

  /// `excess_loss` is ‖A b - t‖² at the current point. The method restarts if the recurrence has
  /// drifted to half of that norm.
  void take_step(double excess_loss) {
    if (4 * residual_.squaredNorm() <= excess_loss) {
      residual_ = multiply(point_) - quadratic_.targets;
      previous_squares_ = 0;
    }
    const Vector<double> negative_gradient = compute_negative_gradient();
    const double squares = negative_gradient.squaredNorm();
    const double momentum = previous_squares_ > 0 ? squares / previous_squares_ : 0;
    previous_squares_ = squares;
    direction_ = negative_gradient + momentum * direction_;
    const Vector<double> residual_change = multiply(direction_);
    const double curvature = residual_change.squaredNorm();
    const double step_length = curvature > 0 ? squares / curvature : 0;
    point_ += step_length * direction_;
    residual_ += step_length * residual_change;
  }

 private:
  /// A x.
  [[nodiscard]] Vector<double> multiply(const Vector<double>& x) const {
    Vector<double> result(residual_.size());
    for (Index k = 0; k < result.size(); ++k) {
      const Index first = quadratic_.first_entries[k];
      result(k) = dot_product(&quadratic_.equations(first, k), &x(first), x.size() - first);
    }
    return result;
  }

  /// -Aᵀ (A b - t).
  [[nodiscard]] Vector<double> compute_negative_gradient() const {
    Vector<double> result = Vector<double>::Zero(point_.size());
    for (Index k = 0; k < residual_.size(); ++k) {
      const Index first = quadratic_.first_entries[k];
      subtract_multiple(&result(first), residual_(k), &quadratic_.equations(first, k),
                        result.size() - first);
    }
    return result;
  }

  const Quadratic& quadratic_;
  Vector<double> point_;
  Vector<double> direction_;
  Vector<double> residual_;
  double previous_squares_ = 0;  // Of the gradient, or 0 after a restart.
};

}  // namespace regress::detail
