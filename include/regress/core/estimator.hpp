#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include "regress/core/fit_report.hpp"
#include "regress/core/member_result.hpp"
#include "regress/core/regressor.hpp"
#include "regress/data/errors.hpp"
#include "regress/data/observations.hpp"
#include "regress/kernels/memory.hpp"

namespace regress {

template <FloatOrDouble Scalar>
class Moments;

namespace detail {

struct EstimatorAccess;

template <class Model>
struct EstimatorOperations;

/// The fit/predict interface. An estimator derives from it, befriends it and supplies
///
///   Fit solve(const Observations<Scalar>&) const;   // validates the values, and fits
///   Fit solve(const Moments<Scalar>&) const;        // optional
///
/// where `Fit` is a value type that holds the whole result, with
///
///   FitReport report;
///   Index features() const;
///   void predict(const MatrixView<Scalar>& X, Scalar* out) const;   // X has features() columns
///
/// A model changes only by taking a finished `Fit`, which is the strong exception guarantee.
/// `fit` returns a reference to an lvalue model, and an rvalue model by value.
template <FloatOrDouble ScalarType, class OptionsType, class Fit>
class Estimator {
 public:
  using Scalar = ScalarType;
  using Options = OptionsType;

  /// Fits y to the rows of X. Optional `weights` are relative precisions, and a row of weight zero
  /// is ignored.
  template <class Self, ArrayArgument Features, ArrayArgument Target, ArrayArgument... Weights>
    requires(sizeof...(Weights) <= 1)
  Self fit(this Self&& self, const Features& X, const Target& y, const Weights&... weights) {
    OperationsOf<Self>::fit_rows(
        self, make_observations<Scalar>(evaluate_if_needed(X), evaluate_if_needed(y),
                                        evaluate_if_needed(weights)...));
    return std::forward<Self>(self);
  }

  /// Fits from a summary of the rows.
  template <class Self>
  Self fit(this Self&& self, const Moments<Scalar>& moments) {
    static_assert(
        requires { self.solve(moments); },
        "regress: this estimator needs the rows, and cannot fit from Moments");
    OperationsOf<Self>::fit_moments(self, moments);
    return std::forward<Self>(self);
  }

  /// One prediction for each row of X.
  template <class Self, ArrayArgument Features>
  [[nodiscard]] Vector<Scalar> predict(this const Self& self, const Features& X) {
    return OperationsOf<Self>::predict_rows(self, make_typed_view<Scalar>(evaluate_if_needed(X)));
  }

  /// The prediction for one observation, given as a row or a column.
  template <class Self, ArrayArgument Features>
  [[nodiscard]] Scalar predict_one(this const Self& self, const Features& x) {
    return OperationsOf<Self>::predict_point(self, make_typed_view<Scalar>(evaluate_if_needed(x)));
  }

  /// The prediction of a model of one feature.
  template <class Self>
  [[nodiscard]] Scalar predict_one(this const Self& self, Scalar x) {
    return OperationsOf<Self>::predict_point(self, {&x, 1, 1});
  }

  [[nodiscard]] bool is_fitted() const { return fit_.has_value(); }
  [[nodiscard]] Index features() const { return get_fit().features(); }
  [[nodiscard]] Options options() const { return options_; }

  /// The solver that ran, its iteration count, and whether it converged.
  [[nodiscard]] FitReport get_report() const { return get_fit().report; }

 protected:
  Estimator() = default;
  explicit Estimator(Options options) : options_(std::move(options)) {}
  Estimator(const Estimator&) = default;

  // If it is inlined, GCC -O1 reports false uninitialized reads of `fit_` after a move.
  [[gnu::noinline]] ~Estimator() = default;

  /// A model that was moved from is not fitted.
  Estimator(Estimator&& other) noexcept
      : options_(std::move(other.options_)), fit_(std::move(other.fit_)) {
    other.fit_.reset();
  }

  Estimator& operator=(Estimator&& other) noexcept {
    if (this == &other) return *this;
    options_ = std::move(other.options_);
    fit_ = std::move(other.fit_);
    other.fit_.reset();
    return *this;
  }

  /// Copies first, so that a failed allocation changes nothing.
  Estimator& operator=(const Estimator& other) {
    *this = Estimator(other);
    return *this;
  }

  [[nodiscard]] const Options& get_options() const { return options_; }

  [[nodiscard]] const Fit& get_fit() const {
    if (!fit_) throw_error<NotFitted>("the model has not been fitted: call fit first");
    return *fit_;
  }

  void set_fit(Fit&& fit) {
    static_assert(std::is_nothrow_move_assignable_v<Fit>);
    fit_ = std::move(fit);
  }

  void require_width(const char* name, Index width, const char* unit) const {
    if (width != features()) throw_width_mismatch(name, width, unit, features());
  }

 private:
  friend EstimatorAccess;

  template <class Model>
  friend struct EstimatorOperations;

  template <class Self>
  using OperationsOf = EstimatorOperations<std::remove_cvref_t<Self>>;

  template <class Model, class Data>
  static void solve_and_store(Model& model, const Data& data) {
    // An explicit instantiation covers `Moments` for every model, but `fit` rejects the call.
    if constexpr (std::same_as<Data, Observations<Scalar>> || requires { model.solve(data); }) {
      model.set_fit(model.solve(data));
    }
  }

  Options options_;
  std::optional<Fit> fit_;
};

/// The parts of `fit` and `predict` that do not depend on the types of the arguments. They are
/// defined outside the class, so that `regress::compiled` can supply them.
template <class Model>
struct EstimatorOperations {
  using Scalar = typename Model::Scalar;

  static void fit_rows(Model& model, const Observations<Scalar>& rows);
  static void fit_moments(Model& model, const Moments<Scalar>& moments);
  static Vector<Scalar> predict_rows(const Model& model, const MatrixView<Scalar>& X);
  static Scalar predict_point(const Model& model, const MatrixView<Scalar>& x);
};

template <class Model>
void EstimatorOperations<Model>::fit_rows(Model& model, const Observations<Scalar>& rows) {
  require_observations(rows, supports_intercept_only<typename Model::Options>);
  Model::solve_and_store(model, rows);
}

template <class Model>
void EstimatorOperations<Model>::fit_moments(Model& model, const Moments<Scalar>& moments) {
  Model::solve_and_store(model, moments);
}

template <class Model>
auto EstimatorOperations<Model>::predict_rows(const Model& model, const MatrixView<Scalar>& X)
    -> Vector<Scalar> {
  if (X.rows == 0 && X.cols == 0 && model.is_fitted()) return {};  // An empty range has no width.
  model.require_width("X", X.cols, " columns");
  auto predictions = allocate_large_matrix<Vector<Scalar>>(X.rows, 1);
  model.get_fit().predict(X, predictions.data());
  return predictions;
}

template <class Model>
auto EstimatorOperations<Model>::predict_point(const Model& model, const MatrixView<Scalar>& x)
    -> Scalar {
  if (x.rows != 1 && x.cols != 1) {
    throw_error("x is ", x.rows, " x ", x.cols, ": it must be a vector");
  }
  model.require_width("x", x.rows * x.cols, " values");
  Scalar prediction = 0;
  model.get_fit().predict(x.rows == 1 ? x : x.transpose(), &prediction);
  return prediction;
}

/// Gives `evaluate/` and `io/` access to the `Fit` of a model.
struct EstimatorAccess {
  template <class Scalar, class Options, class Fit>
  static const Fit& get_fit(const Estimator<Scalar, Options, Fit>& model) {
    return model.get_fit();
  }

  template <class Scalar, class Options, class Fit>
  static void set_fit(Estimator<Scalar, Options, Fit>& model, std::type_identity_t<Fit> fit) {
    model.set_fit(std::move(fit));
  }

  /// One `Fit` for each target, from a model that can share the work between them.
  template <class Model, class Scalar>
  static auto solve_each(const Model& model, const Observations<Scalar>& rows)
      -> decltype(model.solve_each(rows)) {
    return model.solve_each(rows);
  }
};

}  // namespace detail
}  // namespace regress
