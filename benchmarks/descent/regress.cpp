#include "harness/job.hpp"
#include "regress/gradient_descent.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  regress::GradientDescentOptions options;
  if (job.get_task() == "stochastic") {
    // At its own tolerance it would stop sooner than the peer.
    options = {.method = regress::Descent::stochastic,
               .tolerance = 0,
               .max_iterations = 5,
               .allow_unconverged = true};
  }
  job.write_linear_answer(job.time_fit(regress::GradientDescent<bench::Scalar>(options)));
}
