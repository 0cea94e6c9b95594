// Saves a model of each type, with its predictions, in a new directory. See README.md.

#include <fstream>

#include "support/saved_models.hpp"

int main(int argc, char** argv) {
  using namespace regress;
  if (argc != 2 || !std::filesystem::create_directory(argv[1])) return 1;
  const std::filesystem::path output_directory = argv[1];
  nlohmann::json predictions;
  const auto save_model = [&]<class Model>(const std::string& kind, const Model& model) {
    const std::string name = test::get_saved_file_name<typename Model::Scalar>(kind);
    save(model, output_directory / name);
    for (const double value : test::predict_queries(model)) predictions[name].push_back(value);
  };
  test::for_each_saveable<double>(save_model);
  test::for_each_saveable<float>(save_model);
  test::for_each_version_2_saveable<double>(save_model);
  test::for_each_version_2_saveable<float>(save_model);
  std::ofstream(output_directory / "predictions.json") << predictions.dump(1) << '\n';
  return 0;
}
