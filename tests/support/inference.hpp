#pragma once

// Reference values and inputs for the tests of inference.

#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>
#include <vector>

#include "regress/evaluate/inference/summary.hpp"
#include "support/catch.hpp"
#include "support/hard_cases.hpp"

namespace regress::test {

/// The output of tests/data/inference/make.R.
inline const nlohmann::json& load_r_inference() {
  static const auto values = nlohmann::json::parse(
      std::ifstream(REGRESS_SOURCE_DIR "/tests/data/inference/expected.json"));
  return values;
}

/// A table in tests/data/failing-inputs, whose last column is y.
inline Problem load_inference_input(const std::string& name) {
  return split_target_column(
      read_numbers(REGRESS_SOURCE_DIR "/tests/data/failing-inputs/" + name + ".csv", 1));
}

/// Three features of the Boston data, with the weights of make.R.
inline Problem load_weighted_boston() {
  Problem problem = load_dataset("boston");
  problem.X = problem.X(Eigen::indexing::all, std::vector<Index>{0, 5, 12}).eval();
  for (Index i = 0; i < problem.y.size(); ++i) {
    problem.weights(i) = 0.5 + static_cast<double>((i + 1) % 7) / 4;
  }
  return problem;
}

inline Labels make_block_labels(Index row_count, Index block_size) {
  std::vector<Index> labels(row_count);
  for (Index i = 0; i < row_count; ++i) labels[i] = i / block_size;
  return labels;
}

inline Labels make_cyclic_labels(Index row_count, Index period) {
  std::vector<Index> labels(row_count);
  for (Index i = 0; i < row_count; ++i) labels[i] = i % period;
  return labels;
}

inline MatrixXd join_columns(std::initializer_list<VectorXd> columns) {
  MatrixXd result(columns.begin()->size(), columns.size());
  for (Index j = 0; j < result.cols(); ++j) result.col(j) = columns.begin()[j];
  return result;
}

inline std::string format_summary(const Summary& summary) {
  return (std::ostringstream() << summary).str();
}

}  // namespace regress::test
