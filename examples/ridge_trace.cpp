// The classic ridge sweep, lambda = e^-10 ... e^19, with the leave-one-out error of each.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <regress/regress.hpp>

int main(int argc, char** argv) {
  const regress::Dataset data = regress::read_csv("data/diabetes.csv");
  regress::Ridge<> ridge({.lambdas = regress::log_grid(std::exp(-10), std::exp(19), 30)});
  const auto& path = ridge.fit(data.X, data.y).path();
  std::printf("Best lambda %.3g, with a leave-one-out mean squared error of %.1f\n", ridge.lambda(),
              path.errors().minCoeff());

  // Multiplying each coefficient by its column's standard deviation makes them comparable.
  const Eigen::VectorXd standard_deviations =
      (data.X.rowwise() - data.X.colwise().mean()).colwise().norm() / std::sqrt(data.X.rows());
  Eigen::MatrixXd table(path.size(), 2 + data.X.cols());
  table << path.parameters(), path.errors(),
      path.coefficients().transpose() * standard_deviations.asDiagonal();
  std::ofstream file(std::string(argc > 1 ? argv[1] : ".") + "/ridge_trace.dat");
  file << "lambda error";
  for (const std::string& name : data.feature_names) file << ' ' << name;
  file << '\n' << table << '\n';
}
