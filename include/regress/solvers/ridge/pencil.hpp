#pragma once

// The two factorizations of G + t D, for a Gram matrix G and a diagonal D, that the primal and dual
// solvers share: a Cholesky factor for one t, and a tridiagonal reduction for many.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "regress/linalg/tolerances.hpp"
#include "regress/linalg/tridiagonalize.hpp"

namespace regress::detail::ridge {

/// L⁻ᵀ for a Cholesky factor L of G + t D.
template <Precision Real>
struct InverseFactor {
  PanelMatrix<Real> matrix;
  PanelMatrix<Real> diagonal;  ///< One column: the diagonal of (L Lᵀ)⁻¹.
  double error_growth = 1;     ///< A bound on the growth of G's rounding error in a solve.

  InverseFactor(const PanelMatrix<Real>& lower, const Vector<double>& gram_diagonal)
      : matrix(invert_transposed(lower, gram_diagonal.size())), diagonal(matrix.rows(), 1) {
    compute_row_squares(matrix, diagonal);
    for (Index j = 0; j < matrix.rows(); ++j) {
      error_growth += to_double(diagonal(j, 0)) * gram_diagonal(j);
    }
  }
};

/// log det(I + (t D)⁻¹ G) over the columns that `lower` keeps. `penalties` is the diagonal of t D.
template <class Real>
double compute_log_determinant(const PanelMatrix<Real>& lower, const Vector<double>& penalties) {
  double sum = 0;
  for (Index j = 0; j < penalties.size(); ++j) {
    if (!is_aliased(lower, j)) sum += 2 * std::log(to_double(lower(j, j))) - std::log(penalties(j));
  }
  return sum;
}

/// A basis S in which Sᵀ (G + t D) S is tridiagonal for every t. A tridiagonal solve costs no more
/// than a diagonal one, so eigenvectors are not formed.
class Pencil {
 public:
  /// The orthogonal reduction Sᵀ G S = T, Sᵀ D S = I. `scaling` is a matrix B with Bᵀ D B = I, and
  /// `scaled_gram` is the lower triangle of Bᵀ G B. Errors grow as the condition number of T + t I.
  template <std::same_as<PanelMatrix<double>> Square>
  Pencil(const Square& scaled_gram, Square scaling) : active_count_(scaled_gram.rows()) {
    Tridiagonalization reduction = tridiagonalize(scaled_gram);
    basis_ = apply_reflectors(std::move(scaling), reduction);
    transposed_basis_ = transpose(basis_);
    tridiagonal_ = std::move(reduction.tridiagonal);
    min_eigenvalue_ = tridiagonal_.compute_eigenvalue(0);
    max_eigenvalue_ = tridiagonal_.compute_eigenvalue(tridiagonal_.size() - 1);
  }

  /// The preconditioned reduction Sᵀ (G + t₀ D) S = I, Sᵀ t₀ D S = T, from the Cholesky factor at
  /// t₀ = `origin`, where `penalties` is the diagonal of t₀ D. Errors grow as the square root of
  /// the condition number at t₀, whatever the scales of the columns. Empty unless it serves enough
  /// of the `pending_count` values of t to be faster than a factor for each.
  template <std::same_as<PanelMatrix<DoubleDouble>> Factor>
  static std::optional<Pencil> try_precondition(const Factor& lower,
                                                const Vector<double>& gram_diagonal,
                                                const Vector<double>& penalties, double origin,
                                                Index pending_count) {
    constexpr Index min_pending_count = 3;
    constexpr double min_parameter_range = 1e3;
    if (pending_count < min_pending_count || origin == 0) return {};
    const Index size = penalties.size();
    InverseFactor<double> inverse(copy_lower_triangle<double>(lower, size), gram_diagonal);
    double squared_growth = inverse.error_growth / static_cast<double>(size);
    Index active_count = 0;
    auto penalty_factor = PanelMatrix<double>::zero(size, size);  // L⁻¹ √(t₀ D).
    for (Index j = 0; j < size; ++j) {
      if (penalties(j) == 0 && is_aliased(lower, j)) continue;
      ++active_count;
      squared_growth = std::max(squared_growth, penalties(j) / gram_diagonal(j));
      const double sqrt_penalty = std::sqrt(penalties(j));
      for (Index k = j; k < size; ++k)
        penalty_factor.set(k, j, inverse.matrix(j, k) * sqrt_penalty);
    }
    const double error_growth = std::sqrt(1 + squared_growth);
    if (!(error_growth * min_parameter_range < max_ridge_error_growth)) return {};

    auto product = PanelMatrix<double>::zero(size, size);
    add_product(product, penalty_factor, penalty_factor, {{0, size}, {0, size}, {0, size}, true});
    Pencil pencil(product, std::move(inverse.matrix));
    pencil.active_count_ = active_count;
    pencil.origin_ = origin;
    pencil.origin_error_growth_ = error_growth;
    pencil.origin_log_determinant_ = ridge::compute_log_determinant(lower, penalties);
    return pencil;
  }

  [[nodiscard]] bool is_preconditioned() const { return origin_ > 0; }
  [[nodiscard]] const PanelMatrix<double>& get_basis() const { return basis_; }
  [[nodiscard]] const PanelMatrix<double>& get_transposed_basis() const {
    return transposed_basis_;
  }
  [[nodiscard]] double get_max_eigenvalue() const { return max_eigenvalue_; }

  /// Eigenvalue `index` of T in ascending order. Empty if rounding error dominates it.
  [[nodiscard]] std::optional<double> find_eigenvalue(Index index) const {
    if (index >= tridiagonal_.size()) return {};
    const double eigenvalue = index == 0 ? min_eigenvalue_ : tridiagonal_.compute_eigenvalue(index);
    if (eigenvalue > min_resolved_eigenvalue_ratio * max_eigenvalue_) return eigenvalue;
    return {};
  }

  /// The growth of rounding error in a solve at t, which is at least t₀.
  [[nodiscard]] double estimate_error_growth(double t) const {
    if (!is_preconditioned()) return 1 + max_eigenvalue_ / (min_eigenvalue_ + t);
    // Entries of T that underflowed would be significant at a larger ratio.
    if (!(t / origin_ < 1e100)) return std::numeric_limits<double>::infinity();
    return origin_error_growth_ * (1 + max_eigenvalue_ / (min_eigenvalue_ + 1 / (t / origin_ - 1)));
  }

  /// The factor of Sᵀ (G + t D) S.
  [[nodiscard]] TridiagonalFactor factorize(double t) const {
    return is_preconditioned() ? tridiagonal_.factorize(1, t / origin_ - 1)
                               : tridiagonal_.factorize(t);
  }

  /// The trace of (G + t D)⁻¹ G. Each inactive column adds a unit row to a preconditioned system.
  [[nodiscard]] double compute_degrees_of_freedom(const TridiagonalFactor& factor) const {
    const double trace = is_preconditioned() ? tridiagonal_.compute_inverse_trace(factor, 1, -1)
                                             : tridiagonal_.compute_inverse_trace(factor, 0, 1);
    return std::max(0.0, trace - static_cast<double>(factor.size() - active_count_));
  }

  /// log det(I + (t D)⁻¹ G), where `factor` is `factorize(t)`.
  [[nodiscard]] double compute_log_determinant(const TridiagonalFactor& factor, double t) const {
    return origin_log_determinant_ + factor.compute_log_determinant() -
           static_cast<double>(active_count_) * std::log(is_preconditioned() ? t / origin_ : t);
  }

  /// (G + t D)⁻¹ b for each row b of `right_sides`, which has equally many consecutive rows for
  /// each of the `factors`.
  template <std::same_as<PanelMatrix<double>> Block>
  [[nodiscard]] Block solve(const Block& right_sides,
                            const std::vector<TridiagonalFactor>& factors) const {
    Block reduced = multiply_transposed(right_sides, transposed_basis_);
    const Index rows_per_factor = reduced.rows() / std::ssize(factors);
    for (Index row = 0; row < reduced.rows(); ++row) {
      factors[row / rows_per_factor].solve_row(reduced, row);
    }
    return multiply_transposed(reduced, basis_);
  }

 private:
  PanelMatrix<double> basis_;
  PanelMatrix<double> transposed_basis_;
  Tridiagonal tridiagonal_;
  double min_eigenvalue_ = 0;
  double max_eigenvalue_ = 0;
  Index active_count_;
  double origin_ = 0;
  double origin_error_growth_ = 1;
  double origin_log_determinant_ = 0;
};

}  // namespace regress::detail::ridge
