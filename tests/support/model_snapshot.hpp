#pragma once

// Every observable result of a model, as text that represents each number exactly.

#include <string>

#include "regress/evaluate/intervals.hpp"
#include "regress/evaluate/summarize.hpp"
#include "regress/evaluate/summarize_robust.hpp"
#include "support/saved_models.hpp"

namespace regress::test {

class ModelSnapshot {
 public:
  std::string text;

  /// Calls `function`. If it throws `Error`, the message is part of the snapshot.
  template <std::invocable Function>
  void capture(const Function& function) {
    try {
      function();
    } catch (const Error& error) {
      text += error.what();
    }
    text += '\n';
  }

  template <class... Values>
  void record(const Values&... values) {
    (record_value(values), ...);
  }

  template <class Model>
  void record_results(const Model& model) {
    capture([&] { record(model.features(), predict_queries(model)); });
    if constexpr (requires { model.intercept(); }) {
      capture([&] { record(model.coefficients(), model.intercept()); });
    }
    if constexpr (requires { model.get_report(); }) {
      capture([&] {
        const FitReport report = model.get_report();
        record(report.iteration_count, Index{report.converged});
        text += report.solver;
      });
    }
    if constexpr (requires { model.rank(); }) capture([&] { record(model.rank()); });
    if constexpr (requires { model.aliased(); }) record(model.aliased());
    if constexpr (requires { model.lambda(); }) record(model.lambda());
    if constexpr (requires { model.duality_gap(); }) record(model.duality_gap());
    if constexpr (requires { model.steps(); }) record(model.step(), model.steps());
    if constexpr (requires { model.path(); }) capture([&] { record_path(model.path()); });
    if constexpr (requires { model.converged(); }) {
      record(model.learning_rate(), Index{model.converged()}, model.iterations(),
             model.loss_history());
    }
    if constexpr (requires { model.is_full(); }) {
      capture([&] { record(model.rows(), Index{model.is_full()}, model.standard_errors()); });
    }
  }

 private:
  template <class Path>
  void record_path(const Path& path) {
    record(path.parameters(), path.coefficients(), path.intercepts(), path.errors());
    if constexpr (requires { path.degrees_of_freedom(); }) record(path.degrees_of_freedom());
  }

  template <class Value>
  void record_value(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      text += detail::format_message(value, " ");
    } else {
      for (Index i = 0; i < std::ssize(value); ++i) record_value(value.data()[i]);
    }
  }
};

/// The results of `model`, its inference, and its results after further incremental fitting.
template <class Model>
std::string take_snapshot(Model model) {  // NOLINT(*-value-param): some models are updated.
  using Scalar = typename Model::Scalar;
  const Matrix<Scalar> X = make_queries<Scalar>(model.features());
  const Vector<Scalar> y = Vector<Scalar>::LinSpaced(X.rows(), 1, 5);
  ModelSnapshot snapshot;
  snapshot.record_results(model);
  if constexpr (LeastSquares<Model>) {
    snapshot.capture([&] {
      const Summary summary = summarize(model);
      snapshot.record(summary.covariance, summary.p_values, summary.r_squared,
                      summary.log_likelihood);
      snapshot.record(prediction_interval(model, X, 0.9).upper);
    });
  } else if constexpr (std::same_as<Model, Robust<Scalar>>) {
    snapshot.capture([&] {
      const Summary summary = summarize(model);
      snapshot.record(summary.covariance, summary.p_values, summary.r_squared, summary.f_statistic,
                      model.get_scale(), compute_robustness_weights(model, X, y));
    });
  } else if constexpr (std::same_as<Model, LocallyWeighted<Scalar>>) {
    snapshot.record(model.bandwidths(), model.error_curve().bandwidths, model.error_curve().errors);
    snapshot.capture([&] { snapshot.record(model.standard_errors(X), model.slopes(X)); });
  } else if constexpr (std::same_as<Model, Moments<Scalar>>) {
    snapshot.capture([&] {
      snapshot.record(model.rows(), model.total_weight(), model.means(), model.covariance());
    });
    snapshot.capture([&] { snapshot.record_results(Ridge<Scalar>().fit(model)); });
    snapshot.capture([&] {
      snapshot.record_results(Lasso<Scalar>({.lambda = 0.1, .max_iterations = 100}).fit(model));
    });
    snapshot.capture([&] { snapshot.record_results(Stagewise<Scalar>({.steps = 10}).fit(model)); });
    snapshot.capture([&] {
      snapshot.record_results(GradientDescent<Scalar>({.max_iterations = 100}).fit(model));
    });
    snapshot.capture([&] { snapshot.record_results(model.add(X, y)); });
  } else if constexpr (std::same_as<Model, GradientDescent<Scalar>>) {
    snapshot.capture([&] { snapshot.record_results(model.partial_fit(X, y)); });
  } else if constexpr (std::same_as<Model, RollingOls<Scalar>>) {
    for (Index i = 0; i < 12; ++i) {
      snapshot.capture([&] { snapshot.record_results(model.update(X.row(i % 5), y(i % 4))); });
    }
  }
  return snapshot.text;
}

}  // namespace regress::test
