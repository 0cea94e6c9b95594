#pragma once

// The saved options and fit of `Stagewise`.

#include <vector>

#include "regress/io/json/linear_fit.hpp"
#include "regress/io/json/saved_model.hpp"
#include "regress/io/json/selection.hpp"
#include "regress/stagewise.hpp"

namespace regress::detail::json {

template <class Scalar>
inline constexpr std::string_view type_name<Stagewise<Scalar>> = "Stagewise";

inline void serialize(Archive& archive, StagewiseOptions& options) {
  archive.transfer_field("step", options.step);
  archive.transfer_field("steps", options.steps);
  archive.transfer_enum("loss", options.loss,
                        {{Loss::squared, "squared"}, {Loss::absolute, "absolute"}});
  serialize_selection(archive, options);
}

inline void serialize_history(Archive& archive, StagewiseHistory& history, Index feature_count) {
  std::vector<Index> columns;
  std::vector<double> multiples;
  for (const Move& move : history.moves) {
    columns.push_back(move.column);
    multiples.push_back(move.multiple);
  }
  archive.transfer_field("columns", columns, count_range);
  archive.transfer_list("multiples", multiples, std::ssize(columns));
  history.moves.resize(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (columns[k] >= feature_count) {
      archive.throw_field_error("columns", "holds ", columns[k], ", past the last column");
    }
    history.moves[k] = {columns[k], multiples[k]};
  }

  const Index move_count = std::ssize(columns);
  if (archive.get_version() < 2) {
    history.step_count = move_count;
    return;
  }
  archive.transfer_field("length", history.step_count, count_range);
  archive.transfer_optional_list("final_segment", history.final_segment, feature_count);
  const bool has_final_segment = history.final_segment.size() > 0;
  const Index max_length = has_final_segment ? max_step_count : move_count;
  if (history.step_count < move_count || history.step_count > max_length) {
    archive.throw_field_error("length", "is ", history.step_count, ": it must be from ", move_count,
                              " to ", max_length);
  }
  archive.transfer_optional_list("intercept_shifts", history.intercept_shifts,
                                 move_count + (has_final_segment ? final_segment_step_count : 0));
}

template <class Scalar>
void serialize(Archive& archive, StagewiseFit<Scalar>& fit, const StagewiseOptions&) {
  serialize_linear_fit(archive, fit);
  archive.transfer_field("step", fit.step, any_number);
  archive.transfer_field("steps", fit.step_count, count_range);
  archive.transfer_object("path", [&](Archive& path) {
    serialize_history(path, fit.history, fit.features());
    path.transfer_optional_list("errors", fit.errors, fit.history.step_count, any_number);
    path.transfer_list("first_steps", fit.initial_steps, fit.features(), any_number);
    path.transfer_list("means", fit.centers, fit.features() + 1);
  });
  if (fit.step_count > fit.history.step_count) {
    archive.throw_field_error("steps", "is past the end of the path");
  }
}

}  // namespace regress::detail::json
