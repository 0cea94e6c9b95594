#pragma once

// Encodes blocks of parsed rows as a `Dataset`, with dummies for categories.

#include <new>

#include "regress/io/csv/row_reader.hpp"

namespace regress::detail::csv {

/// The number of rows in a chunk of about 8 MB.
inline Index choose_chunk_size(Index column_count) {
  return std::max<Index>(64, (Index{1} << 20U) / column_count);
}

inline bool has_target_value(const ColumnSelection& selection, std::span<const RowBlock> blocks) {
  const std::size_t width = selection.columns.size();
  return selection.has_target && std::ranges::any_of(blocks, [&](const RowBlock& block) {
           std::size_t i = width - 1;
           while (i < block.values.size() && std::isnan(block.values[i])) i += width;
           return i < block.values.size();
         });
}

/// If X does not fit in memory, the error names the category with the most dummies.
inline Eigen::MatrixXd allocate_features(const std::string& path, const CsvCoding& coding,
                                         Index row_count, Index column_count) {
  try {
    Eigen::MatrixXd X(row_count, column_count);
    return X;
  } catch (const std::bad_alloc&) {
    const auto largest = std::ranges::max_element(
        coding.features, {}, [](const CsvCoding::Column& column) { return column.levels.size(); });
    if (largest == coding.features.end() || largest->levels.size() <= 2) throw;
    const double bytes = 8 * static_cast<double>(row_count) * static_cast<double>(column_count);
    throw_error(path, ": X is ", row_count, " x ", column_count, ", and its ",
                std::ceil(bytes / 0x1p20), " MiB cannot be allocated. Column ",
                quote_text(largest->name), " has ", largest->levels.size(),
                " levels, with a dummy for each but one: exclude it with `ignore`, merge its "
                "levels, or read chunks with CsvReader");
  }
}

inline Dataset encode_rows(const RowReader& reader, std::span<const RowBlock> blocks,
                           bool includes_target) {
  Dataset data;
  data.coding = reader.get_coding();
  data.target_name = data.coding.target.name;
  data.dropped_rows = reader.get_dropped_count();
  data.dropped_rows_by_column = reader.get_dropped_counts_by_column();
  data.title_lines = reader.get_title_lines();

  // The blocks index the levels in order of first appearance, and not in the coding's order.
  const std::vector<SelectedColumn>& columns = reader.get_selection().columns;
  const auto get_stored_index = [&](Index k, const std::string& level) {
    return static_cast<double>(columns[k].levels.at(level).index);
  };
  std::vector<EncodedFeature> features = list_features(data.coding);
  for (EncodedFeature& feature : features) {
    data.feature_names.push_back(feature.name);
    if (feature.type != EncodedFeature::Type::dummy) continue;
    const std::vector<std::string>& levels = data.coding.features[feature.source_index].levels;
    feature.parameter =
        get_stored_index(feature.source_index, levels[static_cast<Index>(feature.parameter)]);
  }
  const Index width = std::ssize(columns);
  const bool is_target_reversed = includes_target && !data.coding.target.levels.empty() &&
                                  get_stored_index(width - 1, data.coding.target.levels[0]) == 1;

  std::vector<Index> first_rows;
  for (const RowBlock& block : blocks) {
    first_rows.push_back(std::ssize(data.lines));
    data.lines.insert(data.lines.end(), block.lines.begin(), block.lines.end());
  }
  data.X = allocate_features(reader.get_path(), data.coding, std::ssize(data.lines),
                             std::ssize(features));
  data.y.resize(includes_target ? data.X.rows() : 0);

  const auto encode_block = [&](const RowBlock& block, Index first_row) {
    const auto copy_column = [&](Index k, double* output, const auto& encode) {
      for (Index i = 0; i < std::ssize(block.lines); ++i) {
        output[first_row + i] = encode(block.values[i * width + k]);
      }
    };
    for (Index j = 0; j < data.X.cols(); ++j) {
      copy_column(features[j].source_index, data.X.data() + j * data.X.rows(),
                  [&](double value) { return features[j].encode_value(value); });
    }
    if (!includes_target) return;
    copy_column(width - 1, data.y.data(),
                [&](double value) { return is_target_reversed ? 1 - value : value; });
  };
  constexpr double operations_per_value = 20;  // Mostly page faults.
  parallel_for_ranges(std::ssize(blocks), operations_per_value * static_cast<double>(data.X.size()),
                      1, [&](Range range) {
                        for (Index b = range.begin; b < range.end; ++b) {
                          encode_block(blocks[b], first_rows[b]);
                        }
                      });
  return data;
}

}  // namespace regress::detail::csv
