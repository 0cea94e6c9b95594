#pragma once

#include <exception>
#include <utility>

#include "regress/data/merge.hpp"
#include "regress/data/observations.hpp"
#include "regress/data/precision.hpp"

namespace regress {
namespace detail {

/// Lets `load` restore the state that no public member sets.
struct MomentsAccess {
  template <class Summary>
  static void set_add_error(Summary& moments, const std::exception_ptr& error) {
    moments.add_error_ = error;
  }
};

}  // namespace detail

/// A fixed-size summary of any number of rows: their total weight, means and centered
/// cross-products, in extended precision. The linear estimators fit from it, and the fit does not
/// depend on how the rows were chunked, up to rounding.
///
///   Moments<> moments(features);
///   moments.add(X, y);
///   Ols<> model = Ols<>().fit(moments);
template <FloatOrDouble ScalarType = double>
class Moments {
 public:
  using Scalar = ScalarType;

  static constexpr Index max_features = detail::max_gram_size;

  explicit Moments(Index features) : feature_count_(features) {
    detail::require_between("features", features, 1, max_features);
  }

  /// Wraps a Gram matrix that the library has computed.
  explicit Moments(detail::CenteredGram<detail::DoubleDouble> gram)
      : feature_count_(gram.columns.feature_count), gram_(std::move(gram)) {}

  Moments(const Moments&) = default;
  Moments(Moments&&) noexcept = default;

  /// Leaves `other` empty. Eigen's move assignment swaps, which would leave it half filled.
  Moments& operator=(Moments&& other) noexcept {
    Moments source(std::move(other));
    feature_count_ = source.feature_count_;
    gram_ = std::move(source.gram_);
    add_error_ = std::move(source.add_error_);
    return *this;
  }

  ~Moments() = default;

  /// Copies first, so that a failed allocation changes nothing.
  Moments& operator=(const Moments& other) {
    *this = Moments(other);
    return *this;
  }

  /// Adds any number of rows, with optional `weights`. If it throws, nothing was added, and
  /// `refusal()` records it.
  template <ArrayArgument Features, ArrayArgument Target, ArrayArgument... Weights>
    requires(sizeof...(Weights) <= 1)
  Moments& add(const Features& X, const Target& y, const Weights&... weights) {
    try {
      return add(detail::make_observations<Scalar>(detail::evaluate_if_needed(X),
                                                   detail::evaluate_if_needed(y),
                                                   detail::evaluate_if_needed(weights)...));
    } catch (...) {
      if (!add_error_) add_error_ = std::current_exception();
      throw;
    }
  }

  Moments& add(const detail::Observations<Scalar>& rows) {
    if (rows.row_count() == 0 && rows.feature_count() == 0) return *this;  // An empty range.
    check_feature_count("X", rows.feature_count());
    const detail::WeightRange weights = detail::check_weights(rows);
    if (weights.row_count == 0) return *this;
    if (rows.row_count() == 1 && this->rows() > 0 && detail::try_add_row(gram_, rows, weights))
      return *this;
    merge_gram(detail::summarize_rows(rows, weights));
    return *this;
  }

  /// Adds the rows of another summary.
  Moments& operator+=(const Moments& other) {
    check_feature_count("the other summary", other.feature_count_);
    if (other.rows() > 0) merge_gram(other.gram_);
    if (!add_error_) add_error_ = other.add_error_;
    return *this;
  }

  friend Moments operator+(Moments a, const Moments& b) { return a += b; }

  [[nodiscard]] Index features() const { return feature_count_; }

  /// The number of rows of positive weight.
  [[nodiscard]] Index rows() const {
    return gram_.columns.column_count() == 0 ? 0 : gram_.columns.weights.row_count;
  }

  [[nodiscard]] double total_weight() const {
    return rows() == 0 ? 0 : gram_.columns.total_weight.high / gram_.columns.weight_scale;
  }

  /// The weighted means of the columns of [X y].
  [[nodiscard]] Vector<double> means() const {
    const auto& columns = get_gram().columns;
    return columns.means.template cast<double>().cwiseQuotient(columns.scales);
  }

  /// The weighted population covariance of the columns of [X y].
  [[nodiscard]] Matrix<double> covariance() const {
    const auto& columns = get_gram().columns;
    Matrix<double> result(columns.column_count(), columns.column_count());
    for (Index j = 0; j < columns.column_count(); ++j) {
      for (Index i = j; i < columns.column_count(); ++i) {
        const double scaled = (gram_.products(i, j) / columns.total_weight).high;
        result(j, i) = result(i, j) = scaled / columns.scales(i) / columns.scales(j);
      }
    }
    return result;
  }

  /// The Gram matrix, for the library's solvers.
  [[nodiscard]] const detail::CenteredGram<detail::DoubleDouble>& get_gram() const {
    if (rows() == 0)
      detail::throw_error("moments has no rows: add at least one of positive weight");
    return gram_;
  }

  /// The exception of the first failed `add`, or null. Merging, saving and loading preserve it, and
  /// `all_reduce` throws it on every rank.
  [[nodiscard]] std::exception_ptr refusal() const { return add_error_; }

 private:
  friend detail::MomentsAccess;

  void check_feature_count(const char* name, Index feature_count) const {
    if (feature_count != feature_count_) {
      detail::throw_error(name, " has ", feature_count, " features and the summary has ",
                          feature_count_, ": they must match");
    }
  }

  void merge_gram(detail::CenteredGram<detail::DoubleDouble> other) {
    gram_ = rows() == 0 ? std::move(other) : detail::merge_summaries(gram_, std::move(other));
  }

  Index feature_count_;
  detail::CenteredGram<detail::DoubleDouble> gram_;
  std::exception_ptr add_error_;
};

}  // namespace regress
