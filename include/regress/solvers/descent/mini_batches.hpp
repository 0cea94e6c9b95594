#pragma once

// One epoch of steps on shuffled mini-batches, with no copy of the data.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "regress/kernels/random.hpp"
#include "regress/solvers/descent/descent_fit.hpp"
#include "regress/solvers/descent/iteration.hpp"
#include "regress/solvers/descent/quadratic.hpp"

namespace regress::detail {

struct BatchSettings {
  Index batch_size;
  std::uint64_t seed;
  bool standardize;
};

/// The shuffle has two levels: blocks of consecutive rows are drawn at random into a buffer that
/// fits in cache, and batches are drawn at random from the buffer. Filling a buffer takes longer
/// than its steps, so each thread fills its own, and the threads take their steps in a fixed order.
/// The result does not depend on the number of threads.
///
/// With H the covariance in step units, the automatic rate is 1 / 2(‖H‖ + trace H / batch_size), at
/// which a typical batch is stable. ‖H‖ is the Frobenius norm, whose square is the mean of (zᵢ·zₖ)²
/// over pairs of rows. A step is at most Polyak's step for its batch, which bounds the effect of an
/// outlying row.
template <FloatOrDouble Scalar>
class MiniBatches {
 public:
  /// `row_count` counts the `rows` of positive weight.
  MiniBatches(const Observations<Scalar>& rows, Index row_count, StochasticState& state,
              std::optional<double> given_rate, const BatchSettings& settings)
      : rows_(rows),
        state_(state),
        given_rate_(given_rate),
        scaling_(state.columns.make_scaling()),
        units_(compute_feature_deviations<Scalar>(state.columns), state.columns.scales,
               settings.standardize),
        batch_size_(std::min(settings.batch_size, row_count)),
        // Long blocks are read from memory twice as fast, and short ones shuffle better.
        block_length_(rows.row_count() * rows.feature_count() > 1 << 20 && rows.feature_count() < 64
                          ? 256
                          : 64),
        width_(pad_to_panel(scaling_.column_count() + 1)),
        vectors_(Matrix<double>::Zero(width_, 4)),
        inverse_mean_weight_(static_cast<double>(state.columns.weights.row_count) /
                             state.columns.total_weight.high) {
    for (Index j = 0; j < rows.feature_count(); ++j) {
      const double factor = units_.factors(j);
      const double variance = std::pow(factor * state.columns.get_standard_deviation(j), 2);
      vectors_(j, metric) = factor * factor;
      trace_ += variance;
      diagonal_squares_ += variance * variance;
    }
    if (trace_ == 0) trace_ = diagonal_squares_ = 1;
    constexpr Index buffer_length = 1 << 16;  // 512 KiB.
    buffer_block_count_ =
        std::min(count_blocks(), std::max<Index>(4, buffer_length / (width_ * block_length_)));
    constexpr Index max_thread_count = 4;  // The steps are about a quarter of the work.
    const double element_count =
        static_cast<double>(rows.row_count()) * static_cast<double>(width_);
    buffers_.resize(std::min({max_thread_count, choose_partition_count(8 * element_count),
                              count_blocks() / buffer_block_count_}));
    const Index height = std::min(block_length_, rows.row_count());
    for (Buffer& buffer : buffers_) {
      for (Index k = 0; k < buffer_block_count_; ++k) buffer.blocks.emplace_back(width_, height);
      buffer.rows.resize(buffer_block_count_ * height);
    }
  }

  /// The rate at the end of the last epoch.
  [[nodiscard]] double get_learning_rate() const {
    return given_rate_.value_or(units_.to_learning_rate(compute_step_rate()));
  }

  void run_epoch() {
    const Index feature_count = rows_.feature_count();
    // With a slope of -1 on y, a row's product with the slopes is its residual.
    vectors_.col(slopes).head(feature_count) = state_.slopes;
    vectors_.col(average).head(feature_count) = state_.average_slopes;
    vectors_(feature_count, slopes) = -1;

    Random random(state_.seed);
    const std::vector<Index> order = random.make_permutation(count_blocks());
    const std::uint64_t buffer_seed = random.next_bits();
    state_.seed = random.next_bits();
    // Both count blocks of `order`. Nothing between them throws, so no thread waits forever.
    std::atomic<Index> claimed_count = 0;
    std::atomic<Index> finished_count = 0;
    parallel_for(std::ssize(buffers_), [&](Index thread) {
      for (Index first = 0;
           (first = claimed_count.fetch_add(buffer_block_count_)) < count_blocks();) {
        const Index count = std::min(buffer_block_count_, count_blocks() - first);
        const RowPointers shuffled_rows = fill_buffer(
            buffers_[thread], std::span(order).subspan(first, count), Random(buffer_seed + first));
        while (finished_count != first) std::this_thread::yield();
        dispatch([&]<int Lanes>() REGRESS_KERNEL {
          if (!given_rate_) sample_pairs<Lanes>(shuffled_rows);
          take_steps<Lanes>(shuffled_rows, first + count == count_blocks());
        });
        finished_count += count;
      }
    });
    state_.slopes = vectors_.col(slopes).head(feature_count);
    state_.average_slopes = vectors_.col(average).head(feature_count);
  }

 private:
  static constexpr Index max_group_size = 64;  // The rows whose residuals are stored at once.
  enum Column { slopes, average, gradient, metric };  // `metric` holds the squared factors.

  struct Buffer {
    std::vector<PanelMatrix<double>> blocks;
    std::vector<const double*> rows;
  };
  using RowPointers = std::span<const double* const>;

  [[nodiscard]] Index count_blocks() const {
    return (rows_.row_count() + block_length_ - 1) / block_length_;
  }
  [[nodiscard]] REGRESS_INLINE double* get_column(Column column) {
    return vectors_.data() + column * width_;
  }

  /// The offset of feature j in a buffered row.
  [[nodiscard]] REGRESS_INLINE Index get_offset(Index j) const {
    return (j >> 3) * buffers_.data()->blocks.data()->panel_stride() + (j & 7);
  }

  [[nodiscard]] double compute_step_rate() const {
    if (given_rate_) return units_.to_step_rate(*given_rate_);
    // A prior of one pair at the upper limit keeps the rate small until pairs have been sampled.
    const double sampled_norm =
        trace_ * std::sqrt((state_.pair_squares + 1) / (state_.pair_count + 1));
    const double norm =
        std::clamp(sampled_norm, std::min(trace_, std::sqrt(diagonal_squares_)), trace_);
    return state_.rate_factor / (2 * (norm + trace_ / static_cast<double>(batch_size_)));
  }

  /// Loads these blocks, and returns their rows of positive weight in random order.
  RowPointers fill_buffer(Buffer& buffer, std::span<const Index> block_indices,
                          Random random) const {
    Index count = 0;
    for (Index k = 0; k < std::ssize(block_indices); ++k) {
      const Index first = block_indices[k] * block_length_;
      const Observations<Scalar> block_rows =
          rows_.slice_rows(first, std::min(block_length_, rows_.row_count() - first));
      scaling_.load_transposed_block(block_rows, buffer.blocks[k]);
      for (Index i = 0; i < block_rows.row_count(); ++i) {
        if (block_rows.get_weight(i) == 0) continue;
        const double*& slot = buffer.rows[random.next_index(count + 1)];
        buffer.rows[count++] = slot;
        slot = buffer.blocks[k].get_address(0, i);
      }
    }
    return RowPointers(buffer.rows).first(count);
  }

  template <int Lanes>
  REGRESS_INLINE void sample_pairs(RowPointers shuffled_rows) {
    using Number = Pack<Lanes>;
    for (Index i = 1; i < std::ssize(shuffled_rows); i += 8) {
      Number sum{};
      for (Index j = 0; j < width_; j += Lanes) {
        accumulate_product(
            sum,
            Number::load(shuffled_rows[i] + get_offset(j)) * Number::load(get_column(metric) + j),
            Number::load(shuffled_rows[i - 1] + get_offset(j)));
      }
      const double product = sum.sum() * inverse_mean_weight_ / trace_;
      state_.pair_squares += product * product;
      state_.pair_count += 1;
    }
  }

  /// A batch may span buffers. The last of an epoch may be short, with the same step for each row.
  template <int Lanes>
  REGRESS_INLINE void take_steps(RowPointers shuffled_rows, bool is_last_buffer) {
    const double step_length =
        2 * compute_step_rate() * inverse_mean_weight_ / static_cast<double>(batch_size_);
    for (Index first = 0; first < std::ssize(shuffled_rows);) {
      const Index count = std::min(
          {max_group_size, batch_size_ - pending_count_, std::ssize(shuffled_rows) - first});
      add_gradient<Lanes>(shuffled_rows.data() + first, count);
      first += count;
      if (pending_count_ == batch_size_) take_step<Lanes>(step_length);
    }
    if (is_last_buffer && pending_count_ > 0) take_step<Lanes>(step_length);
  }

  template <int Lanes>
  REGRESS_INLINE void add_gradient(const double* const* rows, Index count) {
    using Number = Pack<Lanes>;
    std::array<double, max_group_size> residuals;
    double squares = 0;
    for (Index i = 0; i < count; ++i) {
      Number sum{};
      for (Index j = 0; j < width_; j += Lanes) {
        accumulate_product(sum, Number::load(rows[i] + get_offset(j)),
                           Number::load(get_column(slopes) + j));
      }
      residuals[i] = sum.sum();
      squares += residuals[i] * residuals[i];
    }
    for (Index j = 0; j < rows_.feature_count(); j += Lanes) {
      Number sum = Number::load(get_column(gradient) + j);
      for (Index i = 0; i < count; ++i) {
        accumulate_product(sum, Number::load(rows[i] + get_offset(j)),
                           Number::broadcast(residuals[i]));
      }
      sum.store(get_column(gradient) + j);
    }
    pending_count_ += count;
    pending_squares_ += squares;
  }

  template <int Lanes>
  REGRESS_INLINE void take_step(double step_length) {
    using Number = Pack<Lanes>;
    if (!given_rate_) {
      Number squares{};
      for (Index j = 0; j < width_; j += Lanes) {
        const Number g = Number::load(get_column(gradient) + j);
        accumulate_product(squares, g * Number::load(get_column(metric) + j), g);
      }
      if (step_length * squares.sum() > pending_squares_)
        step_length = pending_squares_ / squares.sum();
    }
    // Iterate k has the weight k³, which discounts the start and still averages the noise.
    state_.averaged_row_count += static_cast<double>(pending_count_);
    const double fraction =
        std::min(1.0, 4 * static_cast<double>(pending_count_) / state_.averaged_row_count);
    for (Index j = 0; j < width_; j += Lanes) {
      const Number direction =
          Number::load(get_column(gradient) + j) * Number::load(get_column(metric) + j);
      const Number iterate =
          Number::load(get_column(slopes) + j) - direction * Number::broadcast(step_length);
      const Number mean = Number::load(get_column(average) + j);
      iterate.store(get_column(slopes) + j);
      multiply_add(iterate - mean, Number::broadcast(fraction), mean)
          .store(get_column(average) + j);
      Number{}.store(get_column(gradient) + j);
    }
    pending_count_ = 0;
    pending_squares_ = 0;
  }

  const Observations<Scalar>& rows_;
  StochasticState& state_;
  std::optional<double> given_rate_;
  ColumnScaling scaling_;
  StepUnits units_;
  Index batch_size_;
  Index block_length_;
  Index width_;
  Matrix<double> vectors_;
  double inverse_mean_weight_;  // In scaled units.
  double trace_ = 0;
  double diagonal_squares_ = 0;
  Index buffer_block_count_ = 0;
  std::vector<Buffer> buffers_;  // One for each thread.
  Index pending_count_ = 0;      // Rows in the gradient since the last step.
  double pending_squares_ = 0;
};

}  // namespace regress::detail
