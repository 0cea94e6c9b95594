// Forward stagewise and the lasso add features one at a time, along nearly the same path.

#include <cmath>
#include <cstdio>
#include <fstream>
#include <regress/regress.hpp>

int main(int argc, char** argv) {
  const regress::Dataset data = regress::read_csv("data/diabetes.csv");
  const auto stagewise = regress::Stagewise<>({.step = 0.01, .steps = 16'000}).fit(data.X, data.y);
  const auto lasso = regress::Lasso<>().fit(data.X, data.y);
  std::printf("Cross-validation chose lambda %.3g, which keeps %td of %td features\n",
              lasso.lambda(), (lasso.coefficients().array() != 0).count(), lasso.features());

  // Multiplying each coefficient by its column's standard deviation makes them comparable.
  const Eigen::VectorXd standard_deviations =
      (data.X.rowwise() - data.X.colwise().mean()).colwise().norm() / std::sqrt(data.X.rows());
  std::ofstream file(std::string(argc > 1 ? argv[1] : ".") + "/sparse_paths.dat");
  for (const regress::Path<>& path : {stagewise.path(40), lasso.path()}) {
    const Eigen::MatrixXd scaled =
        path.coefficients().transpose() * standard_deviations.asDiagonal();
    Eigen::MatrixXd table(scaled.rows(), 1 + scaled.cols());
    table << scaled.rowwise().lpNorm<1>(), scaled;
    file << "l1_norm";
    for (const std::string& name : data.feature_names) file << ' ' << name;
    file << '\n' << table << "\n\n\n";
  }
}
