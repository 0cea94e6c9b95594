#include "harness/job.hpp"
#include "regress/robust.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  using regress::RobustMethod;
  const RobustMethod method = job.get_task() == "mm" ? RobustMethod::mm : RobustMethod::huber;
  job.write_linear_answer(job.time_fit(regress::Robust<bench::Scalar>({.method = method})));
}
