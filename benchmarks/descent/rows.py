"""Gradient descent. A fit returns its intercept and coefficients, which are compared by their loss."""

from dataclasses import replace
from functools import partial

import numpy as np

from definitions import Peer, Row, make_linear_problem, predict_linear

make_data = partial(make_linear_problem, 1_000_000, 20)
PEERS = [Peer("scikit-learn SGDRegressor, 5 epochs", "peers.py", "five_epochs", eligibility="always")]
SWEEP_SHAPES = [(503, 13), (200_003, 1), (20_011, 101), (5_003, 499)]


def compute_squared_error(data, answer):
    return np.mean((data["y"] - predict_linear(data, answer)) ** 2)


def make_sweep_row(task, row_count, feature_count):
    # With hundreds of features, five epochs leave a loss many times the minimum.
    is_unconverged = task == "full-batch" and feature_count > 200
    peers = [replace(peer, eligibility="never") for peer in PEERS] if is_unconverged else PEERS
    return Row(
        f"Sweep {task} {row_count:,} × {feature_count}",
        task,
        partial(make_linear_problem, row_count, feature_count),
        peers,
        compute_loss=compute_squared_error,
        is_opt_in=True,
    )


ROWS = [
    Row(
        "Gradient descent to convergence, 1,000,000 × 20",
        "full-batch",
        make_data,
        PEERS,
        50,
        compute_loss=compute_squared_error,
    ),
    Row(
        "Stochastic descent, 5 epochs, 1,000,000 × 20",
        "stochastic",
        make_data,
        PEERS,
        5,
        compute_loss=compute_squared_error,
    ),
    *(make_sweep_row(task, *shape) for task in ("full-batch", "stochastic") for shape in SWEEP_SHAPES),
]
