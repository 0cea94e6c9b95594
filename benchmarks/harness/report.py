"""Compares the answers and prints the tables."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from definitions import NATIVE_FLAGS, VARIANTS, Row
from programs import COMPILER, Result, capture_output

DEFAULT_VARIANT = "default"
MAX_BASELINE_RATIO = 1.1


@dataclass
class Comparison:
    """The time of a peer, variant or baseline, and the difference of its answer from a reference."""

    seconds: float
    difference: float


def compare_results(row, data, reference, other):
    """None if `other` is None."""
    if not other:
        return None
    if row.compute_loss:
        difference = row.compute_loss(data, other.answer) / row.compute_loss(data, reference.answer) - 1
    else:
        difference = row.compute_difference(data, reference.answer, other.answer)
    return Comparison(other.seconds, float(difference) if np.isfinite(difference) else np.inf)


@dataclass
class Measurement:
    row: Row
    reference: Result  # Of the default variant.
    peers: dict  # Peer -> Comparison with the reference.
    variants: dict  # Variant name -> Comparison with the reference.
    baselines: dict  # Variant name -> Comparison with that variant, or None if the baseline is not built.
    peer_versions: set

    def list_eligible_peers(self):
        """The peers whose time may set the ratio."""
        return [peer for peer, comparison in self.peers.items()
                if peer.eligibility == "always"
                or peer.eligibility != "never" and comparison.difference <= self.row.tolerance]

    def find_failure(self):
        """The reason that the answer of regress fails validation, or None."""
        if not np.isfinite(self.reference.answer).all():
            return "the answer of regress is not finite"
        if any(comparison.difference < -self.row.tolerance for comparison in self.peers.values()):
            return "a peer's answer has a lower loss"
        if any(peer.eligibility != "never" for peer in self.peers) and not self.list_eligible_peers():
            return f"no peer's answer is within the tolerance of {self.row.tolerance:g}"
        return None


def format_duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms")
    return f"{seconds * scale:,.0f} {unit}" if seconds * scale >= 99.5 else f"{seconds * scale:.3g} {unit}"


def print_table(title, header, lines):
    if lines:
        print(f"\n### {title}\n")
        for cells in [header, ["---"] * len(header), *lines]:
            print("| " + " | ".join(cells) + " |")


def format_fastest_peer_line(measurement):
    row = measurement.row
    cells = [row.name, format_duration(measurement.reference.seconds)]
    target = f"{row.target:g}×" if row.target else ""
    peers = measurement.list_eligible_peers()
    if not peers:
        return cells + ["", "", "", target, ""]
    peer = min(peers, key=lambda peer: measurement.peers[peer].seconds)
    comparison = measurement.peers[peer]
    ratio = comparison.seconds / measurement.reference.seconds
    target += " (missed)" * (ratio < (row.target or 0))
    return cells + [peer.name, format_duration(comparison.seconds), f"{ratio:.2f}×", target,
                    f"{comparison.difference:.0e}"]


def format_peer_lines(measurement):
    for peer, comparison in measurement.peers.items():
        yield [measurement.row.name, peer.name, format_duration(comparison.seconds),
               f"{comparison.difference:.0e}", "yes" if peer in measurement.list_eligible_peers() else "no"]


def format_variant_line(measurement, names):
    cells = {name: f"{comparison.seconds / measurement.reference.seconds:.2f} ({comparison.difference:.0e})"
             for name, comparison in measurement.variants.items()}
    return [measurement.row.name] + [cells.get(name, "") for name in names]


def format_baseline_lines(measurement):
    for name, baseline in measurement.baselines.items():
        seconds = measurement.variants[name].seconds
        cells = [measurement.row.name, name, format_duration(seconds)]
        if not baseline:
            yield cells + ["not built", "", ""]
            continue
        ratio = seconds / baseline.seconds
        yield cells + [format_duration(baseline.seconds),
                       f"{ratio:.2f}" + " (slower)" * (ratio > MAX_BASELINE_RATIO), f"{baseline.difference:.0e}"]


def describe_processor():
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    extension = " with AVX-512" if "avx512f" in text else " with AVX2" if "avx2" in text else ""
    return (name[1] if name else platform.machine()) + extension


def print_report(measurements, thread_count):
    print_table("Against the fastest peer",
                ["Work", "regress", "Fastest peer", "Its time", "Ratio", "Target", "Difference"],
                [format_fastest_peer_line(measurement) for measurement in measurements])
    names = [name for name in VARIANTS if any(name in measurement.variants for measurement in measurements)]
    print_table("Variants: time over the default's (difference)", ["Work", *names],
                [format_variant_line(measurement, names) for measurement in measurements
                 if len(measurement.variants) > 1])
    print_table("Every peer", ["Work", "Peer", "Time", "Difference", "Eligible"],
                [line for measurement in measurements for line in format_peer_lines(measurement)])
    print_table("Against the baseline", ["Work", "Variant", "regress", "Baseline", "Time ratio", "Difference"],
                [line for measurement in measurements for line in format_baseline_lines(measurement)])
    print()
    for measurement in measurements:
        failure = measurement.find_failure()
        for note in measurement.reference.notes + [f"FAILED: {failure}"] * bool(failure):
            print(f"- {measurement.row.name}: {note}")
    compiler = capture_output(COMPILER, "--version").splitlines()[0]
    eigen = "Eigen " + capture_output("pkg-config", "--modversion", "eigen3").strip()
    peer_versions = set().union(*(measurement.peer_versions for measurement in measurements))
    print(f"\n{describe_processor()}, {thread_count} threads; {compiler}, `{NATIVE_FLAGS}`;")
    print(", ".join([eigen, *sorted(peer_versions)]) + ".")
