// Tracks a slope that drifts and then jumps, with a window of 250 rows.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <random>
#include <regress/regress.hpp>

int main(int argc, char** argv) {
  const int day_count = 3000;
  std::mt19937 random(1);
  std::normal_distribution normal;
  Eigen::VectorXd slope(day_count);
  Eigen::VectorXd market(day_count);
  Eigen::VectorXd stock(day_count);
  for (int day = 0; day < day_count; ++day) {
    slope(day) = day < 2000 ? 1 + 0.4 * std::sin(day / 400.0) : 1.5;
    market(day) = normal(random);
    stock(day) = slope(day) * market(day) + 0.5 * normal(random);
  }

  // Batch: all the windows in one call.
  const auto fits = regress::rolling_ols(market, stock, {.window = 250, .standard_errors = true});
  const regress::Index window_count = fits.coefficients.rows();

  // Online: one update for each row.
  regress::RollingOls<> online_model({.window = 250});
  for (int day = 0; day < day_count; ++day) online_model.update(market(day), stock(day));
  std::printf("Last of %td windows: slope %.6f in batch, %.6f online\n", window_count,
              fits.coefficients(window_count - 1, 0), online_model.coefficients()(0));
  std::printf("R-squared %.3f, residual standard deviation %.3f\n", online_model.r_squared(),
              online_model.residual_sd());

  Eigen::MatrixXd table(window_count, 3);
  table << slope.tail(window_count), fits.coefficients, fits.standard_errors.col(1);
  std::ofstream(std::string(argc > 1 ? argv[1] : ".") + "/rolling.dat") << table << '\n';
}
