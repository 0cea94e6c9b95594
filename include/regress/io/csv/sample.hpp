#pragma once

// Samples the first records of a file, and detects the separator from them.

#include "regress/io/csv/cells.hpp"
#include "regress/io/csv/dataset.hpp"
#include "regress/io/csv/records.hpp"

namespace regress::detail::csv {

inline constexpr Index max_lookahead_records = 400;
inline constexpr Index sample_row_count = 16;  ///< Data rows from which the layout is detected.

inline bool is_text(std::string_view cell, const MissingMarkers& markers) {
  return !is_numeric(cell) && !markers.matches_text(cell) && !is_padding(cell);
}

inline bool is_comment(const Record& record) { return record.cells[0].starts_with('#'); }

/// The first records of a file that are not blank.
struct Sample {
  std::vector<Record> records;
  std::optional<Index> first_data_index;

  /// Stops `sample_row_count` rows after the first data row with no empty cell, or at `max_rows`.
  Sample(std::string_view text, char separator, const CsvOptions& options,
         const MissingMarkers& markers) {
    Index end = max_lookahead_records;
    for (Record record; std::ssize(records) < end && pop_record(text, separator, record);) {
      const Index index = std::ssize(records);
      if (!first_data_index && is_data_record(record, markers)) {
        first_data_index = index;
        end = index + std::min(end - index, options.max_rows.value_or(end));
      }
      if (first_data_index && record.count_nonempty() == record.size()) {
        end = std::min(end, index + sample_row_count);
      }
      records.push_back(record);
      if (record.size() > max_column_count) break;
    }
  }

 private:
  /// A record with numbers is data if it has no text, or is as wide as the one before. That
  /// excludes a title such as "Prices, 2024". A key such as "Rows:" marks metadata.
  [[nodiscard]] bool is_data_record(const Record& record, const MissingMarkers& markers) const {
    if (is_comment(record) || record.cells[0].ends_with(':')) return false;
    if (std::ranges::none_of(record.cells, is_numeric)) return false;
    return (!records.empty() && records.back().size() == record.size()) ||
           std::ranges::none_of(record.cells, [&](auto cell) { return is_text(cell, markers); });
  }
};

struct SeparatorScore {
  char separator;
  bool splits = false;
  Index digit_count = 0;  ///< In numeric cells.
  Index text_cell_count = 0;
};

inline SeparatorScore score_separator(std::string_view text, char separator,
                                      const MissingMarkers& markers) {
  SeparatorScore score{separator};
  for (Record record; pop_record(text, separator, record);) {
    score.splits = score.splits || record.size() > 1;
    for (const std::string_view cell : record.cells) {
      if (!is_numeric(cell)) {
        score.text_cell_count += markers.matches_text(cell) ? 0 : 1;
      } else if (record.size() > 1) {
        score.digit_count += std::ranges::count_if(cell, is_digit);
      }
    }
  }
  return score;
}

/// The separator that puts the most digits in numeric cells. Spaces also occur inside cells, as in
/// "Route 66", so they must also leave fewer text cells, or be the only separator above the data.
inline char detect_separator(std::string_view text, const CsvOptions& options,
                             const MissingMarkers& markers) {
  std::string candidates = ",";
  for (const char separator : {'|', ';', '\t', ' '}) {
    if (text.contains(separator)) candidates += separator;
  }
  if (candidates.size() == 1) return ',';

  // All candidates are scored on the same text: the union of the data rows that each finds.
  std::size_t begin = npos;
  std::size_t end = 0;
  for (const char separator : candidates) {
    const Sample sample(text, separator, options, markers);
    if (!sample.first_data_index) continue;
    const std::string_view first = sample.records[*sample.first_data_index].text;
    const std::string_view last = sample.records.back().text;
    begin = std::min<std::size_t>(begin, first.data() - text.data());
    end = std::max<std::size_t>(end, last.data() - text.data() + last.size());
  }
  const std::string_view preamble = text.substr(0, begin == npos ? 0 : begin);
  if (begin != npos) text = text.substr(begin, end - begin);

  SeparatorScore best{','};
  for (const char separator : candidates) {
    if (separator == ' ') continue;
    const SeparatorScore score = score_separator(text, separator, markers);
    if (!best.splits || (score.splits && score.digit_count >= best.digit_count)) best = score;
  }
  const SeparatorScore spaces = score_separator(text, ' ', markers);
  const bool prefers_spaces = spaces.text_cell_count < best.text_cell_count ||
                              best.digit_count == 0 ||
                              (!preamble.empty() && !preamble.contains(best.separator));
  if (spaces.digit_count > best.digit_count && prefers_spaces) return ' ';
  if (best.splits) return best.separator;
  return options.coding && options.coding->features.size() > 1 ? ' ' : ',';
}

}  // namespace regress::detail::csv
