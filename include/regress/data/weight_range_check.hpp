#pragma once

// The part of the weight policy (see weight_policy.hpp) that applies to penalized and iterative
// solvers. Rows of very low weight do not affect them, unless the fit must choose among columns
// that only those rows distinguish.

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "regress/data/standardization.hpp"
#include "regress/data/weight_policy.hpp"

namespace regress::detail {

/// Throws if a feature appears constant only because the rows in which it varies have a negligible
/// weight. `rows` is null for a fit from a summary.
template <FloatOrDouble Scalar>
void check_constant_columns(const Standardization<Scalar>& units,
                            const Observations<Scalar>* rows) {
  const ColumnStatistics<DoubleDouble>& columns = units.get_columns();
  if (!is_graded<Scalar>(columns.weights)) return;
  std::optional<Standardization<Scalar>> unweighted;
  for (Index j = 0; j < units.feature_count(); ++j) {
    if (!units.is_constant(j)) continue;
    if (rows != nullptr && !unweighted) {
      const Vector<Scalar> indicators = make_indicator_weights(*rows);
      unweighted.emplace(
          compute_column_statistics<Scalar>({rows->X, rows->y, make_view(indicators)}),
          units.has_intercept());
    }
    if (unweighted ? !unweighted->is_constant(j)
                   : may_mask_low_weight_rows<Scalar>(columns, j, columns.squares(j).high)) {
      throw_weight_range_error(columns.weights, ", and column ", j,
                               " varies only in rows of negligible weight: narrow the range of the "
                               "weights");
    }
  }
}

/// Finds whether the choices of a solver depend on rows whose weight is below its resolution.
template <FloatOrDouble Scalar>
class WeightRangeCheck {
 public:
  /// Throws if y varies only in the rows of negligible weight, and a column appears constant.
  WeightRangeCheck(const Observations<Scalar>& rows, const Standardization<Scalar>& units)
      : WeightRangeCheck(units) {
    rows_ = rows;
    if (has_negligible_rows_ && units.get_factors().minCoeff() == 0 &&
        is_target_variation_negligible()) {
      throw_unresolved();
    }
  }

  /// A summary has no rows to revisit, so it is checked once for all the columns. Throws if a
  /// column that appears constant may not be.
  WeightRangeCheck(const CenteredGram<DoubleDouble>& gram, const Standardization<Scalar>& units)
      : WeightRangeCheck(units) {
    if (!has_negligible_rows_) return;
    const auto factorization = factorize_gram(gram, fit_intercept_, epsilon<Scalar>);
    double min_fraction = requires_observations<Scalar>(factorization) ? 0 : 1;
    for (Index j = 0; j < feature_count_; ++j) {
      const double fraction = get_pivot_fraction(factorization, j);
      if (fraction > 0) min_fraction = std::min(min_fraction, fraction);
    }
    min_pivot_fraction_ = min_fraction;
    if (min_fraction == 0 && units.get_factors().minCoeff() == 0) throw_unresolved();
  }

  [[nodiscard]] bool has_negligible_rows() const { return has_negligible_rows_; }

  /// Whether the weights push a pivot of least squares on all the columns below `resolution`.
  [[nodiscard]] bool has_unresolved_columns(double resolution = iterative_resolution) {
    if (!has_negligible_rows_) return false;
    if (!min_pivot_fraction_) {
      // This many columns interpolate the rows, so the smallest weight sets the smallest pivot.
      min_pivot_fraction_ = feature_count_ >= 2 * weights_.row_count
                                ? weights_.min_weight / total_weight_
                                : compute_min_pivot_fraction(rows_);
    }
    return *min_pivot_fraction_ < resolution;
  }

  /// Throws if only rows of negligible weight distinguish the `tied` columns from each other and
  /// from the `selected` ones. Duplicate columns pass, since no weight breaks a tie between them.
  void check_tie_resolvable(const std::vector<Index>& tied, std::vector<Index> selected = {},
                            double resolution = iterative_resolution) {
    if (!has_unresolved_columns(resolution) || !checked_ties_.insert(tied).second) return;
    selected.insert(selected.end(), tied.begin(), tied.end());
    const Index count = std::ssize(selected);
    if (rows_.row_count() == 0 || count == feature_count_ || count >= 2 * weights_.row_count) {
      throw_unresolved();
    }
    Matrix<Scalar> X(rows_.row_count(), count);
    for (Index k = 0; k < count; ++k) X.col(k) = rows_.X.as_eigen().col(selected[k]);
    if (compute_min_pivot_fraction({make_view(X), rows_.y, rows_.weights}) < resolution) {
      throw_unresolved();
    }
  }

 private:
  explicit WeightRangeCheck(const Standardization<Scalar>& units)
      : weights_(units.get_columns().weights),
        total_weight_(units.get_columns().total_weight.high / units.get_columns().weight_scale),
        feature_count_(units.feature_count()),
        fit_intercept_(units.has_intercept()),
        has_negligible_rows_(is_negligible(weights_.min_weight) ||
                             weights_.get_ratio() < max_rejected_weight_ratio<Scalar>) {}

  [[nodiscard]] bool is_negligible(double weight) const {
    return weight < iterative_resolution * total_weight_;
  }

  /// The smallest pivot fraction among the columns whose pivot the weights make small.
  [[nodiscard]] double compute_min_pivot_fraction(const Observations<Scalar>& rows) const {
    const auto weighted = factorize_gram(compute_extended_gram(rows, check_weights(rows)),
                                         fit_intercept_, epsilon<Scalar>);
    const auto unweighted = factorize_unweighted(rows, fit_intercept_);
    double min_fraction = 1;
    for (Index j = 0; j < rows.feature_count(); ++j) {
      const double fraction = get_pivot_fraction(weighted, j);
      if (weight_attribution_factor * fraction < get_pivot_fraction(unweighted, j)) {
        min_fraction = std::min(min_fraction, fraction);
      }
    }
    return min_fraction;
  }

  /// Whether y varies, but only in the rows of negligible weight.
  [[nodiscard]] bool is_target_variation_negligible() const {
    std::optional<double> constant;
    if (!fit_intercept_) constant = 0;
    for (Index i = 0; i < rows_.row_count(); ++i) {
      if (is_negligible(rows_.get_weight(i)) || rows_.get_weight(i) == 0) continue;
      if (constant && *constant != rows_.y(i)) return false;
      constant = rows_.y(i);
    }
    for (Index i = 0; i < rows_.row_count(); ++i) {
      if (rows_.get_weight(i) > 0 && constant != rows_.y(i)) return true;
    }
    return false;
  }

  [[noreturn]] void throw_unresolved() const {
    throw_weight_range_error(weights_,
                             ", and the fit depends on rows of negligible weight: narrow the range "
                             "of the weights");
  }

  Observations<Scalar> rows_ = {};  // Empty for a summary.
  WeightRange weights_;
  double total_weight_;
  Index feature_count_;
  bool fit_intercept_;
  bool has_negligible_rows_;
  std::optional<double> min_pivot_fraction_;  // Of all the columns.
  std::set<std::vector<Index>> checked_ties_;
};

}  // namespace regress::detail
