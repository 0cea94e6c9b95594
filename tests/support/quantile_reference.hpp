#pragma once

// Reads the results of R's quantreg in `tests/data/quantile/expected.json`.

#include "regress/quantile.hpp"
#include "support/hard_cases.hpp"

namespace regress::test {

/// Calls `visit(problem, fitted_model, expected)` for each reference fit.
template <class Visit>
void for_each_quantreg_fit(const Visit& visit) {
  const auto tables =
      nlohmann::json::parse(std::ifstream(REGRESS_SOURCE_DIR "/tests/data/quantile/expected.json"));
  REQUIRE(tables.size() == 7);
  for (const auto& table : tables.items()) {
    const std::string& name = table.key();
    Problem problem = table.value().contains("rows")
                          ? split_target_column(parse_matrix(table.value().at("rows")))
                          : load_dataset(name);
    for (const nlohmann::json& expected : table.value().at("fits")) {
      const auto quantile = expected.at("quantile").get<double>();
      CAPTURE(name, quantile);
      for (Index i = 0; i < problem.y.size(); ++i) {
        const bool is_weighted = expected.at("is_weighted").get<bool>();
        problem.weights(i) = is_weighted ? 1 + static_cast<double>((i + 1) % 7) / 4 : 1;
      }
      Quantile<> model({quantile, expected.at("has_intercept").get<bool>()});
      visit(problem, model.fit(problem.X, problem.y, problem.weights), expected);
    }
  }
}

}  // namespace regress::test
