#pragma once

// Reads `tests/data/hard-cases`, whose README describes the files.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/problems.hpp"

namespace regress::test {

/// A number, a list or a list of rows.
inline MatrixXd parse_matrix(const nlohmann::json& node) {
  if (node.is_number()) return MatrixXd::Constant(1, 1, node.get<double>());
  MatrixXd transposed(node.front().size(), node.size());
  Index index = 0;
  for (const auto& row : node) {
    for (const auto& value : row) transposed(index++) = value.get<double>();
  }
  return transposed.transpose();
}

struct HardCase {
  std::string name;
  Problem problem;
  nlohmann::json expected;

  [[nodiscard]] bool is_float() const { return expected.at("scalar") == "float"; }
  [[nodiscard]] bool has_key(const std::string& key) const { return expected.contains(key); }
  [[nodiscard]] double get_option(const std::string& key) const {
    return expected.at("options").at(key).get<double>();
  }

  /// The number, list or list of rows under `key`.
  [[nodiscard]] MatrixXd get_values(const std::string& key) const {
    return parse_matrix(expected.at(key));
  }

  /// Compares `actual` with the expected value under `key`, if the case has one.
  void check(const std::string& key, const MatrixXd& actual) const {
    if (!has_key(key)) return;
    CAPTURE(name, key);
    CHECK(compute_relative_error(actual, get_values(key)) <= expected.at("rtol").get<double>());
  }

  /// Compares a fitted model's predictions, and its coefficients if it is linear.
  template <class Model>
  void check(const Model& model) const {
    using Scalar = typename Model::Scalar;
    if (has_key("queries")) {
      const Matrix<Scalar> queries = get_values("queries").template cast<Scalar>();
      check("predictions", model.predict(queries).template cast<double>());
    }
    if constexpr (requires { model.coefficients(); }) {
      check("coefficients", model.coefficients().template cast<double>());
      check("intercept", MatrixXd::Constant(1, 1, model.intercept()));
    }
  }
};

/// Every case for `model`: "ols", "ridge" or "local".
inline std::vector<HardCase> load_hard_cases(const std::string& model) {
  std::vector<HardCase> cases;
  const std::filesystem::path root = REGRESS_SOURCE_DIR "/tests/data/hard-cases";
  for (const auto& case_directory : std::filesystem::directory_iterator(root)) {
    if (!case_directory.is_directory()) continue;
    const auto expected =
        nlohmann::json::parse(std::ifstream(case_directory.path() / "expected.json"));
    if (expected.at("model") != model) continue;
    const std::string data = (case_directory.path() / "data.csv").string();
    std::string header;
    std::getline(std::ifstream(data), header);
    Problem problem = split_target_column(read_numbers(data, 1));
    if (header.find("weight") != std::string::npos) {
      problem.weights = problem.X.rightCols(1);
      problem.X.conservativeResize(Eigen::NoChange, problem.X.cols() - 1);
    }
    cases.push_back({case_directory.path().filename().string(), problem, expected});
  }
  REQUIRE_FALSE(cases.empty());
  return cases;
}

}  // namespace regress::test
