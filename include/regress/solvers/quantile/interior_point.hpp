#pragma once

// The Frisch-Newton interior-point method of Portnoy and Koenker, with Mehrotra's corrector. It
// only supplies a starting point, so the final result does not depend on its accuracy.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "regress/data/centered_gram.hpp"
#include "regress/linalg/cholesky.hpp"
#include "regress/solvers/quantile/subproblem.hpp"

namespace regress::detail::quantile {

/// With the weights multiplied into the rows, the optimality conditions are
///
///   target - A β = v - z,    Aᵀ (a - (1 - τ)) + g = 0,    a + s = 1,    a z = s v = μ → 0,
///
/// for nonnegative a, s, v and z. The rank score a tends to 1 above the fit and to 0 below it.
class InteriorPoint {
 public:
  /// The row count of `problem` must be a multiple of `max_lanes`. Every rank score starts at
  /// `initial_score`, which should be the expected fraction of positive residuals.
  InteriorPoint(Subproblem problem, double initial_score) : problem_(std::move(problem)) {
    const Index count = problem_.row_count();
    initial_score = std::clamp(initial_score, epsilon<double>, 1 - epsilon<double>);
    problem_.terms.array().colwise() *= problem_.weights.array();
    Vector<double> target = problem_.target.cwiseProduct(problem_.weights);
    const double limit = max_target_ratio * estimate_typical_magnitude(target);
    target = target.cwiseMin(limit).cwiseMax(-limit);
    const double margin = target.cwiseAbs().mean();
    v_ = target.cwiseMax(0).array() + margin * (1 - std::abs(1 - 2 * initial_score) / 2);
    z_ = v_ - target;
    a_ = Vector<double>::Constant(count, initial_score);
    s_ = Vector<double>::Constant(count, 1 - initial_score);
    for (Vector<double>* vector : {&q_, &h_, &da_, &dz_, &dv_, &work_}) vector->setZero(count);
    min_score_ = undecided_fraction * std::min(initial_score, 1 - initial_score);
  }

  /// β once the signs of all but `max_undecided_count` residuals are decided. Returns nothing if
  /// the rank scores do not become feasible, as happens if the problem is unbounded.
  std::optional<Vector<double>> solve(Index max_undecided_count, Index& iteration_count) {
    Vector<double> coefficients = Vector<double>::Zero(problem_.term_count());
    double infeasibility = 1;  // The equality constraint's residual, relative to the initial one.
    const double initial_gap = a_.dot(z_) + s_.dot(v_);
    for (int iteration = 0; iteration < max_iteration_count; ++iteration) {
      const auto [gap, undecided_count] = update_curvatures();
      if (!(gap <= max_gap_growth * initial_gap)) return {};
      if (gap == 0) return coefficients;
      if (infeasibility < max_infeasibility && undecided_count <= max_undecided_count) break;
      ++iteration_count;
      factorize_normal_matrix();
      const NewtonStep predictor = compute_step(0, false);
      const double reduction = compute_gap_after(predictor) / gap;
      const double mean_gap = gap / static_cast<double>(2 * problem_.row_count());
      const NewtonStep step = compute_step(reduction * reduction * reduction * mean_gap, true);
      apply_step(step);
      coefficients += step.coefficient_length * step.direction;
      infeasibility *= 1 - step.score_length;
    }
    if (!(infeasibility < max_infeasibility) || !coefficients.allFinite()) return {};
    return coefficients;
  }

 private:
  static constexpr int max_iteration_count = 100;  // Most problems take 8 to 20.
  static constexpr double max_infeasibility = 1e-5;
  static constexpr double max_gap_growth = 1e6;  // The gap of an unbounded problem diverges.
  /// Outliers are clipped at this multiple of the typical target, so the others keep four digits.
  static constexpr double max_target_ratio = 1e12;
  /// A row is undecided until a or s falls below this fraction of the smaller initial value.
  static constexpr double undecided_fraction = 0.05;
  static constexpr double boundary_fraction = 0.9995;  // Of the step that makes a variable zero.

  struct NewtonStep {
    Vector<double> direction;   ///< Δβ. The members `da_`, `dz_` and `dv_` hold the rest.
    double score_length;        ///< For a and s.
    double coefficient_length;  ///< For β, z and v.
  };

  template <int Lanes>
  REGRESS_INLINE static Pack<Lanes> load(const Vector<double>& vector, Index i) {
    return Pack<Lanes>::load(vector.data() + i);
  }

  /// Sets q = 1 / (z / a + v / s). Returns the duality gap and the number of undecided rows.
  std::pair<double, Index> update_curvatures() {
    return dispatch([&]<int Lanes>() REGRESS_KERNEL {
      Pack<Lanes> gap{};
      Pack<Lanes> undecided_count{};
      for (Index i = 0; i < a_.size(); i += Lanes) {
        const auto a = load<Lanes>(a_, i);
        const auto s = load<Lanes>(s_, i);
        const auto z = load<Lanes>(z_, i);
        const auto v = load<Lanes>(v_, i);
        (a * s / (z * s + v * a)).store(q_.data() + i);
        gap += a * z + s * v;
        undecided_count += select_if_less(broadcast<Lanes>(min_score_), minimum(a, s),
                                          broadcast<Lanes>(1.0), Pack<Lanes>{});
      }
      return std::pair(gap.sum(), static_cast<Index>(undecided_count.sum()));
    });
  }

  /// Factorizes Aᵀ diag(q) A. A column that is dependent to rounding gets a step of zero.
  void factorize_normal_matrix() {
    const Index size = problem_.term_count();
    lower_ = compute_scaled_products<double>(
        ColumnScaling(size, 1), Observations<double>{make_view(problem_.terms), {}, make_view(q_)});
    lower_.truncate(size, size);
    Vector<double> diagonal(size);
    for (Index j = 0; j < size; ++j) diagonal(j) = lower_(j, j);
    factorize_cholesky(lower_, [&](Index j, double pivot) {
      return pivot > min_newton_pivot_fraction * diagonal(j);
    });
  }

  /// The Newton step toward a z = s v = `mu`. The corrector includes the second-order terms of the
  /// preceding step. Eliminating Δz and Δv leaves Δa = q (h - A Δβ).
  NewtonStep compute_step(double mu, bool is_corrector) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      const auto offset = broadcast<Lanes>(1 - problem_.loss.quantile);
      for (Index i = 0; i < a_.size(); i += Lanes) {
        const auto a = load<Lanes>(a_, i);
        auto dz = -load<Lanes>(z_, i);  // Δz and Δv, without their terms in Δa.
        auto dv = -load<Lanes>(v_, i);
        if (is_corrector) {
          const auto da = load<Lanes>(da_, i);
          dz += (broadcast<Lanes>(mu) - da * load<Lanes>(dz_, i)) / a;
          dv += (broadcast<Lanes>(mu) + da * load<Lanes>(dv_, i)) / load<Lanes>(s_, i);
        }
        dz.store(dz_.data() + i);
        dv.store(dv_.data() + i);
        (dz - dv).store(h_.data() + i);
        (load<Lanes>(q_, i) * (dz - dv) + (a - offset)).store(work_.data() + i);
      }
    });
    Vector<double> direction =
        compute_column_products(problem_.terms, work_) + problem_.omitted_gradient;
    solve_lower(lower_, direction.data(), direction.size());
    solve_upper(lower_, direction.data(), direction.size());
    subtract_product(h_, problem_.terms, direction);

    const auto [score_rate, coefficient_rate] = dispatch([&]<int Lanes>() REGRESS_KERNEL {
      Pack<Lanes> score_rates{};  // The largest relative decreases over a full step.
      Pack<Lanes> coefficient_rates{};
      for (Index i = 0; i < a_.size(); i += Lanes) {
        const auto z = load<Lanes>(z_, i);
        const auto v = load<Lanes>(v_, i);
        const auto da = load<Lanes>(q_, i) * load<Lanes>(h_, i);
        const auto a_rate = -da / load<Lanes>(a_, i);
        const auto s_rate = da / load<Lanes>(s_, i);
        const auto dz = load<Lanes>(dz_, i) + z * a_rate;
        const auto dv = load<Lanes>(dv_, i) + v * s_rate;
        da.store(da_.data() + i);
        dz.store(dz_.data() + i);
        dv.store(dv_.data() + i);
        score_rates = maximum(score_rates, maximum(a_rate, s_rate));
        coefficient_rates = maximum(coefficient_rates, -minimum(dz / z, dv / v));
      }
      return std::pair(reduce_max(score_rates), reduce_max(coefficient_rates));
    });
    return {std::move(direction), boundary_fraction / std::max(boundary_fraction, score_rate),
            boundary_fraction / std::max(boundary_fraction, coefficient_rate)};
  }

  [[nodiscard]] double compute_gap_after(const NewtonStep& step) const {
    return dispatch([&]<int Lanes>() REGRESS_KERNEL {
      const auto length = broadcast<Lanes>(step.coefficient_length);
      Pack<Lanes> gap{};
      for (Index i = 0; i < a_.size(); i += Lanes) {
        const auto da = load<Lanes>(da_, i) * broadcast<Lanes>(step.score_length);
        gap += (load<Lanes>(a_, i) + da) * (load<Lanes>(z_, i) + length * load<Lanes>(dz_, i)) +
               (load<Lanes>(s_, i) - da) * (load<Lanes>(v_, i) + length * load<Lanes>(dv_, i));
      }
      return gap.sum();
    });
  }

  void apply_step(const NewtonStep& step) {
    subtract_multiple(a_.data(), -step.score_length, da_.data(), a_.size());
    subtract_multiple(s_.data(), step.score_length, da_.data(), a_.size());
    subtract_multiple(z_.data(), -step.coefficient_length, dz_.data(), a_.size());
    subtract_multiple(v_.data(), -step.coefficient_length, dv_.data(), a_.size());
  }

  Subproblem problem_;
  double min_score_;
  Vector<double> a_, s_, z_, v_;
  Vector<double> q_, h_, da_, dz_, dv_, work_;
  PanelMatrix<double> lower_;
};

}  // namespace regress::detail::quantile
