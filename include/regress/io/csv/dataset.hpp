#pragma once

// The options and the result of `read_csv`.

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "regress/kernels/platform.hpp"

namespace regress {

/// A column of a file: its name in any letter case, or its position from 0 (-1 is the last).
/// Columns that the file does not name are called x0, x1, ... by position.
struct CsvColumn {
  CsvColumn(std::string column_name) : name(std::move(column_name)) {}
  CsvColumn(const char* column_name) : name(column_name) {}
  template <std::integral Integer>
  CsvColumn(Integer index) : position(static_cast<Index>(index)) {}

  std::string name;
  std::optional<Index> position;
};

/// The policy for a row that has a missing value in a selected column.
enum class Missing : std::uint8_t {
  drop,    ///< Omit the row, and count it in `Dataset::dropped_rows`.
  refuse,  ///< Throw `InvalidInput`.
  impute,  ///< Keep the row, with the column's mean and an indicator. A target is never imputed.
};

/// The policy for a level that a `CsvCoding` does not have.
enum class UnseenLevels : std::uint8_t {
  refuse,    ///< Throw `InvalidInput`.
  baseline,  ///< Encode it as the baseline level: every dummy is 0.
};

/// How the columns of a file were encoded as X and y, so that another file can be encoded alike.
struct CsvCoding {
  struct Column {
    std::string name;
    Index position = 0;
    /// A category's baseline, then its other levels in sorted order, each of which has a dummy.
    /// Empty for a numeric column.
    std::vector<std::string> levels;
    std::vector<std::string> dropped_levels = {};  ///< Those that occurred in dropped rows only.
    double imputed_value = 0;    ///< With `imputes_missing`, the mean of a numeric column.
    bool has_indicator = false;  ///< X has a column that is 1 where this one is missing.

    bool operator==(const Column&) const = default;
  };

  std::vector<Column> features;
  Column target;
  Index file_columns = 0;
  bool has_header = false;
  std::vector<std::string> missing_values = {};
  bool imputes_missing = false;
  std::optional<UnseenLevels> unseen_levels = {};
  /// The given or detected decimal mark, which resolves ambiguous numbers such as 1.234.
  std::optional<char> decimal = {};
  bool has_digit_groups = false;  ///< The other mark groups thousands.

  bool operator==(const CsvCoding&) const = default;
};

/// The level of a category that has no dummy, or the level of a text target that is 0.
struct BaselineLevel {
  CsvColumn column;
  std::string level;
};

struct CsvOptions {
  std::optional<CsvColumn> target = {};    ///< By default, the last column.
  std::vector<CsvColumn> features = {};    ///< In the order of X. By default, all the others.
  std::vector<CsvColumn> ignore = {};      ///< Columns to exclude from the features.
  std::vector<CsvColumn> categories = {};  ///< Columns that become dummies whatever they contain.
  /// An earlier file's `Dataset::coding`. It overrides the four above, and `baseline_levels`.
  std::optional<CsvCoding> coding = {};

  // Each of these is detected from the file when it is unset.
  std::optional<char> separator = {};  ///< ' ' matches any run of spaces and tabs.
  std::optional<char> decimal = {};  ///< '.' or ','. Once it is set, the other may group thousands.
  std::optional<bool> header = {};

  Index skip_lines = 0;  ///< Lines to skip before the table is detected.

  /// The markers of a missing value, besides an empty cell. Text matches in any letter case, and a
  /// number by value. By default ?, NA, NaN, N/A, #N/A and NULL. Those of `coding` always apply.
  std::vector<std::string> missing_values = {};
  /// By default, values are imputed if those of `coding` were. Otherwise incomplete rows are
  /// dropped, but it is an error if over half of the rows are.
  std::optional<Missing> missing = {};
  /// By default, that of `coding`, or else `refuse`.
  std::optional<UnseenLevels> unseen_levels = {};
  std::optional<Index> max_rows = {};  ///< Stops after this many data rows, dropped ones included.
  std::vector<BaselineLevel> baseline_levels = {};  ///< By default, the first in sorted order.
};

struct Dataset {
  Eigen::MatrixXd X;
  /// With a `coding`, a missing target is NaN, and y is empty if no row has a target.
  Eigen::VectorXd y;
  std::vector<std::string> feature_names;  ///< A dummy is called "column=level".
  std::string target_name;
  Index dropped_rows = 0;    ///< Rows with a missing value in a selected column.
  std::vector<Index> lines;  ///< The line of the file, from 1, on which each row starts.
  CsvCoding coding;
  /// For each column that caused a row to be dropped, in how many rows it was missing.
  std::map<std::string, Index> dropped_rows_by_column = {};
  /// The lines above the table that were skipped as titles, comments or metadata.
  std::vector<Index> title_lines = {};
};

}  // namespace regress
