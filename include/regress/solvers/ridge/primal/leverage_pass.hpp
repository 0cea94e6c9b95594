#pragma once

// One pass over the rows that scores many fits by leave-one-out. The residual of row i in the fit
// without it is rᵢ / (1 - hᵢ), where hᵢ is its leverage.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "regress/linalg/triangular.hpp"
#include "regress/solvers/ridge/primal/model_batch.hpp"

namespace regress::detail::ridge {

struct LeaveOneOutScores {
  Matrix<double> scores;                         ///< Σ w e² for each lambda and target.
  std::vector<std::vector<Index>> skipped_rows;  ///< Per lambda, the rows omitted as 1 - h cancels.
};

/// The smallest 1 - h that has 10 digits, if h has an absolute error of `error`.
inline double compute_min_complement(double error) { return std::min(0.5, 1e10 * error); }

template <class Kernel, class Real>
concept LeverageKernel =
    std::invocable<Kernel, const PanelMatrix<Real>&, PanelMatrix<Real>&, PanelMatrix<Real>&>;

/// Scores blocks of rows on one thread.
template <Precision Real>
class BlockScorer {
 public:
  static constexpr Index max_row_count = 96;

  BlockScorer(const ModelBatch<Real>& models, Index row_count)
      : models_(models),
        columns_(*models.columns),
        scaling_(columns_.make_scaling()),
        lambda_count_(std::ssize(models.min_complements)),
        // The tallest tile has 16 rows.
        block_((row_count + 15) / 16 * 16, columns_.column_count() + 1),
        projected_(block_.rows(), models.directions.rows()),
        scratch_(block_.rows(), columns_.feature_count),
        leverages_(Layout::zero(block_.rows(), lambda_count_)),
        sums_(PanelMatrix<double>::zero(columns_.target_count() * panel_height, lambda_count_)),
        skipped_rows_(models.min_complements.size()) {}

  /// Adds the rows in `range`. `compute_leverages(block, scratch, leverages)` writes the leverages
  /// without the intercept's term, from a block whose first columns are the centered features.
  template <class Scalar, LeverageKernel<Real> Kernel>
  void add_rows(const Observations<Scalar>& rows, Range range, const Kernel& compute_leverages) {
    if (range.size() < max_row_count) block_.set_zero();
    scaling_.load_block(rows.slice_rows(range.begin, range.size()), block_);
    compute_leverages(block_, scratch_, leverages_);
    invert_complements(range);
    const bool is_compressed = projected_.cols() > 0;
    if (is_compressed) {
      projected_.set_zero();
      add_product(projected_, block_, models_.directions,
                  {{0, block_.rows()}, {0, projected_.cols()}, {0, columns_.feature_count}});
    }
    for (Index t = 0, offset = 0; t < columns_.target_count(); ++t) {
      add_target(t, is_compressed ? projected_ : block_, offset);
      if (is_compressed) offset += models_.slopes[t].cols();
    }
  }

  [[nodiscard]] LeaveOneOutScores get_scores() const {
    LeaveOneOutScores total{Matrix<double>(lambda_count_, columns_.target_count()), skipped_rows_};
    for (Index t = 0; t < columns_.target_count(); ++t) {
      for (Index l = 0; l < lambda_count_; ++l) {
        total.scores(l, t) = Pack<max_lanes>::load(sums_.get_address(t * panel_height, l)).sum();
      }
    }
    return total;
  }

 private:
  using Layout = PanelMatrix<Real>;

  /// Replaces each leverage by 1 / (1 - h), or by 0 in a row that is skipped.
  void invert_complements(Range range) {
    const auto inverse_total_weight = static_cast<Real>(
        models_.fit_intercept ? DoubleDouble(1.0) / columns_.total_weight : DoubleDouble{});
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Number = PackOf<Real, Lanes>;
      using Plain = Pack<Lanes>;
      const Plain one = Plain::broadcast(1);
      const auto compute_complement = [&](Index row, Index l) REGRESS_KERNEL {
        const Number sqrt_weight =
            Layout::template load<Lanes>(block_.get_address(row, columns_.column_count()));
        const Number leverage = Layout::template load<Lanes>(leverages_.get_address(row, l));
        return static_cast<Plain>(
            Number(one) - sqrt_weight * sqrt_weight * broadcast<Lanes>(inverse_total_weight) -
            leverage);
      };
      for (Index l = 0; l < lambda_count_; ++l) {
        const Plain min_complement = Plain::broadcast(models_.min_complements[l]);
        Plain skipped_counts{};
        for (Index row = 0; row < block_.rows(); row += Lanes) {
          const Plain complement = compute_complement(row, l);
          skipped_counts += select_if_less(min_complement, complement, Plain{}, one);
          select_if_less(min_complement, complement, one / complement, Plain{})
              .store(leverages_.get_address(row, l));
        }
        if (skipped_counts.sum() > 0) record_skipped_rows(range, l);
      }
    });
  }

  [[gnu::noinline]] void record_skipped_rows(Range range, Index l) {
    for (Index i = 0; i < range.size(); ++i) {
      if (*leverages_.get_address(i, l) == 0) skipped_rows_[l].push_back(range.begin + i);
    }
  }

  /// Adds ((y - fitted) / (1 - h))² at each lambda. The slopes are on the columns of `inputs` from
  /// `offset` on, and the fitted values are not stored.
  void add_target(Index t, const Layout& inputs, Index offset) {
    const Layout& slopes = models_.slopes[t];
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using Plain = Pack<Lanes>;
      constexpr int height = is_double_double<Real> ? 1 : 2;
      constexpr int width = is_double_double<Real> ? 1 : (Lanes == 8 ? 8 : 4);
      for (Index first = 0; first < lambda_count_; first += width) {
        std::array<Plain, width> sums{};
        for (Index first_row = 0; first_row < block_.rows(); first_row += height * Lanes) {
          product::Tile<Real, Lanes, height, width> fitted;
          product::multiply<RightOperand::transposed, Lanes, height, width>(
              fitted, inputs, slopes, first_row, first, {0, slopes.cols()}, offset);
          REGRESS_UNROLL
          for (int i = 0; i < height; ++i) {
            const Index row = first_row + i * Lanes;
            const auto y =
                Layout::template load<Lanes>(block_.get_address(row, columns_.feature_count + t));
            const double* inverses = leverages_.get_address(row, first);
            REGRESS_UNROLL
            for (int l = 0; l < width; ++l) {
              const Plain error = static_cast<Plain>(y - fitted[i][l]) *
                                  Plain::load(inverses + l * Layout::column_stride);
              accumulate_product(sums[l], error, error);
            }
          }
        }
        double* totals = sums_.get_address(t * panel_height, first);
        REGRESS_UNROLL
        for (int l = 0; l < width; ++l, totals += panel_height)
          (Plain::load(totals) + sums[l]).store(totals);
      }
    });
  }

  const ModelBatch<Real>& models_;
  const ColumnStatistics<DoubleDouble>& columns_;
  ColumnScaling scaling_;
  Index lambda_count_;
  Layout block_;
  Layout projected_;
  Layout scratch_;
  Layout leverages_;
  PanelMatrix<double> sums_;  // A panel of lanes for each target.
  std::vector<std::vector<Index>> skipped_rows_;
};

/// Scores `models` on all of `rows`, in parallel.
template <class Real, class Scalar, LeverageKernel<Real> Kernel>
LeaveOneOutScores run_leverage_pass(const ModelBatch<Real>& models,
                                    const Observations<Scalar>& rows,
                                    const Kernel& compute_leverages) {
  const Index output_count =
      rows.feature_count() + std::ssize(models.min_complements) * (rows.target_count() + 3);
  const double operation_count = static_cast<double>(rows.row_count()) *
                                 static_cast<double>(rows.feature_count() + 4) *
                                 static_cast<double>(output_count);
  std::vector<LeaveOneOutScores> partitions(
      std::min(choose_partition_count(operation_count), rows.row_count()));
  parallel_for(std::ssize(partitions), [&](Index partition) {
    const Range range = get_partition(rows.row_count(), partition, std::ssize(partitions));
    const Index block_height = std::min(BlockScorer<Real>::max_row_count, range.size());
    BlockScorer<Real> scorer(models, block_height);
    for (Index first = range.begin; first < range.end; first += block_height) {
      scorer.add_rows(rows, {first, std::min(first + block_height, range.end)}, compute_leverages);
    }
    partitions[partition] = scorer.get_scores();
  });
  LeaveOneOutScores& total = partitions.front();
  for (std::size_t partition = 1; partition < partitions.size(); ++partition) {
    total.scores += partitions[partition].scores;
    for (std::size_t l = 0; l < total.skipped_rows.size(); ++l) {
      for (const Index row : partitions[partition].skipped_rows[l])
        total.skipped_rows[l].push_back(row);
    }
  }
  return std::move(total);
}

}  // namespace regress::detail::ridge
