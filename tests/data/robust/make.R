# Writes the reference values of tests/robust_test.cpp. Run it from the root of the repository.
#
# The tables that it exports are from R's `datasets` package:
#   stackloss   Brownlee (1965), Statistical Theory and Methodology in Science and Engineering.
#   airquality  New York State Department of Conservation and National Weather Service (1973).
#   warpbreaks  Tippett (1950), Technological Applications of Statistics.
#   longley     Longley (1967), Journal of the American Statistical Association 62.
library(MASS)
library(robustbase)

export_table <- function(name, formula, table) {
  frame <- model.frame(formula, table)
  path <- sprintf("tests/data/robust/%s.csv", name)
  write.csv(cbind(model.matrix(formula, frame)[, -1], y = model.response(frame)), path, row.names = FALSE)
  path
}
stackloss_path <- export_table("stackloss", stack.loss ~ ., stackloss)
airquality_path <- export_table("airquality", Ozone ~ ., airquality)
warpbreaks_path <- export_table("warpbreaks", breaks ~ ., warpbreaks)
longley_path <- export_table("longley", Employed ~ ., longley)

format_numbers <- function(values) paste0("[", paste(sprintf("%.13g", values), collapse = ", "), "]")

# A weighted case has the weights 1, 2, 3, 0, 1, 2, 3, 0, ...
format_case <- function(path, method, is_weighted = FALSE, fit_intercept = TRUE, tuning_constant = NULL) {
  table <- as.matrix(read.csv(path))
  weights <- if (is_weighted) seq_len(nrow(table)) %% 4 else rep(1, nrow(table))
  X <- table[weights > 0, -ncol(table), drop = FALSE]
  y <- table[weights > 0, ncol(table)]
  weights <- weights[weights > 0]
  formula <- if (fit_intercept) y ~ X else y ~ X - 1
  r_squared <- c()
  if (method == "mm") {
    control <- lmrob.control(refine.tol = 1e-11, rel.tol = 1e-12, k.max = 5000, max.it = 5000)
    control$tuning.psi <- c(tuning_constant, control$tuning.psi)[1]
    set.seed(1)
    model <- lmrob(formula, weights = weights, control = control)
    residual_scale <- model$scale
    robustness <- model$rweights
    # summary.lmrob leaves the weights out of R-squared, and corrects it by a coarse quadrature
    # unless the tuning constant is the default.
    if (!is_weighted && is.null(tuning_constant)) r_squared <- c(summary(model)$r.squared, summary(model)$adj.r.squared)
  } else {
    model <- rlm(formula, weights = weights, k = c(tuning_constant, 1.345)[1], acc = 1e-11, maxit = 5000)
    residual_scale <- model$s
    robustness <- model$w
  }
  stopifnot(model$converged)
  covariance <- vcov(model)
  slopes <- if (fit_intercept) -1 else TRUE
  # The Wald statistic is the same in any basis, and loses no digits in an orthonormal one.
  orthonormal <- if (fit_intercept) update(model, y ~ qr.Q(qr(scale(X)))) else model
  effects <- coef(orthonormal)[slopes]
  wald <- effects %*% solve(vcov(orthonormal)[slopes, slopes], effects) / ncol(X)
  sprintf(
    paste0(
      '{"path": "%s", "method": "%s", "is_weighted": %s, "fit_intercept": %s, "tuning_constant": %s,\n',
      ' "scale": %.13g, "f_statistic": %.13g, "r_squared": %s,\n "estimates": %s,\n',
      ' "standard_errors": %s,\n "first_robustness_weights": %s}'
    ),
    path, method, tolower(is_weighted), tolower(fit_intercept), c(tuning_constant, "null")[1],
    residual_scale, wald,
    format_numbers(r_squared), format_numbers(coef(model)), format_numbers(sqrt(diag(covariance))),
    format_numbers(robustness[1:10])
  )
}

cases <- c()
for (method in c("mm", "huber")) {
  paths <- c(stackloss_path, airquality_path, warpbreaks_path, longley_path, "data/boston.csv", "data/mcycle.csv")
  cases <- c(
    cases, sapply(paths, format_case, method),
    format_case(airquality_path, method, is_weighted = TRUE),
    format_case(stackloss_path, method, fit_intercept = FALSE),
    format_case(airquality_path, method, tuning_constant = if (method == "mm") 3.44 else 0.7)
  )
}
writeLines(c("[", paste(cases, collapse = ",\n"), "]"), "tests/data/robust/expected.json")
