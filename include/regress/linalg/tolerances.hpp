#pragma once

// The tolerances on rounding error, each with its derivation. The stopping criteria and tuning
// constants of a single algorithm are beside its code.

#include <algorithm>
#include <limits>

#include "regress/kernels/platform.hpp"

namespace regress::detail {

// Precision.

/// The relative rounding error of data stored as `Scalar`.
template <FloatOrDouble Scalar>
inline constexpr double epsilon = std::numeric_limits<Scalar>::epsilon();

/// The relative rounding error of double-double arithmetic.
inline constexpr double extended_epsilon = epsilon<double> * epsilon<double>;

/// A solve in double is accepted while rounding errors grow by less than this, which leaves 13
/// digits.
inline constexpr double max_error_growth = 1000;

/// Sums of squares in double are accepted in [1 / this, this], so that a product of two of them
/// neither overflows nor underflows.
inline constexpr double max_unscaled_squares = 1e120;

/// A double-double difference below this fraction of its operands is rounding error. The unit
/// roundoff is 2⁻¹⁰⁶, and 16 bits allow for accumulation.
inline constexpr double extended_cancellation_limit = 0x1p-90;

/// A double-double sum of squares that is below this fraction of its terms has under 12 digits.
inline constexpr double min_extended_residual_fraction = 1e-20;

/// A linear predictor is evaluated in double-double if the squares of its terms exceed those of y
/// by this factor, since cancellation would then cost two digits.
inline constexpr double max_predictor_cancellation = 1e4;

/// A term below this fraction of y changes only the last two digits of a prediction, so its
/// coefficient may underflow.
inline constexpr double negligible_term_fraction = 1e-14;

// Tolerances of single operations.

/// A bound is multiplied by this to cover the rounding error of the few operations behind it.
inline constexpr double rounding_padding = 1 + 1e-12;

/// A smaller magnitude is treated as zero, since a few more operations would make it subnormal.
inline constexpr double min_safe_magnitude = 1e-300;

/// The relative error of the mean of a constant column, whose blocks of rows are summed serially.
inline constexpr double mean_rounding_tolerance = 1e-11;

/// A pivot of the lasso's support below this leaves under 10 digits in double.
inline constexpr double min_lasso_pivot_in_double = 1e-6;

/// A smaller 1 - k / n is the rounding error of the degrees of freedom k, so the fit interpolates.
inline constexpr double min_gcv_complement = 1e-12;

// Resolution: the smallest fraction of a column's sum of squares that a method can work with, once
// the other columns are projected out.

/// A Cholesky factor in double-double has 32 digits, so a pivot of this size keeps 16.
inline constexpr double extended_resolution = 1e-16;

/// A method that compares correlations in double needs about six digits of their difference.
inline constexpr double iterative_resolution = 1e-10;

// Ridge regression.

/// A ridge system is solved in double while its rounding error grows by less than this. With
/// ε = 2e-16 that leaves 10 digits.
inline constexpr double max_ridge_error_growth = 1e6;

/// The same limit in double-double. With ε² = 5e-32 it leaves about 8 digits.
inline constexpr double max_extended_ridge_error_growth = 1e24;

/// An eigenvalue computed in double has an absolute error of ε times the largest, so it has 6
/// digits at this fraction of the largest.
inline constexpr double min_resolved_eigenvalue_ratio = 1e-10;

/// A row or column whose pivot is below this fraction of its diagonal entry agrees with a
/// combination of the others to 10 digits. The automatic ridge grid treats it as dependent.
inline constexpr double min_ridge_grid_pivot_ratio = 1e-20;

/// Two ridge scores are tied if they differ by less than this fraction, which is 100 times their
/// error bound of ε · `max_ridge_error_growth`.
inline constexpr double ridge_score_tolerance = 2e-8;

/// They are also tied if their square roots differ by less than this fraction of ‖y‖. It is the
/// error of the fitted values, ε · √`max_ridge_error_growth`.
inline constexpr double ridge_residual_tolerance = 2e-13;

/// A Gram matrix in double resolves the distance between columns of norm 1 down to 2√ε.
inline constexpr double min_double_gram_distance = 3e-8;

/// Standardized gradients within this distance are tied. It is about 50 ε, the rounding error that
/// can separate two copies of a column.
inline constexpr double stagewise_tie_tolerance = 1e-14;

/// A held-out error from a Gram matrix in double cannot be distinguished from zero below this
/// fraction of the variance of y, about 500 ε.
inline constexpr double negligible_validation_error = 1e-13;

// Quantile regression.

/// A Newton step omits a column whose Cholesky pivot is below this fraction of its diagonal entry,
/// about 50 ε, since such a pivot is rounding error.
inline constexpr double min_newton_pivot_fraction = 1e-14;

/// The rounding error of a simplex multiplier, relative to the sum of the magnitudes of its terms.
inline constexpr double simplex_multiplier_rounding = 8 * epsilon<double>;

/// The rounding error of a row's product with a refined solution, relative to its componentwise
/// bound. That is ε for each of a few hundred terms.
inline constexpr double simplex_product_rounding = 256 * epsilon<double>;

/// That product is also zero below this fraction of the two norms. An entry that is zero in exact
/// arithmetic is left at ε² by refinement or by double-double, and this allows a growth of 1e6.
inline constexpr double min_simplex_product_fraction = 1e6 * extended_epsilon;

/// A multiplier lies in an interval whose length is its row's weight. If its error exceeds this
/// fraction of the weight, the optimality test has under three digits.
inline constexpr double max_simplex_multiplier_error = 1e-3;

/// A residual below this fraction of the centered target may have either sign. The factor allows
/// for the sum over the terms and for the condition number of the basis.
inline constexpr double quantile_sign_tolerance = 256 * epsilon<double>;

/// The relative perturbation that separates tied rows. A band holds about a hundredth of them, so
/// its width is still 500 ε.
inline constexpr double quantile_tie_perturbation = 1e-11;

// Ratios of the smallest positive weight to the largest. See data/weight_policy.hpp.

/// Below this ratio, the rank rule can mistake the rows of low weight for the rounding error of the
/// others. The factor allows for collinearity and for offsets of 1e4 standard deviations.
template <FloatOrDouble Scalar>
inline constexpr double graded_weight_ratio = 1e4 * epsilon<Scalar>;

/// No fit is rejected for a ratio above this. Ordinary weights fall below the graded ratio of
/// float.
template <FloatOrDouble Scalar>
inline constexpr double max_rejected_weight_ratio = std::min(1e-6, graded_weight_ratio<Scalar>);

/// Below this ratio, the rows of low weight have under 12 digits even in a double-double sum.
inline constexpr double extreme_weight_ratio = min_extended_residual_fraction;

/// Weights are the cause of a small pivot if unit weights make it larger by this factor.
inline constexpr double weight_attribution_factor = 1000;

// Inference.

/// The relative error allowed in Σ h and Σ w r² when rows are checked against a fit. A fit has at
/// least 10 digits of each.
inline constexpr double row_checksum_tolerance = 1e-6;

/// A leverage h from a fit in double has an error of up to `max_error_growth` ε = 2e-13, so a
/// smaller 1 - h than this has under two digits and is treated as 0.
inline constexpr double unit_leverage_tolerance = 1e-11;

/// The same for 1 - h computed as a sum of squares. Its error is the square of that of h, or of the
/// rounding error of the data, which is allowed to grow by a factor of 30.
template <FloatOrDouble Scalar>
inline constexpr double refined_unit_leverage_tolerance = std::max(
    unit_leverage_tolerance * unit_leverage_tolerance, 1e3 * epsilon<Scalar> * epsilon<Scalar>);

/// A row-deletion formula is replaced by a direct computation if it cancels more than four digits.
inline constexpr double max_deletion_cancellation = 1e4;

/// A sandwich covariance is recomputed as a sum of squares if it cancels more than six digits.
inline constexpr double max_sandwich_cancellation = 1e6;

/// A bound on the error of a fit's residuals, relative to the norm of y.
inline constexpr double residual_rounding = max_error_growth * epsilon<double>;

/// A bound on the relative error of a sum of outer products of scores. It grows as ε √(n / 64) over
/// blocks of 64 rows, so this allows for 1e9 rows.
inline constexpr double meat_rounding = 1e-12;

/// A Wald test is refused if the worst rounding of the estimates could move it by this many
/// standard errors, or by this fraction of the square root of its statistic.
inline constexpr double max_wald_rounding = 0.01;

// Iteratively reweighted least squares.

/// The Gram matrix only preconditions the iteration, so 3 digits of its inverse suffice. Its sums
/// in double have 13, so it is recomputed in double-double if errors grow by more than this.
inline constexpr double max_irls_error_growth = 1e10;

/// A pivot in double-double below this fraction of its diagonal entry is within 50 times the
/// rounding error of the weighted rows, which are doubles.
inline constexpr double min_irls_pivot_ratio = 1e-28;

/// A bound on the relative error of a sum of losses. It grows as ε √n, so this allows for 1e7 terms
/// in each lane.
inline constexpr double objective_rounding = 1e-12;

/// A robust fit has converged when its next step and the change in its scale are below this
/// fraction of the scale.
inline constexpr double robust_tolerance = 1e-10;

/// A row depends on the others of an elemental subset if elimination leaves less than this fraction
/// of its terms. That allows rounding errors to grow by 1e5.
inline constexpr double min_elemental_pivot_ratio = 1e-11;

// Local regression.

/// A difference in double below this fraction of its operands is rounding error. That is about 500
/// units in the last place, which allows for accumulation over the terms of a polynomial.
inline constexpr double local_cancellation_limit = 1e-13;

/// The rows beyond a kernel's cutoff may hold this fraction of a term's squared norm, which keeps
/// the truncation error a hundredth of the documented 1e-9.
inline constexpr double max_omitted_fraction = 1e-11;

/// Gram-Schmidt accepts a term while the data's rounding error is under a tenth of its norm.
inline constexpr double max_rounding_fraction = 0.1 * 0.1;

/// A squared norm below this may be a sum of subnormal products.
inline constexpr double min_local_norm = 1e-280;

}  // namespace regress::detail
