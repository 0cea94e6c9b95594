// Local regression on motorcycle crash data, with a narrow, a wide and the automatic bandwidth.

#include <cstdio>
#include <fstream>
#include <regress/regress.hpp>

int main(int argc, char** argv) {
  const regress::Dataset data = regress::read_csv("data/mcycle.csv");
  const auto narrow = regress::LocallyWeighted<>({.bandwidth = 0.4}).fit(data.X, data.y);
  const auto wide = regress::LocallyWeighted<>({.bandwidth = 8}).fit(data.X, data.y);
  const auto automatic = regress::LocallyWeighted<>().fit(data.X, data.y);

  std::printf("Bandwidth  Training RMSE  Held-out RMSE\n");
  for (const auto& model : {narrow, automatic, wide}) {
    std::printf("%9.3f %14.1f %14.1f\n", model.bandwidths()(0),
                regress::rmse(data.y, model.predict(data.X)),
                cross_validate(model, data.X, data.y, regress::rmse).mean);
  }

  const Eigen::VectorXd times = Eigen::VectorXd::LinSpaced(400, 2.4, 57.6);
  Eigen::MatrixXd curves(times.size(), 5);
  curves << times, narrow.predict(times), wide.predict(times), automatic.predict(times),
      automatic.standard_errors(times);
  Eigen::MatrixXd points(data.y.size(), 2);
  points << data.X, data.y;
  std::ofstream(std::string(argc > 1 ? argv[1] : ".") + "/bandwidths.dat") << points << "\n\n\n"
                                                                           << curves << '\n';
}
