"""What each unit holds at time zero."""

import numpy as np

from archsim.base.arrays import Ints
from archsim.hardware.machine import Machine
from archsim.sim import kernel as k
from archsim.sim.datapath import datapath_of
from archsim.sim.layout import Layout
from archsim.sim.ledger import load_weights
from archsim.sim.networks import NetworkRoutes


def preload(machine: Machine, layout: Layout, routes: NetworkRoutes, state: k.State) -> tuple[int, Ints]:
    """A warm start: loads weights in the order of their first use while they fit. Gives time and counts."""
    time_ps, counts = 0, np.zeros(len(layout.counters), np.int64)
    for share in (share for shares in routes.shares for share in shares):
        lane = layout.lane(share.unit)
        sizes = np.zeros(len(share.layers), np.int64)
        for index, (block, wanted) in enumerate(zip(share.blocks, share.resident_bytes, strict=True)):
            room = state.lanes[k.CAPACITY_BYTES, lane] - state.lanes[k.KEPT_BYTES, lane]
            sizes[index] = min(max(wanted - state.blocks[k.HELD_BYTES, block], 0), room)
            state.blocks[k.HELD_BYTES, block] += sizes[index]
            state.lanes[k.KEPT_BYTES, lane] += sizes[index]
        if sizes.any():
            path = datapath_of(machine, layout, share.unit)
            times, loads = load_weights(machine, layout, share.unit, sizes)
            time_ps += path.round_trip_ps + path.memory_latency_ps + int(times.max(axis=0).sum())
            for column, values in loads:
                counts[column] += values.sum()
    return time_ps, counts
