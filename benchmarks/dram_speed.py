"""The DRAM controller's speed, and its error against DRAMsim3, on the reference streams.

python benchmarks/dram_speed.py
"""

import dataclasses
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from dram_parts import DDR4, accesses, cycles, energy_j, part, run
from dram_streams import VARIANTS, device, reference, stream

TARGET_PER_S = 2e6
REPEATS = 9


def cpu_seconds(dram, flow):
    started = time.process_time()
    run(dram, flow)
    return time.process_time() - started


def main():
    print(f"first call, which loads or compiles the kernel: {cpu_seconds(part(), accesses([0])):.1f} s\n")
    print(f"{'device':16} {'stream':15} {'cycles':>8} {'activates':>9} {'energy':>8} {'M requests/s':>13}")
    rates = []
    for row in reference("reference"):
        dram, flow = device(row["config"]), stream(row["pattern"])
        served = run(dram, flow)
        rates.append(len(flow.addresses) / min(cpu_seconds(dram, flow) for _ in range(REPEATS)))
        errors = (
            cycles(dram, served) / int(row["cycles"]) - 1,
            served.counters["activates"] / int(row["act_cmds"]) - 1,
            energy_j(dram, served.counters, served.duration_ps) * 1e12 / float(row["total_pj"]) - 1,
        )
        print(
            f"{row['config']:16} {row['pattern']:15} {errors[0]:+8.2%} {errors[1]:+9.2%} {errors[2]:+8.2%}"
            f" {rates[-1] / 1e6:13.1f}"
        )

    print(f"\n{'DDR4 with':22} error in cycles over the streams")
    for name, (changes, in_flight) in VARIANTS.items():
        dram = part(DDR4, changes)
        errors = [
            cycles(dram, run(dram, dataclasses.replace(stream(row["pattern"]), in_flight=in_flight)))
            / int(row["cycles"])
            - 1
            for row in reference("sensitivity")
            if row["variant"] == name
        ]
        print(f"{name:22} {min(errors):+.2%} to {max(errors):+.2%}")

    print(f"\nslowest: {min(rates) / 1e6:.1f} M requests/s; target: {TARGET_PER_S / 1e6:g} M")
    return 0 if min(rates) >= TARGET_PER_S else 1


if __name__ == "__main__":
    sys.exit(main())
