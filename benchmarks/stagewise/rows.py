"""Forward stagewise. A fit returns its intercept and then its coefficients."""

from definitions import Peer, Row, compute_relative_difference, make_linear_problem


def make_problem():
    """The steps cover most of the path to the least-squares fit."""
    return {**make_linear_problem(100_000, 50), "step": 0.007, "steps": 5_000}


def compute_slope_difference(data, reference, other):
    return compute_relative_difference(data, reference[1:], other[1:])


# lars takes infinitesimal steps, so the answers differ by about one step.
ROWS = [
    Row(
        "Stagewise, 5,000 steps, 100,000 × 50",
        "fit",
        make_problem,
        [Peer("R lars", "peers.R", "fit")],
        30,
        compute_difference=compute_slope_difference,
        tolerance=5e-3,
    )
]
