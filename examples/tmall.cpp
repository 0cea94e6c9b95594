// Forecasts Tmall's "Double 11" sales with a line and with a parabola, on raw calendar years.

#include <cstdio>
#include <fstream>
#include <regress/regress.hpp>

int main(int argc, char** argv) {
  const regress::Dataset sales = regress::read_csv("data/tmall.csv");
  const auto line = regress::Ols<>().fit(sales.X, sales.y);
  const auto parabola = regress::Polynomial<>({.degree = 2}).fit(sales.X, sales.y);

  const double next_year = sales.X.maxCoeff() + 1;
  std::printf("%-9s %7s  Sales in %.0f (100 million yuan)\n", "Model", "R^2", next_year);
  std::printf("%-9s %7.4f  %.0f\n", "Line", summarize(line).r_squared, line.predict_one(next_year));
  std::printf("%-9s %7.4f  %.0f\n", "Parabola", summarize(parabola).r_squared,
              parabola.predict_one(next_year));

  const Eigen::VectorXd years = Eigen::VectorXd::LinSpaced(100, sales.X.minCoeff(), next_year);
  const regress::Interval<> interval = prediction_interval(parabola, years);
  Eigen::MatrixXd curves(years.size(), 5);
  curves << years, line.predict(years), interval.fitted, interval.lower, interval.upper;
  Eigen::MatrixXd points(sales.y.size(), 2);
  points << sales.X, sales.y;
  std::ofstream(std::string(argc > 1 ? argv[1] : ".") + "/tmall.dat") << points << "\n\n\n"
                                                                      << curves << '\n';
}
