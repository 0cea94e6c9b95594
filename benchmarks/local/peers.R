x <- read_matrix("X")
y <- read_vector("y")

smooth_lowess <- function(...) {
  span <- read_vector("span")
  robust_iterations <- read_vector("passes")
  smooth <- time_calls(function() lowess(x, y, f = span, iter = robust_iterations, ...))
  smooth$y[rank(x, ties.method = "first")]
}

smooth_loess <- function(surface, statistics = "none", extract = fitted) {
  span <- read_vector("span")
  degree <- read_vector("degree")
  time_calls(function() extract(loess(y ~ x, span = span, degree = degree, surface = surface,
                                      statistics = statistics)))
}

run_task(
  locfit = function() {
    load_peer("locfit")
    queries <- read_vector("queries")
    h <- 2.5 * read_vector("bandwidth")
    time_calls(function() {
      predict(locfit.raw(x, y, alpha = c(0, h), deg = 1, kern = "gauss", maxk = 1000), queries)
    })
  },
  locpoly = function() {
    load_peer("KernSmooth")
    queries <- read_vector("queries")
    bandwidth <- read_vector("bandwidth")
    time_calls(function() approx(locpoly(x, y, degree = 1, bandwidth = bandwidth), xout = queries,
                                 rule = 2, ties = "ordered")$y)
  },
  lowess = function() smooth_lowess(delta = 0),
  lowess_default = smooth_lowess,
  loess = function() smooth_loess("direct"),
  loess_errors = function() smooth_loess("direct", "exact", \(fit) predict(fit, se = TRUE)$se.fit),
  loess_default = function() smooth_loess("interpolate")
)
