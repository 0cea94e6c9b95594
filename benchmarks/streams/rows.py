"""A stream far larger than memory. It has no peer: the answer is compared with the true coefficients."""

from definitions import Row

ROWS = [Row("Stream of 1,000,000,000 × 4 into Moments", "fit", lambda: {"rows": 1e9}, variants=())]
