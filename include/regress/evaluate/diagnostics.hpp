#pragma once

// The influence of each row on a least-squares fit, and the collinearity of its columns.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "regress/evaluate/inference/row_blocks.hpp"

namespace regress {

/// The vectors have one entry for each row, which is 0 for a row of weight zero.
struct Diagnostics {
  Vector<double> leverage;
  Vector<double> standardized_residuals;  ///< √w r / σ √(1 - h), as R's `rstandard`.
  Vector<double> studentized_residuals;   ///< The same with σ from the other rows, as `rstudent`.
  Vector<double> cooks_distance;
  /// The rows of leverage 1. Their residuals are 0 for any y, so the last three vectors are NaN.
  std::vector<Index> pinned_rows;
  double durbin_watson = 0;  ///< Of √w r, in the order of the rows.
};

namespace detail {

/// One entry for each training row, in scaled units.
struct RowInfluence {
  Vector<double> leverages;
  Vector<double> complements;  ///< 1 - h.
  Vector<double> residuals;    ///< √w r.
};

/// Where hᵢ is near 1, both 1 - hᵢ and rᵢ lose digits to cancellation. The hat matrix H satisfies
/// H² = H and H r = 0, so with sums over j ≠ i, 1 - hᵢ = Σ hᵢⱼ² / hᵢ and rᵢ = -Σ hᵢⱼ rⱼ / hᵢ.
template <FloatOrDouble Scalar>
void refine_high_leverage_rows(RowInfluence& influence, const OrthonormalFit<Scalar>& fit,
                               const Observations<Scalar>& rows) {
  std::vector<Index> selected;
  for (Index row = 0; row < rows.row_count(); ++row) {
    if (influence.complements(row) * max_deletion_cancellation < 1) selected.push_back(row);
  }
  if (selected.empty()) return;
  const Range all{0, std::ssize(selected)};
  auto coordinates = PanelMatrix<double>::zero(all.size(), fit.get_rank());
  for (Index k = 0; k < all.size(); ++k) {
    const Index row = selected[k];
    for_each_block(fit, rows, {row, row + 1}, [&](const OrthonormalBlock& block) {
      for (Index j = 0; j < fit.get_rank(); ++j) coordinates.set(k, j, block.coordinates(j, 0));
    });
    influence.complements(row) = influence.residuals(row) = 0;
  }
  for_each_block(fit, rows, {0, rows.row_count()}, [&](const OrthonormalBlock& block) {
    auto hat = PanelMatrix<double>::zero(all.size(), block.range.size());
    add_product<RightOperand::plain>(hat, coordinates, block.coordinates,
                                     {all, {0, hat.cols()}, {0, fit.get_rank()}});
    for (Index k = 0; k < all.size(); ++k) {
      const Index row = selected[k];
      for (Index i = 0; i < hat.cols(); ++i) {
        if (block.range.begin + i == row) continue;
        const double ratio = hat(k, i) / influence.leverages(row);
        influence.complements(row) += ratio * hat(k, i);
        influence.residuals(row) -= ratio * block.residuals[i];
      }
    }
  });
}

template <FloatOrDouble Scalar>
RowInfluence compute_row_influence(const OrthonormalFit<Scalar>& fit,
                                   const Observations<Scalar>& rows) {
  const Index n = rows.row_count();
  RowInfluence influence{Vector<double>(n), Vector<double>(n), Vector<double>(n)};
  const auto store_block = [&](Index /*partition*/, const OrthonormalBlock& block) {
    for (Index i = 0; i < block.range.size(); ++i) {
      influence.leverages(block.range.begin + i) = block.leverages[i];
      influence.complements(block.range.begin + i) = 1 - block.leverages[i];
      influence.residuals(block.range.begin + i) = block.residuals[i];
    }
  };
  for_each_training_block(fit, rows, choose_block_partition_count(fit, rows), store_block);
  refine_high_leverage_rows(influence, fit, rows);
  return influence;
}
REGRESS_PRECOMPILE_FUNCTION(compute_row_influence);

/// σ of a new fit that excludes one row, in the data's units.
template <LeastSquares Model, class Scalar>
double compute_deleted_residual_sd(const Model& model, const Observations<Scalar>& rows,
                                   Index deleted_row) {
  Vector<Scalar> weights = Vector<Scalar>::Ones(rows.row_count());
  if (rows.is_weighted()) weights = rows.weights.as_eigen();
  weights(deleted_row) = 0;
  const Model refit = Model(model.options()).fit(rows.X.as_eigen(), rows.y.as_eigen(), weights);
  return make_orthonormal_fit(refit).get_residual_sd();
}

template <LeastSquares Model, class Scalar>
Diagnostics compute_diagnostics(const Model& model, const Observations<Scalar>& rows) {
  const OrthonormalFit<Scalar> fit = make_orthonormal_fit(model);
  if (fit.get_residual_df() < 2) {
    throw_error("the fit has ", fit.get_residual_df(),
                " residual degrees of freedom: diagnostics need two");
  }
  RowInfluence influence = compute_row_influence(fit, rows);
  const double residual_squares = influence.residuals.squaredNorm();
  if (fit.residual_squares == 0 || residual_squares == 0) {
    throw_error("the fit is exact, so it has no residuals to diagnose");
  }
  const Index n = rows.row_count();
  const auto df = static_cast<double>(fit.get_residual_df());
  const auto rank = static_cast<double>(std::max<Index>(1, fit.get_rank()));
  const double residual_sd = std::sqrt(residual_squares / df);
  Diagnostics result{
      std::move(influence.leverages), Vector<double>(n), Vector<double>(n), Vector<double>(n), {}};
  for (Index row = 0, previous_row = -1; row < n; ++row) {
    double complement = influence.complements(row);
    if (complement < refined_unit_leverage_tolerance<Scalar>) {
      result.pinned_rows.push_back(row);
      result.leverage(row) = 1;
      complement = std::numeric_limits<double>::quiet_NaN();
    }
    const double standardized = influence.residuals(row) / (residual_sd * std::sqrt(complement));
    result.standardized_residuals(row) = standardized;
    result.cooks_distance(row) =
        standardized * standardized * result.leverage(row) / (complement * rank);
    // Deleting the row leaves σ² (df - standardized²) of Σ w r². That cancels on a gross outlier.
    const double remainder = df - standardized * standardized;
    result.studentized_residuals(row) =
        standardized * (remainder * max_deletion_cancellation < df
                            ? fit.get_residual_sd() / compute_deleted_residual_sd(model, rows, row)
                            : std::sqrt((df - 1) / remainder));

    if (rows.get_weight(row) == 0) continue;
    if (previous_row >= 0) {
      const double difference = influence.residuals(row) - influence.residuals(previous_row);
      result.durbin_watson += difference * difference;
    }
    previous_row = row;
  }
  result.durbin_watson /= residual_squares;
  return result;
}

}  // namespace detail

/// X, y and the optional `weights` must be those that the model was fitted on.
template <LeastSquares Model, ArrayArgument Features, ArrayArgument Target,
          ArrayArgument... Weights>
  requires(sizeof...(Weights) <= 1)
[[nodiscard]] Diagnostics diagnose(const Model& model, const Features& X, const Target& y,
                                   const Weights&... weights) {
  using detail::evaluate_if_needed;
  return detail::compute_diagnostics(
      model, detail::make_observations<typename Model::Scalar>(
                 evaluate_if_needed(X), evaluate_if_needed(y), evaluate_if_needed(weights)...));
}

/// For each coefficient, 1 / (1 - R²) of its column on the other retained columns. It is infinite
/// for an aliased column.
template <LeastSquares Model>
[[nodiscard]] Vector<double> variance_inflation(const Model& model) {
  const auto fit = detail::make_orthonormal_fit(model);
  const Index first_slope = fit.has_intercept ? 1 : 0;
  Vector<double> factors = Vector<double>::Constant(model.coefficients().size(),
                                                    std::numeric_limits<double>::infinity());
  for (Index k = first_slope; k < fit.get_rank(); ++k) {
    factors(fit.term_indices[k] - first_slope) =
        fit.inverse.row(k).squaredNorm() * fit.factor.col(k).tail(fit.effects.size()).squaredNorm();
  }
  return factors;
}

}  // namespace regress
