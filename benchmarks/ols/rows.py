"""Ordinary least squares. A fit returns its intercept and then its coefficients."""

from dataclasses import replace
from functools import partial

from definitions import VARIANTS, Peer, Row, compute_relative_difference, make_linear_problem, predict_linear

# GCC 16 rejects an unused template in Debian's RapidJSON, which mlpack includes.
MLPACK = Peer("mlpack", "mlpack.cpp", "fit", flags="-Wno-template-body -DARMA_DONT_USE_WRAPPER -lopenblas")
EIGEN = Peer("Eigen LDLT", "eigen.cpp", "fit")
ONEDAL = Peer("oneDAL", "peers.py", "onedal_fit")
CHOLESKY = Peer("scikit-learn Cholesky", "peers.py", "cholesky_fit")
R = Peer("R .lm.fit", "peers.R", "fit")
NORMAL_EQUATIONS = [MLPACK, EIGEN, ONEDAL, CHOLESKY]


def make_fit_row(row_count, feature_count, peers, target, title="OLS", **options):
    data = partial(make_linear_problem, row_count, feature_count)
    return Row(f"{title} {row_count:,} × {feature_count:,}", "fit", data, peers, target, **options)


def make_collinear_problem(perturbation):
    """The last column is the sum of the first two, plus `perturbation` times an independent column."""
    data = make_linear_problem(1_000_000, 20)
    X = data["X"]
    X[:, -1] = X[:, 0] + X[:, 1] + perturbation * X[:, -1]
    return data


def compute_prediction_difference(data, reference, other):
    return compute_relative_difference(data, *(predict_linear(data, answer) for answer in (reference, other)))


def make_polynomial_row(row_count, degree):
    peers = [replace(EIGEN, task="polynomial"), Peer("NumPy polyfit", "peers.py", "numpy_polynomial")]
    return Row(
        f"Sweep Polynomial, {row_count:,} rows, degree {degree}",
        "polynomial",
        lambda: {**make_linear_problem(row_count, 1), "degree": degree},
        peers,
        1,
        is_opt_in=True,
    )


SWEEP_SHAPES = [
    (10, 1), (11, 3), (101, 7), (1_000, 1), (1_003, 5), (1_009, 23), (1_013, 101), (2_003, 499),
    (10_007, 2), (10_009, 13), (10_037, 67), (10_039, 331), (5_003, 2_000), (100_003, 1),
    (100_019, 9), (100_043, 37), (100_049, 131), (1_000_003, 3), (1_000_033, 51), (10_000_000, 1),
    (10_000_019, 7),
]

ROWS = [
    # The Eigen program validates no input, so it is eligible only from 1,000 rows up.
    make_fit_row(100, 5, [MLPACK, replace(EIGEN, eligibility="never"), ONEDAL, CHOLESKY, R], 2),
    make_fit_row(1_000_000, 20, [*NORMAL_EQUATIONS, R], 2.5),
    make_fit_row(200_000, 200, NORMAL_EQUATIONS, 2.5),
    make_fit_row(20_000, 1_000, NORMAL_EQUATIONS, 1.4),
    Row(
        "OLS 1,000,000 × 20, ill-conditioned",
        "fit",
        partial(make_collinear_problem, 1e-5),
        [*NORMAL_EQUATIONS, R],
        3,
        variants=[name for name in VARIANTS if name != "float"],
    ),
    # Peers distribute a coefficient over redundant columns differently. Those that do not report
    # the rank are only listed.
    Row(
        "OLS 1,000,000 × 20, a redundant column",
        "fit",
        partial(make_collinear_problem, 0),
        [R, *(replace(peer, eligibility="never") for peer in NORMAL_EQUATIONS)],
        3,
        compute_difference=compute_prediction_difference,
    ),
    Row(
        "Predict 1,000,000 × 20",
        "predict",
        partial(make_linear_problem, 1_000_000, 20),
        [
            Peer("scikit-learn", "peers.py", "scikit_predict"),
            Peer("oneDAL", "peers.py", "onedal_predict"),
            replace(MLPACK, task="predict"),
            Peer("Eigen product", "eigen.cpp", "predict", eligibility="never"),
        ],
        2,
        variants=[name for name in VARIANTS if name != "weights"],
    ),
    *(
        make_fit_row(
            row_count,
            feature_count,
            [EIGEN],
            1 if row_count >= 1_000 else None,
            "Sweep",
            tolerance=1e-6,
            is_opt_in=True,
        )
        for row_count, feature_count in SWEEP_SHAPES
    ),
    *(
        make_polynomial_row(row_count, degree)
        for row_count, degree in [(1_003, 2), (20_011, 3), (500_009, 7)]
    ),
]
