"""Wall time and peak memory of a whole `archsim run` on SCALE-Sim's files, first run and later ones.

python benchmarks/scalesim_process.py Resnet18.csv scale.cfg
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

REPEATS = 5


def run(topology, config, cache):
    command = [
        sys.executable,
        "-m",
        "archsim",
        "run",
        topology,
        "--format",
        "scalesim",
        "--hw",
        config,
        "--json",
    ]
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"ARCHSIM_CACHE": cache}
    ) as process:
        cycles = json.load(process.stdout)["cycles"]
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, cycles


def main(topology, config):
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (run(topology, config, cache) for _ in range(1 + REPEATS))
    median = [statistics.median(column) for column in zip(*later, strict=True)]
    for name, (seconds, megabytes, cycles) in [("first run", first), (f"median of {REPEATS} later", median)]:
        print(f"{name:18} {seconds:5.2f} s {megabytes:5.0f} MB {cycles:,} cycles")


if __name__ == "__main__":
    main(*sys.argv[1:])
