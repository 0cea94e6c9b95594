"""Robust regression under t₂ noise. A fit returns its intercept and then its coefficients."""

import numpy as np

from definitions import Peer, Row, make_linear_problem

# scikit-learn estimates the scale differently, so its answer only approximates that of rlm.
HUBER_PEERS = [Peer("R MASS::rlm", "peers.R", "huber"), Peer("scikit-learn", "peers.py", "huber", "always")]
MM_PEERS = [Peer("R robustbase::lmrob.fit", "peers.R", "mm")]


def make_row(task, row_count, feature_count, target=None):
    def make_problem():
        data = make_linear_problem(row_count, feature_count, noise=0)
        data["y"] += np.random.default_rng(2).standard_t(2, row_count)
        return data

    name, peers, tolerance = ("MM", MM_PEERS, 1e-5) if task == "mm" else ("Huber", HUBER_PEERS, 1e-3)
    return Row(f"{name}, {row_count:,} × {feature_count}", task, make_problem, peers, target, tolerance=tolerance)


ROWS = [
    make_row("huber", 1_000_000, 20, 30),
    make_row("huber", 2_000, 8),
    make_row("huber", 100, 3),
    make_row("mm", 100_000, 20, 15),
    make_row("mm", 2_000, 8),
    make_row("mm", 100, 3),
]
