"""The layout of the tables that the replay's kernels work on."""

# The kernels hold these as constants. Naming archsim.base.jit here makes a change recompile them.

from typing import NamedTuple

from archsim.base.arrays import Ints

LIMIT_PS = 2**61

# Rows of the task table, which has a column for each task. The last three are results.
KIND, PLAN, WORK_PS, VERSION, END_PS, ACTIVE_PS, LOADED_BYTES = range(TASK_FIELDS := 7)

# Kinds of task. A release waits until WORK_PS; a host task is for the SimPy process to handle.
RUN, RELEASE, HOST = range(3)

# Rows of the plan table. A plan is what does not change from one call of a layer to the next.
UNIT, LINK, MEMORY, ROUND_TRIP_PS, MEMORY_LATENCY_PS, DRIVER_PS, IS_OFFLOAD, MEMORY_FLOOR_PS = range(8)
BLOCK, RESIDENT_BYTES, STREAM_BLOCK_BYTES, FAMILY_START, FAMILY_STOP, FILL_BYTES, DRAIN_BYTES = range(8, 15)
# Each of these is the first of three rows: time on the link to the unit, on the link back, in memory.
FILL_PS, STREAM_PS, DRAIN_PS, LOAD_PS = range(15, PLAN_FIELDS := 27, 3)

# A stream's cursor. A stage lasts SPAN_PS if nothing delays it, and MOVE_PS is the first of its three
# transfer times, which are spread evenly over that span.
ROW, STAGE, NOW_PS, LOGGED, NAPS, SPAN_PS, DONE_PS, MOVE_PS = range(8)
CURSOR_FIELDS = MOVE_PS + 3
DRIVER, FILL, WORK, DRAIN, DONE = range(5)

# Why `advance` returned.
OTHER_IS_DUE, AT_HOST_TASK, AT_END, OUT_OF_TIME = range(4)

# Columns of the logs of intervals and of naps, and the most entries that one task adds in one call.
LOG_LANE, LOG_START_PS, LOG_END_PS, LOG_ROW = range(4)
LOG_ENTRIES_PER_TASK, NAPS_PER_TASK = 32, 2

FREE_PS, BUSY_PS, BLAME_PS, CAPACITY_BYTES, KEPT_BYTES, WARM_BYTES, SLEEP_AFTER_PS, WAKE_PS, FORGETS = range(
    LANE_FIELDS := 9
)
WANTS, SINCE_PS = range(2)
OWNER, HELD_BYTES, HELD_VERSION, LAST_USE_PS, PRELOADED_BYTES = range(BLOCK_FIELDS := 5)


class State(NamedTuple):
    """What all streams share."""

    core: int
    """The first core's lane, which plans use for all of them."""
    cores: Ints
    """The lane of each stream's own."""
    quantum_ps: int
    transfer_quantum_ps: int
    lanes: Ints
    """Rows FREE_PS to FORGETS, with a column for each lane."""
    queue: Ints
    """Rows WANTS and SINCE_PS, with a column for each stream."""
    blocks: Ints
    """Rows OWNER to PRELOADED_BYTES, with a column for each set of weights on each unit."""
