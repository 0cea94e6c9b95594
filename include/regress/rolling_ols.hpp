#pragma once

#include <algorithm>
#include <exception>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "regress/core/member_result.hpp"
#include "regress/core/rolling_options.hpp"
#include "regress/data/input_traits.hpp"
#include "regress/solvers/rolling/fitter.hpp"

namespace regress {

/// Row k of each member belongs to the window whose last row is `first_row + k`. A window with too
/// few rows of positive weight has NaN for its fit, and rank 0.
template <FloatOrDouble Scalar = double>
struct RollingFits {
  Matrix<Scalar> coefficients;
  Vector<Scalar> intercepts;
  Vector<Index> ranks;  ///< The columns that are not aliased. The intercept is not counted.
  /// Empty unless requested. The intercept's is first. Infinite where they are not determined.
  Matrix<Scalar> standard_errors;
  Index first_row = 0;
  Vector<Index> row_counts = {};    ///< The rows of positive weight.
  Vector<Scalar> r_squared = {};    ///< Uncentered if there is no intercept. NaN if y is constant.
  Vector<Scalar> residual_sd = {};  ///< NaN with no residual degrees of freedom.
};

namespace detail {

struct RollingAccess;

inline WindowSettings make_window_settings(const RollingOptions& options) {
  return {options.window.value_or(0), get_forgetting_factor(options), options.fit_intercept,
          options.standard_errors};
}

template <FloatOrDouble Scalar>
void resize_fits(RollingFits<Scalar>& fits, Index window_count, Index feature_count,
                 const RollingOptions& options) {
  fits.coefficients.resize(window_count, feature_count);
  for (auto* values : {&fits.intercepts, &fits.r_squared, &fits.residual_sd})
    values->resize(window_count);
  for (auto* values : {&fits.ranks, &fits.row_counts}) values->resize(window_count);
  if (options.standard_errors) {
    fits.standard_errors.resize(window_count, count_parameters(options, feature_count));
  }
}

/// `fit` is null for a window with too few rows.
template <FloatOrDouble Scalar>
void store_fit(RollingFits<Scalar>& fits, Index last_row, Index row_count,
               const WindowFit<Scalar>* fit) {
  constexpr Scalar missing = std::numeric_limits<Scalar>::quiet_NaN();
  const Index k = last_row - fits.first_row;
  fits.row_counts(k) = row_count;
  fits.ranks(k) = fit ? fit->rank : 0;
  fits.intercepts(k) = fit ? fit->linear.intercept : missing;
  fits.r_squared(k) = fit ? fit->r_squared : missing;
  fits.residual_sd(k) = fit ? fit->residual_sd : missing;
  for (Index j = 0; j < fits.coefficients.cols(); ++j) {
    fits.coefficients(k, j) = fit ? fit->linear.coefficients(j) : missing;
  }
  for (Index j = 0; j < fits.standard_errors.cols(); ++j) {
    fits.standard_errors(k, j) = fit ? fit->standard_errors(j) : missing;
  }
}

/// One result for each target. Error messages call the targets `target_name`.
template <FloatOrDouble Scalar>
std::vector<RollingFits<Scalar>> fit_all_windows(const Observations<Scalar>& rows,
                                                 const RollingOptions& options,
                                                 const char* target_name = "y") {
  check_rolling_options(options);
  require_observations<Scalar>({rows.X, rows.y, {}});  // The weights may all be zero.
  const Index p = rows.feature_count();
  const Index first_length = get_first_window_length(options, p);
  if (first_length > rows.row_count()) {
    throw_error(options.window && !options.min_rows ? "window" : "min_rows", " is ", first_length,
                " and X has ", rows.row_count(), " rows: there must be at least one full window");
  }
  check_weights(rows);
  require_finite("X", rows.X, rows.weights);
  require_finite(target_name, rows.y, rows.weights);

  std::vector<RollingFits<Scalar>> results(rows.target_count());
  for (RollingFits<Scalar>& fits : results) {
    fits.first_row = first_length - 1;
    resize_fits(fits, rows.row_count() - fits.first_row, p, options);
  }
  WindowSettings settings = make_window_settings(options);
  settings.length = std::min(settings.length, rows.row_count());
  for (Index first = 0; first < rows.target_count(); first += settings.target_count) {
    settings.target_count = std::min(choose_target_group_size(p), rows.target_count() - first);
    for_each_window_fit<Scalar>(
        {rows.X, rows.y.slice_columns(first, settings.target_count), rows.weights}, settings,
        first_length - 1, get_min_row_count(options, p),
        [&](Index last_row, Index row_count, std::span<const WindowFit<Scalar>> fits) {
          for (Index k = 0; k < settings.target_count; ++k) {
            store_fit(results[first + k], last_row, row_count, fits.empty() ? nullptr : &fits[k]);
          }
        });
  }
  return results;
}
REGRESS_PRECOMPILE_FUNCTION(fit_all_windows);

/// Fits the latest window, and returns its error if it has one. A window that cannot be fitted,
/// such as one whose slope overflows, must not stop the stream, so the accessors throw the error.
template <FloatOrDouble Scalar>
std::exception_ptr try_fit_window(RollingFitter<Scalar>& fitter) {
  try {
    fitter.solve(1);
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}
REGRESS_PRECOMPILE_FUNCTION(try_fit_window);

template <FloatOrDouble Scalar, Strided Features, Strided Target, Strided... Weights>
RollingFits<Scalar> fit_rolling_target(const RollingOptions& options, const Features& X,
                                       const Target& y, const Weights&... weights) {
  return std::move(fit_all_windows(make_observations<Scalar>(X, y, weights...), options).front());
}

template <FloatOrDouble Scalar, Strided Features, Strided Targets, Strided... Weights>
std::vector<RollingFits<Scalar>> fit_rolling_targets(const RollingOptions& options,
                                                     const Features& X, const Targets& Y,
                                                     const Weights&... weights) {
  if (Y.rows() != X.rows()) {
    throw_error("Y has ", Y.rows(), " rows and X has ", X.rows(), ": they must match");
  }
  if (Y.cols() == 0) throw_error("Y has no columns: there must be at least one target");
  Observations<Scalar> rows = make_observations<Scalar>(X, Y.col(0), weights...);
  rows.y = make_typed_view<Scalar>(Y);
  return fit_all_windows(rows, options, "Y");
}

}  // namespace detail

/// The least-squares fit of every window of rows, each as `Ols` would give it.
///
///   const RollingFits<> fits = rolling_ols(X, y, {.window = 250});
template <ArrayArgument Features, ArrayArgument Target,
          FloatOrDouble Scalar = detail::ScalarTypeOf<Features>>
RollingFits<Scalar> rolling_ols(const Features& X, const Target& y,
                                const RollingOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::fit_rolling_target<Scalar>(options, evaluate_if_needed(X), evaluate_if_needed(y));
}

/// The same with a weight for each row. A row of weight zero advances the window, and its values
/// are ignored.
template <ArrayArgument Features, ArrayArgument Target,
          detail::ArrayArgumentOtherThan<RollingOptions> Weights,
          FloatOrDouble Scalar = detail::ScalarTypeOf<Features>>
RollingFits<Scalar> rolling_ols(const Features& X, const Target& y, const Weights& weights,
                                const RollingOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::fit_rolling_target<Scalar>(options, evaluate_if_needed(X), evaluate_if_needed(y),
                                            evaluate_if_needed(weights));
}

/// `rolling_ols` for each column of Y. The targets share the sums and the factorization of X.
template <ArrayArgument Features, ArrayArgument Targets,
          FloatOrDouble Scalar = detail::ScalarTypeOf<Features>>
[[nodiscard]] std::vector<RollingFits<Scalar>> rolling_ols_each(
    const Features& X, const Targets& Y, const RollingOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::fit_rolling_targets<Scalar>(options, evaluate_if_needed(X), evaluate_if_needed(Y));
}

/// The same with a weight for each row, which applies to every target.
template <ArrayArgument Features, ArrayArgument Targets,
          detail::ArrayArgumentOtherThan<RollingOptions> Weights,
          FloatOrDouble Scalar = detail::ScalarTypeOf<Features>>
[[nodiscard]] std::vector<RollingFits<Scalar>> rolling_ols_each(
    const Features& X, const Targets& Y, const Weights& weights,
    const RollingOptions& options = {}) {
  using detail::evaluate_if_needed;
  return detail::fit_rolling_targets<Scalar>(options, evaluate_if_needed(X), evaluate_if_needed(Y),
                                             evaluate_if_needed(weights));
}

/// The least-squares fit of the latest window, updated one row at a time. A window that is not full
/// is fitted on the rows that it has. Once the number of features is known, an update does not
/// allocate.
///
///   RollingOls<> model({.window = 250});
///   model.update(x, y);
template <FloatOrDouble ScalarType = double>
class RollingOls {
 public:
  using Scalar = ScalarType;
  using Options = RollingOptions;

  /// The first row sets the number of features.
  RollingOls() = default;
  explicit RollingOls(const Options& options) : options_(options) {
    detail::check_rolling_options(options);
  }

  RollingOls(Index features, const Options& options) : RollingOls(options) {
    fitter_.emplace(features, detail::make_window_settings(options));
  }

  RollingOls(const RollingOls&) = default;
  ~RollingOls() = default;

  /// Leaves `other` as a new model with the same options.
  RollingOls(RollingOls&& other) noexcept
      : options_(other.options_),
        fitter_(std::exchange(other.fitter_, std::nullopt)),
        fit_error_(std::exchange(other.fit_error_, nullptr)) {}

  /// Any copy is made first, so that a failed allocation changes nothing.
  RollingOls& operator=(RollingOls other) noexcept {
    options_ = other.options_;
    fitter_ = std::move(other.fitter_);
    fit_error_ = std::move(other.fit_error_);
    return *this;
  }

  /// Adds one observation, given as a row or a column. If it throws, the model is unchanged.
  template <ArrayArgument Features>
  RollingOls& update(const Features& x, Scalar y, Scalar weight = 1) {
    return add_row(detail::make_typed_view<Scalar>(detail::evaluate_if_needed(x)), y, weight);
  }

  /// The same for one feature.
  RollingOls& update(Scalar x, Scalar y, Scalar weight = 1) {
    return add_row({&x, 1, 1}, y, weight);
  }

  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Vector<Scalar>> coefficients(this Self&& self) {
    return self.get_fit().linear.coefficients;
  }
  [[nodiscard]] Scalar intercept() const { return get_fit().linear.intercept; }

  /// The number of columns that are not aliased in this window. The intercept is not counted.
  [[nodiscard]] Index rank() const { return get_fit().rank; }

  /// The intercept's is first. Infinite where the window does not determine them.
  template <class Self>
  [[nodiscard]] detail::MemberResult<Self, Vector<Scalar>> standard_errors(this Self&& self) {
    if (!self.options_.standard_errors) {
      detail::throw_error("standard_errors is false: set that option first");
    }
    return self.get_fit().standard_errors;
  }

  /// Uncentered if there is no intercept. NaN if y is constant in the window.
  [[nodiscard]] Scalar r_squared() const { return get_fit().r_squared; }

  /// The estimate of σ, for errors of variance σ² / weight. NaN with no residual degrees of
  /// freedom.
  [[nodiscard]] Scalar residual_sd() const { return get_fit().residual_sd; }

  /// The solver that fitted this window.
  [[nodiscard]] FitReport get_report() const { return {std::string(get_fit().solver)}; }

  template <ArrayArgument Features>
  [[nodiscard]] Vector<Scalar> predict(const Features& X) const {
    return predict_rows(detail::make_typed_view<Scalar>(detail::evaluate_if_needed(X)));
  }

  template <ArrayArgument Features>
  [[nodiscard]] Scalar predict_one(const Features& x) const {
    return predict_point(detail::make_typed_view<Scalar>(detail::evaluate_if_needed(x)));
  }
  [[nodiscard]] Scalar predict_one(Scalar x) const { return predict_point({&x, 1, 1}); }

  /// Whether `rolling_ols` has a fit for this window: see `RollingOptions::min_rows`.
  [[nodiscard]] bool is_full() const {
    return is_fitted() && rows() >= detail::get_first_window_length(options_, features()) &&
           get_window_row_count() >= detail::get_min_row_count(options_, features());
  }

  /// Whether the window has a row of positive weight.
  [[nodiscard]] bool is_fitted() const { return get_window_row_count() > 0; }

  /// The number of rows of positive weight in the window.
  [[nodiscard]] Index get_window_row_count() const {
    return fitter_ ? fitter_->get_row_count() : 0;
  }

  /// The number of rows added so far, of any weight.
  [[nodiscard]] Index rows() const { return fitter_ ? fitter_->get_next_index() : 0; }
  /// Zero until it is known.
  [[nodiscard]] Index features() const { return fitter_ ? fitter_->get_feature_count() : 0; }
  [[nodiscard]] Options options() const { return options_; }

 private:
  friend detail::RollingAccess;

  [[nodiscard]] const detail::WindowFit<Scalar>& get_fit() const {
    if (fit_error_) std::rethrow_exception(fit_error_);
    if (!fitter_ || !is_fitted()) {
      detail::throw_error<NotFitted>("the window has no row of positive weight: call update");
    }
    return fitter_->get_fits().front();
  }

  [[nodiscard]] detail::MatrixView<Scalar> require_row(const detail::MatrixView<Scalar>& x) const {
    const Index width = x.rows * x.cols;
    if (fitter_ && width != features()) {
      detail::throw_width_mismatch("x", width, " values", features());
    }
    return detail::require_vector("x", x, width).transpose();
  }

  [[nodiscard]] Vector<Scalar> predict_rows(const detail::MatrixView<Scalar>& X) const {
    const detail::LinearFit<Scalar>& fit = get_fit().linear;
    if (X.rows == 0 && X.cols == 0) return {};  // An empty range has no width.
    if (X.cols != features()) detail::throw_width_mismatch("X", X.cols, " columns", features());
    Vector<Scalar> predictions(X.rows);
    fit.predict(X, predictions.data());
    return predictions;
  }

  [[nodiscard]] Scalar predict_point(const detail::MatrixView<Scalar>& x) const {
    Scalar prediction = 0;
    get_fit().linear.predict(require_row(x), &prediction);
    return prediction;
  }

  RollingOls& add_row(const detail::MatrixView<Scalar>& x, Scalar y, Scalar weight) {
    const detail::Observations<Scalar> row{require_row(x), {&y, 1, 1}, {&weight, 1, 1}};
    detail::require_non_negative("weight", weight);
    if (weight > 0) {
      detail::require_finite("x", row.X.transpose());
      if (!std::isfinite(y)) detail::throw_error("y is ", y, ": every value must be finite");
    }
    if (!fitter_) fitter_.emplace(row.feature_count(), detail::make_window_settings(options_));
    fitter_->add_row(row, 0);
    fit_error_ = detail::try_fit_window(*fitter_);
    return *this;
  }

  Options options_;
  std::optional<detail::RollingFitter<Scalar>> fitter_;
  std::exception_ptr fit_error_;
};

/// Gives `io/` access to the state of a `RollingOls`.
struct detail::RollingAccess {
  template <class Scalar>
  static const std::optional<RollingFitter<Scalar>>& get_fitter(const RollingOls<Scalar>& model) {
    return model.fitter_;
  }

  template <class Scalar>
  static void set_fitter(RollingOls<Scalar>& model, RollingFitter<Scalar> fitter) {
    model.fit_error_ = try_fit_window(model.fitter_.emplace(std::move(fitter)));
  }
};

}  // namespace regress
