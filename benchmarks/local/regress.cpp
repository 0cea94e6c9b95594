#include "harness/job.hpp"
#include "regress/locally_weighted.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  regress::LocallyWeightedOptions options;
  if (job.has_input("bandwidth")) options.bandwidth = job.read_number("bandwidth");
  if (job.has_input("span")) options.span = job.read_number("span");
  if (job.has_input("degree")) options.degree = static_cast<int>(job.read_number("degree"));
  if (job.has_input("passes"))
    options.robust_iterations = static_cast<int>(job.read_number("passes"));

  const bench::Features X = job.read_features("X");
  const bench::Features queries = job.has_input("queries") ? job.read_features("queries") : X;
  const bench::Vector y = job.read_vector("y");
  const bench::Vector weights =
      job.has_input("weights") ? job.read_vector("weights") : bench::Vector();
  job.write_answer(bench::Job::time_calls([&] {
    regress::LocallyWeighted<bench::Scalar> model(options);
    weights.size() > 0 ? model.fit(X, y, weights) : model.fit(X, y);
    return job.get_task() == "errors" ? model.standard_errors(queries) : model.predict(queries);
  }));
}
