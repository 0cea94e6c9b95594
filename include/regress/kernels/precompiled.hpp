#pragma once

// Marks the templates that the optional target `regress::compiled` instantiates for float and
// double. In a header-only build the marks have no effect.
//
//   REGRESS_PRECOMPILE_FUNCTION(f);       // f<Scalar>, which is not inline or overloaded
//   REGRESS_PRECOMPILE_ESTIMATOR(Model);  // fit and predict of Model<Scalar>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are template names.
#if defined(REGRESS_COMPILED_SCALAR)  // A source file of the target.
#define REGRESS_PRECOMPILE_FUNCTION(name) \
  template decltype(name<REGRESS_COMPILED_SCALAR>) name<REGRESS_COMPILED_SCALAR>
#define REGRESS_PRECOMPILE_ESTIMATOR(Model) \
  template struct detail::EstimatorOperations<Model<REGRESS_COMPILED_SCALAR>>
#elif defined(REGRESS_COMPILED)  // A program that links it.
#define REGRESS_PRECOMPILE_FUNCTION(name)            \
  extern template decltype(name<float>) name<float>; \
  extern template decltype(name<double>) name<double>
#define REGRESS_PRECOMPILE_ESTIMATOR(Model)                         \
  extern template struct detail::EstimatorOperations<Model<float>>; \
  extern template struct detail::EstimatorOperations<Model<double>>
#else
#define REGRESS_PRECOMPILE_FUNCTION(name) static_assert(true)
#define REGRESS_PRECOMPILE_ESTIMATOR(Model) static_assert(true)
#endif
// NOLINTEND(bugprone-macro-parentheses)
