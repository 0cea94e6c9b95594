# Makes the CSV files here from R's lowess and loess: Rscript make.R

set.seed(5)
save_table <- function(table, name) {
  write.csv(format(table, digits = 15, trim = TRUE), name, row.names = FALSE, quote = FALSE)
}
fit_direct <- function(formula, data, ...) {
  loess(formula, data, surface = "direct", statistics = "exact", ...)
}

n <- 150
one <- data.frame(x = round(runif(n, 0, 10), 4), w = round(runif(n, 0.5, 2), 2))
one$y <- round(sin(one$x) + 0.2 * rnorm(n) + 4 * (seq_len(n) %% 17 == 0), 4)
unsort_values <- function(smooth) smooth$y[rank(one$x, ties.method = "first")]
one$lowess <- unsort_values(lowess(one$x, one$y, f = 0.2, iter = 3, delta = 0))
one$constant <- predict(fit_direct(y ~ x, one, span = 0.3, degree = 0), one)
one$quadratic <- predict(fit_direct(y ~ x, one, span = 0.3, degree = 2), one)
one$weighted_robust <- fitted(loess(y ~ x, one, weights = w, span = 0.4, degree = 2,
                                    family = "symmetric", surface = "direct"))
one$standard_error <- predict(fit_direct(y ~ x, one, span = 0.3, degree = 2), one, se = TRUE)$se.fit
# With weights, loess divides sum w e^2 by the sum of M^2, for the residual matrix M = I - L. The
# expectation of sum w e^2 at Var y = 1 / w is the sum of w[i] M[i, j]^2 / w[j], which is used here.
fit_weighted <- function(y) {
  loess(y ~ x, data.frame(x = one$x, w = one$w, y), weights = w, span = 0.3, degree = 2,
        surface = "direct", statistics = "exact")
}
M <- diag(n) - apply(diag(n), 2, function(y) fitted(fit_weighted(y)))
one$weighted_standard_error <- predict(fit_weighted(one$y), one, se = TRUE)$se.fit *
  sqrt(sum(M^2) / sum(one$w * M^2 %*% (1 / one$w)))
save_table(one, "one_feature.csv")

three <- data.frame(a = round(rnorm(n), 4), b = round(100 * rexp(n), 2), c = round(runif(n), 4))
three$y <- round(with(three, a * c + log1p(b) + 0.1 * rnorm(n)), 4)
three$linear <- predict(fit_direct(y ~ a + b + c, three, span = 0.25, degree = 1), three)
three$quadratic <- predict(fit_direct(y ~ a + b + c, three, span = 0.6, degree = 2), three)
three$robust <- fitted(fit_direct(y ~ a + b + c, three, span = 0.5, degree = 1, family = "symmetric"))
three$standard_error <-
  predict(fit_direct(y ~ a + b + c, three, span = 0.25, degree = 1), three, se = TRUE)$se.fit
save_table(three, "three_features.csv")
