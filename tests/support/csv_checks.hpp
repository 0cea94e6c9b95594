#pragma once

// Checks on CSV text. Each one tests both `read_csv` and `CsvReader`.

#include <algorithm>
#include <string>
#include <vector>

#include "regress/io/csv.hpp"
#include "support/catch.hpp"
#include "support/temporary_file.hpp"

namespace regress::test::csv_checks {

using Strings = std::vector<std::string>;

inline std::string repeat_text(const std::string& line, int count) {
  std::string text;
  while (count-- > 0) text += line;
  return text;
}

/// [X y] in row-major order.
inline std::vector<double> flatten_rows(const Dataset& data) {
  std::vector<double> values;
  for (Index i = 0; i < data.X.rows(); ++i) {
    for (Index j = 0; j < data.X.cols(); ++j) values.push_back(data.X(i, j));
    if (data.y.size() > 0) values.push_back(data.y(i));
  }
  return values;
}

/// NaN equals NaN.
inline bool are_identical(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(
      a, b, [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

/// Returns the result of `read_csv`, and checks that the chunks of `CsvReader` add up to it.
inline Dataset read_text(const std::string& text, const CsvOptions& options = {}) {
  const TemporaryFile file(text);
  Dataset data = read_csv(file.path(), options);
  CsvReader reader(file.path(), options);
  std::vector<double> values;
  std::vector<Index> lines;
  for (Index chunk_size = 1; const auto chunk = reader.next(chunk_size); chunk_size *= 3) {
    values.append_range(flatten_rows(*chunk));
    lines.append_range(chunk->lines);
  }
  CHECK(are_identical(values, flatten_rows(data)));
  CHECK((lines == data.lines));
  CHECK(reader.feature_names() == data.feature_names);
  CHECK(reader.dropped_rows() == data.dropped_rows);
  CHECK(reader.get_dropped_rows_by_column() == data.dropped_rows_by_column);
  CHECK((reader.coding() == data.coding));
  CHECK(reader.get_title_lines() == data.title_lines);
  return data;
}

inline void check_values(const std::string& text, const std::vector<double>& expected,
                         const CsvOptions& options = {}) {
  CAPTURE(text, expected);
  const std::vector<double> actual = flatten_rows(read_text(text, options));
  CAPTURE(actual);
  CHECK(are_identical(actual, expected));
}

/// Both readers must throw the same `InvalidInput`, with each of `expected_parts`. Returns its
/// message.
inline std::string check_rejected(const std::string& text, const Strings& expected_parts,
                                  const CsvOptions& options = {}) {
  CAPTURE(text.substr(0, 200));
  const TemporaryFile file(text);
  const auto get_error_message = [](const auto& read) -> std::string {
    try {
      read();
    } catch (const InvalidInput& error) {
      return error.what();
    }
    return "";
  };
  std::string message = get_error_message([&] { read_csv(file.path(), options); });
  for (const std::string& part : expected_parts) CHECK_THAT(message, contains_text(part));
  CHECK(message == get_error_message([&] {
          CsvReader reader(file.path(), options);
          while (reader.next(100)) continue;
        }));
  return message;
}

}  // namespace regress::test::csv_checks
