#pragma once

// All of the library that needs only Eigen. Include io/json.hpp and io/mpi.hpp separately.

#include "regress/core/path.hpp"
#include "regress/evaluate/cross_validate.hpp"
#include "regress/evaluate/diagnostics.hpp"
#include "regress/evaluate/fit_each.hpp"
#include "regress/evaluate/intervals.hpp"
#include "regress/evaluate/metrics.hpp"
#include "regress/evaluate/polynomial_features.hpp"
#include "regress/evaluate/split.hpp"
#include "regress/evaluate/summarize.hpp"
#include "regress/fixed_size.hpp"
#include "regress/gradient_descent.hpp"
#include "regress/io/csv.hpp"
#include "regress/lasso.hpp"
#include "regress/locally_weighted.hpp"
#include "regress/minimize.hpp"
#include "regress/ols.hpp"
#include "regress/polynomial.hpp"
#include "regress/ridge.hpp"
#include "regress/rolling_ols.hpp"
#include "regress/stagewise.hpp"
