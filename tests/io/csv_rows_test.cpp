// Which rows are read: titles, second tables, totals and missing values.

#include <fstream>
#include <iterator>
#include <map>

#include "support/csv_checks.hpp"

namespace regress::test::csv_rows_test {

using namespace csv_checks;
using Counts = std::map<std::string, Index>;

std::string load_input(const std::string& name) {
  std::ifstream file(REGRESS_SOURCE_DIR "/tests/data/failing-inputs/" + name, std::ios::binary);
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE("read_csv never skips data rows as the title of a wider table") {
  const std::string text = load_input("column_added.csv");
  check_rejected(text, {"line 5", "2 columns", "`max_rows` to 3", "`skip_lines`"});
  check_values(text, {1, 10, 2, 19, 3, 31}, {.max_rows = 3});
  CHECK(read_text(text, {.skip_lines = 4}).X.rows() == 4);

  const std::string wider = "a,b,y\n" + repeat_text("1,2,3\n", 500);
  for (const int row_count : {1, 2, 15, 16, 17, 199, 450}) {
    for (const char* row : {"1,2\n", "u,2\n", "NA,2\n"}) {
      check_rejected("a,y\n" + repeat_text(row, row_count) + wider,
                     {detail::format_message("line ", row_count + 2, ",")});
    }
    check_rejected(repeat_text("1,2\n", row_count) + "\n" + wider,
                   {detail::format_message("line ", row_count + 2, ",")});
    check_rejected(repeat_text("1,,\n", row_count) + wider,
                   {detail::format_message("line ", row_count + 1, ",")});
  }
}

TEST_CASE("read_csv skips metadata only if it cannot be data") {
  const std::string table = "a,b,y\n1,2,3\n";
  check_values("Source:,Lab\nRows:,1\n" + table, {1, 2, 3});
  check_values("# rate,50\n# gain,2\n" + table, {1, 2, 3});
  check_values("Measured in 2024\nBy lab 7\n" + table, {1, 2, 3});
  check_rejected("rate,50\ngain,2\n" + table, {"line 3", "`skip_lines`"});
  CHECK(read_text("u,,\nv,1,2\nu,3,4\nv,5,6\n").dropped_rows == 1);
  check_values("#a,1\nb,2\n#a,3\n", {0, 1, 1, 2, 0, 3});
  check_values("#a,1\n#b,2\n#a,3\n", {0, 1, 1, 2, 0, 3});

  const CsvOptions coded{.coding = read_text("u,1\nv,2\nu,3\n").coding};
  check_values("v\nu\n", {1, 0}, coded);
}

TEST_CASE("read_csv reads the row names of R's write.table") {
  const std::string text = load_input("row_names.txt");
  for (const CsvOptions& options : {CsvOptions{}, CsvOptions{.header = true}}) {
    const Dataset data = read_text(text, options);
    CHECK(data.feature_names == Strings{"a", "b"});
    CHECK(data.target_name == "y");
    REQUIRE(data.X.rows() == 8);
    CHECK(data.X.row(0) == Eigen::RowVector2d(7, 8.1));
    CHECK(data.y(7) == 1.8);
  }
  CHECK(read_text(text, {.target = 0}).target_name == "a");
  check_values("1 2\n", {1, 2}, {.coding = read_text(text).coding});
  check_values("\"x\",\"y\"\n\"Fiat 128\",1,2\n\"Valiant\",3,4\n", {1, 2, 3, 4});
  // Without quotes, the header may just lack a name, or the commas may be decimal marks.
  check_rejected("x,y\n1,2,5\n2,3,5\n", {"line 1", "3 columns"});
  check_rejected("x,y\n1,2,5\n2,3,5\n", {"line 2", "\"x,y\""}, {.header = true});
  check_rejected("\"x\",\"y\"\n\"u\",1,2\n\"u\",3,4\n", {"line 1", "3 columns"});
}

TEST_CASE("read_csv treats a column of stray separators as a margin") {
  const std::string text = load_input("stray_separators.csv");
  for (const CsvOptions& options : {CsvOptions{}, CsvOptions{.target = "y"}}) {
    const Dataset data = read_text(text, options);
    CHECK(data.feature_names == Strings{"x", "z"});
    REQUIRE(data.X.rows() == 9);
    CHECK(data.X.row(1) == Eigen::RowVector2d(2.5, 3));
    CHECK(data.y(8) == 18.2);
  }
}

TEST_CASE("read_csv rejects rows of totals, but not a level called Total") {
  const std::string twice = load_input("total_twice.csv");
  check_rejected(twice, {"line 4", "totals"}, {.ignore = {"shop"}});
  check_rejected(twice, {"line 4", "totals"});
  check_rejected("c,y\nTotal,3\na,1\nb,2\n", {"line 2", "totals"}, {.ignore = {"c"}});
  check_rejected("c,y\na,1\nb,2\nTotal,3\n", {"line 4", "totals"}, {.categories = {"c"}});

  const std::string brands = "c,y\nTotal,1\nShell,2\nTotal,3\nShell,4\n";
  check_values(brands, {1, 1, 0, 2, 1, 3, 0, 4});
  check_values(brands, {1, 2, 3, 4}, {.ignore = {"c"}, .categories = {"c"}});
  CHECK(read_text(brands + "Total,5\n", {.categories = {"c"}}).X.rows() == 5);
}

TEST_CASE("read_csv reads U+2212 as a minus sign") {
  CHECK(read_text(load_input("unicode_minus.csv")).X(7, 2) == -1);
}

TEST_CASE("max_rows stops before a second table, and counts dropped rows") {
  const std::string text = load_input("second_table.csv");
  CsvOptions options{.target = "Mkt-RF", .features = {"SMB", "HML"}};
  CHECK_THAT(check_rejected(text, {"line 12", "`max_rows` to 6"}, options),
             !contains_text("skip_lines"));
  options.max_rows = 6;
  check_values(text,
               {-0.5, 0.2, 1.1, 0.4, -1.1, -2.3, 1.3, 0.6, 0.7, -0.2, 1.9, 3.1, 0.9, -0.3, -0.4,
                0.1, 0.5, 1.6},
               options);
  check_values("a,y\n1,2\n\nNA,3\n4,5\n6,7\n", {1, 2, 4, 5}, {.max_rows = 3});
  check_values("a,y\n1,2\n\xE9 \"\n", {1, 2}, {.max_rows = 1});
  check_values("a,y\n1,2\n", {1, 2}, {.max_rows = 5});
  check_rejected("a;y\n1,234;2\n0,5;1\n", {"ambiguous"}, {.max_rows = 1});
  check_rejected("a,y\n1,2\n", {"max_rows is 0"}, {.max_rows = 0});
  CHECK(read_text(repeat_text("1,2\n", 100'000), {.max_rows = 70'001}).X.rows() == 70'001);
}

TEST_CASE("read_csv drops incomplete rows, and counts them by column") {
  const std::string text =
      "a,b,y\n1,2,3\n,2,3\n1,NA,3\n1,2,NaN\n?,null,3\n1,n/a,3\n" + repeat_text("4,5,6\n", 4);
  const Dataset data = read_text(text);
  CHECK(data.lines == std::vector<Index>{2, 8, 9, 10, 11});
  CHECK(data.dropped_rows == 5);
  CHECK(data.dropped_rows_by_column == Counts{{"a", 2}, {"b", 3}, {"y", 1}});
  CHECK(read_text(text, {.ignore = {"b"}}).dropped_rows_by_column == Counts{{"a", 2}, {"y", 1}});
  CHECK(read_text("c,y\na,1\nb,2\nc,NA\na,3\n").feature_names == Strings{"c=b"});
}

TEST_CASE("The missing option decides whether incomplete rows are an error") {
  const std::string text = "a,b,c,y\n1,2,3,4\n5,,7,8\n,,7,8\n";
  const std::string message = check_rejected(
      text, {"2 of 3 rows", R"(column "b" is missing in 2, column "a" is missing in 1)", "drop"});
  CHECK_THAT(message, !contains_text("\"c\""));
  check_values(text, {1, 2, 3, 4}, {.missing = Missing::drop});
  check_rejected(text, {"line 3", "\"b\"", "missing"}, {.missing = Missing::refuse});
  check_values(text, {3, 4, 7, 8, 7, 8}, {.features = {"c"}, .missing = Missing::refuse});
  check_rejected("a,b,y\n1,,3\n4,,6\n", {"no complete row", "\"b\""}, {.missing = Missing::drop});
}

TEST_CASE("missing_values replaces the default markers") {
  const Dataset regions = read_text(load_input("na_level.csv"), {.missing_values = {""}});
  CHECK(regions.feature_names == Strings{"region=EU", "region=NA", "x"});
  CHECK(regions.X.colwise().sum() == Eigen::RowVector3d(3, 3, 45));
  check_values(load_input("dot_missing.csv"), {1.5, 3.1, 1.7, 3.3, 1.9, 3.9, 1.2, 2.5, 2.2, 4.3},
               {.ignore = {"DATE"}, .missing_values = {"."}});
  check_values(".,1\n2,3\n4,5\n", {2, 3, 4, 5}, {.missing_values = {"."}});
  check_values("a,y\n1,2\n,3\nNONE,4\n5,6\n", {1, 2, 5, 6}, {.missing_values = {"none"}});
  check_rejected("a,y\n1,2\nNA,3\n", {"line 3", "`missing_values`"}, {.missing_values = {"."}});
}

TEST_CASE("A numeric marker in missing_values matches by value") {
  const CsvOptions options{.missing_values = {"-200"}};
  check_values(load_input("numeric_missing.csv"), {1, 4, 7, 2, 3, 8, 3, 6, 9, 5, 2, 11, 6, 5, 12},
               options);
  for (const std::string cell : {"-200.0", "-2e2", "\"-200\"", "−200"}) {
    check_values("a,y\n0.5,2\n" + cell + ",3\n4,5\n", {0.5, 2, 4, 5}, options);
    check_values("c,y\nu,2\n" + cell + ",3\nv,5\n", {0, 2, 1, 5}, options);
  }
  for (const char* marker : {"9.999", "9,999"}) {
    check_values("a;y\n0,5;2\n9,999;3\n9,9990;3\n4;5\n", {0.5, 2, 4, 5},
                 {.missing_values = {marker}});
  }
  check_values("a,y\n9.999,2\n\"9,999\",3\n", {9.999, 2}, {.missing_values = {"9,999"}});
  const std::string rows = repeat_text("1.5,2\n", 40'000);
  CHECK(read_text(rows + "1.5,-200.0\n" + rows, options).dropped_rows == 1);
}

TEST_CASE("A coding carries the missing_values of its file") {
  const CsvCoding coding =
      read_text("c,x,y\nNA,1,2\nEU,3,4\n", {.missing_values = {"-200"}}).coding;
  const std::string text = "c,x\nNA,5\nEU,-200\nEU,6\n";
  check_values(text, {1, 5, 0, 6}, {.coding = coding});
  check_values(text, {0, 6},
               {.coding = coding, .missing_values = {"NA"}, .missing = Missing::drop});
}

TEST_CASE("With a coding, a missing target is NaN and never drops its row") {
  CsvOptions options{.coding = read_text(load_input("partial_target_train.csv")).coding};
  options.missing = GENERATE(std::optional<Missing>(), std::optional(Missing::refuse));
  check_values(load_input("partial_target_new.csv"), {1, 0, NAN, 2, 1, 4, 3, 0, NAN}, options);
  check_values("a,g,y\n1,u,\n2,v,NA\n", {1, 0, 2, 1}, options);
  check_rejected("a,g,y\n1,u,\n2,v,x\n", {"line 3", "not a number"}, options);

  const Dataset late = read_text("a,g,y\n" + repeat_text("1,u,\n", 1000) + "2,v,7\n", options);
  REQUIRE(late.y.size() == 1001);
  CHECK(late.y.head(1000).array().isNaN().all());
  CHECK(late.y(1000) == 7);
}

}  // namespace regress::test::csv_rows_test
