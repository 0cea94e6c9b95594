run_task(lm = function() {
  X <- read_matrix("X")
  y <- read_vector("y")
  fit <- if (read_vector("intercept") != 0) lm(y ~ X) else lm(y ~ X - 1)
  suppressWarnings(c(coef(fit), sqrt(diag(vcov(fit))), sigma(fit), summary(fit)$r.squared))
})
