// fit_csv FILE [TARGET [IGNORED...]]: the inference table for any file, and a cross-validated
// comparison of the estimators. The target is the last column unless it is named.

#include <chrono>
#include <cstdio>
#include <iostream>
#include <regress/regress.hpp>

using Clock = std::chrono::steady_clock;

/// A progress indicator on standard error. It appears after 300 ms.
struct ProgressLine {
  const char* name = "";
  Clock::time_point start = Clock::now();
  double fold_progress = 0;  ///< The completed fraction of the ten folds.
  int printed_percent = -1;  ///< The last value printed.

  bool update(double fraction) {
    const int percent = static_cast<int>(100 * fraction);
    if (percent > printed_percent && Clock::now() - start > std::chrono::milliseconds(300)) {
      std::fprintf(stderr, "\r%-18s %10d%%", name, printed_percent = percent);
    }
    return true;
  }
  void clear() const {
    if (printed_percent >= 0) std::fprintf(stderr, "\r%30s\r", "");
  }
};

/// Prints one line of the comparison.
void print_scores(const char* name, const regress::Regressor auto& model,
                  const regress::Dataset& data, ProgressLine& line) {
  line = {name};
  const auto progress = [&](double fraction) { return line.update(line.fold_progress = fraction); };
  try {
    const auto result =
        cross_validate(model, data.X, data.y, regress::rmse, {.progress = progress});
    line.clear();
    std::printf("%-18s %11.5g %11.2g\n", name, result.mean, result.standard_error);
  } catch (const regress::Error& error) {
    line.clear();
    std::printf("%-18s no result: %s\n", name, error.what());
  }
  std::fflush(stdout);
}

int main(int argc, char** argv) try {
  if (argc < 2) throw regress::InvalidInput("no file was given");
  regress::CsvOptions options;
  if (argc > 2) options.target = argv[2];
  if (argc > 3) options.ignore.assign(argv + 3, argv + argc);
  const regress::Dataset data = regress::read_csv(argv[1], options);

  const auto ols = regress::Ols<>().fit(data.X, data.y);
  std::cout << "Target: " << data.target_name << ". Rows: " << data.y.size() << ", after dropping "
            << data.dropped_rows << " with missing cells.\n\n"
            << summarize(ols, {.feature_names = data.feature_names}) << '\n'
            << std::flush;

  std::printf("%-18s %11s %11s\n", "Cross-validated", "RMSE", "Std. Error");
  ProgressLine line;
  const auto report_fit_progress = [&](double fraction) {
    return line.update(line.fold_progress + fraction / 10);
  };
  print_scores("Least squares", regress::Ols<>(), data, line);
  print_scores("Ridge", regress::Ridge<>(), data, line);
  print_scores("Lasso", regress::Lasso<>(), data, line);
  print_scores("Forward stagewise", regress::Stagewise<>(), data, line);
  print_scores("Robust", regress::Robust<>(), data, line);
  print_scores("Gradient descent", regress::GradientDescent<>(), data, line);
  print_scores("Locally weighted", regress::LocallyWeighted<>({.progress = report_fit_progress}),
               data, line);
} catch (const std::exception& error) {
  std::cerr << "fit_csv: " << error.what() << "\nusage: fit_csv FILE [TARGET [IGNORED...]]\n";
  return 1;
}
