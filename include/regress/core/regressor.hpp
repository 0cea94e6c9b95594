#pragma once

#include <concepts>

#include "regress/kernels/platform.hpp"

namespace regress {

/// The interface that every estimator has, and that generic code relies on.
template <class Model>
concept Regressor =
    std::copyable<Model> && FloatOrDouble<typename Model::Scalar> &&
    requires(Model& model, const Model& fitted, const Matrix<typename Model::Scalar>& X,
             const Vector<typename Model::Scalar>& y) {
      { model.fit(X, y) } -> std::same_as<Model&>;
      { model.fit(X, y, y) } -> std::same_as<Model&>;
      { fitted.predict(X) } -> std::convertible_to<Vector<typename Model::Scalar>>;
      { fitted.predict_one(X.row(0)) } -> std::convertible_to<typename Model::Scalar>;
    };

}  // namespace regress
