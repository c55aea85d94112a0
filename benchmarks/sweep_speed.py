"""Wall time and peak memory of `archsim sweep` on the planner, at 1,000 and at 10,000 points.

Some points of each sweep are also checked against `archsim run` with the same --set, digit for digit.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ARCHSIM = [sys.executable, "-m", "archsim"]
CHECKED = 10
SMALL = {
    "dnn.rows": "4..64:x2",
    "dnn.sram": "32 KiB..16 MiB:x2",
    "cdu.count": "2..16:x2",
    "link.lanes": "1..16:x2",
}
LARGE = SMALL | {"cdu.count": "1..40"}


def run(*flags):
    done = subprocess.run([*ARCHSIM, "run", "mpnet-2d", "--json", *flags], capture_output=True, check=True)
    return json.loads(done.stdout)


def sweep(vary):
    with tempfile.TemporaryDirectory() as out:
        command = [
            *ARCHSIM,
            "sweep",
            "mpnet-2d",
            "--out",
            out,
            *(f"--vary={path}={x}" for path, x in vary.items()),
        ]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            usage = os.wait4(process.pid, 0)[2]  # Covers the workers, which it has waited for.
        seconds = time.perf_counter() - start
        with (Path(out) / "results.csv").open(newline="") as file:
            rows = [
                {key: row[key] for key in (*vary, "status", "time_s", "energy_j")}
                for row in csv.DictReader(file)
            ]
    assert all(row["status"] == "ok" for row in rows)
    for row in random.Random(0).sample(rows, CHECKED):
        single = run(*(f"--set={path}={row[path]}" for path in vary))
        assert (row["time_s"], row["energy_j"]) == (repr(single["time_s"]), repr(single["energy_j"]))
    megabytes = usage.ru_maxrss * 1024 / 1e6
    print(f"{len(rows):6,} points {seconds:6.1f} s, peak {megabytes:.0f} MB, {CHECKED} equal their run")
    return seconds, megabytes


def main():
    run()  # Compiles the kernels.
    print(f"{os.cpu_count()} cores")
    small, large = sweep(SMALL), sweep(LARGE)
    print(f"ten times the points: {large[0] / small[0]:.2f}x the time, {large[1] / small[1]:.2f}x the memory")


if __name__ == "__main__":
    main()
