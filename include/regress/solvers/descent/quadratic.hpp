#pragma once

// The squared loss of a linear model, in a form whose size depends only on the shorter side of X.

#include <algorithm>
#include <cmath>
#include <vector>

#include "regress/data/standardization.hpp"
#include "regress/linalg/tridiagonalize.hpp"

namespace regress::detail {

/// The units in which steps are taken: feature j, centered and scaled, times `factors(j)`. Without
/// standardization all columns share one divisor, which keeps their squares in range and leaves the
/// iterates unchanged.
struct StepUnits {
  Vector<double> factors;
  bool is_standardized;
  double common_divisor = 1;

  /// `deviations` are in scaled units, and zero for a feature that takes no steps.
  StepUnits(const Vector<double>& deviations, const Vector<double>& scales, bool standardize)
      : factors(Vector<double>::Zero(deviations.size())), is_standardized(standardize) {
    if (!standardize && !deviations.isZero(0)) {
      common_divisor = deviations.cwiseQuotient(scales.head(factors.size())).maxCoeff();
    }
    for (Index j = 0; j < factors.size(); ++j) {
      if (deviations(j) == 0) continue;
      factors(j) = 1 / (standardize ? deviations(j) : scales(j) * common_divisor);
    }
  }

  /// Convert a learning rate between the units of the options and those of the steps.
  [[nodiscard]] double to_step_rate(double rate) const {
    return rate * common_divisor * common_divisor;
  }
  [[nodiscard]] double to_learning_rate(double rate) const {
    return rate / common_divisor / common_divisor;
  }
};

/// The standard deviation of each feature in scaled units, or zero if the feature is constant to
/// within its rounding error.
template <FloatOrDouble Scalar>
Vector<double> compute_feature_deviations(const ColumnStatistics<DoubleDouble>& columns) {
  const Standardization<Scalar> standardization(columns, true);
  Vector<double> deviations(columns.feature_count);
  for (Index j = 0; j < deviations.size(); ++j) {
    deviations(j) = standardization.is_constant(j) ? 0 : columns.get_standard_deviation(j);
  }
  return deviations;
}

/// Converts a loss from the scaled units of y to those of the data.
inline double unscale_loss(const ColumnStatistics<DoubleDouble>& columns, double loss) {
  return loss / columns.scales(columns.feature_count) / columns.scales(columns.feature_count);
}

struct QuadraticValue {
  Vector<double> gradient;
  double excess_loss = 0;   ///< ‖A b - t‖².
  double squared_norm = 0;  ///< ‖b‖².
};

/// Σ w r² / Σ w = min_loss + ‖A b - t‖², where A b = t has a solution and b is in step units.
///
/// In the primal form A is upper triangular. In the dual form A is the standardized design and is
/// not stored: descent from zero keeps b = Aᵀ a, so its iterate is a, and it needs only A Aᵀ.
struct Quadratic {
  ColumnStatistics<DoubleDouble> columns;
  StepUnits units;
  bool is_dual = false;
  /// Column k is row k of A, or of A Aᵀ in the dual form, padded with zeros to whole panels.
  Matrix<double> equations = {};
  std::vector<Index> first_entries = {};  ///< Column k is zero before this panel-aligned index.
  Vector<double> targets = {};
  double min_loss = 0;
  /// The extreme non-zero eigenvalues of Aᵀ A. The smallest is a lower bound, and may be zero.
  double min_eigenvalue = 1;
  double max_eigenvalue = 1;

  /// `reduced` has the non-zero eigenvalues of Aᵀ A, of which there are `rank`.
  void set_eigenvalues(const Tridiagonal& reduced, Index rank) {
    min_eigenvalue = max_eigenvalue = 1;
    if (rank == 0) return;
    const double largest = reduced.compute_eigenvalue(reduced.size() - 1);
    if (largest > 0) max_eigenvalue = largest;
    // The reduction to tridiagonal form perturbs each eigenvalue by a few ε of the largest.
    min_eigenvalue = std::max(0.0, reduced.compute_eigenvalue(reduced.size() - rank) -
                                       8 * epsilon<double> * max_eigenvalue);
  }

  /// Evaluates at `point`, which has the padded size, in one pass over `equations`.
  void evaluate(const Vector<double>& point, QuadraticValue& value) const {
    const Index size = equations.rows();
    value.gradient.setZero(size);
    value.excess_loss = 0;
    value.squared_norm = is_dual ? 0 : point.squaredNorm();
    const double* x = point.data();
    double* gradient = value.gradient.data();
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Number = Pack<Lanes>;
      for (Index k = 0; k < equations.cols(); ++k) {
        const double* row = equations.data() + k * size;
        Number sum{};
        for (Index j = first_entries[k]; j < size; j += Lanes) {
          accumulate_product(sum, Number::load(row + j), Number::load(x + j));
        }
        const double residual = sum.sum() - targets.data()[k];
        value.excess_loss += residual * residual;
        if (is_dual) {
          gradient[k] = 2 * residual;
          value.squared_norm += x[k] * sum.sum();
          continue;
        }
        const Number factor = Number::broadcast(2 * residual);
        for (Index j = first_entries[k]; j < size; j += Lanes) {
          multiply_add(factor, Number::load(row + j), Number::load(gradient + j))
              .store(gradient + j);
        }
      }
    });
  }
};

}  // namespace regress::detail
