#pragma once

// Finds columns by name or by position.

#include <map>

#include "regress/io/csv/coding.hpp"

namespace regress::detail::csv {

class ColumnResolver {
 public:
  /// `source` names the file or the record in error messages.
  ColumnResolver(std::vector<std::string> names, std::string source)
      : names_(std::move(names)), source_(std::move(source)) {
    for (Index j = 0; j < std::ssize(names_); ++j) positions_.emplace(fold_case(names_[j]), j);
  }

  [[nodiscard]] Index find_position(const CsvColumn& column, std::string_view option) const {
    if (column.position) {
      const Index count = std::ssize(names_);
      require_between(format_message(source_, ": a position in `", option, "`"), *column.position,
                      -count, count - 1);
      return (*column.position + count) % count;
    }
    const std::string_view name = trim_blanks(column.name);
    if (const auto position = try_find_name(name)) return *position;
    throw_error(source_, " has no column ", quote_text(name), " for `", option, "`: it has ",
                format_names());
  }

  [[nodiscard]] bool has_name(std::string_view name) const {
    return positions_.contains(fold_case(name));
  }

  /// The position of each feature of `coding`, then that of its target if it is present. One error
  /// names all absent features.
  [[nodiscard]] std::vector<Index> match_names(const CsvCoding& coding) const {
    const std::size_t feature_count = coding.features.size();
    const auto get_name = [&](std::size_t k) -> const std::string& {
      return k < feature_count ? coding.features[k].name : coding.target.name;
    };
    std::vector<std::optional<Index>> matches;
    std::vector<Index> match_counts(names_.size());
    for (std::size_t k = 0; k <= feature_count; ++k) {
      if (const auto match = matches.emplace_back(try_find_name(get_name(k))))
        ++match_counts[*match];
    }
    std::vector<Index> positions;
    std::string absent_names;
    for (std::size_t k = 0; k <= feature_count; ++k) {
      // If the coding has both x and X, neither is a substitute for the other.
      const std::optional<Index> match = matches[k];
      if (match && (match_counts[*match] == 1 || names_[*match] == get_name(k))) {
        positions.push_back(*match);
      } else if (k < feature_count) {
        absent_names += (absent_names.empty() ? "" : ", ") + quote_text(get_name(k));
      }
    }
    if (absent_names.empty()) return positions;
    throw_error(source_, " has no column ", absent_names, ", which the coding requires: it has ",
                format_names());
  }

 private:
  /// Among names that differ only in letter case, an exact match is preferred.
  [[nodiscard]] std::optional<Index> try_find_name(std::string_view name) const {
    const auto [first, last] = positions_.equal_range(fold_case(name));
    if (first == last) return {};
    if (std::next(first) == last) return first->second;
    const auto is_exact = [&](const auto& entry) { return names_[entry.second] == name; };
    if (std::count_if(first, last, is_exact) != 1) {
      throw_error(source_, " has several columns called ", quote_text(name),
                  ": rename one, or give its position");
    }
    return std::find_if(first, last, is_exact)->second;
  }

  [[nodiscard]] std::string format_names() const {
    constexpr std::size_t max_name_count = 30;
    std::string text = names_.empty() ? "none" : quote_text(names_[0]);
    for (std::size_t j = 1; j < std::min(max_name_count, names_.size()); ++j) {
      text += ", " + quote_text(names_[j]);
    }
    return names_.size() > max_name_count ? text + ", ..." : text;
  }

  std::vector<std::string> names_;
  std::string source_;
  std::multimap<std::string, Index> positions_;  ///< By name in lower case.
};

}  // namespace regress::detail::csv
