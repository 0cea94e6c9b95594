"""Fits to 16 points, 1,000 in each call. The answer has the coefficients of every fit."""

import numpy as np

from definitions import Peer, Row


def make_data():
    random = np.random.default_rng(1)
    x = random.uniform(0, 10, (16, 1000))
    return {"x": x, "y": 1 + 2 * x - 0.3 * x**2 + random.standard_normal(x.shape)}


ROWS = [
    Row(f"{name}, 1,000 fits of 16 points", task, make_data,
        [Peer("Eigen fixed-size QR", "eigen.cpp", task)], 3, variants=["O2", "clang-O2"])
    for name, task in [("fit_line", "line"), ("fit_polynomial<2>", "parabola")]
]
