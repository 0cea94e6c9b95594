#include "regress/io/predictor.hpp"

#include <sstream>

#include "support/csv_checks.hpp"
#include "support/saved_models.hpp"

namespace regress::test::predictor_test {

using namespace csv_checks;

/// price = 10 + 2 area + 3 rooms + 100 [US] - 5 [EU], exactly. NZ is only in a dropped row.
constexpr const char* training_table =
    "area,rooms,region,price\n"
    "10,1,AS,33\n20,3,EU,54\n30,2,US,176\n40,5,AS,105\n50,1,EU,108\n60,6,US,248\n70,2,NZ,\n";

Predictor train_and_load(const std::string& text, const CsvOptions& options = {}) {
  const Dataset data = read_text(text, options);
  const TemporaryFile file("");
  save(Ols<>().fit(data.X, data.y), data.coding, file.path());
  return load_predictor(file.path());
}

void check_scores(const Predictor& predictor, const std::string& text,
                  const std::vector<double>& expected, const CsvOptions& options = {}) {
  const VectorXd scores = predictor.predict_csv(TemporaryFile(text).path(), options);
  std::vector<double> actual(scores.begin(), scores.end());
  for (double& value : actual) value = std::round(value * 1e6) / 1e6;
  CAPTURE(text.substr(0, 200), actual.size(), scores.head(std::min<Index>(8, scores.size())));
  CHECK(are_identical(actual, expected));
}

TEMPLATE_TEST_CASE("load_predictor opens every estimator", "", double, float) {
  const TemporaryFile file("");
  const auto check = [&]<class Model>(const std::string& name, const Model& model) {
    CAPTURE(name);
    if constexpr (detail::Predicting<Model>) {
      CsvCoding coding;
      for (Index j = 0; j < model.features(); ++j) {
        coding.features.push_back({detail::format_message("x", j), j, {}});
      }
      save(model, coding, file.path());
      const Matrix<TestType> X = make_queries<TestType>(model.features());
      CHECK(load_predictor(file.path()).predict(X) == predict_queries(model));
      CHECK(predict_queries(load<Model>(file.path())) == predict_queries(model));
    } else {
      save(model, file.path());
      CHECK_THROWS_WITH(load_predictor(file.path()), contains_text("does not predict"));
    }
  };
  for_each_saveable<TestType>(check);
  for_each_version_2_saveable<TestType>(check);
}

TEST_CASE("predict_csv matches columns by name, and does not read the target") {
  const Predictor predictor = train_and_load(training_table);
  CHECK(predictor.get_feature_names() == Strings{"area", "rooms", "region=EU", "region=US"});
  check_scores(predictor, "rooms,area,region\n4,100,US\n1,5,AS\n", {322, 23});
  check_scores(predictor, "note;PRICE;Region;Rooms;Area\nx;unknown;EU;1;0,5\n", {9});
  check_scores(predictor, "100,4,US\n", {322});
  check_scores(predictor, "rooms,area,region\n", {});
  CHECK_THROWS_WITH(predictor.predict_csv(TemporaryFile("rooms\n4\n").path()),
                    contains_text(R"(no column "area", "region")"));
  CHECK_THROWS_WITH(
      predictor.predict_csv(TemporaryFile("area,rooms,region\n1,2,US\nx,2,US\n").path()),
      contains_text("line 3, column \"area\""));
  CHECK_THAT(predictor.predict(std::vector<std::vector<int>>{{100, 4, 0, 1}})(0),
             WithinRel(322.0, 1e-12));
  CHECK_THROWS_WITH(predictor.predict(MatrixXd::Zero(1, 3)), contains_text("X has 3 columns"));
}

TEST_CASE("predict_csv gives NaN for each row that it cannot score") {
  const Predictor predictor = train_and_load(training_table);
  const std::string header = "area,rooms,region\n";
  const std::string text = header + ",1,US\n5,1,AS\n\n5,1,XX\n,,\n1e308,1,AS\n5,1,EU\n5,1,NA\n";
  check_scores(predictor, text, {NAN, 23, NAN, NAN, NAN, 18, NAN});
  check_scores(predictor, text, {NAN, 23, 23, NAN, NAN, 18, NAN},
               {.unseen_levels = UnseenLevels::baseline});
  check_scores(predictor, header + "NA,1,US\n", {NAN});
  check_scores(train_and_load("x,y\n1,2\n2,4\n"), "x\n3\n\"\"\n\n4\n", {6, NAN, NAN, 8});

  const TemporaryFile file(text);
  CHECK_THROWS_WITH(predictor.predict_csv(file.path(), {.unseen_levels = UnseenLevels::refuse}),
                    contains_text("line 5, column \"region\""));
  CHECK_THROWS_WITH(predictor.predict_csv(file.path(), {.missing = Missing::refuse}),
                    contains_text("line 2, column \"area\""));
  CHECK_THROWS_WITH(predictor.predict_csv(TemporaryFile(",,\n5,1,AS\n").path()),
                    contains_text("line 1: this row of empty cells"));
}

TEST_CASE("predict_csv keeps the order of rows across chunks") {
  constexpr int level_count = 500;  // A chunk then has about 2,000 rows.
  CsvCoding coding{{{"x", 0, {}}, {"c", 1, {}}}, {"y", 2, {}}, 3, true};
  for (int k = 0; k < level_count; ++k) coding.features[1].levels.push_back(std::to_string(k));
  MatrixXd X = MatrixXd::Zero(2, level_count);
  X(1, 0) = 1;
  const Predictor predictor(Ols<>().fit(X, Eigen::Vector2d(0, 1)), coding);
  std::string text = "x,c\n";
  std::vector<double> expected;
  for (int row = 0; row < 7'000; ++row) {
    text += detail::format_message(row, row % 3 == 0 ? ",new\n" : ",7\n");
    expected.push_back(row % 3 == 0 ? NAN : static_cast<double>(row));
  }
  check_scores(predictor, text, expected);
}

TEST_CASE("predict_record scores fields by name") {
  const Predictor predictor = train_and_load(training_table);
  CHECK_THAT(predictor.predict_record({{"region", "EU"}, {"Rooms", 2}, {"area", 50.0}, {"id", 7}}),
             WithinRel(111.0, 1e-12));
  const auto predict = [&](const RecordField& area, const RecordField& region) {
    return predictor.predict_record({{"rooms", 0}, area, region});
  };
  CHECK_THAT(predict({"area", " 1.5"}, {"region", std::string("US")}), WithinRel(113.0, 1e-12));
  CHECK_THROWS_WITH(predict({"aera", 1}, {"region", "US"}), contains_text("no column \"area\""));
  CHECK_THROWS_WITH(predict({"area", 1}, {"area", 2}), contains_text("several columns"));
  CHECK_THROWS_WITH(predict({"area", 1}, {"region", "XX"}), contains_text("\"XX\" is not a level"));
  CHECK_THROWS_WITH(predict({"area", 1}, {"region", "NZ"}), contains_text("was dropped"));
  CHECK_THROWS_WITH(predict({"area", "1,5"}, {"region", "US"}), contains_text("number format"));
  CHECK_THROWS_WITH(predict({"area", INFINITY}, {"region", "US"}), contains_text("not a finite"));
  CHECK_THROWS_WITH(predict({"area", NAN}, {"region", "US"}), contains_text("is a missing value"));

  const Predictor codes = train_and_load("c,y\n1,10\n2,20\n02,30\n3,40\n", {.categories = {"c"}});
  CHECK_THAT(codes.predict_record({{"c", 3}}), WithinRel(40.0, 1e-12));
  CHECK_THAT(codes.predict_record({{"c", "02"}}), WithinRel(30.0, 1e-12));
  CHECK_THROWS_WITH(codes.predict_record({{"c", 2}}), contains_text("several levels"));
}

TEST_CASE("A predictor imputes, and applies the policies of its training file") {
  // y = x + 10 [v] + 20 [c is missing] + 5 [x is missing], and the mean of x is 3.
  const Predictor predictor = train_and_load("x,c,y\n1,u,1\n2,v,12\n3,,23\n6,u,6\n-1,v,18\n",
                                             {.missing_values = {"-1"},
                                              .missing = Missing::impute,
                                              .unseen_levels = UnseenLevels::baseline});
  check_scores(predictor, "c,x\nu,-1\n,7\nnew,7\n,\n", {8, 27, 7, 28});
  CHECK_THAT(predictor.predict_record({{"x", -1}, {"c", "new"}}), WithinRel(8.0, 1e-12));
  CHECK_THAT(predictor.predict_record({{"x", std::nullopt}, {"c", ""}}), WithinRel(28.0, 1e-12));
}

TEST_CASE("A misspelled level is an error, and is never scored as the baseline") {
  for (const auto policy : {std::optional<UnseenLevels>(), std::optional(UnseenLevels::baseline)}) {
    const Predictor predictor = train_and_load(training_table, {.unseen_levels = policy});
    CHECK_THROWS_WITH(predictor.predict_csv(TemporaryFile("area,rooms,region\n1,2,us.\n").path()),
                      contains_text(R"(line 2, column "region": "us." differs from "US")"));
    CHECK_THROWS_WITH(predictor.predict_record({{"area", 1}, {"rooms", 2}, {"region", "Eu"}}),
                      contains_text(R"("Eu" differs from "EU")"));
  }
}

void check_scoring_error(const Predictor& predictor, const std::string& text,
                         const std::string& expected, const CsvOptions& options = {}) {
  CAPTURE(text);
  CHECK_THROWS_WITH(predictor.predict_csv(TemporaryFile(text).path(), options),
                    contains_text(expected));
}

void check_record(const Predictor& predictor, const RecordField& field, double expected) {
  CAPTURE(field.text);
  CHECK(std::abs(predictor.predict_record({field}) - expected) < 1e-9);
}

TEST_CASE("The number format of the training file resolves ambiguous numbers") {
  const std::string grouped_table = "a,y\n1.000,1\n2.000,2\n3.000,3\n";
  const Predictor grouped = train_and_load(grouped_table, {.decimal = ','});
  check_scores(grouped, grouped_table, {1, 2, 3});
  check_scores(grouped, "a\n2.000\n1500.5\n", {0.002, 1.5005});
  check_scores(grouped, "a\n2.000\n", {0.002}, {.decimal = '.'});
  check_values("a\n2.000\n", {2000}, {.coding = grouped.get_coding()});
  check_record(grouped, {"a", "2.000"}, 2);
  check_record(grouped, {"a", "2.000,5"}, 2.0005);
  check_record(grouped, {"a", "2.5"}, 0.0025);
  check_record(grouped, {"a", 2.125}, 0.002125);

  // Only the target, which is not read for scoring, determines the decimal mark.
  const Predictor point = train_and_load("a;y\n1.125;1.5\n2.125;2.5\n3.125;3.5\n");
  check_scores(point, "a;y\n1.125;1.5\n", {1.5});
  check_scoring_error(point, "a;b\n1,125;1\n", "ambiguous");

  const Predictor comma = train_and_load("a;y\n1;1\n2,5;2,5\n");
  check_scores(comma, "a;b\n1,125;1\n", {1.125});
  check_scores(comma, "a,b\n1.125,1\n", {1.125});
  check_scoring_error(comma, "a\n1.125\n", "ambiguous");
  check_record(comma, {"a", "1,125"}, 1.125);
  CHECK_THROWS_WITH(comma.predict_record({{"a", "1.125"}}), contains_text("number format"));
}

TEST_CASE("A numeric level in another notation is that level or an error") {
  for (const auto policy : {std::optional<UnseenLevels>(), std::optional(UnseenLevels::baseline)}) {
    const Predictor predictor = train_and_load("c,y\n1,10\n2,20\n3.0,30\n1000,40\n1.1,50\n",
                                               {.categories = {"c"}, .unseen_levels = policy});
    check_scores(predictor, "c\n2.0\n3\n7\n", {20, 30, policy ? 10.0 : NAN});
    check_values("c\n2.0\n", {0, 0, 1, 0}, {.coding = predictor.get_coding()});
    check_record(predictor, {"c", "2.0"}, 20);
    check_record(predictor, {"c", "3"}, 30);
    for (const std::string cell : {"02", "+2", "2.00", "2,0", "1e3", "1,000", "1.10", "TRUE"}) {
      check_scoring_error(predictor, "c;d\n" + cell + ";1\n", "another notation", {.header = true});
      CHECK_THROWS_WITH(predictor.predict_record({{"c", cell}}), contains_text("another notation"));
    }
  }
}

TEST_CASE("A RecordField is compared with levels and markers in its own type") {
  STATIC_REQUIRE(!std::constructible_from<RecordField, std::string, char>);
  STATIC_REQUIRE(std::constructible_from<RecordField, std::string, std::uint8_t>);
  const Predictor marked = train_and_load(
      "a,y\n1,1\n2,2\n-999.9,7\n3,3\n", {.missing_values = {"-999.9"}, .missing = Missing::impute});
  check_record(marked, {"a", -999.9F}, 7);
  check_record(marked, {"a", -999.9L}, 7);
  check_record(marked, {"a", true}, 1);

  const CsvOptions options{.categories = {"c"}, .unseen_levels = UnseenLevels::baseline};
  const Predictor flags = train_and_load("c,y\nTrue,10\nFalse,1\n", options);
  check_record(flags, {"c", true}, 10);
  check_record(flags, {"c", false}, 1);
  const Predictor words = train_and_load("c,y\nyes,10\nno,1\n", options);
  CHECK_THROWS_WITH(words.predict_record({{"c", true}}), contains_text("as text"));
  CHECK_THROWS_WITH(words.predict_record({{"c", 1}}), contains_text("as text"));

  const Predictor codes = train_and_load("c,y\n0.1,1\n0.2,2\n1,3\n9007199254740992,4\n", options);
  check_record(codes, {"c", 0.2F}, 2);
  check_record(codes, {"c", true}, 3);
  check_record(codes, {"c", 9'007'199'254'740'992}, 4);
  check_record(codes, {"c", 9'007'199'254'740'993}, 1);
}

TEST_CASE("predict_csv skips no line that could be a data row") {
  const Predictor predictor = train_and_load("1,1,11\n2,3,32\n5,2,25\n4,7,74\n");
  check_scoring_error(predictor, "ERR,\n1,2\n3,4\n", "\"ERR\" is not a number");
  check_scoring_error(predictor, "ERR,ERR\n1,2\n3,4\n", "set `header`");
  check_scoring_error(predictor, "#DIV/0!,#DIV/0!\n1,2\n", "is not a number", {.header = false});
  check_scores(predictor, "#N/A,#N/A\n1,2\n", {NAN, 21});
  check_scores(predictor, "# exported\n1,2\n", {21});
  check_scores(predictor, "a,b\n1,2\n", {21}, {.header = true});
  check_scores(predictor, "x1,x0\n2,1\n", {21});
  check_values("x1,x0,x2\n2,1,21\n", {1, 2, 21}, {.coding = predictor.get_coding()});
  check_values("x0,x1,y\n1,2,21\n", {1, 2, 21}, {.coding = predictor.get_coding()});

  const Predictor category = train_and_load("a,1\nb,2\na,1\nb,2\n");
  check_scores(category, "x0\na\nb\n", {1, 2});
  check_scores(category, "a\n\nb\n", {1, NAN, 2});
  for (const char* text : {"a\nb", "a\r\nb\r\n", "a\rb\r"}) check_scores(category, text, {1, 2});
  check_scores(category, "a\r\n\r\n", {1, NAN});
  check_scoring_error(category, "\na\nb\n", "line 1");

  const std::string numeric_names = "10,30\n1,2\n2,4\n";
  check_scores(train_and_load(numeric_names, {.header = true}), numeric_names, {2, 4});
}

TEST_CASE("The missing_values of predict_csv add to those of the training file") {
  check_scores(train_and_load("a,y\n1,1\n2,2\n", {.missing_values = {"-200"}}), "a\n-200\nNA\n3\n",
               {NAN, NAN, 3}, {.missing_values = {"NA"}});
  check_scores(train_and_load("a,y\n1,1\n2,2\n"), "a\n-200\nNA\n3\n", {NAN, NAN, 3},
               {.missing_values = {"-200"}});
}

TEST_CASE("A coding of many columns and of any text is saved exactly") {
  CsvCoding coding{{}, {"y", 9, {"no", "yes"}}, 1'201, true, {"?", "n a"}, true};
  coding.unseen_levels = UnseenLevels::refuse;
  coding.decimal = ',';
  coding.has_digit_groups = true;
  for (Index j = 0; j < 1'200; ++j) {
    coding.features.push_back({detail::format_message("[", j, ": a b"), j, {}, {}, 0.1, j == 3});
  }
  coding.features[0].levels = {"\\", "\"{,\nü"};
  coding.features[0].dropped_levels = {"New York"};
  const auto model =
      Ridge<>({.lambda = 1}).fit(make_random_problem(1, 3, 1'201).X, VectorXd{{1, 2, 4}});
  const TemporaryFile file("");
  save(model, coding, file.path());
  CHECK((load_predictor(file.path()).get_coding() == coding));

  std::ostringstream stream;
  stream << std::ifstream(file.path()).rdbuf();
  std::string text = stream.str();
  text.replace(text.find("New York"), 8, "NewYork");
  CHECK_THROWS_WITH(load_predictor(TemporaryFile(text).path()), contains_text("checksum"));
}

TEST_CASE("A coding that is absent or does not match the model is an error") {
  const Dataset data = read_text(training_table);
  const auto model = Ols<>().fit(data.X.leftCols(2), data.y);
  const TemporaryFile file("");
  CHECK_THROWS_WITH(save(model, data.coding, file.path()),
                    contains_text("coding gives 4 features and the model has 2"));
  CHECK_THROWS_WITH(save(model, read_text("a,a,y\n1,2,3\n").coding, file.path()),
                    contains_text("several columns called \"a\""));
  CHECK_THROWS_AS(save(Ols<>(), data.coding, file.path()), NotFitted);
  save(model, file.path());
  CHECK_THROWS_WITH(load_predictor(file.path()), contains_text("has no coding"));
  CHECK_THROWS_WITH(load_predictor(REGRESS_SOURCE_DIR "/tests/data/saved/v1/ridge-float.json"),
                    contains_text("load<Ridge<float>>"));
}

}  // namespace regress::test::predictor_test
