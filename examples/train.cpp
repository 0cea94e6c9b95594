// Fits a model, and saves it with its columns for score.cpp. Needs nlohmann-json.

#include <iostream>
#include <regress/io/csv.hpp>
#include <regress/io/json.hpp>

int main() {
  const regress::Dataset data =
      regress::read_csv("data/boston.csv", {.target = "medv",
                                            .features = {"rm", "lstat", "ptratio", "rad"},
                                            .categories = {"rad"},
                                            .missing = regress::Missing::impute});
  const auto model = regress::Ridge<>().fit(data.X, data.y);
  regress::save(model, data.coding, "build/boston.json");
  std::cout << "Fitted " << data.X.cols() << " features on " << data.X.rows()
            << " rows, and wrote build/boston.json\n";
}
