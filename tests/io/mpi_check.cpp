// Checks io/mpi.hpp on any number of ranks. A failed check ends the job with a non-zero status.

#include <cstdio>
#include <limits>
#include <stdexcept>
#include <string>

#include "regress/io/mpi.hpp"
#include "regress/ols.hpp"
#include "support/problems.hpp"

using namespace regress;
using namespace regress::test;

namespace {

int rank = 0;
int rank_count = 0;

void check(bool condition, const std::string& description) {
  if (condition) return;
  std::fprintf(stderr, "rank %d of %d: check failed: %s\n", rank, rank_count, description.c_str());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

template <class Exception, std::invocable Function>
void check_throws(const Function& function, const std::string& expected_text) {
  try {
    function();
  } catch (const Exception& error) {
    return check(std::string(error.what()).find(expected_text) != std::string::npos,
                 std::string("'") + error.what() + "' contains '" + expected_text + "'");
  }
  check(false, "an error contains '" + expected_text + "'");
}

/// Uneven shards, which grow with the rank. One of the ranks gets no rows, if there are others.
template <class Scalar>
Moments<Scalar> summarize_shard(const Problem& data, int empty_rank) {
  const auto get_first_row = [&](Index owner) {
    const Index nonempty_rank_count =
        rank_count - (rank_count > 1 && empty_rank < rank_count ? 1 : 0);
    const Index preceding_count =
        owner - (nonempty_rank_count < rank_count && empty_rank < owner ? 1 : 0);
    return data.X.rows() * preceding_count * preceding_count /
           (nonempty_rank_count * nonempty_rank_count);
  };
  const auto local =
      Eigen::seqN(get_first_row(rank), get_first_row(rank + 1) - get_first_row(rank));
  return Moments<Scalar>(data.X.cols())
      .add(data.X(local, Eigen::indexing::all).template cast<Scalar>(),
           data.y(local).template cast<Scalar>(), data.weights(local).template cast<Scalar>());
}

template <class Scalar>
void check_matches_single_process(const Problem& data, Scalar tolerance) {
  const auto single_process =
      Ols<Scalar>().fit(data.X.cast<Scalar>(), data.y.cast<Scalar>(), data.weights.cast<Scalar>());
  for (int empty_rank = 0; empty_rank <= rank_count; ++empty_rank) {
    const auto total =
        all_reduce([&] { return summarize_shard<Scalar>(data, empty_rank); }, MPI_COMM_WORLD);
    check(total.rows() == data.X.rows(), "every row is counted once");
    const double log_sum = data.weights.cast<Scalar>().template cast<double>().array().log().sum();
    check(std::abs(total.get_gram().columns.weights.log_sum - log_sum) < 1e-9,
          "the likelihood's sum over the weights is kept");

    const auto model = Ols<Scalar>().fit(total);
    const auto ratios = model.coefficients().array() / single_process.coefficients().array();
    check(((ratios - 1).abs() < tolerance).all(), "the coefficients are those of one machine");
    check(std::abs(model.intercept() / single_process.intercept() - 1) < tolerance,
          "the intercept is that of one machine");

    const MatrixXd local = total.covariance();
    MatrixXd root = local;
    MPI_Bcast(root.data(), static_cast<int>(root.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
    check(local == root, "every rank has the same bits");
  }
}

/// Timestamps, a near copy, and units that grow along the rows, so that the ranks' scales differ.
Problem make_ill_conditioned_problem() {
  Problem data = make_random_problem(2, 90, 4);
  data.X.col(0).array() += 1.7e9;
  data.X.col(2) = data.X.col(1) + 1e-7 * data.X.col(2);
  data.X.col(3).array() *= VectorXd::LinSpaced(90, 200, 230).array().exp();
  return data;
}

void check_overloads() {
  const Problem data = make_random_problem(3, 200, 3);
  const Moments<> local = summarize_shard<double>(data, rank_count);
  Moments<> total = local;
  all_reduce(total, MPI_COMM_WORLD);
  check(total.rows() == 200, "the total replaces the summary");
  check(all_reduce(local, MPI_COMM_WORLD).covariance() == total.covariance(), "both forms agree");
  check(all_reduce(local, MPI_COMM_SELF).rows() == local.rows(),
        "only the communicator's ranks count");

  const Moments<> empty_total = all_reduce(Moments<>(3), MPI_COMM_WORLD);
  check(empty_total.rows() == 0 && empty_total.features() == 3,
        "empty summaries add up to an empty one");
}

void check_error_propagation(int failing_rank) {
  Problem data = make_random_problem(4, 20, 3);
  const std::string name = "rank " + std::to_string(failing_rank) + ": ";
  const auto make_reduction = [](const auto& compute_moments) {
    return [=] { (void)all_reduce(compute_moments, MPI_COMM_WORLD); };
  };
  Moments<> moments = Moments<>(3).add(data.X, data.y);
  if (rank == failing_rank) data.X(7, 1) = std::numeric_limits<double>::quiet_NaN();
  check_throws<InvalidInput>(make_reduction([&] { return Moments<>(3).add(data.X, data.y); }),
                             name + "X(7, 1) is NaN");
  check_throws<Error>(make_reduction([&] {
                        return rank == failing_rank ? throw std::range_error("no file") : moments;
                      }),
                      name + "no file");
  check_throws<Error>(make_reduction([&] { return rank == failing_rank ? throw 7 : moments; }),
                      name);

  try {
    moments.add(data.X, data.y);
  } catch (const InvalidInput&) {
    moments = Moments<>(3) + moments;
  }
  const Index rows = moments.rows();
  check_throws<InvalidInput>(
      [&] { all_reduce(moments, MPI_COMM_WORLD); },
      name + "`moments` is incomplete: an earlier `add` threw: X(7, 1) is NaN");
  check(moments.rows() == rows, "a failure leaves the summary as it was");
  if (rank_count == 1) return;

  check_throws<InvalidInput>(make_reduction(Moments<>(rank == failing_rank ? 4 : 3)), "features");
  if (rank == failing_rank) {
    check_throws<InvalidInput>(make_reduction(Moments<float>(3)), "scalar type");
  } else {
    check_throws<InvalidInput>(make_reduction(Moments<double>(3)), "scalar type");
  }
}

void run_checks(int argc, char** argv) {
  check_throws<Error>([] { (void)all_reduce(Moments<>(1), MPI_COMM_WORLD); }, "MPI_Init_thread");
  int thread_support = MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  check_throws<InvalidInput>([] { (void)all_reduce(Moments<>(1), MPI_COMM_NULL); }, "NULL");
  // The errors come first, to show that they leave the communicator usable.
  for (int failing_rank = 0; failing_rank < rank_count; ++failing_rank)
    check_error_propagation(failing_rank);
  check_matches_single_process<double>(load_dataset("boston"), 1e-10);
  check_matches_single_process<double>(make_ill_conditioned_problem(), 1e-10);
  check_matches_single_process<double>(make_random_problem(1, 2000, 130), 1e-10);
  check_matches_single_process<float>(make_random_problem(1, 500, 7), 1e-6F);
  check_overloads();
  MPI_Finalize();
}

}  // namespace

int main(int argc, char** argv) { run_checks(argc, argv); }
