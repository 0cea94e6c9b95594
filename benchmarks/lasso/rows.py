"""The lasso, on unstandardized columns, as in scikit-learn. A path returns the coefficients at each
lambda, and a selection returns the selected intercept and coefficients."""

from functools import partial

import numpy as np

from definitions import Peer, Row, make_linear_problem

SCIKIT = Peer("scikit-learn lasso_path", "peers.py", "path", eligibility="always")
GLMNET = Peer("glmnet", "peers.R", "path", eligibility="always")
TIGHT_GLMNET = Peer("glmnet, thresh 1e-12", "peers.R", "tight_path")


def add_lambda_grid(data, l1_ratio=1, lambda_ratios=None):
    """The lambdas are ratios to the smallest lambda at which every coefficient is 0. The default is
    glmnet's grid, which spans four decades, or two for wide data."""
    row_count, feature_count = data["X"].shape
    if lambda_ratios is None:
        lambda_ratios = np.geomspace(1, 1e-4 if row_count > feature_count else 1e-2, 100)
    max_lambda = np.max(np.abs((data["y"] - data["y"].mean()) @ data["X"])) / row_count / l1_ratio
    return {
        **data,
        "lambdas": max_lambda * np.array(lambda_ratios),
        "l1_ratio": l1_ratio,
        "folds": np.arange(row_count) % 10,
    }


def make_dense_problem(row_count, feature_count):
    return add_lambda_grid(make_linear_problem(row_count, feature_count))


def make_sparse_problem(row_count, feature_count, common_factor_sd=0, **grid):
    """Up to 20 coefficients are nonzero, and all the features share an additional normal factor.
    y has standard deviation 1, at which glmnet's elastic-net objective equals that of regress."""
    random = np.random.default_rng(2)
    X = make_linear_problem(row_count, feature_count)["X"] + common_factor_sd * random.standard_normal(
        (row_count, 1)
    )
    y = X[:, :20] @ random.standard_normal(min(20, feature_count)) + random.standard_normal(row_count)
    return add_lambda_grid({"X": X, "y": y / y.std()}, **grid)


def compute_objective(data, answer):
    """The objective, summed over the path."""
    slopes = answer.reshape(len(data["lambdas"]), -1).T
    residuals = data["y"][:, None] - data["X"] @ slopes
    l1_ratio = data["l1_ratio"]
    penalties = (l1_ratio * np.abs(slopes) + (1 - l1_ratio) * slopes**2 / 2).sum(axis=0)
    return np.sum(residuals.var(axis=0) / 2 + data["lambdas"] * penalties)


def make_sweep_row(description, row_count, feature_count, peers=(GLMNET,), **settings):
    return Row(
        f"Sweep {description}, {row_count:,} × {feature_count:,}",
        "path",
        partial(make_sparse_problem, row_count, feature_count, **settings),
        peers,
        1,
        compute_loss=compute_objective,
        is_opt_in=True,
    )


# The peers have looser convergence tolerances than regress, but are eligible.
ROWS = [
    Row(
        "Lasso, 100 lambdas, 100,000 × 100",
        "path",
        partial(make_dense_problem, 100_000, 100),
        [SCIKIT, GLMNET],
        2,
        compute_loss=compute_objective,
    ),
    Row(
        "Lasso, 100 lambdas with 10-fold selection, 100,000 × 100",
        "select",
        partial(make_dense_problem, 100_000, 100),
        [Peer("scikit-learn LassoCV", "peers.py", "select")],
        20,
        tolerance=1e-2,
    ),
    Row(
        "Lasso, 100 lambdas, 500 × 20,000",
        "path",
        partial(make_dense_problem, 500, 20_000),
        [GLMNET],
        2,
        compute_loss=compute_objective,
    ),
    make_sweep_row("100 lambdas", 30, 5),
    make_sweep_row("100 lambdas", 200, 2_000),
    make_sweep_row("100 lambdas", 1_000, 950, [GLMNET, TIGHT_GLMNET]),
    make_sweep_row("100 lambdas, correlation 0.95", 10_000, 300, common_factor_sd=4.3),
    make_sweep_row("100 lambdas, l1_ratio 0.05", 200, 5_000, l1_ratio=0.05),
    make_sweep_row(
        "one lambda",
        1_000,
        950,
        [GLMNET, Peer("scikit-learn Lasso", "peers.py", "single", eligibility="always")],
        lambda_ratios=[0.05],
    ),
    make_sweep_row("one lambda, l1_ratio 0.05", 200, 1_000, l1_ratio=0.05, lambda_ratios=[0.01]),
    Row(
        "Sweep 10-fold selection, 200 × 2,000",
        "select",
        partial(make_sparse_problem, 200, 2_000),
        [Peer("cv.glmnet", "peers.R", "select")],
        1,
        tolerance=1e-2,
        is_opt_in=True,
    ),
]
