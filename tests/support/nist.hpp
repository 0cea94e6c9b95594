#pragma once

// The linear least-squares sets of the NIST Statistical Reference Datasets.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "support/problems.hpp"

#if defined(REGRESS_REFERENCE_DIR)
namespace regress::test {

struct NistSet {
  std::string name;
  MatrixXd x;  ///< The predictors as given.
  MatrixXd X;  ///< The model's columns: the powers of x, each rounded once, if it is a polynomial.
  VectorXd y;
  bool has_intercept = false;
  std::vector<double> estimates;  ///< The intercept comes first, if there is one.
  std::vector<double> standard_errors;
  double residual_sd = 0;
  double r_squared = 0;
};

inline NistSet load_nist_set(const std::string& name) {
  const std::string path = REGRESS_REFERENCE_DIR "/nist/" + name + ".dat";
  const MatrixXd table = read_numbers(path, 60);
  NistSet set{name, table.rightCols(table.cols() - 1), {}, table.col(0), false, {}, {}};
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream tokens(line);
    std::string token;
    double a = 0;
    double b = 0;
    tokens >> token;
    if (token.starts_with('B') && tokens >> a >> b) {
      set.has_intercept = set.has_intercept || token == "B0";
      set.estimates.push_back(a);
      set.standard_errors.push_back(b);
    }
    if (token == "Standard" && tokens >> token >> a) set.residual_sd = a;
    if (token == "R-Squared" && tokens >> a) set.r_squared = a;
  }
  const Index features = std::ssize(set.estimates) - (set.has_intercept ? 1 : 0);
  set.X = set.x.cols() > 1 ? set.x
                           : MatrixXd::NullaryExpr(table.rows(), features, [&](Index i, Index j) {
                               return std::pow(set.x(i), static_cast<double>(j + 1));
                             }).eval();
  return set;
}

inline std::vector<NistSet> load_nist_sets() {
  std::vector<NistSet> sets;
  for (const char* name : {"Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", "Wampler1",
                           "Wampler2", "Wampler3", "Wampler4", "Wampler5"}) {
    sets.push_back(load_nist_set(name));
  }
  return sets;
}

/// The log relative error, up to the 15 digits that NIST certifies.
inline double count_correct_digits(double actual, double certified) {
  return std::isnan(actual)
             ? 0
             : std::min(15.0, -std::log10(std::abs((actual - certified) / certified)));
}

/// The correct digits in a model's least accurate coefficient.
template <class Model>
double count_correct_digits(const Model& model, const NistSet& set) {
  double min_digits =
      set.has_intercept ? count_correct_digits(model.intercept(), set.estimates[0]) : 15;
  auto certified = set.estimates.begin() + (set.has_intercept ? 1 : 0);
  for (const double b : model.coefficients())
    min_digits = std::min(min_digits, count_correct_digits(b, *certified++));
  return min_digits;
}

}  // namespace regress::test
#endif
