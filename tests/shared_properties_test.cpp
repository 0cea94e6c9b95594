// The properties that every estimator has, in float and in double.

#include <sys/mman.h>

#include <thread>
#include <tuple>

#include "regress/regress.hpp"
#include "support/hard_cases.hpp"
#include "support/oracle.hpp"

namespace regress::test::shared_properties_test {

/// An estimator with its tuning fixed, and how it is tested.
template <Regressor Model>
struct Subject {
  std::string name;
  Model model;
  Index features = 3;
  bool is_order_invariant = true;  ///< Row order and repetition do not matter.
};

template <class Scalar, class Check>
void for_each_subject(const Check& check) {
  const auto run = [&](const auto& subject) {
    CAPTURE(subject.name);
    const Problem p = make_random_problem(1, 150, subject.features);
    check(subject, Matrix<Scalar>(p.X.cast<Scalar>()), Vector<Scalar>(p.y.cast<Scalar>()));
  };
  using Local = LocallyWeighted<Scalar>;
  using DescentModel = GradientDescent<Scalar>;
  run(Subject<Ols<Scalar>>{"ols", {}});
  run(Subject<Polynomial<Scalar>>{"polynomial", {}, 1});
  run(Subject<Ridge<Scalar>>{"ridge", Ridge<Scalar>({.lambda = 5})});
  run(Subject<Ridge<Scalar>>{"tuned ridge", {}, 3, false});
  run(Subject<Ridge<Scalar>>{"wide ridge", Ridge<Scalar>({.lambda = 5}), 400});
  run(Subject<Lasso<Scalar>>{"lasso", Lasso<Scalar>({.lambda = 0.1})});
  run(Subject<Lasso<Scalar>>{"tuned lasso", {}, 3, false});
  run(Subject<Lasso<Scalar>>{"wide lasso", Lasso<Scalar>({.lambda = 2}), 400});
  run(Subject<Stagewise<Scalar>>{"stagewise", Stagewise<Scalar>({.step = 0.01, .steps = 100})});
  run(Subject<Stagewise<Scalar>>{
      "absolute", Stagewise<Scalar>({.step = 0.01, .steps = 100, .loss = Loss::absolute})});
  run(Subject<Stagewise<Scalar>>{"tuned stagewise", {}, 3, false});
  run(Subject<Quantile<Scalar>>{"quantile", Quantile<Scalar>({.quantile = 0.3})});
  // A weight scales the residual, so it does not act as repeated rows.
  run(Subject<Robust<Scalar>>{"mm", {}, 3, false});
  run(Subject<Robust<Scalar>>{"huber", Robust<Scalar>({RobustMethod::huber}), 3, false});
  run(Subject<DescentModel>{"descent", {}});
  run(Subject<DescentModel>{"stochastic", DescentModel({.method = Descent::stochastic}), 3, false});
  run(Subject<Local>{"local", Local({.bandwidth = 1})});
  run(Subject<Local>{"local curve", Local({.bandwidth = 0.5}), 1});
  run(Subject<Local>{"span", Local({.span = 0.5}), 2, false});
  run(Subject<Local>{"tuned local", {}, 1, false});
}

/// The tolerance between two fits that sum in different orders.
template <class Scalar>
constexpr double rounding_tolerance = std::same_as<Scalar, float> ? 1e-5 : 1e-8;

TEMPLATE_TEST_CASE("Every estimator gives the same fit for any memory layout", "", double, float) {
  for_each_subject<TestType>([](auto subject, const auto& X, const auto& y) {
    auto& model = subject.model;
    const Vector<TestType> expected = model.fit(X, y).predict(X);
    const Eigen::Matrix<TestType, -1, -1, Eigen::RowMajor> row_major = X;
    CHECK(compute_relative_error(model.fit(row_major, y).predict(row_major), expected) <
          rounding_tolerance<TestType>);

    Matrix<TestType> table = Matrix<TestType>::Constant(X.rows() + 3, X.cols() + 2, NAN);
    auto block = table.block(1, 1, X.rows(), X.cols()) = X;
    auto target = table.block(2, 0, X.rows(), 1) = y;
    CHECK(compute_relative_error(model.fit(block, target).predict(block), expected) <
          rounding_tolerance<TestType>);
    const double scale = expected.cwiseAbs().maxCoeff();
    CHECK_THAT(model.predict_one(X.row(7)),
               WithinAbs(expected(7), scale * rounding_tolerance<TestType>));
  });
}

TEST_CASE("Every estimator reads values that lie more than 2^31 elements apart") {
  constexpr Index element_count = 3'000'000'000;  // Only the pages that are written use memory.
  constexpr std::size_t bytes = element_count * sizeof(float);
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(mapping != MAP_FAILED);
  for_each_subject<float>([&](auto subject, const auto& X, const auto& y) {
    auto& model = subject.model;
    const Eigen::VectorXf expected = model.fit(X, y).predict(X);
    using Stride = Eigen::Stride<-1, -1>;
    const Index column_stride = (element_count - X.rows()) / std::max<Index>(X.cols() - 1, 1);
    for (const Stride& stride : {Stride(column_stride, 1), Stride(1, element_count / X.rows())}) {
      Eigen::Map<Eigen::MatrixXf, 0, Stride> strided(static_cast<float*>(mapping), X.rows(),
                                                     X.cols(), stride);
      strided = X;
      CHECK(compute_relative_error(model.fit(strided, y).predict(strided), expected) <
            rounding_tolerance<float>);
    }
  });
  munmap(mapping, bytes);
}

TEMPLATE_TEST_CASE(
    "Every estimator has value semantics, and a refit is independent of the last fit", "", double,
    float) {
  for_each_subject<TestType>([](auto subject, const auto& X, const auto& y) {
    auto reference_model = subject.model;
    const Vector<TestType> expected = reference_model.fit(X, y).predict(X);

    auto& model = subject.model;
    model.fit(Matrix<TestType>(X.topRows(90)), Vector<TestType>(y.tail(90)));
    Matrix<TestType> scratch = X;
    const auto copy = model.fit(scratch, y);
    scratch.setConstant(NAN);
    model.fit(X, Vector<TestType>(-y));
    CHECK(copy.predict(X) == expected);

    Vector<TestType> from_thread;
    std::thread other([&] { from_thread = copy.predict(X); });
    const Vector<TestType> from_caller = copy.predict(X);
    other.join();
    CHECK(from_thread == from_caller);

    const auto moved = std::move(reference_model);
    CHECK(moved.predict(X) == expected);
    CHECK_THROWS_AS(reference_model.predict(X), NotFitted);  // NOLINT(*-use-after-move)
  });
}

TEMPLATE_TEST_CASE("Every estimator rejects invalid input and stays unchanged", "", double, float) {
  using ColumnVector = Vector<TestType>;
  using DataMatrix = Matrix<TestType>;
  for_each_subject<TestType>([](auto subject, const DataMatrix& X, const ColumnVector& y) {
    auto& model = subject.model;
    CHECK_THROWS_AS(model.predict(X), NotFitted);
    const ColumnVector expected = model.fit(X, y).predict(X);
    const ColumnVector ones = ColumnVector::Ones(y.size());
    const auto with_value = [](auto values, double value) {
      values(141, 0) = static_cast<TestType>(value);
      return values;
    };
    const auto check_rejects = [&](const std::string& message, const auto&... data) {
      CHECK_THROWS_MATCHES(model.fit(data...), InvalidInput, message_contains(message));
    };
    check_rejects("X(141, 0) is NaN", with_value(X, NAN), y);
    check_rejects("X(141, 0) is -inf", with_value(X, -HUGE_VAL), y, ones);
    check_rejects("y(141) is inf", X, with_value(y, HUGE_VAL));
    check_rejects("weights(141) is -1", X, y, with_value(ones, -1));
    check_rejects("weights(141) is NaN", X, y, with_value(ones, NAN));
    check_rejects("weights are all 0", X, y, ColumnVector(0 * ones));
    check_rejects("y has 3 values", X, ColumnVector(y.head(3)));
    check_rejects("weights has 3 values", X, y, ColumnVector(ones.head(3)));
    check_rejects("no rows", DataMatrix(0, X.cols()), ColumnVector());
    CHECK_THROWS_WITH(model.predict(with_value(X, NAN)), contains_text("X(141, 0) is NaN"));
    CHECK_THROWS_WITH(model.predict(DataMatrix(2, X.cols() + 1)),
                      contains_text("the model was fitted on"));
    CHECK_THROWS_AS(model.predict_one(ColumnVector(X.cols() + 1)), InvalidInput);
    CHECK(model.predict(DataMatrix(0, X.cols())).size() == 0);
    CHECK(model.predict(X) == expected);
  });
}

TEMPLATE_TEST_CASE("Every estimator treats an integer weight as repeated rows, in any order", "",
                   double, float) {
  for_each_subject<TestType>([](auto subject, const auto& X, const auto& y) {
    if (!subject.is_order_invariant) return;
    Random random(2);
    Vector<TestType> weights(y.size());
    Matrix<TestType> masked = X;
    std::vector<Index> repeated;
    for (const Index row : random.make_permutation(y.size())) {
      const Index count = random.next_index(4);
      weights(row) = static_cast<TestType>(count);
      repeated.insert(repeated.end(), count, row);
      if (count == 0) masked.row(row).setConstant(NAN);
    }
    const Matrix<TestType> X_repeated = X(repeated, Eigen::indexing::all);
    const Vector<TestType> y_repeated = y(repeated);
    const Vector<TestType> expected = subject.model.fit(X_repeated, y_repeated).predict(X);
    CHECK(compute_relative_error(subject.model.fit(masked, y, weights).predict(X), expected) <
          rounding_tolerance<TestType>);
  });
}

TEST_CASE("Data too large in both dimensions is rejected at once") {
  const double one = 1;
  const Eigen::Map<const MatrixXd, 0, Eigen::Stride<-1, -1>> X(&one, 300'000, 300'000, {0, 0});
  CHECK_THROWS_WITH(Ols<>().fit(X, X.col(0)), contains_text("at most 32000 rows"));
  CHECK_THROWS_WITH(Ridge<>().fit(X, X.col(0)), contains_text("at most 32000 rows"));
  CHECK_THROWS_WITH(GradientDescent<>().fit(X, X.col(0)), contains_text("at most 32000 rows"));
}

TEST_CASE("Every estimator reports its solver") {
  for_each_subject<double>([](auto subject, const auto& X, const auto& y) {
    CHECK_THROWS_AS(subject.model.get_report(), NotFitted);
    const FitReport report = subject.model.fit(X, y).get_report();
    CHECK_FALSE(report.solver.empty());
    CHECK(report.converged);
  });
}

struct DifficultProblem {
  std::string name;
  Problem problem;
  /// The weights span 1e10 or more. A solver that cannot resolve them may reject them by name.
  bool has_extreme_weights = false;
  /// The standardized columns have a condition number above 1e5. Descent may not converge.
  bool is_ill_conditioned = false;
};

std::vector<DifficultProblem> make_difficult_problems() {
  std::vector<DifficultProblem> problems;
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    const bool has_extreme_weights = hard_case.name == "widely_spread_weights";
    problems.push_back({hard_case.name, hard_case.problem, has_extreme_weights,
                        has_extreme_weights || hard_case.name == "cubic_in_years"});
  }
  for (const double high_weight : {1e10, 1e14, 1e16, 1e18, 1e20, 1e40}) {
    for (const Index row_count : {1, 2, 3}) {
      Problem problem = make_random_problem(3, 40, 3);
      problem.weights.head(row_count) *= high_weight;
      const std::string name = detail::format_message(row_count, " rows of weight ", high_weight);
      problems.push_back({name, problem, true, true});
      problem.X.array() += 1e8;
      problems.push_back({name + " at an offset", problem, true, true});
    }
  }
  for (const double distance : {1e-6, 1e-8}) {
    Problem problem = make_random_problem(4, 40, 3);
    problem.X.col(2) = problem.X.col(0) + distance * problem.X.col(2);
    problems.push_back({detail::format_message("distance ", distance), problem, false, true});
  }
  return problems;
}

TEST_CASE("With a negligible penalty, a linear estimator agrees with Ols on difficult data") {
  for (DifficultProblem& difficult : make_difficult_problems()) {
    auto& [X, y, weights] = difficult.problem;
    weights /= weights.maxCoeff();
    for (Index row = 0; row < y.size(); ++row) {
      if (weights(row) == 0) X.row(row).setZero();
    }
    const auto ols = Ols<>().fit(X, y, weights);
    const auto moments = Moments<>(X.cols()).add(X, y, weights);
    const auto check_fit = [&](const std::string& estimator, auto model, const auto&... data) {
      CAPTURE(difficult.name, estimator);
      try {
        model.fit(data...);
        CHECK(compute_relative_error(model.predict(difficult.problem.X),
                                     ols.predict(difficult.problem.X)) < 1e-6);
      } catch (const InvalidInput& error) {
        CHECK(difficult.has_extreme_weights);
        CHECK_THAT(error.what(), contains_text("weights range from"));
      } catch (const NotConverged& error) {
        CAPTURE(error.what());
        CHECK((estimator == "descent" && difficult.is_ill_conditioned));
      }
    };
    // Below 1e-17, the exact minimizer fits the rounding error of a redundant column.
    const double lambda = ols.aliased().empty() ? 1e-80 : 1e-17;
    check_fit("ols from moments", Ols<>(), moments);
    check_fit("ridge", Ridge<>({.lambda = lambda}), X, y, weights);
    check_fit("ridge from moments", Ridge<>({.lambda = lambda}), moments);
    check_fit("lasso", Lasso<>({.lambda = 1e-80}), X, y, weights);
    check_fit("lasso from moments", Lasso<>({.lambda = 1e-80}), moments);
    check_fit("descent", GradientDescent<>(), X, y, weights);
  }
}

}  // namespace regress::test::shared_properties_test
