#pragma once

// A least-squares fit in orthonormal coordinates, where inference is well conditioned.

#include <cmath>
#include <functional>
#include <utility>
#include <variant>
#include <vector>

#include "regress/linalg/upper_triangular.hpp"
#include "regress/ols.hpp"
#include "regress/polynomial.hpp"

namespace regress {

/// The estimators that inference applies to: `Ols` and `Polynomial`.
template <class Model>
concept LeastSquares = std::same_as<Model, Ols<typename Model::Scalar>> ||
                       std::same_as<Model, Polynomial<typename Model::Scalar>>;

namespace detail {

/// √w Z = U R, where Z has the model's terms that are not aliased, the intercept first, and U has
/// orthonormal columns. All values are in scaled units.
template <FloatOrDouble Scalar>
struct OrthonormalFit {
  static constexpr Index max_block_rows = 64;

  bool has_intercept = true;
  Index feature_count = 0;
  std::vector<Index> term_indices;  ///< For each column of Z, its index among all the terms.
  /// For each column of Z, log₂ of its coefficient in the data's units over the scaled one.
  std::vector<int> unit_exponents;
  Matrix<double> factor;   ///< R.
  Matrix<double> inverse;  ///< R⁻¹, inverted before R was rounded to double.
  Vector<double> effects;  ///< Uᵀ √w y, without the intercept's entry.
  WeightRange weights;
  double total_weight = 0;
  double weight_scale = 1;
  double y_scale = 1;
  double residual_squares = 0;
  /// For each of up to `max_block_rows` rows, writes a column: its row u of U, then √w r.
  std::function<void(const Observations<Scalar>&, PanelMatrix<double>&)> transform_rows;

  [[nodiscard]] Index get_rank() const { return std::ssize(term_indices); }
  [[nodiscard]] Index get_residual_df() const { return weights.row_count - get_rank(); }
  [[nodiscard]] double get_total_squares() const {
    return effects.squaredNorm() + residual_squares;
  }
  [[nodiscard]] double get_residual_variance() const {
    return residual_squares / static_cast<double>(get_residual_df());
  }
  /// σ in the data's units.
  [[nodiscard]] double get_residual_sd() const {
    return std::sqrt(get_residual_variance()) / std::sqrt(weight_scale) / y_scale;
  }
};

namespace orthonormal {

/// Makes `transform_rows`. `load_block` writes the centered columns of the factorization, and
/// `inverse` is R⁻¹ for its `retained` columns.
template <class Scalar, class Real, class LoadBlock>
auto make_row_transform(const GramFactorization<Real>& factorization, Index target,
                        const std::vector<Index>& retained, const Matrix<Real>& inverse,
                        const LoadBlock& load_block) {
  const ColumnStatistics<Real>& columns = factorization.columns;
  const Index rank = inverse.rows();
  const Index first_slope = rank - std::ssize(retained);
  const Vector<Real> slopes = solve_slopes(factorization, target);
  auto transform = PanelMatrix<Real>::zero(rank + 1, columns.column_count() + 1);
  if (first_slope > 0) transform.set(0, columns.column_count(), inverse(0, 0));
  for (Index k = first_slope; k < rank; ++k) {
    const Index column = retained[k - first_slope];
    for (Index j = k; j < rank; ++j) transform.set(j, column, inverse(k, j));
    transform.set(rank, column, -slopes(column));
  }
  transform.set(rank, columns.feature_count + target, 1.0);

  return [transform = std::move(transform), load_block](const Observations<Scalar>& rows,
                                                        PanelMatrix<double>& output) {
    PanelMatrix<Real> block(transform.cols(), rows.row_count());
    load_block(rows, block);
    const ProductRegion region{{0, transform.rows()}, {0, block.cols()}, {0, transform.cols()}};
    if constexpr (is_double_double<Real>) {
      auto product = PanelMatrix<Real>::zero(transform.rows(), block.cols());
      add_product<RightOperand::plain>(product, transform, block, region);
      for (Index i = 0; i < block.cols(); ++i) {
        for (Index j = 0; j < pad_to_panel(product.rows()); ++j) {
          output.set(j, i, product(j, i).high);
        }
      }
    } else {
      output.set_zero();
      add_product<RightOperand::plain>(output, transform, block, region);
    }
  };
}

/// Sets every field but `feature_count`, `term_indices` and `unit_exponents`. Unless it is empty,
/// `basis_change` maps coefficients of the factorization's columns to those of the model's terms.
template <class Scalar, class Real, class LoadBlock>
OrthonormalFit<Scalar> convert_factorization(const GramFactorization<Real>& factorization,
                                             Index target, bool has_intercept,
                                             const LoadBlock& load_block,
                                             const Matrix<Real>& basis_change = {}) {
  const ColumnStatistics<Real>& columns = factorization.columns;
  const PanelMatrix<Real>& lower = factorization.lower;
  std::vector<Index> retained;
  for (Index j = 0; j < columns.feature_count; ++j) {
    if (!is_aliased(lower, j)) retained.push_back(j);
  }
  const Index first_slope = has_intercept ? 1 : 0;
  const Index rank = first_slope + std::ssize(retained);

  OrthonormalFit<Scalar> fit;
  fit.has_intercept = has_intercept;
  fit.weights = columns.weights;
  fit.total_weight = to_double(columns.total_weight);
  fit.weight_scale = columns.weight_scale;
  fit.y_scale = columns.scales(columns.feature_count + target);
  fit.residual_squares = factorization.residual_squares(target);
  fit.effects.resize(std::ssize(retained));
  Matrix<Real> upper = Matrix<Real>::Zero(rank, rank);
  if (has_intercept) upper(0, 0) = square_root(columns.total_weight);
  for (Index j = 0; j < std::ssize(retained); ++j) {
    fit.effects(j) = to_double(lower(columns.feature_count + target, retained[j]));
    if (has_intercept)
      upper(0, j + 1) = upper(0, 0) * static_cast<Real>(columns.means(retained[j]));
    for (Index k = 0; k <= j; ++k) {
      upper(first_slope + k, first_slope + j) = lower(retained[j], retained[k]);
    }
  }
  Matrix<Real> inverse = invert_upper(upper);
  fit.transform_rows =
      make_row_transform<Scalar>(factorization, target, retained, inverse, load_block);
  if (basis_change.size() > 0) {
    inverse = basis_change.bottomRightCorner(rank, rank).lazyProduct(inverse).eval();
    upper = invert_upper(inverse);
  }
  fit.factor = upper.template cast<double>();
  fit.inverse = inverse.template cast<double>();
  return fit;
}

template <class Scalar, class Real>
OrthonormalFit<Scalar> convert_ols_fit(const LeastSquaresFit<Scalar>& ols_fit,
                                       const GramFactorization<Real>& factorization,
                                       bool has_intercept) {
  const ColumnStatistics<Real>& columns = factorization.columns;
  // The factorization of wide data has a subset of the features, which includes the retained ones.
  std::vector<Index> source_features(columns.feature_count);
  std::vector<Index> term_indices(has_intercept ? 1 : 0);
  const int y_exponent = std::ilogb(columns.scales(columns.feature_count + ols_fit.target));
  std::vector<int> unit_exponents(term_indices.size(), -y_exponent);
  auto aliased = ols_fit.aliased.begin();
  for (Index j = 0, feature = 0; j < columns.feature_count; ++j) {
    if (is_aliased(factorization.lower, j)) continue;
    for (; aliased != ols_fit.aliased.end() && *aliased == feature; ++aliased) ++feature;
    term_indices.push_back(feature + (has_intercept ? 1 : 0));
    unit_exponents.push_back(std::ilogb(columns.scales(j)) - y_exponent);
    source_features[j] = feature++;
  }

  const auto load_block = [scaling = columns.make_scaling(), source_features,
                           target_count = columns.target_count()](Observations<Scalar> rows,
                                                                  PanelMatrix<Real>& block) {
    // A zero column stride repeats y for each target of the factorization.
    if (rows.target_count() > 0) {
      rows.y = {rows.y.data, rows.row_count(), target_count, rows.y.row_stride, 0};
    }
    Matrix<Scalar> subset;
    if (rows.feature_count() != std::ssize(source_features)) {
      subset = rows.X.as_eigen()(Eigen::indexing::all, source_features);
      rows.X = make_view(subset);
    }
    scaling.load_transposed_block(rows, block);
  };
  auto fit =
      convert_factorization<Scalar>(factorization, ols_fit.target, has_intercept, load_block);
  fit.feature_count = ols_fit.features();
  fit.term_indices = std::move(term_indices);
  fit.unit_exponents = std::move(unit_exponents);
  return fit;
}

template <FloatOrDouble Scalar>
OrthonormalFit<Scalar> convert_ols_model(const Ols<Scalar>& model) {
  const LeastSquaresFit<Scalar>& ols_fit = EstimatorAccess::get_fit(model);
  return std::visit(
      [&](const auto& factorization) {
        return convert_ols_fit(ols_fit, factorization, model.options().fit_intercept);
      },
      *ols_fit.factorization);
}
REGRESS_PRECOMPILE_FUNCTION(convert_ols_model);

template <FloatOrDouble Scalar>
OrthonormalFit<Scalar> convert_polynomial_model(const Polynomial<Scalar>& model) {
  const PolynomialFit<Scalar>& polynomial = EstimatorAccess::get_fit(model);
  const NewtonBasis& basis = polynomial.basis;
  const auto load_block = [basis, scaling = polynomial.factorization.columns.make_scaling()](
                              const Observations<Scalar>& rows, PanelMatrix<DoubleDouble>& block) {
    basis.load(scaling, rows, block);
  };
  auto fit = convert_factorization<Scalar>(
      polynomial.factorization, 0, model.options().fit_intercept, load_block, basis.to_powers());
  fit.feature_count = 1;
  for (int power = fit.has_intercept ? 0 : 1; power <= basis.degree(); ++power) {
    fit.term_indices.push_back(fit.get_rank());
    fit.unit_exponents.push_back(power * std::ilogb(basis.scale) - std::ilogb(fit.y_scale));
  }
  return fit;
}
REGRESS_PRECOMPILE_FUNCTION(convert_polynomial_model);

}  // namespace orthonormal

template <FloatOrDouble Scalar>
OrthonormalFit<Scalar> make_orthonormal_fit(const Ols<Scalar>& model) {
  return orthonormal::convert_ols_model(model);
}

template <FloatOrDouble Scalar>
OrthonormalFit<Scalar> make_orthonormal_fit(const Polynomial<Scalar>& model) {
  return orthonormal::convert_polynomial_model(model);
}

}  // namespace detail
}  // namespace regress
