// Saves a fitted model, and loads it as another program would. Needs nlohmann-json.

#include <iostream>
#include <regress/io/json.hpp>
#include <regress/regress.hpp>

int main() {
  const auto data = regress::read_csv("data/boston.csv", {.target = "medv"});
  const auto model = regress::Ridge<>().fit(data.X, data.y);
  regress::save(model, "boston-ridge.json");

  const auto loaded = regress::load<regress::Ridge<>>("boston-ridge.json");
  const bool is_identical = loaded.predict(data.X) == model.predict(data.X);
  std::cout << "Loaded a ridge fit with lambda " << loaded.lambda() << ", the best of "
            << loaded.path().size() << ".\nIts predictions are "
            << (is_identical ? "bitwise identical.\n" : "different.\n");

  try {
    const auto mismatched = regress::load<regress::Lasso<>>("boston-ridge.json");
  } catch (const regress::InvalidInput& error) {
    std::cout << "Loading it as a Lasso: " << error.what() << '\n';
  }
  std::filesystem::remove("boston-ridge.json");
  return is_identical ? 0 : 1;
}
