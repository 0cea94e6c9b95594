"""Rolling least squares. The answer has a row for each window: its intercept and coefficients."""

from definitions import Peer, Row, make_linear_problem

SWEEP_SHAPES = [(10_007, 1, 20), (10_007, 13, 60), (20_011, 3, 10_000), (2_003, 50, 250)]


def make_row(title, row_count, feature_count, window, target, **options):
    return Row(
        f"{title} {row_count:,} × {feature_count}, window {window:,}",
        "fit",
        lambda: {**make_linear_problem(row_count, feature_count), "window": window},
        [Peer("statsmodels RollingOLS", "peers.py", "parameters")],
        target,
        **options,
    )


ROWS = [
    make_row("Rolling OLS", 100_000, 5, 250, 30),
    *(make_row("Sweep rolling", *shape, 1, is_opt_in=True) for shape in SWEEP_SHAPES),
]
