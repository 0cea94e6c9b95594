#include "harness/job.hpp"

#if __has_include(<mlpack.hpp>)
#include <mlpack/core.hpp>
#include <mlpack/methods/linear_regression.hpp>

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  std::printf("version %s\n", mlpack::util::GetVersion().c_str());
  const Eigen::MatrixXd points = job.read_matrix("X").transpose();  // One column per observation.
  const Eigen::VectorXd targets = job.read_vector("y");
  const arma::mat X(points.data(), points.rows(), points.cols());
  const arma::rowvec y(targets.data(), targets.size());

  const auto fit = [&] { return mlpack::LinearRegression<>(X, y); };
  arma::vec answer;
  if (job.get_task() == "fit") {
    answer = bench::Job::time_calls(fit).Parameters();
  } else {
    const auto model = fit();
    answer = bench::Job::time_calls([&] {
               arma::rowvec predictions;
               model.Predict(X, predictions);
               return predictions;
             }).t();
  }
  job.write_answer(Eigen::VectorXd::Map(answer.memptr(), static_cast<bench::Index>(answer.size())));
}
#else
int main() { return bench::not_installed; }
#endif
