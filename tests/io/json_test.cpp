// Round trips of models. Invalid files are tested in json_files_test.cpp.

#include <cstring>
#include <tuple>

#include "regress/evaluate/fit_each.hpp"
#include "support/hard_cases.hpp"
#include "support/model_snapshot.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::json_test {

template <class Model>
Model save_and_load(const Model& model) {
  const TemporaryFile file("");
  save(model, file.path());
  return load<Model>(file.path());
}

template <class Model>
void check_round_trip(const Model& model) {
  CHECK(take_snapshot(save_and_load(model)) == take_snapshot(model));
}

// Structured bindings name every option, so a new option fails to compile until it is listed.
auto tie_options(const OlsOptions& options) {
  const auto& [a] = options;
  return a;
}
auto tie_options(const PolynomialOptions& options) {
  const auto& [a, b] = options;
  return std::tuple(a, b);
}
auto tie_options(const QuantileOptions& options) {
  const auto& [a, b] = options;
  return std::tuple(a, b);
}
auto tie_options(const RidgeOptions& options) {
  const auto& [a, b, c, d, e, progress] = options;
  return std::tuple(a, b, c, d, e);
}
auto tie_options(const RobustOptions& options) {
  const auto& [a, b, c, d] = options;
  return std::tuple(a, b, c, d);
}
auto tie_options(const Folds& folds) {
  const auto& [a, b, c] = folds;
  return std::tuple(a, b, c);
}
auto tie_options(const LassoOptions& options) {
  const auto& [a, b, c, d, e, f, folds, g, h, i, j, progress] = options;
  return std::tuple(a, b, c, d, e, f, tie_options(folds), g, h, i, j);
}
auto tie_options(const StagewiseOptions& options) {
  const auto& [a, b, c, d, e, folds, f, g, progress] = options;
  return std::tuple(a, b, c, d, e, tie_options(folds), f, g);
}
auto tie_options(const GradientDescentOptions& options) {
  const auto& [a, b, c, d, e, f, g, h, i, progress] = options;
  return std::tuple(a, b, c, d, e, f, g, h, i);
}
auto tie_options(const LocallyWeightedOptions& options) {
  const auto& [a, b, c, d, e, f, g, h, progress] = options;
  return std::tuple(a, b, c, d, e, f, g, h);
}
auto tie_options(const RollingOptions& options) {
  const auto& [a, b, c, d, e, f] = options;
  return std::tuple(a, b, c, d, e, f);
}

TEMPLATE_TEST_CASE(
    "A loaded model has the saved one's options and results, also after more fitting", "", double,
    float) {
  const auto check = [](const std::string& name, const auto& model) {
    CAPTURE(name);
    const auto loaded = save_and_load(model);
    CHECK(take_snapshot(loaded) == take_snapshot(model));
    if constexpr (requires { model.options(); }) {
      CHECK((tie_options(loaded.options()) == tie_options(model.options())));
    }
  };
  for_each_saveable<TestType>(check);
  for_each_version_2_saveable<TestType>(check);
}

TEMPLATE_TEST_CASE("Files of every format version load, and predict what they did", "", double,
                   float) {
  const std::filesystem::path directory =
      std::string(REGRESS_SOURCE_DIR "/tests/data/saved/") + GENERATE("v1", "v1-f45d465", "v2");
  CAPTURE(directory);
  const auto expected = nlohmann::json::parse(std::ifstream(directory / "predictions.json"));
  const auto check_file = [&]<class Model>(const std::string& kind, const Model&) {
    const std::string name = get_saved_file_name<TestType>(kind);
    CAPTURE(name);
    // The SIMD width may change the last bits.
    CHECK(compute_relative_error(predict_queries(load<Model>(directory / name)),
                                 parse_matrix(expected.at(name))) <
          (std::same_as<TestType, float> ? 2e-7 : 1e-13));
  };
  for_each_saveable<TestType>(check_file);
  if (directory.filename() == "v2") for_each_version_2_saveable<TestType>(check_file);
}

template <class Scalar>
void check_hard_case(const HardCase& hard_case) {
  CAPTURE(hard_case.name);
  const Matrix<Scalar> X = hard_case.problem.X.cast<Scalar>();
  const Vector<Scalar> y = hard_case.problem.y.cast<Scalar>();
  const Vector<Scalar> w = hard_case.problem.weights.cast<Scalar>();
  const auto check = [&](auto model) {
    CAPTURE(detail::json::type_name<decltype(model)>);
    CHECK_NOTHROW(check_round_trip(model.fit(X, y, w)));
  };
  check_round_trip(Moments<Scalar>(X.cols()).add(X, y, w));
  check_round_trip(Ols<Scalar>().fit(X, y, w));
  if (X.cols() == 1) check(Polynomial<Scalar>({.degree = 4}));
  check(Ridge<Scalar>());
  // Lasso and Stagewise may reject weights that span 16 orders of magnitude.
  if (hard_case.name != "widely_spread_weights") {
    check(Lasso<Scalar>({.folds = 2}));
    check(Stagewise<Scalar>({.steps = 20}));
  }
  check(GradientDescent<Scalar>(
      {.method = Descent::stochastic, .max_iterations = 2, .allow_unconverged = true}));
  if (X.cols() < 4 && X.rows() < 300) check(LocallyWeighted<Scalar>());
  for (const RollingOptions& options : {RollingOptions{.window = 7}, {.forgetting = 0.5}, {}}) {
    RollingOls<Scalar> model(options);
    for (Index i = 0; i < std::min<Index>(X.rows(), 100); ++i) model.update(X.row(i), y(i), w(i));
    check_round_trip(model);
  }
}

TEST_CASE("Models of extreme units, offsets and weights are saved exactly") {
  for (const char* family : {"ols", "local"}) {
    for (const HardCase& hard_case : load_hard_cases(family)) {
      hard_case.is_float() ? check_hard_case<float>(hard_case) : check_hard_case<double>(hard_case);
    }
  }
}

TEST_CASE("A rolling fit can be saved after any row") {
  // A window of 700 keeps its suffixes in segments. The second column turns constant.
  const auto options = GENERATE(RollingOptions{.window = 1}, RollingOptions{.window = 5},
                                RollingOptions{.window = 700}, RollingOptions{.forgetting = 0.5});
  Problem data = make_random_problem(8,
                                     options.window == 700 ? 1500
                                     : options.window      ? 20
                                                           : 330,
                                     2);
  data.X.col(1).tail(data.X.rows() - 10).setConstant(3);
  const Index save_interval = data.X.rows() / 50 + 1;
  RollingOls<> original(options);
  RollingOls<> reloaded(options);
  for (Index i = 0; i < data.X.rows(); ++i) {
    CAPTURE(i);
    if (i % save_interval == 0) reloaded = save_and_load(reloaded);
    original.update(data.X.row(i), data.y(i), data.weights(i));
    reloaded.update(data.X.row(i), data.y(i), data.weights(i));
    REQUIRE(reloaded.coefficients() == original.coefficients());
    REQUIRE(reloaded.intercept() == original.intercept());
  }
  CHECK(reloaded.rows() == original.rows());
}

TEST_CASE("One of several targets is saved with its own inference") {
  const Problem data = make_random_problem(9, 40, 3);
  Random random(1);
  for (const Ols<>& model : fit_each(Ols<>(), data.X, draw_normal_matrix(random, 40, 3))) {
    check_round_trip(model);
  }
}

TEST_CASE("Empty models and fits to constant data are saved") {
  const Moments<> empty = save_and_load(Moments<>(7));
  CHECK(empty.features() == 7);
  CHECK(empty.rows() == 0);
  CHECK(save_and_load(RollingOls<>(3, {.window = 100'000})).features() == 3);
  CHECK_FALSE(save_and_load(RollingOls<>().update(1, 2, 0)).is_fitted());
  const VectorXd ones = VectorXd::Ones(12);
  check_round_trip(Polynomial<>().fit(ones, ones));
  check_round_trip(Ridge<>().fit(ones, ones));
  check_round_trip(Lasso<>().fit(ones, ones));
  check_round_trip(Stagewise<>().fit(ones, ones));
  check_round_trip(LocallyWeighted<>().fit(ones, ones));
}

TEST_CASE("A failed add to Moments survives saving and loading") {
  Problem data = make_random_problem(1, 10, 2);
  Moments<> moments(2);
  if (GENERATE(false, true)) moments.add(data.X, data.y);
  CHECK(save_and_load(moments).refusal() == nullptr);

  data.X(7, 1) = NAN;
  REQUIRE_THROWS_AS(moments.add(data.X, data.y), InvalidInput);
  const Moments<> loaded = save_and_load(save_and_load(moments));
  CHECK(loaded.rows() == moments.rows());
  REQUIRE(loaded.refusal() != nullptr);
  CHECK_THROWS_MATCHES(std::rethrow_exception(loaded.refusal()), InvalidInput,
                       message_contains("X(7, 1) is NaN"));
}

TEMPLATE_TEST_CASE("Every number is decoded exactly", "", double, float) {
  using Limits = std::numeric_limits<TestType>;
  std::vector<TestType> values{-0.0F,
                               Limits::denorm_min(),
                               Limits::min(),
                               Limits::lowest(),
                               Limits::infinity(),
                               -Limits::infinity(),
                               Limits::quiet_NaN(),
                               7.038531e-26F};
  Random random(2);
  for (int exponent = Limits::min_exponent - 20; exponent < Limits::max_exponent; ++exponent) {
    values.push_back(static_cast<TestType>(std::ldexp(random.next_uniform(), exponent)));
  }
  std::vector<TestType> decoded;
  REQUIRE(
      detail::json::decode(nlohmann::json::parse(detail::json::encode(values).dump()), decoded));
  REQUIRE(decoded.size() == values.size());
  CHECK(std::memcmp(decoded.data(), values.data(), values.size() * sizeof(TestType)) == 0);
}

}  // namespace regress::test::json_test
