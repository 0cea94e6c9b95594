"""Each task compiles the same fit, with the headers of regress or of a peer."""

import os
import subprocess
import sys

from job import NOT_INSTALLED, run_task
from programs import COMPILER, capture_output, get_eigen_flags, get_peer_flags

REGRESS_SOURCE = """
int main() {
  const Eigen::MatrixXd X{{1}, {2}, {4}};
  const Eigen::VectorXd y{{1, 3, 4}};
  std::printf("%.17g", regress::Ols<>().fit(X, y).predict(X)(0));
}
"""

MLPACK_SOURCE = """
int main() {
  const arma::mat X = arma::rowvec{1, 2, 4};
  arma::rowvec predictions;
  mlpack::LinearRegression<>(X, arma::rowvec{1, 3, 4}).Predict(X, predictions);
  std::printf("%.17g", predictions(0));
}
"""


def time_compilation(job, headers, body, flags, libraries=()):
    source, object_file, executable = (job.get_path(name) for name in ("fit.cpp", "fit.o", "fit"))
    source.write_text("".join(f"#include <{header}>\n" for header in [*headers, "cstdio"]) + body)
    command = [COMPILER, "-std=c++23", "-O2", "-fopenmp", *flags]
    if subprocess.run([*command, "-E", source], capture_output=True).returncode != 0:
        sys.exit(NOT_INSTALLED)
    job.time_calls(lambda: subprocess.run([*command, "-c", source, "-o", object_file], check=True))
    subprocess.run([*command, object_file, "-o", executable, *libraries], check=True)
    return float(capture_output(executable))


def compile_regress(job, header):
    flags = ["-I", os.environ["REGRESS_INCLUDE_DIRECTORY"], *get_eigen_flags()]
    return time_compilation(job, [header], REGRESS_SOURCE, flags)


def compile_mlpack(job, *headers):
    flags = ["-Wno-template-body", "-DARMA_DONT_USE_WRAPPER", *get_peer_flags()]
    return time_compilation(job, headers, MLPACK_SOURCE, flags, ["-lopenblas"])


def compile_ols_header(job):
    return compile_regress(job, "regress/ols.hpp")


def compile_umbrella_header(job):
    return compile_regress(job, "regress/regress.hpp")


def compile_mlpack_umbrella_header(job):
    return compile_mlpack(job, "mlpack.hpp")


def compile_mlpack_minimal_headers(job):
    return compile_mlpack(job, "mlpack/core.hpp", "mlpack/methods/linear_regression.hpp")


run_task(
    ols=compile_ols_header,
    regress=compile_umbrella_header,
    mlpack=compile_mlpack_umbrella_header,
    mlpack_parts=compile_mlpack_minimal_headers,
)
