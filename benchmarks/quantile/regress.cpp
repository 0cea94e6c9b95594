#include "harness/job.hpp"
#include "regress/quantile.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  const regress::Quantile<bench::Scalar> model({.quantile = job.read_number("quantile")});
  job.write_linear_answer(job.time_fit(model));
}
