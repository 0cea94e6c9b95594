"""Reading a table. The answer is X and then y, with dummies replacing a categorical column."""

import io
from functools import partial

import numpy as np

from definitions import Peer, Row, make_linear_problem


def make_csv(row_count, digits, separator=",", decimal=".", regions=(), quote=""):
    data = make_linear_problem(row_count, 20)
    text = io.StringIO()
    line_format = separator.join([f"{quote}%.{digits}g{quote}"] * 21)
    np.savetxt(text, np.column_stack([data["X"], data["y"]]), fmt=line_format)
    lines = text.getvalue().replace(".", decimal).splitlines()
    names = [f"x{j}" for j in range(20)] + ["y"]
    if regions:
        names.insert(0, "region")
        lines = [regions[i % len(regions)] + separator + line for i, line in enumerate(lines)]
    return {"table.csv": "\n".join([separator.join(names), *lines, ""]).encode()}


def make_row(name, peer_task, target, *arguments, **options):
    # pandas's default parser is not correctly rounded, hence a tolerance above zero.
    return Row(
        name,
        "read",
        partial(make_csv, *arguments, **options),
        [Peer("pandas", "peers.py", peer_task)],
        target,
        tolerance=1e-14,
        variants=["O2", "clang-O2", "one-thread"],
        is_opt_in=not target,
    )


ROWS = [
    make_row("Read a 50 MB numeric CSV", "commas", 2, 300_000, 6),
    make_row("Sweep CSV: 17 digits", "commas", None, 50_000, 17),
    make_row("Sweep CSV: 3 digits", "commas", None, 100_000, 3),
    make_row("Sweep CSV: 500 rows", "commas", None, 500, 6),
    make_row("Sweep CSV: decimal commas", "semicolons", None, 100_000, 6, ";", ","),
    make_row("Sweep CSV: quoted numbers", "commas", None, 100_000, 6, quote='"'),
    make_row("Sweep CSV: a category", "category", None, 100_000, 6, regions=["Nord", "Ost", "Süd", "West"]),
]
