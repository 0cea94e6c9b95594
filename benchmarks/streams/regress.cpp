// Each row is generated and added once. The time is that of `add` and the fit, without generation.

#include <sys/resource.h>

#include <cstdint>

#include "harness/job.hpp"
#include "regress/evaluate/summarize.hpp"

namespace {

using bench::Index;
using Clock = std::chrono::steady_clock;

constexpr Index feature_count = 4;
constexpr Index chunk_rows = 20'000;
constexpr std::array<double, feature_count + 1> true_parameters{2, 1, -2, 0.5,
                                                                3};  // The intercept first.

/// SplitMix64, which is fast enough not to dominate the run.
struct Random {
  std::uint64_t state = 1;

  double next_uniform() {
    std::uint64_t bits = state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return static_cast<double>((bits ^ (bits >> 31U)) >> 11U) * 0x1p-53;
  }
};

/// Features uniform on [3, 4), and noise uniform on [-1, 1).
void generate_chunk(Random& random, Eigen::MatrixXd& X, Eigen::VectorXd& y) {
  for (double& value : y) value = true_parameters[0] + 2 * random.next_uniform() - 1;
  for (Index j = 0; j < feature_count; ++j) {
    for (double& value : X.col(j)) value = 3 + random.next_uniform();
    y += true_parameters[j + 1] * X.col(j);
  }
}

double get_peak_memory_mib() {
  // On Linux, `ru_maxrss` inherits the parent's peak. /proc has that of this process alone.
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stod(line.substr(6)) / 1024;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / (1 << 20);  // Bytes, on macOS.
}

void report_accuracy(const regress::Moments<>& moments) {
  const auto model = regress::Ols<>().fit(moments);
  Eigen::VectorXd errors(feature_count + 1);
  errors << model.intercept(), model.coefficients();
  errors = (errors - Eigen::VectorXd::Map(true_parameters.data(), feature_count + 1)).cwiseAbs();
  const double max_z_score =
      errors.cwiseQuotient(regress::summarize(model).standard_errors).maxCoeff();
  std::printf(
      "note at %.0e rows, peak memory %.2f MiB and largest error %.1e (at most %.1f standard "
      "errors)\n",
      static_cast<double>(moments.rows()), get_peak_memory_mib(), errors.maxCoeff(), max_z_score);
  if (!(max_z_score < 5))
    throw std::runtime_error("a coefficient is over 5 standard errors from its true value");
}

double get_seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Job job(argc, argv);
  const double row_count = job.read_number("rows");
  Random random;
  Eigen::MatrixXd X(chunk_rows, feature_count);
  Eigen::VectorXd y(chunk_rows);
  regress::Moments<> moments(feature_count);
  double seconds = 0;
  const auto first_start = Clock::now();
  while (moments.rows() < static_cast<Index>(row_count)) {
    generate_chunk(random, X, y);
    const auto start = Clock::now();
    moments.add(X, y);
    seconds += get_seconds_since(start);
    if (moments.rows() == 10'000'000) report_accuracy(moments);
  }
  const auto start = Clock::now();
  const auto model = regress::Ols<>().fit(moments);
  seconds += get_seconds_since(start);
  report_accuracy(moments);
  std::printf("note %.0f million rows a second, or %.0f million with the time to generate them\n",
              row_count / seconds / 1e6, row_count / get_seconds_since(first_start) / 1e6);
  std::printf("seconds %.6g\n", seconds);
  job.write_linear_answer(model);
}
