#pragma once

// Householder reduction of a symmetric matrix to tridiagonal form. With `compute_eigenvalue` it is
// the library's symmetric eigenvalue method. Unlike Eigen's, it is threaded and selects its
// instruction set at run time.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "regress/linalg/tolerances.hpp"
#include "regress/linalg/triangular.hpp"
#include "regress/linalg/tridiagonal.hpp"

namespace regress::detail {

/// A = Q T Qᵀ, where Q is a product of Householder reflectors I - v vᵀ.
struct Tridiagonalization {
  Tridiagonal tridiagonal;
  Matrix<double>
      reflectors;  ///< Column k is v, zero in rows 0 to k. The rows are padded to a panel.
};

namespace householder {

/// Overwrites x with the v for which (I - v vᵀ) x = β e₁, and returns β.
inline double make_reflector(double* x, Index count) {
  std::array<double, max_lanes> sums{};  // Partial sums reduce the rounding error.
  for (Index i = 1; i < count; ++i) sums[i % max_lanes] += x[i] * x[i];
  const double tail_squares = Pack<max_lanes>::load(sums.data()).sum();
  if (tail_squares < min_safe_magnitude) {
    std::fill(x + 1, x + count, 0.0);
    return std::exchange(x[0], 0.0);
  }
  const double beta = -std::copysign(std::sqrt(x[0] * x[0] + tail_squares), x[0]);
  x[0] -= beta;
  const double factor = 1 / std::sqrt(-beta * x[0]);
  for (Index i = 0; i < count; ++i) x[i] *= factor;
  return beta;
}

/// One pass over A applies the previous reflector, A -= v wᵀ + w vᵀ, and computes A u for the next.
struct FusedUpdate {
  Index first;  ///< The first row and column of the trailing submatrix.
  const double* v;
  const double* w;
  const double* u;
};

inline Index choose_update_partition_count(Index rows) {
  return choose_partition_count(4 * static_cast<double>(rows * rows));
}

/// Updates one panel of rows, and adds their terms of (A u)ⱼ to the lanes of `sums` at column j.
template <int Lanes>
REGRESS_INLINE void update_panel(PanelMatrix<double>& a, Index first_row, const FusedUpdate& update,
                                 double* sums) {
  using Number = Pack<Lanes>;
  constexpr int group_size = 4;  // Independent sums hide the latency of the addition.
  const auto [first, v, w, u] = update;
  for (Index row = first_row; row < first_row + panel_height; row += Lanes) {
    const Number row_v = -Number::load(v + row);
    const Number row_w = -Number::load(w + row);
    const Number row_u = Number::load(u + row);
    std::array<Number, group_size> products{};
    double* elements = a.get_address(row, 0);
    for (Index col = first / group_size * group_size; col < first_row + panel_height;
         col += group_size) {
      // The diagonal block is stored in full. Each block left of it also represents its transpose.
      const Number transposed_u = col < first_row ? row_u : Number{};
      REGRESS_UNROLL
      for (int g = 0; g < group_size; ++g) {
        const Index offset = (col + g) * panel_height;
        Number x = Number::load(elements + offset);
        accumulate_product(x, row_v, Number::broadcast(w[col + g]));
        accumulate_product(x, row_w, Number::broadcast(v[col + g]));
        x.store(elements + offset);
        accumulate_product(products[g], x, Number::broadcast(u[col + g]));
        multiply_add(x, transposed_u, Number::load(sums + offset)).store(sums + offset);
      }
    }
    const Number product = (products[0] + products[1]) + (products[2] + products[3]);
    for (int lane = 0; lane < Lanes; ++lane) sums[(row + lane) * panel_height] += product[lane];
  }
}

/// Updates all rows and writes A u to `product`. `sums` has one panel for each thread, and is zero
/// on entry and on exit.
template <std::same_as<PanelMatrix<double>> Square>
void update_submatrix(Square& a, const FusedUpdate& update, Square& sums, double* product) {
  const Index partition_count = choose_update_partition_count(a.rows() - update.first);
  parallel_for(partition_count, [&](Index partition) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index first_row = pad_to_panel(a.rows()) - (partition + 1) * panel_height;
           first_row + panel_height > update.first; first_row -= partition_count * panel_height) {
        update_panel<Lanes>(a, first_row, update, sums.get_address(partition * panel_height, 0));
      }
    });
  });
  for (Index j = update.first; j < a.rows(); ++j) {
    product[j] = 0;
    for (Index partition = 0; partition < partition_count; ++partition) {
      double* lanes = sums.get_address(partition * panel_height, j);
      product[j] += Pack<max_lanes>::load(lanes).sum();
      std::fill_n(lanes, panel_height, 0.0);
    }
  }
}

}  // namespace householder

/// Reduces a positive semidefinite matrix, and reads only its lower triangle.
template <std::same_as<PanelMatrix<double>> Square>
Tridiagonalization tridiagonalize(const Square& lower) {
  const Index size = lower.rows();
  double max_diagonal = 0;
  for (Index j = 0; j < size; ++j) max_diagonal = std::max(max_diagonal, lower(j, j));
  const double scale = compute_unit_scale(max_diagonal);
  auto a = Square::zero(size, size);
  for (Index i = 0; i < size; ++i) {
    const Index end = std::min(size, pad_to_panel(i + 1));
    for (Index j = 0; j < end; ++j) a.set(i, j, lower(std::max(i, j), std::min(i, j)) * scale);
  }

  Tridiagonalization result{{Vector<double>(size), Vector<double>::Zero(size)},
                            Matrix<double>::Zero(pad_to_panel(size), size)};
  auto sums = Square::zero(householder::choose_update_partition_count(size) * panel_height, size);
  Vector<double> w = Vector<double>::Zero(pad_to_panel(size));
  Vector<double> product = w;
  const double* v = w.data();
  for (Index k = 0; k < size; ++k) {
    result.tridiagonal.diagonal(k) = (a(k, k) - 2 * v[k] * w(k)) / scale;
    if (k + 1 == size) break;
    double* u = &result.reflectors(0, k);
    for (Index i = k + 1; i < size; ++i) u[i] = a(i, k) - v[i] * w(k) - w(i) * v[k];
    result.tridiagonal.subdiagonal(k + 1) =
        householder::make_reflector(u + k + 1, size - k - 1) / scale;
    householder::update_submatrix(a, {k + 1, v, w.data(), u}, sums, product.data());
    double quadratic_form = 0;
    for (Index i = k + 1; i < size; ++i) quadratic_form += u[i] * product(i);
    for (Index i = k + 1; i < size; ++i) w(i) = product(i) - quadratic_form / 2 * u[i];
    w(k) = 0;
    v = u;
  }
  return result;
}

/// Returns B Q. A batch of reflectors, the columns of V, maps B to B - B V L⁻ᵀ Vᵀ, where L is the
/// lower triangle of Vᵀ V with a unit diagonal (the UT transform).
template <std::same_as<PanelMatrix<double>> Block>
Block apply_reflectors(Block b, const Tridiagonalization& reduction) {
  constexpr Index batch_size = 6 * panel_height;
  const Index size = b.cols();
  for (Index first = 0; first + 2 < size; first += batch_size) {
    const Range batch{0, std::min(batch_size, size - 2 - first)};
    const Range trailing{first, size};
    const auto v = Block::from(reduction.reflectors.block(0, first, size, batch.end));
    const Block v_transposed = transpose(v);
    const auto add_times_v = [&](Block& product, const Block& left, Range rows) {
      for (Index from = first; from < size;
           from += batch_size) {  // Partial sums reduce the rounding error.
        add_product(product, left, v_transposed,
                    {rows, batch, {from, std::min(from + batch_size, size)}});
      }
    };
    auto lower = Block::zero(batch.end, batch.end);
    add_times_v(lower, v_transposed, batch);
    for (Index k = 0; k < batch.end; ++k) lower.set(k, k, 1);
    auto projections = Block::zero(b.rows(), batch.end);
    const auto operation_count = static_cast<double>(2 * b.rows() * trailing.size() * batch.end);
    parallel_for_ranges(b.rows(), operation_count, panel_height, [&](Range rows) {
      add_times_v(projections, b, rows);
      solve_lower_rows(projections, lower, rows);
      add_product(b, projections, v, {rows, trailing, batch, false, true});
    });
  }
  return b;
}

}  // namespace regress::detail
