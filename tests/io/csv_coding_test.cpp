// Imputation, baselines, unseen levels, text targets, and errors in several columns.

#include "support/csv_checks.hpp"
#include "support/problems.hpp"

namespace regress::test::csv_coding_test {

using namespace csv_checks;

constexpr const char* incomplete_table =
    "a,b,c,d,y\n"
    ",1,,p,10\n"
    "2,2,u,q,20\n"
    "100,3,w,p,NA\n"
    "6,4,v,q,40\n"
    "?,5,u,p,50\n";

TEST_CASE("Missing::impute gives the mean of the kept rows, an indicator and a missing level") {
  const Dataset data = read_text(incomplete_table, {.missing = Missing::impute});
  CHECK(data.feature_names == Strings{"a", "a=(missing)", "b", "c=v", "c=(missing)", "d=q"});
  const MatrixXd expected{
      {4, 1, 1, 0, 1, 0}, {2, 0, 2, 0, 0, 1}, {6, 0, 4, 1, 0, 1}, {4, 1, 5, 0, 0, 0}};
  CHECK(data.X == expected);
  CHECK(data.y == Eigen::Vector4d(10, 20, 40, 50));
  CHECK(data.dropped_rows_by_column == std::map<std::string, Index>{{"y", 1}});
  check_rejected("a,b,y\n1,,3\n4,NA,6\n", {"column \"b\"", "every value is missing"},
                 {.missing = Missing::impute});
}

TEST_CASE("Imputation covers the rows that threads parse") {
  const std::string rows =
      repeat_text("1,u,5\n,v,5\n4,,5\n,,\n", 10) + repeat_text("1,u,5\n,v,5\n4,,5\n", 20'000);
  const Dataset data = read_text("a,c,y\n" + rows, {.missing = Missing::impute});
  const MatrixXd period{{1, 0, 0, 0}, {2.5, 1, 1, 0}, {4, 0, 0, 1}};
  CHECK((data.X == period.replicate(20'010, 1)));
}

TEST_CASE("A second file is imputed with the values of the first") {
  const CsvCoding coding = read_text(incomplete_table, {.missing = Missing::impute}).coding;
  const std::string text = "a,b,c,d\n9,9,v,q\n,,,p\n,,,\n9,9,v,\n";
  check_values(text, {9, 0, 9, 1, 0, 1, 4, 1, 3, 0, 1, 0}, {.coding = coding});
  CHECK(read_text(text, {.coding = coding}).dropped_rows == 1);
  CHECK(read_text(text, {.coding = coding, .unseen_levels = UnseenLevels::baseline}).X.row(2) ==
        Eigen::RowVectorXd{{9, 0, 9, 1, 0, 0}});
  check_values(text, {9, 0, 9, 1, 0, 1}, {.coding = coding, .missing = Missing::drop});
  check_rejected("a\n1\n", {"`coding` has no imputed values"},
                 {.coding = read_text("a,y\n1,2\n").coding, .missing = Missing::impute});
}

TEST_CASE("baseline_levels chooses the level that has no dummy") {
  const std::string text = "c,x,y\nu,1,1\nv,2,2\nw,3,3\nv,4,4\nz,,5\n";
  const Dataset data = read_text(text, {.baseline_levels = {{"C", "v"}}});
  CHECK(data.feature_names == Strings{"c=u", "c=w", "x"});
  CHECK(data.X == MatrixXd{{1, 0, 1}, {0, 0, 2}, {0, 1, 3}, {0, 0, 4}});
  check_values("c,x\nu,1\nnew,2\n", {1, 0, 1, 0, 0, 2},
               {.coding = data.coding, .unseen_levels = UnseenLevels::baseline});
  check_rejected(text, {"\"c\"", "\"V\"", "not one of its"}, {.baseline_levels = {{"c", "V"}}});
  check_rejected(text, {"\"z\"", "dropped"}, {.baseline_levels = {{"c", "z"}}});
  check_rejected(text, {"\"x\"", "numeric"}, {.baseline_levels = {{"x", "1"}}});
  check_rejected(text, {"not selected"}, {.ignore = {0}, .baseline_levels = {{0, "u"}}});
  check_rejected(text, {"twice"}, {.baseline_levels = {{0, "u"}, {"c", "v"}}});
}

TEST_CASE("A level that was dropped with its rows is not reported as unknown") {
  const std::string training = "c,x,y\nv,,0\nu,1,1\nv,2,2\nw,,3\nu,4,4\n";
  const CsvCoding coding = read_text(training).coding;
  CHECK(coding.features[0].dropped_levels == Strings{"w"});
  CHECK_THAT(check_rejected("c,x\nw,1\n", {"\"w\"", "was dropped", "impute"}, {.coding = coding}),
             !contains_text("not a level"));
  check_rejected("c,x\nz,1\n", {"\"z\" is not a level", "`unseen_levels`"}, {.coding = coding});

  const CsvCoding lenient = read_text(training, {.unseen_levels = UnseenLevels::baseline}).coding;
  check_values("c,x\nw,1\nz,2\nv,3\n", {0, 1, 0, 2, 1, 3}, {.coding = lenient});
  check_rejected("c,x\nz,1\n", {"\"z\""},
                 {.coding = lenient, .unseen_levels = UnseenLevels::refuse});
}

TEST_CASE("A target of two levels is 0 for the baseline and 1 for the other") {
  const std::string text = "x,sick\n1,yes\n2,no\n3,\n4,yes\n";
  check_values(text, {1, 1, 2, 0, 4, 1});
  check_values(text, {1, 0, 2, 1, 4, 0}, {.baseline_levels = {{"sick", "yes"}}});
  check_values("x,y\n1,4\n2,2\n", {1, 1, 2, 0}, {.categories = {"y"}});
  check_values("1,yes\n2,no\n", {1, 1, 2, 0});
  check_values("c,y\nu,yes\nv,no\n", {0, 1, 1, 0});

  const CsvOptions coded{.coding = read_text(text).coding, .unseen_levels = UnseenLevels::baseline};
  CHECK(coded.coding.value().target.levels == Strings{"no", "yes"});
  check_values("x,sick\n5,yes\n6,\n7,yes\n", {5, 1, 6, NAN, 7, 1}, coded);
  check_rejected("x,sick\n5,maybe\n", {"line 2", "\"maybe\""}, coded);

  check_rejected(text + "5,maybe\n", {"line 6", "third level", "`target`"});
  check_rejected("x,y\n1,no\n2,no\n", {"only level", "`target`"});
  check_rejected("x,y\n1,no\n2,No\n", {"letter case"});
  check_rejected("x,y\n1,$5\n2,$6\n", {"units"});
  check_rejected("u,yes\nv,no\nu,yes\n", {"first row may be data", "`header`"});
  check_values("u,yes\nv,no\nu,yes\n", {0, 1, 1, 0, 0, 1}, {.header = false});
}

TEST_CASE("One error lists every bad column") {
  const std::string text =
      "id,name,day,weight,good,y\n"
      "1,Ada,2024-01-01,70,1,1\n"
      "2,Bo,2024-01-02,80,2,2\n"
      "3,Cy,2024-01-01,heavy,3,3\n";
  const std::string message =
      check_rejected(text, {R"(line 2, column "id")", R"(line 2, column "name")",
                            R"(line 2, column "day")", R"(line 4, column "weight")"});
  CHECK(std::ranges::count(message, '\n') == 4);
  check_rejected(text + "4,Di\n", {"\"id\"", "\"weight\""});
  check_rejected("a,b,y\n,1,1\n2,,2\n", {"line 2, column \"a\"", "line 3, column \"b\""},
                 {.missing = Missing::refuse});
  check_rejected("name,rare,y\nAda,,1\nBo,,2\nCy,7,3\n", {"identifier", "2 of 3 rows"});
  check_rejected("b\n1\n", {R"(no column "a", "c")"},
                 {.coding = read_text("a,b,c,y\n1,2,3,4\n").coding});
  check_rejected(repeat_text("1,", 29) + "1\n" + repeat_text("inf,", 29) + "inf\n",
                 {"column \"x19\"", R"(columns "x20", "x21")", "\"x29\""});

  const TemporaryFile file("a,y\n1,2\nx,3\n4,5\n");
  CsvReader reader(file.path());
  CHECK_THROWS_WITH(reader.next(), contains_text("line 3"));
  CHECK_THROWS_WITH(reader.next(), contains_text("line 3"));
}

TEST_CASE("With a coding, a header without rows gives no rows") {
  const CsvOptions coded{.coding = read_text("a,c,y\n1,u,2\n3,v,4\n").coding};
  for (const char* text : {"a,c\n", "c;a;y", "a c\n\n"}) {
    const Dataset data = read_text(text, coded);
    CHECK(data.X.rows() == 0);
    CHECK(data.X.cols() == 2);
  }
  check_rejected("a,y\n", {"no column \"c\""}, coded);
}

TEST_CASE("A coding does not substitute a column for one that differs in letter case") {
  check_rejected("x\n1\n", {"no column \"X\""}, {.coding = read_text("x,X,y\n1,2,3\n").coding});
  check_values("x\n1\n", {1}, {.coding = read_text("x,X\n1,2\n").coding});
}

TEST_CASE("An X that cannot be allocated names its largest category") {
  const CsvCoding coding = read_text("c,d,y\nu,p,1\nv,q,2\nu,r,3\nv,p,4\n").coding;
  CHECK_THROWS_WITH(detail::csv::allocate_features("big.csv", coding, Index{1} << 62U, 3),
                    contains_text("cannot be allocated. Column \"d\" has 3 levels"));
}

TEST_CASE("Lines that are skipped above the table are reported") {
  using Lines = std::vector<Index>;
  CHECK(read_text("u,1\na,b,y\n1,2,3\n").title_lines == Lines{1});
  CHECK(read_text("\nPrices\n\n# note\na,b,y\n1,2,3\n").title_lines == Lines{2, 4});
  CHECK(read_text("# note\n1,2\n3,4\n").title_lines == Lines{1});
  CHECK(read_text("Prices\na,y\n1,2\n", {.skip_lines = 1}).title_lines.empty());
}

}  // namespace regress::test::csv_coding_test
