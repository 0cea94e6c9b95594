#include "regress/io/csv.hpp"

#include "support/csv_checks.hpp"
#include "support/problems.hpp"

namespace regress::test::csv_test {

using namespace csv_checks;

TEST_CASE("read_csv gives the same table in every dialect") {
  for (const char* text : {
           "a,b,y\n1.5,-2,3\n4,5.25,6\n",
           "a,b,y\r\n1.5,-2,3\r\n4,5.25,6",
           "a,b,y\r1.5,-2,3\r4,5.25,6\r",
           "\xEF\xBB\xBF\"a\",\"b\",\"y\"\n\"1.5\",\"-2\",\"3\"\n\"4\",\"5.25\",\"6\"\n",
           "a;b;y\n1,5;-2;3\n4;5,25;6\n",
           "a,b,y\n\"1,5\",-2,3\n4,\"5,25\",6\n",
           "a\tb\ty\n1.5\t-2\t3\n4\t5.25\t6\n",
           "a|b|y\n1.5|-2|3\n4|5.25|6\n",
           "  a    b\ty\n  1.5 -2\t3 \n  4  5.25\t6\n",
           "a b y\n1,5 -2 3\n4 5,25 6\n",
           "a , b , y \n 1.5, -2,\t3\n+4 , \"5.25\" , 0.6E1\n",
           "\n\na,b,y\n\n1.5,-2,3\n  \n,,\n4,5.25,6\n\n,,\n",
           "Prices, 2024\n\na,b,y\n1.5,-2,3\n4,5.25,6\n",
           "Prices;;\n;;\na;b;y\n1.5;-2;3\n4;5.25;6\n",
           "sep=;\na;b;y\n1,5;-2;3\n4;5,25;6\n",
           "# one\n# two\n# three\n# four\na,b,y\n1.5,-2,3\n4,5.25,6\n",
           ",a,b,y,\n,1.5,-2,3,\n,4,5.25,6,\n",
           "a,b,y\n1.5,−2,3\n4,525e−2,6\n",
           "a,b,y\n1.5,-2,3,\n4,5.25,6,\n",
       }) {
    check_values(text, {1.5, -2, 3, 4, 5.25, 6});
    CHECK(read_text(text).feature_names == Strings{"a", "b"});
    CHECK(read_text(text).target_name == "y");
  }
}

TEST_CASE("read_csv keeps the first row of a file with no header") {
  check_values("1,2\n3,4\n", {1, 2, 3, 4});
  check_values("M,2\nF,4\nM,5\n", {1, 2, 0, 4, 1, 5});
  check_values("# a comment\n1 2\n3 4\n", {1, 2, 3, 4});
  CHECK(read_text("Title,,\n1,2,3\n4,5,6\n").dropped_rows == 0);
  CHECK(read_text("1,2,3\n4,5,6\n").feature_names == Strings{"x0", "x1"});
}

TEST_CASE("read_csv rejects a first row that could be names or data") {
  check_rejected("y,2019,2020\n1,2,3\n4,5,6\n", {"line 1", "`header`"});
  check_rejected("0,1,2\n1.5,2,3\n4,5,6\n", {"line 1", "`header`"});
  check_rejected(",0,1,2\n0,1.5,2,3\n1,4,5,6\n", {"line 1", "`header`"});
  check_rejected("town,2019,2020\nUlm,1,2\nBonn,3,4\n", {"line 1", "`header`"}, {.ignore = {0}});
  check_values("2019,2021\n0,1\n", {2019, 2021, 0, 1});
  check_values("y,2019,2020\n1,2,3\n", {1, 2, 3}, {.header = true});
  check_values("0,1,2\n4,5,6\n", {0, 1, 2, 4, 5, 6}, {.header = false});
  check_values("Rows,2\r\na,y\r\n1,2\r\n3,4\r\n", {1, 2, 3, 4}, {.skip_lines = 1});
}

TEST_CASE("read_csv keeps spaces and separators that belong to a cell") {
  const Dataset tabs = read_text("the road\ty\nRoute 66\t1\nRoute 1\t2\nRoute 66\t3\n");
  CHECK(tabs.feature_names == Strings{"the road=Route 66"});
  const Dataset quotes =
      read_text("c,y\n\"a\",1\n\"b,\n\"\"c\"\"\",2\n5\" x,3\na,4\n", {.categories = {0}});
  CHECK(quotes.coding.features[0].levels == Strings{"5\" x", "a", "b,\n\"c\""});
  CHECK(quotes.lines == std::vector<Index>{2, 3, 5, 6});
  check_values("c y\nu 1,5\nv 2,5\n", {0, 1.5, 1, 2.5});
  check_values("# rows\n1, 2, 3\n", {1, 2, 3});
  check_values("a;b;c;y\nu;v;w;1,5\nu;v;w;2,5\n", {1.5, 2.5});
}

TEST_CASE("read_csv chooses columns by position, or by name in any letter case") {
  const std::string text = "Age,ЦЕНА,Größe,y\n1,2,3,4\n";
  check_values(text, {2, 3, 4, 1}, {.target = "AGE"});
  check_values(text, {1, 2, 4, 3}, {.target = -2});
  check_values(text, {3, 1, 2}, {.target = "цена", .features = {"GRÖßE", 0}});
  check_values(text, {2, 4}, {.ignore = {"age", 2}});
  check_values("x,X\n1,2\n", {2, 1}, {.target = "x"});
  check_rejected(text, {"no column \"size\"", "\"Age\""}, {.target = "size"});
  check_rejected(text, {"`target` is 4"}, {.target = 4});
  check_rejected(text, {"is the target"}, {.features = {"y"}});
  check_rejected("a,a,y\n1,2,3\n", {"several columns"}, {.target = "a"});
}

TEST_CASE("read_csv encodes a second file like the first") {
  const Dataset first =
      read_text("size,y,town\n1,10,Ulm\n2,20,Bonn\n3,30,Köln\n4,40,Ulm\n", {.target = "y"});
  CHECK(first.feature_names == Strings{"size", "town=Köln", "town=Ulm"});
  CHECK(flatten_rows(first) ==
        std::vector<double>{1, 0, 1, 10, 2, 0, 0, 20, 3, 1, 0, 30, 4, 0, 1, 40});

  const CsvOptions coded{.coding = first.coding};
  check_values("TOWN;note;Size\nUlm;x;5\n", {5, 0, 1}, coded);
  check_values("size,y,town\n5,,Köln\n6,,Bonn\n", {5, 1, 0, 6, 0, 0}, coded);
  check_values("5,50,Ulm\n", {5, 0, 1, 50}, coded);
  check_values("5,Ulm\n", {5, 0, 1}, {.coding = read_text("6,Bonn\n", coded).coding});
  check_rejected("size,town\n5,Ulm\n6,Kiel\n", {"line 3", "\"town\"", "\"Kiel\" is not a level"},
                 coded);
  check_rejected("size\n5\n", {"no column \"town\""}, coded);
  check_rejected("1,2,3,4\n", {"4 columns"}, coded);
}

TEST_CASE("read_csv names the line and column of text among numbers or a ragged row") {
  check_rejected("a,y\n1,2\nfive,3\n4,5\n", {"line 3", "\"a\"", "\"five\" is not a number"});
  check_rejected("a,y\nfive,3\n1,2\n4,5\n", {"line 2", "\"a\"", "\"five\" is not a number"});
  check_rejected("a,y\r\n1,2\r\n\r\n3,4x\r\n", {"line 4", "\"y\"", "\"4x\""});
  check_rejected("a,y\n1,2\n1,inf\n", {"line 3", "range"});
  check_rejected("a,y\n1,2\n1e999,2\n", {"line 3", "range"});
  check_rejected("a,y\n1,u\n2,v\n3,w\n", {"line 4", "`target`"});
  check_rejected("a,b,y\n1,2,3\n4,5\n6,7,8\n", {"line 3, column 3", "3 columns"});
  check_rejected("a,b,y\n1,2,3\n4,5,6,7\n6,7,8\n", {"line 3, column 4", "3 columns"});
  check_rejected(repeat_text(",1,2\n", 500) + "3,4,5\n", {"line 501, column 1"});
  check_rejected("1,2\n3,4,5\n6,7,8\n", {"line 2", "2 columns"});
  check_rejected("y\n1,5\n2,5\n3,5\n", {"line 1", "2 columns"});
  check_rejected("y a\n1 u\n2 v\n3 \n", {"line 4"}, {.target = 0, .ignore = {1}});
  check_rejected("a,y\n1,2\n\"3,4\n5,6\n", {"line 3", "quote"});
  check_rejected("c,y\na,1\nb,2\na,3\nTotal,6\n", {"line 5", "totals"}, {.ignore = {"c"}});
}

TEST_CASE(
    "read_csv rejects dates, quantities and identifiers as features unless they are selected") {
  const auto make_table = [](const std::string& a, const std::string& b, const char* name = "c") {
    return std::string(name) + ";y\n" + a + ";1\n" + b + ";2\n" + a + ";3\n";
  };
  for (const auto& [a, b] : {std::pair("2024-01-31", "2024-02-01"),
                             {"1/2/24", "2/2/24"},
                             {"31.01.2024", "01.02.2024"},
                             {"Jan 2024", "March 2024"},
                             {"2024Q1", "2024Q2"},
                             {"12:30", "9:00"}}) {
    check_rejected(make_table(a, b), {"line 2", "\"c\"", "date", "`ignore`"});
    check_values(make_table(a, b), {1, 2, 3}, {.ignore = {"c"}});
  }
  for (const auto& [a, b] :
       {std::pair("12 kg", "13 kg"), {"$5", "$6"}, {"5%", "6%"}, {"USD 1.5", "USD 2.5"}}) {
    check_rejected(make_table(a, b), {"line 2", "units"});
  }
  for (const auto& [a, b] :
       {std::pair("18-24", "25-34"), {"1st", "2nd"}, {"Q1", "Q2"}, {"Jun", "Mar"}}) {
    check_values(make_table(a, b), {0, 1, 1, 2, 0, 3});
  }
  for (const char* name : {"id", "PassengerId", "user_ID", "", "Date"}) {
    check_rejected(make_table("7", "8", name), {"line 2", "identifier"});
    check_values(make_table("7", "8", name), {7, 1, 8, 2, 7, 3}, {.features = {0}});
  }
  for (const char* name : {"citric acid", "ACID", "Humid"}) {
    check_values(make_table("7", "8", name), {7, 1, 8, 2, 7, 3});
  }
  check_rejected("zip,y\n10115,1\n08123,2\n", {"line 3", "identifier"});
  check_rejected("name,y\nAda,1\nBo,2\nCy,3\n", {"\"name\"", "identifier"});
  check_values("name,y\nAda,1\nBo,2\nCy,3\n", {0, 0, 1, 1, 0, 2, 0, 1, 3},
               {.categories = {"name"}});
  check_values(make_table("7", "8"), {0, 1, 1, 2, 0, 3}, {.categories = {"c"}});
}

TEST_CASE("read_csv rejects levels that differ only in letter case") {
  const std::string text = "area,y\nSüd,1\nNord,2\nSüd,3\nSÜD,4\n";
  check_rejected(text, {"line 5", "area", "SÜD", "Süd", "letter case", "categories"});
  check_values(text, {0, 1, 1, 0, 0, 2, 0, 1, 3, 1, 0, 4}, {.categories = {"area"}});
}

TEST_CASE("read_csv rejects levels that differ only in accents, spaces or punctuation") {
  const auto make_table = [](const std::string& a, const std::string& b) {
    return "c,y\n" + a + ",1\n" + a + ",2\n" + b + ",3\n";
  };
  const std::string reference = "São-Tomé d'Or";
  for (const char* other : {"São-Tomé d'Or.", "“São-Tomé d'Or”", "São-Tomé  d'Or",
                            "São-Tomé\u202Fd'Or", "São-Tomé d'Or\u200B", "São–Tomé d’Or",
                            "Sao-Tome d'Or", "Ｓão-Tomé d'Oｒ", "Sa\u0303o-Tome\u0301 d'Or"}) {
    check_rejected(make_table(reference, other),
                   {"line 4", reference, other, "punctuation", "categories"});
  }
  check_values(make_table("a b", "a\u00A0b\u00A0"), {1, 2, 3});
  check_values(make_table("A+", "A-"), {0, 1, 0, 2, 1, 3});
  check_values(make_table("A", "A'"), {0, 1, 0, 2, 1, 3});
  check_values(make_table("L 1 11", "L 11 1"), {0, 1, 0, 2, 1, 3});
  check_values(make_table("<K", ">K"), {0, 1, 0, 2, 1, 3});
  check_values(make_table("北", "南"), {0, 1, 0, 2, 1, 3});
}

TEST_CASE("read_csv rejects text of many levels as identifiers") {
  const auto make_table = [](int level_count, int row_count) {
    std::string text = "c,y\n";
    for (int row = 0; row < row_count; ++row)
      text += detail::format_message("k", row % level_count, ",1\n");
    return text;
  };
  CHECK(read_text(make_table(30, 60)).X.cols() == 29);
  check_rejected(make_table(30, 59), {"identifier", "30 different values"});
  check_rejected(make_table(1'001, 5'000), {"identifier"});
  CHECK(read_text(make_table(1'001, 1'001), {.categories = {"c"}}).X.cols() == 1'000);
}

TEST_CASE("read_csv reads 1,234 and 1.234 only if the number format is determined") {
  check_rejected("a;y\n1,234;5\n", {"line 2", "\"a\"", "ambiguous", "`decimal`"});
  check_rejected("a;y\n1;5\n1.234;5\n", {"line 3", "ambiguous"});
  check_rejected("a,y\n\"1,234\",0.5\n", {"line 2", "ambiguous"});
  check_rejected("a;y\n1,5;2,5\n1.5;3\n", {"line 3", "ambiguous"});
  check_values("a;y\n0,234;5\n", {0.234, 5});
  check_values("a,y\n1.234,5\n", {1.234, 5});
  check_values("a;y\n1,234;0,5\n", {1.234, 0.5});
  check_values("a;y\n1.234;-1.234,5\n", {1234, -1234.5});
  check_values("a,y\n\"1,234\",\"1,234,567\"\n", {1234, 1234567});
  check_values("a;y\n−1.234,5;1\n", {-1234.5, 1});
  check_values("a;y\n1,234;5\n", {1234, 5}, {.decimal = '.'});
  check_values("a;y\n1,234;5\n", {1.234, 5}, {.decimal = ','});
  check_rejected("a;y\n12,34;5\n", {"line 2"}, {.decimal = '.'});
}

TEST_CASE("read_csv looks ahead when the first rows are ambiguous") {
  const std::string integer_rows = repeat_text("1;2;3;4\n", 300);
  CHECK(read_text("1,234;2;3;4\n" + integer_rows + "0,5;2;3;4\n").X(0, 0) == 1.234);
  CHECK(read_text(integer_rows + integer_rows + "1,234;2;3;4\n1,234,567;2;3;4\n").X(600, 0) ==
        1234);
  CHECK(read_text(repeat_text(";2;3;4\n", 300) + integer_rows).dropped_rows == 300);
  CHECK(read_text(repeat_text("key;value\n", 100) + "a;b;c;y\n" + integer_rows).X.rows() == 300);
  // Spaces also give a numeric cell in every row, but fewer digits.
  const std::string roads = repeat_text("Route 66" + repeat_text(",1", 39) + "\n", 400);
  CHECK(read_text(roads, {.ignore = {0}}).X.cols() == 38);
}

TEST_CASE("read_csv rounds each form of number correctly, and is as strict after the first row") {
  const std::string prefix =
      GENERATE(as<std::string>(), "x;y\n0.5;1\n", "x;y\n0.50000000000000;1\n");
  const char mark = GENERATE('.', ',');
  const auto make_text = [&](const std::string& cell) {
    std::string text = prefix + cell + ";2\n";
    std::replace(text.begin(), text.end(), '.', mark);
    return text;
  };
  const std::vector<std::pair<std::string, double>> forms{
      {"0.3", 0.3},
      {"-.07", -0.07},
      {"12.", 12},
      {"\"-4.35\"", -4.35},
      {"1.1E-3", 1.1e-3},
      {"2e5", 2e5},
      {"9999999.99999999", 9999999.99999999},
      {"0.9007199254740993", 0.9007199254740993},
      {"123456789012345678901", 123456789012345678901.0},
      {"1.5e+000000002", 150}};
  for (const auto& [cell, value] : forms) check_values(make_text(cell), {0.5, 1, value, 2});
  for (const char* cell : {"-", ".", "1.5e", "1.2.3", "1e999", "inf", "\"1\"2", "0123"}) {
    check_rejected(make_text(cell), {"line 3"});
  }
  check_rejected("c,x,y\né,1,2\né,1,2\n\xE9,1,2\n", {"line 4", "UTF-8"}, {.ignore = {"c"}});
}

TEST_CASE("read_csv reports why a file is not a table of UTF-8 text") {
  using namespace std::string_literals;
  check_rejected("c,y\na,1\nK\xF6ln,2\n", {"line 3", "UTF-8"});
  check_rejected(
      "\xFF\xFE"
      "1\0,\0"
      "2\0"s,
      {"line 1", "UTF-8"});
  check_rejected(
      "1\0,\0"
      "2\0"s,
      {"line 1", "UTF-8"});
  check_rejected(" \n\n", {"empty"});
  check_rejected("a,y\n", {"no rows"});
  check_rejected("a,y\n1,2\n", {"separator"}, {.separator = '"'});
  check_rejected("a,y\n1,2\n", {"decimal"}, {.decimal = ';'});
  check_rejected("a,y\n1,2\n", {"skip_lines"}, {.skip_lines = -1});
  CHECK_THROWS_WITH(read_csv(REGRESS_SOURCE_DIR "/absent.csv"), contains_text("cannot read"));
  CHECK_THROWS_WITH(read_csv(REGRESS_SOURCE_DIR), contains_text("cannot read"));
}

TEST_CASE("read_csv rejects a line or a width beyond its limits") {
  check_rejected(std::string(std::size_t{65} << 20U, '1'), {"line 1", "64 MiB"});
  check_rejected("1" + std::string(1'000'000, ',') + "\n", {"1000000 columns"}, {.separator = ','});
}

TEST_CASE("read_csv agrees with a stream reader on the project's data") {
  for (const std::string name : {"boston", "diabetes", "mcycle", "tmall"}) {
    const Dataset data = read_csv(REGRESS_SOURCE_DIR "/data/" + name + ".csv");
    CHECK(compute_relative_error(data.X, load_dataset(name).X) == 0);
    CHECK(compute_relative_error(data.y, load_dataset(name).y) == 0);
  }
}

}  // namespace regress::test::csv_test
