#include "regress/quantile.hpp"

#include <Eigen/LU>
#include <bit>
#include <map>

#include "regress/ols.hpp"
#include "support/quantile_reference.hpp"

namespace regress::test::quantile_test {

double sum_losses(const VectorXd& residuals, const VectorXd& weights, double quantile) {
  return weights.dot((quantile * residuals).cwiseMax((quantile - 1) * residuals));
}

double compute_objective(const Quantile<>& model, const Problem& data) {
  return sum_losses(data.y - model.predict(data.X), data.weights, model.options().quantile);
}

Quantile<> fit_problem(const Problem& data, double quantile, bool fit_intercept = true) {
  return Quantile<>({quantile, fit_intercept}).fit(data.X, data.y, data.weights);
}

MatrixXd make_terms(const MatrixXd& X, bool fit_intercept = true) {
  MatrixXd terms = MatrixXd::Ones(X.rows(), X.cols() + (fit_intercept ? 1 : 0));
  terms.rightCols(X.cols()) = X;
  return terms;
}

/// The minimum over the fits through every subset of as many rows as the rank.
double enumerate_minimum(const Problem& data, double quantile, bool fit_intercept = true) {
  const MatrixXd terms = make_terms(data.X, fit_intercept);
  const Index rank = terms.fullPivLu().rank();
  double minimum = sum_losses(data.y, data.weights, quantile);
  for (unsigned subset = 1; subset < 1U << terms.rows(); ++subset) {
    if (std::popcount(subset) != rank) continue;
    std::vector<Index> rows;
    for (Index i = 0; i < terms.rows(); ++i) {
      if ((subset >> i & 1U) != 0) rows.push_back(i);
    }
    const VectorXd coefficients =
        MatrixXd(terms(rows, Eigen::indexing::all)).fullPivLu().solve(VectorXd(data.y(rows)));
    minimum = std::min(minimum, sum_losses(data.y - terms * coefficients, data.weights, quantile));
  }
  return minimum;
}

/// Koenker and Bassett's condition for data without ties: the fit interpolates one row for each
/// term, and multipliers in [(τ - 1) w, τ w] on those rows cancel the gradient of the others.
void check_optimality(const Quantile<>& model, const Problem& data) {
  const double quantile = model.options().quantile;
  const MatrixXd terms = make_terms(data.X);
  const VectorXd residuals = data.y - model.predict(data.X);
  VectorXd scores = VectorXd::Zero(residuals.size());
  std::vector<Index> basis;
  for (Index i = 0; i < residuals.size(); ++i) {
    if (std::abs(residuals(i)) < 1e-12 * (1 + std::abs(data.y(i)))) {
      basis.push_back(i);
    } else {
      scores(i) = data.weights(i) * (residuals(i) < 0 ? quantile - 1 : quantile);
    }
  }
  REQUIRE(std::ssize(basis) == terms.cols());
  const VectorXd multipliers = MatrixXd(terms(basis, Eigen::indexing::all).transpose())
                                   .fullPivLu()
                                   .solve(VectorXd(-terms.transpose() * scores))
                                   .cwiseQuotient(data.weights(basis));
  CHECK(multipliers.minCoeff() > quantile - 1 - 1e-7);
  CHECK(multipliers.maxCoeff() < quantile + 1e-7);
}

TEST_CASE("The quantile objective equals that of quantreg on public tables") {
  for_each_quantreg_fit([](const Problem& data, const Quantile<>& model, const auto& expected) {
    CHECK_THAT(compute_objective(model, data),
               WithinRel(expected.at("objective").template get<double>(), 1e-12));
  });
}

TEST_CASE("A quantile fit of small integer data equals the minimum over all vertices") {
  Random random(1);
  const auto draw_integer = [&] { return static_cast<double>(random.next_index(3)); };
  for (int trial = 0; trial < 400; ++trial) {
    const Index row_count = 1 + random.next_index(8);
    Problem data{MatrixXd::NullaryExpr(row_count, 1 + random.next_index(3), draw_integer),
                 VectorXd::NullaryExpr(row_count, draw_integer),
                 VectorXd::NullaryExpr(row_count, draw_integer)};
    data.weights.array() += 1;
    const double quantile = std::array{0.5, 0.25, 1.0 / 3, 0.99, 1e-9}[trial % 5];
    const bool fit_intercept = trial % 3 > 0;
    CAPTURE(trial);
    CHECK_THAT(compute_objective(fit_problem(data, quantile, fit_intercept), data),
               WithinAbs(enumerate_minimum(data, quantile, fit_intercept), 1e-13));
  }
}

TEST_CASE("Every quantile solver satisfies the optimality condition") {
  const auto [row_count, feature_count, solver] =
      GENERATE(table<Index, Index, std::string>({{40, 3, "simplex"},
                                                 {501, 3, "interior_point"},
                                                 {700, 40, "interior_point"},
                                                 {20'003, 3, "sampled_interior_point"}}));
  const Problem data = make_random_problem(2, row_count, feature_count);
  for (const double quantile : {1e-5, 0.02, 0.5, 0.9}) {
    CAPTURE(row_count, quantile);
    const Quantile<> model = fit_problem(data, quantile);
    check_optimality(model, data);
    CHECK(model.get_report().solver == solver);
    CHECK(model.get_report().iteration_count > feature_count);
  }
}

TEST_CASE("A sampled quantile fit is optimal where a uniform sample would mislead") {
  Problem data = make_random_problem(3, 10'000, 4);
  Random random(4);
  SECTION("categories of three rows") {
    data.X.rightCols(2).setZero();
    for (Index i = 0; i < 6; ++i) data.X(1000 * i + 1, 2 + i % 2) = 1;
  }
  SECTION("Cauchy noise that grows with a log-normal feature") {
    data.X.col(0) = data.X.col(0).array().exp();
    for (Index i = 0; i < data.y.size(); ++i) {
      data.y(i) += data.X(i, 0) * draw_normal(random) / draw_normal(random);
    }
  }
  SECTION("log-normal weights") {
    data.weights = (3 * draw_normal_matrix(random, 10'000)).array().exp();
  }
  SECTION("a curved target") { data.y += 100 * data.X.col(0).cwiseAbs2(); }
  for (const double quantile : {0.1, 0.6}) check_optimality(fit_problem(data, quantile), data);
}

TEST_CASE("A quantile fit of many tied rows equals the minimum over their distinct values") {
  const Index row_count = GENERATE(300, 20'000);
  const double unit = GENERATE(1.0, 0.1);
  Random random(5);
  Problem data{MatrixXd(row_count, 2), VectorXd(row_count), VectorXd::Ones(row_count)};
  std::map<std::array<double, 3>, double> counts;
  for (Index i = 0; i < row_count; ++i) {
    for (Index j = 0; j < 2; ++j) data.X(i, j) = unit * static_cast<double>(random.next_index(2));
    data.y(i) = data.X(i, 0) * data.X(i, 1) + unit * std::floor(2.5 * random.next_uniform());
    counts[{data.X(i, 0), data.X(i, 1), data.y(i)}] += 1;
  }
  MatrixXd table(counts.size(), 4);
  for (Index i = 0; const auto& [values, count] : counts) {
    table.row(i++) << values[0], values[1], values[2], count;
  }
  const Problem distinct{table.leftCols(2), table.col(2), table.col(3)};
  for (const double quantile : {0.1, 0.4, 0.5, 0.95}) {
    CAPTURE(row_count, unit, quantile);
    const Quantile<> model = fit_problem(data, quantile);
    CHECK_THAT(compute_objective(model, distinct),
               WithinRel(enumerate_minimum(distinct, quantile), 1e-12));
    CHECK(model.get_report().iteration_count < 200);
  }
}

TEST_CASE("The median of a mostly zero target is exactly zero") {
  Problem data = make_random_problem(6, 10'000, 3);
  for (Index i = 0; i < data.y.size(); ++i) data.y(i) *= i % 4 == 0 ? 1 : 0;
  const Quantile<> model = fit_problem(data, 0.5);
  CHECK(model.coefficients() == VectorXd::Zero(3));
  CHECK(model.intercept() == 0);
  CHECK(model.get_report().iteration_count < 200);
}

TEST_CASE("A quantile fit recovers an exact line on timestamps, despite outliers") {
  const Index row_count = GENERATE(20, 3000);
  const VectorXd steps = VectorXd::LinSpaced(row_count, 0, static_cast<double>(row_count - 1));
  const VectorXd x = 1.7e12 + 250 * steps.array();
  const VectorXd line = 7 + 125 * steps.array();
  VectorXd y = line;
  y(3) = GENERATE(382.0, 1e9, 1e300);
  const auto model = Quantile<>().fit(x, y);
  CHECK(model.coefficients()(0) == 0.5);
  CHECK(compute_relative_error(model.predict(x), line) < 1e-15);
}

TEST_CASE(
    "A row that is extreme in one feature fixes that slope, unless its weight is negligible") {
  Problem data = make_random_problem(15, GENERATE(60, 1000, 5000), 3);
  const double value = GENERATE(1e14, 1e20, 1e30);
  data.X(5, 2) = value;
  data.y(5) = 2 * value;
  Problem others{data.X.leftCols(2), data.y - 2 * data.X.col(2), data.weights};
  others.weights(5) = 0;
  CAPTURE(data.y.size(), value);
  const VectorXd coefficients = fit_problem(data, 0.5).coefficients();
  CHECK_THAT(coefficients(2), WithinRel(2, 1e-12));
  CHECK(compute_relative_error(coefficients.head(2), fit_problem(others, 0.5).coefficients()) <
        1e-10);
  if (value > 1e20) return;
  data.weights(5) = 1e-40;
  CHECK(compute_relative_error(fit_problem(data, 0.5).coefficients(),
                               fit_problem({data.X, data.y, others.weights}, 0.5).coefficients()) <
        1e-12);
}

TEST_CASE("A sentinel row constrains a quantile fit, or is rejected if it would alias columns") {
  Problem data = make_random_problem(16, 60, 3);
  const auto fit_with_sentinel = [&](double value) {
    data.X.row(5).setConstant(value);
    data.y(5) = value;
    return fit_problem(data, 0.5);
  };
  // The fit passes through the sentinel, so in the limit its slopes sum to 1.
  Problem others{data.X.leftCols(2).colwise() - data.X.col(2), data.y - data.X.col(2),
                 data.weights};
  others.weights(5) = 0;
  const VectorXd expected = fit_problem(others, 0.5).coefficients();
  for (const double value : {1e12, 1e15}) {
    CHECK(compute_relative_error(fit_with_sentinel(value).coefficients().head(2), expected) < 1e-9);
  }
  for (const double value : {1e17, 1e20, -9.97e36, 1e300}) {
    CHECK_THROWS_MATCHES(fit_with_sentinel(value), InvalidInput, message_contains("row 5 of X"));
  }
  data.weights(5) = 0;
  CHECK(fit_with_sentinel(1e20).rank() == 3);
}

TEST_CASE("The size of the outliers in y does not affect a quantile fit") {
  Problem data = make_random_problem(GENERATE(range(0, 10)), GENERATE(40, 400), 3);
  const auto fit_with_outliers = [&](double value) {
    for (Index i = 0; i < data.y.size(); i += 4) data.y(i) = value;
    return fit_problem(data, 0.5).coefficients();
  };
  const VectorXd expected = fit_with_outliers(1e4);
  CHECK(compute_relative_error(fit_with_outliers(1e37), expected) < 1e-13);
}

TEST_CASE("A quantile fit is equivariant in the units and offsets of X and y") {
  Problem data = make_random_problem(7, GENERATE(30, 400, 5000), 3);
  // Multiples of 2⁻¹⁶ remain exact at the offsets below.
  data.X = (data.X * 0x1p16).array().round() * 0x1p-16;
  data.y = (data.y * 0x1p16).array().round() * 0x1p-16;
  const VectorXd expected = fit_problem(data, 0.3).coefficients();
  for (const double factor : {1e-8, 1e-200, 1e200}) {
    CAPTURE(factor);
    const auto scaled_y = fit_problem({data.X, factor * data.y, data.weights}, 0.3);
    CHECK(compute_relative_error(scaled_y.coefficients() / factor, expected) < 1e-12);
    const auto scaled_X = fit_problem({factor * data.X, data.y, data.weights / factor}, 0.3);
    CHECK(compute_relative_error(scaled_X.coefficients() * factor, expected) < 1e-12);
  }
  const Problem shifted{data.X.array() + 1e10, data.y.array() - 1e10, data.weights};
  CHECK(compute_relative_error(fit_problem(shifted, 0.3).coefficients(), expected) < 1e-14);
  CHECK(compute_relative_error(fit_problem({data.X, -data.y, data.weights}, 0.7).coefficients(),
                               -expected) < 1e-14);

  Problem collinear = data;
  collinear.X.col(2) = data.X.col(0) + 0x1p-30 * data.X.col(2);
  CHECK(compute_relative_error(fit_problem(collinear, 0.3).predict(collinear.X),
                               fit_problem(data, 0.3).predict(data.X)) < 1e-13);
}

TEST_CASE("A quantile fit aliases the columns that Ols does") {
  for (HardCase& hard_case : load_hard_cases("ols")) {
    CAPTURE(hard_case.name);
    auto& [X, y, weights] = hard_case.problem;
    const auto ols = Ols<>().fit(X, y, weights);
    const auto model = Quantile<>().fit(X, y, weights);
    CHECK(model.aliased() == ols.aliased());
    CHECK(model.rank() == ols.rank());
    for (const Index j : model.aliased()) CHECK(model.coefficients()(j) == 0);
  }
  const Problem data = make_random_problem(8, 200, 2);
  Problem redundant{MatrixXd(200, 4), data.y, data.weights};
  redundant.X << data.X.col(0), 3 * data.X.col(0), VectorXd::Ones(200), data.X.col(1);
  CHECK(compute_relative_error(fit_problem(redundant, 0.8).predict(redundant.X),
                               fit_problem(data, 0.8).predict(data.X)) < 1e-14);
  const Problem wide = make_random_problem(9, 5, 60);
  CHECK(compute_relative_error(fit_problem(wide, 0.8).predict(wide.X), wide.y) < 1e-13);
}

TEST_CASE("With only constant columns, a quantile fit is an order statistic") {
  const MatrixXd X = MatrixXd::Zero(1001, 2);
  const VectorXd y = VectorXd::LinSpaced(1001, 1000, 0);
  CHECK(Quantile<>({.quantile = 0.25}).fit(X, y).intercept() == 250);
  CHECK(Quantile<>({.fit_intercept = false}).fit(X, y).predict(X) == VectorXd::Zero(1001));
}

TEST_CASE("Rows of extreme weight constrain a quantile fit, or the weights are rejected") {
  Problem data = make_random_problem(10, GENERATE(40, 600), 3);
  data.weights.head(2).setConstant(1e6);
  const Quantile<> constrained = fit_problem(data, 0.5);
  check_optimality(constrained, data);
  data.weights.head(2).setConstant(1e40);
  CHECK(compute_relative_error(fit_problem(data, 0.5).coefficients(), constrained.coefficients()) <
        1e-13);
  // Two such rows at one x have gradients that cancel, and their rounding error hides the others.
  data.X.row(1) = data.X.row(0);
  CHECK_THROWS_MATCHES(fit_problem(data, 0.5), InvalidInput,
                       message_contains("weights range from"));
}

TEST_CASE("A quantile fit of a million rows is optimal") {
  Random random(11);
  const auto draw_uniform = [&] { return random.next_uniform(); };
  Problem data{MatrixXd::NullaryExpr(1'000'000, 1, draw_uniform),
               VectorXd::NullaryExpr(1'000'000, draw_uniform), VectorXd::Ones(1'000'000)};
  data.y += 2 * data.X;
  const auto model = Quantile<>({.quantile = 0.9}).fit(data.X, data.y);
  check_optimality(model, data);
  CHECK_THAT(model.intercept(), WithinAbs(0.9, 0.003));
}

TEMPLATE_TEST_CASE("fit_quantiles equals separate fits", "", double, float) {
  const Problem data = make_random_problem(12, 3000, 2);
  const Matrix<TestType> X = data.X.cast<TestType>();
  const Vector<TestType> y = data.y.cast<TestType>();
  const Vector<TestType> weights = data.weights.cast<TestType>();
  const std::vector quantiles{0.9, 0.1, 0.5, 0.9};
  const auto models = fit_quantiles(X, y, {0.9, 0.1, 0.5, 0.9});
  const auto weighted =
      fit_quantiles(Quantile<TestType>({.fit_intercept = false}), X, y, quantiles, weights);
  REQUIRE(models.size() == 4);
  for (std::size_t k = 0; k < quantiles.size(); ++k) {
    CHECK(models[k].options().quantile == quantiles[k]);
    CHECK(models[k].predict(X) == Quantile<TestType>({quantiles[k]}).fit(X, y).predict(X));
    CHECK(weighted[k].coefficients() ==
          Quantile<TestType>({quantiles[k], false}).fit(X, y, weights).coefficients());
  }
}

TEST_CASE("fit_quantiles takes standard containers") {
  const std::vector<double> x{0, 0, 0, 1, 1, 1};
  const std::vector<double> y{1, 2, 3, 10, 20, 30};
  const auto models = fit_quantiles(x, y, std::array{0.2, 0.5, 0.8});
  for (int k = 0; k < 3; ++k) {
    CHECK_THAT(models[k].intercept(), WithinRel(y[k], 1e-15));
    CHECK_THAT(models[k].predict_one(1.0), WithinRel(y[3 + k], 1e-15));
  }
  const std::vector<double> weights{9, 1, 1, 1, 1, 9};
  CHECK_THAT(fit_quantiles(x, y, {0.5}, weights)[0].coefficients()(0), WithinRel(29, 1e-15));
}

TEST_CASE("A quantile outside (0, 1) is rejected") {
  const Problem data = make_random_problem(13, 10, 1);
  for (const double quantile : {0.0, 1.0, -0.1, 90.0, std::nan("")}) {
    const std::string suffix = detail::format_message(" is ", quantile, ": it must be above 0");
    CHECK_THROWS_MATCHES(Quantile<>({quantile}), InvalidInput,
                         message_contains("quantile" + suffix));
    CHECK_THROWS_WITH(fit_quantiles(data.X, data.y, {0.5, quantile}),
                      contains_text("quantiles(1)" + suffix));
  }
  CHECK_THROWS_WITH(fit_quantiles(data.X, data.y, {}), contains_text("quantiles is empty"));
}

TEST_CASE("The simplex method throws NotConverged at its pivot limit") {
  const Problem data = make_random_problem(14, 50, 3);
  const detail::quantile::Subproblem problem{
      {0.5}, data.X, data.y, data.weights, VectorXd::Zero(3)};
  Index pivot_count = 0;
  CHECK_THROWS_MATCHES(detail::quantile::Simplex(problem, VectorXd::Zero(3)).solve(2, pivot_count),
                       NotConverged, message_contains("did not converge in 2 pivots"));
}

}  // namespace regress::test::quantile_test
