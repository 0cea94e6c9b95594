# Writes lm.ridge.csv and glmnet.csv, which hold fits to the diabetes table. Run it from this directory.

table <- read.csv("../../../data/diabetes.csv")
X <- as.matrix(table[, -ncol(table)])
y <- table[, ncol(table)]

write_rows <- function(rows, name) {
  writeLines(apply(rows, 1, function(row) paste(sprintf("%.17g", row), collapse = ",")), name)
}

# Columns: lambda, intercept, coefficients.
lambdas <- c(1000, 30, 1, 0.1)
write_rows(cbind(lambdas, coef(MASS::lm.ridge(y ~ X, lambda = lambdas))), "lm.ridge.csv")

# Columns: the five settings, intercept, coefficients. Row i, from 0, has weight 1 + i %% 5 if weighted.
settings <- expand.grid(lambda = 2, alpha = c(0, 0.5, 1), weighted = 0:1, intercept = 0:1, standardize = 0:1)
fit_glmnet <- function(setting) {
  fit <- glmnet::glmnet(X, y, weights = 1 + setting[["weighted"]] * (seq_along(y) - 1) %% 5,
                        alpha = setting[["alpha"]], lambda = setting[["lambda"]],
                        intercept = setting[["intercept"]] == 1, standardize = setting[["standardize"]] == 1,
                        control = list(thresh = 1e-28, maxit = 1e8))
  c(setting, as.numeric(coef(fit)))
}
write_rows(t(apply(settings, 1, fit_glmnet)), "glmnet.csv")
