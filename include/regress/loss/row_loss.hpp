#pragma once

// The interface through which IRLS reads an objective.

#include <concepts>

#include "regress/kernels/simd.hpp"
#include "regress/kernels/threads.hpp"

namespace regress::detail {

/// An objective Σ ℓᵢ(ηᵢ) of the linear predictors η. It owns the targets and the weights.
///
/// `evaluate_rows(rows, predictors, gradients, curvatures)` returns Σ ℓᵢ over a range of rows. It
/// writes each ℓᵢ′, and a curvature that is not negative: ℓᵢ″, its expectation, or that of a
/// quadratic upper bound. It is called concurrently, on disjoint ranges that start at a multiple of
/// `max_lanes`. The arrays start at `rows.begin` and are padded to a multiple of `max_lanes`. The
/// padding of `predictors` is 0, and that of the outputs is ignored.
template <class Objective>
concept RowLoss = requires(const Objective& loss, Range rows, const double* input, double* output) {
  { loss.evaluate_rows(rows, input, output, output) } -> std::same_as<double>;
};

/// ρ(r), ρ′(r) and the weight ρ′(r) / r, for each lane of residuals.
template <int Lanes>
struct LossTerms {
  Pack<Lanes> value;
  Pack<Lanes> gradient;
  Pack<Lanes> weight;
};

/// An even function ρ that is r² / 2 near 0 and grows more slowly beyond its `threshold`.
template <class LossFunction>
concept RobustLoss = requires(const LossFunction& loss, const Pack<2>& residuals) {
  { loss.threshold } -> std::convertible_to<double>;
  { loss.evaluate(residuals) } -> std::same_as<LossTerms<2>>;
};

}  // namespace regress::detail
