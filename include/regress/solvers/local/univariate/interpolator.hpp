#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "regress/kernels/chebyshev.hpp"
#include "regress/solvers/local/univariate/group_solver.hpp"

namespace regress::detail::local {

/// Solves sorted queries on one feature, by interpolation where they are dense.
///
/// Under a Gaussian of constant bandwidth the fitted curve is analytic, so on an interval of two
/// bandwidths its values at the Chebyshev points determine it to rounding error. An interval whose
/// series has not converged is bisected. The `GroupSolver` takes the remaining queries.
class CurveInterpolator {
 public:
  CurveInterpolator(const SiteIndex& sites, const Window& window, QuerySolver& solver,
                    Output output)
      : solver_(&solver),
        window_(&window),
        output_(output),
        group_solver_(sites, window, solver, output) {}

  void solve(std::span<const double> x, std::span<Estimate> estimates) {
    const bool is_analytic =
        window_->settings.is_gaussian() && window_->settings.width_rule != WidthRule::span;
    for (std::size_t first = 0, size = 0; first < x.size(); first += size) {
      const std::span rest = x.subspan(first);
      const auto is_near = [&](double query) {
        return (query - rest[0]) * window_->scales[0] <= max_length * window_->bandwidth;
      };
      size = is_analytic && rest.size() >= min_query_count && is_near(rest[min_query_count - 1])
                 ? std::ranges::partition_point(rest, is_near) - rest.begin()
                 : std::min<std::size_t>(rest.size(), GroupSolver::group_size);
      solve_interval(rest.first(size), estimates.subspan(first, size));
    }
  }

 private:
  /// Of an interval, in bandwidths.
  static constexpr double max_length = 2;
  /// A series is slower than direct solves for fewer queries.
  static constexpr std::size_t min_query_count = std::size_t{3} * Chebyshev::size;
  /// The last four coefficients must be under this fraction of the values.
  static constexpr double series_tolerance = 1e-12;

  void solve_interval(std::span<const double> x, std::span<Estimate> estimates) {
    if (x.size() < min_query_count) {
      group_solver_.solve(x, estimates);
    } else if (x.front() == x.back()) {
      std::ranges::fill(estimates, solver_->solve(x.data(), output_));
    } else if (!try_interpolate(x, estimates)) {
      const std::size_t half = x.size() / 2;
      solve_interval(x.first(half), estimates.first(half));
      solve_interval(x.subspan(half), estimates.subspan(half));
    }
  }

  bool try_interpolate(std::span<const double> x, std::span<Estimate> estimates) {
    start_ = x.front();
    length_ = x.back() - x.front();
    // The distance to the last neighbor is 1-Lipschitz in the query, which bounds any widening.
    const double max_radius =
        (solver_->find_neighbors(&x.front()).radius + solver_->find_neighbors(&x.back()).radius +
         length_ * window_->scales[0]) /
        2;
    if (window_->settings.get_radius_factor() * max_radius > window_->bandwidth) return false;

    Chebyshev::Values points = Chebyshev::get_instance().points;
    for (double& point : points) point = start_ + length_ * point;
    std::array<Estimate, Chebyshev::size> samples;
    group_solver_.solve(points, samples);
    for (const auto field : {&Estimate::value, &Estimate::leverage, &Estimate::variance}) {
      Chebyshev::Values values{};
      double magnitude = 0;
      for (int k = 0; k < Chebyshev::size; ++k) {
        values[k] = samples[k].*field;
        magnitude = std::max(magnitude, std::abs(values[k]));
      }
      if (field == &Estimate::value) magnitude = std::min(magnitude, 1.0);  // The range of y.
      const auto series = fit_series(points, values, series_tolerance * magnitude);
      if (!series) return false;
      evaluate_series(*series, x,
                      [&](Index i, double value) REGRESS_KERNEL { estimates[i].*field = value; });
      if (output_ == Output::value) break;
    }
    return true;
  }

  /// The interpolating series, if it has converged. Far from the origin, rounding moves `points`
  /// off the Chebyshev points, which iterative refinement corrects.
  [[nodiscard]] std::optional<Chebyshev::Values> fit_series(const Chebyshev::Values& points,
                                                            const Chebyshev::Values& values,
                                                            double tolerance) const {
    const auto is_small = [&](double term) { return std::abs(term) <= tolerance; };
    Chebyshev::Values series{};
    Chebyshev::Values residuals = values;
    for (int iteration = 0; iteration < 6; ++iteration) {
      const Chebyshev::Values correction =
          Chebyshev::get_instance().compute_coefficients(residuals);
      for (int k = 0; k < Chebyshev::size; ++k) series[k] += correction[k];
      evaluate_series(series, points, [&](Index k, double value) REGRESS_KERNEL {
        residuals[k] = values[k] - value;
      });
      if (!std::ranges::all_of(residuals, is_small)) continue;
      if (std::all_of(series.end() - 4, series.end(), is_small)) return series;
      break;
    }
    return std::nullopt;
  }

  /// Calls `store(i, value)` with the value of the series at each x.
  template <std::invocable<Index, double> Store>
  void evaluate_series(const Chebyshev::Values& series, std::span<const double> x,
                       const Store& store) const {
    dispatch([&]<int Lanes>() REGRESS_KERNEL {
      using P = Pack<Lanes>;
      const Index count = std::ssize(x);
      for (Index first = 0; first < count; first += Lanes) {
        const Index i = std::min(first, count - Lanes);  // The last pack overlaps the previous one.
        const P offset = P::load(&x[i]) - P::broadcast(start_);
        const P value = Chebyshev::evaluate_series(series, offset / P::broadcast(length_));
        for (int lane = 0; lane < Lanes; ++lane) store(i + lane, value[lane]);
      }
    });
  }

  QuerySolver* solver_;
  const Window* window_;
  Output output_;
  GroupSolver group_solver_;
  double start_ = 0;  ///< Of the current interval.
  double length_ = 0;
};

}  // namespace regress::detail::local
