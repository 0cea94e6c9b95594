#pragma once

// The training data as views, and its validation.

#include <cmath>
#include <string_view>

#include "regress/data/input.hpp"
#include "regress/data/weights.hpp"

namespace regress::detail {

/// Views of the training data. A row of weight zero is ignored, and may contain any values.
template <FloatOrDouble Scalar>
struct Observations {
  MatrixView<Scalar> X;
  MatrixView<Scalar> y;        ///< One column for each target.
  MatrixView<Scalar> weights;  ///< One column, or none when every weight is 1.

  [[nodiscard]] Index row_count() const { return X.rows; }
  [[nodiscard]] Index feature_count() const { return X.cols; }
  [[nodiscard]] Index target_count() const { return y.cols; }
  [[nodiscard]] bool is_weighted() const { return weights.cols > 0; }
  [[nodiscard]] double get_weight(Index row) const { return is_weighted() ? weights(row) : 1.0; }
  [[nodiscard]] Observations slice_rows(Index first, Index count) const {
    return {X.slice_rows(first, count), y.slice_rows(first, count),
            weights.slice_rows(first, count)};
  }
};

/// A row or a column of `size` values, as a column.
template <class Scalar>
MatrixView<Scalar> require_vector(std::string_view name, const MatrixView<Scalar>& values,
                                  Index size) {
  if (values.cols != 1 && values.rows != 1) {
    throw_error(name, " is ", values.rows, " x ", values.cols, ": it must be a vector");
  }
  const MatrixView<Scalar> column = values.cols == 1 ? values : values.transpose();
  if (column.rows != size) {
    throw_error(name, " has ", column.rows, " values and X has ", size, " rows: they must match");
  }
  return column;
}

/// Checks that the shapes of X, y and the optional weights agree. The arguments must be `Strided`
/// (see `evaluate_if_needed`) and outlive the result. Their values are not read.
template <class Scalar, class Features, class Target, class... Weights>
Observations<Scalar> make_observations(const Features& X, const Target& y,
                                       const Weights&... weights) {
  return {
      make_typed_view<Scalar>(X), require_vector("y", make_typed_view<Scalar>(y), X.rows()),
      MatrixView<Scalar>{require_vector("weights", make_typed_view<Scalar>(weights), X.rows())...}};
}

/// Reads the values in memory order.
template <class Scalar>
bool is_all_finite(MatrixView<Scalar> values) {
  if (values.cols > 1 && values.column_stride < values.row_stride) values = values.transpose();
  for (Index col = 0; col < values.cols; ++col) {
    for (Index row = 0; row < values.rows; ++row) {
      if (!std::isfinite(values(row, col))) return false;
    }
  }
  return true;
}

/// Throws for the first value that is not finite, skipping rows of weight zero. Fast paths call it
/// only after a sum is found to be non-finite.
template <class Scalar>
void require_finite(std::string_view name, const MatrixView<Scalar>& values,
                    const MatrixView<Scalar>& weights = {}) {
  if (is_all_finite(values)) return;
  for (Index row = 0; row < values.rows; ++row) {
    if (!weights.empty() && weights(row) == 0) continue;
    for (Index col = 0; col < values.cols; ++col) {
      if (std::isfinite(values(row, col))) continue;
      const bool is_matrix = name == "X" || values.cols > 1;
      throw_error(name, "(", is_matrix ? format_message(row, ", ", col) : format_message(row),
                  ") is ", values(row, col), ": every value must be finite");
    }
  }
}

template <class Scalar>
void require_finite(const Observations<Scalar>& rows) {
  require_finite("X", rows.X, rows.weights);
  require_finite("y", rows.y, rows.weights);
}

[[noreturn]] inline void throw_width_mismatch(const char* name, Index width, const char* unit,
                                              Index expected_width) {
  throw_error(name, " has ", width, unit, " and the model was fitted on ", expected_width,
              ": they must match");
}

/// Names the cause of a prediction that is not finite.
template <class Scalar>
[[noreturn, gnu::cold]] void throw_non_finite_prediction(const MatrixView<Scalar>& X) {
  require_finite("X", X);
  throw_error("a prediction is too large for the model's scalar type: rescale y");
}

/// Throws unless every weight is finite and not negative.
template <class Scalar>
WeightRange check_weights(const Observations<Scalar>& rows) {
  if (rows.is_weighted()) return check_weights(rows.weights);
  return rows.row_count() == 0 ? WeightRange{} : WeightRange{rows.row_count(), 1, 1};
}

/// Throws unless there is a row of positive weight.
template <class Scalar>
void require_rows(const Observations<Scalar>& rows) {
  if (rows.row_count() == 0) throw_error("X has no rows: a fit needs at least one");
  for (Index row = 0; row < rows.row_count(); ++row) {
    if (rows.get_weight(row) != 0) return;
  }
  throw_error("weights are all 0: at least one must be positive");
}

/// Whether the estimator that has these options accepts an X with no columns.
template <class Options>
inline constexpr bool supports_intercept_only = false;

template <class Scalar>
void require_features(const Observations<Scalar>& rows, bool allows_intercept_only) {
  if (rows.feature_count() > 0 || allows_intercept_only) return;
  throw_error("X has no columns: this estimator needs at least one (Ols fits an intercept alone)");
}

template <class Scalar>
void require_observations(const Observations<Scalar>& rows, bool allows_intercept_only = false) {
  require_rows(rows);
  require_features(rows, allows_intercept_only);
}

}  // namespace regress::detail
