#pragma once

// Ridge regression from its definition, in quadruple precision and with none of the library's code.

#include <cmath>
#include <utility>
#include <vector>

#include "support/oracle.hpp"

namespace regress::test {

class RidgeOracle {
 public:
  struct Solution {
    VectorXd coefficients;
    double intercept;
    double degrees_of_freedom;
    double gcv;
  };

  RidgeOracle(Problem problem, bool standardize, bool fit_intercept)
      : problem_(std::move(problem)),
        fit_intercept_(fit_intercept),
        feature_count_(problem_.X.cols()) {
    const Sums sums = compute_sums_without(-1);
    for (Index j = 0; j < feature_count_; ++j) {
      const Quad variance = sums.products[j][j] / sums.weight;
      const bool is_active = variance > sums.means[j] * sums.means[j] * Quad(2e-31);
      penalties_.push_back(!is_active ? 0 : standardize ? variance : 1);
    }
  }

  /// The factor of each coefficient in the penalty.
  [[nodiscard]] VectorXd get_penalty_multipliers() const {
    return VectorXd::NullaryExpr(
        feature_count_, [&](Index j) { return std::sqrt(static_cast<double>(penalties_[j])); });
  }

  [[nodiscard]] Solution solve_at(double lambda) const {
    const Sums sums = compute_sums_without(-1);
    const Table solved = solve(sums, lambda);
    Solution solution{VectorXd(feature_count_), 0, 0, 0};
    Quad intercept = sums.means[feature_count_];
    Quad degrees_of_freedom = 0;
    for (Index j = 0; j < feature_count_; ++j) {
      solution.coefficients(j) = static_cast<double>(solved[j][feature_count_]);
      intercept -= solved[j][feature_count_] * sums.means[j];
      degrees_of_freedom += solved[j][j];
    }
    Quad squares = 0;
    Quad rows = 0;
    for (Index i = 0; i < problem_.X.rows(); ++i) {
      if (problem_.weights(i) == 0) continue;
      squares += compute_weighted_square(i, sums, solved);
      rows += 1;
    }
    const Quad mean_complement = (rows - (fit_intercept_ ? 1 : 0) - degrees_of_freedom) / rows;
    solution.intercept = static_cast<double>(intercept);
    solution.degrees_of_freedom = static_cast<double>(degrees_of_freedom);
    solution.gcv = static_cast<double>(squares / sums.weight / mean_complement / mean_complement);
    return solution;
  }

  /// Σ w e² / Σ w, by a refit for each row.
  [[nodiscard]] double compute_leave_one_out(double lambda) const {
    Quad total = 0;
    for (Index i = 0; i < problem_.X.rows(); ++i) {
      const Sums sums = compute_sums_without(i);
      total += compute_weighted_square(i, sums, solve(sums, lambda));
    }
    return static_cast<double>(total) / problem_.weights.sum();
  }

 private:
  using Table = std::vector<std::vector<Quad>>;

  struct Sums {
    Quad weight;
    std::vector<Quad> means;
    Table products;
  };

  [[nodiscard]] Quad get_value(Index i, Index j) const {
    return j < feature_count_ ? problem_.X(i, j) : problem_.y(i);
  }

  [[nodiscard]] Sums compute_sums_without(Index omitted_row) const {
    const std::vector<Quad> zeros(feature_count_ + 1);
    Sums sums{0, zeros, Table(feature_count_, zeros)};
    std::vector<Index> rows;
    for (Index i = 0; i < problem_.X.rows(); ++i) {
      if (i != omitted_row && problem_.weights(i) > 0) rows.push_back(i);
    }
    for (const Index i : rows) sums.weight += problem_.weights(i);
    for (Index j = 0; fit_intercept_ && j <= feature_count_; ++j) {
      for (const Index i : rows) sums.means[j] += problem_.weights(i) * get_value(i, j);
      sums.means[j] /= sums.weight;
    }
    std::vector<Quad> z = zeros;
    for (const Index i : rows) {
      for (Index j = 0; j <= feature_count_; ++j) z[j] = get_value(i, j) - sums.means[j];
      for (Index j = 0; j < feature_count_; ++j) {
        const Quad weighted = problem_.weights(i) * z[j];
        for (Index k = 0; k <= feature_count_; ++k) sums.products[j][k] += weighted * z[k];
      }
    }
    return sums;
  }

  /// (G + λ D)⁻¹ [G c], by Gauss-Jordan elimination. A constant column is omitted.
  [[nodiscard]] Table solve(const Sums& sums, double lambda) const {
    Table system = sums.products;
    Table right_sides = sums.products;
    for (Index j = 0; j < feature_count_; ++j) system[j][j] += lambda * penalties_[j];
    for (Index j = 0; j < feature_count_; ++j) {
      const Quad reciprocal = penalties_[j] == 0 ? 0 : 1 / system[j][j];
      for (Quad& entry : system[j]) entry *= reciprocal;
      for (Quad& entry : right_sides[j]) entry *= reciprocal;
      for (Index i = 0; i < feature_count_; ++i) {
        if (i == j) continue;
        const Quad multiplier = system[i][j];
        for (Index k = j; k < feature_count_; ++k) system[i][k] -= multiplier * system[j][k];
        for (Index k = 0; k <= feature_count_; ++k)
          right_sides[i][k] -= multiplier * right_sides[j][k];
      }
    }
    return right_sides;
  }

  [[nodiscard]] Quad compute_weighted_square(Index i, const Sums& sums, const Table& solved) const {
    Quad residual = get_value(i, feature_count_) - sums.means[feature_count_];
    for (Index j = 0; j < feature_count_; ++j)
      residual -= solved[j][feature_count_] * (get_value(i, j) - sums.means[j]);
    return problem_.weights(i) * residual * residual;
  }

  Problem problem_;
  bool fit_intercept_;
  Index feature_count_;
  std::vector<Quad> penalties_;
};

}  // namespace regress::test
