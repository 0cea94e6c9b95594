#pragma once

// Parses the data rows into blocks of values, applies the policy for missing values, and reports
// every error in the rows.

#include <numeric>

#include "regress/io/csv/column_values.hpp"
#include "regress/io/csv/fast_parser.hpp"

namespace regress::detail::csv {

class RowReader {
 public:
  RowReader(const std::string& path, const CsvOptions& options, ReadMode mode = ReadMode::dataset)
      : options_(resolve_options(options)),
        is_scoring_(mode == ReadMode::scoring),
        markers_(options_.missing_values),
        input_(path),
        layout_(LayoutDetector(input_, options_, markers_, mode).detect_layout()),
        coding_(options_.coding),
        selection_(coding_ ? select_by_coding(layout_, options_, *coding_, path, !is_scoring_)
                           : select_by_options(layout_, options_, path)),
        number_format_(options.decimal, implies_decimal_point(layout_, options_)),
        missing_counts_(selection_.columns.size()) {
    for (const SelectedColumn& column : selection_.columns) {
      layout_.columns[column.cell_index].is_margin = false;
    }
  }

  [[nodiscard]] const ColumnSelection& get_selection() const { return selection_; }
  [[nodiscard]] Index get_dropped_count() const { return dropped_count_; }
  [[nodiscard]] const std::string& get_path() const { return input_.get_path(); }
  [[nodiscard]] const std::vector<Index>& get_title_lines() const { return layout_.title_lines; }
  [[nodiscard]] const std::vector<Index>& get_unscored_lines() const { return unscored_lines_; }
  [[nodiscard]] bool is_seekable() const { return input_.is_seekable(); }

  [[nodiscard]] std::map<std::string, Index> get_dropped_counts_by_column() const {
    std::map<std::string, Index> counts;
    for (std::size_t k = 0; k < missing_counts_.size(); ++k) {
      if (missing_counts_[k] > 0) counts[selection_.columns[k].name] += missing_counts_[k];
    }
    return counts;
  }

  /// The `coding` option, or else the coding of the rows read so far.
  [[nodiscard]] CsvCoding get_coding() const {
    return coding_ ? *coding_
                   : make_coding(selection_, layout_, options_, number_format_, kept_count_);
  }

  /// Appends rows until `blocks` has `row_count`. If the table ends first, validates it as a whole
  /// and returns false.
  bool read_rows(std::vector<RowBlock>& blocks, Index row_count) {
    if (!input_.is_open()) throw_error("this CsvReader has been moved from: use the new one");
    throw_recorded_errors(get_path(), selection_);
    for (const RowBlock& block : blocks) row_count -= std::ssize(block.lines);
    for (const Index start = kept_count_; kept_count_ - start < row_count;) {
      if (is_at_end()) {
        check_table(/*is_complete=*/true);
        return false;
      }
      const Index max_row_count = std::min(get_row_limit(), row_count - (kept_count_ - start));
      if (!try_read_in_parallel(blocks, max_row_count)) read_row(blocks);
    }
    return true;
  }

  /// Reopens the file at the first row, with the coding of the rows read so far.
  void rewind() {
    RowReader reader(input_.get_path(), options_);
    reader.coding_ = get_coding();
    reader.selection_ = std::move(selection_);
    *this = std::move(reader);
  }

 private:
  static constexpr std::size_t block_size =
      32'768;  ///< Values. It fits in cache for transposition.
  /// Threads start after this much text on the fast path, since a declined line wastes their work.
  static constexpr std::size_t min_fast_run_bytes = 32'768;
  /// After an error, this many rows are searched for other bad columns, which bounds the delay.
  static constexpr Index error_search_row_count = 100'000;

  [[nodiscard]] bool is_at_end() { return get_row_limit() == 0 || input_.is_at_end(); }

  /// How many more data rows `max_rows` allows.
  [[nodiscard]] Index get_row_limit() const {
    return options_.max_rows.value_or(std::numeric_limits<Index>::max()) - kept_count_ -
           dropped_count_;
  }

  [[nodiscard]] ParseContext get_context() const {
    return {selection_, markers_, number_format_.get_decimal()};
  }

  bool try_read_in_parallel(std::vector<RowBlock>& blocks, Index max_row_count) {
    if (!fast_parser_ || fast_run_bytes_ < min_fast_run_bytes) return false;
    std::string_view text = input_.get_text();
    if (max_row_count < std::ssize(text) / layout_.width()) {  // A cell takes at least one byte.
      text = text.substr(0, max_row_count * layout_.width());
    }
    text = text.substr(0, text.rfind('\n') + 1);
    fast_run_bytes_ = 0;
    if (text.size() < 4 * min_fast_run_bytes) return false;
    for (auto& [block, byte_count, is_complete] :
         fast_parser_->parse_in_parallel(text, get_context())) {
      const Index row_count = std::ssize(block.lines);
      std::iota(block.lines.begin(), block.lines.end(), input_.get_line());
      input_.skip_lines(byte_count, row_count);
      add_kept_rows(block.values);
      if (row_count > 0) last_kept_line_ = blocks.emplace_back(std::move(block)).lines.back();
      if (!is_complete) return true;
    }
    fast_run_bytes_ = text.size();
    return true;
  }

  /// Consumes one record, and appends it unless it is blank or is dropped.
  void read_row(std::vector<RowBlock>& blocks) {
    if (blocks.empty() || blocks.back().values.size() >= block_size) blocks.emplace_back();
    RowBlock& block = blocks.back();
    line_ = input_.get_line();
    const std::size_t length =
        fast_parser_ ? fast_parser_->parse_line(input_.get_text(), get_context(), block.values) : 0;
    fast_run_bytes_ = length > 0 ? fast_run_bytes_ + length : 0;
    if (length > 0) {
      input_.skip_lines(length, 1);
    } else {
      const bool is_kept = parse_next_record();
      if (std::ranges::any_of(selection_.columns, &SelectedColumn::has_error)) {
        search_and_throw_errors();
      }
      if (!is_kept) return;
      block.values.insert(block.values.end(), row_.begin(), row_.end());
      if (!fast_parser_ && !std::ranges::contains(selection_.columns, SelectedColumn::Type::unknown,
                                                  &SelectedColumn::type)) {
        fast_parser_.emplace(layout_, selection_);
      }
    }
    block.lines.push_back(last_kept_line_ = line_);
    if (length > 0) add_kept_rows(std::span(block.values).last(selection_.columns.size()));
  }

  /// Counts the rows, and accumulates the statistics for imputation.
  void add_kept_rows(std::span<const double> values) {
    const std::size_t width = selection_.columns.size();
    kept_count_ += static_cast<Index>(values.size() / width);
    if (coding_ || options_.missing != Missing::impute) return;
    for (std::size_t begin = 0; begin < values.size(); begin += width) {
      for (std::size_t i = begin; SelectedColumn& column : selection_.columns) {
        const double value = values[i++];
        column.imputed_count += std::isnan(value) ? 1 : 0;
        column.sum += std::isnan(value) ? 0 : value;
      }
    }
  }

  /// The general parser. Consumes a record, fills `row_`, and returns whether the row is kept.
  bool parse_next_record() {
    line_ = input_.get_line();
    input_.peek_record(layout_.separator, record_);
    input_.consume_through(record_);
    const bool is_scored = is_scoring_ && record_.size() >= layout_.width();
    if (record_.count_nonempty() == 0 && !is_scored) return false;
    check_record_width();
    row_.clear();
    for (SelectedColumn& column : selection_.columns) row_.push_back(parse_cell(column));
    const bool is_complete = apply_missing_policy();
    if (is_complete) check_total_labels();
    if (encode_levels(is_complete) && is_complete) {
      add_kept_rows(row_);
      return true;
    }
    ++dropped_count_;
    if (is_scoring_) unscored_lines_.push_back(line_);
    return false;
  }

  [[nodiscard]] LocatedCell get_cell(const SelectedColumn& column) const {
    return {record_.cells[column.cell_index], line_};
  }

  /// Returns whether every missing value of `row_` can be kept.
  bool apply_missing_policy() {
    bool is_complete = true;
    for (std::size_t k = 0; k < row_.size(); ++k) {
      SelectedColumn& column = selection_.columns[k];
      if (!std::isnan(row_[k]) || column.keeps_missing) continue;
      if (options_.missing == Missing::refuse) {
        record_cell_error(column, get_cell(column),
                          "is a missing value, and `missing` is Missing::refuse");
        continue;
      }
      ++missing_counts_[k];
      is_complete = false;
    }
    return is_complete;
  }

  /// The number in the column's cell, NaN if it is missing, or 0 for a level or after an error.
  double parse_cell(SelectedColumn& column) {
    constexpr double missing_value = std::numeric_limits<double>::quiet_NaN();
    const LocatedCell cell = get_cell(column);
    if (markers_.matches_text(cell.text)) return missing_value;
    if (column.has_error()) return 0;
    const auto value =
        column.is_categorical() ? parse_number(cell.text, '.') : parse_with_lookahead(cell.text);
    if (value && markers_.matches_number(*value, number_format_.get_decimal()))
      return missing_value;
    check_cell(column, cell, value, layout_);
    return value.value_or(0);
  }

  /// If the number is ambiguous, the rest of its row and the next rows may determine the format,
  /// and otherwise the coding.
  std::optional<double> parse_with_lookahead(std::string_view cell) {
    std::optional<double> value = number_format_.parse_cell(cell);
    if (value || !is_numeric(cell)) return value;
    std::string_view text(record_.text.data(), record_.text.size() + input_.get_text().size());
    Index row_count = std::min(max_lookahead_records + 1, get_row_limit());
    for (Record record; !value && row_count-- > 0 && pop_record(text, layout_.separator, record);) {
      for (const SelectedColumn& column : selection_.columns) {
        if (column.is_categorical() || column.cell_index >= record.size()) continue;
        const std::string_view other = record.cells[column.cell_index];
        if (!markers_.matches_text(other)) number_format_.parse_cell(other);
      }
      value = number_format_.parse_cell(cell);
    }
    if (value || !options_.coding) return value;
    return number_format_.resolve_ambiguous_cell(cell, *options_.coding);
  }

  /// Stores the index of each level in `row_`. Returns false if the row cannot be scored. Only a
  /// complete row adds levels, so that no dummy is all zeros.
  bool encode_levels(bool is_complete) {
    for (std::size_t k = 0; k < row_.size(); ++k) {
      SelectedColumn& column = selection_.columns[k];
      if (!column.is_categorical() || std::isnan(row_[k]) || column.has_error()) continue;
      const LocatedCell cell = get_cell(column);
      const std::string name = unescape_cell(cell.text);
      auto found = column.levels.find(name);
      if (found == column.levels.end() && options_.coding) {
        found = column.levels.find(toggle_zero_fraction(name));
      }
      if (found != column.levels.end()) {
        row_[k] = static_cast<double>(found->second.index);
      } else if (!is_complete) {
        if (coding_ || std::ssize(column.dropped_levels) >= get_max_level_count(column)) continue;
        column.dropped_levels.insert({name, {0, line_}});
      } else if (!coding_) {
        row_[k] = static_cast<double>(add_level(column, cell, kept_count_ - column.imputed_count));
      } else if (column.is_target || !options_.coding) {
        record_cell_error(column, cell, "is not a level of `coding`: correct it");
      } else {
        const auto policy = is_scoring_ ? options_.unseen_levels
                                        : options_.unseen_levels.value_or(UnseenLevels::refuse);
        if (!resolve_unseen_level(column, cell, coding_->features[k], policy)) return false;
        row_[k] = 0;  // The index of the baseline.
      }
    }
    return true;
  }

  void check_record_width() const {
    const Index width = layout_.width();
    Index j = 0;
    while (j < record_.size() &&
           (is_padding(record_.cells[j]) || (j < width && !layout_.columns[j].is_margin))) {
      ++j;
    }
    if (j == record_.size() && j >= width) return;
    const Index row_count = kept_count_ + dropped_count_;
    const bool is_short = j == record_.size();
    throw_error(
        input_.get_path(), ", line ", line_, ", column ", j + 1, ": ", quote_text(record_.text),
        is_short ? " ends before" : " has a cell outside", " the table's ", width,
        " columns. Give every row one cell for each, and quote cells that contain the "
        "separator",
        row_count > 0 ? format_message(". To stop here, set `max_rows` to ", row_count) : "",
        row_count == 0 || !is_short ? ". To start on a later line, set `skip_lines`" : "");
  }

  /// A row labeled as a total counts the other rows twice. The label may also be a level of a
  /// category, so in such a column it is an error only in the last row: see `check_table`.
  void check_total_labels() {
    if (options_.coding) return;
    for (Index j = 0; j < layout_.width(); ++j) {
      if (!is_total_label(record_.cells[j])) continue;
      const bool is_listed = selection_.is_listed_category[j];
      if (!is_listed &&
          !std::ranges::contains(selection_.columns, j, &SelectedColumn::cell_index)) {
        input_.throw_line_error(line_, "the row is labeled ", quote_text(record_.cells[j]),
                                ", so it looks like totals: remove it, or list column ",
                                quote_text(layout_.columns[j].name),
                                " in both `categories` and `ignore` if it is data");
      }
      if (first_total_line_ == 0) first_total_line_ = line_;
      if (first_total_line_ == line_ || !is_listed) last_total_line_ = line_;
    }
  }

  /// Reads further rows to find the other bad columns, and throws for all of them.
  void search_and_throw_errors() {
    try {
      for (Index i = 0; i < error_search_row_count && !is_at_end(); ++i) parse_next_record();
    } catch (const InvalidInput&) {
      throw_recorded_errors(get_path(), selection_);  // They precede the malformed line.
    }
    check_table(is_at_end());
  }

  /// The checks on the rows as a whole. `is_complete` says whether all have been read.
  void check_table(bool is_complete) {
    const Index row_count = kept_count_ + dropped_count_;
    if (row_count == 0 && !coding_)
      throw_error(get_path(), " has no rows of data below its header");
    const std::string table_error = row_count == 0 || is_scoring_ ? "" : find_dropped_rows_error();
    if (table_error.empty() && last_total_line_ == last_kept_line_ && last_total_line_ > 0 &&
        kept_count_ > 1 && std::ranges::none_of(selection_.columns, &SelectedColumn::has_error)) {
      input_.throw_line_error(first_total_line_,
                              "the row looks like totals: remove every such row");
    }
    for (std::size_t k = 0; k < selection_.columns.size() && !coding_; ++k) {
      SelectedColumn& column = selection_.columns[k];
      if (table_error.empty()) {
        check_category(column, kept_count_ - column.imputed_count);
        if (is_complete) check_complete_column(column, kept_count_, !options_.header);
      } else {  // The few kept rows would make any category look like identifiers.
        column.levels.merge(column.dropped_levels);
        check_category(column, row_count - missing_counts_[k]);
      }
    }
    throw_recorded_errors(get_path(), selection_, table_error);
  }

  /// Empty unless too many rows were dropped.
  [[nodiscard]] std::string find_dropped_rows_error() const {
    if (kept_count_ == 0) {
      return format_message("there is no complete row: ", format_missing_counts(),
                            ". Fill in the values, or exclude the columns with `ignore`");
    }
    if (options_.missing || dropped_count_ <= kept_count_) return "";
    return format_message(dropped_count_, " of ", kept_count_ + dropped_count_,
                          " rows would be dropped: ", format_missing_counts(),
                          ". Exclude the columns with `ignore`, or set `missing` to Missing::drop "
                          "or Missing::impute");
  }

  /// The columns with the most missing values, in decreasing order.
  [[nodiscard]] std::string format_missing_counts() const {
    constexpr std::size_t max_listed = 10;
    std::multimap<Index, std::string, std::greater<>> columns;
    for (const auto& [name, count] : get_dropped_counts_by_column()) columns.emplace(count, name);
    std::string text;
    std::size_t listed_count = 0;
    for (const auto& [count, name] : columns) {
      if (listed_count++ == max_listed) return text + ", ...";
      text += format_message(text.empty() ? "" : ", ", "column ", quote_text(name),
                             " is missing in ", count);
    }
    return text;
  }

  CsvOptions options_;
  bool is_scoring_;
  MissingMarkers markers_;
  InputBuffer input_;
  Layout layout_;
  std::optional<CsvCoding> coding_;  ///< Set if the levels and imputed values are fixed.
  ColumnSelection selection_;
  NumberFormat number_format_;
  std::optional<FastParser> fast_parser_;  ///< Set once every type is known.
  std::size_t fast_run_bytes_ = 0;         ///< Consecutive text that the fast path has parsed.

  Record record_;  ///< The current record, its line and its values.
  Index line_ = 0;
  std::vector<double> row_;

  Index kept_count_ = 0;
  Index dropped_count_ = 0;
  std::vector<Index> missing_counts_;  ///< By selected column, in dropped rows.
  std::vector<Index> unscored_lines_;  ///< Of the dropped rows, when scoring.
  Index last_kept_line_ = 0;
  Index first_total_line_ = 0;
  Index last_total_line_ = 0;
};

}  // namespace regress::detail::csv
