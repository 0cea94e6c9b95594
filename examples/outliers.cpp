// Least squares against a robust fit on contaminated data, and a band of regression quantiles.

#include <cstdio>
#include <fstream>
#include <random>
#include <regress/regress.hpp>

int main(int argc, char** argv) {
  // y = 2 + 0.8 x, with noise that grows with x. The last fifth of `contaminated` is a cluster of
  // outliers in both x and y.
  std::mt19937 generator(1);
  std::uniform_real_distribution<double> uniform(0, 10);
  std::normal_distribution<double> normal;
  Eigen::MatrixX2d clean(300, 2);
  for (auto row : clean.rowwise()) {
    row(0) = uniform(generator);
    row(1) = 2 + 0.8 * row(0) + (0.3 + 0.15 * row(0)) * normal(generator);
  }
  Eigen::MatrixX2d contaminated = clean;
  for (auto row : contaminated.bottomRows(60).rowwise()) {
    row(0) = 13 + 0.7 * normal(generator);
    row(1) = 1.5 + 0.7 * normal(generator);
  }

  const Eigen::VectorXd x = contaminated.col(0);
  const Eigen::VectorXd y = contaminated.col(1);
  const auto ols = regress::Ols<>().fit(x, y);
  const auto robust = regress::Robust<>().fit(x, y);
  const Eigen::VectorXd robustness = compute_robustness_weights(robust, x, y);
  std::printf("Truth:  y = 2.00 +0.80 x\n");
  std::printf("Ols:    y = %.2f %+.2f x\n", ols.intercept(), ols.coefficients()(0));
  std::printf("Robust: y = %.2f %+.2f x, rejecting %td of %td rows\n", robust.intercept(),
              robust.coefficients()(0), (robustness.array() == 0).count(), y.size());

  const auto band =
      fit_quantiles(regress::Quantile<>(), clean.col(0), clean.col(1), {0.1, 0.5, 0.9});
  for (const auto& model : band) {
    std::printf("Quantile %.1f of the clean rows: y = %.2f %+.2f x\n", model.options().quantile,
                model.intercept(), model.coefficients()(0));
  }

  Eigen::MatrixXd points(y.size(), 5);
  points << contaminated, robustness, clean;
  const Eigen::VectorXd grid = Eigen::VectorXd::LinSpaced(31, 0, 15);
  Eigen::MatrixXd lines(grid.size(), 6);
  lines << grid, ols.predict(grid), robust.predict(grid), band[0].predict(grid),
      band[1].predict(grid), band[2].predict(grid);
  std::ofstream(std::string(argc > 1 ? argv[1] : ".") + "/outliers.dat") << points << "\n\n\n"
                                                                         << lines << '\n';
}
