"""Accesses a second through the caches, from a mapper's trace file through caches and DRAM, and at length.

python benchmarks/cache_speed.py [MILLIONS]

With MILLIONS it also records and replays that many accesses, and ten times as many.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import archsim
from archsim.hardware.cache.hierarchy import Hierarchy
from archsim.hardware.unit import Accesses

REPEATS = 3
PIECE = 2**16


def best_s(run):
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def look_up_rate(machine, pieces):
    def run():
        caches = Hierarchy(machine.caches, machine.units["core"].config)
        for piece in pieces:
            caches.look_up(0, piece)

    return sum(len(piece.addresses) for piece in pieces) / best_s(run) / 1e6


def synthetic(addresses):
    """A third of them are writes."""
    writes, sizes = (np.arange(PIECE) % 3 == 0).astype(np.uint8), np.full(PIECE, 8, np.uint16)
    return [Accesses(piece, writes, sizes) for piece in addresses.astype(np.uint64).reshape(-1, PIECE)]


def count_accesses(trace):
    return sum(len(chunk["accesses"]["address"]) for chunk in trace.chunks(0))


def speeds(folder):
    machine, count = archsim.machine("cpu-only"), 128 * PIECE
    patterns = {
        "sequential": 8 * np.arange(count),
        "random in 16 MiB": 8 * np.random.default_rng(0).integers(0, 2**21, count),
    }
    print(f"{'M accesses/s':18} {'two levels':>11} {'from the file':>14} {'B on disk':>9}")
    for name, addresses in patterns.items():
        print(f"{name:18} {look_up_rate(machine, synthetic(addresses)):11.1f}")
    for name, stride in [("octomap", 4), ("gmmap", 1)]:
        path = folder / f"{name}.trace"
        archsim.workload(name, {"stride": stride}).save(path)
        tables = [chunk["accesses"] for chunk in archsim.Trace.load(path).chunks(0)]
        pieces = [Accesses(table["address"], table["write"], table["size"]) for table in tables]
        accesses = sum(len(piece.addresses) for piece in pieces)
        whole = accesses / best_s(lambda path=path: archsim.simulate(path, machine)) / 1e6
        on_disk = path.stat().st_size / accesses
        print(f"{name:18} {look_up_rate(machine, pieces):11.1f} {whole:14.1f} {on_disk:9.2f}")


def process(*arguments):
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "archsim", *map(str, arguments)], stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def at_length(folder, millions):
    """OctoMap on the rendered room, for as many frames as it takes."""
    path, each = (
        folder / "long.trace",
        count_accesses(archsim.workload("octomap", {"stride": 4, "frames": 20})) / 20,
    )
    totals = []
    for wanted in (millions * 1e6, millions * 1e7):
        flags = ["--param", "stride=4", "--param", f"frames={max(round(wanted / each), 1)}"]
        recording, replay = (
            process("record", "octomap", "-o", path, *flags),
            process("run", path, "--hw", "cpu-only"),
        )
        totals.append((count_accesses(archsim.Trace.load(path)), recording[0] + replay[0]))
        print(
            f"{totals[-1][0] / 1e6:5.0f} M accesses: record {recording[0]:5.1f} s, {recording[1]:4.0f} MB;"
            f" replay {replay[0]:5.1f} s, {replay[1]:4.0f} MB"
        )
    print(f"{totals[1][0] / totals[0][0]:.1f}x the accesses take {totals[1][1] / totals[0][1]:.1f}x the time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # First, because a child's peak memory starts from its parent's.
        if sys.argv[1:]:
            at_length(Path(scratch), float(sys.argv[1]))
        speeds(Path(scratch))
