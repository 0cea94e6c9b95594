"""The types and helpers that each family's rows.py uses to define its benchmarks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

NATIVE_FLAGS = "-O3 -march=native"


@dataclass(frozen=True)
class Peer:
    name: str
    program: str  # A .py, .R or .cpp file in the family's directory.
    task: str
    # Whether the peer's time may set the ratio. "within_tolerance": if its answer is within the row's
    # tolerance. "always": an approximation that the target refers to. "never": it is only listed.
    eligibility: str = "within_tolerance"
    flags: str = ""  # Additional compiler flags of a .cpp peer.


@dataclass(frozen=True)
class Variant:
    """A build configuration and input format of the regress program."""

    flags: str = NATIVE_FLAGS
    compiler: str | None = None
    is_row_major: bool = False
    is_weighted: bool = False
    thread_count: int | None = None
    max_lanes: int = 8


VARIANTS = {
    "row-major": Variant(is_row_major=True),
    "weights": Variant(is_weighted=True),
    "float": Variant(flags=NATIVE_FLAGS + " -DBENCH_FLOAT"),
    "O2": Variant(flags="-O2"),
    "clang-O2": Variant(flags="-O2", compiler="clang++-22"),
    "avx2": Variant(flags="-O2", max_lanes=4),
    "one-thread": Variant(thread_count=1),
}


def compute_relative_difference(data, reference, other):
    return np.max(np.abs(reference - other)) / np.max(np.abs(reference))


@dataclass(frozen=True)
class Row:
    name: str
    task: str  # Passed to the regress program.
    make_data: Callable[[], dict]  # Name -> array, number, or the bytes of a file.
    peers: Sequence[Peer] = ()
    target: float | None = None
    # The answers are flat arrays, in column-major order.
    compute_difference: Callable = compute_relative_difference
    # compute_loss(data, answer) compares answers that need not be equal; lower is better. The
    # difference is then the other answer's loss over the reference's, minus 1.
    compute_loss: Callable | None = None
    tolerance: float = 1e-8
    variants: Sequence[str] = tuple(VARIANTS)
    program: str = "regress.cpp"  # The regress program, in the family's directory.
    is_opt_in: bool = False  # Runs only when the filter contains the first word of its name.


def make_linear_problem(row_count, feature_count, noise=1.0, seed=1):
    """Normal features of mean 3 and correlation 0.2, and a linear target with noise."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((feature_count, row_count)).T
    X += 3 + 0.5 * random.standard_normal((row_count, 1))
    y = 2 + X @ random.standard_normal(feature_count) + noise * random.standard_normal(row_count)
    return {"X": X, "y": y}


def predict_linear(data, answer):
    """The fitted values of an answer that contains an intercept and then coefficients."""
    return answer[0] + data["X"] @ answer[1:]
