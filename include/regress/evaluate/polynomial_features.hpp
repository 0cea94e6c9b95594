#pragma once

// The expansion of columns into their powers and products.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "regress/data/input_traits.hpp"
#include "regress/data/observations.hpp"
#include "regress/kernels/matrix/pack.hpp"
#include "regress/kernels/memory.hpp"
#include "regress/kernels/threads.hpp"

namespace regress {

struct PolynomialFeaturesOptions {
  bool interactions = true;  ///< Also products of different columns.
};

namespace detail {

/// The product of a column of X and an earlier term.
struct Monomial {
  Index earlier_term;  ///< -1 for a term of degree 1.
  Index column;
};

inline std::vector<Monomial> list_monomials(Index row_count, Index column_count, Index degree,
                                            bool interactions) {
  require_between("degree", degree, 1, 100);
  double count = 1;  // With the constant, C(column_count + degree, degree).
  for (Index d = 1; d <= degree; ++d) {
    count +=
        static_cast<double>(column_count) * (interactions ? count / static_cast<double>(d) : 1);
  }
  if (count > 1e7 || count * static_cast<double>(row_count) > 1e10) {
    throw_error("degree is ", degree, ", which makes ", std::round(count - 1), " columns of ",
                row_count, " rows: the limits are 1e7 columns and 1e10 values");
  }

  std::vector<Monomial> terms;
  for (Index j = 0; j < column_count; ++j) terms.push_back({-1, j});
  Index first = 0;
  for (Index d = 2; d <= degree; ++d) {
    for (const Index end = std::ssize(terms); first < end; ++first) {
      const Index last_column = terms[first].column;
      for (Index j = last_column; j < (interactions ? column_count : last_column + 1); ++j)
        terms.push_back({first, j});
    }
  }
  return terms;
}

/// Writes `count` rows of a term to `output`, and returns whether they are finite. `values` holds
/// the columns of X and then the terms that are factors of later ones. It receives this term if it
/// has a column `term_index`.
template <class Scalar>
bool write_term(PanelMatrix<DoubleDouble>& values, Monomial term, Index term_index, Index count,
                Scalar* output) {
  return dispatch([&]<int Lanes>() REGRESS_KERNEL {
    using Layout = PanelMatrix<DoubleDouble>;
    Pack<Lanes> nan_accumulator{};  // 0 · x is NaN if x is not finite.
    std::array<Scalar, Lanes> tail;
    for (Index i = 0; i < count; i += Lanes) {
      auto value = Layout::load<Lanes>(values.get_address(i, term.column));
      if (term.earlier_term >= 0)
        value *= Layout::load<Lanes>(values.get_address(i, term.earlier_term));
      if (term_index < values.cols())
        Layout::store<Lanes>(values.get_address(i, term_index), value);
      Scalar* destination = i + Lanes <= count ? output + i : tail.data();
      value.high.store(destination);
      nan_accumulator += Pack<Lanes>::load(destination) * Pack<Lanes>{};
    }
    std::copy_n(tail.data(), count % Lanes, output + count / Lanes * Lanes);
    return nan_accumulator.sum() == 0;
  });
}

template <class Scalar>
Matrix<Scalar> evaluate_monomials(const MatrixView<Scalar>& X, const std::vector<Monomial>& terms) {
  auto result = allocate_large_matrix<Matrix<Scalar>>(X.rows, std::ssize(terms));
  const Index factor_count = terms.empty() ? 0 : std::max(X.cols, terms.back().earlier_term + 1);
  parallel_for_ranges(
      X.rows, 16 * static_cast<double>(result.size()), panel_height, [&](Range range) {
        constexpr Index block_rows = 128;
        auto values =
            PanelMatrix<DoubleDouble>::zero(std::min(block_rows, range.size()), factor_count);
        bool is_finite = true;
        for (Index first = range.begin; first < range.end; first += block_rows) {
          const Index count = std::min(block_rows, range.end - first);
          pack_panels(X.slice_rows(first, count), values);
          for (Index t = 0; t < result.cols(); ++t) {
            is_finite &= write_term(values, terms[t], t, count, &result(first, t));
          }
        }
        if (is_finite) return;
        require_finite("X", X);
        throw_error("a power of X is too large for its scalar type: rescale X or lower the degree");
      });
  return result;
}
REGRESS_PRECOMPILE_FUNCTION(evaluate_monomials);

}  // namespace detail

/// Every product of up to `degree` columns of X, in ascending degree and with no constant: for
/// columns a and b at degree 2, they are a, b, a², ab, b². Each is rounded only once.
template <ArrayArgument Features, class Scalar = detail::ScalarTypeOf<Features>>
[[nodiscard]] Matrix<Scalar> polynomial_features(const Features& X, Index degree,
                                                 PolynomialFeaturesOptions options = {}) {
  const auto& values = detail::evaluate_if_needed(X);
  return detail::evaluate_monomials(
      detail::make_typed_view<Scalar>(values),
      detail::list_monomials(values.rows(), values.cols(), degree, options.interactions));
}

}  // namespace regress
