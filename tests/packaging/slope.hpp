#pragma once

#include <regress/regress.hpp>

/// Defined in a second translation unit, which must link with the first.
double slope(const Eigen::Vector3d& x, const Eigen::Vector3d& y);
