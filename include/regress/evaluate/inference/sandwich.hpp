#pragma once

// Robust estimates of the covariance of the effects Uᵀ √w y: the meat M of the sandwich estimator
// R⁻¹ M R⁻ᵀ. The score of a row is u √w r.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "regress/evaluate/inference/row_blocks.hpp"

namespace regress::detail {

/// The lower triangle of Σ (T v)(T v)ᵀ over vectors v. T is the identity if `transform` is empty.
class OuterProductSum {
 public:
  OuterProductSum(Index size, const Matrix<double>& transform)
      : sum_(PanelMatrix<double>::zero(size, size)) {
    if (transform.size() > 0) transform_ = PanelMatrix<double>::from(transform);
  }

  /// Adds the first `count` columns of `vectors`.
  void add_columns(const PanelMatrix<double>& vectors, Index count) {
    const Range all{0, sum_.rows()};
    if (transform_.rows() == 0) {
      return add_product(sum_, vectors, vectors, {all, all, {0, count}, true});
    }
    auto transformed = PanelMatrix<double>::zero(all.size(), count);
    add_product<RightOperand::plain>(transformed, transform_, vectors, {all, {0, count}, all});
    add_product(sum_, transformed, transformed, {all, all, {0, count}, true});
  }

  void add_vector(const double* vector) {
    if (buffer_.cols() == 0) buffer_ = PanelMatrix<double>::zero(sum_.rows(), buffer_capacity);
    for (Index j = 0; j < buffer_.rows(); ++j) buffer_.set(j, buffered_count_, vector[j]);
    if (++buffered_count_ == buffer_capacity) flush_buffer();
  }

  [[nodiscard]] Matrix<double> compute_sum() {
    flush_buffer();
    return make_symmetric(sum_, sum_.rows());
  }

 private:
  static constexpr Index buffer_capacity = 64;

  void flush_buffer() {
    if (buffered_count_ > 0) add_columns(buffer_, std::exchange(buffered_count_, 0));
  }

  PanelMatrix<double> transform_;
  PanelMatrix<double> buffer_;
  PanelMatrix<double> sum_;
  Index buffered_count_ = 0;
};

// Each `compute_..._meat` returns T M Tᵀ, with T as in `OuterProductSum`.

/// Σ s sᵀ / (1 - h)^leverage_power over the scores s. The power is 0, 1 or 2.
template <FloatOrDouble Scalar>
Matrix<double> compute_heteroscedastic_meat(const OrthonormalFit<Scalar>& fit,
                                            const Observations<Scalar>& rows, int leverage_power,
                                            const Matrix<double>& transform) {
  const Index rank = fit.get_rank();
  const Index partition_count = choose_block_partition_count(fit, rows);
  std::vector<OuterProductSum> sums;
  for (Index k = 0; k < partition_count; ++k) sums.emplace_back(rank, transform);
  for_each_training_block(
      fit, rows, partition_count, [&](Index partition, OrthonormalBlock& block) {
        const Index count = block.range.size();
        for (Index i = 0; i < count && leverage_power > 0; ++i) {
          const double complement = 1 - block.leverages[i];
          if (std::abs(complement) < unit_leverage_tolerance) {
            throw_error("row ", block.range.begin + i,
                        " has leverage 1, so hc2 and hc3 are undefined: use hc0 or hc1");
          }
          block.residuals[i] /= leverage_power == 2 ? complement : std::sqrt(complement);
        }
        dispatch([&]<int Lanes>() REGRESS_KERNEL {
          for (Index j = 0; j < rank; j += Lanes) {
            for (Index i = 0; i < count; ++i) {
              double* address = block.coordinates.get_address(j, i);
              (Pack<Lanes>::load(address) * broadcast<Lanes>(block.residuals[i])).store(address);
            }
          }
        });
        sums[partition].add_columns(block.coordinates, count);
      });
  Matrix<double> meat = sums[0].compute_sum();
  for (Index k = 1; k < partition_count; ++k) meat += sums[k].compute_sum();
  return meat;
}

/// Calls `visit(row, score)` for each row of positive weight, in order.
template <FloatOrDouble Scalar, std::invocable<Index, const Vector<double>&> Visit>
void for_each_score(const OrthonormalFit<Scalar>& fit, const Observations<Scalar>& rows,
                    const Visit& visit) {
  Vector<double> score(fit.get_rank());
  for_each_training_block(fit, rows, 1, [&](Index, const OrthonormalBlock& block) {
    for (Index i = 0; i < block.range.size(); ++i) {
      if (rows.get_weight(block.range.begin + i) == 0) continue;
      for (Index j = 0; j < score.size(); ++j) {
        score(j) = block.coordinates(j, i) * block.residuals[i];
      }
      visit(block.range.begin + i, score);
    }
  });
}

/// The Bartlett weight 1 - j / (lags + 1) is the overlap of two windows of lags + 1 rows at lag j.
/// The sum over lags is therefore a sum over window totals, whose cost is independent of `lags`.
template <FloatOrDouble Scalar>
Matrix<double> compute_newey_west_meat(const OrthonormalFit<Scalar>& fit,
                                       const Observations<Scalar>& rows, Index lags,
                                       const Matrix<double>& transform) {
  const Index rank = fit.get_rank();
  Matrix<double> window = Matrix<double>::Zero(rank, lags + 1);  // A ring buffer of scores.
  Vector<double> window_total = Vector<double>::Zero(rank);
  OuterProductSum sum(rank, transform);
  Index position = 0;
  const auto push_score = [&](Index /*row*/, const Vector<double>& score) {
    auto oldest = window.col(position++ % window.cols());
    window_total += score - oldest;
    oldest = score;
    sum.add_vector(window_total.data());
  };
  for_each_score(fit, rows, push_score);
  const Vector<double> zero_score = Vector<double>::Zero(rank);
  for (Index lag = 0; lag < lags; ++lag) push_score(0, zero_score);
  return sum.compute_sum() / static_cast<double>(window.cols());
}

/// The plug-in lag count of Newey and West (1994), 1.1447 (n (Σ |j| γⱼ / Σ γⱼ)²)^⅓, with the sums
/// over |j| ≤ 4 (n / 100)^(2/9). Here γⱼ is the trace of the autocovariance of the slopes' scores
/// in orthonormal coordinates, so it is invariant to the units, signs and order of the columns, and
/// to their offsets if there is an intercept.
template <FloatOrDouble Scalar>
Index choose_newey_west_lags(const OrthonormalFit<Scalar>& fit, const Observations<Scalar>& rows) {
  const Index size = fit.effects.size() > 0 ? fit.effects.size() : fit.get_rank();
  const auto n = static_cast<double>(fit.weights.row_count);
  const double max_lag = std::floor(4 * std::pow(n / 100, 2.0 / 9));
  Matrix<double> window = Matrix<double>::Zero(size, static_cast<Index>(max_lag));
  Vector<double> window_total = Vector<double>::Zero(size);   // Σ sₜ₋ⱼ for 1 ≤ j ≤ max_lag.
  Vector<double> window_moment = Vector<double>::Zero(size);  // Σ j sₜ₋ⱼ.
  double covariance_sum = 0;
  double covariance_moment = 0;
  Index position = 0;
  for_each_score(fit, rows, [&](Index, const Vector<double>& full_score) {
    const auto score = full_score.tail(size);
    covariance_sum += score.dot(score + 2 * window_total);
    covariance_moment += 2 * score.dot(window_moment);
    auto oldest = window.col(position++ % window.cols());
    window_total += score - oldest;
    window_moment += window_total - max_lag * oldest;
    oldest = score;
  });
  const double ratio = covariance_sum == 0 ? 0 : covariance_moment / covariance_sum;
  return static_cast<Index>(std::min(n - 1, 1.1447 * std::cbrt(ratio * ratio * n)));
}

}  // namespace regress::detail
