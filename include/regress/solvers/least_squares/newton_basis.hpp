#pragma once

// A polynomial basis that is well conditioned on the training data.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "regress/core/linear_fit.hpp"
#include "regress/data/column_statistics.hpp"

namespace regress::detail {

/// φ₀ = 1 and φₖ₊₁ = φₖ · (x · scale - nodeₖ) · factorₖ, so φₖ has degree k. Each node is the row
/// where √w |φₖ| is largest (Leja's order), which is Gaussian elimination with pivoting on the
/// powers of x. The scale and the factors are powers of two.
struct NewtonBasis {
  double scale = 1;
  std::vector<double> nodes;
  std::vector<double> factors;
  /// If the distinct values of x limit the degree, the one scaled value that is not in `nodes`.
  std::optional<double> final_node = {};

  [[nodiscard]] Index degree() const { return std::ssize(nodes); }

  /// Row j holds the coefficient of (x · scale)ʲ in each of φ₀, φ₁, ...
  [[nodiscard]] Matrix<DoubleDouble> to_powers() const {
    Matrix<DoubleDouble> powers(degree() + 1, degree() + 1);
    powers(0, 0) = 1;
    for (Index k = 0; k < degree(); ++k) {
      for (Index j = 0; j <= k; ++j) {
        powers(j, k + 1) -= powers(j, k) * nodes[k] * factors[k];
        powers(j + 1, k + 1) = powers(j, k) * factors[k];
      }
    }
    return powers;
  }

  /// Overwrites `terms`, whose first column holds x, with φ₁, φ₂, ... Its row count is a multiple
  /// of the panel height.
  void evaluate(Matrix<double>& terms) const {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using DoublePack = Pack<Lanes>;
      for (Index row = 0; row < terms.rows(); row += Lanes) {
        const DoublePack x = DoublePack::load(&terms(row, 0)) * DoublePack::broadcast(scale);
        DoublePack value = DoublePack::broadcast(1);
        for (Index k = 0; k < degree(); ++k) {
          value *= (x - DoublePack::broadcast(nodes[k])) * DoublePack::broadcast(factors[k]);
          value.store(&terms(row, k));
        }
      }
    });
  }

  /// As `ColumnScaling::load_transposed_block`, with φ₁, φ₂, ... as the features. Their scales in
  /// `scaling` must be 1.
  template <class Scalar>
  void load(const ColumnScaling& scaling, const Observations<Scalar>& rows,
            PanelMatrix<DoubleDouble>& block) const {
    block.set_zero();
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using DoublePack = Pack<Lanes>;
      using Number = DoubleWord<DoublePack>;
      for (Index first = 0; first < rows.row_count(); first += Lanes) {
        const int count = static_cast<int>(std::min<Index>(Lanes, rows.row_count() - first));
        DoublePack x{};
        DoublePack y{};
        DoublePack weight{};
        for (int i = 0; i < count; ++i) {
          if (rows.get_weight(first + i) == 0) continue;
          x.lanes[i] = rows.X(first + i) * scale;
          y.lanes[i] =
              rows.target_count() > 0 ? rows.y(first + i) * scaling.get_scale(degree()) : 0;
          weight.lanes[i] =
              rows.is_weighted() ? rows.get_weight(first + i) * scaling.get_weight_scale() : 1;
        }
        const auto set = [&](Index term, const Number& values) REGRESS_KERNEL {
          for (int i = 0; i < count; ++i)
            block.set(term, first + i, {values.high[i], values.low[i]});
        };
        const Number sqrt_weight = square_root_as<DoubleDouble>(weight);
        Number value = sqrt_weight;
        for (Index k = 0; k < degree(); ++k) {
          value *= Number::two_sum(x * DoublePack::broadcast(factors[k]),
                                   DoublePack::broadcast(-nodes[k] * factors[k]));
          set(k, value - sqrt_weight * broadcast<Lanes>(scaling.get_shift(k)));
        }
        set(degree(), sqrt_weight * (Number(y) - broadcast<Lanes>(scaling.get_shift(degree()))));
        set(degree() + 1, sqrt_weight);
      }
    });
  }
};

/// The basis up to `degree`, or the highest degree that the distinct values of x determine. Values
/// that differ only by rounding are not distinct. With no intercept the first node is 0, a root of
/// every φₖ.
template <class Scalar>
NewtonBasis make_leja_basis(const Observations<Scalar>& rows, double scale, Index degree,
                            bool fit_intercept) {
  std::vector<double> magnitudes(rows.row_count());  // √w |φₖ| at each row.
  for (Index i = 0; i < rows.row_count(); ++i) magnitudes[i] = std::sqrt(rows.get_weight(i));
  const Index max_weight_row =
      std::max_element(magnitudes.begin(), magnitudes.end()) - magnitudes.begin();

  const double relative_rounding = find_exact_columns(rows).front() ? 0 : 2 * epsilon<Scalar>;
  NewtonBasis basis{scale, {}, {}};
  double node = fit_intercept ? rows.X(max_weight_row) * scale : 0;
  for (double factor = compute_unit_scale(magnitudes[max_weight_row]); basis.degree() < degree;) {
    Index pivot = 0;
    double max_magnitude = 0;
    for (Index i = 0; i < rows.row_count(); ++i) {
      const double distance = std::abs(rows.X(i) * scale - node);
      const bool is_distinct = magnitudes[i] > 0 && distance > relative_rounding * std::abs(node);
      magnitudes[i] = is_distinct ? magnitudes[i] * factor * distance : 0;
      if (magnitudes[i] > max_magnitude) {
        max_magnitude = magnitudes[i];
        pivot = i;
      }
    }
    if (max_magnitude == 0) {
      basis.final_node = node;
      break;
    }
    factor = compute_unit_scale(max_magnitude);
    basis.nodes.push_back(node);
    basis.factors.push_back(factor);
    node = rows.X(pivot) * scale;
  }
  return basis;
}

}  // namespace regress::detail
