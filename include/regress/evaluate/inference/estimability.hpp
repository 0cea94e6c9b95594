#pragma once

// Whether the mean of y at a new point is estimable: whether it is the same for every minimizer of
// a rank-deficient problem. Each `make_estimability_test` returns a predicate of
// `(X, row, leverage)`, with the leverage at a scaled weight of 1.

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "regress/data/column_dependencies.hpp"
#include "regress/ols.hpp"
#include "regress/polynomial.hpp"

namespace regress::detail {

[[noreturn]] inline void throw_unknown_estimability() {
  throw_error(
      "model is rank-deficient and was loaded from a version 1 file, which does not record ",
      "the points that it can estimate: refit it to get intervals");
}

/// The fit must have residual degrees of freedom.
template <FloatOrDouble Scalar>
auto make_estimability_test(const Ols<Scalar>& model) {
  const LeastSquaresFit<Scalar>& fit = EstimatorAccess::get_fit(model);
  std::shared_ptr<const ColumnDependencies> dependencies = fit.wide_dependencies;
  if (!dependencies) {
    auto computed = std::make_shared<ColumnDependencies>();
    std::visit(
        [&](const auto& factorization) {
          if (factorization.columns.feature_count != fit.features()) throw_unknown_estimability();
          computed->append(factorization, std::identity{}, epsilon<Scalar>);
        },
        *fit.factorization);
    dependencies = std::move(computed);
  }
  return [dependencies](const MatrixView<Scalar>& X, Index row, double leverage) {
    return dependencies->is_satisfied(X, row, leverage);
  };
}

/// With fewer distinct values of x than terms, only those values are estimable.
template <FloatOrDouble Scalar>
auto make_estimability_test(const Polynomial<Scalar>& model) {
  const NewtonBasis& basis = EstimatorAccess::get_fit(model).basis;
  std::vector<double> nodes;
  if (basis.degree() < model.options().degree) {
    if (!basis.final_node) throw_unknown_estimability();
    nodes = basis.nodes;
    nodes.push_back(*basis.final_node);
  }
  return [nodes, scale = basis.scale](const MatrixView<Scalar>& X, Index row, double /*leverage*/) {
    const auto equals_node = [&](double node) {
      const double value = node / scale;
      const bool is_exact =
          is_exact_integer(X(row)) && is_exact_integer(static_cast<Scalar>(value));
      return std::abs(X(row) - value) <= (is_exact ? 0 : 2 * epsilon<Scalar> * std::abs(value));
    };
    return nodes.empty() || std::ranges::any_of(nodes, equals_node);
  };
}

}  // namespace regress::detail
