#pragma once

// Least squares on the summary of a window, under the rules of `Ols`, in preallocated storage.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "regress/data/precision.hpp"
#include "regress/data/weight_policy.hpp"
#include "regress/solvers/rolling/standard_errors.hpp"

namespace regress::detail {

template <FloatOrDouble Scalar>
struct WindowFit {
  LinearFit<Scalar> linear;
  std::string_view solver = {};  ///< For `FitReport`, whose string could allocate.
  Index rank = 0;
  Vector<Scalar> standard_errors = {};  ///< The intercept's first. Empty unless requested.
  Scalar r_squared = 0;
  Scalar residual_sd = 0;
};

template <FloatOrDouble Scalar>
class WindowSolver {
 public:
  WindowSolver(Index feature_count, const WindowSettings& settings)
      : fits_(settings.target_count, {allocate_linear_fit<Scalar>(feature_count, true)}),
        settings_(settings),
        double_lower_(PanelMatrix<double>::zero(feature_count + settings.target_count,
                                                feature_count + settings.target_count)),
        extended_{make_empty_statistics(feature_count, settings.target_count),
                  PanelMatrix<DoubleDouble>::zero(double_lower_.rows(), double_lower_.rows()),
                  {}},
        rank_rule_(feature_count),
        norms_(feature_count),
        slopes_(Vector<double>(feature_count), Vector<DoubleDouble>(feature_count)),
        error_solvers_({feature_count, settings}, {feature_count, settings}),
        residual_squares_(settings.target_count) {
    if (!settings.standard_errors) return;
    for (WindowFit<Scalar>& fit : fits_) {
      fit.standard_errors.setZero(feature_count + (settings.fit_intercept ? 1 : 0));
    }
  }

  /// One fit for each target.
  [[nodiscard]] std::span<const WindowFit<Scalar>> get_fits() const { return fits_; }

  /// Chooses the route, and fits a window that is not empty.
  void solve(const WindowSummary<Scalar>& window) {
    const ExtendedGram& gram = *window.gram;
    if (!settings_.fit_intercept) {
      extended_.columns = gram.columns;
      extended_.columns.remove_centering();
    }
    const ExtendedStatistics& columns = settings_.fit_intercept ? gram.columns : extended_.columns;
    if (try_factorize_in_double(gram, columns)) {
      return extract_fits("cholesky", window, columns, double_lower_);
    }
    extended_.columns = columns;
    factorize_extended(gram, window.min_relative_pivot);
    const bool has_rows = window.rows.row_count() > 0;
    if (!requires_observations<Scalar>(extended_) && !(has_rows && has_unresolved_column())) {
      return extract_fits("extended_cholesky", window, columns, extended_.lower);
    }
    if (!has_rows) {
      throw_weight_range_error(columns.weights,
                               ", so the rows of low weight are lost in a summary of collinear "
                               "columns: set a window");
    }
    // The only route that allocates.
    const GramFactorization<DoubleDouble> factorization =
        factorize_rows(compute_extended_gram(window.rows, check_weights(window.rows)), window.rows,
                       settings_.fit_intercept);
    residual_squares_ = factorization.residual_squares;
    extract_fits(factorization.is_from_givens_qr ? "givens_qr" : "extended_cholesky", window,
                 factorization.columns, factorization.lower);
  }

 private:
  [[nodiscard]] Index get_feature_count() const { return norms_.size(); }

  /// Copies the products, about the origin if there is no intercept.
  template <Precision Real>
  void load_products(const ExtendedGram& gram, PanelMatrix<Real>& products) const {
    const ExtendedStatistics& columns = gram.columns;
    const Index size = columns.column_count();
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) products.set(i, j, static_cast<Real>(gram.products(i, j)));
      if (settings_.fit_intercept) continue;
      const Real sum =
          static_cast<Real>(columns.means(i)) * static_cast<Real>(columns.total_weight);
      for (Index j = 0; j <= i; ++j) {
        products.set(i, j, products(i, j) + sum * static_cast<Real>(columns.means(j)));
      }
    }
  }

  /// Returns whether the error growth of the factor is within `max_error_growth`.
  bool try_factorize_in_double(const ExtendedGram& gram, const ExtendedStatistics& columns) {
    const Index p = get_feature_count();
    const double floor = compute_rounding_floor(p, epsilon<Scalar>);
    for (Index j = 0; j < p; ++j) {
      norms_(j) =
          std::sqrt(std::max(columns.squares(j).high, floor * columns.get_uncentered_squares(j)));
      if (norms_(j) == 0) return false;
    }
    load_products(gram, double_lower_);
    return factorize_and_estimate_growth(double_lower_, norms_.data(), residual_squares_.data(),
                                         std::get<Vector<double>>(slopes_)) < max_error_growth;
  }

  void factorize_extended(const ExtendedGram& gram, double min_relative_pivot) {
    const ExtendedStatistics& columns = extended_.columns;
    load_products(gram, extended_.lower);
    reset_rank_rule(rank_rule_, columns, settings_.fit_intercept, epsilon<Scalar>);
    factorize_cholesky(extended_.lower, [&](Index j, const DoubleDouble& pivot) {
      const Index p = get_feature_count();
      if (j >= p) residual_squares_(j - p) = std::max(0.0, pivot.high);
      return j < p && pivot.high > min_relative_pivot * columns.squares(j).high &&
             rank_rule_.accept_column(extended_.lower, j, pivot.high);
    });
  }

  /// Whether `Ols` would read the rows again for a column that varies. One that is constant in the
  /// window, as a dummy often is, is constant under any weights.
  [[nodiscard]] bool has_unresolved_column() const {
    if (!is_graded<Scalar>(extended_.columns.weights)) return false;
    for (Index j = 0; j < get_feature_count(); ++j) {
      if (extended_.columns.squares(j).high > 0 && !is_resolved(extended_, j)) return true;
    }
    return false;
  }

  /// Σ w r² = vᵀ G v in double-double, for v = [-slopes, 1] and column `y` of [X y]. It is at its
  /// minimum, so the error of the slopes enters only to second order.
  [[nodiscard]] double compute_residual_squares(const ExtendedGram& gram,
                                                const Vector<double>& slopes, Index y) const {
    DoubleDouble total = gram.products(y, y);
    dispatch([&]<int>() REGRESS_KERNEL {
      DoubleDouble mean_residual = gram.columns.means(y);
      for (Index i = 0; i < slopes.size(); ++i) {
        DoubleDouble sum = -gram.products(y, i);
        for (Index j = 0; j <= i; ++j) {
          accumulate_product(sum, gram.products(i, j), {j < i ? slopes(j) : slopes(j) / 2});
        }
        accumulate_product(total, sum, {2 * slopes(i)});
        accumulate_product(mean_residual, gram.columns.means(i), {-slopes(i)});
      }
      if (settings_.fit_intercept) return;
      mean_residual = renormalize(mean_residual);
      accumulate_product(total, mean_residual * mean_residual, gram.columns.total_weight);
    });
    return std::max(0.0, renormalize(total).high);
  }

  /// Sets the coefficients and R² of one target, and returns its Σ w r².
  template <Precision Real>
  double solve_target(const ExtendedGram& gram, const ExtendedStatistics& columns,
                      const PanelMatrix<Real>& lower, Index target) {
    const Index p = get_feature_count();
    WindowFit<Scalar>& fit = fits_[target];
    auto& slopes = std::get<Vector<Real>>(slopes_);
    double explained_squares = 0;
    for (Index j = 0; j < p; ++j) {
      slopes(j) = lower(p + target, j);
      explained_squares += to_double(slopes(j)) * to_double(slopes(j));
    }
    solve_upper(lower, slopes.data(), p);
    // Inside a kernel, its double-double products compile to FMA instructions and not to calls.
    dispatch([&]<int>() REGRESS_KERNEL { assign_linear_fit(fit.linear, columns, slopes, target); });

    double residual_squares = residual_squares_(target);
    if constexpr (!is_double_double<Real>) {
      // A pivot in double keeps 12 digits above this fraction of the terms that cancel in it.
      constexpr double min_residual_fraction = 1e-4;
      if (residual_squares <
          min_residual_fraction * std::max(explained_squares, sum_term_squares(columns, slopes))) {
        residual_squares = compute_residual_squares(gram, slopes, p + target);
      }
    }
    fit.r_squared = static_cast<Scalar>(explained_squares / (explained_squares + residual_squares));
    return residual_squares;
  }

  template <Precision Real>
  void extract_fits(std::string_view solver, const WindowSummary<Scalar>& window,
                    const ExtendedStatistics& columns, const PanelMatrix<Real>& lower) {
    const Index p = get_feature_count();
    Index rank = 0;
    for (Index j = 0; j < p; ++j) rank += is_aliased(lower, j) ? 0 : 1;
    auto& error_solver = std::get<StandardErrorSolver<Real>>(error_solvers_);
    const double degrees_of_freedom = error_solver.analyze_window(window, columns, lower, rank);
    const double sqrt_weight_scale = std::sqrt(columns.weight_scale);
    for (Index target = 0; target < settings_.target_count; ++target) {
      const double residual_squares = solve_target(*window.gram, columns, lower, target);
      const double sigma = degrees_of_freedom > 0 ? std::sqrt(residual_squares / degrees_of_freedom)
                                                  : std::numeric_limits<double>::quiet_NaN();
      WindowFit<Scalar>& fit = fits_[target];
      fit.solver = solver;
      fit.rank = rank;
      fit.residual_sd = static_cast<Scalar>(sigma / sqrt_weight_scale / columns.scales(p + target));
      if (!settings_.standard_errors) continue;
      error_solver.write_errors(fit.standard_errors, columns, lower, p + target, sigma);
    }
  }

  std::vector<WindowFit<Scalar>> fits_;
  WindowSettings settings_;
  PanelMatrix<double> double_lower_;
  GramFactorization<DoubleDouble> extended_;
  RankRule rank_rule_;
  Vector<double> norms_;
  std::tuple<Vector<double>, Vector<DoubleDouble>> slopes_;
  std::tuple<StandardErrorSolver<double>, StandardErrorSolver<DoubleDouble>> error_solvers_;
  Vector<double> residual_squares_;  // The pivot of each target.
};

}  // namespace regress::detail
