# Writes expected.json, the results of lm and sandwich. Run it from the repository root:
#   Rscript tests/data/inference/make.R
library(sandwich)

# The lag count of Newey and West (1994), from the summed autocovariances of the slopes' scores in
# orthonormal coordinates.
choose_lags <- function(fit, slopes) {
  scores <- (qr.Q(fit$qr) * weighted.residuals(fit))[, slopes, drop = FALSE]
  n <- nrow(scores)
  lags <- seq_len(floor(4 * (n / 100)^(2 / 9)))
  covariances <- sapply(lags, function(j) 2 * sum(head(scores, -j) * tail(scores, -j)))
  floor(1.1447 * (n * (sum(lags * covariances) / (sum(scores^2) + sum(covariances)))^2)^(1 / 3))
}

compute_inference <- function(X, y, weighted, intercept) {
  n <- length(y)
  w <- if (weighted) 0.5 + (seq_len(n) %% 7) / 4 else rep(1, n)
  fit <- if (intercept) lm(y ~ X, weights = w) else lm(y ~ X - 1, weights = w)
  s <- summary(fit)
  slopes <- seq_len(ncol(X)) + intercept
  compute_wald_f <- function(V) drop(coef(fit)[slopes] %*% solve(V[slopes, slopes], coef(fit)[slopes])) / ncol(X)
  clusters <- (seq_len(n) - 1) %/% 6
  robust <- list(
    hc0 = vcovHC(fit, "HC0"), hc1 = vcovHC(fit, "HC1"), hc2 = vcovHC(fit, "HC2"),
    hc3 = vcovHC(fit, "HC3"), newey_west_4 = NeweyWest(fit, lag = 4, prewhite = FALSE),
    newey_west = NeweyWest(fit, lag = choose_lags(fit, slopes), prewhite = FALSE),
    cluster = vcovCL(fit, clusters))
  cluster_df <- length(unique(clusters)) - 1
  cluster_errors <- sqrt(diag(robust$cluster))
  sampled_rows <- seq(1, n, by = 25)
  new_data <- list(X = X[sampled_rows, , drop = FALSE])
  e <- weighted.residuals(fit)
  list(
    table = s$coefficients, confint = confint(fit, level = 0.9), covariance = vcov(fit),
    statistics = c(s$sigma, s$r.squared, s$adj.r.squared, s$fstatistic[1],
                   pf(s$fstatistic[1], s$fstatistic[2], s$fstatistic[3], lower.tail = FALSE),
                   logLik(fit), AIC(fit), BIC(fit), kappa(sqrt(w) * model.matrix(fit), exact = TRUE)),
    robust_errors = sapply(robust, function(V) sqrt(diag(V))), robust_f = sapply(robust, compute_wald_f),
    hc3_covariance = robust$hc3,
    cluster_tests = cbind(2 * pt(-abs(coef(fit)) / cluster_errors, cluster_df),
                          coef(fit) + qt(0.975, cluster_df) * cluster_errors),
    cluster_f_p_value = pf(compute_wald_f(robust$cluster), ncol(X), cluster_df, lower.tail = FALSE),
    confidence = predict(fit, new_data, interval = "confidence", level = 0.99),
    prediction = predict(fit, new_data, interval = "prediction", weights = w[sampled_rows]),
    influence = cbind(hatvalues(fit), rstandard(fit), rstudent(fit), cooks.distance(fit))[sampled_rows, ],
    durbin_watson = sum(diff(e)^2) / sum(e^2),
    inflation = diag(solve(cov2cor(vcov(fit)[slopes, slopes]))))
}

# The Wald statistic of R b = r, its F statistic, and the p-value. An infinite df gives chi-squared.
compute_wald_test <- function(b, V, R, r, df) {
  difference <- R %*% b - r
  statistic <- drop(t(difference) %*% solve(R %*% V %*% t(R), difference))
  q <- nrow(R)
  p_value <- if (is.finite(df)) pf(statistic / q, q, df, lower.tail = FALSE) else pchisq(statistic, q, lower.tail = FALSE)
  c(statistic, statistic / q, p_value)
}

# A Gaussian glm with dispersion 1 treats its weights as inverse variances.
compute_known_variance <- function(X, y, w) {
  fit <- glm(y ~ X, weights = w)
  s <- summary(fit, dispersion = 1)
  sampled_rows <- seq(1, length(y), by = 25)
  predicted <- predict(fit, list(X = X[sampled_rows, ]), se.fit = TRUE, dispersion = 1)
  log_likelihood <- sum(dnorm(y, fitted(fit), 1 / sqrt(w), log = TRUE))
  slope_test <- compute_wald_test(coef(fit), s$cov.scaled, cbind(0, diag(ncol(X))), 0, Inf)
  list(
    table = s$coefficients, covariance = s$cov.scaled,
    confint = coef(fit) + outer(s$coefficients[, 2], qnorm(c(0.05, 0.95))),
    statistics = c(deviance(fit), pchisq(deviance(fit), df.residual(fit), lower.tail = FALSE),
                   slope_test[2:3], log_likelihood,
                   c(2, log(length(y))) * fit$rank - 2 * log_likelihood),
    confidence = predicted$fit + outer(predicted$se.fit, qnorm(c(0.005, 0.995))),
    prediction = predicted$fit + outer(sqrt(predicted$se.fit^2 + 1 / w[sampled_rows]), qnorm(c(0.025, 0.975))))
}

compute_two_way <- function(X, y, w, first, second) {
  fit <- lm(y ~ X, weights = w)
  V <- vcovCL(fit, list(first, second))
  df <- min(length(unique(first)), length(unique(second))) - 1
  errors <- sqrt(diag(V))
  list(
    covariance = V,
    tests = cbind(2 * pt(-abs(coef(fit)) / errors, df), coef(fit) + qt(0.975, df) * errors),
    f_test = compute_wald_test(coef(fit), V, cbind(0, diag(ncol(X))), 0, df)[2:3])
}

compute_intercept_only <- function(y, w) {
  fit <- lm(y ~ 1, weights = w)
  s <- summary(fit)
  row <- seq_along(y) - 1
  robust <- list(vcovHC(fit, "HC3"), NeweyWest(fit, lag = floor(bwNeweyWest(fit, prewhite = FALSE)), prewhite = FALSE),
                 vcovCL(fit, list(row %/% 6, row %% 11)))
  new_data <- data.frame(row = 1)
  list(
    table = s$coefficients, statistics = c(s$sigma, logLik(fit), AIC(fit), BIC(fit)),
    robust_errors = sqrt(unlist(robust)),
    confidence = predict(fit, new_data, interval = "confidence"),
    prediction = predict(fit, new_data, interval = "prediction", weights = mean(w)),
    influence = cbind(hatvalues(fit), rstudent(fit), cooks.distance(fit))[1:5, ])
}

format_json <- function(x) {
  if (is.list(x)) {
    return(paste0("{\n", paste0('"', names(x), '": ', sapply(x, format_json), collapse = ",\n"), "\n}"))
  }
  rows <- apply(as.matrix(x), 1, function(row) paste(sprintf("%.15g", row), collapse = ","))
  paste0("[", paste0("[", rows, "]", collapse = ","), "]")
}

boston <- as.matrix(read.csv("data/boston.csv"))
mcycle <- read.csv("data/mcycle.csv")
cases <- list()
for (weighted in c(FALSE, TRUE)) for (intercept in c(TRUE, FALSE)) {
  suffix <- paste0(if (weighted) "_weighted", if (!intercept) "_no_intercept")
  cases[[paste0("boston", suffix)]] <- compute_inference(boston[, 1:13], boston[, 14], weighted, intercept)
  cases[[paste0("cubic", suffix)]] <- compute_inference(outer(mcycle$times, 1:3, "^"), mcycle$accel, weighted, intercept)
}
# With one centered feature, the lag count is that of sandwich.
cases$boston_single_feature_lags <- sapply(1:13, function(j) {
  x <- boston[, j] - mean(boston[, j])
  floor(bwNeweyWest(lm(boston[, 14] ~ x), prewhite = FALSE))
})
row <- seq_len(nrow(boston)) - 1
w <- 0.5 + ((row + 1) %% 7) / 4
X <- boston[, c(1, 6, 13)]
y <- boston[, 14]
cases$known_variance_boston <- compute_known_variance(X, y, w / 36)
cases$known_variance_cubic <- compute_known_variance(outer(mcycle$times, 1:3, "^"), mcycle$accel, w[1:133] / 2000)
cases$two_way_unique_pairs <- compute_two_way(X, y, w^0, row %/% 20, row %% 20)
cases$two_way_repeated_pairs <- compute_two_way(X, y, w, row %/% 17, row %% 11)
cases$two_way_indefinite <- vcovCL(lm(y ~ boston[, 1:13]), list(row %% 3, row %% 4))
cases$intercept_only <- compute_intercept_only(y, w^0)
cases$intercept_only_weighted <- compute_intercept_only(y, w)
fit <- lm(y ~ X, weights = w)
test_restrictions <- function(V, df) {
  compute_wald_test(coef(fit), V, rbind(c(0, 5, 0, -1), c(1, 0, 6, 0)), c(0.25, 28), df)
}
cases$hypothesis <- rbind(
  test_restrictions(vcov(fit), df.residual(fit)), test_restrictions(vcovHC(fit, "HC3"), df.residual(fit)),
  test_restrictions(vcovCL(fit, row %/% 17), 29), test_restrictions(vcovCL(fit, list(row %/% 17, row %% 11)), 10),
  test_restrictions(summary(fit)$cov.unscaled, Inf))
cases$nested_model_test <- unlist(anova(lm(y ~ X[, 2], weights = w), fit)[2, c("F", "Pr(>F)")])
chi <- expand.grid(z = c(-6, -1, -0.5, 0, 0.01, 1, 5, 30), df = c(1, 2, 7, 39, 41, 1e3, 1e6, 1e9))
chi$x <- round(1024 * pmax(1 / 1024, chi$df + chi$z * sqrt(2 * chi$df))) / 1024
z <- c(1e-6, 0.3, 1, 1.7, 2, 5, 30)
tail_probabilities <- c(0.99, 0.5, 0.05, 2^-20)
t <- expand.grid(t = c(1e-6, 0.3, 1, 1.7, 2, 5, 30), df = c(1, 2, 7, 39, 41, 1e3, 1e6, 1e9))
f <- expand.grid(f = c(0.01, 0.9, 1.1, 2), top = c(2, 13, 1000), df = c(1, 50, 1e8))
q <- expand.grid(level = c(0.01, 0.5, 0.95, 1 - 2^-20), df = c(1, 3, 100, 1e9))
cases$distributions <- list(
  t = cbind(t$t, t$df, 2 * pt(-t$t, t$df)),
  f = cbind(f$f, f$top, f$df, pbeta(f$top * f$f / (f$df + f$top * f$f), f$top / 2, f$df / 2, lower.tail = FALSE)),
  chi_squared = cbind(chi$x * 1024, chi$df, pchisq(chi$x, chi$df, lower.tail = FALSE)),
  normal = cbind(z, 2 * pnorm(-z)),
  normal_critical = cbind(tail_probabilities, qnorm(tail_probabilities / 2, lower.tail = FALSE)),
  critical = cbind(1 - q$level, q$df, qt((1 - q$level) / 2, q$df, lower.tail = FALSE)))
writeLines(format_json(cases), "tests/data/inference/expected.json")
