"""Quantile regression. A fit returns its intercept and then its coefficients."""

import numpy as np
from definitions import Peer, Row, make_linear_problem, predict_linear


def compute_pinball_loss(data, answer):
    residuals = data["y"] - predict_linear(data, answer)
    return np.mean(residuals * (data["quantile"] - (residuals < 0)))


def make_row(row_count, feature_count, quantile, methods, target=None, is_discrete=False, is_opt_in=False):
    def make_data():
        data = make_linear_problem(row_count, feature_count)
        if is_discrete:
            data = {"X": np.round(data["X"]), "y": np.round(data["y"] / 4)}
        return {**data, "quantile": quantile}

    prefix = "Sweep quantile" if is_opt_in else "Quantile"
    return Row(
        f"{prefix} {quantile}, {row_count:,} × {feature_count}" + (", integers" if is_discrete else ""),
        "fit",
        make_data,
        [Peer(f"quantreg {method}", "peers.R", method) for method in methods],
        target,
        # The minimizer need not be unique, and the interior-point peers stop near it.
        compute_loss=compute_pinball_loss,
        tolerance=1e-7,
        is_opt_in=is_opt_in,
    )


ROWS = [
    make_row(1_000_000, 20, 0.9, ["pfn", "pfnb"], 10),
    make_row(100_000, 20, 0.9, ["pfn", "pfnb"], 4),
    make_row(2_000, 8, 0.5, ["fnb", "br"], 3),
    make_row(200, 3, 0.5, ["fnb", "br"]),
    make_row(30, 2, 0.5, ["fnb", "br"]),
    make_row(100_000, 10, 0.5, ["fnb"], is_discrete=True),
    make_row(5_000, 200, 0.5, ["fnb"], is_opt_in=True),
    make_row(300_000, 1, 0.01, ["pfn", "pfnb"], is_opt_in=True),
]
