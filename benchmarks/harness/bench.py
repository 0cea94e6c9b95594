"""Times regress against the installed peers, or another commit. See benchmarks/README.md."""

import argparse
import os
import pickle
import re
import runpy
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from definitions import NATIVE_FLAGS, VARIANTS, Variant
from job import write_array
from programs import BUILD_DIRECTORY, HARNESS_DIRECTORY, Program
from report import DEFAULT_VARIANT, Measurement, compare_results, print_report


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    add_argument = parser.add_argument
    add_argument("filter", nargs="?", default="", help="a regular expression, matched in 'FAMILY/ROW NAME'")
    add_argument("--variants", help=f"all, none, or some of {','.join(VARIANTS)} (default: none if filtered)")
    add_argument("--ours", action="store_true", help="run no peer; show the peers' cached results")
    add_argument("--peers", default="", help="a regular expression for the names of the peers to run")
    add_argument("--baseline", metavar="DIRECTORY", type=lambda text: Path(text).resolve(),
                 help="also time each regress program with the headers in DIRECTORY/include")
    add_argument("--step", choices=["build", "time"], help="run only this step")
    add_argument("--threads", type=int, default=os.cpu_count())
    add_argument("--rounds", type=int, default=2, help="the number of runs of each program")
    add_argument("--list", action="store_true", help="print the selected rows and exit")
    arguments = parser.parse_args()
    names = arguments.variants or ("none" if arguments.filter else "all")
    arguments.variants = {"all": list(VARIANTS), "none": []}.get(names, names.split(","))
    if not set(arguments.variants) <= set(VARIANTS):
        parser.error(f"--variants is {names}: the variants are {', '.join(VARIANTS)}")
    if arguments.baseline and not (arguments.baseline / "include/regress").is_dir():
        parser.error(f"--baseline is {arguments.baseline}: it has no directory include/regress")
    return arguments


def run_interleaved(runners, round_count):
    """The fastest result of each runner. Interleaving spreads a transient slowdown over all of them."""
    rounds = [{key: run() for key, run in runners.items()} for _ in range(round_count)]
    return {key: min((results[key] for results in rounds), key=lambda result: result.seconds if result else 0)
            for key in runners}


class RowBenchmark:
    """One row, with the programs that the command line selects for it."""

    def __init__(self, family_directory, row, arguments):
        self.family_directory, self.row = family_directory, row
        self.title = f"{family_directory.name}/{row.name}"
        self.variants = {DEFAULT_VARIANT: Variant()}
        self.variants |= {name: VARIANTS[name] for name in row.variants if name in arguments.variants}
        self.peers = [peer for peer in row.peers if re.search(arguments.peers, peer.name, re.I)]
        self.thread_count, self.round_count = arguments.threads, arguments.rounds
        self.runs_peers, self.baseline = not arguments.ours, arguments.baseline
        self.checkouts = [None, self.baseline] if self.baseline else [None]  # None is this repository.

    def make_regress_program(self, variant, baseline):
        source = self.family_directory / self.row.program
        return Program(source, variant.flags, variant.compiler, baseline=baseline)

    def make_peer_program(self, peer):
        return Program(self.family_directory / peer.program, f"{NATIVE_FLAGS} {peer.flags}", is_peer=True)

    def list_programs(self):
        programs = [self.make_regress_program(variant, checkout)
                    for variant in self.variants.values() for checkout in self.checkouts]
        return programs + [self.make_peer_program(peer) for peer in self.peers if self.runs_peers]

    def run_regress(self, variant, baseline, job_directory, data):
        adds_weights = variant.is_weighted and "weights" not in data
        if adds_weights:  # They are unequal, but too close to 1 to change the answer.
            write_array(job_directory / "weights", 1 + 1e-13 * (np.arange(len(data["y"])) % 7))
        program = self.make_regress_program(variant, baseline)
        result = program.run(job_directory, self.row.task, variant.thread_count or self.thread_count, variant)
        if adds_weights:
            (job_directory / "weights").unlink()
        return result

    def run_peer(self, peer, job_directory):
        cache_path = BUILD_DIRECTORY / re.sub(r"\W+", "-", f"{self.title} {peer.name} {self.thread_count}")
        if not self.runs_peers:
            return pickle.loads(cache_path.read_bytes()) if cache_path.exists() else None
        result = self.make_peer_program(peer).run(job_directory, peer.task, self.thread_count)
        BUILD_DIRECTORY.mkdir(parents=True, exist_ok=True)
        cache_path.write_bytes(pickle.dumps(result))
        if not result:
            print(f"  {peer.name} is not installed", file=sys.stderr)
        return result

    def measure(self):
        print(f"timing {self.title}", file=sys.stderr)
        data = self.row.make_data()
        with tempfile.TemporaryDirectory() as directory_name:
            job_directory = Path(directory_name)
            for key, value in data.items():
                (Path.write_bytes if isinstance(value, bytes) else write_array)(job_directory / key, value)
            runners = {(name, checkout): partial(self.run_regress, variant, checkout, job_directory, data)
                       for name, variant in self.variants.items() for checkout in self.checkouts}
            runners |= {peer: partial(self.run_peer, peer, job_directory) for peer in self.peers}
            results = run_interleaved(runners, self.round_count)

        compare = partial(compare_results, self.row, data)
        variants = {name: results[name, None] for name in self.variants if results[name, None]}
        reference = variants.get(DEFAULT_VARIANT) or sys.exit(f"{self.title} is not built: use --step build")
        peers = {peer: results[peer] for peer in self.peers if results[peer]}
        return Measurement(
            self.row, reference,
            peers={peer: compare(reference, result) for peer, result in peers.items()},
            variants={name: compare(reference, result) for name, result in variants.items()},
            baselines={name: compare(result, results[name, self.baseline])
                       for name, result in variants.items() if self.baseline},
            peer_versions={version for result in peers.values() for version in result.versions})


def select_benchmarks(arguments):
    for path in sorted(HARNESS_DIRECTORY.parent.glob("*/rows.py")):
        for row in runpy.run_path(path)["ROWS"]:
            benchmark = RowBenchmark(path.parent, row, arguments)
            is_enabled = not row.is_opt_in or row.name.split()[0].lower() in arguments.filter.lower()
            if is_enabled and re.search(arguments.filter, benchmark.title, re.I):
                yield benchmark


def main():
    arguments = parse_arguments()
    benchmarks = list(select_benchmarks(arguments)) or sys.exit(f"no row matches '{arguments.filter}'")
    if arguments.list:
        return print("\n".join(benchmark.title for benchmark in benchmarks))
    if arguments.step != "time":
        programs = {program for benchmark in benchmarks for program in benchmark.list_programs()}
        with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count()))) as pool:
            list(pool.map(Program.build, filter(Program.is_stale, programs)))
    if arguments.step != "build":
        measurements = [benchmark.measure() for benchmark in benchmarks]
        print_report(measurements, arguments.threads)
        if arguments.ours and any(measurement.peers for measurement in measurements):
            print("The peers' results are cached from an earlier run.")
        sys.exit(any(measurement.find_failure() for measurement in measurements))


if __name__ == "__main__":
    main()
