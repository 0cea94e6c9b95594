#pragma once

// The saved options of cross-validated selection.

#include "regress/io/json/archive.hpp"
#include "regress/selection/folds.hpp"

namespace regress::detail::json {

/// The options that `Lasso` and `Stagewise` share.
template <class Options>
void serialize_selection(Archive& archive, Options& options) {
  archive.transfer_field("standardize", options.standardize);
  archive.transfer_field("fit_intercept", options.fit_intercept);
  archive.transfer_object("folds", [&](Archive& folds) {
    using Kind = Folds::Kind;
    folds.transfer_enum("kind", options.folds.kind,
                        {{Kind::random, "random"},
                         {Kind::given, "given"},
                         {Kind::grouped, "grouped"},
                         {Kind::time_ordered, "time_ordered"}});
    folds.transfer_field("count", options.folds.count);
    folds.transfer_field("labels", options.folds.labels);
  });
  archive.transfer_field("one_standard_error", options.one_standard_error);
  archive.transfer_field("seed", options.seed);
}

}  // namespace regress::detail::json
