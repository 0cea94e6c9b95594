#pragma once

// Sums `Moments` over the ranks of a communicator. Needs MPI.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <exception>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "regress/data/moments.hpp"
#include "regress/io/support/exception_record.hpp"

namespace regress {
namespace detail::mpi {

/// A call returns an error only under `MPI_ERRORS_RETURN`: by default MPI aborts the job.
inline void check_status(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw_error<Error>("MPI failed: ", std::string_view(text.data(), length));
}

inline void check_communicator(MPI_Comm communicator) {
  int is_initialized = 0;
  int is_finalized = 0;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  if (is_initialized == 0 || is_finalized != 0) {
    throw_error<Error>(
        "MPI is not running: call all_reduce between MPI_Init_thread and MPI_Finalize");
  }
  if (communicator == MPI_COMM_NULL) {
    throw_error("communicator is MPI_COMM_NULL: it must contain this rank");
  }
  int is_intercommunicator = 0;
  check_status(MPI_Comm_test_inter(communicator, &is_intercommunicator));
  if (is_intercommunicator != 0) {
    throw_error("communicator is an intercommunicator: it must be an intracommunicator");
  }
}

/// Calls `function` on every rank. If it throws on any, all throw the error of the lowest such
/// rank.
template <std::invocable Function>
void invoke_collectively(MPI_Comm communicator, Function&& function) {
  int rank_count = 0;
  check_status(MPI_Comm_size(communicator, &rank_count));
  int failed_rank = rank_count;
  ExceptionRecord record;
  try {
    std::forward<Function>(function)();
  } catch (...) {
    record = ExceptionRecord::from_exception(std::current_exception());
    check_status(MPI_Comm_rank(communicator, &failed_rank));
  }
  check_status(MPI_Allreduce(MPI_IN_PLACE, &failed_rank, 1, MPI_INT, MPI_MIN, communicator));
  if (failed_rank == rank_count) return;
  check_status(MPI_Bcast(&record, sizeof record, MPI_BYTE, failed_rank, communicator));
  std::rethrow_exception(record.make_exception(format_message("rank ", failed_rank, ": ")));
}

/// A view of a `CenteredGram` serialized as doubles: the feature count, the row count, and the
/// other fields, which are zero if there are no rows. The maximum length is below 2³¹.
struct GramMessage {
  static constexpr double merge_failed = -1;  ///< A sentinel row count.
  double* data;

  static constexpr Index compute_length(Index feature_count) {
    return 8 + (feature_count + 1) * (feature_count + 8);
  }

  [[nodiscard]] Index feature_count() const { return static_cast<Index>(data[0]); }
  [[nodiscard]] double& row_count() const { return data[1]; }

  void write_gram(CenteredGram<DoubleDouble> gram) const {
    row_count() = static_cast<double>(gram.columns.weights.row_count);
    transfer_fields(gram, [](double& element, double field) { element = field; });
  }

  [[nodiscard]] CenteredGram<DoubleDouble> read_gram() const {
    const Index size = feature_count() + 1;
    CenteredGram<DoubleDouble> gram{{.feature_count = feature_count(),
                                     .weights = {static_cast<Index>(row_count())},
                                     .scales = Vector<double>(size),
                                     .means = Vector<DoubleDouble>(size),
                                     .squares = Vector<DoubleDouble>(size)},
                                    PanelMatrix<DoubleDouble>::zero(size, size)};
    transfer_fields(gram, [](double element, double& field) { field = element; });
    return gram;
  }

 private:
  /// Calls `copy(element, field)` for each field of `gram` and its element of the message.
  template <std::invocable<double&, double&> Copy>
  void transfer_fields(CenteredGram<DoubleDouble>& gram, const Copy& copy) const {
    double* element = data + 2;
    const auto transfer = [&](auto&... fields) { (copy(*element++, fields), ...); };
    ColumnStatistics<DoubleDouble>& columns = gram.columns;
    columns.is_exact.resize(columns.feature_count);
    transfer(columns.weights.min_weight, columns.weights.max_weight, columns.weights.log_sum,
             columns.weight_scale, columns.total_weight.high, columns.total_weight.low);
    for (Index i = 0; i < columns.column_count(); ++i) {
      transfer(columns.scales(i), columns.means(i).high, columns.means(i).low,
               columns.squares(i).high, columns.squares(i).low);
      double is_exact = columns.is_exact_column(i) ? 1 : 0;
      transfer(is_exact);
      if (i < columns.feature_count) columns.is_exact[i] = is_exact != 0;
      for (Index j = 0; j <= i; ++j) {
        DoubleDouble product = gram.products(i, j);
        transfer(product.high, product.low);
        gram.products.set(i, j, product);
      }
    }
  }
};

/// The reduction operator. MPI calls it, so it reports a failure by a sentinel, not by throwing.
inline void merge_messages(void* lower_ranks, void* higher_ranks, int*, MPI_Datatype*) noexcept {
  const GramMessage source{static_cast<double*>(lower_ranks)};
  const GramMessage target{static_cast<double*>(higher_ranks)};
  if (source.row_count() == 0 || target.row_count() == GramMessage::merge_failed) return;
  if (target.row_count() == 0 || source.row_count() == GramMessage::merge_failed) {
    std::copy_n(source.data, GramMessage::compute_length(source.feature_count()), target.data);
    return;
  }
  try {
    target.write_gram(merge_summaries(source.read_gram(), target.read_gram()));
  } catch (...) {
    target.row_count() = GramMessage::merge_failed;
  }
}

/// Merges in rank order and broadcasts the result of rank 0, so that all ranks get the same bits.
inline void reduce_messages(const std::vector<double>& local, std::vector<double>& total,
                            MPI_Comm communicator) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;
  check_status(MPI_Type_contiguous(static_cast<int>(local.size()), MPI_DOUBLE, &type));
  check_status(MPI_Type_commit(&type));
  check_status(MPI_Op_create(merge_messages, /*commute=*/0, &operation));
  int status = MPI_Reduce(local.data(), total.data(), 1, type, operation, 0, communicator);
  if (status == MPI_SUCCESS) status = MPI_Bcast(total.data(), 1, type, 0, communicator);
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
  check_status(status);
}

template <FloatOrDouble Scalar>
Moments<Scalar> sum_over_ranks(const Moments<Scalar>& moments, MPI_Comm communicator) {
  const Index feature_count = moments.features();
  std::array<int, 2> root_shape{static_cast<int>(feature_count), sizeof(Scalar)};
  check_status(MPI_Bcast(root_shape.data(), 2, MPI_INT, 0, communicator));

  std::vector<double> local;
  std::vector<double> total;
  invoke_collectively(communicator, [&] {
    if (moments.refusal()) {
      std::rethrow_exception(
          ExceptionRecord::from_exception(moments.refusal())
              .make_exception("`moments` is incomplete: an earlier `add` threw: "));
    }
    if (feature_count != root_shape[0]) {
      throw_error("`moments` has ", feature_count, " features and that of rank 0 has ",
                  root_shape[0], ": they must match");
    }
    if (std::cmp_not_equal(sizeof(Scalar), root_shape[1])) {
      throw_error("the scalar type of `moments` is not that of rank 0: they must match");
    }
    local.resize(GramMessage::compute_length(feature_count));
    total.resize(local.size());
    local[0] = static_cast<double>(feature_count);
    if (moments.rows() > 0) GramMessage{local.data()}.write_gram(moments.get_gram());
  });
  reduce_messages(local, total, communicator);

  Moments<Scalar> result(feature_count);
  invoke_collectively(communicator, [&] {
    const GramMessage message{total.data()};
    if (message.row_count() == GramMessage::merge_failed) {
      throw_error<Error>("a rank ran out of memory while merging the moments");
    }
    if (message.row_count() > 0) result = Moments<Scalar>(message.read_gram());
  });
  return result;
}

}  // namespace detail::mpi

/// The moments of the rows of all ranks, with the same bits on each. Every rank must call it.
///
/// `compute_moments()` returns this rank's `Moments`. Read and add the rows inside it: an exception
/// on one rank is then thrown on all, so that no rank blocks.
///
///   const auto total = all_reduce([&] { return Moments<>(X.cols()).add(X, y); }, communicator);
template <std::invocable Function, FloatOrDouble Scalar = typename std::remove_cvref_t<
                                       std::invoke_result_t<Function>>::Scalar>
[[nodiscard]] Moments<Scalar> all_reduce(Function&& compute_moments, MPI_Comm communicator) {
  detail::mpi::check_communicator(communicator);
  Moments<Scalar> local(1);
  detail::mpi::invoke_collectively(communicator,
                                   [&] { local = std::forward<Function>(compute_moments)(); });
  return detail::mpi::sum_over_ranks(local, communicator);
}

/// The same for existing `moments`. If an `add` to them has failed on any rank, all ranks throw.
template <FloatOrDouble Scalar>
[[nodiscard]] Moments<Scalar> all_reduce(const Moments<Scalar>& moments, MPI_Comm communicator) {
  return all_reduce([&]() -> const Moments<Scalar>& { return moments; }, communicator);
}

/// Replaces `moments` with the total, unless it throws.
template <FloatOrDouble Scalar>
Moments<Scalar>& all_reduce(Moments<Scalar>& moments, MPI_Comm communicator) {
  return moments = all_reduce(std::as_const(moments), communicator);
}

}  // namespace regress
