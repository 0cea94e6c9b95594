"""Builds and runs the benchmark programs."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from definitions import NATIVE_FLAGS, Variant
from job import NOT_INSTALLED, read_array

HARNESS_DIRECTORY = Path(__file__).resolve().parent
REPOSITORY_ROOT = HARNESS_DIRECTORY.parent.parent
BUILD_DIRECTORY = REPOSITORY_ROOT / "build/bench"
PEER_PREFIX = os.environ.get("REGRESS_PEERS")
COMPILER = os.environ.get("CXX", "g++")


def find_executable(name):
    directories = ([f"{PEER_PREFIX}/bin"] if PEER_PREFIX else []) + [os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(directories))


def capture_output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def get_eigen_flags():
    return shlex.split(capture_output("pkg-config", "--cflags", "eigen3"))


def get_peer_flags():
    if not PEER_PREFIX:
        return []
    return ["-idirafter", f"{PEER_PREFIX}/include", f"-L{PEER_PREFIX}/lib", f"-Wl,-rpath,{PEER_PREFIX}/lib"]


@dataclass
class Result:
    seconds: float
    answer: np.ndarray
    versions: list
    notes: list


@dataclass(frozen=True)
class Program:
    source: Path
    flags: str = NATIVE_FLAGS
    compiler: str | None = None
    is_peer: bool = False
    baseline: Path | None = None  # A checkout whose headers replace those of this repository.

    def get_include_directory(self):
        return (self.baseline or REPOSITORY_ROOT) / "include"

    def get_binary_path(self):
        configuration = f"{self.compiler or COMPILER} {self.flags} {self.baseline}"
        digest = hashlib.sha1(configuration.encode()).hexdigest()[:8]
        return BUILD_DIRECTORY / f"{self.source.parent.name}-{self.source.stem}-{digest}"

    def is_stale(self):
        if self.source.suffix != ".cpp" or not shutil.which(self.compiler or COMPILER):
            return False
        try:
            make_rule = self.get_binary_path().with_suffix(".d").read_text().replace("\\\n", " ")
            build_time = self.get_binary_path().stat().st_mtime
            return any(os.path.getmtime(path) > build_time for path in shlex.split(make_rule)[1:])
        except FileNotFoundError:
            return True

    def build(self):
        """A failure is fatal except for a peer, or for a baseline, which may lack an estimator."""
        suffix = f" against {self.baseline}" if self.baseline else ""
        print(f"building {self.source.relative_to(REPOSITORY_ROOT)} {self.flags}{suffix}", file=sys.stderr)
        compiler, binary = self.compiler or COMPILER, self.get_binary_path()
        binary.parent.mkdir(parents=True, exist_ok=True)
        command = [compiler, "-std=c++23", "-fopenmp", "-DNDEBUG", "-MMD", self.source, "-o", binary]
        command += [f"-I{self.get_include_directory()}", f"-I{HARNESS_DIRECTORY.parent}"]
        command += get_eigen_flags() + self.flags.split() + (get_peer_flags() if self.is_peer else [])
        if "clang" in Path(compiler).name and shutil.which("g++"):  # Use the standard library of g++.
            libgcc = Path(capture_output("g++", "-print-libgcc-file-name").strip())
            command.append(f"--gcc-install-dir={libgcc.parent}")
        if subprocess.run(command).returncode != 0:
            binary.unlink(missing_ok=True)
            if not self.is_peer and not self.baseline:
                sys.exit(f"{self.source} does not build")

    def get_command(self):
        if self.source.suffix == ".py":
            return [sys.executable, self.source]
        if self.source.suffix == ".R":
            rscript = find_executable("Rscript")
            script = f"source('{HARNESS_DIRECTORY}/job.R'); source('{self.source}')"
            return [rscript, "-e", script] if rscript else None
        return [self.get_binary_path()] if self.get_binary_path().exists() else None

    def run(self, job_directory, task, thread_count, variant=Variant()):
        """The result, or None if the program or one of its dependencies is not installed."""
        command = self.get_command()
        if not command:
            return None
        # A forced OpenBLAS kernel would slow the peers.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
        environment |= {f"{pool}_NUM_THREADS": str(thread_count) for pool in ("OMP", "OPENBLAS", "MKL")}
        environment |= {"PYTHONPATH": str(HARNESS_DIRECTORY), "REGRESS_MAX_LANES": str(variant.max_lanes),
                        "REGRESS_INCLUDE_DIRECTORY": str(self.get_include_directory())}
        command += [job_directory, task] + ["row-major"] * variant.is_row_major
        process = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
        if process.returncode == NOT_INSTALLED:
            return None
        process.check_returncode()
        records = [line.strip().partition(" ") for line in process.stdout.splitlines()]

        def get_values(keyword):
            return [value for key, _, value in records if key == keyword]

        answer = read_array(job_directory / "answer").ravel(order="F")
        (job_directory / "answer").unlink()
        seconds = min(map(float, get_values("seconds")), default=0)
        return Result(seconds, answer, get_values("version"), get_values("note"))
