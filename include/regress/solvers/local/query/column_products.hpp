#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "regress/solvers/local/query/design.hpp"

namespace regress::detail::local {

/// The weighted inner products of a design's terms with the earlier terms and with y. It holds
/// those of one panel of columns at a time, whose width is chosen to fill the registers.
class ColumnProducts {
 public:
  ColumnProducts(Design& design, Index term_count)
      : design_(&design), term_count_(term_count), gram_rows_(max_panel_width * term_count) {}

  /// Computes the panel that contains column k.
  void compute_panel(Index k) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      constexpr int width = Lanes == max_lanes ? max_panel_width : max_panel_width - 1;
      panel_.begin = k / width * width;
      panel_.end = std::min(panel_.begin + width, term_count_);
      compute_tiles<Lanes, width, width>();
    });
  }

  [[nodiscard]] bool contains(Index k) const { return panel_.begin <= k && k < panel_.end; }

  /// Σ w tₖ tⱼ, for j from 0 to k.
  [[nodiscard]] const double* get_gram_row(Index k) const {
    return &gram_rows_[(k - panel_.begin) * term_count_];
  }
  /// Σ w tₖ y
  [[nodiscard]] double get_response(Index k) const { return responses_[k - panel_.begin]; }
  /// Σ |w| tₖ²
  [[nodiscard]] double get_magnitude(Index k) const { return magnitudes_[k - panel_.begin]; }
  [[nodiscard]] bool has_negative_weights(Index k) const {
    return get_magnitude(k) > 2 * get_gram_row(k)[k];
  }

 private:
  static constexpr int max_panel_width = 4;

  template <int Lanes, int TileWidth, int PanelWidth>
  REGRESS_INLINE void compute_tiles() {
    if constexpr (PanelWidth > 1) {
      if (panel_.size() < PanelWidth) return compute_tiles<Lanes, TileWidth, PanelWidth - 1>();
    }
    for (Index first = 0; first < panel_.begin; first += TileWidth) {
      compute_tile<Lanes, PanelWidth, TileWidth, false>(first);
    }
    compute_tile<Lanes, PanelWidth, PanelWidth, true>(panel_.begin);
  }

  /// The panel times `TileWidth` columns from `first`. The diagonal tile also multiplies by y.
  template <int Lanes, int PanelWidth, int TileWidth, bool IsDiagonal>
  REGRESS_INLINE void compute_tile(Index first) {
    using P = Pack<Lanes>;
    std::array<const double*, PanelWidth> left{};
    std::array<const double*, TileWidth> right{};
    for (int a = 0; a < PanelWidth; ++a) left[a] = design_->get_term(panel_.begin + a);
    for (int b = 0; b < TileWidth; ++b) right[b] = design_->get_term(first + b);
    const double* weights = design_->get_weights();
    const double* responses = design_->get_responses();

    std::array<std::array<P, TileWidth>, PanelWidth> sums{};
    std::array<P, PanelWidth> response_sums{};
    std::array<P, PanelWidth> magnitudes{};
    for (Index i = 0, end = design_->size(); i < end; i += Lanes) {
      const P weight = P::load(weights + i);
      REGRESS_UNROLL
      for (int a = 0; a < PanelWidth; ++a) {
        const P entry = P::load(left[a] + i);
        const P weighted = weight * entry;
        REGRESS_UNROLL
        for (int b = 0; b < (IsDiagonal ? a + 1 : TileWidth); ++b) {
          const P other = P::load((IsDiagonal ? left[b] : right[b]) + i);
          sums[a][b] = multiply_add(weighted, other, sums[a][b]);
        }
        if constexpr (IsDiagonal) {
          response_sums[a] = multiply_add(P::load(responses + i), entry, response_sums[a]);
          magnitudes[a] = multiply_add(absolute_value(weight) * entry, entry, magnitudes[a]);
        }
      }
    }
    REGRESS_UNROLL
    for (int a = 0; a < PanelWidth; ++a) {
      REGRESS_UNROLL
      for (int b = 0; b < (IsDiagonal ? a + 1 : TileWidth); ++b) {
        gram_rows_[a * term_count_ + first + b] = sums[a][b].sum();
      }
      if constexpr (IsDiagonal) {
        responses_[a] = response_sums[a].sum();
        magnitudes_[a] = magnitudes[a].sum();
      }
    }
  }

  Design* design_;
  Index term_count_;
  Range panel_;
  std::vector<double> gram_rows_;
  std::array<double, max_panel_width> responses_{};
  std::array<double, max_panel_width> magnitudes_{};
};

}  // namespace regress::detail::local
