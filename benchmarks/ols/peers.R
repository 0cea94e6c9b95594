run_task(fit = function() {
  X <- cbind(1, read_matrix("X"))
  y <- read_vector("y")
  model <- time_calls(function() .lm.fit(X, y))
  retained <- seq_len(model$rank)
  replace(numeric(ncol(X)), model$pivot[retained], model$coefficients[retained])
})
