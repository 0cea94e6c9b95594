// Stochastic descent, by `fit` and by `partial_fit`.

#include "support/descent_fit.hpp"

namespace regress::test::stochastic_test {

using namespace descent_fit;

TEST_CASE("Stochastic descent comes within its tolerance of the minimum loss on raw columns") {
  Problem skewed = make_random_problem(2, 300, 4);
  skewed.X = (2 * skewed.X.array()).exp();
  const Index batch_size = GENERATE(1, 32, 100);
  for (const Problem& problem : {load_dataset("boston"), load_dataset("diabetes"), skewed,
                                 make_random_problem(3, 25, 3), make_random_problem(4, 7001, 21)}) {
    CAPTURE(batch_size, problem.X.rows());
    const Model model = fit_model(problem, {.method = stochastic, .batch_size = batch_size});
    CHECK(model.converged());
    CHECK(compute_loss(model, problem) <= 1.001 * compute_min_loss(problem));
    CHECK_THAT(model.loss_history().back(), WithinRel(compute_loss(model, problem), 1e-12));
  }
}

TEST_CASE("Stochastic descent is determined by its seed, and fits exact data") {
  const Problem exact = make_random_problem(5, 400, 5, 0);
  const Model model = fit_model(exact, {.method = stochastic, .seed = 1});
  CHECK(compute_relative_error(get_parameters(model), solve_by_qr(exact)) < 1e-5);
  CHECK(get_parameters(model) ==
        get_parameters(fit_model(exact, {.method = stochastic, .seed = 1})));
  CHECK(get_parameters(model) !=
        get_parameters(fit_model(exact, {.method = stochastic, .seed = 2})));
}

TEST_CASE("Stochastic descent fits data with about as many columns as rows") {
  const Problem problem = make_random_problem(GENERATE(1, 2, 3), 20, 22);
  const Model model = fit_model(problem, {.method = stochastic});
  CHECK(compute_relative_error(model.predict(problem.X), problem.y) < 1e-6);
}

TEST_CASE("An epoch uses every row once, in the same order for any number of threads") {
  const Problem problem = make_random_problem(15, 20'011, 20);
  Model::Options options{.method = Descent::plain,
                         .learning_rate = 0.1,
                         .max_iterations = 1,
                         .allow_unconverged = true,
                         .batch_size = 20'011};
  const VectorXd one_step = get_parameters(fit_model(problem, options));
  options.method = stochastic;
  CHECK(compute_relative_error(get_parameters(fit_model(problem, options)), one_step) < 1e-12);

  // A fit inside a parallel region gets no threads of its own.
  options.batch_size = 32;
  VectorXd reference;
  detail::parallel_for(2, [&](Index task) {
    if (task == 0) reference = get_parameters(fit_model(problem, options));
  });
  CHECK(get_parameters(fit_model(problem, options)) == reference);
}

TEST_CASE("An epoch steps on its last, short batch") {
  Model model({.method = stochastic,
               .learning_rate = 0.5,
               .batch_size = 2,
               .standardize = false,
               .fit_intercept = false});
  model.partial_fit(MatrixXd::Identity(3, 3), VectorXd::Ones(3));
  CHECK(compute_relative_error(model.coefficients(), VectorXd::Constant(3, 0.5)) < 1e-15);
}

TEST_CASE("The automatic stochastic rate is stable and fast, for any correlation") {
  // For p unit columns of correlation ρ, the largest eigenvalue is 1 + (p - 1) ρ, and gradient
  // descent is stable only for rates below its reciprocal.
  const double correlation = GENERATE(0.0, 0.5, 0.99);
  Random random(13);
  const MatrixXd X = (std::sqrt(1 - correlation) * draw_normal_matrix(random, 4000, 64)).colwise() +
                     std::sqrt(correlation) * draw_normal_matrix(random, 4000).col(0);
  const VectorXd y = X.rowwise().mean();
  const Model model = Model({.method = stochastic}).partial_fit(X, y);
  CHECK(model.learning_rate() * (1 + 63 * correlation) < 1);
  CHECK((model.predict(X) - y).norm() < 0.01 * y.norm());
}

TEST_CASE("partial_fit uses the relative weights of chunks") {
  const VectorXd ones = VectorXd::Ones(4);
  Model model({.method = stochastic});
  model.partial_fit(ones, 16 * ones, ones).partial_fit(ones, 0 * ones, 7 * ones);
  CHECK_THAT(model.intercept(), WithinRel(2.0, 1e-15));
  model.partial_fit(ones, 12 * ones, 2 * ones);
  CHECK_THAT(model.intercept(), WithinRel(4.0, 1e-15));
}

TEST_CASE("partial_fit learns a stream of raw columns from chunks of any size") {
  Problem problem = make_random_problem(6, 12'000, 5);
  problem.X.col(2).head(500) = 3 + 1e-9 * problem.X.col(2).head(500).array();
  problem.X.col(3).head(1000).setZero();
  Random random(60);
  problem.y =
      problem.X * VectorXd{{1.0, -2.0, 3.0, -1.0, 2.0}} + draw_normal_matrix(random, 12'000);
  problem.X.col(0) *= 1e-150;
  problem.X.col(1) *= 1e150;
  const bool fit_intercept = GENERATE(true, false);
  if (fit_intercept) problem.X.col(4).array() += 1.7e9;
  const Index chunk_size = GENERATE(1, 40, 3000);
  CAPTURE(chunk_size, fit_intercept);
  Model model({.method = stochastic, .fit_intercept = fit_intercept});
  for (Index i = 0; i < 12'000; i += chunk_size) {
    model.partial_fit(problem.X.middleRows(i, chunk_size), problem.y.segment(i, chunk_size),
                      problem.weights.segment(i, chunk_size));
  }
  CHECK(compute_loss(model, problem) < 1.01 * compute_min_loss(problem, fit_intercept));
  CHECK(model.iterations() == 12'000 / chunk_size);
  CHECK(std::ssize(model.loss_history()) == std::min<Index>(1000, model.iterations()));
  CHECK_FALSE(model.converged());
}

TEST_CASE("Repeated partial_fit comes within 1% on Boston, and continues from a fit") {
  const Problem boston = load_dataset("boston");
  Model model({.method = stochastic});
  for (int epoch = 0; epoch < 30; ++epoch) model.partial_fit(boston.X, boston.y);
  CHECK(compute_loss(model, boston) < 1.01 * compute_min_loss(boston));
  model.fit(boston.X, boston.y).partial_fit(boston.X, boston.y);
  CHECK(compute_loss(model, boston) < 1.002 * compute_min_loss(boston));
}

TEST_CASE("A chunk that partial_fit rejects, or that is empty, changes nothing") {
  const Problem problem = make_random_problem(7, 50, 3);
  Model model({.method = stochastic});
  Model copy = model.partial_fit(problem.X, problem.y);
  MatrixXd invalid_X = problem.X;
  invalid_X(40, 1) = INFINITY;
  CHECK_THROWS_WITH(model.partial_fit(invalid_X, problem.y), contains_text("X(40, 1) is inf"));
  CHECK_THROWS_WITH(model.partial_fit(problem.X.leftCols(2), problem.y),
                    contains_text("has 2 columns"));
  model.partial_fit(invalid_X, problem.y, VectorXd::Zero(50));
  CHECK(get_parameters(model.partial_fit(problem.X, problem.y)) ==
        get_parameters(copy.partial_fit(problem.X, problem.y)));
}

TEST_CASE("partial_fit continues after a move, and restarts in the moved-from model") {
  const Problem problem = make_random_problem(7, 50, 3);
  Model model({.method = stochastic});
  const VectorXd first = get_parameters(model.partial_fit(problem.X, problem.y));
  Model moved = std::move(model);
  CHECK(moved.partial_fit(problem.X, problem.y).iterations() == 2);
  // NOLINTNEXTLINE(*-use-after-move, *.Move)
  CHECK(get_parameters(model.partial_fit(problem.X, problem.y)) == first);
}

TEST_CASE("partial_fit accepts standard containers") {
  const std::vector<std::vector<double>> X{{1, 2}, {3, 5}, {4, 4}};
  const std::vector<double> y{1, 4, 2};
  const std::array<double, 3> weights{1, 2, 3};
  const MatrixXd eigen_X{{1, 2}, {3, 5}, {4, 4}};
  const Eigen::Vector3d eigen_y(1, 4, 2);
  Model actual({.method = stochastic});
  Model expected = actual;
  actual.partial_fit(X, y).partial_fit(X, y, weights);
  actual.partial_fit(std::vector<std::vector<double>>(), std::vector<double>());
  expected.partial_fit(eigen_X, eigen_y).partial_fit(eigen_X, eigen_y, Eigen::Vector3d(1, 2, 3));
  CHECK(get_parameters(actual) == get_parameters(expected));
}

}  // namespace regress::test::stochastic_test
