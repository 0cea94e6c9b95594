#include "harness/job.hpp"
#include "regress/rolling_ols.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  const bench::Features X = job.read_features("X");
  const bench::Vector y = job.read_vector("y");
  const bench::Vector weights =
      job.has_input("weights") ? job.read_vector("weights") : bench::Vector();
  const regress::RollingOptions options{.window =
                                            static_cast<bench::Index>(job.read_number("window"))};
  const auto fits = bench::Job::time_calls([&] {
    return weights.size() > 0 ? regress::rolling_ols(X, y, weights, options)
                              : regress::rolling_ols(X, y, options);
  });
  bench::Matrix parameters(fits.coefficients.rows(), X.cols() + 1);
  parameters << fits.intercepts, fits.coefficients;
  job.write_answer(parameters);
}
