"""The eight streams and the devices for which tests/reference/dram_*.csv hold DRAMsim3's results."""

import csv
import functools
from pathlib import Path

import numpy as np
from dram_parts import DDR4, LPDDR4, accesses, part

DEVICES = {
    "ddr4_2400": (DDR4, {}),
    "lpddr4_2400": (LPDDR4, {"bus_bits": 64, "ranks": 2}),
    "lpddr4_2400_x32": (LPDDR4, {}),
}
# Changes to the DDR4 part, and the limit on reads in flight.
VARIANTS = {
    "one_rank": ({"ranks": 1}, None),
    "close_page": ({"row_policy": "closed"}, None),
    "cmd_queue_2": ({"bank_queue": 2}, None),
    "cmd_queue_1": ({"bank_queue": 1}, None),
    "bankgroup_low": ({"address_mapping": "rochrabacobg"}, None),
    "max_1_reads_in_flight": ({}, 1),
    "max_8_reads_in_flight": ({}, 8),
}


def device(name):
    return part(*DEVICES[name])


def reference(name):
    lines = (Path(__file__).parent / "reference" / f"dram_{name}.csv").read_text().splitlines()
    return list(csv.DictReader(lines[1:]))


def splitmix64(seed, i):
    z = np.uint64(seed) + (i + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> 31


@functools.cache
def stream(name):
    h = splitmix64
    count = {"bank_conflict": 20000, "sparse": 20000, "interleaved_8": 32000}.get(name, 30000)
    i = np.arange(count, dtype=np.uint64)
    addresses, writes = {
        "seq_read": (64 * i, False),
        "seq_write": (64 * i, True),
        "seq_mixed_2r1w": (i % 3 * 0x10008000 + 64 * (i // 3), i % 3 == 2),
        "random_read": (64 * (h(1, i) % 2**25), False),
        "random_mixed": (64 * (h(2, i) % 2**25), h(3, i) % 3 == 0),
        "bank_conflict": (i % 4096 * 2**19 + 64 * (i // 4096), False),
        "interleaved_8": (i % 8 * 2**24 + 64 * (h(4, i % 8) % 4096) + 64 * (i // 8), False),
        "sparse": (64 * (h(8, i) % 2**25), h(9, i) % 4 == 0),
    }[name]
    gaps = (50 + h(10, i) % 101).astype(np.int64)
    return accesses(addresses, writes, earliest_cycles=np.cumsum(gaps) - gaps if name == "sparse" else 0)


def as_text(flow):
    """In DRAMsim3's trace format."""
    rows = zip(flow.addresses.tolist(), flow.writes.tolist(), flow.earliest_cycles.tolist(), strict=True)
    return "".join(
        f"0x{address:X} {'WRITE' if write else 'READ'} {cycle}\n" for address, write, cycle in rows
    )
