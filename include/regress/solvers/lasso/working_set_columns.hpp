#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "regress/data/design_matrix.hpp"
#include "regress/kernels/matrix/panel_matrix.hpp"
#include "regress/solvers/lasso/coordinate_state.hpp"

namespace regress::detail {

/// `CoordinateColumns` that hold copies of some columns of Z, and the residuals themselves. All are
/// zero-padded to whole cache lines.
template <DesignMatrix Design>
class WorkingSetColumns {
 public:
  using Real = double;

  WorkingSetColumns(const Design& design, const Vector<double>& target)
      : design_(&design),
        height_(pad_to_panel(design.row_count())),
        target_(height_),
        slot_of_column_(design.column_count(), none) {
    std::ranges::copy(target, target_.begin());
    residuals_ = target_;
  }

  [[nodiscard]] Index size() const { return std::ssize(slots_); }
  [[nodiscard]] Index get_column(Index slot) const { return slots_[slot].column; }
  [[nodiscard]] Index get_slot(Index column) const { return slot_of_column_[column]; }
  [[nodiscard]] bool contains(Index column) const { return slot_of_column_[column] != none; }
  [[nodiscard]] double get_squared_norm(Index slot) const { return slots_[slot].squared_norm; }
  [[nodiscard]] double get_rounding_bound(Index /*slot*/) const { return min_double_gram_distance; }
  [[nodiscard]] MatrixView<double> get_residuals() const {
    return {residuals_.data(), design_->row_count(), 1};
  }

  /// Loads `columns` into new slots, or evicts a column j for which `is_pinned[j]` is false.
  void load(std::vector<Index> columns, const std::vector<bool>& is_pinned) {
    std::erase_if(columns, [&](Index j) { return contains(j); });
    std::ranges::sort(columns);  // Adjacent columns of row-major data share cache lines.
    Index slot = 0;
    for (const Index j : columns) {
      while (slot < size() && is_pinned[get_column(slot)]) ++slot;
      if (slot == size()) slots_.push_back({.column = j, .values = AlignedVector(height_)});
      slot_of_column_[get_column(slot)] = none;
      slots_[slot].column = j;
      slot_of_column_[j] = slot++;
    }
    const double cost = 4 * estimate_cost(columns.size());
    parallel_for_ranges(std::ssize(columns), cost, 1, [&](Range range) {
      for (Index k = range.begin; k < range.end; ++k) {
        Slot& loaded = slots_[slot_of_column_[columns[k]]];
        design_->copy_column(loaded.column, loaded.values.data());
        loaded.squared_norm = dot_product(loaded.values.data(), loaded.values.data(), height_);
        loaded.residual_version = none;
      }
    });
  }

  [[nodiscard]] double compute_product(Index a, Index b) const {
    return dot_product(get_values(a), get_values(b), height_);
  }

  [[nodiscard]] Matrix<double> compute_products(const std::vector<Index>& row_slots,
                                                const std::vector<Index>& column_slots) const {
    const std::vector<const double*> columns = get_values(row_slots);
    Matrix<double> products(row_slots.size(), column_slots.size());
    parallel_for_ranges(products.cols(), estimate_cost(products.size()), 1, [&](Range range) {
      for (Index i = range.begin; i < range.end; ++i) {
        compute_dot_products<double>(columns, get_values(column_slots[i]), height_,
                                     &products(0, i));
      }
    });
    return products;
  }

  [[nodiscard]] double get_correlation(Index slot) const {
    if (slots_[slot].residual_version == residual_version_) return slots_[slot].correlation;
    return dot_product(get_values(slot), residuals_.data(), height_);
  }

  /// Computes the correlations of `slots` together. They stay valid until the residuals change.
  void cache_correlations(std::vector<Index> slots) {
    std::erase_if(slots, [&](Index j) { return slots_[j].residual_version == residual_version_; });
    const std::vector<const double*> columns = get_values(slots);
    std::vector<double> correlations(slots.size());
    parallel_for_ranges(std::ssize(slots), estimate_cost(slots.size()), 1, [&](Range range) {
      compute_dot_products(std::span(columns).subspan(range.begin, range.size()), residuals_.data(),
                           height_, correlations.data() + range.begin);
    });
    for (std::size_t k = 0; k < slots.size(); ++k) {
      slots_[slots[k]].correlation = correlations[k];
      slots_[slots[k]].residual_version = residual_version_;
    }
  }

  void update_residuals(Index slot, double change) {
    subtract_multiple(residuals_.data(), change, get_values(slot), height_);
    ++residual_version_;
  }

  void recompute_residuals(const std::vector<double>& beta) {
    residuals_ = target_;
    subtract_support(residuals_.data(), height_, beta, [&](Index j) { return get_values(j); });
    ++residual_version_;
  }

  [[nodiscard]] double compute_residual_squares(const std::vector<double>& /*beta*/) const {
    return dot_product(residuals_.data(), residuals_.data(), height_);
  }

 private:
  static constexpr Index none = -1;

  struct Slot {
    Index column = 0;
    AlignedVector values;
    double squared_norm = 0;
    double correlation = 0;
    Index residual_version = none;  ///< That for which `correlation` was computed.
  };

  [[nodiscard]] const double* get_values(Index slot) const { return slots_[slot].values.data(); }
  [[nodiscard]] std::vector<const double*> get_values(const std::vector<Index>& slots) const {
    std::vector<const double*> columns(slots.size());
    for (std::size_t k = 0; k < slots.size(); ++k) columns[k] = get_values(slots[k]);
    return columns;
  }

  /// The time of `count` memory-bound dot products, in multiply-adds at peak rate.
  [[nodiscard]] double estimate_cost(std::size_t count) const {
    return 8 * static_cast<double>(count * height_);
  }

  const Design* design_;
  Index height_;
  AlignedVector target_;
  AlignedVector residuals_;
  Index residual_version_ = 0;
  std::vector<Slot> slots_;
  std::vector<Index> slot_of_column_;
};

}  // namespace regress::detail
