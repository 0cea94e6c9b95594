// Fails the allocations of a fit one by one. Each failure must reach the caller and leave the model
// as it was. The linker sends malloc, which Eigen uses, and operator new through the wrappers here.

#include <atomic>
#include <cstdio>
#include <new>

#include "regress/regress.hpp"
#include "support/problems.hpp"

using namespace regress;
using namespace regress::test;

std::atomic<long> allocations_until_failure = -1;

// NOLINTBEGIN(readability-identifier-naming): the linker sets these names.
extern "C" void* __real_malloc(std::size_t bytes);
extern "C" void* __real__Znwm(std::size_t bytes);
extern "C" void* __real__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment);
extern "C" void* __wrap_malloc(std::size_t bytes) {
  return allocations_until_failure-- == 0 ? nullptr : __real_malloc(bytes);
}
extern "C" void* __wrap__Znwm(std::size_t bytes) {
  return allocations_until_failure-- == 0 ? throw std::bad_alloc() : __real__Znwm(bytes);
}
extern "C" void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  return allocations_until_failure-- == 0 ? throw std::bad_alloc()
                                          : __real__ZnwmSt11align_val_t(bytes, alignment);
}
// NOLINTEND(readability-identifier-naming)

/// Whether `change(model)` leaves the model unchanged at each failure. After 100, they are sampled.
template <class Model, class Change>
bool is_exception_safe(Model model, const MatrixXd& X, const Change& change) {
  const VectorXd before = model.predict(X);
  for (long count = 0;; count += 1 + count / 100 * (count / 20)) {
    allocations_until_failure = count;
    try {
      change(model);
      return allocations_until_failure.exchange(-1) >= 0;  // No failure may have been swallowed.
    } catch (const std::bad_alloc&) {
      if (model.predict(X) != before) return false;
    }
  }
}

template <class Model>
bool are_fits_exception_safe(Model model, Index rows, Index features) {
  const Problem initial_problem = make_random_problem(1, 20, 1);
  Problem new_problem = make_random_problem(2, rows, features);
  if (features == 4) new_problem.X.col(3) = new_problem.X.col(1);
  const Model other = Model(model).fit(new_problem.X, new_problem.y);
  model.fit(initial_problem.X, initial_problem.y);
  return is_exception_safe(model, initial_problem.X,
                           [&](Model& target) { target.fit(new_problem.X, new_problem.y); }) &&
         is_exception_safe(model, initial_problem.X, [&](Model& target) { target = other; });
}

int main() {
  int passed = 0;
  int failed = 0;
  const auto check = [&](const char* name, const auto& model, Index rows, Index features) {
    const bool is_safe = are_fits_exception_safe(model, rows, features);
    if (!is_safe) std::printf("%s is not exception-safe on %td x %td\n", name, rows, features);
    ++(is_safe ? passed : failed);
  };
  for (const auto& [rows, features] : {std::pair{40, 4}, {8, 140}, {5000, 12}}) {
    check("Ols", Ols<>(), rows, features);
    check("Ridge", Ridge<>({.lambdas = {0.1, 1}}), rows, features);
    check("Lasso", Lasso<>({.lambdas = {0.1, 1}, .folds = 2}), rows, features);
    check("Stagewise", Stagewise<>({.steps = 30}), rows, features);
    check("GradientDescent", GradientDescent<>(), rows, features);
  }
  check("Automatic Ridge", Ridge<>(), 8, 140);
  check("Stochastic descent",
        GradientDescent<>(
            {.method = Descent::stochastic, .max_iterations = 1, .allow_unconverged = true}),
        9000, 12);
  for (const Index rows : {40, 5000}) check("Polynomial", Polynomial<>(), rows, 1);
  check("LocallyWeighted", LocallyWeighted<>(), 40, 1);
  std::printf("allocation: %d passed, %d failed\n", passed, failed);
  return failed;
}
