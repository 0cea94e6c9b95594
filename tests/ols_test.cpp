#include "regress/ols.hpp"

#include "regress/evaluate/metrics.hpp"
#include "support/hard_cases.hpp"
#include "support/nist.hpp"
#include "support/oracle.hpp"

namespace regress::test::ols_test {

template <class Scalar>
void check_hard_case(const HardCase& hard_case, Index chunk_size) {
  const Matrix<Scalar> X = hard_case.problem.X.cast<Scalar>();
  const Vector<Scalar> y = hard_case.problem.y.cast<Scalar>();
  const Vector<Scalar> weights = hard_case.problem.weights.cast<Scalar>();
  Ols<Scalar> model;
  if (chunk_size == 0) {
    model.fit(X, y, weights);
  } else {
    Moments<Scalar> moments(X.cols());
    Moments<Scalar> merged(X.cols());
    for (Index first = 0; first < X.rows(); first += chunk_size) {
      const Index count = std::min(chunk_size, X.rows() - first);
      const auto add_to = [&](Moments<Scalar>& summary) {
        return summary.add(X.middleRows(first, count), y.segment(first, count),
                           weights.segment(first, count));
      };
      Moments<Scalar> chunk_moments(X.cols());
      merged += add_to(chunk_moments);
      add_to(moments);
    }
    hard_case.check(model.fit(merged));
    model.fit(moments);
  }
  CAPTURE(hard_case.name, chunk_size);
  CHECK(model.rank() == hard_case.expected.at("rank").get<Index>());
  hard_case.check(model);
}

TEST_CASE("Ols passes the hard cases, whole or in chunks of any size") {
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    for (const Index chunk_size : {0, 1, 2, 7, 90, 1000}) {
      hard_case.is_float() ? check_hard_case<float>(hard_case, chunk_size)
                           : check_hard_case<double>(hard_case, chunk_size);
    }
  }
}

TEST_CASE("Ols matches 113-bit arithmetic on real data") {
  const Problem data = load_dataset(GENERATE("boston", "diabetes"));
  const bool intercept = GENERATE(true, false);
  const ExactFit exact = compute_exact_fit(data, intercept);
  const auto model = Ols<>({.fit_intercept = intercept}).fit(data.X, data.y);
  CHECK(compute_max_entry_error(model.coefficients(), exact.coefficients()) < 1e-12);
  CHECK_THAT(model.intercept(), WithinRel(exact.intercept(), 1e-13));
  CHECK(compute_relative_error(model.predict(data.X), exact.predict(data.X)) < 1e-14);
  CHECK(model.rank() == data.X.cols());
}

TEST_CASE("Ols gives the later of two redundant columns a coefficient of zero") {
  Problem problem = make_random_problem(1, 50, 5);
  problem.X.col(1).setConstant(7);
  problem.X.col(3) = problem.X.col(0) - 0.1 * problem.X.col(2);
  const auto model = Ols<>().fit(problem.X, problem.y);
  CHECK(model.aliased() == std::vector<Index>{1, 3});
  CHECK(model.coefficients()(1) == 0);
  CHECK(model.coefficients()(3) == 0);
  CHECK(Ols<>({.fit_intercept = false}).fit(problem.X, problem.y).aliased() ==
        std::vector<Index>{3});
}

TEST_CASE("Ols reports the solver that ran") {
  Problem problem = make_random_problem(1, 2000, 3);
  const auto get_solver = [&] {
    return Ols<>().fit(problem.X, problem.y, problem.weights).get_report().solver;
  };
  CHECK(get_solver() == "cholesky");
  problem.y = problem.X.rowwise().sum() + 1e-6 * problem.y.cwiseAbs2();
  CHECK(get_solver() == "refined_cholesky");
  problem.weights.head(2).setConstant(1e10);
  CHECK(get_solver() == "extended_cholesky");
  problem.weights.head(2).setConstant(1e40);
  CHECK(get_solver() == "givens_qr");
}

TEST_CASE("Ols on one row predicts that row") {
  const auto model = Ols<>().fit(Eigen::RowVector2d(1, 2), VectorXd::Constant(1, 5));
  CHECK(model.rank() == 0);
  CHECK(model.predict_one(Eigen::Vector2d(9, 9)) == 5);
}

TEST_CASE("Ols throws for a result outside the range of its scalar type") {
  const Problem problem = make_random_problem(2, 20, 1);
  CHECK_THROWS_WITH(Ols<>().fit(problem.X * 1e-200, problem.y * 1e200), contains_text("too large"));
  CHECK_THROWS_WITH(Ols<>().fit(problem.X * 1e200, problem.y * 1e-200), contains_text("too small"));
  const auto model = Ols<>().fit(problem.X, problem.y * 1e300);
  CHECK_THROWS_WITH(model.predict_one(1e100), contains_text("prediction is too large"));
}

#if defined(REGRESS_REFERENCE_DIR)
TEST_CASE("Ols has 13 digits on the NIST sets, and 7 on Filip's rounded powers") {
  for (const NistSet& set : load_nist_sets()) {
    CAPTURE(set.name);
    const auto model = Ols<>({.fit_intercept = set.has_intercept}).fit(set.X, set.y);
    CHECK(count_correct_digits(model, set) >= (set.name == "Filip" ? 7 : 13));
  }
}

TEST_CASE("Ols reproduces the book's figures") {
  Ols<> model({.fit_intercept = false});
  const Problem line = load_book_dataset("ex0");
  model.fit(line.X, line.y);
  CHECK_THAT(model.coefficients()(0), WithinAbs(3.00774324, 5e-9));
  CHECK_THAT(model.coefficients()(1), WithinAbs(1.69532264, 5e-9));
  CHECK_THAT(correlation(line.y, model.predict(line.X)), WithinAbs(0.98647356, 5e-9));

  const Problem abalone = load_book_dataset("abalone");
  model.fit(abalone.X.topRows(99), abalone.y.head(99));
  CHECK_THAT(rss(abalone.y.segment(100, 99), model.predict(abalone.X.middleRows(100, 99))),
             WithinAbs(518.63631532, 5e-9));
}
#endif

}  // namespace regress::test::ols_test
