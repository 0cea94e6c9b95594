# Each task is a method of quantreg, called without the formula interface.
make_task <- function(function_name) {
  function() {
    load_peer("quantreg")
    X <- cbind(1, read_matrix("X"))
    y <- read_vector("y")
    quantile <- read_vector("quantile")
    fit <- get(function_name)
    set.seed(1) # The preprocessing methods draw a sample.
    as.vector(time_calls(function() suppressWarnings(fit(X, y, tau = quantile)))$coefficients)
  }
}

run_task(
  br = make_task("rq.fit.br"),
  fnb = make_task("rq.fit.fnb"),
  pfn = make_task("rq.fit.pfn"),
  pfnb = make_task("rq.fit.pfnb")
)
