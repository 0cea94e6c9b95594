#pragma once

// Quantile regression on any number of rows, by Portnoy and Koenker's preprocessing: only the rows
// near the fit enter a linear program, and a pass over the others checks the sign of each.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/fit_report.hpp"
#include "regress/solvers/quantile/interior_point.hpp"
#include "regress/solvers/quantile/row_passes.hpp"
#include "regress/solvers/quantile/simplex.hpp"

namespace regress::detail::quantile {

struct Solution {
  Vertex vertex;
  FitReport report;
};

/// Holds the work that does not depend on the quantile.
class WorkingSetSolver {
 public:
  /// The columns of `terms` must be independent, with mean squares near 1. The weights are
  /// positive.
  WorkingSetSolver(RowBlocks terms, Vector<double> weights)
      : terms_(std::move(terms)),
        weights_(std::move(weights)),
        row_norms_(compute_row_norms(terms_)) {
    draw_sample();
  }

  /// The vertex that minimizes Σ w ℓ(target - A β). It may be called concurrently.
  [[nodiscard]] Solution solve(const Vector<double>& target, const PinballLoss& loss) const {
    Solution solution{{}, {.solver = "simplex"}};
    Index& iteration_count = solution.report.iteration_count;
    Vector<double> coefficients = Vector<double>::Zero(term_count());
    Vector<double> residuals = perturb_ties(target);
    if (!is_small()) {
      solution.report.solver = sample_solver_ ? "sampled_interior_point" : "interior_point";
      coefficients = approximate_optimum(residuals, loss, iteration_count);
    }
    solution.vertex =
        find_vertex(target, loss, std::move(coefficients), residuals, iteration_count);
    return solution;
  }

 private:
  /// The half-width of the band, in standard errors of the fit to the sample.
  static constexpr double band_half_width = 3.5;

  [[nodiscard]] Index row_count() const { return terms_.row_count; }
  [[nodiscard]] Index term_count() const { return terms_.column_count; }
  [[nodiscard]] Index get_max_undecided_count() const { return 2 * term_count() + 8; }
  [[nodiscard]] Index get_working_set_size() const { return 2 * get_max_undecided_count(); }

  /// Whether the simplex method on all the rows is as fast as finding a starting point for it.
  [[nodiscard]] bool is_small() const {
    return term_count() == 0 || row_count() <= std::max<Index>(128, get_working_set_size());
  }

  /// |r| / ‖a‖: the smallest change of β that changes the sign of each residual.
  [[nodiscard]] Vector<double> compute_distances(const Vector<double>& residuals) const {
    return generate_values(row_count(),
                           [&](Index i) { return std::abs(residuals(i)) / row_norms_(i); });
  }

  /// The number of rows within `band_half_width` of the fit to the sample. The second term
  /// dominates for an extreme quantile, which has few sample rows beyond it.
  [[nodiscard]] Index estimate_band_size(double quantile) const {
    const double terms_per_row =
        static_cast<double>(term_count()) / static_cast<double>(sample_rows_.size());
    return std::llround(2 * band_half_width * static_cast<double>(row_count()) *
                        (std::sqrt(quantile * (1 - quantile) * terms_per_row) + terms_per_row));
  }

  /// Draws each row with a probability proportional to w ‖a‖, so that the sample has the rows of
  /// high weight or leverage, such as those of a rare category. Its size is that of the median's
  /// band. There is no sample unless both together are well below the row count.
  void draw_sample() {
    const auto count = static_cast<double>(row_count());
    const double size =
        std::pow(band_half_width * count * std::sqrt(static_cast<double>(term_count())), 2.0 / 3);
    if (is_small() || 3 * size > count) return;
    const double factor = size / weights_.dot(row_norms_);
    std::vector<double> weights;
    Random random(0);
    for (Index i = 0; i < row_count(); ++i) {
      const double probability = std::min(1.0, factor * weights_(i) * row_norms_(i));
      if (random.next_uniform() >= probability) continue;
      sample_rows_.push_back(i);
      weights.push_back(weights_(i) / probability);
    }
    const Index sample_size = std::ssize(sample_rows_);
    if (sample_size < term_count()) return;
    auto sample = allocate_large_matrix<Matrix<double>>(sample_size, term_count());
    split_rows(terms_, sample_rows_, [](Index) { return 0.0; }, sample);
    auto load_rows = [sample = std::move(sample)](Range rows, PanelMatrix<double>& block) {
      pack_panels(make_view(sample).slice_rows(rows.begin, rows.size()), block);
    };
    sample_solver_ = std::make_unique<WorkingSetSolver>(
        RowBlocks{sample_size, term_count(), std::move(load_rows)},
        Vector<double>::Map(weights.data(), sample_size));
  }

  /// The subproblem of `rows`, in which each other row keeps the sign of its residual. Rows of
  /// zeros, whose loss is constant, pad it to a multiple of `max_lanes`.
  [[nodiscard]] Subproblem make_subproblem(const PinballLoss& loss, const std::vector<Index>& rows,
                                           const Vector<double>& target,
                                           const Vector<double>& residuals) const {
    const Index size = pad_to_panel(std::ssize(rows));
    Subproblem problem{loss,
                       allocate_large_matrix<Matrix<double>>(size, term_count()),
                       Vector<double>(size),
                       Vector<double>(size),
                       {}};
    problem.terms.bottomRows(size - std::ssize(rows)).setZero();
    problem.omitted_gradient = split_rows(
        terms_, rows, [&](Index i) { return weights_(i) * loss.compute_gradient(residuals(i)); },
        problem.terms);
    for (Index k = 0; k < size; ++k) {
      const Index row = rows[std::min(k, std::ssize(rows) - 1)];
      problem.target(k) = target(row);
      problem.weights(k) = weights_(row);
    }
    return problem;
  }

  /// Tied rows can all lie on the optimal fit. A random perturbation assigns them signs that
  /// satisfy the optimality condition, so that few of them need to enter a linear program.
  [[nodiscard]] Vector<double> perturb_ties(const Vector<double>& target) const {
    const double magnitude = estimate_typical_magnitude(target);
    const double scale = magnitude > 0 ? magnitude : 1;
    return generate_values(row_count(), [&](Index i) {
      const double fraction = quantile_tie_perturbation * (Random(~i).next_uniform() - 0.5);
      return target(i) + fraction * (std::abs(target(i)) + scale);
    });
  }

  /// Coefficients near the optimum. `residuals` holds the target on entry, and their residuals on
  /// return. The sample is fitted recursively. The band around that fit then doubles until almost
  /// every row outside it keeps its sign.
  Vector<double> approximate_optimum(Vector<double>& residuals, const PinballLoss& loss,
                                     Index& iteration_count) const {
    Vector<double> coefficients = Vector<double>::Zero(term_count());
    Index band_size = row_count();
    if (sample_solver_) {
      Vector<double> sample_residuals(sample_solver_->row_count());
      for (Index k = 0; const Index row : sample_rows_) sample_residuals(k++) = residuals(row);
      coefficients = sample_solver_->approximate_optimum(sample_residuals, loss, iteration_count);
      compute_residuals(terms_, residuals, coefficients, residuals);
      band_size = estimate_band_size(loss.quantile);
    }
    for (;; band_size *= 2) {
      Vector<double> distances = compute_distances(residuals);
      const std::vector<Index> rows = select_smallest(distances, band_size);
      const bool has_all_rows = std::ssize(rows) == row_count();
      const auto step = InteriorPoint(make_subproblem(loss, rows, residuals, residuals),
                                      has_all_rows ? 1 - loss.quantile : 0.5)
                            .solve(get_max_undecided_count(), iteration_count);
      if (step) {
        Vector<double> next = std::move(distances);  // Reuses the allocation.
        compute_residuals(terms_, residuals, *step, next);
        const auto has_crossed = [&](Index i) { return (next(i) < 0) != (residuals(i) < 0); };
        Index crossed_count = -std::ranges::count_if(rows, has_crossed);
        for (Index i = 0; i < row_count(); ++i) crossed_count += has_crossed(i) ? 1 : 0;
        // With few errors of sign the step is an improvement, and the simplex method completes it.
        if (10 * crossed_count <= band_size) {
          coefficients += *step;
          residuals.swap(next);
          if (crossed_count <= get_max_undecided_count()) return coefficients;
        }
      }
      if (has_all_rows) return coefficients;
    }
  }

  /// The optimal vertex. Each row outside the working set is assumed to have the sign of its entry
  /// of `assumed_residuals`. The set doubles, by the rows that violate that most or come nearest to
  /// it, until there is no violation beyond rounding error.
  Vertex find_vertex(const Vector<double>& target, const PinballLoss& loss,
                     Vector<double> coefficients, const Vector<double>& assumed_residuals,
                     Index& iteration_count) const {
    const Index max_pivot_count = 1000 + 200 * term_count();  // A cold start takes about p log n.
    Vector<double> margins = compute_distances(assumed_residuals);
    for (Index size = is_small() ? row_count() : get_working_set_size();; size *= 2) {
      const std::vector<Index> rows = select_smallest(margins, size);
      const bool has_all_rows = std::ssize(rows) == row_count();
      std::optional<Vertex> vertex =
          Simplex(make_subproblem(loss, rows, target, assumed_residuals), coefficients)
              .solve(max_pivot_count, iteration_count);
      if (vertex) {
        for (Index& row : vertex->basis) row = rows[row];
        if (has_all_rows) return std::move(*vertex);
        coefficients = vertex->coefficients;
        compute_margins(target, *vertex, assumed_residuals, margins);
        for (const Index row : rows) margins(row) = 0;
        if ((margins.array() >= 0).all()) return std::move(*vertex);
      } else if (has_all_rows) {
        throw_error<NotConverged>("quantile ", loss.quantile,
                                  ": the simplex method found no nonsingular basis of ",
                                  term_count(), " rows");
      }
      for (const Index row : rows) margins(row) = -std::numeric_limits<double>::infinity();
    }
  }

  /// The distance of each row from `vertex`, which is negative if the assumed sign is wrong.
  void compute_margins(const Vector<double>& target, const Vertex& vertex,
                       const Vector<double>& assumed_residuals, Vector<double>& margins) const {
    Vector<double> basis_target(term_count());
    for (Index k = 0; const Index row : vertex.basis) basis_target(k++) = target(row);
    const double magnitude = estimate_typical_magnitude(basis_target);
    compute_residuals(terms_, target, vertex.coefficients, margins);
    assign_values(margins, [&](Index i) {
      const double tolerance = quantile_sign_tolerance * (std::abs(target(i)) + magnitude);
      const double sign = 1 - 2 * static_cast<double>(assumed_residuals(i) < 0);
      return (sign * margins(i) + tolerance) / row_norms_(i);
    });
  }

  RowBlocks terms_;
  Vector<double> weights_;
  Vector<double> row_norms_;  // ‖a‖, to which the error of a fitted value is proportional.
  std::vector<Index> sample_rows_;
  std::unique_ptr<const WorkingSetSolver> sample_solver_;
};

}  // namespace regress::detail::quantile
