#pragma once

// While no coefficient changes sign, the objective is quadratic on the support. One Newton step
// minimizes it, whereas coordinate descent converges slowly on correlated columns.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "regress/solvers/lasso/coordinate_state.hpp"
#include "regress/solvers/lasso/support_cholesky.hpp"

namespace regress::detail {

template <CoordinateColumns Columns>
class SupportNewton {
  using Real = typename Columns::Real;
  using State = CoordinateState<Columns>;

 public:
  /// Call it when the ℓ₂ penalty changes, since that is part of the Hessian.
  void invalidate_factor() { is_stale_ = true; }

  [[nodiscard]] bool is_factored(Index slot) const {
    return slot < std::ssize(is_factored_) && is_factored_[slot];
  }

  /// The number of insertions and removals that the next step needs. A blocked refactorization
  /// costs as much as changing an eighth of the columns.
  [[nodiscard]] Index count_pending_updates(const State& state) const {
    Index count = is_stale_ ? factor_.size() / 8 : 0;
    for (const Index j : state.slots) count += state.is_in_support(j) != is_factored(j);
    return count;
  }

  [[nodiscard]] double find_min_pivot() const {
    double diagonal = 1;
    for (Index k = 0; k < factor_.size(); ++k) {
      diagonal = std::min(diagonal, to_double(factor_.get_diagonal(k)));
    }
    return diagonal * diagonal;
  }

  /// Minimizes over the support. A coefficient that reaches zero leaves it.
  void take_step(State& state) {
    if (std::exchange(is_stale_, false) && !factor_.refactorize(state.l2, rank_check_pivot)) {
      factor_ = {};
      is_factored_.clear();
    }
    is_factored_.resize(state.columns.size());
    remove_zeros(state);
    factorize_support(state);
    const std::vector<Index>& slots = factor_.get_slots();
    std::vector<Real> right_side(state.columns.size());
    state.columns.cache_correlations(slots);
    for (const Index j : slots) {
      right_side[j] = state.get_negative_gradient(j) - state.get_l1_gradient(j);
    }
    for (bool is_blocked = true; is_blocked; is_blocked = remove_zeros(state)) {
      std::vector<Real> direction;
      direction.reserve(slots.size());
      for (const Index j : slots) direction.push_back(right_side[j]);
      factor_.solve_lower(std::array{direction.data()});
      factor_.solve_upper(direction.data());
      const Real step_length = move_until_zero(state, slots, direction, 1);
      for (const Index j : slots) right_side[j] -= right_side[j] * step_length;
    }
    state.recompute_residuals();
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  /// A smaller pivot is compared with its rounding bound, which takes a triangular solve.
  static constexpr double rank_check_pivot = 1e-5;

  struct EnteringColumn {
    Index slot = 0;
    std::vector<Real> gram_row = {};    ///< Its products with the factored columns.
    std::vector<Real> factor_row = {};  ///< L⁻¹ times `gram_row`.
  };

  /// Adds up to `max_length` times `direction` to the coefficients in `slots`, and stops where the
  /// first reaches zero. Returns the step length.
  static Real move_until_zero(State& state, const std::vector<Index>& slots,
                              const std::vector<Real>& direction, double max_length) {
    Index blocking = -1;
    for (Index k = 0; k < std::ssize(slots); ++k) {
      const double ratio = -to_double(state.beta[slots[k]]) / to_double(direction[k]);
      if (ratio > 0 && ratio < max_length) {
        max_length = ratio;
        blocking = k;
      }
    }
    if (max_length == infinity) return {};
    const Real length =
        blocking < 0 ? Real(max_length) : -state.beta[slots[blocking]] / direction[blocking];
    for (Index k = 0; k < std::ssize(slots); ++k) {
      Real& value = state.beta[slots[k]];
      const Real next = value + length * direction[k];
      value = k == blocking || (to_double(next) < 0) != (to_double(value) < 0) ? Real{} : next;
    }
    return length;
  }

  /// Removes the zero coefficients from the factor, and returns whether there were any.
  bool remove_zeros(State& state) {
    const Index old_size = factor_.size();
    for (Index index = old_size - 1; index >= 0; --index) {
      const Index j = factor_.get_slots()[index];
      if (state.is_in_support(j)) continue;
      factor_.remove(index);
      is_factored_[j] = false;
    }
    if (factor_.size() == old_size) return false;
    state.is_redundant.assign(state.is_redundant.size(), false);
    return true;
  }

  /// Up to `max_count` unfactored columns of the support, from one pass over the factor.
  [[nodiscard]] std::vector<EnteringColumn> prepare_batch(const State& state,
                                                          Index max_count) const {
    std::vector<Index> slots;
    for (Index j = 0; j < state.columns.size() && std::ssize(slots) < max_count; ++j) {
      if (state.is_in_support(j) && !is_factored_[j]) slots.push_back(j);
    }
    if (slots.empty()) return {};
    const Matrix<Real> products = state.columns.compute_products(slots, factor_.get_slots());
    std::vector<EnteringColumn> batch(slots.size());
    std::vector<Real*> rows;
    for (Index k = 0; k < std::ssize(slots); ++k) {
      batch[k].slot = slots[k];
      batch[k].factor_row.reserve(factor_.size() + slots.size());
      for (Index i = 0; i < factor_.size(); ++i) batch[k].factor_row.push_back(products(k, i));
      batch[k].gram_row = batch[k].factor_row;
      rows.push_back(batch[k].factor_row.data());
    }
    factor_.solve_lower(rows);
    return batch;
  }

  /// Brings the whole support into the factor. A dependent column invalidates the rest of its batch
  /// and is usually followed by more, so the batch size then drops to 1.
  void factorize_support(State& state) {
    for (Index batch_size = 16;;) {
      std::vector<EnteringColumn> batch = prepare_batch(state, batch_size);
      if (batch.empty()) return;
      for (auto column = batch.begin(); column != batch.end(); ++column) {
        if (!try_append(state, *column)) {
          batch_size = 1;
          break;
        }
        const Index last = factor_.size() - 1;
        for (auto later = column + 1; later != batch.end(); ++later) {
          const Real product = state.columns.compute_product(column->slot, later->slot);
          const Real sum = dot_product(column->factor_row.data(), later->factor_row.data(), last);
          later->gram_row.push_back(product);
          later->factor_row.push_back((product - sum) / factor_.get_diagonal(last));
        }
      }
    }
  }

  /// Appends a column to the factor, unless the factored columns span it to within rounding.
  bool try_append(State& state, EnteringColumn& column) {
    const Index j = column.slot;
    const std::vector<Real>& row = column.factor_row;
    const Real pivot = state.columns.get_squared_norm(j) + state.l2[j] -
                       dot_product(row.data(), row.data(), factor_.size());
    if (to_double(pivot) < rank_check_pivot) {
      std::vector<Real> combination = row;
      factor_.solve_upper(combination.data());
      double bound = state.columns.get_rounding_bound(j);
      for (Index k = 0; k < factor_.size(); ++k) {
        bound += std::abs(to_double(combination[k])) *
                 state.columns.get_rounding_bound(factor_.get_slots()[k]);
      }
      if (to_double(pivot) <= bound * bound) {
        exchange_dependent_column(state, j, std::move(combination), bound);
        return false;
      }
    }
    column.gram_row.push_back(state.columns.get_squared_norm(j));
    if (!state.penalty->has_l2()) column.gram_row = std::vector<Real>();
    factor_.append(j, std::move(column.gram_row), row, pivot);
    is_factored_[j] = true;
    return true;
  }

  /// Column j is a linear combination of the factored columns, with the coefficients `direction`,
  /// to within `rounding_bound`. Along that null vector the objective is linear, so descend until a
  /// coefficient is zero.
  void exchange_dependent_column(State& state, Index j, std::vector<Real> direction,
                                 double rounding_bound) {
    std::vector<Index> slots = factor_.get_slots();
    slots.push_back(j);
    direction.push_back(-1.0);
    const double sign = std::copysign(1.0, to_double(state.beta[j]));
    double replacement_l1 = 0;  // The penalty that replaces each unit of |βⱼ|.
    double slope = 0;
    for (Index k = 0; k < std::ssize(slots); ++k) {
      const double l1_gradient = state.get_l1_gradient(slots[k]);
      direction[k] *= sign;
      if (slots[k] != j) replacement_l1 += to_double(direction[k]) * l1_gradient;
      slope +=
          to_double(direction[k] * (Real(l1_gradient) - state.get_negative_gradient(slots[k])));
    }
    // Double-double resolves the rounding error of the data, which must not be fitted. It
    // perturbs the gradient by up to `rounding_bound`, so a smaller saving in penalty is void.
    const bool is_redundant =
        is_double_double<Real> &&
        std::abs(replacement_l1) <= state.l1[j] * rounding_padding + rounding_bound;
    std::vector<Real> reverse = direction;
    for (Real& value : reverse) value = -value;
    const bool keeps_column = !is_redundant && slope > state.estimate_rounding();
    if (!keeps_column || move_until_zero(state, slots, reverse, infinity) == Real{}) {
      move_until_zero(state, slots, direction, infinity);
    }
    if (!remove_zeros(state)) state.is_redundant[j] = is_redundant;
    state.recompute_residuals();
  }

  SupportCholesky<Real> factor_;
  std::vector<bool> is_factored_;
  bool is_stale_ = false;
};

}  // namespace regress::detail
