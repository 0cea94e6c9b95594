#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "regress/core/estimator.hpp"
#include "regress/core/progress.hpp"
#include "regress/core/smoothing_kernel.hpp"
#include "regress/selection/bandwidth/search.hpp"
#include "regress/solvers/local/fit.hpp"

namespace regress {

/// Give at most one of `bandwidth`, `bandwidths` and `span`. With none, the bandwidths are chosen
/// by cross-validation.
struct LocallyWeightedOptions {
  /// The width k of the kernel, in the data's units: a row is u = |x - q| / k from the query q.
  std::optional<double> bandwidth = std::nullopt;
  /// The same, with one width for each feature.
  std::vector<double> bandwidths = {};
  /// The fraction of the rows, in (0, 1], in each query's window, as in R's `loess`.
  std::optional<double> span = std::nullopt;
  /// Gaussian if unset, or tricube with a span.
  std::optional<Kernel> kernel = std::nullopt;
  /// Of the local polynomial: 0, 1 or 2.
  int degree = 1;
  /// Refits that multiply each weight by the bisquare of its residual. R's `lowess` uses 3.
  int robust_iterations = 0;
  /// A window widens until this many distinct rows have weight. If unset, it is chosen with the
  /// bandwidths, and a given bandwidth does not widen. A span ignores it.
  std::optional<Index> min_neighbors = std::nullopt;
  /// Without it the local polynomial has no constant term, so it passes through the origin.
  bool fit_intercept = true;
  Progress progress = {};
};

/// The bandwidths that a search scored in full, in ascending order, and their leave-one-out errors.
struct ErrorCurve {
  Eigen::MatrixXd bandwidths;  ///< One row for each trial, one column for each feature.
  Eigen::VectorXd errors;      ///< The held-out sum w e^2 / sum w.
};

/// Locally weighted regression. For each query q it finds the polynomial f that minimizes
///
///   sum w_i K(u_i) (y_i - f(x_i))^2,
///
/// where u_i is the distance from x_i to q in bandwidths, and predicts f(q).
template <FloatOrDouble Scalar = double>
class LocallyWeighted
    : public detail::Estimator<Scalar, LocallyWeightedOptions, detail::local::Fit> {
  using Base = detail::Estimator<Scalar, LocallyWeightedOptions, detail::local::Fit>;
  friend Base;

 public:
  using Options = LocallyWeightedOptions;

  LocallyWeighted() = default;
  explicit LocallyWeighted(Options options) : Base(std::move(options)) {
    validate_options(this->get_options());
  }

  /// One for each feature, given or chosen. Empty with a span.
  [[nodiscard]] Eigen::VectorXd bandwidths() const {
    return copy_to_vector(this->get_fit().get_state().bandwidths);
  }

  /// The `min_neighbors` in use, given or chosen. Empty if the windows do not widen. Passing it and
  /// `bandwidths()` as options repeats the fit.
  [[nodiscard]] std::optional<Index> get_min_neighbors() const {
    const detail::local::Settings& settings = this->get_fit().get_state().settings;
    if (settings.width_rule != detail::local::WidthRule::widened) return std::nullopt;
    return settings.neighbor_count;
  }

  /// Empty unless the bandwidths were chosen.
  [[nodiscard]] ErrorCurve error_curve() const {
    const detail::local::SearchTrials& trials = this->get_fit().get_state().trials;
    const Index count = std::ssize(trials.errors);
    return {copy_to_vector(trials.bandwidths).reshaped(this->features(), count).transpose(),
            copy_to_vector(trials.errors)};
  }

  /// The gradient of each query's local polynomial, at the query: one row for each row of X.
  template <ArrayArgument Features>
  [[nodiscard]] Matrix<Scalar> slopes(const Features& X) const {
    return compute_slopes(detail::make_typed_view<Scalar>(detail::evaluate_if_needed(X)));
  }

  /// The standard error of each prediction. Each call estimates the noise from all training rows.
  template <ArrayArgument Features>
  [[nodiscard]] Vector<Scalar> standard_errors(const Features& X) const {
    return compute_standard_errors(detail::make_typed_view<Scalar>(detail::evaluate_if_needed(X)));
  }

 private:
  [[nodiscard]] Matrix<Scalar> compute_slopes(const detail::MatrixView<Scalar>& X) const {
    this->require_width("X", X.cols, " columns");
    if (this->get_options().degree == 0) {
      detail::throw_error("degree is 0: slopes need degree 1 or 2");
    }
    Matrix<Scalar> result(X.rows, X.cols);
    this->get_fit().compute_slopes(X, result.data());
    return result;
  }

  [[nodiscard]] Vector<Scalar> compute_standard_errors(const detail::MatrixView<Scalar>& X) const {
    this->require_width("X", X.cols, " columns");
    Vector<Scalar> result(X.rows);
    this->get_fit().compute_standard_errors(X, result.data());
    return result;
  }

  static void validate_options(const Options& options) {
    if (options.bandwidth) detail::require_positive("bandwidth", *options.bandwidth);
    for (std::size_t j = 0; j < options.bandwidths.size(); ++j) {
      detail::require_positive(detail::format_message("bandwidths[", j, "]"),
                               options.bandwidths[j]);
    }
    if (options.span) detail::require_fraction("span", *options.span);
    if (int{options.bandwidth.has_value()} + !options.bandwidths.empty() + !!options.span > 1) {
      detail::throw_error(
          "more than one of bandwidth, bandwidths and span is set: give at most one");
    }
    if (options.kernel && *options.kernel > Kernel::epanechnikov) {
      detail::throw_error("kernel is ", static_cast<int>(*options.kernel), ": it must be a Kernel");
    }
    detail::require_between("degree", options.degree, 0, 2);
    detail::require_between("robust_iterations", options.robust_iterations, 0, 1000);
    if (options.min_neighbors)
      detail::require_at_least_one("min_neighbors", *options.min_neighbors);
    if (options.degree == 0 && !options.fit_intercept) {
      detail::throw_error("degree is 0 and fit_intercept is false: the polynomial has no terms");
    }
  }

  [[nodiscard]] detail::local::Fit solve(const detail::Observations<Scalar>& rows) const {
    const Options& options = this->get_options();
    detail::local::Fit fit(make_state(rows), {.solver = "fixed_window"});
    if (options.span || !fit.get_state().bandwidths.empty()) {
      fit.iterate_robustness(options.robust_iterations, options.progress);
      return fit;
    }
    // Outliers would decide a single search, so a second one runs with robustness weights.
    const int search_count = options.robust_iterations > 0 ? 2 : 1;
    const Index neighbor_count = fit.get_state().settings.neighbor_count;
    for (int search = 0; search < search_count; ++search) {
      const Progress progress = [&](double fraction) {
        return !options.progress || options.progress((search + fraction) / search_count);
      };
      fit = detail::local::select_bandwidths(std::move(fit), neighbor_count, !options.min_neighbors,
                                             progress);
      fit.iterate_robustness(options.robust_iterations, {});
    }
    return fit;
  }

  /// Its bandwidths are empty unless they were given.
  [[nodiscard]] detail::local::FitState make_state(const detail::Observations<Scalar>& rows) const {
    using detail::local::WidthRule;
    const Options& options = this->get_options();
    const Index feature_count = rows.feature_count();
    const Index term_count =
        detail::local::count_terms(feature_count, options.degree, options.fit_intercept);
    if (!options.bandwidths.empty() && std::ssize(options.bandwidths) != feature_count) {
      detail::throw_error("bandwidths has ", options.bandwidths.size(), " values and X has ",
                          feature_count, " columns: they must match");
    }

    const Kernel default_kernel = options.span ? Kernel::tricube : Kernel::gaussian;
    detail::local::FitState state{.settings = {.kernel = options.kernel.value_or(default_kernel),
                                               .degree = options.degree,
                                               .fit_intercept = options.fit_intercept,
                                               .epsilon = detail::epsilon<Scalar>},
                                  .sample = detail::local::make_sample(rows),
                                  .bandwidths = options.bandwidths};
    if (options.bandwidth) state.bandwidths.assign(feature_count, *options.bandwidth);
    if (options.span) {
      state.settings.width_rule = WidthRule::span;
      state.settings.neighbor_count = count_span_rows(*options.span, state.sample.size());
    } else if (state.bandwidths.empty() || options.min_neighbors) {
      state.settings.width_rule = WidthRule::widened;
      state.settings.neighbor_count = options.min_neighbors.value_or(2 * term_count + 2);
    }
    return state;
  }

  /// As in R. The tolerance makes 0.29 of 100 rows 29.
  static Index count_span_rows(double span, Index row_count) {
    const auto count = static_cast<Index>(std::floor(span * static_cast<double>(row_count) + 1e-7));
    if (count < 1) {
      detail::throw_error("span is ", span, ": it must include at least one of the ", row_count,
                          " rows");
    }
    return count;
  }

  static Eigen::VectorXd copy_to_vector(const std::vector<double>& values) {
    return Eigen::Map<const Eigen::VectorXd>(values.data(), std::ssize(values));
  }
};

REGRESS_PRECOMPILE_ESTIMATOR(LocallyWeighted);

}  // namespace regress
