#include "harness/job.hpp"
#include "regress/ols.hpp"
#include "regress/polynomial.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  regress::Ols<bench::Scalar> model;
  if (job.get_task() == "fit") {
    job.write_linear_answer(job.time_fit(model));
  } else if (job.get_task() == "polynomial") {
    const auto degree = static_cast<bench::Index>(job.read_number("degree"));
    job.write_linear_answer(job.time_fit(regress::Polynomial<bench::Scalar>({.degree = degree})));
  } else {
    const bench::Features X = job.read_features("X");
    model.fit(X, job.read_vector("y"));
    job.write_answer(bench::Job::time_calls([&] { return model.predict(X); }));
  }
}
