load_peer("glmnet")
X <- read_matrix("X")
y <- read_vector("y")
lambdas <- read_vector("lambdas")
alpha <- read_vector("l1_ratio")

fit_path <- function(control = list()) {
  fit <- time_calls(function() {
    glmnet(X, y, alpha = alpha, lambda = lambdas, standardize = FALSE, control = control)
  })
  as.matrix(fit$beta)
}

run_task(
  path = fit_path,
  tight_path = function() fit_path(control = list(thresh = 1e-12, maxit = 1e7)),
  select = function() {
    folds <- read_vector("folds") + 1
    fit <- time_calls(function() {
      cv.glmnet(X, y, alpha = alpha, lambda = lambdas, foldid = folds, standardize = FALSE)
    })
    as.matrix(coef(fit, s = "lambda.min"))
  }
)
