// Fits the same line by the normal equations and by gradient descent.

#include <cstdio>
#include <fstream>
#include <random>
#include <regress/regress.hpp>

int main(int argc, char** argv) {
  std::mt19937 random(1);
  std::normal_distribution noise(0.0, 2.0);
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(60, 0, 10);
  const Eigen::VectorXd y =
      x.unaryExpr([&](double value) { return 4 + 1.5 * value + noise(random); });

  const auto exact = regress::Ols<>().fit(x, y);
  const auto run_descent = [&](regress::Index max_iterations) {
    return regress::GradientDescent<>({.method = regress::Descent::plain,
                                       .learning_rate = 0.1,
                                       .max_iterations = max_iterations,
                                       .allow_unconverged = true})
        .fit(x, y);
  };
  const auto descent = run_descent(1000);
  std::printf("Normal equations  y = %.8f + %.8f x\n", exact.intercept(), exact.coefficients()(0));
  std::printf("Gradient descent  y = %.8f + %.8f x, after %td steps\n", descent.intercept(),
              descent.coefficients()(0), descent.iterations());

  Eigen::MatrixXd table(x.size(), 6);
  table << x, y, exact.predict(x), run_descent(1).predict(x), run_descent(4).predict(x),
      descent.predict(x);
  std::ofstream file(std::string(argc > 1 ? argv[1] : ".") + "/noisy_line.dat");
  file << table << "\n\n\n";
  for (const double loss : descent.loss_history()) file << loss << '\n';
}
