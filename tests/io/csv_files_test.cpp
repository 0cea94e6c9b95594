// Whole files: seeded tables in every dialect, and published ones.

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "regress/io/csv.hpp"
#include "regress/ols.hpp"
#include "support/catch.hpp"
#include "support/problems.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::csv_files_test {

struct GeneratedTable {
  std::string text;
  MatrixXd table;  ///< The complete rows: a number, two dummies, a number and y.
  std::vector<Index> lines;
};

/// A table in a dialect drawn from the seed. One row in `special_case_period` has each special
/// case.
GeneratedTable generate_table(std::uint64_t seed, Index rows, Index special_case_period) {
  Random random(seed);
  const auto choose_one = [&](const std::vector<std::string>& choices) {
    return choices[random.next_index(std::ssize(choices))];
  };
  const auto is_special_case = [&] { return random.next_index(special_case_period) == 0; };
  const std::string separator = choose_one({",", ";", "\t", " ", ", "});
  const std::string decimal = separator[0] == ',' ? "." : choose_one({".", ","});
  const std::string line_end = choose_one({"\n", "\r\n", "\r"});
  const auto format_cell = [&](double value) {
    std::string digits = detail::format_message(value);
    std::replace(digits.begin(), digits.end(), '.', decimal[0]);
    return is_special_case() ? '"' + digits + '"' : digits;
  };
  const auto join_cells = [&](const std::vector<std::string>& cells) {
    std::string line;
    for (const std::string& text : cells) line.append(line.empty() ? "" : separator).append(text);
    return line + line_end;
  };

  GeneratedTable generated{
      choose_one({"", "\xEF\xBB\xBF"}) + join_cells({"a", "kind", "note", "b", "y"}),
      MatrixXd(rows, 5),
      {}};
  const std::vector<std::string> levels{"ash", "\"elm tree\"", "yew"};
  for (Index line = 2, row = 0; row < rows; ++line) {
    if (is_special_case()) {
      generated.text += is_special_case() ? line_end : join_cells({"1", "oak", "-", "NA", "2"});
      continue;
    }
    const Index level = row < 2 ? row : row + 1 == rows ? 2 : random.next_index(2);
    const double a = draw_normal(random) * std::pow(10, random.next_index(40) - 20);
    const auto b = static_cast<double>(random.next_index(1000));
    const double y = draw_normal(random);
    generated.table.row(row++) << a, level == 1 ? 1 : 0, level == 2 ? 1 : 0, b, y;
    generated.lines.push_back(line);
    // A note may contain what looks like a whole row, on a line of its own.
    const bool long_note = is_special_case();
    const std::string note =
        long_note ? "\"é" + line_end + join_cells({"1", "ash", "-", "2", "3"}) + '"' : "-";
    line += long_note ? 2 : 0;
    generated.text +=
        join_cells({format_cell(a), levels[level], note, format_cell(b), format_cell(y)});
  }
  return generated;
}

bool has_values(const Dataset& data, const MatrixXd& table) {
  return compute_relative_error(data.X, table.leftCols(4)) == 0 &&
         compute_relative_error(data.y, table.col(4)) == 0;
}

const CsvOptions without_note{.ignore = {"note"}};

TEST_CASE("A generated table is read back exactly, in every dialect") {
  for (std::uint64_t seed = 0; seed < 106; ++seed) {
    CAPTURE(seed);
    // The last few are long enough to be read in several buffers, by several threads.
    const GeneratedTable generated =
        seed < 100 ? generate_table(seed, 30, 12) : generate_table(seed, 25'000, 5'000);
    const Dataset data = read_csv(TemporaryFile(generated.text).path(), without_note);
    REQUIRE(has_values(data, generated.table));
    REQUIRE(data.lines == generated.lines);
  }
}

TEST_CASE("An error deep in a long file is reported on its own line") {
  std::string text = "a,y\r\n";
  for (int row = 0; row < 200'000; ++row) text += "1.5,2\r\n";
  for (const std::string invalid_row : {"1.5,x\r\n", "1.5\r\n", "1.5,2,3\r\n", "\xE9,2\r\n"}) {
    CHECK_THROWS_WITH(read_csv(TemporaryFile(text + invalid_row + "1,2").path()),
                      contains_text("line 200002"));
  }
}

TEST_CASE("A CR LF counts once at any buffer boundary") {
  std::string rows;
  for (int row = 0; row < 120'000; ++row) rows += "1,2\r\n";
  for (std::string header = "a,y\r\n"; header.size() < 10; header.insert(0, "a")) {
    CHECK(read_csv(TemporaryFile(header + rows).path()).lines.back() == 120'001);
  }
}

TEST_CASE("A line longer than the buffer is read whole") {
  constexpr Index width = 100'000;
  std::string line;
  for (Index j = 0; j < width; ++j)
    line += detail::format_message(j + 1, j + 1 < width ? "," : "\n");
  const Dataset data =
      read_csv(TemporaryFile(line + line).path(), {.separator = ',', .decimal = '.'});
  REQUIRE(data.X.rows() == 2);
  CHECK(compute_relative_error(data.X.row(1).transpose(),
                               VectorXd::LinSpaced(width - 1, 1, width - 1)) == 0);
}

TEST_CASE("Chunks contain the rows of the whole file, with levels that first appear late") {
  const GeneratedTable generated = generate_table(7, 25'000, 5'000);
  const TemporaryFile file(generated.text);
  const Dataset whole = read_csv(file.path(), without_note);
  for (const CsvOptions& options : {without_note, CsvOptions{.coding = whole.coding}}) {
    CsvReader reader(file.path(), options);
    CHECK(reader.feature_names() == whole.feature_names);
    Index row = 0;
    for (const Index rows : {1, 2, 15'000, 9'997}) {
      const Dataset chunk = reader.next(rows + (rows == 9'997 ? 5 : 0)).value();
      CHECK(has_values(chunk, generated.table.middleRows(row, rows)));
      row += rows;
    }
    CHECK(!reader.next());
    CHECK(reader.dropped_rows() == whole.dropped_rows);
  }
}

TEST_CASE("A chunk has the requested number of rows, though threads read ahead") {
  std::string text;
  for (int row = 0; row < 100'000; ++row) text += "1,2\n";
  const TemporaryFile file(text);
  CsvReader reader(file.path());
  CHECK(reader.next(60'000).value().X.rows() == 60'000);
  CHECK(reader.next().value().lines.front() == 60'001);
}

TEST_CASE("A reader continues after a move, and the moved-from one throws") {
  const TemporaryFile file("1,2\n3,4\n5,6\n");
  CsvReader reader(file.path());
  reader.next(1);
  CsvReader moved = std::move(reader);
  CHECK(moved.next().value().y == Eigen::Vector2d(4, 6));
  // NOLINTNEXTLINE(*-use-after-move)
  CHECK_THROWS_WITH(reader.next(), contains_text("moved from"));
}

TEST_CASE("A fit from chunks is the fit from the whole file") {
  CsvReader reader(REGRESS_SOURCE_DIR "/data/boston.csv");
  Moments<double> moments(reader.features());
  while (const auto chunk = reader.next(100)) moments.add(chunk->X, chunk->y);
  const Problem boston = load_dataset("boston");
  CHECK(compute_relative_error(Ols<>().fit(moments).coefficients(),
                               Ols<>().fit(boston.X, boston.y).coefficients()) < 1e-10);
}

#if defined(REGRESS_REFERENCE_DIR)
TEST_CASE("Published tables are read as pandas reads them") {
  struct PublishedTable {
    std::string file;
    CsvOptions options;
    Index row_count, feature_count, dropped_count;
    double sum_of_features, sum_of_target;  // From tests/data/csv/published.py.
  };
  for (const PublishedTable& table : std::vector<PublishedTable>{
           {"abalone.data", {}, 4177, 9, 0, 14059.865, 41493},
           {"auto-mpg.data", {.target = 0, .ignore = {-1}}, 392, 7, 6, 1323013.7, 9190.8},
           {"winequality-red.csv", {}, 1599, 11, 0, 143072.78194, 9012},
           {"california_housing.csv",
            {.target = "median_house_value"},
            20433,
            12,
            207,
            103143329.175,
            4226860554},
           {"prostate.csv", {}, 97, 9, 0, 9778.294400107, 240.4035272},
       }) {
    CAPTURE(table.file);
    const Dataset data = read_csv(REGRESS_REFERENCE_DIR "/files/" + table.file, table.options);
    CHECK(data.X.rows() == table.row_count);
    CHECK(data.X.cols() == table.feature_count);
    CHECK(data.dropped_rows == table.dropped_count);
    CHECK_THAT(data.X.sum(), WithinRel(table.sum_of_features, 1e-12));
    CHECK_THAT(data.y.sum(), WithinRel(table.sum_of_target, 1e-12));
  }
  CHECK_THROWS_WITH(read_csv(REGRESS_REFERENCE_DIR "/files/auto-mpg.data", {.target = 0}),
                    contains_text("identifier"));
}

TEST_CASE("The cells of csv-spectrum are split as published") {
  namespace csv = detail::csv;
  const std::filesystem::path directory = REGRESS_REFERENCE_DIR "/csv-spectrum";
  int file_count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory / "csvs")) {
    CAPTURE(entry.path().string());
    const csv::InputBuffer input(entry.path());
    std::string_view text = input.get_text();
    csv::Record header;
    REQUIRE(csv::pop_record(text, ',', header));
    nlohmann::json rows;
    for (csv::Record record; csv::pop_record(text, ',', record);) {
      nlohmann::json& row = rows.emplace_back();
      for (Index j = 0; j < record.size(); ++j) {
        row[csv::unescape_cell(header.cells.at(j))] = csv::unescape_cell(record.cells[j]);
      }
    }
    std::ifstream expected(directory / "json" / entry.path().filename().replace_extension("json"));
    CHECK(rows.dump() == nlohmann::json::parse(expected).dump());
    ++file_count;
  }
  CHECK(file_count > 10);
}
#endif

}  // namespace regress::test::csv_files_test
