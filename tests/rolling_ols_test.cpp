#include "regress/rolling_ols.hpp"

#include <Eigen/QR>
#include <array>
#include <mdspan>
#include <vector>

#include "regress/ols.hpp"
#include "support/hard_cases.hpp"

#if defined(__SANITIZE_ADDRESS__)
extern "C" int __sanitizer_install_malloc_and_free_hooks(  // NOLINT(*-identifier-naming)
    void (*on_malloc)(const volatile void*, std::size_t), void (*on_free)(const volatile void*));
#endif

namespace regress::test::rolling_ols_test {

/// The rows and weights of the window that ends at row `last`.
Problem extract_window(const Problem& all, const RollingOptions& options, Index last) {
  const Index count = std::min(last + 1, options.window.value_or(last + 1));
  const Index first = last + 1 - count;
  Problem part{all.X.middleRows(first, count), all.y.segment(first, count),
               all.weights.segment(first, count)};
  for (Index age = 0; age < count; ++age) {
    part.weights(count - 1 - age) *= std::pow(options.forgetting.value_or(1), age);
  }
  return part;
}

/// Compares every `step`-th window with an Ols fit, and counts those of lower rank.
Index check_windows(const Problem& all, const RollingOptions& options, Index step = 1) {
  const RollingFits<> fits = rolling_ols(all.X, all.y, all.weights, options);
  REQUIRE(fits.first_row + fits.coefficients.rows() == all.X.rows());
  Index deficient_count = 0;
  for (Index k = 0; k < fits.coefficients.rows(); k += step) {
    const Problem part = extract_window(all, options, fits.first_row + k);
    if (std::isnan(fits.intercepts(k))) {
      const Index parameter_count = all.X.cols() + (options.fit_intercept ? 1 : 0);
      REQUIRE((part.weights.array() > 0).count() < options.min_rows.value_or(parameter_count));
      continue;
    }
    const Ols<> reference = Ols<>({options.fit_intercept}).fit(part.X, part.y, part.weights);
    // Scale each coefficient by the magnitude of its column, so that the error is unit-free.
    VectorXd magnitudes = VectorXd::Zero(all.X.cols());
    for (Index i = 0; i < part.X.rows(); ++i) {
      if (part.weights(i) > 0)
        magnitudes = magnitudes.cwiseMax(part.X.row(i).cwiseAbs().transpose());
    }
    VectorXd actual(magnitudes.size() + 1);
    VectorXd expected(magnitudes.size() + 1);
    actual << fits.intercepts(k), fits.coefficients.row(k).transpose().cwiseProduct(magnitudes);
    expected << reference.intercept(), reference.coefficients().cwiseProduct(magnitudes);
    CAPTURE(k);
    REQUIRE(fits.ranks(k) == reference.rank());
    REQUIRE(compute_relative_error(actual, expected) < 1e-11);
    deficient_count += reference.rank() < all.X.cols() ? 1 : 0;
  }
  return deficient_count;
}

TEST_CASE("Every window equals an Ols fit: fixed, expanding or forgetting") {
  const Problem problem = make_random_problem(1, 150, GENERATE(1, 5, 7, 8, 19));
  const bool fit_intercept = GENERATE(true, false);
  CAPTURE(problem.X.cols(), fit_intercept);
  for (const Index window : {1, 2, 9, 40, 150}) {
    CAPTURE(window);
    check_windows(problem, {.window = window, .fit_intercept = fit_intercept});
  }
  check_windows(problem, {.window = 41, .fit_intercept = fit_intercept, .min_rows = 3});
  check_windows(problem, {.fit_intercept = fit_intercept});
  check_windows(problem, {.forgetting = 0.9, .fit_intercept = fit_intercept});
}

TEST_CASE("A long window, whose suffixes are kept in two levels, equals an Ols fit") {
  check_windows(make_random_problem(2, 2100, 3), {.window = GENERATE(400, 401, 619)}, 3);
}

TEST_CASE("Rank-deficient windows of Boston equal an Ols fit") {
  const Problem boston = load_dataset("boston");
  CHECK(rolling_ols(boston.X, boston.y, {.window = 60}).coefficients.rows() == 447);
  CHECK(check_windows(boston, {.window = 60}) >= 138);
  check_windows(boston, {});
}

TEST_CASE("Windows that are ill-conditioned without a small pivot equal an Ols fit") {
  Problem problem = make_random_problem(16, 120, 19);
  Random random(160);
  problem.X = make_ill_conditioned_matrix(random, 120, 19);
  check_windows(problem, {.window = 80});
}

TEST_CASE("An outlier of any size has no effect once it is out of the window") {
  const Problem clean = make_random_problem(3, 120, 3);
  Problem with_outlier = clean;
  const double outlier = GENERATE(1e10, 1e140);
  with_outlier.X(47, 1) = with_outlier.y(47) = with_outlier.y(50) = outlier;
  const auto fit_later_windows = [](const Problem& problem) -> MatrixXd {
    return rolling_ols(problem.X, problem.y, {.window = 30}).coefficients.bottomRows(91 - 51);
  };
  CHECK(fit_later_windows(with_outlier) == fit_later_windows(clean));
  check_windows(with_outlier, {.window = 30});
}

TEST_CASE("Windows are accurate when the scales of columns and weights change within the stream") {
  Problem problem = make_random_problem(4, 200, 3);
  problem.X.col(0).head(90) *= 1e-170;
  problem.X.col(1).segment(50, 70) *= 1e170;
  problem.X.col(2).segment(30, 60).setZero();
  problem.X.col(2).tail(70).array() += 1.7e9;
  problem.weights *= GENERATE(1e-200, 1.0, 0x1p64, 1e200);
  for (Index i = 5; i < 200; i += 7) {
    problem.weights(i) = 0;
    problem.X(i, 0) = NAN;
  }
  check_windows(problem, {.window = 25});
  check_windows(problem, {});
}

TEST_CASE("Rolling fits pass the hard cases") {
  for (const HardCase& hard_case : load_hard_cases("ols")) {
    const Problem& problem = hard_case.problem;
    const Index rows = problem.X.rows();
    const auto check_model = [&]<class Scalar>(RollingOls<Scalar> model) {
      const Matrix<Scalar> X = problem.X.cast<Scalar>();
      // The last window spans two blocks, and holds each row once.
      for (Index k = 0; k < rows + rows / 2; ++k) {
        model.update(X.row(k % rows), static_cast<Scalar>(problem.y(k % rows)),
                     static_cast<Scalar>(problem.weights(k % rows)));
      }
      hard_case.check(model);
      CHECK(model.rank() == hard_case.expected.at("rank").get<Index>());
    };
    CAPTURE(hard_case.name);
    hard_case.is_float() ? check_model(RollingOls<float>({.window = rows}))
                         : check_model(RollingOls<>({.window = rows}));
  }
}

TEST_CASE("Weights of a wide range are fitted from the rows of a sliding window, and else throw") {
  Problem problem = make_random_problem(5, 60, 3);
  problem.weights(20) = problem.weights(21) = 1e40;
  check_windows(problem, {.window = 15});
  CHECK_THROWS_WITH(rolling_ols(problem.X, problem.y, problem.weights),
                    contains_text("set a window"));

  // This column varies only in a row of low weight, but weights do not change the rank.
  problem.weights.setOnes();
  problem.weights(30) = 1e-18;
  problem.X.col(2).setConstant(1e9);
  problem.X(30, 2) += 1;
  CHECK(check_windows(problem, {.window = 15}) == 46 - 15);
}

TEST_CASE("Rolling standard errors are the classical ones") {
  Problem problem = make_random_problem(6, 80, 3, GENERATE(1.0, 1e-4));
  const bool fit_intercept = GENERATE(true, false);
  const RollingOptions options{
      .window = 30, .fit_intercept = fit_intercept, .standard_errors = true};
  const RollingFits<> fits = rolling_ols(problem.X, problem.y, problem.weights, options);
  const Index size = fit_intercept ? 4 : 3;
  for (Index k = 0; k < 51; ++k) {
    const Problem part = extract_window(problem, options, 29 + k);
    MatrixXd design = MatrixXd::Ones(30, size);
    design.rightCols(3) = part.X;
    design = part.weights.cwiseSqrt().asDiagonal() * design;
    const VectorXd target = part.weights.cwiseSqrt().cwiseProduct(part.y);
    const MatrixXd inverse = design.householderQr().solve(MatrixXd::Identity(30, 30).eval());
    const VectorXd residuals = target - design * (inverse * target);
    const double deviation = residuals.norm() / std::sqrt(static_cast<double>(30 - size));
    CHECK(compute_relative_error(fits.standard_errors.row(k).transpose(),
                                 deviation * inverse.rowwise().norm()) < 1e-9);
  }

  problem.X.col(0) *= 1e100;
  problem.y *= 1e-100;
  const MatrixXd scaled =
      rolling_ols(problem.X, problem.y, problem.weights, options).standard_errors;
  CHECK(compute_relative_error(scaled.col(size - 3) * 1e200, fits.standard_errors.col(size - 3)) <
        1e-9);
}

TEST_CASE("A standard error that the window does not determine is infinite") {
  Problem problem = make_random_problem(7, 10, 2);
  problem.X.col(0).setOnes();
  const MatrixXd errors =
      rolling_ols(problem.X, problem.y, {.standard_errors = true, .min_rows = 2}).standard_errors;
  CHECK(errors.row(0).array().isInf().all());
  CHECK(errors.col(1).array().isInf().all());
  CHECK(errors.col(2).tail(8).allFinite());
}

/// The standard errors of the linear estimator β = H y, for errors of variance σ² / w.
VectorXd compute_sandwich_errors(const Problem& all, const RollingOptions& options, Index last) {
  const Problem part = extract_window(all, options, last);
  const Index count = part.X.rows();
  MatrixXd design = MatrixXd::Ones(count, all.X.cols() + (options.fit_intercept ? 1 : 0));
  design.rightCols(all.X.cols()) = part.X;
  const MatrixXd sqrt_weights = part.weights.cwiseSqrt().asDiagonal();
  const MatrixXd estimator = (sqrt_weights * design).householderQr().solve(sqrt_weights);
  const MatrixXd annihilator =
      sqrt_weights * (MatrixXd::Identity(count, count) - design * estimator);
  const VectorXd noise = (all.weights.head(count).array() > 0)
                             .select(all.weights.head(count).cwiseSqrt().cwiseInverse(), 0);
  const double sigma = (annihilator * part.y).norm() / (annihilator * noise.asDiagonal()).norm();
  return sigma * (estimator * noise.asDiagonal()).rowwise().norm();
}

TEST_CASE("Standard errors under forgetting are those of the weighted estimator") {
  Problem problem = make_random_problem(17, 90, GENERATE(2, 8), GENERATE(1.0, 1e-4));
  problem.X.col(0).setLinSpaced(0, 9);
  problem.weights.segment(50, 12).setZero();
  const RollingOptions options{
      .forgetting = 0.93, .fit_intercept = GENERATE(true, false), .standard_errors = true};
  const RollingFits<> fits = rolling_ols(problem.X, problem.y, problem.weights, options);
  for (const Index last : {12, 49, 58, 62, 89}) {
    CAPTURE(last, problem.X.cols(), options.fit_intercept);
    CHECK(compute_relative_error(fits.standard_errors.row(last - fits.first_row).transpose(),
                                 compute_sandwich_errors(problem, options, last)) < 1e-9);
  }

  problem.X.col(1) *= 1e100;
  problem.weights *= 1e-200;
  const MatrixXd scaled =
      rolling_ols(problem.X, problem.y, problem.weights, options).standard_errors;
  const Index column = options.fit_intercept ? 2 : 1;
  CHECK(compute_relative_error(scaled.col(column).tail(70) * 1e100,
                               fits.standard_errors.col(column).tail(70)) < 1e-9);
}

TEST_CASE("Standard errors under forgetting match the simulated deviation of the estimates") {
  // For a trend, unlike a stationary feature, the classical formula is off by 2 and not by √2.
  constexpr Index trial_count = 600;
  constexpr Index row_count = 80;
  Random random(18);
  MatrixXd X = draw_normal_matrix(random, row_count, 2);
  X.col(1).setLinSpaced(-5, 5);
  Eigen::Array3d estimate_squares = Eigen::Array3d::Zero();
  Eigen::Array3d reported_squares = Eigen::Array3d::Zero();
  for (Index trial = 0; trial < trial_count; ++trial) {
    const RollingFits<> fits =
        rolling_ols(X, draw_normal_matrix(random, row_count),
                    {.forgetting = 0.9, .standard_errors = true, .min_rows = row_count});
    estimate_squares +=
        Eigen::Array3d(fits.intercepts(0), fits.coefficients(0, 0), fits.coefficients(0, 1))
            .square();
    reported_squares += fits.standard_errors.row(0).transpose().array().square();
  }
  // The simulated deviation has a relative standard error of 1 / √(2 trial_count) = 0.029.
  CHECK(((reported_squares / estimate_squares).sqrt() - 1).abs().maxCoeff() < 0.1);
}

TEST_CASE("At forgetting 0.99 the slope on a unit feature has the standard error 0.071") {
  // Its variance is Σ λ²ᵏ / (Σ λᵏ)² = (1 - λ) / (1 + λ) if x and the residuals are ±1.
  RollingOls<> model({.forgetting = 0.99, .standard_errors = true});
  for (int i = 0; i < 3000; ++i) model.update(i % 4 < 2 ? 1.0 : -1.0, i % 2 == 0 ? 1 : -1);
  CHECK_THAT(model.standard_errors()(1), WithinRel(std::sqrt(0.01 / 1.99), 0.01));
}

TEST_CASE("A window with under min_rows rows of positive weight is NaN") {
  const MatrixXd table =
      read_numbers(REGRESS_SOURCE_DIR "/tests/data/failing-inputs/rolling_gap.csv", 1);
  const Problem problem{table.middleCols(1, 2), table.col(3), table.col(0)};
  // Unset, min_rows is the number of parameters.
  for (const std::optional<Index> min_rows : {std::optional<Index>(5), {1}, {10}, {}}) {
    const RollingOptions options{.window = 10, .standard_errors = true, .min_rows = min_rows};
    const RollingFits<> fits = rolling_ols(problem.X, problem.y, problem.weights, options);
    REQUIRE(fits.first_row == min_rows.value_or(10) - 1);
    RollingOls<> model(options);
    for (Index last = 0; last < problem.X.rows(); ++last) {
      CAPTURE(min_rows.value_or(0), last);
      const Index count = (extract_window(problem, options, last).weights.array() > 0).count();
      const bool has_fit = last >= fits.first_row && count >= min_rows.value_or(3);
      model.update(problem.X.row(last), problem.y(last), problem.weights(last));
      CHECK(model.get_window_row_count() == count);
      CHECK(model.is_fitted() == (count > 0));
      CHECK(model.is_full() == has_fit);
      if (last < fits.first_row) continue;
      const Index k = last - fits.first_row;
      CHECK(fits.row_counts(k) == count);
      CHECK(std::isnan(fits.intercepts(k)) == !has_fit);
      if (!has_fit) CHECK((std::isnan(fits.r_squared(k)) && std::isnan(fits.residual_sd(k))));
      CHECK(fits.coefficients.row(k).array().isNaN().count() == (has_fit ? 0 : 2));
      CHECK(fits.standard_errors.row(k).array().isNaN().count() == (has_fit ? 0 : 3));
    }
    check_windows(problem, options);
  }
}

TEST_CASE("A series that starts late is fitted from its first rows, in every kind of window") {
  Problem problem = make_random_problem(19, 90, 2);
  problem.weights.head(50).setZero();
  problem.X.topRows(50).setConstant(NAN);
  for (const RollingOptions& options : {RollingOptions{.window = 20}, {.forgetting = 0.9}, {}}) {
    const RollingFits<> fits = rolling_ols(problem.X, problem.y, problem.weights, options);
    CHECK(fits.intercepts.head(52 - fits.first_row).array().isNaN().all());
    CHECK(fits.intercepts.tail(90 - 52).allFinite());
    check_windows(problem, options);
    CHECK(rolling_ols(problem.X, problem.y, VectorXd::Zero(90), options).row_counts.isZero());
  }
}

TEST_CASE("Forgetting keeps its fit through a gap, and resumes after one of any length") {
  // The earlier rows decay to 1e-3, 1e-15, 1e-18, 1e-45, 1e-90, 1e-105 and below any double.
  const Index gap = GENERATE(10, 50, 60, 150, 299, 350, 1200);
  const bool is_collinear = GENERATE(false, true);
  CAPTURE(gap, is_collinear);
  Problem problem = make_random_problem(20, 30 + gap + 30, 3);
  if (is_collinear) problem.X.col(2) = problem.X.col(0) + problem.X.col(1);
  problem.weights.segment(30, gap).setZero();
  const RollingOptions options{.forgetting = 0.5, .standard_errors = true};
  const RollingFits<> fits = rolling_ols(problem.X, problem.y, problem.weights, options);
  const auto get_coefficients = [&](Index last) -> VectorXd {
    return fits.coefficients.row(last - fits.first_row);
  };
  for (Index age = 1; age <= gap; ++age) {
    if (age <= 300) REQUIRE(get_coefficients(29 + age) == get_coefficients(29));
    if (age > 300) REQUIRE(get_coefficients(29 + age).array().isNaN().all());
  }
  CHECK(fits.row_counts(Eigen::indexing::last) == (gap < 60 ? 60 : 30));
  for (Index last = 30 + gap + 3; last < problem.X.rows(); ++last) {
    const Problem part = extract_window(problem, options, last);
    const Ols<> expected = Ols<>().fit(part.X, part.y, part.weights);
    REQUIRE(compute_relative_error(get_coefficients(last), expected.coefficients()) < 1e-11);
  }
}

TEST_CASE("Integers that float holds exactly determine a slope at any offset") {
  const Eigen::VectorXf offsets =
      Eigen::VectorXf::LinSpaced(12, 0, 11).unaryExpr([](float i) { return std::fmod(i, 3.0F); });
  Eigen::VectorXf x = offsets.array() + 4e6F;
  Eigen::VectorXf y = 2 * offsets;
  for (const RollingOptions& options : {RollingOptions{.window = 3}, {.forgetting = 0.9}, {}}) {
    const Eigen::MatrixXf slopes = rolling_ols(x, y, options).coefficients;
    CHECK((slopes.array() - 2).abs().maxCoeff() < 1e-6);
  }

  // A value that is no integer has rounding error, but only in the windows that contain it.
  x(5) += 0.25F;
  const RollingFits<float> fits = rolling_ols(x, y, {.window = 3});
  CHECK(fits.ranks == Vector<Index>{{1, 1, 1, 0, 0, 0, 1, 1, 1, 1}});
}

TEST_CASE("RollingOls reports the solver of the latest window") {
  RollingOls<> model({.window = 4});
  CHECK_THROWS_AS(model.get_report(), NotFitted);
  const auto add_row = [&](double a, double b, double weight) {
    return model.update(Eigen::Vector2d(a, b), a - b, weight).get_report().solver;
  };
  add_row(0, 1, 1);
  CHECK(add_row(1, 0, 1) == "extended_cholesky");
  CHECK(add_row(2, 3, 1) == "cholesky");
  add_row(5, 1, 1e40);
  CHECK(add_row(1, 7, 1e40) == "givens_qr");
}

TEST_CASE("Forgetting stays finite through a long run of constant input, and recovers") {
  const Problem problem = make_random_problem(8, 400, 3);
  const double constant = GENERATE(0.0, 0.1);
  const double noise = GENERATE(0.0, 1.0);
  const Index constant_count = GENERATE(1, 3);
  CAPTURE(constant, noise, constant_count);
  const RollingOptions options{.forgetting = 0.8, .standard_errors = true};
  RollingOls<> model(options);
  for (Index i = 0; i < 400; ++i) model.update(problem.X.row(i), problem.y(i));
  Random random(80);
  double max_coefficient = 0;
  for (Index i = 0; i < 12'000; ++i) {
    VectorXd x = draw_normal_matrix(random, 3);
    x.head(constant_count).setConstant(constant);
    model.update(x, constant + noise * draw_normal(random));
    max_coefficient = std::max(max_coefficient, model.coefficients().cwiseAbs().maxCoeff());
    if (model.standard_errors().hasNaN() || !std::isfinite(model.predict_one(x))) FAIL(i);
  }
  CHECK(max_coefficient < 100);
  CHECK(model.rank() == 3 - constant_count);
  for (Index i = 0; i < 400; ++i) model.update(problem.X.row(i), problem.y(i));
  const MatrixXd reference = rolling_ols(problem.X, problem.y, options).coefficients;
  CHECK(compute_relative_error(model.coefficients().transpose(), reference.bottomRows(1)) < 1e-12);
}

TEST_CASE("Forgetting recovers from an outlier of any size") {
  Problem problem = make_random_problem(9, 2500, 2);
  const RollingOptions options{.forgetting = 0.5};
  const MatrixXd clean = rolling_ols(problem.X, problem.y, options).coefficients.bottomRows(1);
  problem.X(10, 0) = 1e250;
  CHECK(compute_relative_error(
            rolling_ols(problem.X, problem.y, options).coefficients.bottomRows(1), clean) < 1e-12);
}

TEST_CASE("Forgetting recovers from extreme weights, and from a long run of zero weights") {
  Problem problem = make_random_problem(15, 1500, 3);
  problem.X.col(2) = problem.X.col(0);
  const RollingOptions options{.forgetting = 0.5};
  const MatrixXd reference = rolling_ols(problem.X, problem.y, options).coefficients.bottomRows(1);
  RollingOls<> model(options);
  const auto add_rows = [&](Index first, double weight) {
    for (Index i = first; i < 1500; ++i) model.update(problem.X.row(i), problem.y(i), weight);
  };
  for (const double weight : {1e-300, 1e100, 1e60}) {
    add_rows(1100, weight);
    CHECK(compute_relative_error(model.coefficients().transpose(), reference) < 1e-12);
  }
  add_rows(0, 0);
  CHECK_FALSE(model.is_fitted());
  add_rows(1400, 1);
  CHECK(compute_relative_error(model.coefficients().transpose(), reference) < 1e-12);
}

TEST_CASE("Forgetting aliases a column only when the rows that determine it have decayed") {
  Problem problem = make_random_problem(10, 200, 2);
  problem.X.col(1).tail(180) = problem.X.col(0).tail(180);
  const RollingOptions options{.forgetting = 0.5, .min_rows = 1};
  const RollingFits<> fits = rolling_ols(problem.X, problem.y, options);
  for (Index last = 20; last < 200; ++last) {
    CAPTURE(last);
    const Problem part = extract_window({problem.X, problem.y, VectorXd::Ones(200)}, options, last);
    const Index rank = fits.ranks(last);
    if (last < 75 || last > 100) CHECK(rank == (last < 75 ? 2 : 1));
    const Ols<> reference = Ols<>().fit(part.X.leftCols(rank), part.y, part.weights);
    CHECK(compute_relative_error(fits.coefficients.row(last).head(rank).transpose(),
                                 reference.coefficients()) < 1e-9);
  }
}

TEST_CASE("RollingOls is bitwise equal to rolling_ols, also after a copy") {
  const Problem problem = make_random_problem(11, 3000, 4);
  const RollingOptions options =
      GENERATE(RollingOptions{.window = 70}, RollingOptions{}, RollingOptions{.forgetting = 0.99});
  const RollingFits<> fits = rolling_ols(problem.X, problem.y, options);
  RollingOls<> model(options);
  Index mismatch_count = 0;
  for (Index i = 0; i < 3000; ++i) {
    model.update(problem.X.row(i), problem.y(i));
    if (i % 89 == 0) model = RollingOls<>(model);
    mismatch_count += model.is_full() != (i >= fits.first_row) ? 1 : 0;
    if (!model.is_full()) continue;
    const Index k = i - fits.first_row;
    mismatch_count += model.coefficients().transpose() != fits.coefficients.row(k) ? 1 : 0;
    mismatch_count += model.intercept() != fits.intercepts(k) ? 1 : 0;
    mismatch_count += model.r_squared() != fits.r_squared(k) ? 1 : 0;
    mismatch_count += k > 0 && model.residual_sd() != fits.residual_sd(k) ? 1 : 0;
  }
  CHECK(mismatch_count == 0);
}

// Eigen calls malloc itself, so only the address sanitizer can count every allocation.
#if defined(__SANITIZE_ADDRESS__)
TEST_CASE("A rolling update does not allocate, in either precision") {
  static thread_local Index allocation_count = 0;
  static const int hook_count = __sanitizer_install_malloc_and_free_hooks(
      [](const volatile void*, std::size_t) { ++allocation_count; }, [](const volatile void*) {});
  REQUIRE(hook_count > 0);
  Problem problem = make_random_problem(14, 1500, 4);
  problem.X.col(3).tail(900) = problem.X.col(0).tail(900);
  problem.X(700, 1) = 1e200;
  problem.y.head(300) = problem.X.col(1).head(300);
  const bool standard_errors = GENERATE(true, false);
  for (RollingOptions options : {RollingOptions{.window = 20}, RollingOptions{.window = 500},
                                 RollingOptions{}, RollingOptions{.forgetting = 0.5}}) {
    options.standard_errors = standard_errors;
    const Index initial_count = allocation_count;
    RollingOls<> model(4, options);
    const Index constructed_count = allocation_count;
    for (Index i = 0; i < 1500; ++i) model.update(problem.X.row(i), problem.y(i));
    const Index final_count = allocation_count;
    CHECK(constructed_count > initial_count);
    CHECK(final_count == constructed_count);
  }

  // A dummy that is constant in the window, under weights of a wide range for float.
  RollingOls<float> model(2, {.window = 20});
  const Index constructed_count = allocation_count;
  for (int i = 0; i < 100; ++i) {
    const auto x = static_cast<float>(problem.X(i, 0));
    model.update(std::array{x, 1.0F}, 3 * x, i % 2 == 0 ? 1 : 1e5F);
  }
  const Index final_count = allocation_count;
  CHECK(final_count == constructed_count);
  CHECK(model.rank() == 1);
}
#endif

TEST_CASE("A rejected row leaves a rolling fit unchanged") {
  const Problem problem = make_random_problem(12, 25, 2);
  RollingOls<> model({.window = 10});
  CHECK_THROWS_AS(model.update(VectorXd::Constant(5, NAN), 1), InvalidInput);
  CHECK_THROWS_AS(model.coefficients(), NotFitted);
  for (Index i = 0; i < 25; ++i) model.update(problem.X.row(i), problem.y(i));
  RollingOls<> copy = model;
  CHECK_THROWS_WITH(model.update(VectorXd{{1.0, NAN}}, 1), contains_text("x(1) is NaN"));
  CHECK_THROWS_WITH(model.update(problem.X.row(0), INFINITY), contains_text("y is inf"));
  CHECK_THROWS_WITH(model.update(problem.X.row(0), 1, -1), contains_text("weight is -1"));
  CHECK_THROWS_WITH(model.update(1.0, 1), contains_text("x has 1 values"));
  CHECK(model.rows() == 25);
  CHECK(model.coefficients() == copy.coefficients());
  for (Index i = 0; i < 12; ++i) {
    CHECK(model.update(problem.X.row(i), problem.y(i)).coefficients() ==
          copy.update(problem.X.row(i), problem.y(i)).coefficients());
  }
}

TEST_CASE("A window that cannot be fitted throws on access, and the stream continues") {
  RollingOls<> model({.window = 2});
  model.update(0.0, 0).update(1e-200, 1e200);
  CHECK_THROWS_WITH(model.coefficients(), contains_text("too large"));
  CHECK_THAT(model.update(1.0, 1).update(2.0, 4).predict_one(3.0), WithinRel(7.0, 1e-15));
  CHECK_FALSE(model.update(0.0, 0, 0).update(0.0, 0, 0).is_fitted());
}

TEST_CASE("Rolling fits name the invalid argument") {
  Problem problem = make_random_problem(13, 20, 2);
  const auto fit = [&](const RollingOptions& options) {
    return rolling_ols(problem.X, problem.y, problem.weights, options);
  };
  CHECK_THROWS_WITH(fit({.window = 0}), contains_text("window is 0"));
  CHECK_THROWS_WITH(fit({.window = 21}), contains_text("window is 21 and X has 20 rows"));
  CHECK_THROWS_WITH(fit({.forgetting = 1.5}), contains_text("forgetting is 1.5"));
  CHECK_THROWS_WITH(fit({.window = 5, .forgetting = 0.5}), contains_text("give only one"));
  CHECK_THROWS_WITH(fit({.half_life = 0}), contains_text("half_life is 0"));
  CHECK_THROWS_WITH(fit({.half_life = NAN}), contains_text("half_life is NaN"));
  CHECK_THROWS_WITH(fit({.half_life = INFINITY}), contains_text("half_life is inf"));
  CHECK_THROWS_WITH(fit({.forgetting = 0.5, .half_life = 1}),
                    contains_text("forgetting and half_life are both set"));
  CHECK_THROWS_WITH(fit({.window = 5, .half_life = 1}), contains_text("window and half_life"));
  CHECK_THROWS_WITH(fit({.window = 5, .min_rows = 6}), contains_text("min_rows is 6"));
  CHECK_THROWS_WITH(RollingOls<>(5, {.window = std::numeric_limits<Index>::max()}),
                    contains_text("GB"));
  CHECK_THROWS_WITH(RollingOls<>().update(1.0, 1).standard_errors(),
                    contains_text("set that option"));
  CHECK_THROWS_WITH(
      rolling_ols(VectorXd{{1.0, 0.0, 1e-200}}, VectorXd{{0.0, 0.0, 1e200}}, {.window = 2}),
      contains_text("ends at row 2"));
  problem.X(12, 1) = NAN;
  CHECK_THROWS_WITH(fit({.window = 8}), contains_text("X(12, 1) is NaN"));
}

TEST_CASE("A rolling fit that was moved from is empty, and keeps its options") {
  RollingOls<> model({.window = 2});
  RollingOls<> other({.forgetting = 0.5});
  other.update(Eigen::Vector3d(1, 2, 3), 4);
  model.update(0, 1).update(1, 3);
  if (GENERATE(true, false)) {
    other = std::move(model);
  } else {
    other = RollingOls<>(std::move(model));
  }
  CHECK_THAT(other.update(2, 7).coefficients()(0), WithinRel(4.0, 1e-14));
  // NOLINTBEGIN(*-use-after-move, *.Move)
  CHECK(model.rows() == 0);
  CHECK_THROWS_AS(model.intercept(), NotFitted);
  CHECK_THAT(model.update(9, 9).update(0, 5).update(1, 2).coefficients()(0),
             WithinRel(-3.0, 1e-14));
  // NOLINTEND(*-use-after-move, *.Move)
}

TEST_CASE("Rolling fits accept standard containers") {
  const std::vector<double> x{0, 1, 2, 4, 7};
  const std::vector<double> y{1, 3, 5, 11, 20};
  const std::array<double, 5> weights{1, 2, 3, 4, 5};
  RollingOptions options{.window = 2};
  const VectorXd slopes{{2, 2, 3, 3}};
  CHECK(compute_relative_error(rolling_ols(x, y, options).coefficients, slopes) < 1e-14);
  CHECK(compute_relative_error(rolling_ols(x, y, {.window = 2}).coefficients, slopes) < 1e-14);
  CHECK(compute_relative_error(rolling_ols(x, y, weights, options).coefficients, slopes) < 1e-14);
  CHECK(rolling_ols(x, y, weights).coefficients == rolling_ols(VectorXd::Map(x.data(), 5),
                                                               VectorXd::Map(y.data(), 5),
                                                               VectorXd::LinSpaced(5, 1, 5), {})
                                                       .coefficients);
  const std::vector<float> values{1, 2, 4};
  const RollingFits<float> float_fits = rolling_ols(values, values);
  CHECK(float_fits.coefficients.isOnes());

  const std::vector<std::array<double, 2>> Y{{1, 0}, {3, -1}, {5, -2}, {11, -4}, {20, -7}};
  const auto results = rolling_ols_each(std::mdspan(x.data(), 5, 1), Y, options);
  CHECK(compute_relative_error(results.at(0).coefficients, slopes) < 1e-14);
  CHECK(compute_relative_error(results.at(1).coefficients, -VectorXd::Ones(4)) < 1e-14);

  RollingOls<> model;  // y = 1 + 2 x₀ + 3 x₁.
  model.update(std::vector{0.0, 0.0}, 1).update(std::array{1.0, 0.0}, 3, 2);
  model.update(std::array{0.0, 1.0}, 4);
  CHECK_THAT(model.predict_one(std::vector{2.0, 2.0}), WithinRel(11.0, 1e-14));
  using Rows = std::vector<std::vector<double>>;
  CHECK(compute_relative_error(model.predict(Rows{{1, 1}, {2, 0}}), VectorXd{{6, 5}}) < 1e-14);
  CHECK(model.predict(Rows()).size() == 0);
  CHECK_THROWS_WITH(model.predict(Rows{{1, 1}, {2}}), contains_text("row 1 has 1 values"));
  CHECK_THROWS_WITH(model.update(x, 1), contains_text("x has 5 values"));
}

}  // namespace regress::test::rolling_ols_test
