#pragma once

// The cross-validation loss of a local regression at its sites.

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "regress/solvers/local/residuals.hpp"

namespace regress::detail::local {

/// `count` sites at equal intervals in tree order, or all of them if there are fewer.
inline std::vector<Index> subsample_sites(const SiteIndex& sites, Index count) {
  std::vector<Index> subsample(std::min(count, sites.size()));
  for (Index i = 0; i < std::ssize(subsample); ++i) {
    subsample[i] = (2 * i + 1) * sites.size() / (2 * std::ssize(subsample));
  }
  return subsample;
}

/// Clips a held-out prediction to the range of y, extended by a quarter on each side. That bounds
/// the loss, so one row with an outlying x cannot decide the search.
inline double clip_prediction(const SiteIndex& sites, double prediction) {
  const auto [min_y, max_y] = sites.get_y_range();
  const double margin = (max_y - min_y) / 4;
  return std::clamp(prediction, min_y - margin, max_y + margin);
}

/// The number of duplicate rows that form one observation, or 0 if all duplicates of a row do.
///
/// Duplicates are copies, unless x has many ties and y is discrete, so that rows agree by chance.
/// Then only the greatest common divisor of their counts is attributed to copying.
inline Index count_copies_per_observation(const TrainingData& data) {
  const Index distinct_row_count = data.sites.get_tree().get_total_item_count();
  if (distinct_row_count == data.sample.size()) return 0;
  UninitializedVector<double> values = data.sample.y;
  std::ranges::sort(values);
  const Index value_count = std::unique(values.begin(), values.end()) - values.begin();
  if (3 * value_count > distinct_row_count) return 0;
  Index copy_count = data.sample.size();
  for (Index row = 1; row < data.sample.size(); ++row) {
    if (!data.sample.is_duplicate(row)) copy_count = std::gcd(copy_count, row);
  }
  return 2 * copy_count * data.sites.size() <= data.sample.size() ? copy_count : 0;
}

/// Σ w e² over the rows of a site, and its derivatives in the fit there.
struct SiteLoss {
  double squares = 0;
  double value_derivative = 0;
  double leverage_derivative = 0;
};

/// The leave-one-out loss, from the `estimate` that includes the site. A row is left out with all
/// its duplicates, or with `copy_count` - 1 of them if that is not 0 and the site has several
/// values of y. Its error is the residual over 1 - leverage, or y - `refit(rows)` where that would
/// cancel.
template <std::invocable<Range> Refit>
REGRESS_INLINE SiteLoss compute_site_loss(const TrainingData& data, Index site,
                                          const Estimate& estimate, Index copy_count,
                                          const Refit& refit) {
  SiteLoss loss;
  const Range rows = data.get_rows(site);
  for (Range group{rows.begin, rows.begin}; group.end < rows.end; group.begin = group.end) {
    double weight = data.get_weight(group.end++);
    while (group.end < rows.end && data.sample.is_duplicate(group.end)) {
      weight += data.get_weight(group.end++);
    }
    const Index count =
        copy_count > 0 && group.size() < rows.size() ? group.size() / copy_count : 1;
    const double held_out_weight = count == 1 ? weight : weight / static_cast<double>(count);
    const double complement = 1 - held_out_weight * estimate.leverage;
    const bool is_accurate = complement > 1 / max_error_growth;
    const double y = data.get_y(group.begin);
    const double prediction = is_accurate ? y - (y - estimate.value) / complement : refit(group);
    const double clipped = clip_prediction(data.sites, prediction);
    const double error = y - clipped;
    loss.squares += weight * error * error;
    if (is_accurate && clipped == prediction) {
      const double derivative = 2 * weight * error / complement;
      loss.value_derivative -= derivative;
      loss.leverage_derivative += derivative * error * held_out_weight;
    }
  }
  return loss;
}

/// Calls `consume(solver, i, estimate)` with the fit at `sites[i]`, which ascend with one feature.
template <std::invocable<QuerySolver&, Index, Estimate> Consume>
void solve_with_leverage(const TrainingData& data, const Window& window,
                         std::span<const Index> sites, const Consume& consume) {
  const KdTree& tree = data.sites.get_tree();
  solve_queries(
      data.sites, window, std::ssize(sites), Output::leverage,
      [&](Index i, Index j) { return tree.get_coordinate(sites[i], j); }, consume);
}

/// The leave-one-out Σ w e² at each of `sites`.
inline std::vector<double> compute_leave_one_out_losses(const TrainingData& data,
                                                        const Window& window,
                                                        std::span<const Index> sites,
                                                        Index copy_count) {
  std::vector<double> losses(sites.size());
  solve_with_leverage(data, window, sites, [&](QuerySolver& solver, Index i, const Estimate& fit) {
    const auto refit = [&](Range group) {
      Holdout holdout{{sites[i], sites[i] + 1}};
      for (auto [row, end] = data.get_rows(sites[i]); row < end; ++row) {
        if (group.begin <= row && row < group.end) continue;
        holdout.remainder.weight += data.get_weight(row);
        holdout.remainder.response += data.get_weight(row) * data.get_y(row);
      }
      return solver.solve(data.sample.get_x(group.begin), Output::value, holdout).value;
    };
    losses[i] = compute_site_loss(data, sites[i], fit, copy_count, refit).squares;
  });
  return losses;
}

/// With one feature, Σ w e² / Σ w over `sites`, where each is left out with `gap` sites on each
/// side.
inline double compute_leave_block_out_error(const TrainingData& data, const Window& window,
                                            std::span<const Index> sites, Index gap) {
  QuerySolver solver(data.sites, window);
  double squares = 0;
  double total_weight = 0;
  for (const Index site : sites) {
    const Holdout holdout{{site - gap, site + gap + 1}};
    const double* x = &data.sites.get_tree().get_coordinate(site);
    const double prediction =
        clip_prediction(data.sites, solver.solve(x, Output::value, holdout).value);
    for (auto [row, end] = data.get_rows(site); row < end; ++row) {
      const double error = data.get_y(row) - prediction;
      squares += data.get_weight(row) * error * error;
      total_weight += data.get_weight(row);
    }
  }
  return squares / total_weight;
}

}  // namespace regress::detail::local
