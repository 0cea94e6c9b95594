#include "harness/job.hpp"
#include "regress/stagewise.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  const auto steps = static_cast<bench::Index>(job.read_number("steps"));
  const regress::Stagewise<bench::Scalar> model({.step = job.read_number("step"), .steps = steps});
  job.write_linear_answer(job.time_fit(model));
}
