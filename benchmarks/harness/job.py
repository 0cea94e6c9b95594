"""The Python side of the protocol in benchmarks/README.md."""

import importlib
import sys
import time
from importlib import metadata
from pathlib import Path

import numpy as np

NOT_INSTALLED = 77


def read_array(path):
    values = np.fromfile(path)
    return values[2:].reshape(values[:2].astype(int), order="F")


def write_array(path, values):
    values = np.atleast_1d(np.asarray(values, dtype=float))
    values = values.reshape(len(values), -1)
    with open(path, "wb") as file:
        np.array(values.shape, dtype=float).tofile(file)
        values.ravel(order="F").tofile(file)


class Job:
    def __init__(self, directory):
        self.directory = Path(directory)

    def import_peer(self, module, distribution):
        """Imports a peer and reports its version, or exits if it is not installed."""
        try:
            print("version", distribution, metadata.version(distribution))
            return importlib.import_module(module)
        except ModuleNotFoundError:
            sys.exit(NOT_INSTALLED)

    def get_path(self, name):
        return self.directory / name

    def read_matrix(self, name, order="F"):
        return np.array(read_array(self.get_path(name)), order=order)

    def read_each_layout(self, name):
        """The matrix in each storage order. If both are timed, the harness uses the faster."""
        return (self.read_matrix(name, order) for order in "CF")

    def read_vector(self, name):
        return self.read_matrix(name).ravel()

    def read_number(self, name):
        return self.read_matrix(name).item()

    def time_calls(self, function):
        """Times `function` and returns its last result."""
        durations, first_start = [], time.perf_counter()
        while time.perf_counter() - first_start <= (1.5 if len(durations) < 3 else 0.4):
            start = time.perf_counter()
            result = function()
            durations.append(time.perf_counter() - start)
        print("seconds", min(durations))
        return result


def run_task(**tasks):
    """Runs the function that the command line names, and saves what it returns as the answer."""
    job = Job(sys.argv[1])
    write_array(job.get_path("answer"), tasks[sys.argv[2]](job))
