#pragma once

// Data for tests: seeded random problems, and tables from files.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <numbers>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "regress/kernels/random.hpp"

namespace regress::test {

using detail::Random;
using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Problem {
  MatrixXd X;
  VectorXd y;
  VectorXd weights;  ///< For the tests that ask for a weighted fit.
};

inline double draw_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.next_uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.next_uniform());
}

inline MatrixXd draw_normal_matrix(Random& random, Index rows, Index cols = 1) {
  MatrixXd values(rows, cols);
  for (double& value : values.reshaped()) value = draw_normal(random);
  return values;
}

/// Columns whose condition number doubles with each, though no Cholesky pivot is small.
inline MatrixXd make_ill_conditioned_matrix(Random& random, Index rows, Index cols) {
  const MatrixXd independent = draw_normal_matrix(random, rows, cols);
  MatrixXd X(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    X.col(j) = independent.col(j) - independent.leftCols(j).rowwise().sum();
  }
  return X;
}

/// Features of mean 3 and correlation 0.2, a linear target with noise, and weights in [0.5, 2).
inline Problem make_random_problem(std::uint64_t seed, Index rows, Index features,
                                   double noise = 1) {
  Random random(seed);
  Problem problem{draw_normal_matrix(random, rows, features), VectorXd(rows), VectorXd(rows)};
  const VectorXd slopes = draw_normal_matrix(random, features);
  for (Index i = 0; i < rows; ++i) {
    problem.X.row(i).array() += 3 + 0.5 * draw_normal(random);
    problem.y(i) = 2 + problem.X.row(i).dot(slopes) + noise * draw_normal(random);
    problem.weights(i) = 0.5 + 1.5 * random.next_uniform();
  }
  return problem;
}

/// The numbers in a file, after its first `header_line_count` lines. It is independent of
/// `read_csv`.
inline MatrixXd read_numbers(const std::string& path, int header_line_count) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path);
  std::vector<double> values;
  Index rows = 0;
  for (std::string line; std::getline(file, line);) {
    if (header_line_count-- > 0) continue;
    std::replace(line.begin(), line.end(), ',', ' ');
    std::istringstream fields(line);
    const std::size_t previous_size = values.size();
    for (double value = 0; fields >> value;) values.push_back(value);
    if (values.size() > previous_size) ++rows;
  }
  const Index cols = static_cast<Index>(values.size()) / rows;
  return Eigen::Map<MatrixXd>(values.data(), cols, rows).transpose();
}

inline Problem split_target_column(const MatrixXd& table) {
  return {table.leftCols(table.cols() - 1), table.rightCols(1), VectorXd::Ones(table.rows())};
}

/// One of the tables in `data/`, such as "boston".
inline Problem load_dataset(const std::string& name) {
  return split_target_column(read_numbers(REGRESS_SOURCE_DIR "/data/" + name + ".csv", 1));
}

#if defined(REGRESS_REFERENCE_DIR)
/// A table from chapter 8 of Harrington's "Machine Learning in Action", such as "abalone".
inline Problem load_book_dataset(const std::string& name) {
  return split_target_column(read_numbers(REGRESS_REFERENCE_DIR "/book/" + name + ".txt", 0));
}
#endif

}  // namespace regress::test
