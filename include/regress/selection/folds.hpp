#pragma once

// The assignment of rows to cross-validation folds.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <vector>

#include "regress/data/labels.hpp"
#include "regress/data/observations.hpp"
#include "regress/kernels/random.hpp"

namespace regress {

/// A rule that assigns rows to folds. It converts from a number of random folds, and from a list
/// that gives each row's fold. By default there are ten random folds, or one per row if that is
/// fewer.
struct Folds {
  enum class Kind { random, given, grouped, time_ordered };

  Kind kind = Kind::random;
  std::optional<Index> count;
  std::vector<Index> labels;  ///< Each row's fold or group.

  Folds() = default;

  // NOLINTBEGIN(*-explicit-*): options are written `.folds = 5` and `.folds = labels`.
  Folds(Index random_folds) : count(random_folds) {
    detail::require_between("folds", random_folds, 2, 1'000'000'000);
  }
  Folds(std::initializer_list<Index> fold_of_row) : kind(Kind::given), labels(fold_of_row) {}
  template <LabelList List>
  Folds(const List& fold_of_row) : kind(Kind::given), labels(Labels(fold_of_row).get_codes()) {}
  // NOLINTEND(*-explicit-*)
};

/// Random folds whose sizes differ by at most one row.
[[nodiscard]] inline Folds k_fold(std::optional<Index> count = {}) {
  return count ? Folds(*count) : Folds();
}

/// Folds of near-equal size that never split a group. `groups` has a label for each row.
[[nodiscard]] inline Folds group_folds(const Labels& groups, std::optional<Index> count = {}) {
  Folds folds = k_fold(count);
  folds.kind = Folds::Kind::grouped;
  folds.labels = groups.get_codes();
  return folds;
}

/// Splits the rows, in order, into `count + 1` blocks. Each block after the first is held out
/// in turn, and predicted from the blocks before it.
[[nodiscard]] inline Folds time_folds(std::optional<Index> count = {}) {
  Folds folds = k_fold(count);
  folds.kind = Folds::Kind::time_ordered;
  return folds;
}

namespace detail {

/// `Folds` applied to a data set: a partition of its rows. Each fold holds one partition out.
struct FoldPlan {
  static constexpr std::int32_t no_partition = -1;  ///< For a row of weight zero.

  std::vector<std::int32_t> partition_of_row;
  Index partition_count = 0;
  bool is_time_ordered = false;  ///< A fold trains only on the earlier partitions.

  [[nodiscard]] Index fold_count() const {
    return is_time_ordered ? partition_count - 1 : partition_count;
  }
  [[nodiscard]] Index get_validation_partition(Index fold) const {
    return is_time_ordered ? fold + 1 : fold;
  }
  [[nodiscard]] bool is_validation_row(Index fold, Index row) const {
    return partition_of_row[row] == get_validation_partition(fold);
  }
  [[nodiscard]] bool is_training_row(Index fold, Index row) const {
    const Index partition = partition_of_row[row];
    return partition != no_partition && (is_time_ordered ? partition <= fold : partition != fold);
  }
  [[nodiscard]] std::vector<Index> count_partition_rows() const {
    std::vector<Index> sizes(partition_count);
    for (const std::int32_t partition : partition_of_row) {
      if (partition != no_partition) ++sizes[partition];
    }
    return sizes;
  }
};

namespace fold_assignment {

/// The number of folds, at most `max_count`. `unit` names what limits it, for error messages.
inline Index resolve_fold_count(const Folds& folds, Index max_count, const char* unit) {
  if (max_count < 2)
    throw_error("the data has too few ", unit, " to cross-validate: at least 2 folds are required");
  if (folds.count && (*folds.count < 2 || *folds.count > max_count)) {
    throw_error("folds is ", *folds.count, ": it must be from 2 to ", max_count, " with this many ",
                unit);
  }
  return folds.count.value_or(std::min<Index>(10, max_count));
}

/// Assigns each block of `partition_count` consecutive rows by a new Fisher-Yates shuffle, which
/// balances the partitions in size and in position.
inline void assign_randomly(FoldPlan& plan, Random& random) {
  std::vector<Index> permutation = random.make_permutation(plan.partition_count);
  Index remaining_count = 0;
  for (std::int32_t& partition : plan.partition_of_row) {
    if (partition == FoldPlan::no_partition) continue;
    if (remaining_count == 0) remaining_count = plan.partition_count;
    const Index selected = random.next_index(remaining_count--);
    std::swap(permutation[selected], permutation[remaining_count]);
    partition = static_cast<std::int32_t>(permutation[remaining_count]);
  }
}

inline void assign_in_order(FoldPlan& plan, Index row_count) {
  plan.is_time_ordered = true;
  const Index size = row_count / plan.partition_count;
  Index position = size * plan.partition_count - row_count;  // The first block has the remainder.
  for (std::int32_t& partition : plan.partition_of_row) {
    if (partition == FoldPlan::no_partition) continue;
    partition = static_cast<std::int32_t>(std::max<Index>(0, position++) / size);
  }
}

/// Makes a partition of each distinct label, in ascending order.
inline void assign_by_label(FoldPlan& plan, const std::vector<Index>& labels) {
  if (labels.size() != plan.partition_of_row.size()) {
    throw_error("folds has ", labels.size(), " labels and X has ", plan.partition_of_row.size(),
                " rows: they must match");
  }
  std::vector<Index> active_labels;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (plan.partition_of_row[row] != FoldPlan::no_partition) active_labels.push_back(labels[row]);
  }
  const Labels partitions(active_labels);
  plan.partition_count = partitions.group_count();
  Index position = 0;
  for (std::int32_t& partition : plan.partition_of_row) {
    if (partition != FoldPlan::no_partition)
      partition = static_cast<std::int32_t>(partitions[position++]);
  }
}

/// Merges the partitions into `count`, by longest-processing-time scheduling on their sizes.
inline void merge_partitions(FoldPlan& plan, Index count, Random& random) {
  const std::vector<Index> sizes = plan.count_partition_rows();
  std::vector<Index> order = random.make_permutation(plan.partition_count);
  std::ranges::stable_sort(order, [&](Index a, Index b) { return sizes[a] > sizes[b]; });
  std::vector<Index> merged_sizes(count);
  std::vector<std::int32_t> merged_index(plan.partition_count);
  for (const Index partition : order) {
    const auto smallest = std::ranges::min_element(merged_sizes);
    *smallest += sizes[partition];
    merged_index[partition] = static_cast<std::int32_t>(smallest - merged_sizes.begin());
  }
  for (std::int32_t& partition : plan.partition_of_row) {
    if (partition != FoldPlan::no_partition) partition = merged_index[partition];
  }
  plan.partition_count = count;
}

}  // namespace fold_assignment

/// Assigns the rows of positive weight. Rows of weight zero do not affect the result.
template <class Scalar>
FoldPlan plan_folds(const Folds& folds, std::uint64_t seed, const Observations<Scalar>& rows) {
  const Index row_count = check_weights(rows).row_count;
  FoldPlan plan{std::vector<std::int32_t>(rows.row_count())};
  for (Index row = 0; row < rows.row_count(); ++row) {
    if (rows.get_weight(row) == 0) plan.partition_of_row[row] = FoldPlan::no_partition;
  }
  Random random(seed);
  switch (folds.kind) {
    case Folds::Kind::random:
      plan.partition_count = fold_assignment::resolve_fold_count(folds, row_count, "rows");
      fold_assignment::assign_randomly(plan, random);
      break;
    case Folds::Kind::time_ordered:
      plan.partition_count = fold_assignment::resolve_fold_count(folds, row_count - 1, "rows") + 1;
      fold_assignment::assign_in_order(plan, row_count);
      break;
    case Folds::Kind::given:
      fold_assignment::assign_by_label(plan, folds.labels);
      fold_assignment::resolve_fold_count(folds, plan.partition_count, "distinct fold labels");
      break;
    case Folds::Kind::grouped:
      fold_assignment::assign_by_label(plan, folds.labels);
      fold_assignment::merge_partitions(
          plan, fold_assignment::resolve_fold_count(folds, plan.partition_count, "groups"), random);
      break;
  }
  return plan;
}

}  // namespace detail
}  // namespace regress
