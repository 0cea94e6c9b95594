"""Compiling a program that fits least squares and predicts. The answer is what it prints."""

from definitions import Peer, Row

MLPACK = [
    Peer("mlpack.hpp", "compile.py", "mlpack"),
    Peer("mlpack, its two headers alone", "compile.py", "mlpack_parts", eligibility="never"),
]

ROWS = [
    Row(f"Compile a fit of Ols, with {task}.hpp", task, dict, MLPACK, 2, variants=(), program="compile.py")
    for task in ("ols", "regress")
]
