#include "regress/gradient_descent.hpp"

#include "regress/minimize.hpp"
#include "support/descent_fit.hpp"
#include "support/hard_cases.hpp"

namespace regress::test::gradient_descent_test {

using namespace descent_fit;

TEST_CASE("Ols and GradientDescent agree with each other and with QR") {
  std::vector<Problem> problems{load_dataset("boston"), load_dataset("diabetes")};
  for (Index seed = 1; seed <= 12; ++seed) {
    problems.push_back(make_random_problem(seed, 20 + 41 * seed, 3 * seed - 2));
  }
  const Descent method = GENERATE(Descent::accelerated, Descent::plain);
  const bool fit_intercept = GENERATE(true, false);
  for (const Problem& problem : problems) {
    CAPTURE(problem.X.rows(), method, fit_intercept);
    const VectorXd qr_solution = solve_by_qr(problem, fit_intercept);
    const auto ols = Ols<>({fit_intercept}).fit(problem.X, problem.y, problem.weights);
    const Model descent = fit_model(problem, {.method = method, .fit_intercept = fit_intercept});
    CHECK(compute_relative_error(get_parameters(descent), get_parameters(ols)) < 1e-10);
    CHECK(compute_relative_error(get_parameters(descent), qr_solution) < 1e-10);
    CHECK(compute_relative_error(get_parameters(ols), qr_solution) < 1e-11);
    CHECK(descent.converged());
    REQUIRE(std::ssize(descent.loss_history()) == descent.iterations());
    CHECK_THAT(descent.loss_history().back(), WithinRel(compute_loss(descent, problem), 1e-10));
  }
}

TEST_CASE("Ols agrees with descent on the rows, which shares no factorization with it") {
  const bool fit_intercept = GENERATE(true, false);
  for (const Problem& problem :
       {load_dataset("boston"), make_random_problem(21, 60, 4), make_random_problem(22, 150, 11)}) {
    CAPTURE(problem.X.rows(), fit_intercept);
    const Index p = problem.X.cols();
    const VectorXd fractions = problem.weights / problem.weights.sum();
    // A change of variables that only improves the conditioning. The intercept is a variable too.
    const VectorXd centers = problem.X.colwise().mean() * (fit_intercept ? 1 : 0);
    MatrixXd design(problem.X.rows(), p + 1);
    design << VectorXd::Constant(design.rows(), fit_intercept ? 1 : 0),
        problem.X.rowwise() - centers.transpose();
    const VectorXd scales = design.cwiseAbs().colwise().mean().cwiseMax(1e-3);
    design *= scales.cwiseInverse().asDiagonal();
    const auto compute_gradient = [&](const VectorXd& point) -> VectorXd {
      return 2 * design.transpose() * fractions.cwiseProduct(design * point - problem.y);
    };
    VectorXd actual = minimize(compute_gradient, VectorXd::Zero(p + 1), {.tolerance = 1e-11})
                          .point.cwiseQuotient(scales);
    actual(0) -= centers.dot(actual.tail(p));
    const auto model = Ols<>({fit_intercept}).fit(problem.X, problem.y, problem.weights);
    CHECK(compute_relative_error(actual, get_parameters(model)) < 1e-8);
  }
}

TEST_CASE("The report names the method that ran") {
  const Problem problem = make_random_problem(23, 50, 3);
  Problem collinear = problem;
  collinear.X.col(2) = problem.X.col(0) + 1e-2 * problem.X.col(2);
  const auto check_report = [](const Model& model, const std::string& solver) {
    CHECK(model.get_report() == FitReport{solver, std::ssize(model.loss_history()), true});
  };
  check_report(fit_model(problem), "nesterov");
  check_report(fit_model(make_random_problem(24, 5, 40)), "nesterov");
  check_report(fit_model(collinear), "conjugate_gradient");
  check_report(Model().fit(Moments<>(3).add(collinear.X, collinear.y)), "conjugate_gradient");
  check_report(fit_model(collinear, {.learning_rate = 0.1}), "nesterov");
  check_report(fit_model(problem, {.method = Descent::plain}), "gradient_descent");
  check_report(fit_model(problem, {.method = stochastic}), "stochastic_gradient");
  CHECK(Model({.method = stochastic}).partial_fit(problem.X, problem.y).get_report() ==
        FitReport{"stochastic_gradient", 1, false});

  // Conjugate gradients reach the optimum of p features in p steps, and no fixed rate does.
  const Model three_steps = fit_model(collinear, {.max_iterations = 3, .allow_unconverged = true});
  CHECK(compute_relative_error(get_parameters(three_steps), solve_by_qr(collinear)) < 1e-6);

  const Model model = fit_model(problem);
  CHECK(get_parameters(fit_model(problem, {.learning_rate = model.learning_rate()})) ==
        get_parameters(model));
}

TEST_CASE("Descent finds a slope on integers that float holds exactly, at any offset") {
  const Eigen::Vector3f x(4e6, 4e6 + 1, 4e6 + 2);
  const Eigen::Vector3f y(0, 2, 4);
  for (const Descent method : {Descent::accelerated, Descent::plain, stochastic}) {
    CHECK_THAT(GradientDescent<float>({.method = method}).fit(x, y).coefficients()(0),
               WithinRel(2.0, 1e-5));
  }
  CHECK_THAT(GradientDescent<float>().fit(x.replicate(1, 40), y).coefficients().sum(),
             WithinRel(2.0, 1e-5));
  GradientDescent<float> model({.method = stochastic});
  for (Index i = 0; i < 300; ++i) model.partial_fit(x.row(i % 3), y.row(i % 3));
  CHECK_THAT(model.coefficients()(0), WithinRel(2.0, 1e-2));
}

TEST_CASE("Descent converges on raw Boston: faster with momentum, in float, and unstandardized") {
  const Problem boston = load_dataset("boston");
  const VectorXd qr_solution = solve_by_qr(boston);
  const Model plain = fit_model(boston, {.method = Descent::plain});
  CHECK(5 * fit_model(boston).iterations() < plain.iterations());
  CHECK(std::is_sorted(plain.loss_history().rbegin(), plain.loss_history().rend()));
  CHECK(fit_model(boston, {.method = Descent::plain, .learning_rate = plain.learning_rate()})
            .coefficients() == plain.coefficients());
  CHECK(compute_relative_error(get_parameters(fit_model(boston, {.standardize = false})),
                               qr_solution) < 1e-9);
  const auto float_model =
      GradientDescent<float>().fit(boston.X.cast<float>(), boston.y.cast<float>());
  CHECK(compute_relative_error(get_parameters(float_model), qr_solution) < 1e-5);
}

TEST_CASE(
    "Plain steps match the update formula, on tall and wide data and in one stochastic batch") {
  const Problem problem = make_random_problem(3, 30, GENERATE(4, 70));
  const bool standardize = GENERATE(true, false);
  const Descent method = GENERATE(Descent::plain, Descent::stochastic);
  const VectorXd fractions = problem.weights / problem.weights.sum();
  MatrixXd Z = problem.X.rowwise() - fractions.transpose() * problem.X;
  VectorXd deviations = (Z.cwiseAbs2().transpose() * fractions).cwiseSqrt();
  if (!standardize) deviations.setOnes();
  Z *= deviations.cwiseInverse().asDiagonal();
  const VectorXd y = problem.y.array() - fractions.dot(problem.y);

  VectorXd beta = VectorXd::Zero(Z.cols());
  for (int step = 0; step < 3; ++step) {
    beta -= 0.01 * 2 * Z.transpose() * fractions.cwiseProduct(Z * beta - y);
  }
  const Model model = fit_model(problem, {.method = method,
                                          .learning_rate = 0.01,
                                          .max_iterations = 3,
                                          .allow_unconverged = true,
                                          .standardize = standardize});
  CHECK(compute_relative_error(model.coefficients(), beta.cwiseQuotient(deviations)) < 1e-13);
  CHECK_THAT(model.loss_history().back(), WithinRel(compute_loss(model, problem), 1e-12));
  CHECK(model.learning_rate() == 0.01);
  CHECK_FALSE(model.converged());
}

TEST_CASE("The tolerance bounds the distance to the optimum") {
  Problem problem = make_random_problem(5, 200, 3);
  problem.X.col(2) = problem.X.col(0) + 1e-3 * problem.X.col(2);
  const double tolerance = GENERATE(1e-2, 1e-5);
  Model::Options options{.learning_rate = GENERATE(std::optional<double>(), 0.1),
                         .tolerance = tolerance,
                         .standardize = false};
  const Model model = fit_model(problem, options);
  const VectorXd error = model.coefficients() - solve_by_qr(problem).tail(3);
  CHECK(error.norm() <= tolerance * model.coefficients().norm());
  options.tolerance.reset();
  CHECK(model.iterations() < fit_model(problem, options).iterations());
}

TEST_CASE("Descent solves the hard cases, except two for which it must throw NotConverged") {
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    CAPTURE(hard_case.name);
    const Problem& problem = hard_case.problem;
    if (hard_case.name == "cubic_in_years" || hard_case.name == "widely_spread_weights") {
      if (hard_case.name == "cubic_in_years") {
        hard_case.check(fit_model(problem));
      } else {
        CHECK_THROWS_MATCHES(fit_model(problem), NotConverged,
                             message_contains("weights range from"));
      }
      CHECK_THROWS_AS(fit_model(problem, {.method = stochastic, .max_iterations = 3000}),
                      NotConverged);
    } else if (hard_case.is_float()) {
      hard_case.check(
          GradientDescent<float>().fit(problem.X.cast<float>(), problem.y.cast<float>()));
    } else {
      hard_case.check(fit_model(problem));
      hard_case.check(fit_model(problem, {.method = Descent::plain}));
      Moments<> moments(problem.X.cols());
      for (Index i = 0; i < problem.y.size(); ++i) {
        moments.add(problem.X.row(i), problem.y.row(i), problem.weights.row(i));
      }
      hard_case.check(Model().fit(moments));
      CHECK(compute_loss(fit_model(problem, {.method = stochastic}), problem) <=
            1.001 * compute_min_loss(problem) + 1e-11);
    }
  }
}

TEST_CASE("With hundreds of features conjugate gradients agree with QR") {
  const Problem problem = make_random_problem(16, 375, 300);
  const Model model = fit_model(problem);
  CHECK(compute_relative_error(get_parameters(model), solve_by_qr(problem)) < 1e-10);
  CHECK(model.get_report().solver == "conjugate_gradient");
}

TEST_CASE("Descent fits a cubic in raw calendar years, and throws for a quartic") {
  const Index years = GENERATE(10, 30);
  Problem centered = make_random_problem(14, years, 3);
  MatrixXd raw(years, 4);
  for (Index i = 0; i < years; ++i) {
    for (Index j = 0; j < 3; ++j) centered.X(i, j) = std::pow(i - years / 2, j + 1);
    for (Index j = 0; j < 4; ++j) raw(i, j) = std::pow(1990 + i, j + 1);
  }
  const VectorXd qr_solution = solve_by_qr(centered);
  const VectorXd expected = (centered.X * qr_solution.tail(3)).array() + qr_solution(0);
  const Model model = Model().fit(raw.leftCols(3), centered.y, centered.weights);
  CHECK(compute_relative_error(model.predict(raw.leftCols(3)), expected) < 1e-7);
  CHECK_THROWS_WITH(Model().fit(raw, centered.y), contains_text("too nearly collinear"));
}

TEST_CASE("A column that is nearly a copy is not treated as redundant") {
  const bool wide = GENERATE(false, true);
  Problem problem = make_random_problem(6, 20, 2);
  problem.X.col(1) = problem.X.col(0) + 1e-10 * problem.X.col(1);
  if (wide) problem.X = problem.X.replicate(1, 30).eval();
  CHECK_THROWS_AS(fit_model(problem), NotConverged);
  CHECK_FALSE(fit_model(problem, {.max_iterations = 50, .allow_unconverged = true}).converged());
}

TEST_CASE(
    "Redundant columns share a coefficient, unless their rounding error would affect predictions") {
  Problem problem = make_random_problem(7, 90, 2);
  const VectorXd reference = solve_by_qr(problem);
  problem.X.conservativeResize(Eigen::NoChange, 4);
  problem.X.col(2) = problem.X.col(0);
  problem.X.col(3) = problem.X.col(1).array() + 1e13;
  const VectorXd shared{{reference(0), reference(1) / 2, reference(2), reference(1) / 2, 0.0}};
  CHECK(compute_relative_error(get_parameters(fit_model(problem)), shared) < 1e-12);
}

TEST_CASE("On wide data descent reaches the solution of minimum norm") {
  Problem problem = make_random_problem(8, 21, 333);
  const MatrixXd Q = problem.X.transpose().householderQr().householderQ();
  const Model model = fit_model(problem, {.standardize = false, .fit_intercept = false});
  CHECK(compute_relative_error(model.predict(problem.X), problem.y) < 1e-11);
  CHECK((Q.rightCols(333 - 21).transpose() * model.coefficients()).norm() < 1e-11);

  // A repeated row, one of weight zero, and columns in any units.
  problem.X.row(1) = problem.X.row(0);
  problem.X.col(5) *= 1e170;
  problem.X.col(6).array() += 1e9;
  VectorXd expected = problem.y;
  expected.head(2).setConstant(problem.y.head(2).dot(problem.weights.head(2)) /
                               problem.weights.head(2).sum());
  problem.weights(20) = 0;
  problem.X(20, 3) = problem.y(20) = NAN;
  CHECK(compute_relative_error(fit_model(problem).predict(problem.X.topRows(20)),
                               expected.head(20)) < 1e-11);
}

TEST_CASE("On wide data descent is accurate at any offset, and its loss counts repeated rows") {
  Problem problem = make_random_problem(10, 12, 40);
  problem.X.array() += 1e14;
  CHECK(compute_relative_error(fit_model(problem).predict(problem.X), problem.y) < 1e-11);
  problem.X.row(1) = problem.X.row(0);
  problem.X.array() -= 1e14;
  CHECK_THAT(fit_model(problem).loss_history().back(), WithinRel(compute_min_loss(problem), 1e-10));
}

TEST_CASE("On wide data descent does not fit the rounding error of floats") {
  const Problem low_rank = make_random_problem(11, 20, 3);
  Random random(110);
  const Eigen::MatrixXf X =
      ((low_rank.X * draw_normal_matrix(random, 3, 100)).array() + 2e4).cast<float>();
  const auto model = GradientDescent<float>().fit(X, low_rank.y.cast<float>());
  CHECK(compute_relative_error(model.predict(X),
                               Ols<>().fit(low_rank.X, low_rank.y).predict(low_rank.X)) < 5e-3);
}

TEST_CASE("One row of extreme weight does not alias the columns") {
  Problem problem = make_random_problem(12, 40, 3);
  problem.weights(7) = 1e40;
  const auto ols = Ols<>().fit(problem.X, problem.y, problem.weights);
  CHECK(compute_relative_error(get_parameters(fit_model(problem)), get_parameters(ols)) < 1e-11);
}

TEST_CASE("Descent fits 200,000 columns, and columns that are all constant") {
  const Problem problem = make_random_problem(9, 3, 200'000);
  CHECK(compute_relative_error(fit_model(problem).predict(problem.X), problem.y) < 1e-11);
  const Model constant_model = Model().fit(MatrixXd::Ones(3, 50), problem.y);
  CHECK_THAT(constant_model.intercept(), WithinRel(problem.y.mean(), 1e-14));
}

TEST_CASE("Divergence, max_iterations and cancellation throw, and leave the model unchanged") {
  const Problem boston = load_dataset("boston");
  const Descent method = GENERATE(Descent::accelerated, Descent::plain, Descent::stochastic);
  CHECK_THROWS_WITH(
      fit_model(boston, {.method = method, .learning_rate = 0.5, .allow_unconverged = true}),
      contains_text("diverged at a learning_rate of 0.5"));
  CHECK_THROWS_WITH(fit_model(boston, {.method = method, .max_iterations = 2}),
                    contains_text("after 2 "));

  std::vector<double> fractions;
  bool should_continue = true;
  Model model({.method = method, .progress = [&](double done) {
                 fractions.push_back(done);
                 return should_continue;
               }});
  const VectorXd previous_parameters = get_parameters(model.fit(boston.X, boston.y));
  CHECK(std::is_sorted(fractions.begin(), fractions.end()));
  CHECK(fractions.back() == 1);
  should_continue = false;
  CHECK_THROWS_AS(model.fit(boston.X, -boston.y), Cancelled);
  CHECK(get_parameters(model) == previous_parameters);
}

TEST_CASE("Divergence throws before it overflows, and in partial_fit") {
  const Problem boston = load_dataset("boston");
  const Model::Options slowly_diverging{.method = Descent::plain,
                                        .learning_rate = 0.2,
                                        .max_iterations = 3,
                                        .allow_unconverged = true};
  CHECK_THROWS_WITH(fit_model(boston, slowly_diverging), contains_text("diverged"));
  Model model({.method = stochastic, .learning_rate = 1});
  CHECK_THROWS_WITH(model.partial_fit(boston.X, boston.y), contains_text("diverged"));
  CHECK_FALSE(model.is_fitted());
}

TEST_CASE("Descent rejects invalid options, and calls that its method does not support") {
  CHECK_THROWS_WITH(Model({.learning_rate = -1}), contains_text("learning_rate is -1"));
  CHECK_THROWS_WITH(Model({.tolerance = NAN}), contains_text("tolerance is NaN"));
  CHECK_THROWS_WITH(Model({.max_iterations = 0}), contains_text("max_iterations is 0"));
  CHECK_THROWS_WITH(Model({.batch_size = 0}), contains_text("batch_size is 0"));
  const Problem problem = make_random_problem(1, 10, 2);
  CHECK_THROWS_WITH(Model().partial_fit(problem.X, problem.y),
                    contains_text("Descent::stochastic"));
  CHECK_THROWS_WITH(Model({.method = stochastic}).fit(Moments<>(2).add(problem.X, problem.y)),
                    contains_text("partial_fit"));
}

}  // namespace regress::test::gradient_descent_test
