#pragma once

// One pass over the rows that gives the objective, its gradient and optionally its Gram matrix.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "regress/data/row_blocks.hpp"
#include "regress/kernels/matrix/narrow_gram.hpp"
#include "regress/kernels/matrix/pack.hpp"
#include "regress/loss/row_loss.hpp"

namespace regress::detail {

enum class GramRequest : std::uint8_t { none, in_double, in_double_double };

/// Sums over the rows z, with gradients g and curvatures c. Those of disjoint sets of rows add, so
/// rows in chunks or on several machines need one reduction for each iteration.
struct IrlsSums {
  double objective = 0;
  double gradient_squares = 0;  ///< Σ g².
  double curvature_sum = 0;     ///< Σ c.
  double row_count = 0;
  Vector<double> gradient;  ///< Σ g z.
  Vector<double> diagonal;  ///< Σ c z², for each column.
  /// The lower triangle of Σ c z zᵀ, in the one that was requested.
  PanelMatrix<double> gram;
  PanelMatrix<DoubleDouble> extended_gram;

  IrlsSums& operator+=(const IrlsSums& other) {
    objective += other.objective;
    gradient_squares += other.gradient_squares;
    curvature_sum += other.curvature_sum;
    row_count += other.row_count;
    gradient += other.gradient;
    diagonal += other.diagonal;
    gram.add_lower_triangle(other.gram);
    extended_gram.add_lower_triangle(other.extended_gram);
    return *this;
  }
};

namespace fused_pass {

inline constexpr Index max_block_height = 128;

/// A pass that is memory-bound overlaps a short block with the prefetch of the next. Otherwise,
/// tall blocks amortize the update of the sums.
inline Index choose_block_height(const RowBlocks& matrix, GramRequest request) {
  const bool is_memory_bound = request == GramRequest::none && matrix.column_count > 8 &&
                               matrix.row_count * matrix.column_count > 4'000'000;
  return is_memory_bound ? 32 : max_block_height;
}

/// Above this column count, the Gram matrix is faster by `add_product` than by `narrow::add_block`.
inline constexpr Index max_narrow_size = 32;

/// predictors = block · coefficients, for the panels that hold `count` rows.
inline void multiply_block(const PanelMatrix<double>& block, Index count,
                           const double* coefficients, double* predictors) {
  dispatch([&]<int Lanes>() REGRESS_KERNEL {
    constexpr int group = 4;  // Independent sums hide the latency of the multiply-adds.
    const Index size = block.cols();
    Index row = 0;
    for (; row + group * Lanes <= count; row += group * Lanes) {
      std::array<Pack<Lanes>, group> sums{};
      for (Index j = 0; j < size; ++j) {
        const auto coefficient = broadcast<Lanes>(coefficients[j]);
        REGRESS_UNROLL
        for (int k = 0; k < group; ++k) {
          const auto z = Pack<Lanes>::load(block.get_address(row + k * Lanes, j));
          accumulate_product(sums[k], z, coefficient);
        }
      }
      REGRESS_UNROLL
      for (int k = 0; k < group; ++k) sums[k].store(predictors + row + k * Lanes);
    }
    for (; row < pad_to_panel(count); row += Lanes) {
      Pack<Lanes> sum{};
      for (Index j = 0; j < size; ++j) {
        accumulate_product(sum, Pack<Lanes>::load(block.get_address(row, j)),
                           broadcast<Lanes>(coefficients[j]));
      }
      sum.store(predictors + row);
    }
  });
}

/// The `IrlsSums` of a sequence of blocks, without the objective.
class Accumulator {
 public:
  Accumulator(Index size, GramRequest request)
      : size_(size),
        request_(request),
        lane_sums_(PanelMatrix<double>::zero(panel_height, 2 * size + 2)) {
    if (request == GramRequest::in_double_double) {
      extended_transposed_ = PanelMatrix<DoubleDouble>::zero(size, max_block_height);
      sums_.extended_gram = PanelMatrix<DoubleDouble>::zero(size, size);
    } else if (is_narrow()) {
      const Index pair_count = narrow::get_pair_index(size + narrow::tile_size, 0);
      gram_lane_sums_ = PanelMatrix<double>::zero(panel_height, pair_count);
    } else if (request == GramRequest::in_double) {
      transposed_ = PanelMatrix<double>(size, max_block_height);
      sums_.gram = PanelMatrix<double>::zero(size, size);
    }
  }

  /// Adds `count` rows. It overwrites `block` and the padding of the arrays.
  void add_block(PanelMatrix<double>& block, Index count, double* gradients, double* curvatures) {
    for (Index i = count; i < pad_to_panel(count); ++i) gradients[i] = curvatures[i] = 0;
    sums_.row_count += static_cast<double>(count);
    add_gradient(block, count, gradients, curvatures);
    if (request_ == GramRequest::none) return;
    weight_rows(block, count, curvatures);
    if (is_narrow()) return narrow::add_block(gram_lane_sums_, block, count, 0);
    if (request_ == GramRequest::in_double) return add_gram(block, count, transposed_, sums_.gram);
    add_gram(block, count, extended_transposed_, sums_.extended_gram);
  }

  [[nodiscard]] IrlsSums release_sums() && {
    const auto sum_lanes = [&](Index index) {
      return Pack<max_lanes>::load(lane_sums_.get_address(0, index)).sum();
    };
    sums_.gradient.resize(size_);
    sums_.diagonal.resize(size_);
    for (Index j = 0; j < size_; ++j) {
      sums_.gradient(j) = sum_lanes(2 * j);
      sums_.diagonal(j) = sum_lanes(2 * j + 1);
    }
    sums_.gradient_squares = sum_lanes(2 * size_);
    sums_.curvature_sum = sum_lanes(2 * size_ + 1);
    if (is_narrow()) sums_.gram = narrow::sum_lanes(gram_lane_sums_, size_);
    return std::move(sums_);
  }

 private:
  [[nodiscard]] bool is_narrow() const {
    return request_ == GramRequest::in_double && size_ <= max_narrow_size;
  }

  void add_gradient(const PanelMatrix<double>& block, Index count, const double* gradients,
                    const double* curvatures) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Number = Pack<Lanes>;
      constexpr int column_group = 4;
      const auto add_to = [&](Index index, const Number& sum) REGRESS_KERNEL {
        double* total = lane_sums_.get_address(0, index);
        (Number::load(total) + sum).store(total);
      };
      const Index stride = block.panel_stride();
      // Four columns share each load of the row terms. The padding columns of `block` are zero.
      for (Index first = 0; first < size_; first += column_group) {
        const double* panel = block.get_address(0, first);
        std::array<Number, column_group> gradient{};
        std::array<Number, column_group> diagonal{};
        for (Index row = 0; row < count; row += panel_height, panel += stride) {
          REGRESS_UNROLL
          for (Index i = 0; i < panel_height; i += Lanes) {
            const Number row_gradient = Number::load(gradients + row + i);
            const Number row_curvature = Number::load(curvatures + row + i);
            REGRESS_UNROLL
            for (int k = 0; k < column_group; ++k) {
              const Number z = Number::load(panel + k * panel_height + i);
              accumulate_product(gradient[k], z, row_gradient);
              accumulate_product(diagonal[k], z, z * row_curvature);
            }
          }
        }
        REGRESS_UNROLL
        for (int k = 0; k < column_group; ++k) {
          if (first + k >= size_) break;
          add_to(2 * (first + k), gradient[k]);
          add_to(2 * (first + k) + 1, diagonal[k]);
        }
      }
      Number squares{};
      Number curvature_sum{};
      for (Index row = 0; row < count; row += Lanes) {
        const Number gradient = Number::load(gradients + row);
        accumulate_product(squares, gradient, gradient);
        curvature_sum += Number::load(curvatures + row);
      }
      add_to(2 * size_, squares);
      add_to(2 * size_ + 1, curvature_sum);
    });
  }

  /// Multiplies each row by the square root of its curvature.
  static void weight_rows(PanelMatrix<double>& block, Index count, const double* curvatures) {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      for (Index row = 0; row < pad_to_panel(count); row += Lanes) {
        const Pack<Lanes> factor = square_root(Pack<Lanes>::load(curvatures + row));
        double* element = block.get_address(row, 0);
        for (Index j = block.cols(); j > 0; --j, element += panel_height) {
          (Pack<Lanes>::load(element) * factor).store(element);
        }
      }
    });
  }

  template <Precision Real>
  void add_gram(const PanelMatrix<double>& block, Index count, PanelMatrix<Real>& transposed,
                PanelMatrix<Real>& gram) const {
    for (Index row = 0; row < count; row += panel_height) {
      const MatrixView<double> panel{block.get_address(row, 0), size_, panel_height, panel_height,
                                     1};
      pack_panels(panel, transposed, row);
    }
    add_product(gram, transposed, transposed, {{0, size_}, {0, size_}, {0, count}, true});
  }

  Index size_;
  GramRequest request_;
  PanelMatrix<double> lane_sums_;  // The gradient and the diagonal in turn, then Σ g² and Σ c.
  PanelMatrix<double> gram_lane_sums_;
  PanelMatrix<double> transposed_;
  PanelMatrix<DoubleDouble> extended_transposed_;
  IrlsSums sums_;
};

/// Calls `visit(rows, block, predictors)` on each block of `range`, in order.
template <std::invocable<Range, PanelMatrix<double>&, const double*> Visit>
void for_each_block(const RowBlocks& matrix, const Vector<double>& coefficients, Range range,
                    GramRequest request, const Visit& visit) {
  const Index block_height = choose_block_height(matrix, request);
  auto block = PanelMatrix<double>::zero(std::min(block_height, range.size()), matrix.column_count);
  alignas(Pack<max_lanes>) std::array<double, max_block_height> predictors;
  for (Index first = range.begin; first < range.end; first += block_height) {
    const Range rows{first, std::min(first + block_height, range.end)};
    matrix.load_rows(rows, block);
    multiply_block(block, rows.size(), coefficients.data(), predictors.data());
    visit(rows, block, predictors.data());
  }
}

/// The approximate cost of a pass, in multiply-adds.
inline double estimate_cost(const RowBlocks& matrix, GramRequest request) {
  const Index size = matrix.column_count;
  const double gram_cost = request == GramRequest::none ? 0 : estimate_gram_cost<double>(size);
  return static_cast<double>(matrix.row_count) * (8 * static_cast<double>(size + 4) + gram_cost);
}

}  // namespace fused_pass

/// The sums of `loss` at the predictors Z · coefficients. Each row of Z is read once.
template <RowLoss Objective>
IrlsSums compute_irls_sums(const RowBlocks& matrix, const Objective& loss,
                           const Vector<double>& coefficients, GramRequest request) {
  using fused_pass::max_block_height;
  const Index partition_count = choose_partition_count(fused_pass::estimate_cost(matrix, request));
  std::vector<IrlsSums> sums(partition_count);
  parallel_for(partition_count, [&](Index partition) {
    fused_pass::Accumulator accumulator(matrix.column_count, request);
    alignas(Pack<max_lanes>) std::array<double, max_block_height> gradients;
    alignas(Pack<max_lanes>) std::array<double, max_block_height> curvatures;
    double objective = 0;
    fused_pass::for_each_block(
        matrix, coefficients,
        get_partition(matrix.row_count, partition, partition_count, max_block_height), request,
        [&](Range rows, PanelMatrix<double>& block, const double* predictors) {
          objective += loss.evaluate_rows(rows, predictors, gradients.data(), curvatures.data());
          accumulator.add_block(block, rows.size(), gradients.data(), curvatures.data());
        });
    sums[partition] = std::move(accumulator).release_sums();
    sums[partition].objective = objective;
  });
  for (Index partition = 1; partition < partition_count; ++partition) sums[0] += sums[partition];
  return std::move(sums[0]);
}

/// Writes Z · coefficients, and zeros up to a multiple of `max_lanes`.
inline void compute_predictors(const RowBlocks& matrix, const Vector<double>& coefficients,
                               double* output) {
  const double cost = fused_pass::estimate_cost(matrix, GramRequest::none);
  parallel_for_ranges(matrix.row_count, cost, fused_pass::max_block_height, [&](Range range) {
    fused_pass::for_each_block(matrix, coefficients, range, GramRequest::none,
                               [&](Range rows, PanelMatrix<double>&, const double* predictors) {
                                 std::copy_n(predictors, pad_to_panel(rows.size()),
                                             output + rows.begin);
                               });
  });
}

}  // namespace regress::detail
