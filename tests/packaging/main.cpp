#include <cmath>
#include <regress/regress.hpp>

#include "slope.hpp"

int main() {
  const Eigen::Vector3d x(1, 2, 4);
  const Eigen::Vector3d y(5, 7, 11);
  const double intercept = regress::Ols<>().fit(x, y).intercept();
  return std::abs(intercept - 3) < 1e-12 && std::abs(slope(x, y) - 2) < 1e-12 ? 0 : 1;
}
