# Writes expected.json with quantreg. Run it in this directory.
# engel is from quantreg (Koenker and Bassett, 1982). stackloss (Brownlee, 1965), warpbreaks
# (Tippett, 1950) and quakes (Harvard PRIM-H project) are from R's datasets package.
library(quantreg)
data(engel)

format_values <- function(values) paste0("[", paste(sprintf("%.15g", values), collapse = ","), "]")
format_rows <- function(table) paste0("[", paste(apply(table, 1, format_values), collapse = ","), "]")

format_fit <- function(table, quantile, is_weighted, has_intercept, is_unique) {
  X <- table[, -ncol(table), drop = FALSE]
  y <- table[, ncol(table)]
  w <- if (is_weighted) 1 + seq_along(y) %% 7 / 4 else rep(1, length(y))
  fit <- suppressWarnings(rq(if (has_intercept) y ~ X else y ~ X - 1, tau = quantile, weights = w))
  residuals <- y - cbind(if (has_intercept) 1, X) %*% coef(fit)
  text <- sprintf(
    '{"quantile":%g,"is_weighted":%s,"has_intercept":%s,"objective":%.17g', quantile, tolower(is_weighted),
    tolower(has_intercept), sum(w * residuals * (quantile - (residuals < 0)))
  )
  if (is_unique) {
    inference <- suppressWarnings(summary(fit, se = "nid", covariance = TRUE))
    slopes <- tail(seq_along(coef(fit)), ncol(X))
    wald <- sum(coef(fit)[slopes] * solve(inference$cov[slopes, slopes], coef(fit)[slopes])) / ncol(X)
    text <- sprintf(
      '%s,"table":%s,"first_covariances":%s,"f_statistic":%.15g', text, format_rows(coef(inference)),
      format_values(inference$cov[1, ]), wald
    )
  }
  paste0(text, "}")
}

# The target is the last column. Tables in data/ are not repeated. Coefficients and standard errors
# are recorded only for continuous data, whose minimizer is unique.
format_table <- function(name, table, is_unique, is_embedded = TRUE) {
  table <- as.matrix(table)
  fits <- c(
    sapply(c(0.05, 0.25, 0.5, 0.9), function(quantile) format_fit(table, quantile, FALSE, TRUE, is_unique)),
    format_fit(table, 0.7, TRUE, TRUE, is_unique), format_fit(table, 0.4, FALSE, FALSE, is_unique)
  )
  rows <- if (is_embedded) sprintf('"rows":%s,\n', format_rows(table)) else ""
  sprintf('"%s":{%s"fits":[\n%s]}', name, rows, paste(fits, collapse = ",\n"))
}

read_table <- function(name) read.csv(file.path("../../../data", paste0(name, ".csv")))
tables <- c(
  format_table("engel", engel, TRUE),
  format_table("boston", read_table("boston"), TRUE, FALSE),
  format_table("diabetes", read_table("diabetes"), TRUE, FALSE),
  format_table("mcycle", read_table("mcycle"), FALSE, FALSE),
  format_table("stackloss", stackloss, FALSE),
  format_table("warpbreaks", cbind(model.matrix(~ wool * tension, warpbreaks)[, -1], warpbreaks$breaks), FALSE),
  format_table("quakes", quakes[, c("mag", "stations")], FALSE)
)
writeLines(paste0("{", paste(tables, collapse = ",\n"), "}"), "expected.json")
