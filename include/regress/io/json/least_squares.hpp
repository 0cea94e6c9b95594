#pragma once

// The saved options and fits of `Ols` and `Polynomial`.

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "regress/io/json/linear_fit.hpp"
#include "regress/io/json/saved_model.hpp"
#include "regress/ols.hpp"
#include "regress/polynomial.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<Ols<Scalar>> = "Ols";

template <class Scalar>
inline constexpr std::string_view type_name<Polynomial<Scalar>> = "Polynomial";

inline void serialize(Archive& archive, OlsOptions& options) {
  archive.transfer_field("fit_intercept", options.fit_intercept);
}

inline void serialize(Archive& archive, PolynomialOptions& options) {
  archive.transfer_field("degree", options.degree);
  archive.transfer_field("fit_intercept", options.fit_intercept);
}

inline void serialize(Archive& archive, ColumnDependencies& dependencies, Index feature_count) {
  archive.transfer_field("term_features", dependencies.term_features, count_range);
  if (std::ranges::any_of(dependencies.term_features,
                          [&](Index j) { return j >= feature_count; })) {
    archive.throw_field_error("term_features", "must be below ", feature_count);
  }
  const Index term_count = std::ssize(dependencies.term_features);
  archive.transfer_list("term_coefficients", dependencies.term_coefficients, term_count,
                        any_number);
  archive.transfer_field("term_ends", dependencies.term_ends, count_range);
  if (std::ranges::any_of(dependencies.term_ends, [&](Index end) { return end > term_count; })) {
    archive.throw_field_error("term_ends", "must be at most ", term_count);
  }
  const Index count = std::ssize(dependencies.term_ends);
  archive.transfer_list("intercepts", dependencies.intercepts, count);
  archive.transfer_list("rounding_bounds", dependencies.rounding_bounds, count, non_negative);
  archive.transfer_list("residual_bounds", dependencies.residual_bounds, count, non_negative);
}

/// Returns the rank.
template <class Scalar>
Index serialize_factor(Archive& archive, LeastSquaresFit<Scalar>& fit) {
  const auto select_target = [&](const auto& multiple) {
    return AnyFactorization(extract_target(multiple, fit.target));
  };
  AnyFactorization factorization;
  if (!archive.is_loading()) factorization = std::visit(select_target, *fit.factorization);
  bool is_extended = std::holds_alternative<GramFactorization<DoubleDouble>>(factorization);
  archive.transfer_field("extended", is_extended);
  if (is_extended && archive.is_loading()) factorization = GramFactorization<DoubleDouble>{};
  const Index rank = std::visit(
      [&](auto& factor) {
        const Index factor_rank = serialize(archive, factor);
        // The factor of wide data may omit aliased features.
        check_feature_count(
            archive, factor.columns,
            std::min(std::max<Index>(factor.columns.feature_count, 1), fit.features()));
        return factor_rank;
      },
      factorization);
  fit.factorization = std::make_shared<const AnyFactorization>(std::move(factorization));
  fit.target = 0;
  return rank;
}

template <class Scalar>
void serialize(Archive& archive, LeastSquaresFit<Scalar>& fit, const OlsOptions& options) {
  serialize_linear_fit(archive, fit, options.fit_intercept);
  Index rank = 0;
  archive.transfer_object("factor", [&](Archive& factor) { rank = serialize_factor(factor, fit); });
  archive.transfer_list("aliased", fit.aliased, fit.features() - rank, count_range);
  check_aliased(archive, fit.aliased, fit.features());
  if (archive.get_version() >= 2 &&
      archive.transfer_presence("wide_dependencies", fit.wide_dependencies != nullptr)) {
    ColumnDependencies dependencies;
    if (!archive.is_loading()) dependencies = *fit.wide_dependencies;
    archive.transfer_object("wide_dependencies", [&](Archive& fields) {
      serialize(fields, dependencies, fit.features());
    });
    fit.wide_dependencies = std::make_shared<const ColumnDependencies>(std::move(dependencies));
  }
}

template <class Scalar>
void serialize(Archive& archive, PolynomialFit<Scalar>& fit, const PolynomialOptions& options) {
  archive.transfer_list("coefficients", fit.coefficients, options.degree, any_number);
  archive.transfer_field("intercept", fit.intercept, any_number);
  serialize_report(archive, fit.report);
  if (archive.get_version() >= 2) archive.transfer_field("final_node", fit.basis.final_node);
  archive.transfer_object("basis", [&](Archive& basis) {
    basis.transfer_field("scale", fit.basis.scale, power_of_two);
    basis.transfer_field("nodes", fit.basis.nodes);
    if (fit.basis.degree() > options.degree)
      basis.throw_field_error("nodes", "has more values than the degree");
    basis.transfer_list("factors", fit.basis.factors, fit.basis.degree(), power_of_two);
    basis.transfer_list("coefficients", fit.basis_coefficients, fit.basis.degree() + 1);
  });
  archive.transfer_object("factor", [&](Archive& factor) {
    const Index rank = serialize(factor, fit.factorization);
    check_feature_count(factor, fit.factorization.columns, fit.basis.degree());
    if (rank != fit.basis.degree()) factor.throw_field_error("lower", "must have full rank");
  });
}

}  // namespace regress::detail::json
