// One fit from rows that are distributed over many processes. Start it with `mpiexec -n 4`.

#include <iostream>
#include <random>
#include <regress/io/mpi.hpp>
#include <regress/regress.hpp>

// Simulates reading this rank's file: y = 5 + 2 x1 - 3 x2 + 0.5 x3 + noise.
regress::Moments<> summarize_shard(int rank) {
  std::mt19937_64 random(rank);
  std::normal_distribution<double> normal;
  const auto sample_normal = [&] { return normal(random); };
  regress::Moments<> moments(3);
  for (int chunk = 0; chunk <= rank; ++chunk) {
    const Eigen::MatrixXd X = Eigen::MatrixXd::NullaryExpr(10'000, 3, sample_normal);
    const Eigen::VectorXd noise = Eigen::VectorXd::NullaryExpr(10'000, sample_normal);
    moments.add(X, (X * Eigen::Vector3d(2, -3, 0.5) + noise).array() + 5);
  }
  return moments;
}

int main(int argc, char** argv) {
  // The library computes on OpenMP threads, and calls MPI from the calling thread only.
  int thread_support = MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  if (thread_support < MPI_THREAD_FUNNELED) {
    std::cerr << "this MPI library does not support MPI_THREAD_FUNNELED\n";
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int status = 0;
  try {
    // If the function throws on any rank, all_reduce throws on all of them.
    const auto total = regress::all_reduce([&] { return summarize_shard(rank); }, MPI_COMM_WORLD);
    const auto model = regress::Ols<>().fit(total);
    if (rank == 0) std::cout << total.rows() << " rows\n" << regress::summarize(model) << '\n';
  } catch (const regress::Error& error) {
    if (rank == 0) std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}
