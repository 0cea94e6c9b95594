// Scores a file and a record with the model of train.cpp, without naming its type. Needs
// nlohmann-json.

#include <cmath>
#include <iostream>
#include <regress/io/json.hpp>

int main() {
  const regress::Predictor predictor = regress::load_predictor("build/boston.json");

  // The file's columns are in another order. Row 3 has a missing value, which is imputed, and row 4
  // has a level of rad that the model has not seen, so its prediction is NaN.
  const Eigen::VectorXd predictions = predictor.predict_csv("examples/score.csv");
  for (Eigen::Index i = 0; i < predictions.size(); ++i) {
    std::cout << "Row " << i + 1 << ": " << predictions(i) << '\n';
  }

  const double prediction =
      predictor.predict_record({{"rm", 6.5}, {"lstat", 5.0}, {"ptratio", 15.3}, {"rad", "1"}});
  std::cout << "Row 1 as a record: " << prediction << '\n';

  try {
    std::cout << predictor.predict_record({{"rm", 6.5}, {"rad", "1"}}) << '\n';
  } catch (const regress::InvalidInput& error) {
    std::cout << "An incomplete record: " << error.what() << '\n';
  }
  return std::abs(prediction - predictions(0)) < 1e-9 ? 0 : 1;
}
