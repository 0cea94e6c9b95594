"""Ridge sweeps. The answer is the leave-one-out error at each lambda, then the best fit."""

from functools import partial

import numpy as np

from definitions import Peer, Row, compute_relative_difference, make_linear_problem

LAMBDAS = np.exp(np.arange(-10.0, 20.0))
SWEEP_SHAPES = [
    (11, 3), (509, 13), (20_011, 8), (1_000_003, 2), (2_003, 499), (307, 311), (401, 400), (302, 300),
    (331, 300), (53, 1_009), (211, 50_021),
]


def make_ridge_problem(row_count, feature_count):
    return {**make_linear_problem(row_count, feature_count), "lambdas": LAMBDAS}


def make_multi_target_problem(row_count, feature_count, target_count):
    data = make_ridge_problem(row_count, feature_count)
    random = np.random.default_rng(2)
    noise = random.standard_normal((row_count, target_count))
    return {**data, "Y": data["X"] @ random.standard_normal((feature_count, target_count)) + noise}


def compute_blockwise_difference(data, reference, other):
    blocks = zip(np.split(reference, [len(LAMBDAS)]), np.split(other, [len(LAMBDAS)]))
    return max(compute_relative_difference(data, *pair) for pair in blocks)


def make_sweep_row(row_count, feature_count, target, title="Ridge", **options):
    return Row(
        f"{title}, 30 lambdas with leave-one-out, {row_count:,} × {feature_count:,}",
        "sweep",
        partial(make_ridge_problem, row_count, feature_count),
        [Peer("scikit-learn RidgeCV", "peers.py", "sweep")],
        target,
        compute_difference=compute_blockwise_difference,
        tolerance=1e-4,
        **options,
    )


def make_multi_target_row(name, task):
    """The peer is regress on one target, so the time of three such fits gives a ratio of 1/3."""
    return Row(
        f"{name}, 50 targets, 100,000 × 100",
        task,
        partial(make_multi_target_problem, 100_000, 100, 50),
        [Peer("regress, one target", "regress.cpp", task + "_single")],
        0.33,
        variants=(),
    )


ROWS = [
    make_sweep_row(100_000, 100, 20),
    make_sweep_row(500, 20_000, 1.5),
    make_multi_target_row("OLS", "ols"),
    make_multi_target_row("Ridge at one lambda", "ridge"),
    make_multi_target_row("Ridge over 30 lambdas", "sweeps"),
    *(
        make_sweep_row(row_count, feature_count, 1, "Sweep of ridge", is_opt_in=True)
        for row_count, feature_count in SWEEP_SHAPES
    ),
]
