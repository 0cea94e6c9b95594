#include "slope.hpp"

double slope(const Eigen::Vector3d& x, const Eigen::Vector3d& y) {
  return regress::Ols<>().fit(x, y).coefficients()(0);
}
