"""SPGF's frames/s and joules a frame on a 640x480 sequence, beside those measured on a Jetson TX2.

python benchmarks/spgf_published.py FOLDER
"""

import sys

import archsim

FRAMES = 10
# "Memory-Efficient Gaussian Fitting for Depth Images in Real Time" (ICRA 2022), abstract.
PUBLISHED_PER_S, PUBLISHED_J = 32, 0.11
MACHINES = {
    "cpu-only": {},
    "with the TX2's 4 cores and 128-bit memory": {"core.count": 4, "dram.channels": 4},
}


def line(name, per_s, joules):
    return f"{name:42} {per_s:5.1f} frames/s {joules:.3f} J {per_s * joules:.2f} W"


def main(folder):
    trace = archsim.workload("gmmap", {"sequence": folder, "frames": FRAMES})
    print(line("published", PUBLISHED_PER_S, PUBLISHED_J))
    for name, overrides in MACHINES.items():
        spgf = archsim.simulate(trace, archsim.machine("cpu-only", overrides)).phases["spgf"]
        print(line(name, FRAMES / spgf.time_s, spgf.energy_j / FRAMES))


if __name__ == "__main__":
    main(*sys.argv[1:])
