"""nist.py DIRECTORY: the correct digits of regress and the peers on NIST's least-squares files."""

import re
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
sys.path.insert(0, str(SCRIPT_DIRECTORY.parent / "harness"))
from job import write_array
from programs import Program

TOOLS = {
    "`Ols`": ("regress.cpp", "ols"),
    "`Polynomial`": ("regress.cpp", "polynomial"),
    "R": ("peers.R", "lm"),
    "statsmodels": ("peers.py", "statsmodels"),
    "scikit-learn": ("peers.py", "scikit"),
    "oneDAL": ("peers.py", "onedal"),
}


def format_correct_digits(estimates, certified):
    """The minimum over the entries whose certified value is not zero."""
    is_nonzero = certified != 0
    error = np.max(np.abs(estimates[is_nonzero] / certified[is_nonzero] - 1))
    return f"{np.clip(-np.log10(max(error, 1e-15)), 0, 15) + 0 if np.isfinite(error) else 0:.1f}"


def measure_accuracy(path, job_directory):
    text = path.read_text()
    terms = np.array(re.findall(r"^ +B(\d+) +(\S+) +(\S+)", text, re.M), dtype=float)
    statistics = re.findall(r"(?:Standard Deviation|R-Squared) +(\d\S*)", text)
    certified_statistics = np.append(terms[:, 2], np.array(statistics, dtype=float))
    table = np.loadtxt(path, skiprows=60)
    has_one_feature = table.shape[1] == 2
    X = table[:, 1:]
    if has_one_feature:  # Each power is rounded once.
        X = [[float(Fraction(x) ** int(k)) for k in terms[:, 0] if k] for x in table[:, 1]]
    for name, values in {"X": X, "y": table[:, 0], "intercept": terms[0, 0] == 0}.items():
        write_array(job_directory / name, values)

    cells = []
    for source, task in TOOLS.values():
        is_applicable = has_one_feature or task != "polynomial"
        result = is_applicable and Program(SCRIPT_DIRECTORY / source).run(job_directory, task, 1)
        estimates, reported_statistics = np.split(result.answer, [len(terms)]) if result else ([], [])
        pairs = ((estimates, terms[:, 1]), (reported_statistics, certified_statistics))
        cells.append(" / ".join(format_correct_digits(*pair) for pair in pairs if len(pair[0])))
    return cells


Program(SCRIPT_DIRECTORY / "regress.cpp").build()
print("| Set |", " | ".join(TOOLS), "|\n" + "|---" * (len(TOOLS) + 1) + "|")
with tempfile.TemporaryDirectory() as temporary_directory:
    for path in sorted(Path(sys.argv[1]).glob("*.dat")):
        print(
            f"| {path.stem} |", " | ".join(measure_accuracy(path, Path(temporary_directory))), "|", flush=True
        )
