#include "regress/evaluate/intervals.hpp"

#include "regress/io/json.hpp"
#include "support/inference.hpp"
#include "support/oracle.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::intervals_test {

/// Checks that the intervals are finite at `estimable` and NaN at `non_estimable`, for the model
/// and for a saved and loaded copy.
template <class Model, class Points = Matrix<typename Model::Scalar>>
void check_estimability(const Model& model, const std::type_identity_t<Points>& estimable,
                        const std::type_identity_t<Points>& non_estimable) {
  const TemporaryFile file("");
  save(model, file.path());
  for (const Model& copy : {model, load<Model>(file.path())}) {
    CHECK(confidence_interval(copy, estimable).lower.allFinite());
    CHECK(confidence_interval(copy, non_estimable).lower.array().isNaN().all());
    CHECK(prediction_interval(copy, non_estimable).upper.array().isNaN().all());
    CHECK(confidence_interval(copy, non_estimable).fitted == model.predict(non_estimable));
  }
}

TEST_CASE("A new observation has the mean training weight by default") {
  Problem problem = make_random_problem(1, 50, 2);
  const MatrixXd& X = problem.X;
  const double scale = GENERATE(1.0 / 50, 1e-200, 1e200);
  CHECK(compute_max_entry_error(
            prediction_interval(Ols<>().fit(X, problem.y, VectorXd::Constant(50, scale)), X).upper,
            prediction_interval(Ols<>().fit(X, problem.y), X).upper) < 1e-11);

  problem.weights *= scale;
  problem.weights.head(10).setZero();
  const auto model = Ols<>().fit(X, problem.y, problem.weights);
  const VectorXd mean_weights = VectorXd::Constant(50, problem.weights.tail(40).mean());
  CHECK(compute_max_entry_error(prediction_interval(model, X).upper,
                                prediction_interval(model, X, mean_weights).upper) < 1e-11);
  CHECK_THROWS_WITH(prediction_interval(model, X, problem.weights),
                    contains_text("weights(0) is 0"));
}

TEST_CASE("An interval is NaN in a cell that has no training rows") {
  const Problem problem = load_inference_input("non_estimable");
  const auto model = Ols<>().fit(problem.X, problem.y);
  check_estimability(model, problem.X, MatrixXd{{1, 1, 1}});
  check_estimability(Ols<>().fit(Moments<>(3).add(problem.X, problem.y)), problem.X,
                     MatrixXd{{1, 1, 1}});
  const MatrixXd retained = problem.X.leftCols(2);
  CHECK(compute_max_entry_error(
            confidence_interval(model, problem.X).upper,
            confidence_interval(Ols<>().fit(retained, problem.y), retained).upper) < 1e-13);
}

TEMPLATE_TEST_CASE("An interval is finite exactly where the column dependencies hold", "", double,
                   float) {
  // The wide fit has three batches of columns, and retains a column of the second.
  const auto [row_count, feature_count] = GENERATE(table<Index, Index>({{300, 12}, {12, 70}}));
  const bool fit_intercept = GENERATE(true, false);
  CAPTURE(row_count, fit_intercept);
  Random random(2);
  MatrixXd loadings = draw_normal_matrix(random, 4, feature_count);
  loadings.row(2).head(feature_count / 2).setZero();
  if (!fit_intercept) loadings.row(3).setZero();
  loadings.col(0) *= 1e12;
  loadings.col(5) *= 1e-12;
  const auto make_points = [&](Index count, double scale) -> Matrix<TestType> {
    MatrixXd factors = scale * draw_normal_matrix(random, count, 4);
    factors.col(3).setConstant(5);
    return (factors * loadings).cast<TestType>();
  };
  const Matrix<TestType> X = make_points(row_count, 1);
  const Vector<TestType> y = draw_normal_matrix(random, row_count).template cast<TestType>();
  const Vector<TestType> weights =
      draw_normal_matrix(random, row_count).array().exp().template cast<TestType>();
  const auto model = Ols<TestType>({.fit_intercept = fit_intercept}).fit(X, y, weights);
  REQUIRE(model.rank() == 3);

  Matrix<TestType> estimable(row_count + 40, feature_count);
  estimable << X, make_points(20, 1), make_points(20, 1e4);
  Matrix<TestType> perturbed = X.row(0).replicate(feature_count, 1);
  const TestType relative_change = 1e5F * std::numeric_limits<TestType>::epsilon();
  perturbed.diagonal() += relative_change * X.cwiseAbs().colwise().maxCoeff().transpose();
  check_estimability(model, estimable, perturbed);
}

TEST_CASE("Estimability resolves one millisecond between aliased timestamps") {
  const Problem problem = make_random_problem(3, 200, 1);
  MatrixXd X(200, 2);
  X.col(0) = (problem.X.array() * 1e5).round() + 1.7e12;
  X.col(1) = X.col(0).array() + 250;
  check_estimability(Ols<>().fit(X, problem.y), X, X.rowwise() + Eigen::RowVector2d(0, 1));
}

TEST_CASE("Estimability treats integers as exact, and allows for the rounding of other values") {
  const Eigen::VectorXf y{{1, 3, 2, 5, 4, 7}};
  Eigen::MatrixXf X(6, 2);
  X.col(0) = Eigen::VectorXf{{0, 1, 2, 0, 1, 2}}.array() + 4e6F;
  X.col(1) = X.col(0).array() + 5;
  check_estimability(Ols<float>().fit(X, y), X, X.rowwise() + Eigen::RowVector2f(0, 1));

  X.col(0) = Eigen::VectorXf{{0, 1, 1, 0, 1, 0}};
  X.col(1) = 1 - X.col(0).array();
  check_estimability(Ols<float>().fit(X, y), Eigen::MatrixXf{{0.1F, 0.9F}, {1.0F / 3, 2.0F / 3}},
                     Eigen::MatrixXf{{0.1F, 0.901F}, {0, 0}});
}

TEST_CASE("A rank-deficient polynomial has intervals only at its training values") {
  const VectorXd values = VectorXd{{2019.1, 2021.3, 2020.7}}.head(GENERATE(1, 2, 3));
  const VectorXd x = values.replicate(4, 1);
  const VectorXd y = make_random_problem(4, x.size(), 1).y;
  const VectorXd other_values{{2020, 2019.100001, 1, -2019.1}};
  check_estimability(Polynomial<>({.degree = 3}).fit(x, y), values, other_values);
  const auto through_origin = Polynomial<>({.degree = 4, .fit_intercept = false}).fit(x, y);
  check_estimability(through_origin, values, other_values);
  CHECK(confidence_interval(through_origin, VectorXd::Zero(1)).upper(0) == 0);
}

TEST_CASE("An aliased model from a version 1 file has NaN intervals where it cannot estimate") {
  // Its second column is twice the first.
  const auto model = load<Ols<>>(REGRESS_SOURCE_DIR "/tests/data/saved/v1/ols-aliased.json");
  check_estimability(model, MatrixXd{{1, 2, 5}, {-0.3, -0.6, 0}}, MatrixXd{{1, 2.001, 5}});
}

TEST_CASE("Intervals throw if a version 1 file lacks the column dependencies") {
  // Release 0.1.0 fitted y = (1, 2, 3, 5) to a cubic in x = (1, 2, 1, 2), and to 24 copies of x.
  const std::string prefix = REGRESS_SOURCE_DIR "/tests/data/inference/v1-rank-deficient-";
  const auto polynomial = load<Polynomial<>>(prefix + "polynomial.json");
  const auto wide = load<Ols<>>(prefix + "wide-ols.json");
  CHECK_THROWS_WITH(confidence_interval(polynomial, MatrixXd::Ones(1, 1)), contains_text("refit"));
  CHECK_THROWS_WITH(confidence_interval(wide, MatrixXd::Ones(1, 24)), contains_text("refit"));
}

}  // namespace regress::test::intervals_test
