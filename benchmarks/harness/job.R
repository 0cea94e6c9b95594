# The R side of the protocol in benchmarks/README.md.

not_installed <- 77
arguments <- commandArgs(trailingOnly = TRUE)
get_job_path <- function(name) file.path(arguments[1], name)

# Attaches a package and reports its version, or exits if it is not installed.
load_peer <- function(package) {
  if (!suppressMessages(require(package, character.only = TRUE))) quit(status = not_installed)
  cat("version", package, format(packageVersion(package)), "\n")
}

read_matrix <- function(name) {
  connection <- file(get_job_path(name), "rb")
  on.exit(close(connection))
  shape <- readBin(connection, "double", 2)
  matrix(readBin(connection, "double", prod(shape)), shape[1], shape[2])
}

read_vector <- function(name) as.vector(read_matrix(name))

# Times `timed_function` and returns its last result.
time_calls <- function(timed_function) {
  durations <- c()
  first_start <- unclass(Sys.time())
  while (unclass(Sys.time()) - first_start <= if (length(durations) < 3) 1.5 else 0.4) {
    start <- unclass(Sys.time())
    result <- timed_function()
    durations[length(durations) + 1] <- unclass(Sys.time()) - start
  }
  cat("seconds", min(durations), "\n")
  result
}

# Runs the function that the command line names, and saves what it returns as the answer.
run_task <- function(...) {
  cat("version R", format(getRversion()), "\n")
  answer <- as.matrix(list(...)[[arguments[2]]]())
  writeBin(as.double(c(dim(answer), answer)), get_job_path("answer"))
}
