// Householder QR of a fixed-size Vandermonde matrix. It validates nothing.

#include <Eigen/QR>

#include "harness/job.hpp"

template <int Degree>
void time_fits(const bench::Job& job) {
  const Eigen::MatrixXd x = job.read_matrix("x");
  const Eigen::MatrixXd y = job.read_matrix("y");
  job.write_answer(bench::Job::time_calls([&] {
    Eigen::MatrixXd coefficients(Degree + 1, x.cols());
    for (Eigen::Index k = 0; k < x.cols(); ++k) {
      Eigen::Matrix<double, 16, Degree + 1> powers;
      powers.col(0).setOnes();
      for (int j = 0; j < Degree; ++j)
        powers.col(j + 1) = powers.col(j).cwiseProduct(x.col(k).head<16>());
      const Eigen::Vector<double, Degree + 1> solution =
          powers.householderQr().solve(y.col(k).head<16>());
      coefficients.col(k) = solution;
    }
    return coefficients;
  }));
}

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  job.get_task() == "line" ? time_fits<1>(job) : time_fits<2>(job);
}
