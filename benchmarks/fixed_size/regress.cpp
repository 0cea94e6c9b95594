#include <span>

#include "harness/job.hpp"
#include "regress/fixed_size.hpp"

template <std::size_t Degree>
void time_fits(const bench::Job& job) {
  const Eigen::MatrixXd x = job.read_matrix("x");
  const Eigen::MatrixXd y = job.read_matrix("y");
  job.write_answer(bench::Job::time_calls([&] {
    Eigen::MatrixXd coefficients(Degree + 1, x.cols());
    for (Eigen::Index k = 0; k < x.cols(); ++k) {
      using Points = std::span<const double, 16>;
      const auto fit = regress::fit_polynomial<Degree>(Points(&x(0, k), 16), Points(&y(0, k), 16));
      std::ranges::copy(fit.value().coefficients, &coefficients(0, k));
    }
    return coefficients;
  }));
}

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  job.get_task() == "line" ? time_fits<1>(job) : time_fits<2>(job);
}
