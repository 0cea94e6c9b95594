#pragma once

// A model of each saveable type. Every option has a non-default value in at least one.

#include <limits>
#include <string>

#include "regress/io/json.hpp"
#include "support/problems.hpp"

namespace regress::test {

/// Points within the range of the features of `make_random_problem`, exact in float.
template <class Scalar>
Matrix<Scalar> make_queries(Index feature_count) {
  return Matrix<Scalar>::NullaryExpr(5, feature_count, [](Index i, Index j) {
    return static_cast<Scalar>(20 + (i + 3 * j) % 7) / 8;
  });
}

/// `Moments` predicts through `Ols`.
template <class Model>
VectorXd predict_queries(const Model& model) {
  using Scalar = typename Model::Scalar;
  if constexpr (std::same_as<Model, Moments<Scalar>>) {
    return predict_queries(Ols<Scalar>().fit(model));
  } else {
    return model.predict(make_queries<Scalar>(model.features())).template cast<double>();
  }
}

/// Calls `visit(name, model)` on each model.
template <class Scalar, class Visitor>
void for_each_saveable(const Visitor& visit) {
  const Problem data = make_random_problem(6, 24, 3);
  const Matrix<Scalar> X = data.X.cast<Scalar>();
  const Vector<Scalar> x = X.col(0);
  const Vector<Scalar> y = data.y.cast<Scalar>();
  const Vector<Scalar> w = data.weights.cast<Scalar>();
  Matrix<Scalar> collinear = X;
  collinear.col(1) = 2 * x;
  const Matrix<Scalar> wide = make_random_problem(7, 3, 25).X.cast<Scalar>();
  const std::uint64_t seed = std::numeric_limits<std::uint64_t>::max() - 1;

  visit("moments", Moments<Scalar>(3).add(X, y, w));
  visit("ols", Ols<Scalar>().fit(X, y, w));
  visit("ols-aliased", Ols<Scalar>({.fit_intercept = false}).fit(collinear, y));
  visit("ols-wide", Ols<Scalar>().fit(wide, Vector<Scalar>(y.head(3))));
  visit("polynomial", Polynomial<Scalar>({.degree = 3, .fit_intercept = false}).fit(x, y, w));
  visit("ridge", Ridge<Scalar>({.lambdas = {3, 0.1, 10},
                                .standardize = false,
                                .fit_intercept = false,
                                .criterion = RidgeCriterion::gcv})
                     .fit(X, y, w));
  visit("ridge-given", Ridge<Scalar>({.lambda = 0.3}).fit(X, y));

  std::vector<Index> groups(24);
  for (Index i = 0; i < 24; ++i) groups[i] = std::numeric_limits<Index>::max() - i % 6;
  visit("lasso", Lasso<Scalar>({.lambdas = {0.5, 0.01, 0.1},
                                .l1_ratio = 0.75,
                                .positive = true,
                                .standardize = false,
                                .fit_intercept = false,
                                .folds = group_folds(groups, 3),
                                .one_standard_error = true,
                                .seed = seed,
                                .tolerance = 1e-10,
                                .max_iterations = 5000})
                     .fit(X, y, w));
  visit("lasso-given", Lasso<Scalar>({.lambda = 0.1}).fit(X, y));
  visit("stagewise", Stagewise<Scalar>({.step = 0.25, .folds = time_folds(2)}).fit(X, y, w));
  visit("stagewise-given", Stagewise<Scalar>({.steps = 12, .loss = Loss::absolute}).fit(X, y));
  visit("descent", GradientDescent<Scalar>({.learning_rate = 0.01,
                                            .tolerance = 1e-9,
                                            .max_iterations = 6,
                                            .allow_unconverged = true,
                                            .standardize = false,
                                            .fit_intercept = false})
                       .fit(X, y, w));
  GradientDescent<Scalar> stochastic(
      {.method = Descent::stochastic, .batch_size = 4, .seed = seed});
  visit("descent-stochastic", stochastic.partial_fit(X, y, w).partial_fit(X, y));

  using Local = LocallyWeighted<Scalar>;
  visit("local", Local({.min_neighbors = 5}).fit(x, y, w));
  visit("local-span", Local({.span = 0.75, .degree = 2, .robust_iterations = 2}).fit(x, y));
  visit("local-given", Local({.bandwidths = {5, 6, 7}, .kernel = Kernel::epanechnikov}).fit(X, y));
  visit("local-origin", Local({.bandwidth = 2, .fit_intercept = false}).fit(X, y, w));

  const auto fit_rolling = [&](const RollingOptions& options) {
    RollingOls<Scalar> model(options);
    for (Index i = 0; i < X.rows(); ++i) model.update(X.row(i), y(i), i == 20 ? 0 : w(i));
    return model;
  };
  visit("rolling", fit_rolling({.window = 10, .standard_errors = true, .min_rows = 5}));
  visit("rolling-expanding", fit_rolling({.fit_intercept = false}));
  visit("rolling-forgetting", fit_rolling({.forgetting = 0.9, .standard_errors = true}));
}

/// The same for the types that have no version 1 file.
template <class Scalar, class Visitor>
void for_each_version_2_saveable(const Visitor& visit) {
  const Problem data = make_random_problem(6, 24, 3);
  Matrix<Scalar> X = data.X.cast<Scalar>();
  X.col(1) = 2 * X.col(0);
  const Vector<Scalar> y = data.y.cast<Scalar>();
  visit("quantile", Quantile<Scalar>({.quantile = 0.3, .fit_intercept = false}).fit(X, y));
  visit("robust", Robust<Scalar>({.seed = std::numeric_limits<std::uint64_t>::max()}).fit(X, y));
  visit("robust-huber", Robust<Scalar>({RobustMethod::huber, 1.5, 0, false}).fit(X, y));
}

template <class Scalar>
std::string get_saved_file_name(const std::string& name) {
  return name + (std::same_as<Scalar, float> ? "-float" : "") + ".json";
}

}  // namespace regress::test
