// The normal equations as a user would write them in Eigen. The column of ones is not timed.

#include <Eigen/Cholesky>

#include "harness/job.hpp"

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  const Eigen::VectorXd y = job.read_vector("y");
  const Eigen::MatrixXd features = job.read_matrix("X");
  Eigen::MatrixXd X(features.rows(), features.cols() + 1);
  X << Eigen::VectorXd::Ones(y.size()), features;

  const auto fit = [&]() -> Eigen::VectorXd {
    return (X.transpose() * X).ldlt().solve(X.transpose() * y);
  };
  if (job.get_task() == "fit") {
    job.write_answer(bench::Job::time_calls(fit));
  } else if (job.get_task() == "polynomial") {
    X.conservativeResize(y.size(), static_cast<Eigen::Index>(job.read_number("degree")) + 1);
    job.write_answer(bench::Job::time_calls([&] {
      for (Eigen::Index k = 2; k < X.cols(); ++k) X.col(k) = X.col(k - 1).cwiseProduct(X.col(1));
      return fit();
    }));
  } else {
    const Eigen::VectorXd parameters = fit();
    job.write_answer(bench::Job::time_calls([&]() -> Eigen::VectorXd { return X * parameters; }));
  }
}
