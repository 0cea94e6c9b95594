// Compares the test error of five estimators, with default options, on Boston house prices.

#include <chrono>
#include <cstdio>
#include <regress/regress.hpp>

void print_test_scores(const char* name, regress::Regressor auto model,
                       const regress::Split<>& split) {
  const auto start = std::chrono::steady_clock::now();
  const Eigen::VectorXd predicted = model.fit(split.X_train, split.y_train).predict(split.X_test);
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  std::printf("%-18s %10.3f %9.3f %10.3f\n", name, regress::rmse(split.y_test, predicted),
              regress::r_squared(split.y_test, predicted), elapsed.count());
}

int main() {
  const regress::Dataset boston = regress::read_csv("data/boston.csv", {.target = "medv"});
  const auto split = regress::train_test_split(boston.X, boston.y, {.test_rows = 100, .seed = 1});

  std::printf("Median house value in $1000s: %td rows to train, %td to test\n\n",
              split.y_train.size(), split.y_test.size());
  std::printf("%-18s %10s %9s %10s\n", "Estimator", "Test RMSE", "Test R^2", "Time (ms)");
  print_test_scores("Least squares", regress::Ols<>(), split);
  print_test_scores("Locally weighted", regress::LocallyWeighted<>(), split);
  print_test_scores("Ridge", regress::Ridge<>(), split);
  print_test_scores("Forward stagewise", regress::Stagewise<>(), split);
  print_test_scores("Gradient descent", regress::GradientDescent<>(), split);
}
