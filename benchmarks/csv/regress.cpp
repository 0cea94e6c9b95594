#include "harness/job.hpp"
#include "regress/io/csv.hpp"

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  const auto data =
      bench::Job::time_calls([&] { return regress::read_csv(job.get_path("table.csv")); });
  Eigen::MatrixXd table(data.X.rows(), data.X.cols() + 1);
  table << data.X, data.y;
  job.write_answer(table);
}
