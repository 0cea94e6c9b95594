// Each route of a local fit against direct evaluation.

#include <array>
#include <numeric>

#include "regress/locally_weighted.hpp"
#include "support/catch.hpp"
#include "support/local_fit.hpp"

namespace regress::test::routes_test {

using Model = LocallyWeighted<double>;

constexpr std::array kernels{Kernel::gaussian, Kernel::tricube, Kernel::epanechnikov};
constexpr Index univariate_row_count = 1201;
// Where long double is quadruple precision it runs in software, and the oracle is far slower.
constexpr Index checked_query_count = std::numeric_limits<Extended>::digits > 64 ? 3 : 16;

enum class Layout : std::uint8_t {
  even,
  gap,
  clusters,
  spikes,
  lognormal,
  cauchy,
  outlier,
  timestamps
};

double draw_feature(Layout layout, Random& random, Index row) {
  const double u = random.next_uniform();
  switch (layout) {
    case Layout::gap:
      return u < 0.5 ? u : u + 3;
    case Layout::clusters:
      return row % 100 == 0 ? 4 * u : static_cast<double>(row % 5) + 1e-3 * draw_normal(random);
    case Layout::spikes:
      return 0.7 * static_cast<double>(row % 2) + 1e-7 * u;
    case Layout::lognormal:
      return std::exp(1.5 * draw_normal(random));
    case Layout::cauchy:
      return std::tan(std::numbers::pi * (u - 0.5));
    case Layout::outlier:
      return row == 0 ? 9 : u;
    case Layout::timestamps:
      return 1.7e9 + 4 * static_cast<double>(row) / univariate_row_count + u / univariate_row_count;
    default:
      return u;
  }
}

Problem make_problem(Layout layout, Index row_count, Index feature_count) {
  Random random(17);
  Problem data{MatrixXd(row_count, feature_count), VectorXd(row_count), VectorXd(row_count)};
  for (Index i = 0; i < row_count; ++i) {
    for (double& x : data.X.row(i)) x = draw_feature(layout, random, i);
    data.y(i) = 100 + std::sin(3 * data.X.row(i).sum()) + 0.3 * draw_normal(random);
    data.weights(i) = std::exp(draw_normal(random));
  }
  return data;
}

/// In turn: at rows, near rows, between rows, and near the extremes.
MatrixXd make_queries(const MatrixXd& X, Index count, double bandwidth) {
  Random random(3);
  MatrixXd queries(count, X.cols());
  for (Index i = 0; i < count; ++i) {
    queries.row(i) = X.row(random.next_index(X.rows()));
    if (i % 4 == 2) queries.row(i) += random.next_uniform() * (X.row(0) - queries.row(i));
    if (i % 8 == 3) queries.row(i) = X.colwise().minCoeff();
    if (i % 8 == 7) queries.row(i) = X.colwise().maxCoeff();
    if (i % 2 == 1)
      queries.row(i).array() += std::min(bandwidth, 1.0) * (random.next_uniform() - 0.5);
  }
  return queries;
}

/// Moves each query whose compact window would be empty onto a row.
void move_into_support(MatrixXd& queries, const MatrixXd& X, double bandwidth) {
  for (Index i = 0; i < queries.rows(); ++i) {
    const double nearest = (X.rowwise() - queries.row(i)).rowwise().squaredNorm().minCoeff();
    if (nearest > 0.9 * bandwidth * bandwidth) queries.row(i) = X.row(i % X.rows());
  }
}

/// Compares the first queries of a batch, and the same ones alone, with the oracle.
/// `get_width` turns distances into the width of the window. The tolerance grows where the fit
/// leaves the range of y.
template <class GetWidth>
void compare_with_oracle(const Model& model, const Problem& data, const MatrixXd& queries,
                         const VectorXd& bandwidths, const GetWidth& get_width) {
  const VectorXd batch = model.predict(queries);
  const double y_deviation = std::sqrt((data.y.array() - data.y.mean()).square().mean());
  for (Index i = 0; i < checked_query_count; ++i) {
    ExtendedVector u = compute_distances(data.X, queries.row(i), bandwidths);
    const Extended width = get_width(u);
    for (Extended& distance : u) distance /= width;
    const double expected = solve_local_fit(data, queries.row(i), u, model.options().kernel.value(),
                                            model.options().degree);
    if (std::isnan(expected)) continue;
    const double tolerance = 1e-9 * std::max(y_deviation, std::abs(expected - data.y.mean()));
    CAPTURE(i, queries(i, 0));
    CHECK_THAT(batch(i), WithinAbs(expected, tolerance));
    CHECK_THAT(model.predict_one(queries.row(i)), WithinAbs(expected, tolerance));
  }
}

void compare_at_bandwidth(const Problem& data, double bandwidth, Index count) {
  MatrixXd queries = make_queries(data.X, count, bandwidth);
  for (const Kernel kernel : kernels) {
    if (kernel == Kernel::tricube) move_into_support(queries, data.X, bandwidth);
    for (const int degree : {0, 1, 2}) {
      CAPTURE(bandwidth, kernel, degree);
      Model model({.bandwidth = bandwidth, .kernel = kernel, .degree = degree});
      compare_with_oracle(model.fit(data.X, data.y, data.weights), data, queries,
                          VectorXd::Constant(data.X.cols(), bandwidth),
                          [](const ExtendedVector&) { return 1; });
    }
  }
}

TEST_CASE("Local fits of one feature match direct evaluation at any bandwidth") {
  const Layout layout =
      GENERATE(Layout::even, Layout::gap, Layout::clusters, Layout::spikes, Layout::lognormal,
               Layout::cauchy, Layout::outlier, Layout::timestamps);
  CAPTURE(layout);
  const Problem data = make_problem(layout, univariate_row_count, 1);
  for (const double bandwidth : {1e-5, 0.02, 0.3, 1e6}) compare_at_bandwidth(data, bandwidth, 600);
}

TEST_CASE("Local fits of several features match direct evaluation at any bandwidth") {
  const Layout layout = GENERATE(Layout::even, Layout::gap, Layout::lognormal);
  const Index feature_count = GENERATE(2, 3);
  CAPTURE(layout, feature_count);
  const Problem data = make_problem(layout, 499, feature_count);
  for (const double bandwidth : {0.003, 0.05, 0.4, 1e6}) {
    compare_at_bandwidth(data, bandwidth, checked_query_count);
  }
}

TEST_CASE("Local fits match direct evaluation with weights of any range") {
  Problem data = make_problem(Layout::even, 301, GENERATE(1, 2));
  data.weights = data.weights.array().pow(12);
  compare_at_bandwidth(data, 0.2, checked_query_count);
}

TEST_CASE("An index that is built in parallel matches direct evaluation") {
  Problem data = make_problem(Layout::lognormal, 60'001, 1);
  data.X.topRows(5000) = data.X.bottomRows(5000);
  data.weights.segment(4000, 3000).setZero();
  Model model({.bandwidth = 0.01, .kernel = Kernel::tricube});
  compare_with_oracle(model.fit(data.X, data.y, data.weights), data,
                      data.X.middleRows(7000, 20'000), VectorXd{{0.01}},
                      [](const ExtendedVector&) { return 1; });
}

TEST_CASE("Nearly dependent features match direct evaluation") {
  Problem data = make_problem(Layout::even, 200, 6);
  data.X.col(2) = data.X.col(0) + 1e-2 * data.X.col(2);
  data.X.col(4) = data.X.col(2) - data.X.col(3) + 1e-4 * data.X.col(4);
  Model model({.bandwidth = 0.5, .kernel = Kernel::gaussian});
  compare_with_oracle(model.fit(data.X, data.y, data.weights), data, data.X,
                      VectorXd::Constant(6, 0.5), [](const ExtendedVector&) { return 1; });
}

TEST_CASE("A span includes its fraction of the nearest rows") {
  const Layout layout = GENERATE(Layout::even, Layout::clusters, Layout::cauchy);
  const double span = GENERATE(0.01, 0.4, 1.0);
  const Problem data = make_problem(layout, univariate_row_count, 1);
  const auto count = static_cast<Index>(span * univariate_row_count);
  for (const Kernel kernel : kernels) {
    CAPTURE(layout, span, kernel);
    Model model({.span = span, .kernel = kernel, .degree = 2});
    compare_with_oracle(model.fit(data.X, data.y, data.weights), data,
                        make_queries(data.X, checked_query_count, 0.1), VectorXd::Ones(1),
                        [&](const ExtendedVector& u) {
                          return select_kth_smallest(u, count) /
                                 (kernel == Kernel::gaussian ? 2.5L : 1);
                        });
  }
}

TEST_CASE("An automatic bandwidth widens to include its neighbors") {
  const Index feature_count = GENERATE(1, 2);
  const Kernel kernel = GENERATE(Kernel::gaussian, Kernel::tricube);
  CAPTURE(feature_count, kernel);
  const Problem data = make_problem(Layout::lognormal, 600 / feature_count, feature_count);
  Model model({.kernel = kernel, .min_neighbors = 9});
  model.fit(data.X, data.y, data.weights);
  compare_with_oracle(model, data, make_queries(data.X, 4000 / feature_count / feature_count, 1),
                      model.bandwidths(), [&](const ExtendedVector& u) {
                        return std::max(1.0L, select_kth_smallest(u, 9) *
                                                  (kernel == Kernel::gaussian ? 0.5L : 1.25L));
                      });
}

TEST_CASE("Standard errors follow from the smoother matrix") {
  // The second bandwidth is far below the spacing in the tail, where the weights are graded.
  const double bandwidth = GENERATE(2.0, 0.3);
  const Index feature_count = GENERATE(1, 2);
  const Index row_count = 30;
  const Problem data = make_problem(Layout::lognormal, row_count, feature_count);
  MatrixXd queries(row_count + 200, feature_count);
  queries << data.X, make_queries(data.X, 200, bandwidth);

  MatrixXd smoother_matrix(row_count + checked_query_count, row_count);
  for (Index i = 0; i < smoother_matrix.rows(); ++i) {
    const ExtendedVector u =
        compute_distances(data.X, queries.row(i), VectorXd::Constant(feature_count, bandwidth));
    for (Index j = 0; j < row_count; ++j) {
      const Problem unit{data.X, VectorXd::Unit(row_count, j), data.weights};
      smoother_matrix(i, j) = solve_local_fit(unit, queries.row(i), u, Kernel::gaussian, 1);
    }
  }
  const MatrixXd residual_matrix =
      MatrixXd::Identity(row_count, row_count) - smoother_matrix.topRows(row_count);
  const VectorXd variances = data.weights.cwiseInverse();
  const double noise = data.weights.dot((residual_matrix * data.y).cwiseAbs2()) /
                       data.weights.dot(residual_matrix.cwiseAbs2() * variances);
  const VectorXd expected = (noise * smoother_matrix.cwiseAbs2() * variances).cwiseSqrt();

  const VectorXd actual =
      Model({.bandwidth = bandwidth}).fit(data.X, data.y, data.weights).standard_errors(queries);
  CAPTURE(bandwidth, feature_count);
  CHECK((actual.head(expected.size()).cwiseQuotient(expected).array() - 1).abs().maxCoeff() < 1e-8);
}

TEST_CASE("Interpolated queries equal single ones, also across a gap") {
  const Problem data = make_problem(Layout::gap, 200, 1);
  const VectorXd x = VectorXd::LinSpaced(6000, -0.5, 4.5);
  for (Model model : {Model({.bandwidth = 0.1, .degree = 0}), Model({.bandwidth = 0.3}), Model()}) {
    model.fit(data.X, data.y);
    const VectorXd single_results =
        x.unaryExpr([&](double query) { return model.predict_one(query); });
    CHECK(compute_relative_error(model.predict(x), single_results) < 1e-12);
  }
}

TEST_CASE("Lines that are fitted in a group equal single ones") {
  const Layout layout = GENERATE(Layout::even, Layout::gap, Layout::clusters, Layout::spikes,
                                 Layout::cauchy, Layout::outlier, Layout::timestamps);
  Problem data = make_problem(layout, univariate_row_count, 1);
  data.weights = data.weights.array().pow(GENERATE(1, 8));
  const VectorXd x = make_queries(data.X, 601, 0.01);
  for (const Kernel kernel : kernels) {
    for (const double span : {0.003, 0.02, 0.6}) {
      const Model model = Model({.span = span, .kernel = kernel}).fit(data.X, data.y, data.weights);
      const Eigen::ArrayXd single_results =
          x.unaryExpr([&](double query) { return model.predict_one(query); });
      CAPTURE(layout, kernel, span);
      CHECK(((model.predict(x).array() - single_results).abs() / (1 + (single_results - 100).abs()))
                .maxCoeff() < 1e-9);
    }
  }
}

TEST_CASE("Proxies stay accurate with a few rows of very high weight") {
  Problem data = make_problem(Layout::even, univariate_row_count, 1);
  data.weights.head(2).setConstant(1e12);
  compare_at_bandwidth(data, 2, checked_query_count);
}

TEST_CASE("Interpolated standard errors equal those of single queries") {
  const Problem data = make_problem(Layout::timestamps, univariate_row_count, 1);
  const Model model = Model({.bandwidth = 0.5, .degree = 2}).fit(data.X, data.y, data.weights);
  CHECK(compute_relative_error(model.standard_errors(data.X).head(20),
                               model.standard_errors(data.X.topRows(20))) < 1e-9);
}

}  // namespace regress::test::routes_test
