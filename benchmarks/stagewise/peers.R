# lars computes the limit of the path as the step tends to 0. It is interpolated at step * steps.
run_task(fit = function() {
  load_peer("lars")
  X <- read_matrix("X")
  y <- read_vector("y")
  knots <- coef(time_calls(function() lars(X, y, type = "forward.stagewise")))
  standard_deviations <- sqrt(colMeans(scale(X, scale = FALSE)^2))
  arc_lengths <- c(0, cumsum(abs(diff(knots)) %*% standard_deviations))
  target_arc_length <- read_vector("step") * read_vector("steps")
  slopes <- apply(knots, 2, function(values) approx(arc_lengths, values, target_arc_length, rule = 2)$y)
  c(mean(y) - sum(colMeans(X) * slopes), slopes)
})
