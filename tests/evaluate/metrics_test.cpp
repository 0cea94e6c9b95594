#include "regress/evaluate/metrics.hpp"

#include <functional>

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test::metrics_test {

// The errors are 1, -2, 0, 3. The centered sums of squares are 20 for the truth and 17 for the
// predictions, and their centered cross-product is 12.
const VectorXd truth{{2.0, 4.0, 6.0, 8.0}};
const VectorXd predicted{{1.0, 6.0, 6.0, 5.0}};

TEST_CASE("Metrics follow their definitions at any offset and scale") {
  const double scale = GENERATE(1.0, 0x1p-500, 0x1p500);
  const double offset = GENERATE(0.0, 1e15);
  const VectorXd a = (truth.array() + offset) * scale;
  const VectorXd b = (predicted.array() + offset) * scale;
  CHECK_THAT(rss(a, b), WithinRel(14 * scale * scale, 1e-15));
  CHECK_THAT(mse(a, b), WithinRel(3.5 * scale * scale, 1e-15));
  CHECK_THAT(rmse(a, b), WithinRel(std::sqrt(3.5) * scale, 1e-15));
  CHECK_THAT(mae(a, b), WithinRel(1.5 * scale, 1e-15));
  CHECK_THAT(r_squared(a, b), WithinRel(0.3, 1e-14));
  CHECK_THAT(correlation(a, b), WithinRel(12 / std::sqrt(20.0 * 17), 1e-15));
}

TEST_CASE("Metrics whose squares are out of range are correct, or throw") {
  for (const double scale : {1e-300, 1e300}) {
    CHECK_THAT(rmse(truth * scale, predicted * scale), WithinRel(std::sqrt(3.5) * scale, 1e-14));
    CHECK_THAT(r_squared(truth * scale, predicted * scale), WithinRel(0.3, 1e-14));
    CHECK_THAT(correlation(truth * scale, predicted / -scale),
               WithinRel(-correlation(truth, predicted), 1e-14));
  }
  CHECK_THROWS_WITH(mse(truth * 1e300, predicted * 1e300), contains_text("too large"));
}

TEST_CASE("Integer weights in a metric equal repeated rows, and zero excludes a row") {
  using Function = std::function<double(const VectorXd&, const VectorXd&, const VectorXd&)>;
  const VectorXd weights{{0.0, 3.0, 1.0, 2.0}};
  const std::vector<Index> repeated{1, 1, 1, 2, 3, 3};
  VectorXd truth_with_nan = truth;
  truth_with_nan(0) = NAN;
  for (const Function& metric :
       std::vector<Function>{rss, mse, rmse, mae, r_squared, correlation}) {
    CHECK_THAT(metric(truth_with_nan, predicted, weights),
               WithinRel(metric(truth(repeated), predicted(repeated), VectorXd::Ones(6)), 1e-14));
  }
}

TEST_CASE("Metrics stay accurate over many floats, in rows or columns") {
  const Eigen::VectorXf tenths = Eigen::VectorXf::Constant(300'001, 0.1F);
  CHECK_THAT(mae(tenths, Eigen::RowVectorXf::Zero(300'001)), WithinRel(double{0.1F}, 1e-14));
  CHECK(rmse(tenths, tenths) == 0);
}

TEST_CASE("Metrics report invalid input") {
  VectorXd invalid = predicted;
  invalid(2) = NAN;
  using Function = std::function<double(const VectorXd&, const VectorXd&)>;
  for (const Function& metric :
       std::vector<Function>{rss, mse, rmse, mae, r_squared, correlation}) {
    CHECK_THROWS_WITH(metric(truth, invalid), contains_text("predicted(2) is NaN"));
    CHECK_THROWS_WITH(metric(invalid, truth), contains_text("truth(2) is NaN"));
    CHECK_THROWS_WITH(metric(truth, invalid.head(2)),
                      contains_text("predicted has 2 values and truth has 4"));
    CHECK_THROWS_WITH(metric(VectorXd(), VectorXd()), contains_text("truth has no values"));
  }
  CHECK_THROWS_WITH(mse(MatrixXd::Ones(2, 2), truth), contains_text("truth is 2 x 2"));
  CHECK_THROWS_WITH(mse(truth, truth, -truth), contains_text("weights(0) is -2"));
  CHECK_THROWS_WITH(mse(truth, truth, 0 * truth), contains_text("weights are all 0"));
  CHECK_THROWS_WITH(r_squared(VectorXd::Constant(4, 0.1), truth),
                    contains_text("truth is constant"));
  CHECK_THROWS_WITH(correlation(truth, VectorXd::Constant(4, 0.1)),
                    contains_text("predicted is constant"));
}

TEST_CASE("Metrics sum every row when multithreaded") {
  constexpr double n = 100'003;
  const VectorXd counts = VectorXd::LinSpaced(Index{100'003}, 1, n);
  const VectorXd zeros = VectorXd::Zero(counts.size());
  CHECK_THAT(rss(counts, zeros), WithinRel(n * (n + 1) * (2 * n + 1) / 6, 1e-15));
  CHECK_THAT(mae(counts, zeros, counts), WithinRel((2 * n + 1) / 3, 1e-15));
}

}  // namespace regress::test::metrics_test
