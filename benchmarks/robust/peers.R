# Both peers run with their default tolerances, which are looser than that of regress.
run_task(
  mm = function() {
    load_peer("robustbase")
    X <- cbind(1, read_matrix("X"))
    y <- read_vector("y")
    time_calls(function() {
      set.seed(1)  # Every call draws the same subsets, so the answer is reproducible.
      lmrob.fit(X, y, lmrob.control())
    })$coefficients
  },
  huber = function() {
    load_peer("MASS")
    X <- cbind(1, read_matrix("X"))
    y <- read_vector("y")
    time_calls(function() rlm(X, y))$coefficients
  }
)
