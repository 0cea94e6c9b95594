#pragma once

// The elastic net in standardized units: minimize ½‖y - Zβ‖² + Σ l1ⱼ|βⱼ| + ½ Σ l2ⱼβⱼ², where y and
// each column of Z have norm 1. That is the objective of `Lasso` divided by the variance of y.

#include <algorithm>
#include <cmath>

#include "regress/data/standardization.hpp"

namespace regress::detail {

/// Maps a lambda in the units of the data to l1ⱼ and l2ⱼ.
class ElasticNetPenalty {
 public:
  /// The penalty acts on standardized columns if `standardize`, else on the raw ones.
  template <FloatOrDouble Scalar>
  ElasticNetPenalty(const Standardization<Scalar>& standardization, double l1_ratio, bool positive,
                    bool standardize)
      : l1_ratio_(l1_ratio),
        is_non_negative_(positive),
        target_deviation_(standardization.get_standard_deviation(standardization.feature_count())),
        factors_(Vector<double>::Ones(standardization.feature_count())) {
    for (Index j = 0; j < factors_.size() && !standardize; ++j) {
      if (standardization.is_constant(j)) continue;
      factors_(j) = 1 / standardization.get_standard_deviation(j);
    }
  }

  [[nodiscard]] double get_l1(Index column, double lambda) const {
    return clamp_penalty(lambda * l1_ratio_ / target_deviation_ * factors_(column));
  }
  [[nodiscard]] double get_l2(Index column, double lambda) const {
    return clamp_penalty(lambda * (1 - l1_ratio_) * factors_(column) * factors_(column));
  }
  [[nodiscard]] bool has_l2() const { return l1_ratio_ < 1; }
  [[nodiscard]] bool is_non_negative() const { return is_non_negative_; }

  /// max(l1ⱼ, l2ⱼ) for each column.
  [[nodiscard]] Vector<double> compute_strengths(double lambda) const {
    return Vector<double>::NullaryExpr(
        factors_.size(), [&](Index j) { return std::max(get_l1(j, lambda), get_l2(j, lambda)); });
  }

  /// The rate at which the loss falls along the best feasible direction of a zero coefficient,
  /// given its column's correlation with the residuals. It leaves zero if that exceeds l1ⱼ.
  [[nodiscard]] double get_descent_rate(double correlation) const {
    return is_non_negative_ ? correlation : std::abs(correlation);
  }

  /// The lambda below which a column with this correlation enters the support. A pure ℓ₂ penalty
  /// has none, so `l1_ratio` counts as at least 0.001, as in glmnet.
  [[nodiscard]] double get_entry_lambda(Index column, double correlation) const {
    return get_descent_rate(correlation) / factors_(column) *
           (target_deviation_ / std::max(l1_ratio_, 1e-3));
  }

  /// The smallest lambda at which every coefficient is zero, given Zᵀy.
  [[nodiscard]] double compute_max_lambda(const Vector<double>& correlations) const {
    double max_lambda = 0;
    for (Index j = 0; j < factors_.size(); ++j) {
      max_lambda = std::max(max_lambda, get_entry_lambda(j, correlations(j)));
    }
    return max_lambda;
  }

 private:
  /// Keeps a penalty finite, so that its product with a zero coefficient is zero.
  static double clamp_penalty(double penalty) { return penalty < 1e300 ? penalty : 1e300; }

  double l1_ratio_;
  bool is_non_negative_;
  double target_deviation_;
  Vector<double> factors_;
};

}  // namespace regress::detail
