#pragma once

// Row labels of any ordered type, encoded as consecutive integers.

#include <cmath>
#include <concepts>
#include <initializer_list>
#include <iterator>
#include <map>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "regress/data/errors.hpp"
#include "regress/kernels/platform.hpp"

namespace regress {

/// Any list of numbers or strings, such as a `std::vector` or an Eigen vector.
template <class List>
concept LabelList = requires(const List& list) {
  requires std::totally_ordered<std::remove_cvref_t<decltype(*std::begin(list))>>;
};

/// The group of each row. Groups are numbered from 0, in ascending order of their labels.
class Labels {
 public:
  Labels() = default;
  Labels(std::initializer_list<Index> labels) { encode_labels(labels); }

  template <LabelList List>
  Labels(const List& labels) {  // NOLINT(*-explicit-*): options are initialized from lists.
    encode_labels(labels);
  }

  [[nodiscard]] Index size() const { return std::ssize(codes_); }
  [[nodiscard]] bool empty() const { return codes_.empty(); }
  [[nodiscard]] Index group_count() const { return group_count_; }
  [[nodiscard]] Index operator[](Index row) const { return codes_[row]; }
  [[nodiscard]] const std::vector<Index>& get_codes() const { return codes_; }

 private:
  /// Assigns each distinct label a provisional code, then replaces it by the label's rank.
  template <class List>
  void encode_labels(const List& labels) {
    using Element = std::remove_cvref_t<decltype(*std::begin(labels))>;
    // C strings are compared by their text, not their address.
    using Label = std::conditional_t<std::is_pointer_v<Element> &&
                                         std::convertible_to<Element, std::string_view>,
                                     std::string_view, Element>;
    codes_.reserve(std::distance(std::begin(labels), std::end(labels)));
    std::vector<Index> ranks;
    if (try_copy_small_integers(labels)) {
      for (const Index code : codes_) {
        if (code >= std::ssize(ranks)) ranks.resize(code + 1);
        ranks[code] = 1;
      }
      for (Index& rank : ranks) group_count_ += std::exchange(rank, group_count_);
    } else {
      codes_.clear();
      std::map<Label, Index> code_of_label;
      for (const Element& label : labels) {
        if constexpr (std::floating_point<Label>) {
          if (std::isnan(label)) {
            detail::throw_error("label ", size(), " is NaN: every row needs a group");
          }
        }
        codes_.push_back(code_of_label.try_emplace(label, std::ssize(code_of_label)).first->second);
      }
      ranks.resize(code_of_label.size());
      for (const auto& entry : code_of_label) ranks[entry.second] = group_count_++;
    }
    for (Index& code : codes_) code = ranks[code];
  }

  /// Integers from 0 to four times the row count index a table directly, which needs no search.
  template <class List>
  bool try_copy_small_integers(const List& labels) {
    if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(*std::begin(labels))>>) {
      const auto limit = static_cast<double>(4 * codes_.capacity());
      for (const auto label : labels) {
        const auto value = static_cast<double>(label);
        if (!(value >= 0 && value < limit)) return false;
        codes_.push_back(static_cast<Index>(value));
        if (static_cast<double>(codes_.back()) != value) return false;
      }
      return true;
    }
    return false;
  }

  std::vector<Index> codes_;
  Index group_count_ = 0;
};

namespace detail {

/// The groups of rows that agree in both labels, in time linear in the row count.
inline Labels intersect_labels(const Labels& first, const Labels& second) {
  // After a counting sort by the first label, a table indexed by the second identifies each pair.
  std::vector<Index> offsets(first.group_count());
  for (const Index code : first.get_codes()) ++offsets[code];
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), Index{0});
  std::vector<Index> sorted_rows(first.size());
  for (Index row = 0; row < first.size(); ++row) sorted_rows[offsets[first[row]]++] = row;

  std::vector<Index> codes(first.size());
  std::vector<Index> latest_codes(second.group_count(), -1);
  for (Index position = 0, next_code = 0; const Index end : offsets) {
    for (const Index first_code = next_code; position < end; ++position) {
      const Index row = sorted_rows[position];
      Index& code = latest_codes[second[row]];
      if (code < first_code) code = next_code++;
      codes[row] = code;
    }
  }
  return codes;
}

}  // namespace detail
}  // namespace regress
