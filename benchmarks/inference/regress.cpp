#include "harness/job.hpp"
#include "regress/evaluate/summarize.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  const bench::Features X = job.read_features("X");
  const bench::Vector y = job.read_vector("y");
  const auto fit_and_summarize = [&](const auto&... weights) {
    return bench::Job::time_calls([&] {
      const auto model = regress::Ols<bench::Scalar>().fit(X, y, weights...);
      return summarize(model, X, y, weights..., {.covariance = regress::Covariance::hc3});
    });
  };
  const regress::Summary summary = job.has_input("weights")
                                       ? fit_and_summarize(job.read_vector("weights"))
                                       : fit_and_summarize();
  job.write_answer(summary.standard_errors);
}
