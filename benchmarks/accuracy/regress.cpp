// The answer has the estimates, their standard errors, the residual standard deviation and R².

#include "harness/job.hpp"
#include "regress/evaluate/summarize.hpp"

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  const Eigen::MatrixXd X = job.read_matrix("X");
  const Eigen::VectorXd y = job.read_matrix("y");
  const bool has_intercept = job.read_number("intercept") != 0;
  const regress::Summary summary =
      job.get_task() == "ols"
          ? summarize(regress::Ols<>({.fit_intercept = has_intercept}).fit(X, y))
          : summarize(regress::Polynomial<>({.degree = X.cols(), .fit_intercept = has_intercept})
                          .fit(X.col(0), y));
  Eigen::VectorXd answer(2 * summary.estimates.size() + 2);
  answer << summary.estimates, summary.standard_errors, summary.residual_sd, summary.r_squared;
  job.write_answer(answer);
}
