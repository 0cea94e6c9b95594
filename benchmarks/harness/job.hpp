#pragma once

// The C++ side of the protocol in benchmarks/README.md. `--baseline` compiles the programs against
// another commit, so they may use only the public API of regress.

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <span>
#include <stdexcept>
#include <string>

namespace bench {

#if defined(BENCH_FLOAT)
using Scalar = float;
#else
using Scalar = double;
#endif

using Eigen::Index;
using Vector = Eigen::VectorX<Scalar>;
using Matrix = Eigen::MatrixX<Scalar>;
using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
using Features = Eigen::Map<const Matrix, Eigen::Unaligned, Strides>;

inline constexpr int not_installed = 77;

class Job {
 public:
  Job(int argc, char** argv) {
    if (argc < 3) throw std::invalid_argument("usage: PROGRAM DIRECTORY TASK [row-major]");
    const std::span arguments(argv, argc);
    directory_ = arguments[1];
    task_ = arguments[2];
    is_row_major_ = argc > 3;
  }

  [[nodiscard]] const std::string& get_task() const { return task_; }
  [[nodiscard]] std::string get_path(const std::string& name) const {
    return directory_ + "/" + name;
  }
  [[nodiscard]] bool has_input(const std::string& name) const {
    return std::filesystem::exists(get_path(name));
  }

  [[nodiscard]] Eigen::MatrixXd read_matrix(const std::string& name) const {
    std::ifstream file(get_path(name), std::ios::binary);
    std::array<double, 2> shape{};
    file.read(reinterpret_cast<char*>(shape.data()), sizeof shape);
    Eigen::MatrixXd values(static_cast<Index>(shape[0]), static_cast<Index>(shape[1]));
    file.read(reinterpret_cast<char*>(values.data()), get_byte_count(values));
    if (!file) throw std::runtime_error("cannot read " + get_path(name));
    return values;
  }
  [[nodiscard]] double read_number(const std::string& name) const {
    return read_matrix(name)(0, 0);
  }
  [[nodiscard]] Vector read_vector(const std::string& name) const {
    return read_matrix(name).cast<Scalar>();
  }

  /// A matrix in the scalar and the storage order of the variant being timed. The job owns it.
  Features read_features(const std::string& name) {
    auto& values = matrices_[name] = read_matrix(name).cast<Scalar>();
    const Index rows = values.rows();
    const Index cols = values.cols();
    if (!is_row_major_) return {values.data(), rows, cols, Strides(rows, 1)};
    values.transposeInPlace();
    return {values.data(), rows, cols, Strides(1, cols)};
  }

  /// Times `function` and returns its last result.
  template <class Function>
  static auto time_calls(const Function& function) {
    using Clock = std::chrono::steady_clock;
    const auto get_seconds_since = [](Clock::time_point start) {
      return std::chrono::duration<double>(Clock::now() - start).count();
    };
    const auto first_start = Clock::now();
    double min_seconds = std::numeric_limits<double>::infinity();
    for (int call_count = 1;; ++call_count) {
      const auto start = Clock::now();
      auto result = function();
      asm volatile("" : : "r"(&result) : "memory");  // Prevents dead-code elimination.
      min_seconds = std::min(min_seconds, get_seconds_since(start));
      if (get_seconds_since(first_start) > (call_count < 3 ? 1.5 : 0.4)) {
        std::printf("seconds %.6g\n", min_seconds);
        return result;
      }
    }
  }

  /// Times the fit of a copy of `model` to X and y, and to the weights if the job has any.
  template <class Model>
  Model time_fit(const Model& model) {
    const Features X = read_features("X");
    const Vector y = read_vector("y");
    if (!has_input("weights")) return time_calls([&] { return Model(model).fit(X, y); });
    const Vector weights = read_vector("weights");
    return time_calls([&] { return Model(model).fit(X, y, weights); });
  }

  template <class Values>
  void write_answer(const Eigen::DenseBase<Values>& result) const {
    const Eigen::MatrixXd values = result.derived().template cast<double>();
    const std::array shape{static_cast<double>(values.rows()), static_cast<double>(values.cols())};
    std::ofstream file(get_path("answer"), std::ios::binary);
    file.write(reinterpret_cast<const char*>(shape.data()), sizeof shape);
    file.write(reinterpret_cast<const char*>(values.data()), get_byte_count(values));
  }

  /// Writes a linear model's intercept and then its coefficients.
  template <class Model>
  void write_linear_answer(const Model& model) const {
    Vector parameters(model.coefficients().size() + 1);
    parameters << model.intercept(), model.coefficients();
    write_answer(parameters);
  }

 private:
  static std::streamsize get_byte_count(const Eigen::MatrixXd& values) {
    return values.size() * static_cast<std::streamsize>(sizeof(double));
  }

  std::string directory_;
  std::string task_;
  bool is_row_major_ = false;
  std::map<std::string, Matrix> matrices_;
};

}  // namespace bench
