"""Local regression. The time is for a fit and its predictions, which are the answer."""

from functools import partial

import numpy as np

from definitions import Peer, Row


def make_sine_problem(row_count, feature_count, with_queries=False, **settings):
    """Features uniform on [0, 10], and a sum of their sines with noise."""
    random = np.random.default_rng(1)
    X = random.uniform(0, 10, (row_count, feature_count))
    data = {"X": X, "y": np.sin(X).sum(axis=1) + 0.3 * random.standard_normal(row_count), **settings}
    if with_queries:
        data["queries"] = random.uniform(0, 10, (row_count, feature_count))
    return data


def compute_standardized_difference(data, reference, other):
    return np.max(np.abs(reference - other)) / np.std(data["y"])


def make_row(name, data, peers, target, task="smooth", **options):
    return Row(name, task, data, peers, target, compute_difference=compute_standardized_difference, **options)


LOWESS = Peer("R lowess(delta = 0)", "peers.R", "lowess")
LOESS = Peer("R loess, direct", "peers.R", "loess")
STATSMODELS = Peer("statsmodels lowess", "peers.py", "lowess")


def make_sweep_row(row_count, feature_count, peers, task="smooth", **settings):
    descriptions = [f"{name} {value}" for name, value in settings.items()] or ["automatic"]
    name = f"Sweep {task} {row_count:,} × {feature_count}, {', '.join(descriptions)}"
    return make_row(
        name,
        partial(make_sine_problem, row_count, feature_count, **settings),
        peers,
        1 if peers else None,
        task,
        tolerance=1e-6,
        is_opt_in=True,
    )


ROWS = [
    make_row(
        "Local, Gaussian, 100,000 rows and queries",
        partial(make_sine_problem, 100_000, 1, True, bandwidth=0.1),
        [
            Peer("locfit, interpolated", "peers.R", "locfit", eligibility="always"),
            Peer("KernSmooth::locpoly, 401-point grid", "peers.R", "locpoly", eligibility="never"),
        ],
        10,
    ),
    make_row(
        "LOWESS, 20,000 rows, span 0.1, 3 robust passes",
        partial(make_sine_problem, 20_000, 1, span=0.1, passes=3),
        [LOWESS, Peer("R lowess, default delta", "peers.R", "lowess_default", eligibility="never")],
        20,
        tolerance=1e-6,
    ),
    make_row(
        "LOESS, 20,000 × 3, span 0.02",
        partial(make_sine_problem, 20_000, 3, span=0.02, degree=1),
        [LOESS, Peer("R loess, interpolated", "peers.R", "loess_default", eligibility="never")],
        10,
        tolerance=1e-6,
    ),
    make_row(
        "Local, automatic bandwidth, 100,000 rows and queries",
        partial(make_sine_problem, 100_000, 1, True),
        [],
        None,
    ),
    make_row(
        "Local, Gaussian, 1,000,000 rows and queries",
        partial(make_sine_problem, 1_000_000, 1, True, bandwidth=0.1),
        [],
        None,
    ),
    make_sweep_row(11, 1, [LOWESS, STATSMODELS], span=0.75, passes=0),
    make_sweep_row(1_009, 1, [LOWESS, STATSMODELS], span=0.02, passes=3),
    make_sweep_row(30_011, 1, [LOWESS], span=0.01, passes=3),
    make_sweep_row(3_001, 1, [LOESS], span=0.75, degree=2),
    make_sweep_row(2_003, 4, [LOESS], span=0.3, degree=2),
    make_sweep_row(503, 2, [Peer("R loess, exact", "peers.R", "loess_errors")], "errors", span=0.3, degree=1),
    make_sweep_row(2_003, 12, []),
]
