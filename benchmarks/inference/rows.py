"""A fit and its robust standard errors, which are the answer."""

from functools import partial

from definitions import Peer, Row, make_linear_problem

PEERS = [Peer("statsmodels", "peers.py", "hc3")]
SWEEP_SHAPES = [(11, 1), (503, 13), (200_003, 2), (10_007, 101), (2_003, 499)]

ROWS = [
    Row("OLS with HC3 errors, 1,000,000 × 20", "hc3", partial(make_linear_problem, 1_000_000, 20), PEERS, 20),
    *(
        Row(
            f"Sweep HC3 {row_count:,} × {feature_count}",
            "hc3",
            partial(make_linear_problem, row_count, feature_count),
            PEERS,
            1,
            is_opt_in=True,
        )
        for row_count, feature_count in SWEEP_SHAPES
    ),
]
