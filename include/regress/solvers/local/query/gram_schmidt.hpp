#pragma once

// The default solver of a query: Gram-Schmidt on a design, in the inner product Σ w a b.
//
// With orthogonal terms qₖ of squared norm dₖ, the fit at x is Σ qₖ(x) <qₖ, y> / dₖ. Each qₖ is
// stored as a combination of the design's columns, so only their inner products are needed. Where
// that combination would cancel, qₖ replaces its column and is reorthogonalized, so the condition
// number is never squared. The solver accepts the negative weights of proxies. It checks each term,
// and reports failure where it would lose accuracy.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/local/query/column_products.hpp"

namespace regress::detail::local {

enum class SolveStatus : std::uint8_t {
  solved,
  truncated,       ///< The sites beyond the cutoff may change the result.
  ill_conditioned  ///< The terms cancel, or the weights of the proxies do.
};

class GramSchmidt {
 public:
  GramSchmidt(Design& design, const Basis& basis)
      : design_(&design), basis_(&basis), products_(design, basis.size()), terms_(basis.size()) {}

  /// Overwrites the design and `functionals`. Each row of `functionals` has one entry for each
  /// term: its value at the query, then any derivatives. `results` receives each row applied to the
  /// fit. `omitted_squares[k]` bounds Σ w tₖ² over the sites beyond the cutoff.
  SolveStatus solve(std::span<const double> omitted_squares, std::span<double> functionals,
                    std::span<double> results) {
    std::ranges::fill(results, 0);
    const double* weights = design_->get_weights();
    const bool has_constant = basis_->get_degree(0) == 0;
    total_weight_ = has_constant ? 0 : std::reduce(weights, weights + design_->size());
    for (Index k = 0; k < size(); ++k) {
      OrthogonalTerm& term = terms_[k] = {.rounding_error = basis_->get_rounding_error(k)};
      if (!products_.contains(k) || k == 0) products_.compute_panel(k);
      for (int pass = 0; !orthogonalize_term(k, functionals) && pass < 2; ++pass) replace_column(k);
      if (k == 0 && has_constant) total_weight_ = term.norm;

      if (!(term.magnitude <= max_proxy_cancellation * term.norm)) {
        if (products_.has_negative_weights(k)) return SolveStatus::ill_conditioned;
        term.norm = 0;
      }
      if (!(term.norm > iterative_resolution * term.projected_norm && term.norm > min_local_norm) ||
          is_rounding_error(k)) {
        // The bound on the data's rounding error is tight enough only in a linear basis.
        const bool is_linear = basis_->get_degree(size() - 1) < 2;
        const double tolerance =
            local_cancellation_limit * std::sqrt(term.projected_norm / total_weight_) +
            (is_linear ? term.rounding_error : 0);
        if (!(find_max_entry(k) <= tolerance)) return SolveStatus::ill_conditioned;
        // The term is aliased on every gathered site. Drop it if no result depends on it.
        if (results.size() > 1 || !(std::abs(functionals[k]) <= tolerance)) {
          return SolveStatus::truncated;
        }
        continue;
      }
      if (!(omitted_squares[k] <= max_omitted_fraction * term.norm)) return SolveStatus::truncated;
      term.inverse_norm = 1 / term.norm;
      term.query_value = functionals[k];
      for (Index r = 0; r < std::ssize(results); ++r) {
        results[r] += term.response * term.inverse_norm * functionals[r * size() + k];
      }
    }
    return SolveStatus::solved;
  }

  // The remaining members need a successful `solve`.

  /// l / w of a point at the query, if it had the anchor's kernel weight.
  [[nodiscard]] double compute_leverage() const {
    double total = 0;
    for (const OrthogonalTerm& term : terms_) {
      total += term.query_value * term.inverse_norm * term.query_value;
    }
    return total * design_->get_kernel()[design_->get_cover().get_anchor_index()];
  }

  /// The polynomial p = Σ qₖ(query) qₖ / dₖ at each point. The equivalent kernel is l = w K p.
  void compute_influence(double* output) {
    evaluate_expansion(&OrthogonalTerm::query_value, output);
  }
  /// The fitted polynomial at each point.
  void compute_fitted(double* output) { evaluate_expansion(&OrthogonalTerm::response, output); }

  /// Σ l² / w
  [[nodiscard]] double compute_variance() {
    double* influence = design_->get_scratch(0);
    compute_influence(influence);
    return dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using P = Pack<Lanes>;
      P total{};
      for (Index i = 0; i < design_->size(); i += Lanes) {
        const P p = P::load(influence + i);
        total +=
            (P::load(design_->get_weights() + i) * p) * (P::load(design_->get_kernel() + i) * p);
      }
      return total.sum();
    });
  }

 private:
  /// The signs of the proxies' weights may cost four digits.
  static constexpr double max_proxy_cancellation = 1e4;

  /// All norms are squared.
  struct OrthogonalTerm {
    double rounding_error = 0;  ///< A bound for each entry, from the rounding of the data.
    double projected_norm = 0;  ///< Of the projection onto the earlier terms.
    double magnitude = 0;       ///< Σ |w| t² of the column.
    double norm = 0;            ///< d
    double response = 0;        ///< <q, y>
    double inverse_norm = 0;    ///< 0 if the term is dropped.
    double query_value = 0;
  };

  [[nodiscard]] Index size() const { return std::ssize(terms_); }

  /// The coefficients of columns 0 to k in qₖ.
  double* get_combination(Index k) { return &combinations_[k * (k + 1) / 2]; }

  /// Projects the earlier terms out of column k. Returns whether the inner products were accurate
  /// enough for that.
  bool orthogonalize_term(Index k, std::span<double> functionals) {
    combinations_.resize(std::max(std::ssize(combinations_), (k + 1) * (k + 2) / 2));
    OrthogonalTerm& term = terms_[k];
    const double* gram_row = products_.get_gram_row(k);
    double* combination = get_combination(k);
    double projected_norm = 0;
    term.response = products_.get_response(k);
    for (Index j = 0; j < k; ++j) {
      const double* earlier = get_combination(j);
      const double product = std::inner_product(earlier, earlier + j + 1, gram_row, 0.0);
      const double factor = product * terms_[j].inverse_norm;
      combination[j] = 0;
      for (Index i = 0; i <= j; ++i) combination[i] -= factor * earlier[i];
      projected_norm += factor * product;
      term.response -= factor * terms_[j].response;
      term.rounding_error += std::abs(factor) * terms_[j].rounding_error;
      for (Index row = 0; row < std::ssize(functionals); row += size()) {
        functionals[row + k] -= factor * functionals[row + j];
      }
    }
    combination[k] = 1;
    term.projected_norm += projected_norm;
    term.norm = gram_row[k] - projected_norm;
    term.magnitude = products_.get_magnitude(k);

    double magnitude = 0;
    for (Index j = 0; j <= k; ++j)
      magnitude += combination[j] * combination[j] * terms_[j].magnitude;
    return projected_norm == 0 ||
           (magnitude <= max_error_growth * term.norm &&
            term.norm > iterative_resolution * term.projected_norm && !may_be_rounding_error(term));
  }

  /// Overwrites column k with qₖ.
  void replace_column(Index k) {
    design_->combine_terms({get_combination(k), static_cast<std::size_t>(k + 1)},
                           design_->get_term(k));
    products_.compute_panel(k);
  }

  /// Writes Σ qₖ numeratorₖ / dₖ at each point.
  void evaluate_expansion(double OrthogonalTerm::* numerator, double* output) {
    coefficients_.assign(size(), 0);
    for (Index k = 0; k < size(); ++k) {
      const double factor = terms_[k].*numerator * terms_[k].inverse_norm;
      for (Index j = 0; j <= k; ++j) coefficients_[j] += factor * get_combination(k)[j];
    }
    design_->combine_terms(coefficients_, output);
  }

  [[nodiscard]] bool may_be_rounding_error(const OrthogonalTerm& term) const {
    return term.rounding_error * term.rounding_error * total_weight_ >=
           max_rounding_fraction * term.norm;
  }

  /// Whether too much of term k's norm comes from entries that are within their rounding error.
  [[nodiscard]] bool is_rounding_error(Index k) const {
    if (!may_be_rounding_error(terms_[k])) return false;
    const double* q = design_->get_term(k);
    double norm = 0;
    for (Index i = 0; i < design_->size(); ++i) {
      if (std::abs(q[i]) <= terms_[k].rounding_error)
        norm += design_->get_weights()[i] * q[i] * q[i];
    }
    return norm >= max_rounding_fraction * terms_[k].norm;
  }

  /// The largest magnitude of term k at a point of nonzero weight.
  [[nodiscard]] double find_max_entry(Index k) const {
    return dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using P = Pack<Lanes>;
      const double* q = design_->get_term(k);
      P largest{};
      for (Index i = 0; i < design_->size(); i += Lanes) {
        const P weight = absolute_value(P::load(design_->get_weights() + i));
        largest =
            maximum(largest, select_if_less(P{}, weight, absolute_value(P::load(q + i)), P{}));
      }
      return reduce_max(largest);
    });
  }

  Design* design_;
  const Basis* basis_;
  ColumnProducts products_;
  std::vector<OrthogonalTerm> terms_;
  std::vector<double> combinations_;
  std::vector<double> coefficients_;
  double total_weight_ = 0;
};

}  // namespace regress::detail::local
