#pragma once

// The solver of a query whose weights have any range: Givens rotations on the sites, by descending
// weight.
//
// The rank is decided site by site. A site outside the span of the earlier ones adds a pivot,
// however low its weight. A site within rounding error of that span adds none, so its rounding
// error cannot mask a site of lower weight. A term that never becomes a pivot is dropped.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "regress/linalg/givens_qr.hpp"
#include "regress/linalg/tolerances.hpp"
#include "regress/solvers/local/query/basis.hpp"
#include "regress/solvers/local/query/site_queue.hpp"

namespace regress::detail::local {

class GivensSolver {
 public:
  /// With several features, the propagated rounding error of a quadratic term is a loose bound,
  /// especially under graded weights. If it discarded an entry, the rank is decided under unit
  /// weights, and a last factorization treats the quadratic terms that are not aliased as exact.
  GivensSolver(const KdTree& tree, const Basis& basis, const SiteQueue& queue)
      : basis_(&basis), term_count_(basis.size()), columns_(term_count_), row_(term_count_) {
    for (Index k = 0; k < term_count_; ++k) columns_[k].term = k;
    factorize(tree, queue, true);
    if (!has_discarded_quadratic_ || tree.get_axis_count() == 1) return;
    factorize(tree, queue, false);
    for (Column& column : std::span(columns_).first(get_rank())) {
      column.is_exact = basis.get_degree(column.term) == 2;
    }
    factorize(tree, queue, true);
  }

  [[nodiscard]] bool empty() const { return sites_.empty(); }

  /// Applies `functional`, which has one entry for each term, to the fit. Running the rotations in
  /// reverse gives each site's coefficient l in the result.
  [[nodiscard]] Estimate compute_estimate(std::span<const double> functional, Index anchor) const {
    std::vector<double> coefficients(get_rank());
    for (Index k = 0; k < get_rank(); ++k) {
      coefficients[k] = functional[columns_[k].term];
      for (Index i = 0; i < k; ++i)
        coefficients[k] -= coefficients[i] * upper_[i * term_count_ + k];
    }
    Estimate estimate{0, 0, 0};
    auto rotation = rotations_.rbegin();
    for (auto added = sites_.rbegin(); added != sites_.rend(); ++added) {
      double l = 0;
      for (Index k = added->rotation_count - 1; k >= 0; --k, ++rotation) {
        const double coefficient = coefficients[k];
        coefficients[k] = rotation->cosine * coefficient - rotation->entry * l;
        l += rotation->sine * coefficient;
      }
      estimate.value += l * added->site.y;
      estimate.variance += l * l / added->site.weight;
      if (added->site.index == anchor) estimate.leverage = l / added->site.weight;
    }
    return estimate;
  }

 private:
  /// With several features, a site is ignored once the weights have fallen by e⁷⁰⁰, the range of a
  /// double. With one, each site adds a pivot, so no limit is needed.
  static constexpr double max_log_weight_range = 700;
  /// At full rank, sites whose weight is e¹²⁰ below that of the last pivot change nothing.
  static constexpr double negligible_log_ratio = 120;
  /// A later linear term becomes the pivot only if its entry is larger by this factor, so that of
  /// two aliased features the later is dropped. Quadratic terms use partial pivoting.
  static constexpr double linear_pivot_threshold = 10;

  struct Column {
    Index term = 0;
    bool is_exact = false;     ///< Whether the rounding error of the data is ignored.
    double variance = 0;       ///< Of the current entry, from the rounding of the data.
    double magnitude = 0;      ///< The sum of the magnitudes of the current entry's operands.
    double max_magnitude = 0;  ///< Over all sites.
  };

  struct AddedSite {
    SiteQueue::Site site;
    Index rotation_count;
  };

  static double square(double x) { return x * x; }

  [[nodiscard]] Index get_rank() const { return std::ssize(diagonal_); }

  void factorize(const KdTree& tree, SiteQueue queue, bool is_weighted) {
    std::ranges::sort(columns_, {}, &Column::term);
    for (Column& column : columns_) column.max_magnitude = 0;
    upper_.assign(term_count_ * std::min(term_count_, tree.size()), 0);
    upper_variances_ = upper_;
    diagonal_.clear();
    rotations_.clear();
    sites_.clear();

    std::vector<double> x(tree.get_axis_count());
    double log_range = 0;  // From the first `term_count_` sites to the current one.
    double log_ratio_to_pivot = 0;
    while (const auto site = queue.pop_site()) {
      if (x.size() > 1 && std::ssize(sites_) >= term_count_) log_range += site->log_ratio;
      log_ratio_to_pivot += site->log_ratio;
      if (log_range > max_log_weight_range) break;
      if (get_rank() == term_count_ && (!is_weighted || log_ratio_to_pivot > negligible_log_ratio))
        break;

      // Rescale so that this site has weight 1. A ratio of 1e100 already acts as a constraint.
      const double ratio = is_weighted ? std::exp(std::clamp(site->log_ratio, -230.0, 230.0)) : 1;
      for (double& element : diagonal_) element = std::min(element * ratio, 1e200);
      for (Index j = 0; j < std::ssize(x); ++j) x[j] = tree.get_coordinate(site->index, j);
      const double weight = eliminate_row(x.data());
      if (const Index pivot = find_pivot(); pivot < term_count_) {
        add_pivot(pivot, weight);
        log_ratio_to_pivot = 0;
      }
      sites_.push_back({*site, get_rank()});
    }
  }

  /// Rotates the terms at x into each pivot row, and returns the weight of the residual row.
  double eliminate_row(const double* x) {
    const Index rank = get_rank();
    for (Index j = 0; j < term_count_; ++j) {
      Column& column = columns_[j];
      row_[j] = basis_->evaluate_term(column.term, x);
      column.magnitude = std::abs(row_[j]);
      if (rank < term_count_) column.variance = square(basis_->get_rounding_error(column.term, x));
    }
    double weight = 1;
    for (Index k = 0; k < rank; ++k) {
      const std::span upper_row = std::span(upper_).subspan(k * term_count_, term_count_);
      for (Index j = rank; j < term_count_; ++j) {
        columns_[j].magnitude += std::abs(row_[k] * upper_row[j]);
        columns_[j].variance += columns_[k].variance * square(upper_row[j]);
      }
      const GivensRotation<double> rotation = apply_givens_rotation<double>(
          row_[k], diagonal_[k], weight, upper_row.subspan(k + 1), std::span(row_).subspan(k + 1));
      for (Index j = rank; j < term_count_; ++j) {
        double& upper_variance = upper_variances_[k * term_count_ + j];
        const double variance = columns_[j].variance;
        columns_[j].variance += square(rotation.entry) * upper_variance;
        upper_variance =
            square(rotation.cosine) * upper_variance + square(rotation.sine) * variance;
      }
      rotations_.push_back(rotation);
    }
    return weight;
  }

  /// Whether the linear factors of a quadratic term are pivots. Until then it is aliased with them.
  [[nodiscard]] bool has_pivot_factors(Index term) const {
    const auto is_pivot = [&](Index feature) {
      const auto end = columns_.begin() + get_rank();
      return std::ranges::find(columns_.begin(), end, basis_->get_linear_term(feature),
                               &Column::term) != end;
    };
    return is_pivot(basis_->get_term(term).first) && is_pivot(basis_->get_term(term).second);
  }

  /// Zeroes the entries of the residual row that are rounding error. Returns the column of the new
  /// pivot, or `term_count_` if there is none.
  Index find_pivot() {
    Index pivot = term_count_;
    for (Index j = get_rank(); j < term_count_; ++j) {
      Column& column = columns_[j];
      column.max_magnitude = std::max(column.max_magnitude, column.magnitude);
      const int degree = basis_->get_degree(column.term);
      const bool is_eligible = degree < 2 || has_pivot_factors(column.term);
      const double excess = std::abs(row_[j]) - local_cancellation_limit * column.max_magnitude;
      if (excess <= (column.is_exact ? 0 : std::sqrt(column.variance))) {
        has_discarded_quadratic_ |= degree == 2 && is_eligible && excess > 0;
        row_[j] = 0;
        continue;
      }
      const double threshold = degree == 2 ? 1 : linear_pivot_threshold;
      const bool is_preferred =
          pivot == term_count_ || (degree == basis_->get_degree(columns_[pivot].term) &&
                                   std::abs(row_[j]) > threshold * std::abs(row_[pivot]));
      if (is_eligible && is_preferred) pivot = j;
    }
    return pivot;
  }

  /// Moves column `pivot` next to the other pivots, and appends the residual row to the factor.
  void add_pivot(Index pivot, double weight) {
    const Index k = get_rank();
    const auto move_column = [&](auto first) {
      std::rotate(first + k, first + pivot, first + pivot + 1);
    };
    move_column(columns_.begin());
    move_column(row_.begin());
    for (Index i = 0; i < k; ++i) {
      move_column(upper_.begin() + i * term_count_);
      move_column(upper_variances_.begin() + i * term_count_);
    }
    const double entry = row_[k];
    for (Index j = k + 1; j < term_count_; ++j) {
      const double ratio = upper_[k * term_count_ + j] = row_[j] / entry;
      upper_variances_[k * term_count_ + j] =
          (columns_[j].variance + columns_[k].variance * square(ratio)) / square(entry);
    }
    diagonal_.push_back(std::max(weight * entry * entry, min_safe_magnitude));
    rotations_.push_back({entry, 0, 1 / entry});
  }

  const Basis* basis_;
  Index term_count_;
  std::vector<Column> columns_;          ///< The pivots first.
  std::vector<double> row_;              ///< The residual of the current site.
  std::vector<double> upper_;            ///< U: unit upper triangular, row-major.
  std::vector<double> upper_variances_;  ///< Of U's entries in the columns that are not pivots.
  std::vector<double> diagonal_;         ///< D
  std::vector<GivensRotation<double>> rotations_;
  std::vector<AddedSite> sites_;
  bool has_discarded_quadratic_ = false;
};

}  // namespace regress::detail::local
