// Fits a file a chunk at a time. Memory use is one chunk and the moments, for any file size.

#include <iostream>
#include <regress/regress.hpp>

int main() {
  regress::CsvReader reader("data/boston.csv", {.target = "medv"});
  regress::Moments<> moments(reader.features());
  std::vector<std::string> feature_names;
  while (const auto chunk = reader.next(100)) {
    moments.add(chunk->X, chunk->y);
    feature_names = chunk->feature_names;
  }

  std::cout << summarize(regress::Ols<>().fit(moments), {.feature_names = feature_names})
            << "\nFrom the same summary, ridge chooses lambda "
            << regress::Ridge<>().fit(moments).lambda() << '\n';
}
