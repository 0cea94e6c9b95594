#include <vector>

#include "harness/job.hpp"
#include "regress/evaluate/fit_each.hpp"
#include "regress/ols.hpp"
#include "regress/ridge.hpp"

namespace {

/// Fits all the targets, or only the first, and writes the first fit.
template <class Model>
void time_targets(bench::Job& job, const Model& model) {
  const bench::Features X = job.read_features("X");
  const bench::Features Y = job.read_features("Y");
  const bench::Index target_count = job.get_task().ends_with("_single") ? 1 : Y.cols();
  const auto fit = [&] { return regress::fit_each(model, X, Y.leftCols(target_count)); };
  job.write_linear_answer(bench::Job::time_calls(fit).front());
}

}  // namespace

int main(int argc, char** argv) {
  using Ridge = regress::Ridge<bench::Scalar>;
  bench::Job job(argc, argv);
  const Eigen::VectorXd lambdas = job.read_matrix("lambdas");
  const Ridge sweep({.lambdas = {lambdas.begin(), lambdas.end()}, .standardize = false});
  if (job.get_task().starts_with("ols")) {
    time_targets(job, regress::Ols<bench::Scalar>());
  } else if (job.get_task().starts_with("ridge")) {
    time_targets(job, Ridge({.lambda = 1}));
  } else if (job.get_task().starts_with("sweeps")) {
    time_targets(job, sweep);
  } else {
    const Ridge model = job.time_fit(sweep);
    Eigen::VectorXd answer(lambdas.size() + 1 + model.features());
    answer << model.path().errors(), model.intercept(), model.coefficients().cast<double>();
    job.write_answer(answer);
  }
}
