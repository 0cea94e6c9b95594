#include "harness/job.hpp"
#include "regress/lasso.hpp"

int main(int argc, char** argv) {
  bench::Job job(argc, argv);
  const Eigen::VectorXd lambdas = job.read_matrix("lambdas");
  regress::LassoOptions options{.l1_ratio = job.read_number("l1_ratio"), .standardize = false};
  if (lambdas.size() > 1) options.lambdas = {lambdas.begin(), lambdas.end()};
  if (job.get_task() == "select") {
    options.folds = Eigen::VectorXi(job.read_matrix("folds").cast<int>());
    job.write_linear_answer(job.time_fit(regress::Lasso<bench::Scalar>(options)));
  } else {
    options.lambda = lambdas.minCoeff();
    job.write_answer(job.time_fit(regress::Lasso<bench::Scalar>(options)).path().coefficients());
  }
}
