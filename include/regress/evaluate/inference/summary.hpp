#pragma once

// The options and the result of `summarize`, and its text format.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "regress/data/labels.hpp"
#include "regress/linalg/tolerances.hpp"

namespace regress {

enum class Covariance {
  classical,   ///< Independent errors whose variance is σ² / w.
  hc0,         ///< White's: independent errors of any variance.
  hc1,         ///< hc0 times n / (n - rank).
  hc2,         ///< Squared residuals over 1 - leverage.
  hc3,         ///< Squared residuals over (1 - leverage)².
  newey_west,  ///< Errors correlated with those of nearby rows.
  cluster,     ///< Errors correlated within groups.
};

struct SummaryOptions {
  Covariance covariance = Covariance::classical;
  std::optional<Index> lags = {};  ///< For `newey_west`. Unset, it is chosen from the data.
  Labels clusters = {};            ///< For `cluster`: one label for each row.
  double level = 0.95;             ///< Of the confidence intervals.
  std::vector<std::string> feature_names = {};
  /// The weights are 1 / σ² and not merely proportional to it, so no variance is estimated. Tests
  /// are then z and χ². It needs the `classical` covariance.
  bool known_variance = false;
  Labels second_clusters = {};  ///< For two-way clustering: a second label for each row.
};

namespace detail {

/// The covariance of the retained terms as D R⁻¹ M R⁻ᵀ D, where M is that of the effects. The
/// factors keep the digits that their product loses to collinearity.
struct CovarianceFactors {
  std::vector<Index> term_indices;  ///< For each row of R⁻¹, its index among all the terms.
  std::vector<int> unit_exponents;  ///< log₂ of the diagonal matrix D.
  Matrix<double> inverse;           ///< R⁻¹.
  Matrix<double> meat;              ///< M.
  double variance_floor = 0;        ///< The variance of an effect that is zero to rounding.
  double estimate_rounding = 0;     ///< The relative rounding error of the estimates.

  /// Bounds on the rounding errors of the diagonal of M.
  [[nodiscard]] Vector<double> compute_meat_errors() const {
    return meat_rounding * meat.diagonal().array().abs() + variance_floor;
  }
};

}  // namespace detail

/// An inference table. The vectors have one entry for each term, the intercept first if there is
/// one. A statistic that is undefined for the data is NaN, and `notes` gives the reason.
struct Summary {
  static constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

  std::vector<std::string> names;
  Vector<double> estimates;
  Vector<double> standard_errors;
  Vector<double> t_values;  ///< z values with `known_variance`.
  Vector<double> p_values;  ///< Two-sided.
  Vector<double> lower;     ///< The confidence intervals, at `level`.
  Vector<double> upper;
  Matrix<double> covariance;
  std::vector<Index> aliased;  ///< Indices into `coefficients()`, which excludes the intercept.

  Covariance covariance_type = Covariance::classical;
  Index lags = 0;  ///< The lag count that `newey_west` used.
  double level = 0.95;
  Index observations = 0;  ///< Rows of positive weight.
  Index model_df = 0;
  Index residual_df = 0;
  double residual_sd = undefined;
  double r_squared = undefined;  ///< Uncentred if there is no intercept.
  double adjusted_r_squared = undefined;
  /// Wald's test that every slope is 0, with the chosen covariance. With `known_variance`,
  /// `f_statistic * model_df` is χ².
  double f_statistic = undefined;
  double f_p_value = undefined;
  double log_likelihood = undefined;
  double aic = undefined;  ///< AIC and BIC count σ as a parameter, unless it is known.
  double bic = undefined;
  double condition_number = undefined;  ///< Of √w [1 X] without its aliased columns, unscaled.
  std::vector<std::string> notes;
  bool has_intercept = true;
  Index cluster_count = 0;  ///< For `cluster`: the clusters that have a row of positive weight.
  /// The degrees of freedom of t, and of the denominator of F: the smaller cluster count minus 1
  /// for `cluster`, 0 with `known_variance`, and otherwise `residual_df`.
  Index test_df = 0;
  Index second_cluster_count = 0;  ///< As `cluster_count`, for `second_clusters`.
  bool known_variance = false;
  double chi_squared = undefined;          ///< With `known_variance`: Σ w r².
  double chi_squared_p_value = undefined;  ///< Its upper tail on `residual_df`.
  double quantile = undefined;             ///< τ, for a `Quantile` model.
  detail::CovarianceFactors factors;       ///< For `test_hypothesis`.
};

namespace detail {

inline double get_denominator_df(const Summary& summary) {
  return summary.known_variance ? std::numeric_limits<double>::infinity()
                                : static_cast<double>(summary.test_df);
}

}  // namespace detail

namespace detail::summary_format {

inline std::string format_number(double value, int digits = 5) {
  if (std::isnan(value)) return "NA";
  std::array<char, 32> buffer{};
  const auto result = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                    std::chars_format::general, digits);
  return {buffer.data(), result.ptr};
}

inline std::string format_p_value(double p) { return p < 2e-16 ? "< 2e-16" : format_number(p, 3); }

inline const char* get_significance_code(double p) {
  if (p < 0.001) return " ***";
  if (p < 0.01) return " **";
  if (p < 0.05) return " *";
  return p < 0.1 ? " ." : "";
}

/// Replaces control characters by spaces, so that a name cannot contain a terminal escape sequence.
inline std::string replace_control_characters(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < 32 || c == 127; }, ' ');
  return text;
}

inline Index count_utf8_code_points(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char c) { return c >> 6U != 2; });
}

inline std::string format_coefficients(const Summary& summary) {
  constexpr std::size_t column_count = 7;
  std::vector<std::array<std::string, column_count>> lines{
      {"", "Estimate", "Std. Error", summary.known_variance ? "z value" : "t value",
       summary.known_variance ? "Pr(>|z|)" : "Pr(>|t|)",
       format_number(50 * (1 - summary.level)) + " %",
       format_number(50 * (1 + summary.level)) + " %"}};
  for (Index j = 0; j < summary.estimates.size(); ++j) {
    lines.push_back({replace_control_characters(summary.names[j]),
                     format_number(summary.estimates(j), 6),
                     format_number(summary.standard_errors(j)),
                     format_number(summary.t_values(j), 4), format_p_value(summary.p_values(j)),
                     format_number(summary.lower(j)), format_number(summary.upper(j))});
  }
  std::array<Index, column_count> widths{};
  for (const auto& line : lines) {
    for (std::size_t k = 0; k < column_count; ++k) {
      widths[k] = std::max(widths[k], count_utf8_code_points(line[k]));
    }
  }
  std::string text;
  for (Index term = -1; const auto& line : lines) {
    text.append(line[0]).append(widths[0] - count_utf8_code_points(line[0]), ' ');
    for (std::size_t k = 1; k < column_count; ++k) {
      text.append(2 + widths[k] - count_utf8_code_points(line[k]), ' ').append(line[k]);
    }
    text.append(term < 0 ? "" : get_significance_code(summary.p_values(term))).append("\n");
    ++term;
  }
  return text;
}

inline std::string format_heading(const Summary& summary) {
  constexpr std::array names{"", "HC0", "HC1", "HC2", "HC3", "Newey-West", "clustered"};
  if (!std::isnan(summary.quantile)) {
    return format_message("Coefficients at quantile ", summary.quantile, ":\n");
  }
  if (summary.known_variance) return "Coefficients, with known variances:\n";
  if (summary.covariance_type == Covariance::classical) return "Coefficients:\n";
  std::string parameters;
  if (summary.covariance_type == Covariance::newey_west) {
    parameters = format_message(" (lags: ", summary.lags, ")");
  } else if (summary.cluster_count > 0) {
    const std::string second_count = summary.second_cluster_count > 0
                                         ? format_message(" and ", summary.second_cluster_count)
                                         : "";
    parameters = format_message(" (", summary.cluster_count, second_count, " clusters, t tests on ",
                                summary.test_df, " DF)");
  }
  return format_message("Coefficients, with ", names[std::to_underlying(summary.covariance_type)],
                        " standard errors", parameters, ":\n");
}

inline std::string format_chi_squared_test(double chi_squared, Index df, double p_value) {
  return format_message(format_number(chi_squared, 4), " on ", df,
                        " DF,  p-value: ", format_p_value(p_value), "\n");
}

inline std::string format_wald_test(double f_statistic, Index numerator_df, Index denominator_df,
                                    bool known_variance, double p_value) {
  if (known_variance) {
    return "Wald chi-squared: " +
           format_chi_squared_test(f_statistic * static_cast<double>(numerator_df), numerator_df,
                                   p_value);
  }
  return format_message("F-statistic: ", format_number(f_statistic, 4), " on ", numerator_df,
                        " and ", denominator_df, " DF,  p-value: ", format_p_value(p_value), "\n");
}

inline std::string format_statistics(const Summary& summary) {
  const char* centering = summary.has_intercept ? ": " : " (uncentred): ";
  std::string text =
      format_message("Residual standard error: ", format_number(summary.residual_sd, 4), " on ",
                     summary.residual_df, " degrees of freedom\n");
  if (summary.known_variance) {
    text +=
        "Residual chi-squared: " + format_chi_squared_test(summary.chi_squared, summary.residual_df,
                                                           summary.chi_squared_p_value);
  }
  text += format_message("Multiple R-squared", centering, format_number(summary.r_squared, 4),
                         ",  Adjusted R-squared", centering,
                         format_number(summary.adjusted_r_squared, 4), "\n");
  text += format_wald_test(summary.f_statistic, summary.model_df, summary.test_df,
                           summary.known_variance, summary.f_p_value);
  text += format_message("Log-likelihood: ", format_number(summary.log_likelihood, 7),
                         ",  AIC: ", format_number(summary.aic, 7),
                         ",  BIC: ", format_number(summary.bic, 7), "\n");
  text += format_message("Observations: ", summary.observations,
                         ",  Condition number: ", format_number(summary.condition_number, 4), "\n");
  return text;
}

/// A quantile fit has none of the statistics of least squares.
inline std::string format_quantile_statistics(const Summary& summary) {
  return format_wald_test(summary.f_statistic, summary.model_df, summary.test_df, false,
                          summary.f_p_value) +
         format_message("Observations: ", summary.observations, "\n");
}

inline std::string format_notes(const Summary& summary) {
  std::string text;
  for (const std::string& note : summary.notes) {
    text += format_message("Note: ", replace_control_characters(note), "\n");
  }
  return text;
}

}  // namespace detail::summary_format

/// Prints the table in a layout similar to that of R's `summary.lm`.
inline std::ostream& operator<<(std::ostream& stream, const Summary& summary) {
  namespace format = detail::summary_format;
  return stream << format::format_heading(summary) << format::format_coefficients(summary)
                << "---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1\n\n"
                << (std::isnan(summary.quantile) ? format::format_statistics(summary)
                                                 : format::format_quantile_statistics(summary))
                << format::format_notes(summary);
}

}  // namespace regress
