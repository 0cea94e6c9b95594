#pragma once

// The centered Gram matrix of the latest `length` rows of a stream.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include "regress/solvers/rolling/window_summary.hpp"

namespace regress::detail {

/// The stream is divided into blocks of the window's length. The window is a suffix of the previous
/// block and a prefix of the current one, so its summary is one merge, and no row is ever
/// subtracted. The suffixes are built backward from the stored rows. A long block stores them only
/// at the start of each segment and within the current segment, which takes O(√length) summaries.
/// Only the constructor allocates.
template <FloatOrDouble Scalar>
class SlidingWindow {
 public:
  SlidingWindow(Index feature_count, Index target_count, Index length)
      : length_(length),
        segment_length_(choose_segment_length(feature_count + target_count, length)),
        rows_(Matrix<Scalar>::Zero(feature_count + target_count + 1, length)),
        prefix_(make_empty_gram(feature_count, target_count)),
        merged_(prefix_),
        rescaled_prefix_(prefix_),
        suffixes_(segment_length_, prefix_),
        segment_suffixes_((length - 1) / segment_length_, prefix_),
        accumulator_(feature_count, target_count),
        merger_(feature_count + target_count) {}

  /// The memory that a window allocates, for `column_count` columns of [X y].
  static double estimate_bytes(Index column_count, Index length) {
    const Index segment_length = choose_segment_length(column_count, length);
    const Index segment_count = length / segment_length;
    const auto gram_count = static_cast<double>(3 + segment_length + segment_count);
    return sizeof(double) * (static_cast<double>(length) * static_cast<double>(column_count + 1) +
                             gram_count * static_cast<double>(estimate_gram_length(column_count)));
  }

  /// The values [x y weight] of row `index` of the stream, which must be in the window.
  [[nodiscard]] const Scalar* get_row(Index index) const { return &rows_(0, index % length_); }

  /// Adds `values` = [x y weight] as row `index` of the stream.
  void add_row(const Scalar* values, Index index) {
    const Index slot = index % length_;
    std::copy_n(values, rows_.rows(), &rows_(0, slot));
    if (slot == 0) clear_gram(prefix_);
    accumulator_.add_row(prefix_, prefix_, values);
    suffix_slot_ = index >= length_ && slot + 1 < length_ ? slot + 1 : 0;
    if (suffix_slot_ == 1) build_segment_suffixes();
    if (suffix_slot_ == 1 || (suffix_slot_ > 0 && suffix_slot_ % segment_length_ == 0)) {
      build_suffixes(suffix_slot_, [&](Index other) -> auto& { return get_suffix(other); });
    }
  }

  [[nodiscard]] WindowSummary<Scalar> make_summary() {
    const MatrixView<Scalar> table = make_view(rows_).transpose();
    const Index p = prefix_.columns.feature_count;
    return {
        .gram = &merge_parts(),
        .rows = {table.slice_columns(0, p), table.slice_columns(p, prefix_.columns.target_count()),
                 table.slice_columns(table.cols - 1, 1)}};
  }

 private:
  /// One segment, if all of its suffixes fit in a second-level cache of 512 KiB.
  static Index choose_segment_length(Index column_count, Index length) {
    constexpr Index cache_length = 1 << 16;
    return length <= cache_length / estimate_gram_length(column_count)
               ? length
               : static_cast<Index>(std::sqrt(static_cast<double>(length)));
  }

  /// The summary of the previous block from `slot` on, for a slot in the current segment.
  ExtendedGram& get_suffix(Index slot) { return suffixes_[slot % segment_length_]; }
  /// The same for the first slot of any segment but the first.
  ExtendedGram& get_segment_suffix(Index slot) {
    return segment_suffixes_[slot / segment_length_ - 1];
  }

  const ExtendedGram& merge_parts() {
    if (suffix_slot_ == 0) return prefix_;
    const ExtendedGram& suffix = get_suffix(suffix_slot_);
    if (is_empty(suffix) || is_empty(prefix_)) return is_empty(suffix) ? prefix_ : suffix;
    if (have_equal_scales(suffix.columns, prefix_.columns)) {
      merger_.merge(merged_, suffix, prefix_);
      return merged_;
    }
    copy_gram(merged_, suffix);
    copy_gram(rescaled_prefix_, prefix_);
    match_scales(merged_, rescaled_prefix_);
    merger_.merge(merged_, merged_, rescaled_prefix_);
    return merged_;
  }

  /// Writes the suffix of each slot to `get_target(slot)`, from the end of the segment of
  /// `first_slot` back to that slot.
  template <std::invocable<Index> GetTarget>
  void build_suffixes(Index first_slot, const GetTarget& get_target) {
    const Index end = std::min(length_, (first_slot / segment_length_ + 1) * segment_length_);
    ExtendedGram* next = end < length_ ? &get_segment_suffix(end) : &get_target(end - 1);
    if (end == length_) clear_gram(*next);
    for (Index slot = end - 1; slot >= first_slot; --slot) {
      ExtendedGram& target = get_target(slot);
      accumulator_.add_row(target, *next, &rows_(0, slot));
      next = &target;
    }
  }

  void build_segment_suffixes() {
    for (Index segment = std::ssize(segment_suffixes_); segment > 0; --segment) {
      build_suffixes(segment * segment_length_,
                     [&](Index) -> auto& { return segment_suffixes_[segment - 1]; });
    }
  }

  Index length_;
  Index segment_length_;
  Index suffix_slot_ = 0;  // The first slot of the previous block in the window, or 0 if none is.
  Matrix<Scalar> rows_;    // A ring buffer of columns [x y weight]. Unused slots have weight 0.
  ExtendedGram prefix_;
  ExtendedGram merged_;
  ExtendedGram rescaled_prefix_;
  std::vector<ExtendedGram> suffixes_;
  std::vector<ExtendedGram> segment_suffixes_;
  RowAccumulator<Scalar> accumulator_;
  SummaryMerger merger_;
};

}  // namespace regress::detail
